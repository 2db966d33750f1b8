"""Square systems, least squares and triangular factors."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, rarely, select, tabulate, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.linalg.systems import mirrored, square_matrix
from axiswise.library.scipy.inputs import as_ndarray, is_since, refuse_overwriting
from axiswise.library.scipy.linalg.operands import checked_type, one_norm, require_conditioned


def _doubles(a: Any) -> Vector:
    return np.asarray(a, np.float64)


def _square(a: Any) -> Vector:
    return square_matrix(_doubles(a))


def _columns(b: Any, count: int) -> Vector:
    """A copy, with a column for each right-hand side."""
    if len(b) != count:
        raise ValueError
    return np.array(b, np.float64)[:, None] if np.ndim(b) == 1 else np.array(b, np.float64)


def _like(b: Any, columns: Vector, dtype: Any) -> Vector:
    return (columns[:, 0] if np.ndim(b) == 1 else columns).astype(dtype)


@implements("scipy.linalg.solve")
def solve(
    a: Any,
    b: Any,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
) -> Vector:
    """SciPy warns of a badly scaled matrix too, so the inverse is found as well, for the condition number."""
    refuse_overwriting(overwrite_a, overwrite_b)
    dtype, matrix = checked_type(check_finite, a, b), _square(a)
    if assume_a not in (None, "gen", "sym", "pos") or (assume_a is None and lower):
        unsupported("`scipy.linalg.solve` with this `assume_a`")
    if assume_a in ("sym", "pos"):
        matrix = mirrored(matrix if lower else matrix.T)
    if assume_a == "pos":
        np.linalg.cholesky(matrix)
    sides = np.concatenate((np.eye(len(matrix)), _columns(b, len(matrix))), axis=1)
    found = np.linalg.solve(matrix.T if transposed else matrix, sides)
    require_conditioned(one_norm(matrix) * one_norm(found[:, : len(matrix)]), dtype)
    return _like(b, found[:, len(matrix) :], dtype)


@implements("scipy.linalg.inv")
def inv(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> Vector:
    refuse_overwriting(overwrite_a)
    dtype, inverse = checked_type(check_finite, a), np.linalg.inv(_square(a))
    require_conditioned(one_norm(np.asarray(a)) * one_norm(inverse), dtype)
    return inverse.astype(dtype)


@implements("scipy.linalg.det")
def det(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> Number:
    """It is a double for any operand."""
    refuse_overwriting(overwrite_a)
    if checked_type(check_finite, a) == np.float32:
        inv(a)
    return np.linalg.det(_square(a))


@implements("scipy.linalg.lstsq")
def lstsq(
    a: Any,
    b: Any,
    cond: Number = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> tuple[Vector, Any, Number, Vector]:
    refuse_overwriting(overwrite_a, overwrite_b)
    dtype = checked_type(check_finite, a, b)
    solution, residuals, rank, values = np.linalg.lstsq(_doubles(a), _doubles(b), cond)
    require_conditioned(values[0] / values[-1], dtype)
    sums = residuals.astype(dtype)
    if np.ndim(b) == 1 and not rarely("a fit that has no residuals", len(sums) == 0):
        sums = as_ndarray(sums[0]) if is_since(1, 18) else sums[0]
    return (
        solution.astype(dtype),
        sums,
        np.int64(rank) if is_since(1, 18) else int(rank),
        values.astype(dtype),
    )


@implements("scipy.linalg.pinv")
def pinv(a: Any, *, rtol: Number = None, check_finite: bool = True) -> Vector:
    dtype, inverse = checked_type(check_finite, a), np.linalg.pinv(_doubles(a), rtol)
    require_conditioned(one_norm(np.asarray(a)) * one_norm(inverse) if dtype == np.float32 else 1, dtype)
    return inverse.astype(dtype)


@implements("scipy.linalg.cholesky")
def cholesky(a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True) -> Vector:
    refuse_overwriting(overwrite_a)
    dtype, matrix = checked_type(check_finite, a), _square(a)
    factor = np.linalg.cholesky(matrix if lower else matrix.T)
    require_conditioned(np.max(np.diagonal(matrix) / np.diagonal(factor) ** 2), dtype)
    return (factor if lower else factor.T).astype(dtype)


@implements("scipy.linalg.cho_factor")
def cho_factor(
    a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Vector, bool]:
    """The other triangle is unspecified. As in LAPACK, it stays as it was."""
    refuse_overwriting(overwrite_a)
    factor, matrix = cholesky(a, lower, False, check_finite), np.asarray(a)
    return tabulate(
        factor.shape,
        lambda i, j: select((i >= j) if lower else (i <= j), factor[i, j], factor.dtype.type(matrix[i, j])),
    ), lower


@implements("scipy.linalg.cho_solve")
def cho_solve(c_and_lower: Any, b: Any, overwrite_b: bool = False, check_finite: bool = True) -> Vector:
    refuse_overwriting(overwrite_b)
    factor, lower = c_and_lower
    dtype, triangle = checked_type(check_finite, factor, b), _square(factor)
    triangle, columns = triangle if lower else triangle.T, _columns(b, len(triangle))
    _substitute(triangle, columns, False, dtype)
    _substitute(triangle.T[::-1, ::-1], columns[::-1], False, dtype)
    return _like(b, columns, dtype)


@implements("scipy.linalg.solve_triangular")
def solve_triangular(
    a: Any,
    b: Any,
    trans: Any = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Vector:
    refuse_overwriting(overwrite_b)
    dtype, triangle = checked_type(check_finite, a, b), _square(a)
    if trans not in (0, 1, 2, "N", "T", "C"):
        unsupported("this `trans`")
    is_turned, columns = trans not in (0, "N"), _columns(b, len(triangle))
    triangle = triangle.T if is_turned else triangle
    way = 1 if bool(lower) != is_turned else -1
    _substitute(triangle[::way, ::way], columns[::way], unit_diagonal, dtype)
    return _like(b, columns, dtype)


@unchecked
def _substitute(lower: Vector, columns: Vector, is_unit: bool, dtype: Any) -> None:
    """Solves in place. The condition is judged by how much of each column's largest terms cancels."""
    for j in range(columns.shape[1]):
        largest_terms = largest = np.float64(0)
        for i in range(len(lower)):
            rest, terms, pivot = columns[i, j], np.float64(0), select(is_unit, 1, lower[i, i])
            for k in range(i):
                rest, terms = rest - lower[i, k] * columns[k, j], terms + abs(lower[i, k] * columns[k, j])
            columns[i, j] = rest / pivot
            largest_terms, largest = (
                np.maximum(largest_terms, terms / abs(pivot)),
                np.maximum(largest, abs(rest / pivot)),
            )
        require_conditioned(select(largest == 0, 1, largest_terms / largest + 0 * largest), dtype)


