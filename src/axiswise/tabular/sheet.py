"""The fibers of one call, and whatever its kernel asks to know about them.

The kernel's captures lead through `sheet[term]`, so only the columns that a function reads are ever touched.
To the terms of `frontend.terms` this adds:

    ("element",)                          The value that `map` hands over.
    ("cell", position)                    A row's value in a column.
    ("name",)                             A row's or a column's own label.
    ("labels", added)                     The index of a row to which some labels have been added.
    ("apply", function, names, *operands) A call on other terms, of which the last few have names.
"""

import pickle
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from axiswise.frontend.interface import args_and_kwargs
from axiswise.frontend.terms import Term, value_of
from axiswise.runtime.operands import StandIn
from axiswise.tabular.columns import NUMBERS, REFUSED, Column, Numbers, Objects, applied, column_of, kind_of
from axiswise.types import Array

Unit = Literal["row", "column", "element"]
UNKNOWN = np.dtype(np.void)  # In place of a dtype that the kernel cannot have.


class Sheet(StandIn):
    """`data` is a DataFrame, or a Series for elements. `roots` are those of the kernel's captures.

    With the frame's `raw` values, the function gets ndarrays, which are writable if those are.
    """

    def __init__(
        self, data: Any, unit: Unit, *, skips_missing: bool = False, raw: Array | None = None
    ) -> None:
        self.data = data.copy(deep=False)  # A fiber that writes into the caller's frame leaves this as it is.
        self.unit, self.skips_missing, self.is_raw = unit, skips_missing, raw is not None
        if raw is not None:
            self.dtype, self.block = raw.dtype, raw if unit == "row" else raw.T
        self.names = data.columns if unit == "column" else data.index
        self.labels = data.index if unit == "column" else data.columns if unit == "row" else None
        self.roots: Sequence[object] = ()
        self._columns: dict[Term, Column] = {}

    @cached_property
    def dtype(self) -> Any:
        """Of the Series that the function gets."""
        if self.unit == "element":
            return np.dtype(object)
        return (self.data.iloc[0] if self.unit == "row" else self.data.iloc[:, 0]).dtype

    @cached_property
    def form(self) -> tuple[Any, ...]:
        """The fibers' dtype, and how the function gets them."""
        is_known = isinstance(self.dtype, np.dtype) and self.dtype.type in (np.object_, *NUMBERS.values())
        return self.dtype if is_known else UNKNOWN, self.unit, self.skips_missing, self.is_raw

    @cached_property
    def block(self) -> Array:
        """The numbers of each fiber."""
        values: Array = self.data.to_numpy(self.dtype)
        return values if self.unit == "row" else values.T

    def __getitem__(self, term: Term) -> Column:
        if term not in self._columns:
            self._columns[term] = self._evaluate(term)
        return self._columns[term]

    def _evaluate(self, term: Term) -> Column:
        match term:
            case ("element",):
                return column_of(self.data, as_objects=True)
            case ("cell", position):
                return self._cells(self.data.iloc[:, position])
            case ("name",):
                return self._names()
            case ("labels", added):
                labels = self.data.columns
                for label in added:
                    labels = labels.insert(len(labels), label)
                return Objects(None, [labels])
            case ("apply", function, names, *operands):
                called = value_of(self.roots, function)
                called = partial(_with_keywords, called, names) if names else called
                return applied(called, [self[it] for it in operands])
        try:
            return Objects(None, [value_of(self.roots, term)])
        except ValueError:  # It depends on the data after all.
            return Objects(None, [REFUSED])

    def _cells(self, series: Any) -> Column:
        """A row has one dtype, to which pandas converts each column."""
        if self.dtype == np.dtype(object):
            return column_of(series, as_objects=True)
        if self.form[0] != UNKNOWN and isinstance(series.dtype, np.dtype):
            return Numbers(series.to_numpy(), self.dtype.type)
        column = column_of(series.astype(self.dtype), as_objects=False)
        has_nan = isinstance(column, Numbers) and self.form[0] == UNKNOWN and np.isnan(column.values).any()
        return Objects(None, [REFUSED]) if has_nan else column  # A row may turn that into a missing value.

    def _names(self) -> Column:
        """pandas loops over the index for rows of NumPy's dtypes, and otherwise indexes it."""
        names = self.names
        if isinstance(names, pd.MultiIndex):
            return Objects(None, [REFUSED])
        is_looped = self.unit == "row" and isinstance(self.dtype, np.dtype)
        column = column_of(names.to_series(), as_objects=is_looped and isinstance(names.dtype, np.dtype))
        first = next(iter(names)) if is_looped else names[0]
        if isinstance(column, Numbers) and column.mask is None and kind_of(first) != "plain":
            column.kind = type(first)
        is_unsure = isinstance(names, pd.CategoricalIndex) and names.categories.dtype.kind in "biuf"
        return Objects(None, [REFUSED]) if is_unsure else column


