"""From what a kernel has stored to pandas' answer.

pandas infers the dtypes itself, from a few *witnesses*: a real result of each form that some fiber gave, and
all that Python gave. The other fibers then only have to be cast, or to repeat their witness.

A *layout* is `(tag, payload, *options)`. The first two are the numbers of the kernel's results that say which
option a fiber gave and hold its number. Each may be None. An option is one of:

    ("number", dtype, flavour, is_bits)   Python's, NumPy's or a 0-d array, stored as its bits or its value.
    ("term", term)                        An object that the `Sheet` knows.
    ("call", function, names, *layouts)   A tuple, a list or a Series of these parts. For a dict, its keys.
    ("line", result, is_series)           As many numbers as a fiber has.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from axiswise.frontend.interface import args_and_kwargs
from axiswise.frontend.terms import value_of
from axiswise.tabular import encoding
from axiswise.tabular.encoding import Coded
from axiswise.tabular.sheet import Sheet
from axiswise.types import Array, DType

Layout = tuple[Any, ...]
SERIES = ("named", "pandas.Series")
Wrap = Callable[[list[Any], Array], Any]  # pandas' answer, if it had only these results at these positions.
_WIDE = {np.dtype(it) for it in (bool, np.int64, np.float64)}


class Outcome:
    """One result, or a part of one, of the fibers at `rows`. The kernel's `arrays` have only those."""

    def __init__(self, layout: Layout, arrays: Sequence[Array], sheet: Sheet, rows: Array | slice) -> None:
        tag, payload, *options = layout
        self.arrays, self.sheet, self.rows, self.count = arrays, sheet, rows, len(arrays[0])
        self.tags = None if tag is None else arrays[tag]
        self.payload: Any = None if payload is None else arrays[payload]
        firsts = [0] if self.tags is None else encoding.first_rows(self.tags, len(options))
        self.options = {number: it for number, it in enumerate(options) if firsts[number] >= 0}
        self.numbers = {number: it for number, it in self.options.items() if it[0] == "number"}
        self.keys: list[Coded] = [(arrays[tag], len(options))] if len(self.options) > 1 else []
        self._parts: dict[int, list[Outcome]] = {}

    def parts(self, number: int) -> list["Outcome"]:
        if number not in self._parts:
            layouts, sheet = self.options[number][3:], self.sheet
            arrays, rows = self.arrays, self.rows
            if self.keys:  # The other fibers have stored nothing there.
                where = np.flatnonzero(self.tags == number)
                arrays, rows = [it[where] for it in arrays], where if isinstance(rows, slice) else rows[where]
            self._parts[number] = [Outcome(it, arrays, sheet, rows) for it in layouts]
        return self._parts[number]

    def objects(self, places: Array) -> list[Any]:
        """Just what the function would have returned."""
        if self.tags is None or len(self.options) == 1:
            return self._objects(next(iter(self.options)), places)
        found, tags = np.empty(len(places), object), self.tags[places]
        for number in self.options:
            own = self._objects(number, places[tags == number])
            found[tags == number] = np.fromiter(own, object, len(own))
        return list(found)

    def _objects(self, number: int, places: Array) -> list[Any]:
        match self.options[number]:
            case ("number", _, flavour, _) as option:
                values = _decoded(self.payload[places], option)
                if flavour == "python":
                    return values.tolist()  # type: ignore[no-any-return]
                return list(values if flavour == "numpy" else map(np.array, values))
            case ("term", term):
                table = self.sheet[term].distinct
                codes = (
                    repeat(0, len(places)) if table.codes is None else table.codes[self.rows][places].tolist()
                )
                return list(map(table.objects.__getitem__, codes))
            case ("line", result, is_series):
                lines = self.arrays[result][places]
                return [pd.Series(it, self.sheet.labels) for it in lines] if is_series else list(lines)
        _, function, names, *_ = self.options[number]
        places = np.cumsum(self.tags == number)[places] - 1 if self.keys else places
        parts = [it.objects(places) for it in self.parts(number)]
        make = value_of(self.sheet.roots, function)
        rows = zip(*parts) if parts else repeat((), len(places))
        if make is tuple or make is list:
            return list(map(make, rows))
        if type(make) is tuple:
            return [dict(zip(make, row)) for row in rows]
        calls = (args_and_kwargs(row, names) for row in rows)
        return [make(*args, **kwargs) for args, kwargs in calls]

    @cached_property
    def is_scalar(self) -> bool:
        return all(option[0] in ("number", "term") for option in self.options.values())

    @cached_property
    def is_wide(self) -> bool:
        """Whether its numbers' types alone say what they join in, and nothing rounds them on the way."""
        return all(option[1] in _WIDE for option in self.numbers.values())

    def _where(self, number: int) -> Any:
        return self.tags == number if self.keys else np.True_

    def telling_keys(self) -> list[Coded]:
        """Fibers that agree in all these give one and the same object, or else numbers of one type."""
        keys = list(self.keys)
        for number, option in self.options.items():
            if option[0] == "term" and (table := self.sheet[option[1]].distinct).codes is not None:
                codes = table.codes[self.rows]
                keys.append(
                    (np.where(self._where(number), codes, 0) if self.keys else codes, len(table.objects))
                )
        return keys + ([(self.is_nan.view(np.uint8), 2)] if self.is_nan.any() else [])

    @cached_property
    def is_nan(self) -> Array:
        floats = [self._where(number) for number, it in self.numbers.items() if it[1].kind == "f"]
        return np.isnan(self.payload) & np.logical_or.reduce(floats) if floats else np.zeros(self.count, bool)

    @cached_property
    def is_number(self) -> Array:
        """NaN is none, since pandas may take it for a missing value."""
        return np.logical_or.reduce([*map(self._where, self.numbers)]) & ~self.is_nan  # type: ignore[no-any-return]

    def extremes(self) -> list[int]:
        """The places of the least and the greatest integer of each type."""
        found = []
        for number, option in self.numbers.items():
            if option[1].kind in "iu":
                places = np.flatnonzero(np.broadcast_to(self._where(number), self.count))
                values = _decoded(self.payload[places], option)
                found += [places[values.argmin()], places[values.argmax()]]
        return found

    def cast(self, dtype: DType) -> Array:
        """Its numbers. Other fibers get any value."""
        with np.errstate(all="ignore"):
            values: Array = self.payload.astype(dtype, copy=any(it[3] for it in self.numbers.values()))
            for number, option in self.numbers.items():
                if option[3]:
                    np.copyto(values, _decoded(self.payload, option), "unsafe", self._where(number))
        return values


