"""`np.linalg.lstsq`, by plane rotations in float64.

Givens rotations fold the equations one by one into a small triangle. Jacobi rotations then make its rows
orthogonal, which leaves each a singular value times a right singular vector. The right-hand sides ride along
as last columns, so neither orthogonal factor is ever stored.
"""

from typing import Any

import numpy as np

from axiswise.frontend.precomputing import is_precomputable, precomputed
from axiswise.frontend.primitives import Number, Vector, is_checked, rarely, tabulate, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.creation import checked_shape
from axiswise.library.linalg.rotations import (
    NEGLIGIBLE,
    SAFE_SIZE,
    descending,
    is_safe_entry,
    lengths_of,
    orthogonalize,
    rotate,
)
from axiswise.library.linalg.systems import WORST_CONDITION, require_full_rank, solution_type


@implements(np.linalg.lstsq)
@unchecked
def lstsq(a: Any, b: Any, rcond: Number = None) -> tuple[Vector, Vector, Number, Vector]:
    matrix, targets = np.asarray(a), np.asarray(b)
    if matrix.ndim != 2 or targets.ndim not in (1, 2):
        raise np.linalg.LinAlgError
    dtype = solution_type(matrix, targets)
    count, terms = matrix.shape
    if len(targets) != count:
        raise np.linalg.LinAlgError
    if is_precomputable(matrix) and targets.ndim == 1 and not is_checked():
        inverse, values, ratio = precomputed(_pseudo_inverse, matrix)
        is_cut = rcond is not None and ratio <= rcond
        if not rarely("a shared design of deficient rank", is_cut or not ratio > 1 / WORST_CONDITION):
            return _by_inverse(matrix, inverse, values.astype(dtype), targets)
    rows, residuals = _triangle(matrix, targets[:, None] if targets.ndim == 1 else targets)
    orthogonalize(rows[:terms], terms)
    singular = lengths_of(rows[:terms], terms)
    values = descending(singular.copy())[:count]
    require_full_rank(values[-1], values[0])
    is_cut = rcond is not None and 1 / WORST_CONDITION < rcond < 1  # LAPACK reads one past 1 as its roundoff.
    cutoff = values[0] * (float(rcond) if is_cut else 1 / WORST_CONDITION)
    solution = tabulate(checked_shape((terms, len(residuals))), lambda _, side: residuals[side] * 0)
    rank = np.int32(0)
    for k in range(terms):
        if singular[k] > cutoff:
            rank += 1
            for j in range(terms):
                for side in range(len(residuals)):
                    solution[j, side] += rows[k, j] / singular[k] * (rows[k, terms + side] / singular[k])
    reported = residuals.astype(dtype)[: len(residuals) * int((rank == terms) & (count > terms))]
    solution = solution[:, 0] if targets.ndim == 1 else solution
    return solution.astype(dtype), reported, rank, values.astype(dtype)


def _pseudo_inverse(matrix: Vector) -> tuple[Vector, Vector, float]:
    """In Python. With the singular values, and the least over the greatest: 0 unless its columns are free."""
    count, terms = matrix.shape
    if count < terms or not terms or not (np.abs(matrix) <= SAFE_SIZE).all() or not matrix.any():
        return np.zeros((terms, count)), np.zeros(terms), 0.0
    left, values, right = np.linalg.svd(matrix.astype(np.float64), full_matrices=False)
    with np.errstate(all="ignore"):
        inverse = right.T / values @ left.T
    return inverse, values, float(values[-1] / values[0]) if np.abs(inverse).max() <= SAFE_SIZE else 0.0


@unchecked
def _by_inverse(matrix: Vector, inverse: Vector, values: Vector, targets: Vector) -> tuple[Any, ...]:
    """For a design that all fibers share, which is factored once."""
    if np.any(abs(targets) > SAFE_SIZE):
        unsupported("`np.linalg.lstsq` of huge values", "return early for such data")
    solution = inverse @ targets
    residual = np.sum(np.square(targets - matrix @ solution))
    reported = np.full(int(len(targets) > len(solution)), residual, values.dtype)
    return solution.astype(values.dtype), reported, np.int32(len(solution)), values


@unchecked
def _triangle(matrix: Vector, targets: Vector) -> tuple[Vector, Vector]:
    """The triangle above a spare row, and each sum of squares that it leaves, which any NaN reaches."""
    (count, terms), sides = matrix.shape, targets.shape[1]
    rows, residuals = np.zeros(checked_shape((terms + 1, terms + sides))), np.zeros(sides)
    is_safe = np.bool_((count > 0) & (terms > 0) & (sides > 0))
    for i in range(count):
        for j in range(terms):
            rows[terms, j] = entry = np.float64(matrix[i, j])
            is_safe &= is_safe_entry(entry)
        for side in range(sides):
            rows[terms, terms + side] = target = np.float64(targets[i, side])
            is_safe &= (abs(target) <= SAFE_SIZE) | (np.isnan(target) & (sides == 1))
        for k in range(terms):
            upper, lower = rows[k, k], rows[terms, k]
            square = upper * upper + lower * lower
            if square > NEGLIGIBLE:
                length = np.sqrt(square)
                rotate(rows, k, terms, k, upper / length, lower / length)
        for side in range(sides):
            residuals[side] += rows[terms, terms + side] ** 2
    if not is_safe:
        unsupported(
            "`np.linalg.lstsq` of an empty matrix, of one with NaNs, or of huge or tiny values",
            "return early for such data",
        )
    return rows, residuals
