"""Cubics whose slope at a point depends only on the points near it."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, select, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.scipy.inputs import is_since, require_finite
from axiswise.library.scipy.interpolate.piecewise import PPoly, hermite
from axiswise.library.scipy.interpolate.splines import knots_and_values


@implements("scipy.interpolate.CubicHermiteSpline")
def cubic_hermite_spline(x: Any, y: Any, dydx: Any, axis: int = 0, extrapolate: Any = None) -> PPoly:
    (knots, values), slopes = knots_and_values(x, y, axis), np.asarray(dydx, np.float64)
    if slopes.shape != values.shape:
        raise ValueError
    return _with_slopes(knots, values, slopes, True if extrapolate is None else extrapolate)


def _with_slopes(knots: Vector, values: Vector, slopes: Vector, extrapolate: Any) -> PPoly:
    require_finite(slopes)
    return hermite(knots, values, slopes, extrapolate)


@implements("scipy.interpolate.PchipInterpolator")
@unchecked
def pchip(x: Any, y: Any, axis: int = 0, extrapolate: Any = None) -> PPoly:
    """Fritsch and Butland's harmonic means (1984), which keep the data's rises and falls."""
    knots, values = knots_and_values(x, y, axis)
    widths = np.diff(knots)
    chords, slopes, last = np.diff(values) / widths, np.empty(len(knots)), len(widths) - 1
    for k in range(last):
        left, right = 2 * widths[k + 1] + widths[k], widths[k + 1] + 2 * widths[k]
        mean = (left + right) / (left / chords[k] + right / chords[k + 1])
        slopes[k + 1] = select(np.sign(chords[k]) * np.sign(chords[k + 1]) > 0, mean, 0)

    def at_end(outer: int, inner: int) -> Number:
        """That of the parabola through three points, as far as that keeps the shape."""
        near, far = chords[outer], chords[inner]
        slope = near + widths[outer] * (near - far) / (widths[outer] + widths[inner])
        overshoots = (np.sign(near) != np.sign(far)) & (abs(slope) > 3 * abs(near))
        return select(np.sign(slope) != np.sign(near), 0, select(overshoots, 3 * near, slope))

    slopes[0], slopes[-1] = at_end(0, min(1, last)), at_end(last, max(last - 1, 0))
    return _with_slopes(knots, values, slopes, True if extrapolate is None else extrapolate)


@implements("scipy.interpolate.pchip_interpolate")
def pchip_interpolate(xi: Any, yi: Any, x: Any) -> Any:
    return pchip(xi, yi)(x)


@implements("scipy.interpolate.Akima1DInterpolator")
@unchecked
def akima(x: Any, y: Any, axis: int = 0, *, method: str = "akima", extrapolate: Any = None) -> PPoly:
    """Akima (1970): each chord beside a point weighs as much as the chords change on the other side."""
    knots, values = knots_and_values(x, y, axis)
    if (
        method not in ("akima", "makima")
        or len(knots) < 3
        or (extrapolate is not None and not is_since(1, 14))
    ):
        unsupported("`Akima1DInterpolator` of two points, or with these keywords")
    chords = np.empty(len(knots) + 3)
    chords[2:-2] = np.diff(values) / np.diff(knots)
    chords[1], chords[-2] = 2 * chords[2] - chords[3], 2 * chords[-3] - chords[-4]
    chords[0], chords[-1] = 2 * chords[1] - chords[2], 2 * chords[-2] - chords[-3]
    changes = abs(np.diff(chords))
    changes = changes + 0.5 * abs(chords[1:] + chords[:-1]) if method == "makima" else changes
    weights = changes[2:] + changes[:-2]
    weighted = (changes[2:] * chords[1:-2] + changes[:-2] * chords[2:-1]) / weights
    slopes = np.where(weights > 1e-9 * np.max(weights), weighted, 0.5 * (chords[3:] + chords[:-3]))
    return _with_slopes(knots, values, slopes, False if extrapolate is None else extrapolate)
