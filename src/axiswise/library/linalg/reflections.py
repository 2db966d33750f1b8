"""`np.linalg.qr`, by Householder's reflections in float64, with the signs that LAPACK gives."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, select, tabulate, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.creation import checked_shape
from axiswise.library.linalg.rotations import in_range
from axiswise.library.linalg.systems import WORST_CONDITION, named_result, solution_type


@implements(np.linalg.qr)
def qr(a: Any, mode: str = "reduced") -> Any:
    if mode not in ("reduced", "complete", "r"):
        unsupported("this `mode` of `np.linalg.qr`")
    matrix, dtype = in_range(a), solution_type(a)
    weights, is_clear = reflect(matrix)
    if not is_clear:
        unsupported("QR factors whose signs depend on rounding", "return early for such data")
    count = len(matrix) if mode == "complete" else len(weights)
    r = tabulate((count, matrix.shape[1]), lambda i, j: dtype.type(select(i <= j, matrix[i, j], 0)))
    if mode == "r":
        return r
    return named_result("qr", basis(matrix, weights, count).astype(dtype), r)


@unchecked
def reflect(matrix: Vector) -> tuple[Vector, bool]:
    """Leaves R in `matrix`, above the reflections' normals. Gives their weights, and if R's signs are sure.

    A column with nothing below the diagonal is not reflected, so a rounding error there turns a sign.
    """
    height, width = matrix.shape
    weights, is_clear, is_untouched = np.zeros(min(height, width)), np.True_, np.True_
    for k in range(len(weights)):
        pivot, above, below = matrix[k, k], np.float64(0), np.float64(0)
        for i in range(k):
            above += matrix[i, k] ** 2
        for i in range(k + 1, height):
            below += matrix[i, k] ** 2
        doubtful = (above + pivot**2 + below) / WORST_CONDITION**2
        is_clear &= is_untouched | ((pivot**2 > doubtful) & ((below > doubtful) | (k + 1 == height)))
        is_untouched &= below == 0
        if below > 0:
            matrix[k, k] = image = -np.copysign(np.sqrt(pivot**2 + below), pivot)
            weights[k] = (image - pivot) / image
            for i in range(k + 1, height):
                matrix[i, k] /= pivot - image
            _apply(matrix[:, k], k, weights[k], matrix[:, k + 1 :])
    return weights, bool(is_clear)


@unchecked
def basis(reflected: Vector, weights: Vector, count: int) -> Vector:
    """The first `count` columns of Q."""
    q = tabulate(checked_shape((len(reflected), count)), lambda i, j: np.float64(i == j))
    for k in range(len(weights) - 1, -1, -1):
        _apply(reflected[:, k], k, weights[k], q[:, k:])
    return q


@unchecked
def _apply(normal: Vector, k: int, weight: Number, columns: Vector) -> None:
    """The normal is 0 before place `k` and 1 there, whatever is stored."""
    for j in range(columns.shape[1]):
        share = columns[k, j]
        for i in range(k + 1, len(normal)):
            share += normal[i] * columns[i, j]
        columns[k, j] -= weight * share
        for i in range(k + 1, len(normal)):
            columns[i, j] -= weight * share * normal[i]
