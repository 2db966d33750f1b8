"""`savgol_filter`, `medfilt` and `detrend`."""

import operator
import warnings
from functools import lru_cache, partial
from typing import Any

import numpy as np

from axiswise.frontend.precomputing import precomputed
from axiswise.frontend.primitives import Number, Vector, select, tabulate, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.along import checked_axis, map_along
from axiswise.library.scipy import real
from axiswise.library.scipy.ndimage.linear import convolve1d
from axiswise.library.scipy.ndimage.lines import filtered, for_axis
from axiswise.library.scipy.ndimage.ranks import running_rank
from axiswise.types import is_bool, is_half, is_integer

_LARGEST = 1e150  # LAPACK scales what is far beyond it.


def _floats(x: Any) -> Vector:
    values = np.asarray(x)
    return values if values.dtype == np.float32 else np.asarray(values, np.float64)


@implements("scipy.signal.savgol_filter")
def savgol_filter(
    x: Any,
    window_length: Any,
    polyorder: Any,
    deriv: Any = 0,
    delta: Any = 1.0,
    axis: Any = -1,
    mode: Any = "interp",
    cval: Number = 0.0,
) -> Vector:
    if mode not in ("mirror", "constant", "nearest", "interp", "wrap"):
        raise ValueError
    weights = precomputed(real.signal.savgol_coeffs, window_length, polyorder, deriv, delta)
    if mode != "interp":
        return convolve1d(_floats(x), weights, axis, mode=mode, cval=cval)
    fits = precomputed(_end_fits, window_length, polyorder, deriv, delta)

    def of_fiber(fiber: Vector) -> Vector:
        if len(fiber) < len(weights):
            raise ValueError
        smooth = convolve1d(fiber, weights, mode="constant")
        _fit_ends(smooth, fiber, fits)
        return smooth

    return map_along(of_fiber, _floats(x), axis)


@lru_cache(maxsize=16, typed=True)
def _end_fits(length: int, *how: Any) -> Vector:
    """In Python: row i weighs a window's values for the polynomial's value at its place i."""
    return real.signal.savgol_filter(np.eye(length), length, *how, axis=0)


@unchecked
def _fit_ends(smooth: Vector, x: Vector, fits: Vector) -> None:
    width = len(fits)
    for k in range(width & -2):
        is_tail = k >= width >> 1
        row, start, total = k + (width & is_tail), select(is_tail, len(x) - width, 0), np.float64(0)
        for j in range(width):
            total += fits[row, j] * x[start + j]
        if not abs(total) < _LARGEST:
            unsupported("`savgol_filter` with NaN or infinity near an end")
        smooth[start + row] = total


@implements("scipy.signal.medfilt")
def medfilt(volume: Any, kernel_size: Any = None) -> Vector:
    x, width = np.atleast_1d(volume), 3 if kernel_size is None else kernel_size
    if x.ndim != 1 or is_bool(x.dtype) or is_half(x.dtype) or np.size(width) != 1:
        unsupported("`medfilt` of anything but a 1-D array of integers, float32 or float64")
    width = operator.index(for_axis(width, 0, 1))
    if width < 1 or width % 2 == 0:
        raise ValueError
    if width > len(x):
        warnings.warn("the kernel is longer than the signal", stacklevel=1)
    if is_integer(x.dtype) and x.itemsize == 8 and np.any(abs(x.astype(np.float64)) >= 2.0**53):
        unsupported("`medfilt` of integers that a double does not hold")
    return filtered(partial(running_rank, width >> 1, width), x, width, 0, None, ("constant", 0, 0))


@implements("scipy.signal.detrend")
def detrend(data: Any, axis: Any = -1, type: Any = "linear", bp: Any = 0) -> Vector:
    x = np.asarray(data)
    if type in ("constant", "c"):
        return x - np.mean(x, axis, keepdims=True)
    if type not in ("linear", "l"):
        raise ValueError
    if not np.isscalar(bp) or bp != 0 or x.size == 0:
        unsupported("`detrend` with break points, or of an empty array")
    return map_along(without_line, _floats(x), checked_axis(axis, x.ndim))


@unchecked
def without_line(x: Vector) -> Vector:
    """Less its least-squares line."""
    n = len(x)
    middle, level = (n - 1) / 2, np.mean(x, dtype=np.float64)
    moment = np.sum(tabulate(n, lambda i: (i - middle) * (x[i] - level)))
    if not abs(level) + abs(moment) < _LARGEST:
        unsupported("a linear trend of NaN or infinity")
    slope = select(n > 1, moment / (n * (np.float64(n) * n - 1) / 12), 0.0)
    return tabulate(n, lambda i: x.dtype.type(x[i] - level - slope * (i - middle)))
