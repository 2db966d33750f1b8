"""Splines, whose slopes solve a tridiagonal system."""

from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, select, tabulate, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.creation import checked_shape
from axiswise.library.scipy.inputs import require_finite
from axiswise.library.scipy.interpolate.piecewise import PPoly, hermite

_MOST_UNEVEN = 2.0**16  # The ratio of neighbouring intervals beyond which the ends are ill-conditioned.
_Row = tuple[
    Number, Number, Number, Number
]  # The entries before, on and after the diagonal, and the right side.


def knots_and_values(x: Any, y: Any, axis: int) -> tuple[Vector, Vector]:
    if np.ndim(x) != 1 or np.ndim(y) != 1 or axis not in (0, -1):
        unsupported("interpolation of values that are not 1-D")
    knots, values = np.array(x, np.float64), np.asarray(y, np.float64)
    require_finite(knots, values)
    if len(knots) < 2 or len(knots) != len(values) or np.any(knots[1:] <= knots[:-1]):
        raise ValueError
    return knots, values


@implements("scipy.interpolate.CubicSpline")
def cubic_spline(
    x: Any, y: Any, axis: int = 0, bc_type: Any = "not-a-knot", extrapolate: Any = None
) -> PPoly:
    knots, values = knots_and_values(x, y, axis)
    if isinstance(bc_type, str) and bc_type == "periodic":
        if abs(values[0] - values[-1]) > 1e-15 + 1e-15 * abs(values[-1]):
            raise ValueError
        slopes = _periodic_slopes(np.diff(knots), np.diff(values) / np.diff(knots))
        return hermite(knots, values, slopes, "periodic" if extrapolate is None else extrapolate)
    start, end = (bc_type, bc_type) if isinstance(bc_type, str) else bc_type
    return cubic(
        knots, values, _condition(start), _condition(end), True if extrapolate is None else extrapolate
    )


def _condition(given: Any) -> tuple[int, Number] | None:
    """The order and the value of a derivative at an end, or None if the knot beside it is no knot."""
    if isinstance(given, str):
        if given not in ("not-a-knot", "clamped", "natural"):
            raise ValueError
        return None if given == "not-a-knot" else (1 if given == "clamped" else 2, np.float64(0))
    order, value = given
    if order not in (1, 2) or np.ndim(value) or not np.isfinite(value):
        raise ValueError
    return order, np.float64(value)


@unchecked
def _solve(count: int, row: Callable[[int], _Row]) -> Vector:
    """Without pivoting, since the inner rows are dominant."""
    solution, ratios = np.empty(checked_shape(count)), np.empty(checked_shape(count))
    ratio = value = np.float64(0)
    for i in range(count):
        before, diagonal, after, side = row(i)
        scale = 1 / (diagonal - before * ratio)
        ratios[i] = ratio = after * scale
        solution[i] = value = (side - before * value) * scale
    for i in range(count - 2, -1, -1):
        solution[i] = value = solution[i] - ratios[i] * value
    return solution


@unchecked
def _smooth_join(widths: Vector, chords: Vector, left: int, right: int) -> _Row:
    """Two cubics have one curvature where they meet."""
    side = 3 * (widths[right] * chords[left] + widths[left] * chords[right])
    return widths[right], 2 * (widths[left] + widths[right]), widths[left], side


@unchecked
def cubic(x: Vector, y: Vector, start: Any, end: Any, extrapolate: Any) -> PPoly:
    widths = np.diff(x)
    chords, last = np.diff(y) / widths, len(widths)

    def end_row(condition: Any, outer: int, inner: int, way: int) -> tuple[Number, Number, Number]:
        """The weights of the end's slope and of its neighbour's, and the right side."""
        one, near, far = np.float64(1), widths[outer], widths[inner]
        if condition is not None:
            order, value = condition
            return (
                (one, 0 * one, value)
                if order == 1
                else (2 * one, one, 3 * chords[outer] - way * value * near / 2)
            )
        if last == 1:
            return one, 0 * one, chords[0]
        if last == 2 and start is None and end is None:  # Three points have only a parabola.
            return one, one, 2 * chords[outer]
        require_even(near, far)
        both = near + far
        return far, both, ((near + 2 * both) * far * chords[outer] + near * near * chords[inner]) / both

    head, tail = end_row(start, 0, min(1, last - 1), 1), end_row(end, last - 1, max(last - 2, 0), -1)

    def row(i: int) -> _Row:
        if i == 0:
            return np.float64(0), head[0], head[1], head[2]
        return (
            (tail[1], tail[0], np.float64(0), tail[2])
            if i == last
            else _smooth_join(widths, chords, i - 1, i)
        )

    return hermite(x, y, _solve(len(x), row), extrapolate)


def require_even(near: Number, far: Number) -> None:
    if (near > far * _MOST_UNEVEN) | (far > near * _MOST_UNEVEN):
        unsupported("a spline through points whose spacing changes so abruptly")


@unchecked
def _periodic_slopes(widths: Vector, chords: Vector) -> Vector:
    """The slope at the start of the last interval is set aside, which leaves the others a plain system."""
    last = len(widths) - 1
    if last == 0:
        return np.full(2, chords[0])

    def row(i: int) -> _Row:
        return _smooth_join(widths, chords, select(i == 0, last, i - 1), i)

    def coupling(i: int) -> _Row:
        before, diagonal, after, _ = row(i)
        return before, diagonal, after, select(i == 0, before, 0) + select(i == last - 1, after, 0)

    free, bound = _solve(last, row), _solve(last, coupling)
    before, diagonal, after, side = row(last)
    aside = (side - before * free[-1] - after * free[0]) / (diagonal - before * bound[-1] - after * bound[0])
    slopes = np.empty(last + 2)
    slopes[:last], slopes[last] = free - aside * bound, aside
    slopes[last + 1] = slopes[0]
    return slopes


@unchecked
def quadratic(x: Vector, y: Vector) -> PPoly:
    """The parabolas meet halfway between the inner points. A row integrates the slope over an interval."""
    last = len(x) - 2
    require_even(x[1] - x[0], x[2] - x[1])
    require_even(x[-1] - x[-2], x[-2] - x[-3])
    breaks = tabulate(
        last + 1, lambda i: select(i == 0, x[0], select(i == last, x[-1], (x[i] + x[i + 1]) / 2))
    )

    def row(i: int) -> _Row:
        left, right = breaks[i] - x[i], x[i + 1] - breaks[i]
        before = left * left / (2 * (breaks[i] - breaks[i - 1])) if i > 0 else np.float64(0)
        after = right * right / (2 * (breaks[i + 1] - breaks[i])) if i < last else np.float64(0)
        return before, left + right - before - after, after, y[i + 1] - y[i]

    slopes, c = _solve(last + 1, row), np.empty(checked_shape((3, last)))
    for k in range(last):
        bend, right = (slopes[k + 1] - slopes[k]) / (2 * (breaks[k + 1] - breaks[k])), x[k + 1] - breaks[k]
        c[0, k], c[1, k], c[2, k] = (
            bend,
            slopes[k],
            select(k == 0, y[0], y[k + 1] - (slopes[k] + bend * right) * right),
        )
    return PPoly(c, 3, breaks, True)
