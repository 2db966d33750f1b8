"""`quad`, by the bisections of QUADPACK's QAGS and QAGI (Piessens and others, 1983).

The error that they report depends on which intervals they bisect, so the order is theirs. They also
extrapolate the sums, and may stop early with that limit. Its error is mostly magnified rounding, so such a
fiber exits.
"""

import operator
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, select, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.creation import checked_shape
from axiswise.library.linalg.rotations import EPSILON
from axiswise.library.scipy.inputs import as_arguments, without_effects
from axiswise.library.scipy.integrate.extrapolation import LONGEST, extrapolate, new_table, push
from axiswise.library.scipy.integrate.kronrod import Rule

_LOW, _HIGH, _AREA, _ERROR = range(4)  # The columns of the table of intervals.
_MOST_INTERVALS = 1000


@implements("scipy.integrate.quad")
def quad(
    func: Any,
    a: Number,
    b: Number,
    args: Any = (),
    full_output: int = 0,
    epsabs: Number = 1.49e-8,
    epsrel: Number = 1.49e-8,
    limit: int = 50,
) -> tuple[float, float]:
    if full_output:
        unsupported("`quad` with `full_output`")
    if (operator.index(limit) < 1) | ((epsabs <= 0) & (epsrel < 50 * EPSILON)):
        raise ValueError
    start, end = np.float64(float(a)), np.float64(float(b))
    low, high = np.minimum(start, end), np.maximum(start, end)
    _require((low < np.inf) & (high > -np.inf))
    is_open = np.isinf(low) | np.isinf(high)
    origin = select(np.isinf(low), select(np.isinf(high), 0, high), low)
    way, sides = select(np.isinf(high), 1.0, -1.0), 1 + int(np.isinf(low) & np.isinf(high))

    def integrand(t: Number) -> Number:
        """An infinite range is mapped to (0, 1]."""
        x, total = select(is_open, origin + way * (1 - t) / t, t), np.float64(0)
        for _ in range(sides):
            value = without_effects(func, float(x), *as_arguments(args))
            if np.ndim(value):
                unsupported("`quad` of a function that returns an array")
            x, total = -x, total + float(value)
        return select(is_open, total / t / t, total)

    def tolerance(area: Number) -> Number:
        return np.maximum(np.float64(epsabs), np.float64(epsrel) * abs(area))

    rule = Rule(integrand, bool(is_open))
    area, error = _bisect(rule, select(is_open, 0, low), select(is_open, 1, high), tolerance, int(limit))
    return float(select(end < start, -area, area + 0.0)), float(error)


def _require(is_clean: Number) -> None:
    if not is_clean:
        unsupported("an integral that `quad` would extrapolate or warn of", "split it where it is not smooth")


@unchecked
def _bisect(rule: Rule, low: Number, high: Number, tolerance: Any, limit: int) -> tuple[Number, Number]:
    """Intervals up to the width `small` are of the deepest level. The others' errors add up to `coarse`."""
    limit = min(limit, _MOST_INTERVALS)
    intervals, table = np.empty(checked_shape((limit, 4))), new_table()
    small, wanted, best = 0.375 * (high - low), np.float64(0), np.float64(np.inf)
    area = error = coarse = old_area = old_error = np.float64(0)
    count = worst = stalls = rises = terms = idle = 0
    is_levelling = np.False_
    while True:
        middle = select(count == 0, high, 0.5 * (low + high))
        new_area, new_error, is_informed = np.float64(0), np.float64(0), np.True_
        for half in range(1 + int(count > 0)):
            left, right, slot = (
                select(half, middle, low),
                select(half, high, middle),
                select(half, count, worst),
            )
            part, doubt, size, spread = rule(left, right)
            intervals[slot, _LOW], intervals[slot, _HIGH] = left, right
            intervals[slot, _AREA], intervals[slot, _ERROR] = part, doubt
            new_area, new_error, is_informed = (
                new_area + part,
                new_error + doubt,
                is_informed & (doubt != spread),
            )
            _require(
                (size < 1e290) & ((count > 0) | (doubt > 100 * EPSILON * size) | (doubt <= tolerance(part)))
            )
        area, error, count = area + new_area - old_area, error + new_error - old_error, count + 1
        is_stalled = (abs(old_area - new_area) <= 1e-5 * abs(new_area)) & (new_error >= 0.99 * old_error)
        stalls += int(is_informed & is_stalled & (count > 1))
        rises += int(is_informed & (count > 10) & (new_error > old_error))
        is_splittable = (count == 1) | (high - low > 400 * EPSILON * abs(middle) + 1e-290)
        _require((count < limit) & (stalls < 5) & (rises < 20) & (terms < LONGEST) & is_splittable)
        if (error <= tolerance(area)) & ((count > 1) | is_informed | (error == 0)):
            return area, error
        coarse += select(middle - low > small, new_error, 0) - old_error
        worst, rank = _worst(intervals[:count], np.float64(0))
        if count <= 2:
            push(table, 0, area)
            terms, coarse, wanted = count, error, tolerance(area)
        elif (terms > 1) & (is_levelling | (intervals[worst, _HIGH] - intervals[worst, _LOW] <= small)):
            wide, rank = _worst(intervals[:count], small)
            is_levelling = (coarse > wanted) & (wide >= 0)
            if is_levelling:
                _require(rank < limit + 3 - count)  # QUADPACK keeps no more of them in order.
                worst = wide
            else:
                push(table, 0, area)
                terms, guess, guess_error = extrapolate(table, terms + 1)
                _require((idle < 5) | (best >= 0.001 * error))
                idle, wanted = (
                    select(guess_error < best, 0, idle + 1),
                    select(guess_error < best, tolerance(guess), wanted),
                )
                best, small, coarse = np.minimum(best, guess_error), small / 2, error
                _require(best > wanted)
        low, high = intervals[worst, _LOW], intervals[worst, _HIGH]
        old_area, old_error = intervals[worst, _AREA], intervals[worst, _ERROR]


@unchecked
def _worst(intervals: Vector, width: Number) -> tuple[int, int]:
    """Of those wider than `width`, the one with the largest error or -1; and its rank among all."""
    worst, largest, rank = -1, np.float64(-1), 0
    for i in range(len(intervals)):
        is_worse = (intervals[i, _HIGH] - intervals[i, _LOW] > width) & (intervals[i, _ERROR] > largest)
        worst, largest = select(is_worse, i, worst), select(is_worse, intervals[i, _ERROR], largest)
    for i in range(len(intervals)):
        rank += int(intervals[i, _ERROR] >= largest)
    return worst, rank
