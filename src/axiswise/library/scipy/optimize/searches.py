"""Runs a search for least squares, and makes sure that rounding has not chosen its answer.

Forward differences turn a model's last bit into the eighth digit of a step, and a long or ill-conditioned
search can magnify that into another minimum. Such a search runs again from a point just beside its start. If
it then takes another path, so might SciPy's.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from axiswise.frontend.primitives import Number, Vector, tabulate
from axiswise.frontend.registry import unchecked
from axiswise.library.scipy.optimize.residuals import Squares, dot, factorize, require

_NUDGE = 2.0**-28
_SHORT = 12  # Rounds of a search that needs no second run,
_CLEAN = 1e-5  # if no step has a larger relative error than this.
_SAME = 1e-4  # Between two runs: of their paths, and of their ends in standard errors.
_NOISIEST_COVARIANCE = 1e-3
_NOISIEST_STEP = 0.03
_NOISIEST_PARAMETER = 3e-5  # The difference step shrinks with a parameter, so one near 0 is mostly rounding.


class Limits(NamedTuple):
    ftol: Number
    xtol: Number
    gtol: Number
    calls: int


class Search(NamedTuple):
    cost: Number
    noise: Number  # The relative error of the last Jacobian.
    doubt: Number  # That of the worst step.
    travelled: Number
    rounds: int


@unchecked
def least_squares(
    search: Callable[[Vector], Search], squares: Squares, start: Vector, near_zero: float
) -> tuple[Vector, Vector, Number]:
    """The minimum, the inverse of the curvature there, and the sum of squares.

    Within `near_zero` standard errors of 0, as at a bound, a parameter is not judged by its own size.
    """
    terms = len(start)
    point, answer, factor = np.empty(terms), np.empty(terms), np.empty((terms, terms))
    inverse, cost, travelled = np.empty((terms, terms)), np.float64(0), np.float64(0)
    for run in range(2):
        for j in range(terms):
            point[j] = start[j] * (1 + run * _NUDGE / (j + 1.3))
        found = search(point)
        pivot = factorize(squares.curvature, np.float64(0), factor)
        blur = found.noise / np.sqrt(pivot)
        if run == 0:
            answer[:], cost, travelled = point, found.cost, found.travelled
            inverse[:] = tabulate((terms, terms), lambda j, k: dot(factor[:, j], factor[:, k]))
        is_clear = (blur < _NOISIEST_COVARIANCE) & (found.doubt < _NOISIEST_STEP)
        is_clear &= abs(found.travelled - travelled) <= _SAME * travelled
        for j in range(terms):
            error = np.sqrt(inverse[j, j] * cost / len(squares.latest))
            size = np.maximum(abs(answer[j]), near_zero * error)
            is_clear &= (inverse[j, j] > 0) & (blur * error <= _NOISIEST_PARAMETER * size)
            is_clear &= abs(point[j] - answer[j]) <= _SAME * (np.minimum(error, size) + _SAME * size)
        require(is_clear)
        if (found.rounds <= _SHORT) & (found.doubt < _CLEAN) & (squares.blind_spots[0] == 0):
            break
    return answer, inverse, cost
