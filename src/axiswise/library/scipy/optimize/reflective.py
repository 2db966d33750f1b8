"""Least squares within bounds, by the trust-region reflective method of Branch, Coleman and Li (1999)."""

import numpy as np

from axiswise.frontend.primitives import Number, Vector, select
from axiswise.frontend.registry import unchecked
from axiswise.library.scipy.optimize.residuals import DIFFERENCE, Squares, descend, dot, factorize, require
from axiswise.library.scipy.optimize.searches import Limits, Search

_MARGIN = 1e-10  # By which a start is moved off a bound.
_MOST_DAMPINGS = 10
_NEGLIGIBLE = 1e-20  # Of a curvature, beside all. SciPy drops the directions that are not far below this.


@unchecked
def reflective(squares: Squares, point: Vector, limits: Limits, low: Vector, high: Vector) -> Search:
    """Moves `point` to the minimum. Each step is scaled by the roots of the distances to the bounds ahead."""
    terms, curvature, gradient = len(point), squares.curvature, squares.gradient
    trial, scales, step = np.empty(terms), np.empty(terms), np.empty(terms)
    model, downhill = np.empty((terms, terms)), np.empty(terms)
    for j in range(terms):
        trial[j] = _off_the_bounds(point[j], low[j], high[j])
    cost = radius = damping = length = promise = noise = doubt = travelled = np.float64(0)
    rounds = 0

    def difference(j: int) -> Number:
        size = DIFFERENCE * select(point[j] >= 0, 1.0, -1.0) * np.maximum(abs(point[j]), 1)
        is_inside = (low[j] <= point[j] + size) & (point[j] + size <= high[j])
        return point[j] + select(is_inside, size, -size) - point[j]

    while True:
        found = squares.cost_at(trial)
        gain, moved = cost - found, trial - point
        ratio = select(promise > 0, gain / promise, np.float64((promise == 0) & (gain == 0)))
        is_still = np.sqrt(dot(moved, moved)) < limits.xtol * (limits.xtol + np.sqrt(dot(point, point)))
        is_done = (
            (rounds > 0) & np.isfinite(found) & (is_still | ((gain < limits.ftol * cost) & (ratio > 0.25)))
        )
        if not ratio >= 0.25:
            damping *= select(_is_finite(squares.latest, found), 4 * radius / length, 1)
            radius = length / 4
        elif (ratio > 0.75) & (length > 0.95 * radius):
            radius, damping = 2 * radius, damping / 2
        if (rounds == 0) | (gain > 0):
            point[:] = trial
            cost, travelled = found, travelled + length
            noise = squares.linearize(point, cost, difference)
        steepest = extent = np.float64(0)
        for j in range(terms):
            room = select(gradient[j] < 0, high[j] - point[j], point[j] - low[j])
            is_bounded = np.isfinite(room) & (gradient[j] != 0)
            room = select(is_bounded, room, 1)
            scales[j] = np.sqrt(room)
            downhill[j] = gradient[j] * scales[j]
            for k in range(j + 1):
                model[j, k] = model[k, j] = curvature[j, k] * scales[j] * scales[k]
            model[j, j] += select(is_bounded, abs(gradient[j]), 0)
            steepest, extent = np.maximum(steepest, abs(gradient[j]) * room), extent + point[j] ** 2 / room
        if is_done | (steepest < limits.gtol):
            break
        rounds += 1
        require(rounds < limits.calls)
        radius = select(rounds == 1, select(extent == 0, 1, np.sqrt(extent)), radius)
        damping, pivot = _damped_step(model, downhill, radius, select(rounds == 1, 0, damping), step)
        bounds = ((low - point) / scales, (high - point) / scales)
        promise = -2 * _keep_inside(model, downhill, step, radius, np.maximum(0.995, 1 - steepest), bounds)
        length, doubt = np.sqrt(dot(step, step)), np.maximum(doubt, noise / np.sqrt(pivot))
        for j in range(terms):
            inside = np.maximum(point[j] + step[j] * scales[j], np.nextafter(low[j], high[j]))
            trial[j] = np.minimum(inside, np.nextafter(high[j], low[j]))
    _require_even_scales(curvature, factorize(curvature, np.float64(0), model))
    return Search(cost, noise, doubt, travelled, rounds)


