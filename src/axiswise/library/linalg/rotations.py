"""Jacobi's plane rotations in float64, for least squares, singular values and eigenvalues."""

from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, unsupported
from axiswise.frontend.registry import unchecked

EPSILON = 2.0**-52
SAFE_SIZE = 1e60  # Within this factor of 1, sums of squares stay well in range.
NEGLIGIBLE = 1e-280  # A square below this is far under the rounding error of any entry of a safe size.
_MOST_SWEEPS = 60  # Convergence is quadratic, and takes under ten.


def is_safe_entry(entry: Number) -> Number:
    return (abs(entry) < SAFE_SIZE) & ((entry == 0) | (abs(entry) > 1 / SAFE_SIZE))


def in_range(a: Any) -> Vector:
    """A copy in float64."""
    if np.ndim(a) != 2:
        unsupported("`np.linalg` on other than one 2-D matrix")
    matrix = np.array(a, np.float64)
    if matrix.size == 0 or not np.all(is_safe_entry(matrix)):
        unsupported(
            "factors of an empty matrix, or of NaNs or huge or tiny values", "return early for such data"
        )
    return matrix


@unchecked
def rotate(rows: Vector, p: int, q: int, start: int, cosine: Number, sine: Number) -> None:
    for j in range(start, rows.shape[1]):
        first, second = rows[p, j], rows[q, j]
        rows[p, j], rows[q, j] = cosine * first + sine * second, cosine * second - sine * first


@unchecked
def overlap(rows: Vector, p: int, q: int, width: int) -> Number:
    total = np.float64(0)
    for j in range(width):
        total += rows[p, j] * rows[q, j]
    return total


def _turn(first: Number, second: Number, shared: Number) -> tuple[Number, Number]:
    """The cosine and sine that make a symmetric 2 x 2 matrix diagonal."""
    half = (first - second) / 2
    tangent = shared / (half + np.copysign(np.hypot(half, shared), half))
    cosine = 1 / np.sqrt(1 + tangent * tangent)
    return cosine, cosine * tangent


@unchecked
def _sweep(count: int, settle: Callable[[int, int], bool]) -> None:
    """Goes through all pairs until `settle` has found each in order."""
    for _ in range(_MOST_SWEEPS):
        is_done = True
        for q in range(count):
            for p in range(q):
                is_done &= settle(p, q)
        if is_done:
            break


@unchecked
def orthogonalize(rows: Vector, width: int) -> None:
    """Makes the rows orthogonal in their first `width` columns. Further columns ride along."""

    def settle(p: int, q: int) -> bool:
        first, second = overlap(rows, p, p, width), overlap(rows, q, q, width)
        shared = overlap(rows, p, q, width)
        is_skew = abs(shared) > 2 * EPSILON * np.sqrt(first) * np.sqrt(second)
        if is_skew & (first > NEGLIGIBLE) & (second > NEGLIGIBLE):
            rotate(rows, p, q, 0, *_turn(first, second, shared))
            return False
        return True

    _sweep(len(rows), settle)


@unchecked
def diagonalize(matrix: Vector) -> None:
    """Leaves a symmetric matrix's eigenvalues on its diagonal. Further columns ride along."""

    def settle(p: int, q: int) -> bool:
        first, second, shared = matrix[p, p], matrix[q, q], matrix[p, q]
        if shared * shared <= EPSILON * EPSILON * abs(first * second) + NEGLIGIBLE:
            return True
        cosine, sine = _turn(first, second, shared)
        rotate(matrix, p, q, 0, cosine, sine)
        rotate(matrix[:, : len(matrix)].T, p, q, 0, cosine, sine)
        matrix[p, q] = matrix[q, p] = 0
        return False

    _sweep(len(matrix), settle)


@unchecked
def lengths_of(rows: Vector, width: int) -> Vector:
    lengths = np.empty(len(rows), np.float64)
    for k in range(len(rows)):
        lengths[k] = np.sqrt(overlap(rows, k, k, width))
    return lengths


@unchecked
def descending(values: Vector) -> Vector:
    """Sorts in place. There are few values, and this is far less code to inline than `np.sort`."""
    for q in range(len(values)):
        for p in range(q):
            values[p], values[q] = np.maximum(values[p], values[q]), np.minimum(values[p], values[q])
    return values
