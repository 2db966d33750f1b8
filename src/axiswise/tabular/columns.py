"""A value for each row, in one of three forms. Its `form` is all that a kernel assumes of it."""

import datetime
import decimal
import math
import operator
import re
import types
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from axiswise.tabular import encoding
from axiswise.types import Array

RAISES, REFUSED = object(), object()  # In place of a value: Python raises there, or must do the work itself.
DATES = (pd.Timestamp, pd.Timedelta, datetime.datetime, datetime.timedelta)
# Whatever is done with objects of these classes has no effect, and gives the same every time.
IMMUTABLE = {*DATES, datetime.date, datetime.time, decimal.Decimal, re.Pattern, re.Match, pd.Period}
IMMUTABLE |= {type(pd.NA), type(pd.NaT), pd.Interval, type(datetime.date.min.isocalendar())}
_PLAIN = IMMUTABLE | {
    str,
    np.str_,
    bytes,
    int,
    tuple,
    frozenset,
    slice,
    range,
    types.UnionType,
    re.RegexFlag,
}
_MUTABLE = {list, dict, set, pd.Series}
_METHODS = (types.BuiltinMethodType, types.MethodType)
_PACKAGES = {"builtins", "datetime", "decimal", "numbers", "numpy", "pandas"}
_READS_THE_CLOCK = {"now", "today", "utcnow"}
NUMBERS: dict[str, Any] = {"bool": bool, "int": int, "float": float}
NUMBERS |= {f"np.{np.dtype(it)}": np.dtype(it).type for it in "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8".split()}  # noqa: SIM905
_KIND_NAMES = {kind: name for name, kind in NUMBERS.items()} | {
    str: "str",
    types.NoneType: "none",
    type(pd.NA): "NA",
}
_FIELDS = {"year", "month", "day", "hour", "minute", "second", "microsecond", "nanosecond", "quarter"}
_FIELDS |= {"dayofweek", "day_of_week", "dayofyear", "day_of_year", "days_in_month", "daysinmonth"}
_FIELDS |= {"is_leap_year", "days", "seconds", "microseconds", "nanoseconds"}
_ON_DATES = {getattr(operator, name) for name in ("add", "sub", "lt", "le", "gt", "ge", "eq", "ne")}
_MOST_IN_A_WORD = 63


def kind_of(thing: Any) -> str:
    """The name of a number's type in `NUMBERS`, or a word for what may be done with the object."""
    kind = type(thing)
    if kind in _KIND_NAMES:
        if kind is float and math.isnan(thing):
            return "nan"
        return "plain" if kind is int and not -(1 << 63) <= thing < 1 << 63 else _KIND_NAMES[kind]
    if issubclass(kind, _METHODS) and _is_pure(thing):
        return "method"
    if isinstance(thing, type):
        return "plain" if thing.__module__.partition(".")[0] in _PACKAGES else "object"
    if thing is repr or thing is ascii:  # As in an f-string.
        return "method"
    if thing is RAISES or thing is REFUSED:
        return "raises" if thing is RAISES else "refused"
    return "plain" if kind in _PLAIN else "mutable" if kind in _MUTABLE else "object"


def _is_pure(method: Any) -> bool:
    owner = type(getattr(method, "__self__", None))
    if owner in _MUTABLE:
        return method.__name__ in ("get", "index", "count")
    return owner in _PLAIN and method.__name__ not in _READS_THE_CLOCK


