"""The linear filters. They add in SciPy's order, since a truncated integer shows the last bit."""

import operator
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from axiswise.frontend.precomputing import is_precomputable, precomputed
from axiswise.frontend.primitives import Number, Vector, fma, primitive, select, side_by_side, unsupported
from axiswise.frontend.registry import implements, static, unchecked
from axiswise.library.scipy import real
from axiswise.library.scipy.ndimage.lines import (
    axis_by_axis,
    by_size,
    filtered,
    for_axis,
    output_dtype,
    require_line,
    turned_origin,
)
from axiswise.types import is_float

_ROUNDING = 2.0**-52  # SciPy takes weights that are this close for equal.
_STRIP = 512  # So many partial sums stay in the first-level cache.


@unchecked
def _sums(n: int, first: Callable[[int], Number], count: int, term: Callable[[int, int], Number]) -> Vector:
    """For each of `n` outputs, `first(i)` and then `count` of `term(i, j)`."""
    out = np.empty(n, np.float64)
    if side_by_side():
        for i in range(n):
            total = first(i)
            for j in range(count):
                total += term(i, j)
            out[i] = total
        return out
    totals = np.empty(_STRIP, np.float64)
    for start in range(0, n, _STRIP):  # The innermost loop is along the fiber, so it vectorises.
        length = primitive("min", n - start, _STRIP)
        for k in range(length):
            totals[k] = first(start + k)
        for j in range(count):
            for k in range(length):
                totals[k] += term(start + k, j)
        for k in range(length):
            out[start + k] = totals[k]
    return out


@unchecked
def _mirrored_sums(weights: Vector, sign: Number, line: Vector, n: int) -> Vector:
    """For an odd number of weights, whose second half is the first times `sign`."""
    last, half = len(weights) - 1, len(weights) >> 1

    def pair(i: int, j: int) -> Number:
        return fma(sign, line[i + last - j], line[i + j]) * weights[j]

    return _sums(n, lambda i: line[i + half] * weights[half], half, pair)


@unchecked
def _correlated(weights: Vector, line: Vector, n: int) -> Vector:
    last = len(weights) - 1
    is_even = is_odd = last & 1 == 0
    for j in range(len(weights) >> 1):
        is_even &= not abs(weights[j] - weights[last - j]) > _ROUNDING
        is_odd &= not abs(weights[j] + weights[last - j]) > _ROUNDING
    if is_even | is_odd:
        return _mirrored_sums(weights, select(is_even, np.float64(1), -1), line, n)
    return _sums(n, lambda i: line[i + last] * weights[last], last, lambda i, j: line[i + j] * weights[j])


@unchecked
def _sparsely_correlated(weights: Vector, line: Vector, n: int) -> Vector:
    """A weight of 0 leaves out even a NaN."""

    def term(i: int, j: int) -> Number:
        return select(abs(weights[j]) > _ROUNDING, line[i + j] * weights[j], 0)

    return _sums(n, lambda _: np.float64(0), len(weights), term)


@static
def _rounds_each_product() -> bool:
    """A compiler may have fused SciPy's multiplications with its additions."""
    third = 1 / 3
    return bool(real.ndimage.correlate1d([3.0, -1.0], [third, 1.0])[1] == 0)


def _checked(weights: Any, input: Any, output: Any) -> Vector:
    weights = np.asarray(weights, np.float64)
    if weights.ndim != 1 or len(weights) == 0:
        unsupported("weights that are empty, or not 1-D")
    if not (is_float(output_dtype(np.asarray(input), output)) or _rounds_each_product()):
        unsupported("an integer result of a filter, on this build of SciPy", "pass `output=float`")
    return weights


@implements("scipy.ndimage.correlate1d")
def correlate1d(
    input: Any,
    weights: Any,
    axis: Any = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
) -> Vector:
    taps = _checked(weights, input, output)
    return filtered(partial(_correlated, taps), input, len(taps), axis, output, (mode, cval, origin))


@implements("scipy.ndimage.convolve1d")
def convolve1d(
    input: Any,
    weights: Any,
    axis: Any = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
) -> Vector:
    taps = _checked(weights, input, output)
    return correlate1d(input, taps[::-1], axis, output, mode, cval, turned_origin(origin, len(taps)))