def _decoded(payload: Array, option: Layout) -> Array:
    return payload.view(option[1]) if option[3] else payload.astype(option[1])


def all_objects(outcome: Outcome | None, by_python: dict[int, Any], count: int) -> list[Any]:
    """Every fiber's result."""
    compiled = outcome.objects(np.arange(outcome.count)) if outcome else []
    if not by_python:
        return compiled
    rest = iter(compiled)
    return [by_python[row] if row in by_python else next(rest) for row in range(count)]


def assemble(outcome: Outcome | None, by_python: dict[int, Any], sheet: Sheet, wrap: Wrap) -> Any:
    """pandas' answer. The fibers in `by_python` have no part in the `outcome`."""
    count, found = len(sheet.names), None
    if outcome and sheet.is_raw and not by_python and len(outcome.numbers) == len(outcome.options) == 1:
        return outcome.cast(next(iter(outcome.numbers.values()))[1])  # NumPy infers nothing from values.
    if outcome and outcome.is_scalar:
        found = _by_witnesses(outcome, [outcome], by_python, wrap)
    elif outcome and len(outcome.options) == 1 and sheet.unit != "element":
        ((number, option),) = outcome.options.items()
        if option[0] == "line" and (option[2] or sheet.is_raw) and not by_python:
            block = outcome.arrays[option[1]]
            return pd.DataFrame(block if sheet.unit == "row" else block.T, *sheet.data.axes, copy=False)
        if option[:2] == ("call", SERIES) and sheet.unit == "row" and not sheet.is_raw:
            data, *others = outcome.parts(number)
            fields = (
                data.parts(next(iter(data.options)))
                if [it[0] for it in data.options.values()] == ["call"]
                else []
            )
            if fields and all(it.is_scalar for it in fields) and not any(map(_varies, others)):
                found = _by_witnesses(outcome, fields, by_python, wrap)
    return wrap(all_objects(outcome, by_python, count), np.arange(count)) if found is None else found