def _with_keywords(function: Any, names: Sequence[str], *values: Any) -> Any:
    args, kwargs = args_and_kwargs(values, names)
    return function(*args, **kwargs)


# The steps and assumptions of captures, which a stored trace refers to by name.


def form(thing: Any) -> Any:
    return thing.form


def position_of(sheet: Sheet, label: Any) -> int | str:
    """Of a label in each fiber, or else why it has none."""
    try:
        found = sheet.labels.get_loc(label)  # type: ignore[union-attr]
    except KeyError:
        return "absent"
    except (TypeError, ValueError, pd.errors.InvalidIndexError):
        return "unclear"
    return int(found) if isinstance(found, int | np.integer) else "unclear"


def fact_about(sheet: Sheet, question: str) -> Any:
    labels: Any = sheet.labels
    match question:
        case "width":
            return len(labels)
        case "labels":
            is_plain = labels.is_unique and set(map(type, labels)) <= {str, int} and labels.nlevels == 1
            return tuple(labels) if is_plain else None
        case "has attributes":
            return labels.dtype == object or isinstance(labels.dtype, pd.StringDtype)
        case "counts from zero":
            return isinstance(labels, pd.RangeIndex) and (labels.start, labels.step) == (0, 1)
    sample = pd.Series([1, 2], dtype=sheet.dtype)  # With bottleneck, some reductions give Python's numbers.
    return not isinstance(getattr(sample, question)(), np.generic)


def common_length(sheet: Sheet, term: Term) -> int | None:
    """Of the first of its objects that is a sequence, unless another is longer or shorter."""
    objects = sheet[term].distinct.objects
    lengths = {len(it) if type(it) in (str, tuple, list) else -1 for it in objects if hasattr(it, "__len__")}
    return lengths.pop() if len(lengths) == 1 and -1 not in lengths else None


def contents_of(sheet: Sheet, term: Term) -> Array | None:
    """Bytes that change when an object from outside does."""
    try:
        return np.frombuffer(pickle.dumps(value_of(sheet.roots, term)), np.uint8)
    except (AttributeError, TypeError, ValueError, pickle.PicklingError):
        return None


def stored_as(sheet: Sheet, layout: tuple[Any, ...]) -> None:
    """A capture with this step tells `running` how the kernel stores its results."""


# The functions of terms.


def formatted(value: Any, specification: str, conversion: Any) -> str:
    return format(conversion(value) if conversion else value, specification)


def joined(*texts: str) -> str:
    return "".join(texts)


def timestamp(*args: Any, **kwargs: Any) -> Any:
    return _without_the_clock(pd.Timestamp, *args, **kwargs)


def to_datetime(*args: Any, **kwargs: Any) -> Any:
    return _without_the_clock(pd.to_datetime, *args, **kwargs)


def _without_the_clock(function: Any, *args: Any, **kwargs: Any) -> Any:
    is_now = any(isinstance(it, str) and it.lower() in ("now", "today") for it in (*args, *kwargs.values()))
    return REFUSED if is_now else function(*args, **kwargs)


def sequence_of(kind: type, *items: Any) -> Any:
    return kind(items)


def dict_of(names: tuple[Any, ...], *items: Any) -> dict[Any, Any]:
    return dict(zip(names, items, strict=True))
