"""Eigenvalues of symmetric matrices, singular values, their vectors, and what follows from them.

A vector's sign need not be LAPACK's. Values that nearly coincide leave more than that open, so they exit.
"""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, pinned, tabulate, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.creation import checked_shape
from axiswise.library.linalg.reflections import basis, reflect
from axiswise.library.linalg.rotations import (
    descending,
    diagonalize,
    in_range,
    lengths_of,
    orthogonalize,
)
from axiswise.library.linalg.systems import (
    WORST_CONDITION,
    mirrored,
    named_result,
    require_full_rank,
    solution_type,
    square_matrix,
)

_MOSTLY_ROUNDING = 2.0**-44  # Of a singular value, beside the largest.


def _symmetric(a: Any, triangle: str) -> Vector:
    given = square_matrix(a)
    if triangle not in ("L", "U"):
        unsupported("this `UPLO`")
    return in_range(mirrored(given if triangle == "L" else given.T))


@implements(np.linalg.eigvalsh)
def eigvalsh(a: Any, UPLO: str = "L") -> Vector:
    matrix = _symmetric(a, UPLO)
    diagonalize(matrix)
    return descending(np.diagonal(matrix).copy())[::-1].astype(solution_type(a))


@implements(np.linalg.eigh)
def eigh(a: Any, UPLO: str = "L") -> Any:
    rows = _beside_identity(_symmetric(a, UPLO))
    diagonalize(rows)
    values, vectors = np.diagonal(rows).copy(), rows[:, len(rows) :]
    _sort_together(values, vectors)
    return named_result("eigh", values.astype(solution_type(a)), vectors.T.astype(solution_type(a)))


@unchecked
def _beside_identity(matrix: Vector) -> Vector:
    """The identity records the rotations of the rows."""
    count, width = matrix.shape
    rows = tabulate(checked_shape((count, width + count)), lambda i, j: np.float64(j == width + i))
    rows[:, :width] = matrix
    return rows


@unchecked
def _sort_together(values: Vector, rows: Vector) -> None:
    """Puts the values in rising order, and their rows too. They must be distinct, or all 0."""
    for unsorted in range(len(values), 1, -1):
        for k in range(1, unsorted):
            if values[k - 1] > values[k]:
                values[k - 1], values[k] = values[k], values[k - 1]
                for j in range(rows.shape[1]):
                    rows[k - 1, j], rows[k, j] = rows[k, j], rows[k - 1, j]
    for k in range(1, len(values)):
        if (values[k] - values[k - 1]) * WORST_CONDITION < np.maximum(-values[0], values[-1]):
            unsupported(
                "the vectors of repeated eigenvalues or singular values", "return early for such data"
            )


def _wide(matrix: Vector) -> Vector:
    """Only as many rows as there are columns can be orthogonal."""
    return matrix.T if len(matrix) > matrix.shape[1] else matrix


@implements(np.linalg.svdvals)
def svdvals(x: Any, /) -> Vector:
    rows = _wide(in_range(x))
    orthogonalize(rows, rows.shape[1])
    return descending(lengths_of(rows, rows.shape[1])).astype(solution_type(x))


@implements(np.linalg.svd)
def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    if not pinned(compute_uv, "`compute_uv`"):
        return svdvals(a)
    matrix, dtype = in_range(a), solution_type(a)
    wide = _wide(matrix)
    count, width = wide.shape
    rows, values = _orthogonal_rows(wide)
    _sort_together(values, rows)
    rows, values = rows[::-1], values[::-1]
    long = rows[:, :width] / values[:, None]
    if full_matrices and count < width:
        long = np.concatenate((long, basis(wide.T, reflect(wide.T)[0], width).T[count:]))
    left, right = (long, rows[:, width:]) if len(matrix) > count else (rows[:, width:], long)
    return named_result("svd", left.T.astype(dtype), values.astype(dtype), right.astype(dtype))


def _orthogonal_rows(wide: Vector) -> tuple[Vector, Vector]:
    """Each right singular vector times its value, beside the left one; and the values."""
    rows = _beside_identity(wide)
    orthogonalize(rows, wide.shape[1])
    values = lengths_of(rows, wide.shape[1])
    require_full_rank(np.min(values), np.max(values))
    return rows, values


@implements(np.linalg.matrix_rank)
def matrix_rank(A: Any, tol: Number = None) -> Number:
    if tol is not None and np.ndim(tol):
        unsupported("`np.linalg.matrix_rank` with an array of tolerances")
    values = svdvals(A)
    if tol is None:
        tol = values[0] * (max(np.shape(A)) * np.finfo(values.dtype).eps)
    if np.any(abs(np.asarray(values, np.float64) - tol) < np.float64(values[0]) * _MOSTLY_ROUNDING):
        unsupported("a rank that rounding could change", "pass a larger `tol`")
    return np.sum(values > tol)


@implements(np.linalg.cond)
def cond(x: Any) -> Number:
    values = svdvals(x)
    require_full_rank(values[-1], values[0])
    return values[0] / values[-1]


@implements(np.linalg.pinv)
def pinv(a: Any, rcond: Number = None) -> Vector:
    matrix = in_range(a)
    wide = _wide(matrix)
    count, width = wide.shape
    rows, values = _orthogonal_rows(wide)
    is_kept = values > np.max(values) * (1e-15 if rcond is None else float(rcond))
    inverse = rows[:, :width].T @ (rows[:, width:] * np.where(is_kept, 1 / (values * values), 0)[:, None])
    return (inverse.T if len(matrix) > count else inverse).astype(solution_type(a))