@dataclass(eq=False)
class Objects:
    """Row `i` has `objects[codes[i]]`. Without codes, every row has the one object."""

    codes: Array | None
    objects: list[Any]

    @cached_property
    def kinds(self) -> list[str]:
        if (classes := set(map(type, self.objects))) in ({str}, {bool}):
            return [_KIND_NAMES[classes.pop()]] * len(self.objects)
        return list(map(kind_of, self.objects))

    @cached_property
    def form(self) -> tuple[Any, ...]:
        lone_text = self.objects[0] if self.codes is None and self.kinds == ["str"] else None
        is_small = len(self.objects) <= _MOST_IN_A_WORD
        return "objects", tuple(sorted(set(self.kinds))), self.codes is not None, is_small, lone_text

    @property
    def distinct(self) -> "Objects":
        return self

    def __getitem__(self, request: tuple[str, ...]) -> Any:
        """A table for the kernel, by code. One of flags is the bits of an int, if those are enough."""
        match request:
            case ("among", *kinds):
                return self._flags([it in kinds for it in self.kinds])
            case ("true",):
                return self._flags([it is True or it is np.True_ for it in self.objects])
            case ("values", name):
                kinds = ["float", "nan"] if name == "float" else [name]
                values = [it if kind in kinds else 0 for it, kind in zip(self.objects, self.kinds)]
                return np.array(values, NUMBERS[name])
        raise KeyError(request)

    def _flags(self, flags: list[bool]) -> Array | int:
        if len(flags) > _MOST_IN_A_WORD:
            return np.array(flags, np.int32)  # Processors gather nothing narrower.
        return sum(flag << place for place, flag in enumerate(flags))


@dataclass(eq=False)
class Numbers:
    """The function sees the `values` as a `kind` of `NUMBERS`, and `missing` under the `mask`."""

    values: Array
    kind: type
    mask: Array | None = None
    missing: Any = pd.NA

    @property
    def form(self) -> tuple[Any, ...]:
        missing = None if self.mask is None else "NA" if self.missing is pd.NA else "nan"
        return "numbers", _KIND_NAMES[self.kind], missing

    @cached_property
    def distinct(self) -> Objects:
        codes, values = encoding.by_bits(self.values)
        objects = list(map(self.kind, values))
        if self.mask is None:
            return Objects(codes, objects)
        return Objects(np.where(self.mask, len(objects), codes), [*objects, self.missing])


@dataclass(eq=False)
class Dates:
    """A Series of NumPy's dates or durations, or else one `method` of each. Few may be alike."""

    series: Any
    method: str = ""
    form = ("dates",)

    @cached_property
    def distinct(self) -> Objects:
        codes, values = pd.factorize(self.series.array, use_na_sentinel=False)
        return Objects(codes, [getattr(it, self.method) if self.method else it for it in values])


Column = Objects | Numbers | Dates


def column_of(series: Any, *, as_objects: bool) -> Column:
    """Its values as they are `as_objects`, in a Series of that dtype, or else as indexing gives them."""
    dtype, array = series.dtype, series.array
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return _numbers(values := series.to_numpy(), type(values.item(0)) if as_objects else dtype.type)
    if isinstance(array, pd.arrays.DatetimeArray | pd.arrays.TimedeltaArray):
        return Dates(series.reset_index(drop=True))
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype") and not (mask := array.isna()).all():
        first = array[np.argmin(mask) :][:1]
        values = array.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return _numbers(values, type((first.astype(object) if as_objects else first)[0]), mask)
    if isinstance(dtype, np.dtype) and (found := _of_numpys(series.to_numpy())):
        return found
    try:
        codes, distinct = encoding.encode(series.to_numpy() if dtype == np.dtype(object) else array)
    except (NotImplementedError, TypeError):  # As of Arrow's lists.
        return Objects(None, [REFUSED])
    distinct = distinct.astype(object) if as_objects or isinstance(dtype, pd.StringDtype) else distinct
    return Objects(codes, [distinct[place] for place in range(len(distinct))])


def _of_numpys(values: Array) -> Column | None:
    """Objects that are all ints or all floats are numbers, unless a NaN's identity would be lost."""
    if not values.dtype.hasobject:
        return Objects(None, [REFUSED])
    if (kind := type(values[0])) in (int, float) and set(map(type, values)) == {kind}:
        with suppress(OverflowError):
            return None if np.isnan(numbers := values.astype(kind)).any() else Numbers(numbers, kind)
    return None


def _numbers(values: Array, kind: type, mask: Array | None = None, missing: Any = pd.NA) -> Column:
    if kind not in _KIND_NAMES or values.dtype.itemsize > 8:
        return Objects(None, [REFUSED])
    return Numbers(values, kind, mask if mask is not None and mask.any() else None, missing)


