"""Python's `sorted`, `list.sort` and `heapq`'s extremes, by NumPy's stable sorts."""

import heapq
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from axiswise.frontend import attributes, lists
from axiswise.frontend.dtypes import constant
from axiswise.frontend.primitives import (
    Vector,
    as_primitive,
    unsupported,
)
from axiswise.frontend.registry import implements, unchecked
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Instance, Packed, Scalar, Tuple, Value
from axiswise.library.arguments import counting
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
        unsupported("sorting by anything but a number or a tuple of numbers", "use np.argsort")
    has_nan = False
    for i in range(len(values)):
        has_nan |= bool(values[i] != values[i])
    if has_nan:  # Where it ends up depends on the details of Python's sort.
        unsupported("sorting a list that holds NaN", "use np.sort, which puts NaN last")
    return values[::-1] if reverse else values


@as_primitive
def _is_set(t: Tracer, value: Value) -> Value:
    return constant(isinstance(value, Instance) and attributes.type_of(t, value) is set)


@as_primitive
def _tuple_length(t: Tracer, items: Value) -> Value:
    """That of each item, if all are tuples of one length, and otherwise 0."""
    contents = lists.contents_of(t, items)
    if isinstance(contents, Packed):
        return constant(len(contents.columns) * isinstance(contents.kind, type))
    lengths = {len(it.items) if isinstance(it, Tuple) else 0 for it in lists.possible_items(contents)}
    return constant(lengths.pop() if len(lengths) == 1 else 0)


def _order(ranks: list[Any], reverse: bool) -> Vector:
    """Tuples take a stable sort for each field, from the last to the first."""
    if not _tuple_length(ranks):
        return sorting_order(_comparable(ranks, reverse))
    order = np.arange(len(ranks))
    for field in counting(_tuple_length(ranks))[::-1]:
        column = _comparable([rank[field] for rank in ranks], reverse)
        order = taken(order, sorting_order(taken(column, order)))
    return order


@implements(sorted, kinds=Kind.ORDERED)
def sorted_(iterable: Any, /, *, key: Callable[[Any], Any] | None = None, reverse: bool = False) -> Any:
    is_set = key is None and _is_set(iterable)  # Its own order is unknown, and does not matter here.
    items = list(iterable._all_keys() if is_set else iterable)
    types = _item_types(items)
    if types is None or len(types) > 1:
        order = _order([key(item) if key else item for item in items], reverse)
        return [items[i] for i in ((len(items) - 1 - order)[::-1] if reverse else order)]
    if key is None:
        result = stably_sorted_values(_comparable(items, reverse))
    else:
        order = _order([key(item) for item in items], reverse)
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
