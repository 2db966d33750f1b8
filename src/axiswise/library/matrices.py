"""Diagonals and triangles, and matrices made from a vector."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from axiswise.frontend import arrays
from axiswise.frontend.primitives import (
    Number,
    Vector,
    as_primitive,
    select,
    tabulate,
    unsupported,
)
from axiswise.frontend.registry import implements, unchecked
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Array, Value
from axiswise.library.arguments import as_integer
from axiswise.library.creation import checked_shape
from axiswise.types import Kind


@as_primitive
def _main_diagonal(t: Tracer, a: Array) -> Value:
    return replace(a, shape=(t.op("min", *a.shape),), strides=(t.op("add", *a.strides),))


@as_primitive
def _read_only(t: Tracer, a: Array) -> Value:
    return replace(a, read_only=arrays.READ_ONLY)


def _diagonal(matrix: Vector, offset: int) -> Vector:
    if matrix.ndim != 2:
        unsupported("a diagonal of an array that is not 2-D")
    return _main_diagonal(matrix[max(-offset, 0) :, max(offset, 0) :])


@implements(np.diagonal, np.ndarray.diagonal, kinds=Kind.NUMBER)
def diagonal(a: Any, offset: int = 0) -> Vector:
    return _read_only(_diagonal(np.asarray(a), int(offset)))


@implements(np.trace, np.ndarray.trace, kinds=Kind.ARITHMETIC)
def trace(a: Any, offset: int = 0) -> Number:
    return np.sum(diagonal(a, offset))


@implements(np.diag, kinds=Kind.NUMBER)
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
        raise ValueError
    count = len(points) if N is None else N
    matrix = np.empty((len(points), count), np.result_type(points.dtype, np.int64))
    for i, point in enumerate(points):
        power = matrix.dtype.type(1)
        for j in range(count):
            matrix[i, j if increasing else count - 1 - j] = power
            power *= matrix.dtype.type(point)
    return matrix


@implements(np.eye, kinds=Kind.ARITHMETIC)
@unchecked
def eye(N: int, M: int | None = None, k: int = 0, dtype: Any = float) -> Vector:
    diagonal = operator.index(k)
    return tabulate(
        checked_shape((N, N if M is None else M)), lambda i, j: np.dtype(dtype).type(j - i == diagonal)
    )


@implements(np.identity, kinds=Kind.ARITHMETIC)
def identity(n: int, dtype: Any = None) -> Vector:
    return eye(n, dtype=dtype)


@implements(np.triu_indices)
def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Vector, Vector]:
    return _band(n, n if m is None else m, operator.index(k), None)


@implements(np.tril_indices)
def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Vector, Vector]:
    return _band(n, n if m is None else m, None, operator.index(k))


@unchecked
def _band(n: int, m: int, lowest: int | None, highest: int | None) -> tuple[Vector, Vector]:
    """The rows and columns of a matrix's elements between two diagonals."""
    height, width = checked_shape((max(operator.index(n), 0), max(operator.index(m), 0)))
    # Limited to the diagonals that exist, so that nothing below can overflow.
    first = -height if lowest is None else max(-height, min(lowest, width))
    last = width if highest is None else max(-height, min(highest, width))

    def columns_of(row: int) -> range:
        return range(max(row + first, 0), min(row + last + 1, width))

    count = 0
    for row in range(height):
        count += len(columns_of(row))
    rows, columns = np.empty(count, np.intp), np.empty(count, np.intp)
    position = 0
    for row in range(height):
        for column in columns_of(row):
            rows[position], columns[position] = row, column
            position += 1
    return rows, columns


@implements(np.tri)
@unchecked
def tri(N: int, M: int | None = None, k: int = 0, dtype: Any = float) -> Vector:
    shape = checked_shape((max(as_integer(N), 0), max(as_integer(N if M is None else M), 0)))
    highest = as_integer(k)
    return tabulate(shape, lambda i, j: np.dtype(dtype).type(j - i <= highest))


@unchecked
def _triangle(m: Any, keeps: Callable[[int], bool]) -> Vector:
    """`keeps` is asked about the number of each element's diagonal."""
    a = np.asarray(m)
    if a.ndim < 2:
        unsupported("a triangle of an array with fewer than two dimensions")
    return tabulate(a.shape, lambda *index: select(keeps(index[-1] - index[-2]), a[index], a.dtype.type(0)))


@implements(np.tril, kinds=Kind.NUMBER)
def tril(m: Any, k: int = 0) -> Vector:
    return _triangle(m, lambda number: number <= as_integer(k))


@implements(np.triu, kinds=Kind.NUMBER)
def triu(m: Any, k: int = 0) -> Vector:
    return _triangle(m, lambda number: number >= as_integer(k))


@implements(np.fill_diagonal, kinds=Kind.NUMBER)
def fill_diagonal(a: Vector, val: Number) -> None:
    if np.ndim(val):
        unsupported("`np.fill_diagonal` with an array of values", "assign to a[i, i], for i = np.arange(n)")
    _diagonal(a, 0)[:] = val


@implements(np.diag_indices)
def diag_indices(n: int) -> tuple[Vector, Vector]:
    places = np.arange(n)
    return places, places