@implements("scipy.ndimage.correlate")
def correlate(
    input: Any, weights: Any, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0
) -> Vector:
    taps, edges = _checked(weights, input, output), (mode, cval, for_axis(origin, 0, 1))
    require_line(input, len(taps))
    return filtered(partial(_sparsely_correlated, taps), input, len(taps), 0, output, edges)


@implements("scipy.ndimage.convolve")
def convolve(
    input: Any, weights: Any, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0
) -> Vector:
    taps = _checked(weights, input, output)
    return correlate(input, taps[::-1], output, mode, cval, turned_origin(for_axis(origin, 0, 1), len(taps)))


@lru_cache(maxsize=32, typed=True)
def _scipys_gaussian(sigma: Any, order: Any, radius: int) -> Vector:
    """The response to an impulse has the very bits of the weights."""
    impulse = np.zeros(2 * radius + 1)
    impulse[radius] = 1
    return real.ndimage.gaussian_filter1d(impulse, sigma, order=order, mode="constant", radius=radius)[
        ::-1
    ].copy()


def _gaussian(sigma: Number, order: int, radius: int) -> Vector:
    """Its derivatives follow the recurrence of Hermite's polynomials."""
    if not isinstance(sigma, (int, float)) or not 1e-15 < sigma < np.inf or order < 0:
        unsupported("a Gaussian filter with this `sigma` or `order`")
    x, precision = np.arange(radius, -radius - 1, -1), 1 / (sigma * sigma)
    weights = np.exp(-0.5 * precision * x**2)
    weights, lower = weights / weights.sum(), np.zeros(len(x))
    for n in range(order):
        weights, lower = -precision * (x * weights + n * lower), weights
    return weights


@implements("scipy.ndimage.gaussian_filter1d")
def gaussian_filter1d(
    input: Any,
    sigma: Any,
    axis: Any = -1,
    order: Any = 0,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    truncate: Any = 4.0,
    *,
    radius: Any = None,
) -> Vector:
    reach = int(truncate * float(sigma) + 0.5) if radius is None else operator.index(radius)
    if is_precomputable(sigma, order, reach):
        weights = precomputed(_scipys_gaussian, sigma, order, reach)
    elif is_float(output_dtype(np.asarray(input), output)):
        weights = _gaussian(sigma, operator.index(order), reach)
    else:
        unsupported(
            "an integer result of a Gaussian whose width the function computes", "pass `output=float`"
        )
    taps, sign = _checked(weights, input, output), np.float64(1 - 2 * (order & 1))
    return filtered(partial(_mirrored_sums, taps, sign), input, len(taps), axis, output, (mode, cval, 0))


@implements("scipy.ndimage.gaussian_filter")
def gaussian_filter(
    input: Any,
    sigma: Any,
    order: Any = 0,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    truncate: Any = 4.0,
    *,
    radius: Any = None,
    axes: Any = None,
) -> Vector:
    def step(a: Vector, axis: int, dtype: Any, sigma: Any, order: Any, mode: Any, radius: Any) -> Any:
        if sigma > 1e-15:
            return gaussian_filter1d(a, sigma, axis, order, dtype, mode, cval, truncate, radius=radius)
        return None

    return axis_by_axis(step, input, axes, output, sigma, order, mode, radius)


@unchecked
def _running_mean(size: int, line: Vector, n: int) -> Vector:
    out, total = np.empty(n, np.float64), np.float64(0)
    for j in range(size if n else 0):
        total += line[j]
    for i in range(n):
        if i:
            total += line[i + size - 1] - line[i - 1]
        out[i] = total / size
    return out


@implements("scipy.ndimage.uniform_filter1d")
def uniform_filter1d(
    input: Any,
    size: Any,
    axis: Any = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
) -> Vector:
    width = operator.index(size)
    return filtered(partial(_running_mean, width), input, width, axis, output, (mode, cval, origin))


@implements("scipy.ndimage.uniform_filter")
def uniform_filter(
    input: Any,
    size: Any = 3,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Vector:
    return by_size(uniform_filter1d, input, size, output, (mode, cval, origin), axes)