def _varies(outcome: Outcome) -> bool:
    return not outcome.is_scalar or bool(outcome.numbers or outcome.telling_keys())


def _by_witnesses(outcome: Outcome, fields: list[Outcome], by_python: dict[int, Any], wrap: Wrap) -> Any:
    """None if the answer has to hold objects. `fields` are the scalars that make its columns."""
    sheet, is_frame = outcome.sheet, fields[0] is not outcome
    may_differ = by_python or any(it.keys for it in fields)
    if (is_frame or sheet.is_raw) and may_differ and not all(it.is_wide for it in fields):
        return None
    are_numbers = all(it.is_wide and len(it.numbers) == len(it.options) for it in fields)
    infers_by_value = sheet.unit == "element" and not isinstance(sheet.data.dtype, np.dtype)
    is_plain = are_numbers and not (by_python or infers_by_value)
    keys = [key for it in fields for key in (it.keys if is_plain else it.telling_keys())]
    groups, size = encoding.combined(keys) if keys else (np.zeros(outcome.count, np.uint8), 1)
    firsts = encoding.first_rows(groups, size) if keys else np.zeros(1, int)
    extremes = [] if is_plain else [place for it in fields for place in it.extremes()]
    places = np.union1d(firsts[firsts >= 0], np.array(extremes, int))
    in_call = places if isinstance(outcome.rows, slice) else outcome.rows[places]
    results = dict(sorted([*zip(in_call.tolist(), outcome.objects(places)), *by_python.items()], key=_first))
    witnesses = np.array([*results])
    sample = wrap([*results.values()], witnesses)
    if sample.ndim != 1 + is_frame or (is_frame and not _has_only(sample, results[in_call[0]], len(fields))):
        return None
    columns = [sample.iloc[:, i] for i in range(len(fields))] if is_frame else [sample]
    if is_plain and all(isinstance(it.dtype, np.dtype) and it.dtype.kind in "biuf" for it in columns):
        arrays = [field.cast(column.dtype) for field, column in zip(fields, columns)]
    elif is_plain:
        return None
    else:
        own = np.searchsorted(witnesses, in_call)[np.searchsorted(places, np.maximum(firsts, 0))][groups]
        if by_python:
            own, compiled = np.empty(len(sheet.names), np.intp), own
            own[outcome.rows], own[[*by_python]] = compiled, np.searchsorted(witnesses, [*by_python])
        arrays = [_extended(field, column, own) for field, column in zip(fields, columns)]
    if any(it is None for it in arrays):
        return None
    series = [pd.Series(it, dtype=column.dtype, copy=False) for it, column in zip(arrays, columns)]
    if is_frame:
        return (
            pd.DataFrame(dict(enumerate(series)), copy=False)
            .set_axis(sample.columns, axis=1)
            .set_axis(sheet.names)
        )
    return series[0].set_axis(sheet.names)


def _first(pair: tuple[int, Any]) -> int:
    return pair[0]


def _has_only(sample: Any, compiled: Any, count: int) -> bool:
    return bool(len(compiled) == count and sample.columns.equals(compiled.index))


def _extended(field: Outcome, sample: Any, witness_of: Array) -> Any:
    """A whole column, from that of the witnesses and the place there of each fiber's own."""
    dtype, is_numpys = sample.dtype, isinstance(sample.dtype, np.dtype)
    whole = (sample.to_numpy() if is_numpys else sample.array).take(witness_of)
    if not field.numbers or not field.is_number.any():
        return whole
    stored = dtype if is_numpys else getattr(dtype, "numpy_dtype", np.dtype(object))
    if stored.kind not in "biufc" or not (is_numpys or stored.kind != "f" or stored.itemsize == 8):
        return None  # Whether one of pandas' own arrays narrows its floats depends on all of them.
    is_number = np.zeros(len(whole), bool)
    is_number[field.rows] = field.is_number
    whole[is_number] = field.cast(stored)[field.is_number]
    return whole
