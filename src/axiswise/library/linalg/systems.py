"""Square systems of equations, inverses and determinants, by LU factors in float64."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, rarely, select, tabulate, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.creation import checked_shape
from axiswise.library.refusals import raise_as

# A pivot this small beside what was subtracted from it has few digits left that are not rounding error.
_CANCELLED = 2.0**-44


def solution_type(a: Vector, b: Vector) -> Any:
    """`np.linalg` computes in float64, and rounds to float32 if all of its operands have that type."""
    for dtype in (a.dtype, b.dtype):
        if dtype.kind not in "biu" and dtype.itemsize < 4:
            unsupported("`np.linalg` on 16-bit floats", "convert them to float32")
    return np.dtype(np.float32 if a.dtype == np.float32 and b.dtype == np.float32 else np.float64)


def _square(function: Any, a: Any, *others: Vector) -> Vector:
    matrix = np.asarray(a)
    if matrix.ndim != 2:
        unsupported("`np.linalg` on other than one 2-D matrix")
    if matrix.shape[0] != matrix.shape[1]:
        raise_as(function, matrix, *others)
    return matrix


@implements(np.linalg.solve)
def solve(a: Any, b: Any) -> Vector:
    sides = np.asarray(b)
    matrix = _square(np.linalg.solve, a, sides)
    if sides.ndim not in (1, 2):
        unsupported("`np.linalg.solve` for other than a vector or one matrix")
    if len(sides) != len(matrix):
        raise_as(np.linalg.solve, matrix, sides)
    dtype = solution_type(matrix, sides)
    solutions = _solutions(matrix, sides[:, None] if sides.ndim == 1 else sides)
    return (solutions[:, 0] if sides.ndim == 1 else solutions).astype(dtype)


@implements(np.linalg.inv)
def inv(a: Any) -> Vector:
    matrix = _square(np.linalg.inv, a)
    return _solutions(matrix, np.eye(len(matrix))).astype(solution_type(matrix, matrix))


@implements(np.linalg.det)
@unchecked
def det(a: Any) -> Number:
    """Through logarithms as in NumPy, so that no partial product overflows."""
    matrix = _square(np.linalg.det, a)
    rows = matrix.astype(np.float64)
    sign, logarithm = _eliminate(rows), np.float64(0)
    for k in range(len(rows)):
        sign = select(rows[k, k] < 0, -sign, sign)
        logarithm += np.log(abs(rows[k, k]))
    return solution_type(matrix, matrix).type(sign * np.exp(logarithm))


@unchecked
def _solutions(matrix: Vector, sides: Vector) -> Vector:
    """One column for each column of `sides`."""
    size = len(matrix)
    rows = np.empty(checked_shape((size, size + sides.shape[1])), np.float64)
    rows[:, :size], rows[:, size:] = matrix, sides
    _eliminate(rows)
    for k in range(size - 1, -1, -1):
        for column in range(size, rows.shape[1]):
            rest = rows[k, column]
            for j in range(k + 1, size):
                rest -= rows[k, j] * rows[j, column]
            rows[k, column] = rest / rows[k, k]
    return tabulate((size, sides.shape[1]), lambda i, j: rows[i, size + j])


@unchecked
def _eliminate(rows: Vector) -> Number:
    """Factors the leading square in place, carries further columns along, and gives the permutation's sign.

    Whether a singular matrix meets a pivot of exactly 0, and how far a stray NaN spreads, differ between
    builds of LAPACK. So those matrices are left to NumPy.
    """
    size, sign = len(rows), np.float64(1)
    is_missing, is_regular = np.True_, np.True_
    for i in range(size):
        for j in range(size):
            is_missing &= np.isnan(rows[i, j])
    for k in range(size):
        sign *= _raise_pivot(rows, k)
        subtracted = np.float64(0)
        for j in range(k):
            subtracted += abs(rows[k, j] * rows[j, k])
        is_regular &= np.isfinite(rows[k, k]) & (abs(rows[k, k]) > _CANCELLED * subtracted)
        for i in range(k + 1, size):
            rows[i, k] = factor = rows[i, k] / rows[k, k]
            for j in range(k + 1, rows.shape[1]):
                rows[i, j] -= factor * rows[k, j]
    if rarely("a singular matrix", not (is_regular | is_missing)):
        unsupported("a matrix that is singular or partly not finite", "return early for such data")
    return sign


@unchecked
def _raise_pivot(rows: Vector, k: int) -> Number:
    """Brings the largest candidate to row `k`. Each row swaps or not, so no index differs between lanes."""
    sign = np.float64(1)
    for i in range(k + 1, len(rows)):
        if abs(rows[i, k]) > abs(rows[k, k]):
            sign = -sign
            for j in range(rows.shape[1]):
                rows[k, j], rows[i, j] = rows[i, j], rows[k, j]
    return sign