def applied(function: Callable[..., Any], operands: Sequence[Column]) -> Column:
    """`function` of each row's operands. Python calls it once for each distinct combination."""
    with suppress(OverflowError, TypeError, ValueError, Warning):  # Then some rows may not raise.
        if any(isinstance(it, Dates) for it in operands) and (whole := _on_dates(function, operands)):
            return whole
    tables = [it.distinct for it in operands]
    varying = {id(it.codes): (it.codes, len(it.objects)) for it in tables if it.codes is not None}
    codes, count = encoding.combined([*varying.values()]) if varying else (None, 1)
    rows = encoding.first_rows(codes, count) if codes is not None and len(varying) > 1 else None
    is_unsure = any(
        _holds_nan(it.objects[0], np.nan) for it in tables if it.codes is None and it.kinds != ["nan"]
    )
    streams: list[Any] = []
    for table in tables:
        is_plain = not {"object", "raises", "refused"}.intersection(table.kinds)
        objects = table.objects if is_plain else list(map(_if_plain, table.objects, table.kinds))
        if is_unsure and table.codes is not None:
            objects = [REFUSED if _holds_nan(it) else it for it in objects]
        if table.codes is None:
            streams.append(repeat(objects[0], count))
        else:
            streams.append(objects if rows is None else map(objects.__getitem__, table.codes[rows].tolist()))
    with np.errstate(all="raise"):  # Then Python sees the flag, under the caller's settings.
        return Objects(codes, [_result(function, values) for values in zip(*streams)])


def _holds_nan(thing: Any, other_than: object = None) -> bool:
    """Containers find a NaN by its identity, which a term keeps only for NumPy's."""
    if type(thing) in (tuple, list, set, frozenset, dict):
        return any(_holds_nan(it, other_than) for it in thing if type(it) not in (str, int))
    return isinstance(thing, float) and thing is not other_than and math.isnan(thing)


def _if_plain(thing: Any, kind: str) -> Any:
    """Any other object may run the user's code."""
    return REFUSED if kind == "object" else thing


def _result(function: Callable[..., Any], values: Sequence[Any]) -> Any:
    for value in values:
        if value is RAISES or value is REFUSED:
            return value
    try:
        return function(*values)
    except (FloatingPointError, Warning):
        return REFUSED
    except Exception:
        return RAISES


def _on_dates(function: Callable[..., Any], operands: Sequence[Column]) -> Column | None:
    """Where pandas has the same operation for a whole Series."""
    first, others = operands[0], [it.distinct.objects[0] for it in operands[1:] if _is_lone(it)]
    if isinstance(first, Dates) and first.method:
        return _method_of_dates(first) if function is operator.call and len(operands) == 1 else None
    if isinstance(first, Dates) and function is getattr and len(others) == len(operands) - 1 == 1:
        owner = pd.Timestamp if first.series.dtype.kind == "M" else pd.Timedelta
        if others[0] in _FIELDS and hasattr(owner, others[0]):
            return _field(getattr(first.series.dt, others[0]))
        is_known = others[0] in (("weekday",) if owner is pd.Timestamp else ("total_seconds",))
        return Dates(first.series, others[0]) if is_known else None
    if isinstance(first, Dates) and function in (pd.isna, pd.notna):
        return Numbers(function(first.series).to_numpy(), bool)
    sides = [it.series if isinstance(it, Dates) and not it.method else _lone_date(it) for it in operands]
    if function not in _ON_DATES or any(side is None for side in sides):
        return None
    return column_of(function(*sides), as_objects=True)


def _is_lone(column: Column) -> bool:
    return isinstance(column, Objects) and column.codes is None


def _lone_date(column: Column) -> Any:
    return thing if _is_lone(column) and type(thing := column.distinct.objects[0]) in DATES else None


def _field(series: Any) -> Column:
    """Of dates, where NaT gives NaN."""
    values = series.to_numpy()
    if values.dtype.kind != "f":
        return Numbers(values, bool if values.dtype.kind == "b" else int)
    return _numbers(np.nan_to_num(values).astype(np.int64), int, np.isnan(values), np.nan)


def _method_of_dates(dates: Dates) -> Column | None:
    if dates.method == "weekday":
        return _field(dates.series.dt.day_of_week)
    values, second = dates.series.to_numpy(), np.timedelta64(1, "s")
    whole = values.astype(second.dtype)  # Fractions would be rounded otherwise than one at a time.
    return Numbers(whole / second, float) if np.array_equal(whole, values, equal_nan=True) else None
