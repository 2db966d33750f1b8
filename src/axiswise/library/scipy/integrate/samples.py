"""Integrals of samples, by the trapezoid rule and by Simpson's."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, rarely, select, tabulate, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.scipy.inputs import is_since
from axiswise.types import Kind, is_half, is_numpy_float, is_numpy_inexact


@implements("scipy.integrate.trapezoid", kinds=Kind.ARITHMETIC)
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    heights = np.asarray(y)
    total = np.trapezoid(heights, x, dx, axis)
    dtype = heights.dtype if is_numpy_inexact(heights.dtype) else np.dtype(np.float64)
    if np.iscomplexobj(dx if x is None else x):
        unsupported("`trapezoid` along a complex path", "use np.trapezoid")
    if total.dtype != dtype and not is_since(1, 17):  # Older releases differ in the type that they add in.
        unsupported("`trapezoid` of samples and points of different precision", "convert them to one type")
    return total.astype(dtype)


def _samples(y: Any, x: Any, dx: Number, axis: int) -> tuple[Vector, Vector]:
    """The heights, and the widths between them if there are points."""
    heights, points = np.asarray(y), None if x is None else np.asarray(x)
    if heights.ndim != 1 or axis not in (0, -1) or np.ndim(dx) or (points is not None and points.ndim != 1):
        unsupported("an integral of samples that are not 1-D")
    if len(heights) == 0 or (points is not None and len(points) != len(heights)):
        raise ValueError
    return heights, None if points is None else np.diff(points)


def _running(areas: Vector, initial: Number) -> Vector:
    totals = np.cumsum(areas)
    return totals if initial is None else np.concatenate((np.zeros(1, totals.dtype), totals))


@implements("scipy.integrate.cumulative_trapezoid")
def cumulative_trapezoid(
    y: Any, x: Any = None, dx: Number = 1.0, axis: int = -1, initial: Number = None
) -> Vector:
    heights, widths = _samples(y, x, dx, axis)
    if initial is not None and (np.ndim(initial) or initial != 0):
        unsupported("`cumulative_trapezoid` from another `initial` than 0")
    return _running((dx if widths is None else widths) * (heights[1:] + heights[:-1]) / 2.0, initial)


def _quotient(above: Number, below: Number) -> Number:
    """Points that coincide have no weight."""
    return select(below != 0, above / below, 0)


@implements("scipy.integrate.simpson")
def simpson(y: Any, x: Any = None, *, dx: Number = 1.0, axis: int = -1) -> Number:
    if not is_since(1, 18):
        return _simpson(*_samples(y, x, dx, axis), dx)
    heights = np.asarray(y)
    dtype = np.result_type(heights, heights if x is None else np.asarray(x), dx)
    if not is_numpy_float(dtype):
        unsupported("`simpson` of integers with a whole `dx`", "make `dx` a float")
    points = None if x is None else np.asarray(x, dtype)
    return dtype.type(_simpson(*_samples(np.asarray(heights, dtype), points, dx, axis), dx))


@unchecked
def _simpson(heights: Vector, widths: Vector, dx: Number) -> Number:
    """An odd interval at the end takes the parabola through the last three samples."""
    if is_half(heights.dtype):
        unsupported("`simpson` of 16-bit floats")
    count = len(heights)

    def pair(k: int) -> Number:
        first, middle, last = heights[2 * k], heights[2 * k + 1], heights[2 * k + 2]
        if widths is None:
            return first + 4.0 * middle + last
        left, right = np.float64(widths[2 * k]), np.float64(widths[2 * k + 1])
        both, skew = left + right, _quotient(left, right)
        inner = middle * (both * _quotient(both, left * right))
        return both / 6 * (first * (2 - _quotient(np.float64(1), skew)) + inner + last * (2 - skew))

    if rarely("Simpson's rule on two samples", count == 2):
        return 0.5 * (dx if widths is None else widths[0]) * (heights[1] + heights[0]) + 0.0
    total = np.sum(tabulate((count - 1) // 2, pair))
    total = total * (dx / 3.0) if widths is None else total
    if count % 2:
        return total
    left, right = (
        np.float64(dx if widths is None else widths[-2]),
        np.float64(dx if widths is None else widths[-1]),
    )
    last = _quotient(2 * right**2 + 3 * left * right, 6 * (left + right)) * heights[-1]
    middle = _quotient(right**2 + 3 * left * right, 6 * left) * heights[-2]
    return total + (last + middle - _quotient(right**3, 6 * left * (left + right)) * heights[-3])


@implements("scipy.integrate.cumulative_simpson")
@unchecked
def cumulative_simpson(
    y: Any, *, x: Any = None, dx: Number = 1.0, axis: int = -1, initial: Number = None
) -> Vector:
    """Each pair of intervals shares a parabola. An odd one at the end takes that of the last three."""
    heights, widths = _samples(y, x, dx, axis)
    if (
        len(heights) < 3
        or (initial is not None and np.ndim(initial))
        or (widths is not None and widths.dtype != np.float64 and widths.dtype != np.int64)
    ):
        unsupported("`cumulative_simpson` of under three samples, or at points of this type")
    if heights.dtype != np.float64 and (widths is None or is_half(heights.dtype) or not is_since(1, 17)):
        unsupported("`cumulative_simpson` of samples that are not doubles", "convert them")
    if widths is not None and np.any(widths <= 0):
        raise ValueError

    def area(k: int) -> Number:
        backward = (k & 1) | int(k == len(heights) - 2)
        start, way = k + backward, 1 - 2 * backward
        own = np.float64(dx if widths is None else widths[k])
        other = own if widths is None else np.float64(widths[k + way])
        share, far = (
            (0.5, 0.5) if widths is None else (own / (own + other), own / (own + other) * (own / other))
        )
        near = (3 - share) * np.float64(heights[start]) + (3 + far + share) * np.float64(heights[start + way])
        return own / 6 * (near - far * np.float64(heights[start + 2 * way]))

    totals = _running(tabulate(len(heights) - 1, area), initial)
    return totals if initial is None else totals + initial
