"""`np.interp`, bit for bit.

The search probes the same points as NumPy's, so even sample points that are out of order, or NaN, give its
answer. It starts beside the last interval found, which makes ascending queries cost O(1) each. Side by side
every probe is a gather, so there a short table that is in order is mostly scanned instead.
"""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import (
    Number,
    Vector,
    gang_any,
    gang_max,
    primitive,
    select,
    side_by_side,
    unsupported,
)
from axiswise.frontend.registry import implements, unchecked
from axiswise.numpy_release import INTERP_NEEDS_POINTS

Landmarks = tuple[int, Vector]  # A stride, and the points at its multiples, from the first on.
_MOST_SCANNED = 4
_NEARBY = 8
_MOST_LANDMARKS = 32  # Reading this many points in all lanes costs about one gather.
_LONGEST_SKIMMED = 512


@implements(np.interp)
@unchecked
def interp(x: Any, xp: Any, fp: Any, left: Number = None, right: Number = None, period: Number = None) -> Any:
    queries, points, values = np.asarray(x), np.asarray(xp), np.asarray(fp)
    if points.ndim != 1 or values.ndim != 1:
        unsupported("`np.interp` with sample points that are not 1-D")
    if period is not None and period == 0:
        raise ValueError
    is_needed = INTERP_NEEDS_POINTS | (queries.size > 0)
    if (len(points) != len(values)) | ((len(points) == 0) & is_needed):
        raise ValueError
    if period is not None:
        points, values = _one_period(points, values, abs(period))
        queries, left, right = np.asarray(queries, np.float64) % abs(period), None, None
    if queries.ndim == 0:
        ends = _ends(points, values, left, right)
        return _interpolate(np.float64(queries), points, values, ends, (0, points), 0)[0]
    out = np.empty(queries.shape, np.float64)
    if out.size:
        flat, flat_out = (queries, out) if out.ndim == 1 else (queries.reshape(-1), out.reshape(-1))
        ends, landmarks, interval = _ends(points, values, left, right), _landmarks(points), 0
        for i in range(len(flat)):
            query = np.float64(flat[i])
            flat_out[i], interval = _interpolate(query, points, values, ends, landmarks, interval)
    return out


def _one_period(points: Vector, values: Vector, period: Number) -> tuple[Vector, Vector]:
    """The points within one period in order, with a neighbour from the periods on either side."""
    phases = np.asarray(points, np.float64) % period
    order = np.argsort(phases)
    phases, values = phases[order], values[order]
    return (
        np.concatenate((phases[-1:] - period, phases, phases[:1] + period)),
        np.concatenate((values[-1:], values, values[:1])),
    )


@unchecked
def _ends(points: Vector, values: Vector, left: Number, right: Number) -> tuple[Number, ...]:
    """The first and last points, and the answers beyond them."""
    if np.ndim(0 if left is None else left) or np.ndim(0 if right is None else right):
        unsupported("an array as `left` or `right`")
    below, above = values[0] if left is None else left, values[-1] if right is None else right
    return np.float64(points[0]), np.float64(points[-1]), np.float64(below), np.float64(above)


@unchecked
def _interpolate(
    x: Number, points: Vector, values: Vector, ends: tuple[Number, ...], landmarks: Landmarks, guess: int
) -> tuple[Number, int]:
    """The value at `x`, and the guess for the next search."""
    first, last, below, above = ends
    if x > last:
        return above, len(points)
    if x < first:
        return below, 0
    if (x != x) & (len(points) > 1):
        return x, guess
    i = _skim(x, points, *landmarks) if landmarks[0] else _interval(x, points, guess)
    if i < 0:  # Only points out of order lead here.
        return below, 0
    after = primitive("min", i + 1, len(points) - 1)
    x0, x1 = np.float64(points[i]), np.float64(points[after])
    y0, y1 = np.float64(values[i]), np.float64(values[after])
    slope = (y1 - y0) / (x1 - x0)
    y = slope * (x - x0) + y0
    y = select(y != y, slope * (x - x1) + y1, y)  # An infinite end spoils only the line drawn from it.
    return select((i == after) | (x == x0) | ((y != y) & (y0 == y1)), y0, y), i


@unchecked
def _landmark_stride(points: Vector) -> int:
    """A power of two for `_skim`, the same in all lanes, or 0 if that does not apply."""
    longest = gang_max(len(points))
    if not side_by_side() or longest > _LONGEST_SKIMMED:
        return 0
    is_ordered = np.True_
    for i in range(1, len(points)):
        is_ordered &= points[i - 1] <= points[i]
    stride = 1
    while stride * _MOST_LANDMARKS < longest:
        stride *= 2
    return int(select(gang_any(not is_ordered), 0, stride))


@unchecked
def _landmarks(points: Vector) -> Landmarks:
    """All lanes have as many, so that no mask is needed to go through them. NaN is never passed."""
    stride = _landmark_stride(points)
    marks = np.empty(primitive("quot", gang_max(len(points) - 1), stride) if stride else 0, np.float64)
    for i in range(len(marks)):
        place = (i + 1) * stride
        marks[i] = np.float64(points[place]) if place < len(points) else np.float64(np.nan)
    return stride, marks


@unchecked
def _skim(x: Number, points: Vector, stride: int, marks: Vector) -> int:
    """`_interval`, for points in order: counts the landmarks passed, then bisects up to the next."""
    passed = np.float64(0)  # As wide as the comparison, whose flags then need no packing.
    for i in range(len(marks)):
        passed += select(x >= marks[i], np.float64(1), 0)
    found = int(np.int32(passed)) * stride
    while stride > 1:
        stride >>= 1
        probe = primitive("min", found + stride, len(points) - 1)
        found = select(x >= np.float64(points[probe]), probe, found)
    return found


@unchecked
def _interval(x: Number, points: Vector, guess: int) -> int:
    """The index of the last point that is at most `x`."""
    count = len(points)
    if count <= _MOST_SCANNED:
        for i in range(1, count):
            if not x >= np.float64(points[i]):
                return i - 1
        return count - 1
    low, high = _bracket(x, points, primitive("max", primitive("min", guess, count - 3), 1))
    while low < high:
        middle = (low + high) >> 1
        is_after = x >= np.float64(points[middle])
        low, high = select(is_after, middle + 1, low), select(is_after, high, middle)
    return low - 1


@unchecked
def _bracket(x: Number, points: Vector, guess: int) -> tuple[int, int]:
    """Bounds on the index of the first point beyond `x`."""
    if x < np.float64(points[guess]):
        if not x < np.float64(points[guess - 1]):
            return guess, guess
        is_near = guess > _NEARBY and bool(x >= np.float64(points[guess - _NEARBY]))
        return select(is_near, guess - _NEARBY, 0), guess - 1
    if x < np.float64(points[guess + 1]):
        return guess + 1, guess + 1
    if x < np.float64(points[guess + 2]):
        return guess + 2, guess + 2
    is_near = guess + _NEARBY + 1 < len(points) and bool(x < np.float64(points[guess + _NEARBY]))
    return guess + 2, select(is_near, guess + _NEARBY, len(points))
