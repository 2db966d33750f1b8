"""New arrays whose elements are those of another: picked, shifted, repeated, left out or added to."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.frontend.primitives import (
    Vector,
    map_elements,
    primitive,
    select,
    tabulate,
    unsupported,
)
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.along import checked_axis, flattened
from axiswise.library.arguments import counting, replaced, unrolled
from axiswise.library.creation import checked_shape
from axiswise.library.views import section
from axiswise.numpy_release import REPEAT_CHECKS_A_LONE_COUNT
from axiswise.types import Kind, is_integer, is_integer_or_bool, is_signed


@unchecked
def remapped(a: Vector, axis: int, length: int, source: Callable[[int], int]) -> Vector:
    """An array whose element i along a checked `axis` is element `source(i)` of `a`, which must exist."""
    return tabulate(replaced(a.shape, axis, length), lambda *i: a[replaced(i, axis, source(i[axis]))])


@unchecked
def wrapped(position: int, period: int) -> Any:
    """`position % period`, for a period that is not negative. It cannot fail."""
    rest = primitive("rem", position, period)
    return select(rest < 0, rest + period, rest)


def _array_and_axis(a: Any, axis: Any) -> tuple[Vector, int]:
    """The array and its checked axis. An `axis` of None flattens it."""
    return (flattened(a), 0) if axis is None else (np.asarray(a), checked_axis(axis, np.ndim(a)))


def _along(axis: int, key: Any) -> tuple[Any, ...]:
    return (*(slice(None),) * axis, key)


def _integers(values: Any) -> Any:
    array = np.asarray(values)
    if not is_integer_or_bool(array.dtype):
        unsupported("floats in place of indices or counts", "convert them to integers")
    return np.asarray(array, np.intp)


@implements(np.take, np.ndarray.take, kinds=Kind.NUMBER)
def take(a: Any, indices: Any, axis: Any = None, *, mode: str = "raise") -> Any:
    a, axis = _array_and_axis(a, axis)
    positions, length = _integers(indices), a.shape[axis]
    if mode == "wrap":
        positions = map_elements(lambda position: wrapped(position, length), positions)
    elif mode == "clip":
        positions = np.maximum(np.minimum(positions, length - 1), 0)
    elif mode != "raise":
        unsupported("`take` with this mode")
    taken = a[_along(axis, positions)]
    return taken if positions.ndim else taken.copy()


@implements(np.take_along_axis, kinds=Kind.NUMBER)
def take_along_axis(arr: Vector, indices: Vector, axis: Any) -> Vector:
    arr, axis = _array_and_axis(arr, axis)
    if not isinstance(indices, np.ndarray) or not is_integer(indices.dtype) or indices.ndim != arr.ndim:
        unsupported("`np.take_along_axis` with indices that are not integers of the array's rank")
    rank = arr.ndim
    grids = [np.arange(arr.shape[k])[replaced((None,) * rank, k, slice(None))] for k in counting(rank)]
    return arr[replaced(tuple(grids), axis, indices)]


@implements(np.put, np.ndarray.put, kinds=Kind.NUMBER)
def put(a: Vector, ind: Any, v: Any) -> None:
    if not isinstance(a, np.ndarray) or a.ndim != 1 or (isinstance(v, np.ndarray) and v.dtype != a.dtype):
        unsupported(
            "`put` into anything but a 1-D array, or of an array of another dtype", "assign to a[indices]"
        )
    places, values = flattened(_integers(ind)), np.asarray(v, a.dtype)
    if (len(a) == 0) | (np.size(values) == 0):
        unsupported("`put` with an empty array")
    a[places] = resize(values, len(places))


@implements(np.compress, kinds=Kind.NUMBER)
def compress(condition: Any, a: Any, axis: Any = None) -> Vector:
    if np.ndim(condition) != 1:
        raise ValueError
    return take(a, np.flatnonzero(condition), axis)


@implements(np.ndarray.compress, kinds=Kind.NUMBER)
def compress_method(a: Vector, condition: Any, axis: Any = None) -> Vector:
    return compress(condition, a, axis)


@implements(np.extract, kinds=Kind.NUMBER)
def extract(condition: Any, arr: Any) -> Vector:
    return take(arr, np.flatnonzero(condition))


@implements(np.delete, kinds=Kind.NUMBER)
def delete(arr: Any, obj: Any, axis: Any = None) -> Vector:
    arr, axis = _array_and_axis(arr, axis)
    length = arr.shape[axis]
    if np.isscalar(obj):
        return _without(arr, axis, _checked_position(obj, length, length - 1))
    if np.asarray(obj).dtype == np.bool_:
        if np.ndim(obj) != 1 or len(obj) != length:
            raise ValueError
        return arr[_along(axis, ~np.asarray(obj))]
    keep = np.ones(length, bool)
    keep[(obj,)] = False
    return arr[_along(axis, keep)]


def _checked_position(index: Any, length: int, highest: int) -> Any:
    if not is_integer(np.asarray(index).dtype):
        unsupported("a bool or a float in place of an index", "use int() of it")
    position = operator.index(index)
    if (position < -length) | (position > highest):
        raise IndexError
    return select(position < 0, position + length, position)


@unchecked
def _without(a: Vector, axis: int, position: int) -> Vector:
    return remapped(a, axis, primitive("max", a.shape[axis] - 1, 0), lambda i: i + int(i >= position))


@implements(np.insert, kinds=Kind.NUMBER)
def insert(arr: Any, obj: Any, values: Any, axis: Any = None) -> Vector:
    arr, axis = _array_and_axis(arr, axis)
    values = np.asarray(values, arr.dtype)
    if arr.ndim > 1 or values.ndim > 1 or np.ndim(obj) > 1:
        unsupported("`np.insert` with 2-D arrays", "use np.concatenate")
    if not np.isscalar(obj):
        return _inserted_apart(arr, np.asarray(obj), values)
    position, added = _checked_position(obj, len(arr), len(arr)), np.atleast_1d(values)
    result = np.empty(len(arr) + len(added), arr.dtype)
    result[:position] = arr[:position]
    section(result, 0, position, len(added))[...] = added
    result[position + len(added) :] = arr[position:]
    return result


def _inserted_apart(arr: Vector, indices: Vector, values: Any) -> Vector:
    if not is_signed(indices.dtype):
        unsupported("`np.insert` at indices that are not signed integers")
    is_stray = np.any((indices < -len(arr)) | (indices > len(arr)))
    if is_stray | ((len(indices) == 1) & (np.size(values) != 1)):
        unsupported("`np.insert` out of bounds, or of several values at a list of one index")
    places = np.where(indices < 0, len(arr), 0) + indices
    places[np.argsort(places, kind="stable")] += np.arange(len(places))
    result, is_old = np.empty(len(arr) + len(places), arr.dtype), np.ones(len(arr) + len(places), bool)
    is_old[places] = False
    result[places] = values
    result[is_old] = arr
    return result


@implements(np.roll, kinds=Kind.NUMBER)
def roll(a: Any, shift: Any, axis: Any = None) -> Vector:
    if not np.isscalar(shift) or np.ndim(a) == 0:
        unsupported("`np.roll` of a scalar, or by several shifts", "roll along one axis at a time")
    array, along = _array_and_axis(a, axis)
    rolled = _rolled(array, along, wrapped(int(_integers(shift)), array.shape[along]))
    return rolled if rolled.ndim == np.ndim(a) else rolled.reshape(np.shape(a))


@unchecked
def _rolled(a: Vector, axis: int, shift: int) -> Vector:
    length = a.shape[axis]
    return remapped(a, axis, length, lambda i: i - shift + select(i < shift, length, 0))


def _stretched_length(a: Vector, axis: int, times: int) -> Any:
    return checked_shape(replaced(a.shape, axis, a.shape[axis] * times))[axis]


@implements(np.repeat, np.ndarray.repeat, kinds=Kind.NUMBER)
def repeat(a: Any, repeats: Any, axis: Any = None) -> Vector:
    a, axis = _array_and_axis(a, axis)
    counts = _integers(repeats)
    if counts.ndim > 1 or (REPEAT_CHECKS_A_LONE_COUNT and counts.size == 1 and np.any(counts < 0)):
        raise ValueError
    if counts.ndim == 0:
        times = int(counts)
        return remapped(a, axis, _stretched_length(a, axis, times), lambda i: primitive("quot", i, times))
    return _repeated_unevenly(a, axis, counts)


def _repeated_unevenly(a: Vector, axis: int, counts: Vector) -> Vector:
    length, step = a.shape[axis], int(len(counts) != 1)
    if len(counts) != length and len(counts) != 1:
        raise ValueError
    total = 0
    for i in range(length):
        if step and counts[i] < 0:
            raise ValueError
        total += int(counts[i * step])
    total = checked_shape(replaced(a.shape, axis, total))[axis]
    return _picked(a, axis, _sources(counts, step, length, total))


@unchecked
def _sources(counts: Vector, step: int, length: int, total: int) -> Vector:
    sources, position = np.empty(total, np.intp), 0
    for i in range(length):
        for _ in range(counts[i * step]):
            sources[position] = i
            position += 1
    return sources


@unchecked
def _picked(a: Vector, axis: int, sources: Vector) -> Vector:
    return remapped(a, axis, len(sources), lambda i: sources[i])


@implements(np.tile, kinds=Kind.NUMBER)
def tile(A: Any, reps: Any) -> Vector:
    counts = (reps,) if np.isscalar(reps) else unrolled(*reps)
    if len(counts) == 0:
        return np.array(A)
    result = np.atleast_1d(A)
    result = result[(None,) * (len(counts) - result.ndim)]
    for axis, count in enumerate(counts, result.ndim - len(counts)):
        result = _tiled(result, axis, operator.index(count))
    return result


def _tiled(a: Vector, axis: int, times: int) -> Vector:
    return remapped(a, axis, _stretched_length(a, axis, times), lambda i: primitive("rem", i, a.shape[axis]))


@implements(np.resize, kinds=Kind.NUMBER)
def resize(a: Any, new_shape: Any) -> Vector:
    shape, values = checked_shape(new_shape), flattened(a)
    return _cycled(values, math.prod(shape)).reshape(shape)


@unchecked
def _cycled(values: Vector, count: int) -> Vector:
    """Repeats the values until there are `count`. If there are none, it gives zeros."""
    zero = np.asarray(0, values.dtype)
    return tabulate(count, lambda i: values[primitive("rem", i, len(values))] if len(values) else zero)
