"""Python's `sorted`, `list.sort` and `heapq`'s extremes, by NumPy's stable sorts."""

import heapq
import operator
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from axiswise.frontend import lists
from axiswise.frontend.dtypes import constant as as_value
from axiswise.frontend.primitives import (
    Vector,
    as_primitive,
    rarely,
    unsupported,
)
from axiswise.frontend.registry import implements, unchecked
from axiswise.frontend.values import Choice, Items, Numbers, Scalar, Value
from axiswise.library.order.sorting import sorting_order, stably_sorted_values, taken
from axiswise.library.sequences import become

if TYPE_CHECKING:
    from axiswise.frontend.tracer import Tracer


@as_primitive
def _holds_numbers(t: "Tracer", items: Value) -> Value:
    contents = lists.contents_of(t, items)
    if isinstance(contents, Items):
        return as_value(all(isinstance(item, (Scalar, Choice)) for item in contents.items))
    return as_value(isinstance(contents, Numbers))


@as_primitive
def _holds_python_numbers(t: "Tracer", items: Value) -> Value:
    return as_value(lists.item_type(t, [lists.contents_of(t, items)])[1])


@unchecked
def _comparable(items: list[Any], reverse: bool) -> Vector:
    """The items as an array, backwards if `reverse`, so that reversing the result keeps ties in order."""
    values = np.asarray(items)
    if values.ndim != 1:
        unsupported("sorting by anything but one number", "use np.argsort")
    has_nan = False
    for i in range(len(values)):
        has_nan |= bool(values[i] != values[i])
    if rarely("NaN in a sorted list", has_nan):  # Where it ends up depends on the details of Python's sort.
        unsupported("sorting a list that holds NaN", "use np.sort, which puts NaN last")
    return values[::-1] if reverse else values


@implements(sorted)
def sorted_(
    iterable: Iterable[Any], /, *, key: Callable[[Any], Any] | None = None, reverse: bool = False
) -> Any:
    items = list(iterable)
    if not _holds_numbers(items):
        order = sorting_order(_comparable([key(item) if key else item for item in items], reverse))
        return [items[i] for i in ((len(items) - 1 - order)[::-1] if reverse else order)]
    is_python = _holds_python_numbers(items)
    if key is None:
        result = stably_sorted_values(_comparable(items, reverse))
    else:
        order = sorting_order(_comparable([key(item) for item in items], reverse))
        result = taken(np.asarray(items), len(items) - 1 - order if reverse else order)
    if reverse:
        result = result[::-1]
    return result.tolist() if is_python else list(result)


@implements(list.sort)
def sort_list(items: list[Any], /, *, key: Callable[[Any], Any] | None = None, reverse: bool = False) -> None:
    become(items, sorted(items, key=key, reverse=reverse))


@implements(heapq.nsmallest)
def nsmallest(n: int, iterable: Iterable[Any], key: Callable[[Any], Any] | None = None) -> Any:
    return sorted(iterable, key=key)[: max(operator.index(n), 0)]


@implements(heapq.nlargest)
def nlargest(n: int, iterable: Iterable[Any], key: Callable[[Any], Any] | None = None) -> Any:
    return sorted(iterable, key=key, reverse=True)[: max(operator.index(n), 0)]
