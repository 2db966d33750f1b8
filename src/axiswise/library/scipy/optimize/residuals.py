"""A sum of squares, and its quadratic model at a point.

The model is kept as normal equations. Squaring the condition number loses less than forward differences
have lost already, and leaves nothing that is as long as the data.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, gang_max, select, unsupported
from axiswise.frontend.registry import unchecked
from axiswise.library.creation import checked_shape
from axiswise.library.linalg.rotations import EPSILON

DIFFERENCE = 2.0**-26  # The relative step of a forward difference.
_SINGULAR = 2.0**-44  # Of a pivot, beside its diagonal entry.
_SMALLEST, _LARGEST = 1e-150, 1e150  # Of a sum of squares that is safe to work with.


def require(is_clear: Number) -> None:
    if not is_clear:
        unsupported("a fit that is ill-conditioned or does not converge cleanly", "start from a better `p0`")


@unchecked
def dot(a: Vector, b: Vector) -> Number:
    """Far less code than a pairwise sum, of which a solver would need dozens."""
    total = np.float64(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


class Squares:
    """The sum of squares of `residuals(point)`, which are differences from values of the norm `size`."""

    @unchecked
    def __init__(
        self, residuals: Callable[..., Any], jacobian: Any, terms: int, count: int, size: Number
    ) -> None:
        self.residuals, self.jacobian, self.size = residuals, jacobian, size
        self.columns = np.empty(checked_shape((terms + 1, gang_max(count))))[:, :count]
        self.latest = self.columns[terms]
        self.blind_spots = np.zeros(1)  # How often a parameter has had no effect, which rounding may cause.
        self.products = np.empty((terms + 1, terms))
        self.curvature, self.gradient = self.products[:terms], self.products[terms]

    @unchecked
    def cost_at(self, point: Vector) -> Number:
        self.latest[:] = self.residuals(point)
        return dot(self.latest, self.latest)

    @unchecked
    def linearize(self, point: Vector, cost: Number, step_for: Callable[[int], Number]) -> Number:
        """At the point of the latest cost. Gives the relative error of the Jacobian's worst column."""
        columns, products = self.columns, self.products
        if self.jacobian is not None:
            columns[: len(point)] = self.jacobian(point).T
        least_change, is_safe = (
            np.float64(np.inf),
            (cost < _LARGEST) & ((cost > _SMALLEST) | (self.size > 1e-50)),
        )
        for j in range(len(point)):
            centre, step = point[j], step_for(j)
            if self.jacobian is None:
                point[j] = centre + step
                columns[j] = (self.residuals(point) - self.latest) * (1 / step)
                point[j] = centre
            for k in range(j + 1):
                products[j, k] = products[k, j] = dot(columns[j], columns[k])
            self.gradient[j], square = dot(columns[j], self.latest), products[j, j]
            least_change = np.minimum(least_change, select(square == 0, np.inf, abs(step) * np.sqrt(square)))
            self.blind_spots[0] += square == 0
            if not _SMALLEST < square < _LARGEST:
                for i in range(len(self.latest)):
                    is_safe &= columns[j, i] == 0
        require(is_safe)
        if self.jacobian is not None:
            return np.float64(DIFFERENCE)
        return np.maximum(EPSILON * (self.size + np.sqrt(cost)) / least_change, DIFFERENCE)


@unchecked
def factorize(matrix: Vector, damping: Number, inverse: Vector) -> Number:
    """Inverts the Cholesky factor of `matrix + damping * I`. Gives the least relative pivot.

    A parameter that has no effect gets a row of zeros, and so takes no step.
    """
    least = np.float64(1)
    for j in range(len(matrix)):
        diagonal = pivot = matrix[j, j] + damping
        for k in range(len(matrix)):
            inverse[j, k] = j == k
        for k in range(j):
            entry = dot(inverse[k], matrix[j])
            pivot -= entry * entry
            for i in range(k + 1):
                inverse[j, i] -= entry * inverse[k, i]
        scale = select(diagonal == 0, 0, 1 / np.sqrt(pivot))
        for k in range(j + 1):
            inverse[j, k] *= scale
        least = np.minimum(least, select(diagonal == 0, 1, pivot / abs(diagonal)))
    require(least > _SINGULAR)
    return least


@unchecked
def descend(inverse: Vector, gradient: Vector, step: Vector) -> tuple[Number, Number]:
    """Sets the step to the model's minimum. Gives its length, and how fast damping cuts its logarithm."""
    step[:] = 0
    for j in range(len(step)):
        share = dot(inverse[j], gradient)
        for k in range(j + 1):
            step[k] -= share * inverse[j, k]
    square, rate = np.float64(0), np.float64(0)
    for j in range(len(step)):
        square, rate = square + step[j] ** 2, rate + dot(inverse[j], step) ** 2
    return np.sqrt(square), rate / square
