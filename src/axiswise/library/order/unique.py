"""`np.unique`, by sorting, and the set operations that rest on it."""

from typing import Any, NamedTuple

import numpy as np

from axiswise.frontend.primitives import Vector, pinned, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.along import checked_axis, flattened
from axiswise.library.order.sorting import sorted_values, sorting_order, taken
from axiswise.numpy_release import UNIQUE_INVERSE_KEEPS_RANK
from axiswise.types import Kind


@implements(np.unique, kinds=Kind.ORDERED)
def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: Any = None,
    *,
    equal_nan: bool = True,
) -> Any:
    if axis is not None and (np.ndim(ar) != 1 or checked_axis(axis, 1)):
        return _unique_rows(np.asarray(ar), axis, return_index, return_inverse, return_counts)
    x = flattened(ar)
    order = sorting_order(x) if _is_wanted(return_index) or _is_wanted(return_inverse) else None
    ascending = sorted_values(x) if order is None else taken(x, order)
    values, starts, groups = _runs(ascending, equal_nan, order if _is_wanted(return_inverse) else None)
    results: tuple[Any, ...] = (values,)
    if _is_wanted(return_index):
        results += (taken(order, starts[:-1]),)
    if _is_wanted(return_inverse):
        results += (groups.reshape(np.shape(ar)) if np.ndim(ar) else groups[0],)
    if _is_wanted(return_counts):
        results += (starts[1:] - starts[:-1],)
    return results if len(results) > 1 else values


class UniqueCountsResult(NamedTuple):
    values: Vector
    counts: Vector


class UniqueInverseResult(NamedTuple):
    values: Vector
    inverse_indices: Vector


class UniqueAllResult(NamedTuple):
    values: Vector
    indices: Vector
    inverse_indices: Vector
    counts: Vector


@implements(np.unique_values)
def unique_values(x: Any) -> Vector:
    """NumPy leaves their order open."""
    return unique(x, equal_nan=False)


@implements(np.unique_counts)
def unique_counts(x: Any) -> Any:
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


@implements(np.unique_inverse)
def unique_inverse(x: Any) -> Any:
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


@implements(np.unique_all)
def unique_all(x: Any) -> Any:
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def _unique_rows(a: Vector, axis: Any, wants_index: bool, wants_inverse: bool, wants_counts: bool) -> Any:
    if a.ndim != 2 or a.size == 0 or np.isnan(a).any():
        unsupported("the unique rows or columns of anything but a matrix of numbers")
    is_down = checked_axis(axis, 2) == 0
    rows = a if is_down else a.T
    order = np.arange(len(rows))
    for column in range(rows.shape[1] - 1, -1, -1):
        order = taken(order, sorting_order(taken(rows[:, column], order)))
    is_first = np.ones(len(rows), np.bool_)
    for i in range(1, len(rows)):
        is_first[i] = (rows[order[i]] != rows[order[i - 1]]).any()
    firsts = order[is_first]
    results: tuple[Any, ...] = (rows[firsts] if is_down else rows[firsts].T,)
    if _is_wanted(wants_index):
        results += (firsts,)
    if _is_wanted(wants_inverse):
        groups = np.empty(len(rows), np.int64)
        groups[order] = np.cumsum(is_first) - 1
        results += (np.expand_dims(groups, 1 if is_down else 0) if UNIQUE_INVERSE_KEEPS_RANK else groups,)
    if _is_wanted(wants_counts):
        results += (np.diff(np.append(np.flatnonzero(is_first), len(rows))),)
    return results if len(results) > 1 else results[0]


def _is_wanted(flag: Any) -> bool:
    return bool(pinned(flag, "a choice of `np.unique`'s results"))


@unchecked
def _runs(x: Vector, equal_nan: bool, order: Any) -> tuple[Vector, Vector, Any]:
    """Each run's value, where each starts and the last ends, and with an `order` each element's run."""
    values, starts = np.empty(len(x), x.dtype), np.empty(len(x) + 1, np.int64)
    groups = None if order is None else np.empty(len(x), np.int64)
    count, previous = 0, x.dtype.type(0)
    for i in range(len(x)):
        value = x[i]
        if (i == 0) | ((value != previous) & ((previous == previous) | (not equal_nan))):
            values[count], starts[count] = value, i
            count += 1
        if groups is not None:
            groups[order[i]] = count - 1
        previous = value
    starts[count] = len(x)
    return values[:count], starts[: count + 1], groups


@implements(np.union1d, kinds=Kind.ORDERED)
def union1d(ar1: Any, ar2: Any) -> Any:
    return unique(np.concatenate((ar1, ar2), axis=None))


@implements(np.intersect1d, kinds=Kind.ORDERED)
def intersect1d(ar1: Any, ar2: Any) -> Any:
    both = sorted_values(np.concatenate((unique(ar1), unique(ar2))))
    return both[:-1][both[1:] == both[:-1]]


@implements(np.setxor1d, kinds=Kind.ORDERED)
def setxor1d(ar1: Any, ar2: Any) -> Any:
    values, counts = unique(np.concatenate((unique(ar1), unique(ar2))), return_counts=True, equal_nan=False)
    return values[counts == 1]


@implements(np.setdiff1d, kinds=Kind.ORDERED)
def setdiff1d(ar1: Any, ar2: Any) -> Any:
    values = unique(ar1)
    return values[np.isin(values, ar2, invert=True)]
