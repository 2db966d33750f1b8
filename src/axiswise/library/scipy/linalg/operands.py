"""How `scipy.linalg` reads its operands, and which problems are left to it."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, unsupported
from axiswise.frontend.registry import unchecked
from axiswise.library.linalg.systems import WORST_CONDITION, solution_type

_WORST_SINGLE_CONDITION = 2.0**10  # SciPy computes float32 in float32, and then keeps only four digits.


def checked_type(check_finite: bool, *operands: Any) -> Any:
    """The dtype of the results."""
    for operand in operands:
        array = np.asarray(operand)
        if array.itemsize < 4 or array.ndim not in (1, 2) or array.size == 0:
            unsupported("`scipy.linalg` on stacks, empty arrays, or numbers of under 32 bits")
        if not np.all(np.isfinite(array)):
            if check_finite:
                raise ValueError
            unsupported("`scipy.linalg` on NaN or infinity", "return early for such data")
    return solution_type(*operands)


def require_conditioned(condition: Number, dtype: Any) -> None:
    if not condition < (_WORST_SINGLE_CONDITION if dtype == np.float32 else WORST_CONDITION):
        unsupported("a matrix that is ill-conditioned for its type", "return early for such data")


@unchecked
def one_norm(matrix: Vector) -> Number:
    largest = np.float64(0)
    for j in range(matrix.shape[1]):
        total = np.float64(0)
        for i in range(len(matrix)):
            total += abs(np.float64(matrix[i, j]))
        largest = np.maximum(largest, total)
    return largest
