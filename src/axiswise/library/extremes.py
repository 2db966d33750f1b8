"""The least and the greatest of an array, and where they are."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, select
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.along import count_along, reduce_along


def _flip_negatives(bits: Number) -> Number:
    """Turns a float's bits into an integer that sorts as the float does, and back."""
    return bits ^ ((bits >> (8 * bits.itemsize - 1)) & np.iinfo(bits.dtype).max)


@unchecked
def float_extreme(ufunc: np.ufunc, x: Vector) -> Number:
    """The reduction by maximum, minimum, fmax or fmin, with -0.0 below 0.0.

    It compares integers, whose order does not matter to the result, so it vectorises along the fiber too.
    """
    real, whole = (np.float64, np.int64) if x.itemsize == 8 else (np.float32, np.int32)
    lowest, highest = whole(np.iinfo(whole).min), whole(np.iinfo(whole).max)  # Both stand for NaNs.
    if ufunc is np.maximum or ufunc is np.fmax:
        choose, best, winner = np.maximum, lowest, highest
    else:
        choose, best, winner = np.minimum, highest, lowest
    for_nan = best if ufunc is np.fmax or ufunc is np.fmin else winner
    for value in x:
        best = choose(best, select(value != value, for_nan, _flip_negatives(real(value).view(whole))))
    result = _flip_negatives(best).view(real)
    return x.dtype.type(select(result != result, np.nan, result))


@unchecked
def _first_extreme(x: Vector, greatest: bool) -> Number:
    """The first NaN beats everything."""
    best, place = x.dtype.type(0), 0
    for i in range(len(x)):
        value = x[i]
        is_beaten = ~(value <= best if greatest else value >= best) & (best == best) | (i == 0)
        best, place = select(is_beaten, value, best), select(is_beaten, i, place)
    return np.intp(place)


def _place_of_extreme(a: Any, axis: Any, keepdims: Any, greatest: bool) -> Any:
    a = np.asarray(a)
    if count_along(a, axis) == 0:
        raise ValueError(f"attempt to get {'argmax' if greatest else 'argmin'} of an empty sequence")
    return reduce_along(lambda x: _first_extreme(x, greatest), a, axis, keepdims)


@implements(np.argmax, np.ndarray.argmax)
def argmax(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return _place_of_extreme(a, axis, keepdims, True)


@implements(np.argmin, np.ndarray.argmin)
def argmin(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return _place_of_extreme(a, axis, keepdims, False)
