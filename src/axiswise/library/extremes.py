"""The least and the greatest of an array, and where they are.

Floats are compared by integer keys. Those have one total order, so the result does not depend on the order of
the comparisons, and LLVM can vectorise them along a fiber.
"""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, once, primitive, select, side_by_side
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.along import checked_axis, count_along, reduce_along
from axiswise.types import Kind, is_integer_or_bool, is_time

_STRETCH = 1024


def flip_negatives(bits: Number) -> Number:
    """Turns a float's bits into an integer that sorts as the float does, and back."""
    return bits ^ (primitive("shr", bits, 8 * bits.itemsize - 1) & np.iinfo(bits.dtype).max)


def _last_key(dtype: Any, greatest: bool) -> Number:
    """The key at one end, which stands for a NaN."""
    limits = np.iinfo(np.int64 if dtype.itemsize == 8 else np.int32)
    return limits.dtype.type(limits.max if greatest else limits.min)


def _key(value: Number, for_nan: Number) -> Number:
    wide = value if value.itemsize == 8 else np.float32(value)
    return select(value != value, for_nan, flip_negatives(wide.view(for_nan.dtype)))


def float_extreme(ufunc: np.ufunc, x: Vector, start: Number | None) -> Number:
    """The reduction by maximum, minimum, fmax or fmin, with -0.0 below 0.0."""
    greatest, skips_nans = ufunc is np.maximum or ufunc is np.fmax, ufunc is np.fmax or ufunc is np.fmin
    best = _last_key(x.dtype, not greatest)
    for_nan = best if skips_nans else _last_key(x.dtype, greatest)
    if start is not None:
        best = _key(start, for_nan)
    for value in x:
        best = (np.maximum if greatest else np.minimum)(best, _key(value, for_nan))
    result = flip_negatives(best).view(np.float64 if x.itemsize == 8 else np.float32)
    return x.dtype.type(select(result != result, np.nan, result))


def _rank(value: Number, greatest: bool) -> Number:
    """NaNs beat everything. Adding 0 makes the two zeros tie."""
    if is_time(value.dtype):
        return np.int64(value) - int(greatest)  # NaT is the least int64, and wraps round to the greatest.
    return value if is_integer_or_bool(value.dtype) else _key(value + 0, _last_key(value.dtype, greatest))


@unchecked
def _first_extreme(x: Vector, greatest: bool) -> Number:
    """The position of the first greatest or least value of `x`, which is not empty."""
    x, choose = once(x), np.maximum if greatest else np.minimum
    best, place = _rank(x[0], greatest), 0
    for i in range(1, len(x)):
        rank = _rank(x[i], greatest)
        if side_by_side():
            place = select(rank > best if greatest else rank < best, i, place)
        best = choose(best, rank)
    if not side_by_side():  # Apart, both loops vectorise.
        place = _first_place(x, best, greatest)
    return np.intp(place)


@unchecked
def _first_place(x: Vector, rank: Number, greatest: bool) -> int:
    """Looks a stretch at a time, since a loop that can stop anywhere does not vectorise."""
    for start in range(0, len(x), _STRETCH):
        offset = np.int32(_STRETCH)
        for i in range(primitive("min", _STRETCH, len(x) - start)):
            offset = np.minimum(offset, select(_rank(x[start + i], greatest) == rank, np.int32(i), _STRETCH))
        if offset < _STRETCH:
            return start + int(offset)
    return 0


def _place_of_extreme(a: Any, axis: Any, keepdims: Any, greatest: bool) -> Any:
    a = np.asarray(a)
    if count_along(a, None if axis is None else checked_axis(axis, a.ndim)) == 0:
        raise ValueError
    return reduce_along(lambda x: _first_extreme(x, greatest), a, axis, keepdims)


@implements(np.argmax, np.ndarray.argmax, kinds=Kind.ORDERED)
def argmax(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return _place_of_extreme(a, axis, keepdims, True)


@implements(np.argmin, np.ndarray.argmin, kinds=Kind.ORDERED)
def argmin(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return _place_of_extreme(a, axis, keepdims, False)
