"""Square systems of equations, inverses, determinants and triangular factors, in doubles."""

from typing import Any

import numpy as np

from axiswise.frontend.dtypes import known
from axiswise.frontend.primitives import Number, Vector, as_primitive, select, tabulate, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Tuple, Value
from axiswise.library.creation import checked_shape
from axiswise.types import Kind, complex_dtype, is_complex, is_half, real_dtype

# Beyond this condition number, two sound algorithms may agree to fewer than nine digits. NumPy then decides.
WORST_CONDITION = 2.0**23
_CANCELLED = 1 / WORST_CONDITION  # Of a pivot, beside what was subtracted from it.


def solution_type(*operands: Any) -> Any:
    """`np.linalg` computes in doubles, and rounds to singles if all of its operands are that."""
    dtypes = [np.asarray(operand).dtype for operand in operands]
    for dtype in dtypes:
        if is_half(dtype):
            unsupported("`np.linalg` on 16-bit floats", "convert them to float32")
    real = np.dtype(np.float32 if all([real_dtype(dtype) == np.float32 for dtype in dtypes]) else np.float64)
    return complex_dtype(real) if any([is_complex(dtype) for dtype in dtypes]) else real


def _working_type(*operands: Any) -> Any:
    return np.result_type(solution_type(*operands), np.float64)


def square_matrix(a: Any) -> Vector:
    matrix = np.asarray(a)
    if matrix.ndim != 2:
        unsupported("`np.linalg` on other than one 2-D matrix")
    if matrix.shape[0] != matrix.shape[1]:
        raise np.linalg.LinAlgError
    return matrix


def mirrored(matrix: Vector) -> Vector:
    """The symmetric matrix with this lower triangle."""
    return tabulate(matrix.shape, lambda i, j: matrix[max(i, j), min(i, j)])


@as_primitive
def named_result(t: Tracer, function: Value, *fields: Value) -> Value:
    """The named tuple that this function of `np.linalg` returns."""
    return Tuple(fields, type(getattr(np.linalg, known(function))([[1]])))


def require_full_rank(smallest: Number, largest: Number) -> None:
    """Of a matrix with these singular values."""
    if not smallest * WORST_CONDITION > largest:
        unsupported("a matrix that is rank-deficient or ill-conditioned", "return early for such data")


@implements(np.linalg.solve, kinds=Kind.ARITHMETIC)
def solve(a: Any, b: Any) -> Vector:
    sides = np.asarray(b)
    matrix = square_matrix(a)
    if sides.ndim not in (1, 2):
        unsupported("`np.linalg.solve` for other than a vector or one matrix")
    if len(sides) != len(matrix):
        raise ValueError
    dtype = solution_type(matrix, sides)
    solutions = _solutions(matrix, sides[:, None] if sides.ndim == 1 else sides)
    return (solutions[:, 0] if sides.ndim == 1 else solutions).astype(dtype)


@implements(np.linalg.inv, kinds=Kind.ARITHMETIC)
def inv(a: Any) -> Vector:
    matrix = square_matrix(a)
    return _solutions(matrix, np.eye(len(matrix))).astype(solution_type(matrix))


@unchecked
def _sign_and_logarithm(matrix: Vector) -> tuple[Number, Number]:
    """Of the determinant. NumPy goes through logarithms too, so that no partial product overflows."""
    rows = matrix.astype(_working_type(matrix))
    sign, logarithm = rows.dtype.type(_eliminate(rows)), np.float64(0)
    for k in range(len(rows)):
        pivot = rows[k, k]
        sign = sign * (pivot / abs(pivot)) if is_complex(rows.dtype) else select(pivot < 0, -sign, sign)
        logarithm += np.log(abs(pivot))
    return sign, logarithm


@implements(np.linalg.det, kinds=Kind.ARITHMETIC)
def det(a: Any) -> Number:
    sign, logarithm = _sign_and_logarithm(square_matrix(a))
    return solution_type(a).type(sign * np.exp(logarithm))


@implements(np.linalg.slogdet, kinds=Kind.ARITHMETIC)
def slogdet(a: Any) -> Any:
    sign, logarithm = _sign_and_logarithm(square_matrix(a))
    if np.isnan(logarithm):
        unsupported("`np.linalg.slogdet` of NaNs", "return early for such data")
    dtype = solution_type(a)
    return named_result("slogdet", dtype.type(sign), real_dtype(dtype).type(logarithm))


@implements(np.linalg.cholesky)
@unchecked
def cholesky(a: Any, /) -> Vector:
    """Whether a matrix at the edge of being positive definite is refused is for LAPACK to say."""
    matrix = square_matrix(a)
    lower, is_definite = np.zeros(matrix.shape), True
    for i in range(len(matrix)):
        for j in range(i + 1):
            rest = np.float64(matrix[i, j])
            for k in range(j):
                rest -= lower[i, k] * lower[j, k]
            if j < i:
                lower[i, j] = rest / lower[j, j]
            else:
                lower[i, i] = np.sqrt(rest)
                is_definite &= bool(rest > _CANCELLED * abs(np.float64(matrix[i, i])))
    if not is_definite:
        unsupported("a matrix that is not clearly positive definite", "return early for such data")
    return lower.astype(solution_type(matrix))


@unchecked
def _solutions(matrix: Vector, sides: Vector) -> Vector:
    """One column for each column of `sides`."""
    size = len(matrix)
    rows = np.empty(checked_shape((size, size + sides.shape[1])), _working_type(matrix, sides))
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
    is_missing, is_regular = np.bool_(not is_complex(rows.dtype)), np.True_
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
    if not (is_regular | is_missing):
        unsupported("a matrix that is nearly singular or partly not finite", "return early for such data")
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
