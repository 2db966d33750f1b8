"""Python's `sorted`, `list.sort` and `heapq`'s extremes, by NumPy's stable sorts."""

import heapq
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from axiswise.frontend import lists
from axiswise.frontend.dtypes import constant
from axiswise.frontend.primitives import (
    Vector,
    as_primitive,
    unsupported,
)
from axiswise.frontend.registry import implements, unchecked
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Scalar, Value
from axiswise.library.order.sorting import sorting_order, stably_sorted_values, taken
from axiswise.library.sequences import become
from axiswise.types import Kind, is_float


@as_primitive
def _item_types(t: Tracer, items: Value) -> Value:
    """For each type of number in the list, its dtype and whether it is Python's. None for other lists."""
    found = lists.possible_items(lists.contents_of(t, items))
    types = dict.fromkeys(item.type[:2] if isinstance(item, Scalar) else None for item in found)
    return constant(tuple(types) if types and None not in types else None)


def _as_one_type(items: list[Any]) -> Vector:
    """An array that sorts as the items do, although Python compares each pair in that pair's own type."""
    types = _item_types(items)
    if types is None or len(types) == 1:
        return np.asarray(items)
    dtypes = [dtype for dtype, _ in types]
    widest, is_rounded = np.result_type(*dtypes), False
    for item in items:
        exact = np.ndarray.item(item)
        for dtype in (*dtypes, widest):
            is_rounded |= is_float(dtype) and float(dtype.type(exact)) != exact == exact
    if is_rounded:
        unsupported("sorting numbers that their neighbours' type cannot hold", "convert them to one type")
    return np.asarray(items, widest)


@unchecked
def _comparable(items: list[Any], reverse: bool) -> Vector:
    """The items as an array, backwards if `reverse`, so that reversing the result keeps ties in order."""
    values = _as_one_type(items)
    if values.ndim != 1:
        unsupported("sorting by anything but one number", "use np.argsort")
    has_nan = False
    for i in range(len(values)):
        has_nan |= bool(values[i] != values[i])
    if has_nan:  # Where it ends up depends on the details of Python's sort.
        unsupported("sorting a list that holds NaN", "use np.sort, which puts NaN last")
    return values[::-1] if reverse else values


@implements(sorted, kinds=Kind.ORDERED)
def sorted_(
    iterable: Iterable[Any], /, *, key: Callable[[Any], Any] | None = None, reverse: bool = False
) -> Any:
    items = list(iterable)
    types = _item_types(items)
    if types is None or len(types) > 1:
        order = sorting_order(_comparable([key(item) if key else item for item in items], reverse))
        return [items[i] for i in ((len(items) - 1 - order)[::-1] if reverse else order)]
    if key is None:
        result = stably_sorted_values(_comparable(items, reverse))
    else:
        order = sorting_order(_comparable([key(item) for item in items], reverse))
        result = taken(np.asarray(items), len(items) - 1 - order if reverse else order)
    if reverse:
        result = result[::-1]
    return result.tolist() if types[0][1] else list(result)


@implements(list.sort, kinds=Kind.ORDERED)
def sort_list(items: list[Any], /, *, key: Callable[[Any], Any] | None = None, reverse: bool = False) -> None:
    become(items, sorted(items, key=key, reverse=reverse))


@implements(heapq.nsmallest, kinds=Kind.ORDERED)
def nsmallest(n: int, iterable: Iterable[Any], key: Callable[[Any], Any] | None = None) -> Any:
    return sorted(iterable, key=key)[: max(operator.index(n), 0)]


@implements(heapq.nlargest, kinds=Kind.ORDERED)
def nlargest(n: int, iterable: Iterable[Any], key: Callable[[Any], Any] | None = None) -> Any:
    return sorted(iterable, key=key, reverse=True)[: max(operator.index(n), 0)]
