"""`partition` and `argpartition`. Sorting partitions a fiber at every place, so it serves for several."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, select, tabulate, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.along import checked_axis, flattened, map_along
from axiswise.library.order.keys import element, to_key
from axiswise.library.order.ranking import ranking_of, values_at_rank
from axiswise.library.order.sorting import sorted_values, sorting_order
from axiswise.types import Kind, is_integer

_MOST_SORTED = 256  # The order of the rest must not depend on the schedule, so neither does this.


@unchecked
def _value_at(x: Vector, place: int) -> Number:
    return values_at_rank(ranking_of(x, None)[0], place)[0]


@unchecked
def _around(x: Vector, items: Vector, value: Number) -> Vector:
    """The `items` of the values that come before this one, of those that equal it, and of the rest."""
    pivot, lesser = to_key(value), 0
    for i in range(len(x)):
        lesser += int(to_key(x[i]) < pivot)
    result, front, middle, back = np.empty(len(x), items.dtype), 0, lesser, len(x) - 1
    for i in range(len(x)):
        key = to_key(x[i])
        result[select(key < pivot, front, select(key > pivot, back, middle))] = items[i]
        front, middle, back = front + int(key < pivot), middle + int(key == pivot), back - int(key > pivot)
    return result


@unchecked
def _place_of(kth: Any, x: Vector) -> Number:
    return select(int(kth) < 0, int(kth) + len(x), int(kth))


@unchecked
def _partitioned(x: Vector, kth: Any) -> Vector:
    """The `kth` value does not come from the array, so a function that reads only it moves no other."""
    if np.ndim(kth):
        return sorted_values(x)
    place = _place_of(kth, x)
    if len(x) <= _MOST_SORTED:
        values = sorted_values(x)
        value = values[place] if len(x) else x.dtype.type(0)
    else:
        value = _value_at(x, place)
        values = _around(x, x, value)
    return tabulate(len(x), lambda i: select(i == place, value, element(values, i)))


def _partitioning_order(x: Vector, kth: Any) -> Vector:
    if np.ndim(kth) or len(x) <= _MOST_SORTED:
        return sorting_order(x)
    return _around(x, np.arange(len(x)), _value_at(x, _place_of(kth, x)))


def _checked_for(kth: Any, x: Vector) -> Vector:
    """`x`, if it can be partitioned at `kth`."""
    places = flattened(kth)
    if not is_integer(places.dtype) or np.ndim(kth) > 1:
        unsupported("a `kth` that is not an integer or a row of them")
    for place in places:
        index = int(place) + len(x) if place < 0 else int(place)
        if len(x) and not 0 <= index < len(x):
            raise ValueError
    return x


@implements(np.partition, kinds=Kind.ORDERED)
def partition(a: Any, kth: Any, axis: Any = -1) -> Vector:
    return map_along(lambda x: _partitioned(_checked_for(kth, x), kth), a, axis)


@implements(np.ndarray.partition, kinds=Kind.ORDERED)
def partition_in_place(a: Vector, kth: Any, axis: Any = -1) -> None:
    a[...] = partition(a, kth, checked_axis(axis, a.ndim))


@implements(np.argpartition, np.ndarray.argpartition, kinds=Kind.ORDERED)
def argpartition(a: Any, kth: Any, axis: Any = -1) -> Vector:
    return map_along(lambda x: _partitioning_order(_checked_for(kth, x), kth), a, axis, np.dtype(np.int64))
