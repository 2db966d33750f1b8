"""pandas' Series in a trace: a row as a record, and a Series of numbers as an array with labels."""

import operator
from ast import literal_eval
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd

from axiswise.errors import Unsupported
from axiswise.frontend import attributes, holders, indexing, lists, numbers, operators
from axiswise.frontend.builder import Misspeculation
from axiswise.frontend.dtypes import VARIABLE, constant, known, python_type
from axiswise.frontend.registry import Native
from axiswise.frontend.sites import Cause
from axiswise.frontend.values import (
    FLOAT,
    INT,
    NONE,
    UNBOUND,
    Array,
    Choice,
    Frozen,
    Identity,
    Items,
    Keywords,
    Modelled,
    Numbers,
    Partial,
    Scalar,
    Slice,
    Static,
    Tuple,
    Value,
    describe,
    python_int,
)
from axiswise.library import pandas_series as methods
from axiswise.tabular import sheet
from axiswise.tabular.derived import Derived, Deriver
from axiswise.types import is_bool, is_integer

WHOLE = "whole"  # The labels of a fiber.
_ASSIGNED = "an assignment to "
_WIDEST = 256  # Of a row whose cells each become a value.
_READ_ONLY = "a write into the values of a Series"
_ARITHMETIC = {"+", "-", "*", "/", "**", "//", "%"}
_UFUNCS_OF_TWO = {"maximum", "minimum", "fmax", "fmin", "hypot", "arctan2"}
_LEFT_TO_METHODS = {"sum", "prod", "mean", "min", "max", "any", "all", "cumsum", "cumprod", "round", "clip"}
_CONVERTING = holders.CONVERTING | holders.KEEPING | {"count_nonzero", "nanmean", "nanmedian", "nanstd"}
_OWN_METHODS = ("get", "idxmax", "idxmin", "to_list", "to_numpy", "tolist")
_BOTTLENECKS = ("min", "max", "mean", "median", "std", "var")


@dataclass(eq=False, repr=False, slots=True)
class Row(Modelled):
    """Its cells are read when they are needed. The state has the labels that have been added to it."""

    WORDS = "a row"
    identity: Identity


@dataclass(eq=False, repr=False, slots=True)
class Series(Modelled):
    """Two line up if their `labels` are equal: `WHOLE`, a tuple of them, or an object for unknown ones."""

    WORDS = "a Series"
    PARTS = ("data",)
    data: Array
    labels: object

    def form(self) -> Hashable:
        return Series, self.labels, self.data.form()  # So that no join makes a choice of its data.


@dataclass(eq=False, repr=False, slots=True)
class Cells(Modelled):
    """Some of a row's cells, in a Series of dtype object."""

    WORDS = "a Series of objects"
    PARTS = ("items",)
    items: tuple[Value, ...]


@dataclass(eq=False, repr=False, slots=True)
class Indexer(Modelled):
    """`.iloc`, which also serves for a row of objects as an ndarray."""

    WORDS = "a row or a Series by position"
    PARTS = ("owner",)
    owner: Value

    def form(self) -> Hashable:
        return Indexer, self.owner.form()


AnySeries = Row | Series | Cells


