"""Least squares by Moré's Levenberg-Marquardt method (1978), with the constants of MINPACK."""

import numpy as np

from axiswise.frontend.primitives import Number, Vector, select, tabulate
from axiswise.frontend.registry import unchecked
from axiswise.library.linalg.rotations import EPSILON
from axiswise.library.scipy.optimize.residuals import DIFFERENCE, Squares, descend, dot, factorize, require
from axiswise.library.scipy.optimize.searches import Limits, Search

_FIRST_RADIUS = 100  # Beside the scaled starting point.
_MOST_DAMPINGS = 10


@unchecked
def levenberg_marquardt(squares: Squares, point: Vector, limits: Limits, given: Vector) -> Search:
    """Moves `point` to the minimum. SciPy first evaluates it as it was `given`, in its own type."""
    terms, curvature, gradient = len(point), squares.curvature, squares.gradient
    trial, scales, step = point.copy(), np.zeros(terms), np.empty(terms)
    cost = radius = damping = length = slope = extent = cosine = np.float64(0)
    noise = doubt = travelled = np.float64(0)
    rounds = moves = calls = 0
    while True:
        if given is not None and dot(trial - given, trial - given) == 0:
            found = squares.cost_at(given)
        else:
            found = squares.cost_at(trial)
        calls += 1
        gain, promise = select(0.01 * found < cost, 1 - found / cost, -1), slope + damping * length**2 / cost
        ratio = select(promise == 0, 0, gain / promise)
        if ratio <= 0.25:
            shrinking = _shrinking(gain, slope, _is_blown_up(squares.latest, found, cost))
            radius, damping = shrinking * np.minimum(radius, length / 0.1), damping / shrinking
        elif (damping == 0) | (ratio >= 0.75):
            radius, damping = 2 * length, damping / 2
        has_moved = (rounds == 0) | (ratio >= 1e-4)
        if has_moved:
            point[:] = trial
            cost, extent, travelled, moves = found, _scaled(point, scales), travelled + length, moves + 1
        if rounds > 0:
            is_flat = (abs(gain) <= limits.ftol) & (promise <= limits.ftol) & (ratio <= 2)
            if is_flat | (radius <= limits.xtol * extent):
                break
            require((calls < limits.calls) & (cosine > 64 * EPSILON))
        if has_moved:
            noise = squares.linearize(
                point, cost, lambda j: DIFFERENCE * select(point[j] == 0, 1, abs(point[j]))
            )
            calls += terms if squares.jacobian is None else 0
            cosine = np.float64(0)
            for j in range(terms):
                size = np.sqrt(curvature[j, j])
                scales[j] = np.maximum(scales[j], select((size == 0) & (rounds == 0), 1, size))
                cosine = np.fmax(cosine, abs(gradient[j]) / (size * np.sqrt(cost)))
            if cosine <= limits.gtol:
                break
        if rounds == 0:
            extent = _scaled(point, scales)
            radius = _FIRST_RADIUS * select(extent == 0, 1, extent)
        model = tabulate((terms, terms), lambda j, k: curvature[j, k] / (scales[j] * scales[k]))
        downhill = gradient / scales
        damping, length, pivot = _damped_step(model, downhill, radius, damping, step)
        slope, doubt = -dot(step, downhill) / cost, np.maximum(doubt, noise / np.sqrt(pivot))
        radius = select(moves == 1, np.minimum(radius, length), radius)
        trial[:] = point + step / scales
        rounds += 1
    return Search(cost, noise, doubt, travelled, rounds)


def _scaled(point: Vector, scales: Vector) -> Number:
    scaled = point * scales
    return np.sqrt(dot(scaled, scaled))


@unchecked
def _is_blown_up(residuals: Vector, found: Number, cost: Number) -> Number:
    """Whether the norm has grown tenfold. In MINPACK that of several infinities is NaN, which has not."""
    infinities = 0
    if found == np.inf:
        for i in range(len(residuals)):
            infinities += int(np.isinf(residuals[i]))
    return (0.01 * found >= cost) & (infinities < 2)


def _shrinking(gain: Number, slope: Number, is_blown_up: Number) -> Number:
    """Where a parabola along the failed step is least."""
    share = select(gain >= 0, 0.5, slope / (2 * slope - gain))
    return select(is_blown_up | (share < 0.1), 0.1, share)


@unchecked
def _damped_step(
    model: Vector, gradient: Vector, radius: Number, guess: Number, step: Vector
) -> tuple[Number, Number, Number]:
    """Sets a step within a tenth of the radius. Gives its damping, its length and the least pivot."""
    inverse, steepness = np.empty(model.shape), np.sqrt(dot(gradient, gradient))
    damping = low = excess = length = np.float64(0)
    high, least, has_full_rank = steepness / radius, np.float64(1), np.True_
    for j in range(len(step)):
        has_full_rank &= model[j, j] != 0
    for attempt in range(_MOST_DAMPINGS + 1):
        least = np.minimum(least, factorize(model, damping, inverse))
        length, rate = descend(inverse, gradient, step)
        before, excess = excess, length - radius
        is_near = select(attempt == 0, excess, abs(excess)) <= 0.1 * radius
        if is_near | ((low == 0) & (excess <= before) & (before < 0)) | (attempt == _MOST_DAMPINGS):
            break
        correction = excess / radius / rate
        if attempt == 0:
            low = select(has_full_rank, correction, 0)
            damping = np.minimum(np.maximum(guess, low), high)
            damping = select(damping == 0, steepness / length, damping)
        else:
            low = select(excess > 0, np.maximum(low, damping), low)
            high = select(excess < 0, np.minimum(high, damping), high)
            damping = np.maximum(low, damping + correction)
            damping = select(damping == 0, 0.001 * high, damping)
    return damping, length, least