@implements("scipy.linalg.solve_toeplitz")
@unchecked
def solve_toeplitz(c_or_cr: Any, b: Any, check_finite: bool = True) -> Vector:
    """By Levinson's recursion, which grows the first and last columns of each leading block's inverse."""
    c, r = c_or_cr if isinstance(c_or_cr, tuple) else (c_or_cr, c_or_cr)
    checked_type(check_finite, c, r, b)
    if np.ndim(c) != 1 or np.ndim(r) != 1 or len(c) != len(r):
        unsupported("`solve_toeplitz` with other than a column and a row of one length")
    column, row, count = _doubles(c), _doubles(r), len(c)
    solution, first, last = _columns(b, count), np.zeros(count), np.zeros(count)  # `last` is reversed.
    first[0] = last[0] = growth = 1 / column[0]
    solution[0] *= growth
    for size in range(1, count):
        ahead = behind = np.float64(0)
        for i in range(size):
            ahead, behind = ahead + column[size - i] * first[i], behind + row[size - i] * last[i]
        scale, total = 1 / (1 - ahead * behind), np.float64(0)
        for i in range(size + 1):
            own, other = first[i], last[size - i]
            first[i], last[size - i] = (own - ahead * other) * scale, (other - behind * own) * scale
            total += abs(first[i]) + abs(last[size - i])
        growth = np.maximum(abs(growth), total)
        for j in range(solution.shape[1]):
            miss, solution[size, j] = solution[size, j], 0
            for i in range(size):
                miss -= column[size - i] * solution[i, j]
            for i in range(size + 1):
                solution[i, j] += miss * last[size - i]
    require_conditioned(abs(growth) * (one_norm(column[:, None]) + one_norm(row[1:, None])), np.float64)
    return _like(b, solution, np.float64)