class SeriesRules:
    def __init__(self, deriver: Deriver) -> None:
        self.deriver, self.t = deriver, deriver.t
        self.dtype, self.unit, self.skips_missing, self.is_raw = deriver.ask(getattr, "form")
        self.has_numbers = self.dtype.kind in "biuf"
        # A loop carries only what the state had before it. So the trace starts again for each label assigned.
        labels = (it.removeprefix(_ASSIGNED) for it in sorted(self.t.refuted) if it.startswith(_ASSIGNED))
        self._assignable = list(map(literal_eval, labels))
        self._places: dict[Identity, dict[Any, Identity]] = {}  # In the state, of each row's assigned cells.

    def argument(self) -> Value:
        if self.is_raw and (self.has_numbers or self.unit == "column"):
            return self.attribute(self._whole(), "values")
        if self.is_raw:
            return Indexer(self._new_row())
        if self.unit == "column":
            return self._whole()
        return self.deriver.value(("element",)) if self.unit == "element" else self._new_row()

    def _whole(self) -> Series:
        if not self.has_numbers:
            raise Unsupported(f"a {self.unit} as a whole, unless its dtype is one of NumPy's numbers")
        return Series(self.deriver.block(), WHOLE)

    def _fact(self, question: str) -> Any:
        return self.deriver.ask(sheet.fact_about, question)

    def _label(self, key: Value) -> Any:
        label = self.deriver.pinned(key)
        if not all(type(it) in (str, int) for it in (label if type(label) is tuple else (label,))):
            raise Unsupported(f"{describe(key)} as a label, unless it is a constant string or int")
        return label

    def _position(self, label: Any) -> int | None:
        if (position := self.deriver.ask(sheet.position_of, label)) == "unclear":
            raise Unsupported(f"the label {label!r}, which does not name just one value")
        return None if position == "absent" else position

    # Rows.

    def _new_row(self, model: Row | None = None) -> Row:
        state, row = self.t.state, Row(Identity())
        state[row.identity] = state[model.identity] if model else Keywords()
        self._places[row.identity] = {label: Identity() for label in self._assignable}
        for label, place in self._places[row.identity].items():
            state[place] = state[self._places[model.identity][label]] if model else UNBOUND
        return row

    def is_changed(self, row: Row) -> bool:
        return any(self.t.state[place] is not UNBOUND for place in self._places[row.identity].values())

    def _cell(self, row: Row, label: Any, otherwise: Value | None = None) -> Value:
        def read(assigned: Value) -> Value:
            if assigned is not UNBOUND:
                return assigned
            if (position := self._position(label)) is None:
                return otherwise or self.t.fail()
            return self.deriver.value(("cell", position))

        place = self._places[row.identity].get(label)
        return self.t.dispatch([self.t.state[place] if place else UNBOUND], read)

    def with_added(self, row: Row, then: Callable[[tuple[Any, ...]], Value]) -> Value:
        """`then` of the labels that have been added to it, which may differ from path to path."""
        added = self.t.state[row.identity]
        added = added.narrowed(lambda _, it: it is not UNBOUND) if isinstance(added, Choice) else added
        return self.t.dispatch([added], lambda it: then(it.names))

    def _labels(self) -> tuple[Any, ...]:
        if self._fact("width") > _WIDEST or (labels := self._fact("labels")) is None:
            raise Unsupported("this use of a row that is so wide, or has such labels")
        return cast(tuple[Any, ...], labels)

    def cells(self, row: Row, added: tuple[Any, ...]) -> Tuple:
        return Tuple(tuple(self._cell(row, label) for label in (*self._labels(), *added)))

    def assign(self, row: Row, key: Value, value: Value) -> Value:
        if type(label := self._label(key)) not in set(map(type, self._labels())):
            raise Unsupported("an assignment into a row that has other kinds of label")
        if label not in self._assignable:
            raise Misspeculation(f"{_ASSIGNED}{label!r}")

        def put(added: tuple[Any, ...]) -> Value:
            is_new = label not in (*self._labels(), *added)
            stored = self.t.dispatch([value], partial(self._as_cell, is_new=is_new))
            self.t.state[self._places[row.identity][label]] = stored
            self.t.state[row.identity] = Keywords.of(dict.fromkeys((*added, *[label] * is_new), NONE))
            return NONE

        return self.with_added(row, put)

    def _as_cell(self, value: Value, *, is_new: bool) -> Value:
        """What a row holds after it is assigned this, if that leaves its dtype as it is."""
        is_number = isinstance(value, Scalar) and not value.zero_dimensional
        if self.dtype == np.dtype(object):
            is_text = isinstance(value, Derived) and self.deriver.kinds(value.term) <= {"str", "nan", "none"}
            if is_text or isinstance(known(value), str | None) or (is_number and cast(Scalar, value).python):
                return value
            if is_number and not is_new:
                return value
            if is_number and cast(Scalar, value).dtype in (FLOAT, INT, bool):
                return numbers.to_python(self.t, cast(Scalar, value))
        elif (
            is_number
            and (number := cast(Scalar, value)).dtype in (self.dtype, INT)
            and self.dtype in (FLOAT, INT)
        ):
            if number.dtype != self.dtype:
                size = self.t.op("abs", numbers.cast_to(self.t, number, FLOAT).value)
                self.t.exit_if(self.t.op("ge", size, 2.0**53), Cause.UNSUPPORTED, "a large int among floats")
            return numbers.cast_to(self.t, number, self.dtype)
        raise Unsupported(f"an assignment of {describe(value)} that may change the dtype of a row")

    def _picked(self, row: Row, labels: tuple[Any, ...]) -> Value:
        items = tuple(self._cell(row, label) for label in labels)
        if self.dtype == np.dtype(object):
            return self._some(items)
        if not (self.has_numbers and items):
            raise Unsupported("several cells of a row whose dtype is one of pandas' own")
        return Series(cast(Array, lists.as_array(self.t, Tuple(items), self.dtype)), labels)

    def as_series(self, value: Value) -> Value:
        """All of a row. Anything else stays as it is."""
        if not isinstance(value, Row):
            return value
        if self.has_numbers and not self.is_changed(value):
            return self._whole()
        return self.with_added(value, lambda added: self._picked(value, (*self._labels(), *added)))

    # Any Series.

    def _numbers(self, value: Value) -> Series:
        if not isinstance(series := self.as_series(value), Series):
            raise Unsupported(f"this use of {describe(series)}", "pick the cells one by one")
        return series

    def item(self, owner: AnySeries | Indexer, key: Value) -> Value:
        t = self.t
        if isinstance(owner, Indexer):
            return self._by_position(owner.owner, key)
        if isinstance(key, Series | Row):
            series, mask = self._numbers(owner), self._numbers(key)
            if not (is_bool(mask.data.dtype) and mask.labels == series.labels):
                raise Unsupported(
                    "a Series as the index of another, unless it is a mask with the same labels"
                )
            return Series(cast(Array, indexing.get_item(t, series.data, mask.data)), object())
        if isinstance(owner, Row) and lists.is_list(key):
            if not isinstance(contents := lists.contents_of(t, key), Items):
                raise Unsupported("this list of labels")
            return self._picked(owner, tuple(map(self._label, contents.items)))
        is_counted = (
            isinstance(key, Scalar) and is_integer(key.dtype) and self.deriver.pinned(key) is VARIABLE
        )
        if is_counted and self._numbers(owner).labels == WHOLE and self._fact("counts from zero"):
            t.fail_if(t.op("lt", numbers.as_index(t, key), 0))
            return self._by_position(owner, key)
        if isinstance(owner, Row):
            return self._cell(owner, self._label(key))
        label, labels = self._label(key), self._numbers(owner).labels
        if isinstance(labels, tuple) and labels.count(label) == 1:
            return self._by_position(owner, constant(labels.index(label)))
        if labels != WHOLE:
            raise Unsupported("a look-up by label in a part of a Series", "use `.iloc`")
        return (
            t.fail()
            if (position := self._position(label)) is None
            else self._by_position(owner, constant(position))
        )

    def _by_position(self, owner: Value, key: Value) -> Value:
        if (
            isinstance(owner, Row)
            and type(place := self.deriver.pinned(key)) is int
            and not self.is_changed(owner)
        ):
            width = self._fact("width")
            return self.deriver.value(("cell", place % width)) if -width <= place < width else self.t.fail()
        is_slice = isinstance(key, Slice) and not self.is_raw
        if not (is_slice or (isinstance(key, Scalar) and is_integer(key.dtype))):
            raise Unsupported(f"{describe(key)} as a position")
        series = self.as_series(owner)
        if isinstance(series, Cells):
            found = indexing.get_item(self.t, Tuple(series.items), key)
            return self._some(cast(Tuple, found).items) if is_slice else found
        found = indexing.get_item(self.t, self._numbers(series).data, key)
        return Series(found, object()) if isinstance(found, Array) else found

    def _some(self, items: tuple[Value, ...]) -> Cells:
        if not items:
            raise Unsupported("an empty part of a row")
        return Cells(items)

    def has(self, owner: AnySeries, key: Value) -> Value:
        if not isinstance(owner, Row):
            raise Unsupported("`in` on the labels of a Series")
        label = self._label(key)
        is_there = self._position(label) is not None
        return self.with_added(owner, lambda added: constant(is_there or label in added))

    def items(self, owner: AnySeries) -> Value:
        """What a loop over it gives, which are Python's numbers."""
        if isinstance(series := self.as_series(owner), Cells):
            return Tuple(series.items)
        data = self._numbers(series).data
        if data.dtype == np.uint64:
            raise Unsupported("a loop over a Series of uint64")
        wide = cast(Array, lists.as_array(self.t, data, np.dtype(python_type(data.dtype))))
        return Frozen(Numbers.of(wide, wide.shape[0], python=True), tuple)

    def length(self, owner: AnySeries) -> Value:
        if isinstance(owner, Row):
            return self.with_added(owner, lambda added: constant(self._fact("width") + len(added)))
        return constant(len(owner.items)) if isinstance(owner, Cells) else python_int(owner.data.shape[0])

    def attribute(self, owner: AnySeries, name: str) -> Value:
        if isinstance(owner, Row) and not (hasattr(pd.Series, name) or name.startswith("_")):
            if not self._fact("has attributes"):
                raise Unsupported(f"`.{name}` of a row with such labels")
            return self._cell(owner, name)
        match name:
            case "name":
                return self.deriver.value(("name",))
            case "iloc" | "iat":
                return Indexer(owner)
            case "size":
                return self.length(owner)
            case "shape":
                return Tuple((self.length(owner),))
            case "empty":
                return operators.binary(self.t, "==", self.length(owner), constant(0))
            case "values":
                return replace(self._numbers(owner).data, read_only=_READ_ONLY)
            case "dtype":
                return attributes.get_attribute(self.t, self._numbers(owner).data, name)
        if name in (*_OWN_METHODS, *methods.REDUCING, *methods.MAPPING, *methods.PICKING):
            return Partial(
                Static(Native(lambda _, *args, **named: self.method(name, *args, **named))), (owner,)
            )
        raise Unsupported(f"`.{name}` of a Series")

    def method(self, name: str, owner: AnySeries, /, *args: Value, **keywords: Value) -> Value:
        t, is_bare = self.t, not (args or keywords)
        if isinstance(owner, Row) and name == "get" and 1 <= len(args) <= 2 and not keywords:
            return self._cell(owner, self._label(args[0]), args[1] if args[1:] else NONE)
        if name == "copy" and is_bare and isinstance(owner, Row):
            return self._new_row(owner)
        if name in ("tolist", "to_list") and is_bare:
            return t.invoke(list, self.items(owner))
        if name == "to_numpy" and is_bare:
            return self.attribute(owner, "values")
        if isinstance(series := self.as_series(owner), Cells):
            return self._of_cells(name, series, args, keywords)
        series = self._numbers(series)
        if name in ("idxmax", "idxmin") and is_bare:
            return self._label_at(series, self.method(name.replace("idx", "arg"), series))
        table = next((it for it in (methods.REDUCING, methods.MAPPING, methods.PICKING) if name in it), None)
        if table is None or any(isinstance(it, Modelled) for it in (*args, *keywords.values())):
            raise Unsupported(f"`.{name}` of a Series with these arguments")
        found = t.call(Static(table[name]), [series.data, *args], keywords)
        if table is not methods.REDUCING:
            labels = series.labels if table is methods.MAPPING else object()
            return t.dispatch([found], lambda data: Series(data, labels))
        if name in _BOTTLENECKS and self._fact(name):
            skips = operators.truth(t, keywords.get("skipna", constant(True)))
            return t.branch(skips, lambda: t.dispatch([found], self._from_bottleneck), lambda: found)
        return found

    def _from_bottleneck(self, number: Scalar) -> Value:
        """It gives Python's numbers. pandas computes an infinite one again with NumPy."""
        is_infinite = operators.truth(self.t, self.t.invoke(np.isinf, number))
        return self.t.branch(is_infinite, lambda: number, lambda: numbers.to_python(self.t, number))

    def _label_at(self, series: Series, position: Value) -> Value:
        is_short = series.labels == WHOLE and self._fact("width") <= _WIDEST
        labels = self._fact("labels") if is_short else series.labels
        if not (isinstance(labels, tuple) and set(map(type, labels)) == {str}):
            raise Unsupported("`idxmax` or `idxmin`, unless the labels are a few strings", "use `argmax`")
        return indexing.get_item(self.t, constant(labels), position)

    def _of_cells(
        self, name: str, cells: Cells, args: Sequence[Value], keywords: Mapping[str, Value]
    ) -> Value:
        def number(item: Value) -> Value:
            if not (isinstance(item, Scalar) and item.python):
                raise Unsupported(f"`.{name}` of cells that are not all numbers")
            return item

        items = Tuple(tuple(self.t.dispatch([it], number) for it in cells.items))
        if name in methods.OF_OBJECTS:
            return self.t.call(Static(methods.OF_OBJECTS[name]), [items, *args], keywords)
        if name not in ("count", "mean", "median", "std", "var"):
            raise Unsupported(f"`.{name}` of a Series of objects")
        floats = cast(Array, self.t.invoke(methods.as_floats, items))
        return self.method(name, Series(floats, object()), *args, **keywords)

    def _lined_up(self, name: str, operands: Sequence[Value]) -> tuple[list[Value], object]:
        """Their data, and the labels that they share."""
        series = [self._numbers(it) if isinstance(it, AnySeries) else it for it in operands]
        labels, *others = {it.labels for it in series if isinstance(it, Series)}
        if others or not all(isinstance(it, Series | Scalar) for it in series):
            raise Unsupported(f"`{name}` on a Series and anything but a number or one with the same labels")
        return [it.data if isinstance(it, Series) else it for it in series], labels

    def binary(self, symbol: str, a: Value, b: Value) -> Value:
        t = self.t
        if symbol not in operators.BINARY or symbol in ("<<", ">>"):
            raise Unsupported(f"`{symbol}` on a Series", "assign a new one")
        if isinstance(a, Scalar) and not a.python and symbol not in _ARITHMETIC:
            a = numbers.to_python(t, a)
        sides, labels = self._lined_up(symbol, (a, b))
        x, y = (numbers.to_python(t, it) if isinstance(it, Scalar) else cast(Array, it) for it in sides)
        bools = [is_bool(it.dtype) for it in (x, y)]
        if all(bools) if symbol in _ARITHMETIC else symbol in ("&", "|", "^") and not all(bools):
            raise Unsupported(f"`{symbol}` on Series of these dtypes")
        if symbol in ("//", "%"):
            has_zero = t.invoke(np.any, operators.binary(t, "==", y, constant(0)))
            t.exit_if(operators.truth(t, has_zero), Cause.UNSUPPORTED, f"`{symbol}` of a Series by zero")
        return Series(cast(Array, operators.binary(t, symbol, x, y)), labels)

    def unary(self, symbol: str, value: AnySeries) -> Value:
        series = self._numbers(value)
        if is_bool(series.data.dtype) and symbol != "~":
            raise Unsupported(f"`{symbol}` on a Series of bools")
        return replace(series, data=cast(Array, operators.unary(self.t, symbol, series.data)))

    def call(self, function: Any, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value | None:
        """A function that is not the user's, with a Series among its arguments."""
        t, first, name = self.t, args[0] if args else NONE, getattr(function, "__name__", "")
        is_alone, is_numpys = len(args) == 1 and not keywords, getattr(np, name, None) is function
        if isinstance(first, AnySeries):
            if function is len and is_alone:
                return self.length(first)
            if function in (abs, pd.isna, pd.notna) and is_alone:
                return self.method(name, first)
            if function is getattr and len(args) == 2 and isinstance(known(args[1]), str):
                return self.attribute(first, known(args[1]))
            if function is isinstance and len(args) == 2:
                return self.deriver.call(issubclass, Static(pd.Series), args[1])
            if is_numpys and name in ("std", "var") and len(args) == 1:
                return self.method(name, first, **{"ddof": constant(0), **keywords})
            if is_numpys and name in _LEFT_TO_METHODS and not keywords:
                return self.method(name, first, *args[1:])
        if function in (sum, min, max, any, all, list, tuple, sorted, zip, enumerate, operator.getitem):
            return None  # They go over it as a `for` does.
        if isinstance(function, np.ufunc) and is_numpys and function.nout == 1 and not keywords:
            if (function.nin == 1 or name in _UFUNCS_OF_TWO) and len(args) == function.nin:
                data, labels = self._lined_up(name, args)
                return Series(cast(Array, t.call(Static(function), data, {})), labels)
        elif (
            is_numpys
            and name in _CONVERTING
            and not any(isinstance(it, AnySeries) for it in keywords.values())
        ):
            data = [self.attribute(it, "values") if isinstance(it, AnySeries) else it for it in args]
            return t.call(Static(function), data, keywords)
        raise Unsupported(f"a call to {describe(Static(function))} on a Series", "pass its `.values`")
