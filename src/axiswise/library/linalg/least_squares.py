"""`np.linalg.lstsq`, by plane rotations in float64.

Givens rotations fold the equations one by one into a small triangle. Jacobi rotations then make its rows
orthogonal, which leaves each a singular value times a right singular vector. The right-hand side rides along
as a last column, so neither orthogonal factor is ever stored.
"""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, rarely, select, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.creation import checked_shape
from axiswise.library.linalg.systems import solution_type
from axiswise.library.refusals import raise_as

_EPSILON = 2.0**-52
_SAFE_SIZE = 1e60  # Within this factor of 1, sums of squares stay well in range.
_NEGLIGIBLE = 1e-280  # A square below this is far under the rounding error of any entry of a safe size.
_MOST_SWEEPS = 60  # Convergence is quadratic, and takes under ten.


@implements(np.linalg.lstsq)
@unchecked
def lstsq(a: Any, b: Any, rcond: Number = None) -> tuple[Vector, Vector, Number, Vector]:
    matrix, targets = np.asarray(a), np.asarray(b)
    if matrix.ndim != 2 or targets.ndim != 1:
        unsupported("`np.linalg.lstsq` of other than a matrix and a vector")
    dtype = solution_type(matrix, targets)
    count, terms = matrix.shape
    if len(targets) != count:
        raise_as(np.linalg.lstsq, matrix, targets)
    rows, residual, is_finite = _triangle(matrix, targets)
    _orthogonalize(rows)
    singular = np.empty(terms, np.float64)
    for k in range(terms):
        singular[k] = np.sqrt(_overlap(rows, k, k))
    cutoff = np.max(singular, initial=0) * _tolerance(rcond, max(count, terms))
    solution, rank = np.zeros(terms), np.int32(0)
    for k in range(terms):
        if singular[k] > cutoff:
            rank += 1
            for j in range(terms):
                solution[j] += rows[k, j] / singular[k] * (rows[k, terms] / singular[k])
    if not is_finite:
        solution[:] = np.nan
    residuals = np.full(1, residual, dtype)[: int((rank == terms) & (count > terms))]
    return solution.astype(dtype), residuals, rank, _descending(singular)[:count].astype(dtype)


def _tolerance(rcond: Number, size: int) -> Number:
    """LAPACK reads a value outside (0, 1) as its unit roundoff."""
    if rcond is None:
        return _EPSILON * size
    return float(rcond) if 0 < rcond < 1 else _EPSILON / 2


@unchecked
def _triangle(matrix: Vector, targets: Vector) -> tuple[Vector, Number, bool]:
    """The triangle above a spare row, the sum of squares that it leaves, and whether there is no NaN."""
    count, terms = matrix.shape
    rows = np.zeros(checked_shape((terms + 1, terms + 1)))
    residual, is_safe, is_finite = np.float64(0), (count > 0) & (terms > 0), True
    for i in range(count):
        for j in range(terms):
            rows[terms, j] = entry = np.float64(matrix[i, j])
            is_safe &= (abs(entry) < _SAFE_SIZE) & ((entry == 0) | (abs(entry) > 1 / _SAFE_SIZE))
        rows[terms, terms] = target = np.float64(targets[i])
        is_safe &= not abs(target) > _SAFE_SIZE
        is_finite &= not np.isnan(target)
        for k in range(terms):
            upper, lower = rows[k, k], rows[terms, k]
            square = upper * upper + lower * lower
            if square > _NEGLIGIBLE:
                length = np.sqrt(square)
                _rotate(rows, k, terms, k, upper / length, lower / length)
        residual += rows[terms, terms] ** 2
    if rarely("a least-squares problem out of range", not is_safe):
        unsupported(
            "`np.linalg.lstsq` of an empty matrix, of one with NaNs, or of huge or tiny values",
            "return early for such data",
        )
    return rows, select(is_finite, residual, np.nan), is_finite


@unchecked
def _rotate(rows: Vector, p: int, q: int, start: int, cosine: Number, sine: Number) -> None:
    for j in range(start, len(rows)):
        first, second = rows[p, j], rows[q, j]
        rows[p, j], rows[q, j] = cosine * first + sine * second, cosine * second - sine * first


@unchecked
def _overlap(rows: Vector, p: int, q: int) -> Number:
    total = np.float64(0)
    for j in range(len(rows) - 1):
        total += rows[p, j] * rows[q, j]
    return total


@unchecked
def _orthogonalize(rows: Vector) -> None:
    for _ in range(_MOST_SWEEPS):
        is_done = True
        for q in range(len(rows) - 1):
            for p in range(q):
                first, second, shared = _overlap(rows, p, p), _overlap(rows, q, q), _overlap(rows, p, q)
                is_skew = abs(shared) > 2 * _EPSILON * np.sqrt(first) * np.sqrt(second)
                if is_skew & (first > _NEGLIGIBLE) & (second > _NEGLIGIBLE):
                    is_done = False
                    half = (first - second) / 2
                    tangent = shared / (half + np.copysign(np.hypot(half, shared), half))
                    cosine = 1 / np.sqrt(1 + tangent * tangent)
                    _rotate(rows, p, q, 0, cosine, cosine * tangent)
        if is_done:
            break


@unchecked
def _descending(values: Vector) -> Vector:
    """Sorts in place. There are few values, and this is far less code to inline than `np.sort`."""
    for q in range(len(values)):
        for p in range(q):
            values[p], values[q] = np.maximum(values[p], values[q]), np.minimum(values[p], values[q])
    return values
