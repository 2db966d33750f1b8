"""Looking values up in a row of others: `searchsorted`, `digitize`, `isin` and `bisect`."""

import bisect
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.frontend.primitives import (
    Number,
    Vector,
    gang_max,
    map_elements,
    primitive,
    select,
    side_by_side,
    unsupported,
)
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.along import flattened
from axiswise.library.order.keys import bit_length, power_of_two
from axiswise.library.order.sorting import sorted_values
from axiswise.types import Kind

# Up to these lengths, comparing with every entry is quicker than halving, which gathers in lanes.
_SCANNED_IN_LANES = 48
_SCANNED_ALONE = 4
_MOST_UNSORTED_MEMBERS = 48


def sorts_before(a: Number, b: Number) -> Number:
    return (a < b) | ((b != b) & (a == a))


@unchecked
def count_leading(row: Vector, holds: Callable[[Number], Number]) -> int:
    """How many entries `holds` is true of, given that those come first."""
    length, count = len(row), 0
    longest = gang_max(length)
    if longest <= (_SCANNED_IN_LANES if side_by_side() else _SCANNED_ALONE):
        for i in range(length):
            count += int(holds(row[i]))
        return count
    step = power_of_two(bit_length(longest) - 1)
    while step > 0:
        if length > 0:
            probe = primitive("min", count + step, length)
            count = select(holds(row[probe - 1]), probe, count)
        step >>= 1
    return count


def insertion_point(row: Vector, value: Number, is_right: bool) -> int:
    common = np.result_type(row.dtype, value.dtype).type
    wanted = common(value)
    if is_right:
        return count_leading(row, lambda entry: ~sorts_before(wanted, common(entry)))
    return count_leading(row, lambda entry: sorts_before(common(entry), wanted))


def _row(values: Any) -> Vector:
    if np.ndim(values) != 1:
        unsupported("a search in anything but a 1-D array")
    return np.asarray(values)


@implements(np.searchsorted, np.ndarray.searchsorted, kinds=Kind.ORDERED)
def searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    if side not in ("left", "right"):
        unsupported("this `side`")
    row = _row(a)
    return map_elements(lambda value: np.int64(insertion_point(row, value, side == "right")), np.asarray(v))


@unchecked
def _is_descending(bins: Vector) -> bool:
    """The first two that differ set the direction. NumPy judges it in doubles."""
    is_settled = is_descending = rises = falls = False
    for i in range(1, len(bins)):
        previous, current = float(bins[i - 1]), float(bins[i])
        is_descending = is_descending if is_settled else not previous <= current
        is_settled |= previous != current
        rises, falls = rises | (previous < current), falls | (previous > current)
    if rises if is_descending else falls:
        raise ValueError
    return is_descending


@unchecked
def _ascending(bins: Vector, is_descending: bool) -> Vector:
    edges = np.empty(len(bins), bins.dtype)
    for i in range(len(bins)):
        edges[i] = bins[len(bins) - 1 - i] if is_descending else bins[i]
    return edges


@implements(np.digitize)
def digitize(x: Any, bins: Any, right: bool = False) -> Any:
    row = _row(bins)
    is_descending = _is_descending(row)
    edges = _ascending(row, is_descending)

    def bin_of(value: Number) -> Number:
        place = np.int64(insertion_point(edges, value, not right))
        return select(is_descending, len(edges) - place, place)

    return map_elements(bin_of, np.asarray(x))


@unchecked
def _is_member(value: Number, members: Vector, is_sorted: bool) -> Number:
    if is_sorted:
        place = count_leading(members, lambda member: member < value)
        return np.bool_(place < len(members) and members[place] == value)
    found = np.False_
    for i in range(len(members)):
        found |= members[i] == value
    return found


@implements(np.isin, kinds=Kind.ORDERED)
def isin(element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False) -> Any:
    values, members = np.asarray(element), flattened(test_elements)
    is_sorted = values.ndim > 0 and gang_max(len(members)) > _MOST_UNSORTED_MEMBERS
    if is_sorted:
        members = sorted_values(members)
    return map_elements(lambda value: _is_member(value, members, is_sorted) != bool(invert), values)


def _bisect(a: Any, lo: int, hi: int | None, is_before: Callable[[Any], Any]) -> int:
    """Probes where Python's does, so it agrees on rows that are not sorted too."""
    low, high = operator.index(lo), len(a) if hi is None or hi == -1 else operator.index(hi)
    if low < 0:
        raise ValueError
    while low < high:
        middle = (low + high) >> 1
        if is_before(a[middle]):
            low = middle + 1
        else:
            high = middle
    return low


@implements(bisect.bisect_left, kinds=Kind.ORDERED)
def bisect_left(a: Any, x: Any, lo: int = 0, hi: int | None = None, *, key: Any = None) -> int:
    return _bisect(a, lo, hi, lambda item: (item if key is None else key(item)) < x)


@implements(bisect.bisect_right, kinds=Kind.ORDERED)
def bisect_right(a: Any, x: Any, lo: int = 0, hi: int | None = None, *, key: Any = None) -> int:
    return _bisect(a, lo, hi, lambda item: not x < (item if key is None else key(item)))


@implements(bisect.insort_right, kinds=Kind.ORDERED)
def insort_right(a: list[Any], x: Any) -> None:
    a.insert(bisect_right(a, x), x)
