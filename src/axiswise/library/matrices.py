"""Diagonals, and matrices made from a vector."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from axiswise.frontend import arrays
from axiswise.frontend.primitives import Number, Vector, as_primitive, unsupported
from axiswise.frontend.registry import implements
from axiswise.frontend.values import Array, Value

if TYPE_CHECKING:
    from axiswise.frontend.tracer import Tracer


@as_primitive
def _main_diagonal(t: "Tracer", a: Array) -> Value:
    return replace(a, shape=(t.op("min", *a.shape),), strides=(t.op("add", *a.strides),))


@as_primitive
def _read_only(t: "Tracer", a: Array) -> Value:
    return replace(a, read_only=arrays.READ_ONLY)


def _diagonal(matrix: Vector, offset: int) -> Vector:
    if matrix.ndim != 2:
        unsupported("a diagonal of an array that is not 2-D")
    return _main_diagonal(matrix[max(-offset, 0) :, max(offset, 0) :])


@implements(np.diagonal, np.ndarray.diagonal)
def diagonal(a: Any, offset: int = 0) -> Vector:
    return _read_only(_diagonal(np.asarray(a), int(offset)))


@implements(np.trace, np.ndarray.trace)
def trace(a: Any, offset: int = 0) -> Number:
    return np.sum(diagonal(a, offset))


@implements(np.diag)
def diag(v: Any, k: int = 0) -> Vector:
    values = np.asarray(v)
    if values.ndim != 1:
        return diagonal(values, k)
    size = len(values) + abs(k)
    matrix = np.zeros((size, size), values.dtype)
    _diagonal(matrix, int(k))[:] = values
    return matrix


@implements(np.vander)
def vander(x: Any, N: int | None = None, increasing: bool = False) -> Vector:
    points = np.asarray(x)
    if points.ndim != 1:
        raise ValueError("x must be a one-dimensional array or sequence.")
    count = len(points) if N is None else N
    matrix = np.empty((len(points), count), np.result_type(points.dtype, np.int64))
    for i, point in enumerate(points):
        power = matrix.dtype.type(1)
        for j in range(count):
            matrix[i, j if increasing else count - 1 - j] = power
            power *= matrix.dtype.type(point)
    return matrix