def _off_the_bounds(start: Number, low: Number, high: Number) -> Number:
    below, above = _MARGIN * np.maximum(abs(low), 1), _MARGIN * np.maximum(abs(high), 1)
    require(not high - low < 4 * DIFFERENCE * np.maximum(abs(start), 1))
    start = select(np.isfinite(low) & (start - low <= below), low + below, start)
    return select(np.isfinite(high) & (high - start <= above), high - above, start)


@unchecked
def _is_finite(residuals: Vector, cost: Number) -> Number:
    is_finite = np.True_
    if not np.isfinite(cost):
        for i in range(len(residuals)):
            is_finite &= np.isfinite(residuals[i])
    return is_finite


@unchecked
def _require_even_scales(matrix: Vector, pivot: Number) -> None:
    smallest, largest = np.float64(np.inf), np.float64(0)
    for j in range(len(matrix)):
        smallest, largest = np.minimum(smallest, matrix[j, j]), np.maximum(largest, matrix[j, j])
    require(smallest * pivot > _NEGLIGIBLE * largest)


@unchecked
def _damped_step(
    model: Vector, gradient: Vector, radius: Number, guess: Number, step: Vector
) -> tuple[Number, Number]:
    """Sets the best step within the radius, by Moré's iteration. Gives its damping and the least pivot."""
    inverse, high = np.empty(model.shape), np.sqrt(dot(gradient, gradient)) / radius
    damping = low = length = np.float64(0)
    least, is_last = np.float64(1), np.False_
    for attempt in range(_MOST_DAMPINGS + 2):
        least = np.minimum(least, factorize(model, damping, inverse))
        length, rate = descend(inverse, gradient, step)
        excess = length - radius
        if is_last | ((attempt == 0) & (excess <= 0)):
            break
        correction = excess / (length * rate)
        low, high = np.maximum(low, damping + correction), select(excess < 0, damping, high)
        damping = select(attempt == 0, guess, damping + correction * length / radius)
        is_last = (attempt > 0) & ((abs(excess) < 0.01 * radius) | (attempt == _MOST_DAMPINGS))
        is_astray = ~is_last & ((damping < low) | (damping > high))
        damping = select(is_astray, np.maximum(0.001 * high, np.sqrt(low * high)), damping)
    _require_even_scales(model, least)
    step *= select(is_last, radius / length, 1)
    return damping, least


@unchecked
def _keep_inside(
    model: Vector,
    gradient: Vector,
    step: Vector,
    radius: Number,
    share: Number,
    bounds: tuple[Vector, Vector],
) -> Number:
    """Replaces a step that crosses a bound, and gives the model's value at its end.

    The candidates are the step cut short, its reflection at the bound, and the steepest descent. Each goes
    only a `share` of the way to a bound.
    """
    origin, direction, proposed = np.zeros(len(step)), step.copy(), step.copy()
    best, stride = np.float64(np.inf), np.float64(0)

    def to_bound(j: int) -> Number:
        ahead = select(direction[j] > 0, bounds[1][j], bounds[0][j])
        return select(direction[j] == 0, np.inf, (ahead - origin[j]) / direction[j])

    for candidate in range(3):
        reach = np.float64(np.inf)
        bend = slope = height = square = overlap = start = np.float64(0)
        for j in range(len(step)):
            reach, pull = np.minimum(reach, to_bound(j)), dot(model[j], origin)
            bend += direction[j] * dot(model[j], direction)
            slope += direction[j] * (gradient[j] + pull)
            height += origin[j] * (gradient[j] + pull / 2)
            square, overlap = square + direction[j] ** 2, overlap + direction[j] * origin[j]
            start += origin[j] ** 2
        if (candidate == 0) & (reach >= 1):
            return bend / 2 + slope
        edge = (np.sqrt(overlap**2 + square * (radius**2 - start)) - overlap) / square
        last = select(reach <= edge, share * reach, edge)
        first = select(candidate == 1, (1 - share) * stride / np.minimum(reach, edge), 0)
        along = select(candidate == 0, share * reach, np.minimum(np.maximum(-slope / bend, first), last))
        value = height + along * (slope + along * bend / 2)
        if (value <= best) & (0 <= first) & (first <= last):
            best, step[:] = value, origin + along * direction
        for j in range(len(step)):
            reflected = select(to_bound(j) == reach, -proposed[j], proposed[j])
            direction[j] = select(candidate == 0, reflected, -gradient[j])
            origin[j] = select(candidate == 0, reach * proposed[j], 0)
        stride = reach
    return best
