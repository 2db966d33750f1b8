"""Matrices that are laid out from vectors or blocks."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Vector, tabulate, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.creation import checked_shape


def _vector(values: Any) -> Vector:
    if np.ndim(values) != 1 or len(values) == 0:
        unsupported("a patterned matrix from other than a vector with elements")
    return np.asarray(values)


@unchecked
def _sliding(values: Vector, height: int, width: int, start: int, way: int) -> Vector:
    return tabulate(checked_shape((height, width)), lambda i, j: values[start + way * i + j])


@implements("scipy.linalg.toeplitz")
def toeplitz(c: Any, r: Any = None) -> Vector:
    column, row = _vector(c), _vector(c if r is None else r)
    return _sliding(np.concatenate((column[::-1], row[1:])), len(column), len(row), len(column) - 1, -1)


@implements("scipy.linalg.hankel")
def hankel(c: Any, r: Any = None) -> Vector:
    column = _vector(c)
    row = np.zeros_like(column) if r is None else _vector(r)
    return _sliding(np.concatenate((column, row[1:])), len(column), len(row), 0, 1)


@implements("scipy.linalg.circulant")
def circulant(c: Any) -> Vector:
    return toeplitz(c, np.roll(_vector(c)[::-1], 1))


@implements("scipy.linalg.block_diag")
def block_diag(*arrs: Any) -> Vector:
    blocks = [np.atleast_2d(block) for block in arrs]
    if not blocks or any([block.ndim != 2 for block in blocks]):
        unsupported("`block_diag` of nothing, or of stacks")
    shape = sum([len(block) for block in blocks]), sum([block.shape[1] for block in blocks])
    matrix, top, left = np.zeros(shape, np.result_type(*blocks)), 0, 0
    for block in blocks:
        bottom, right = top + len(block), left + block.shape[1]
        matrix[top:bottom, left:right], top, left = block, bottom, right
    return matrix
