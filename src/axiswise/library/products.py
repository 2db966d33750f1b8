"""Products of vectors and small matrices."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, tabulate, unsupported
from axiswise.frontend.registry import implements, static, unchecked
from axiswise.library.creation import checked_shape
from axiswise.library.matrix_rows import multiply_into, suits_row_blocks
from axiswise.types import Kind, is_half


@static
def accumulator_type(dtype: Any) -> Any:
    """The type in which products are formed and added."""
    return np.dtype(np.float32) if is_half(dtype) else dtype


@unchecked
def sum_of_products(a: Vector, b: Vector) -> Number:
    """For two 1-D arrays of one length."""
    dtype = np.result_type(a, b)
    wide = accumulator_type(dtype).type
    products = tabulate(len(a), lambda i: wide(a[i]) * wide(b[i]))
    return np.any(products) if dtype == np.bool_ else dtype.type(np.sum(products, dtype=wide) + 0)


@unchecked
def _row_products(a: Vector, b: Vector, b_rows: Vector) -> Any:
    """Each row of `a` times each of `b_rows`, which is `b` or its transpose. A vector is one row."""
    if a.ndim not in (1, 2) or b.ndim not in (1, 2):
        unsupported("a matrix product of other than 1-D and 2-D arrays")
    if a.shape[-1] != b_rows.shape[-1]:
        raise ValueError
    if a.ndim == b.ndim == 1:
        return sum_of_products(a, b)
    out = np.empty(checked_shape(a.shape[:-1] + b_rows.shape[:-1]), np.result_type(a, b))
    if out.ndim == 1 and suits_row_blocks(*(pair := (a, b) if a.ndim == 2 else (b_rows, a))):
        multiply_into(out, *pair)
        return out
    for i in range(len(out)):
        if out.ndim == 2 and suits_row_blocks(b_rows, a[i]):
            multiply_into(out[i], b_rows, a[i])
        elif out.ndim == 1:
            out[i] = sum_of_products(a[i], b) if a.ndim == 2 else sum_of_products(a, b_rows[i])
        else:
            for j in range(len(b_rows)):
                out[i, j] = sum_of_products(a[i], b_rows[j])
    return out


def _factor(a: Any) -> Vector:
    if isinstance(a, (list, tuple)) and len(a) == 0:  # It would take the other factor's dtype.
        unsupported("a product with an empty list", "make it an array")
    return np.asarray(a)


@implements(np.dot, np.ndarray.dot, kinds=Kind.ARITHMETIC)
def dot(a: Any, b: Any) -> Any:
    x, y = _factor(a), _factor(b)
    if x.ndim == 0 or y.ndim == 0:
        unsupported("`np.dot` with a scalar", "use `*`")
    return _row_products(x, y, y.T)


@implements(np.inner, kinds=Kind.ARITHMETIC)
def inner(a: Any, b: Any, /) -> Any:
    x, y = _factor(a), _factor(b)
    return _row_products(x, y, y)


@implements(np.matmul, np.linalg.matmul, kinds=Kind.ARITHMETIC)
def matmul(x1: Any, x2: Any, /) -> Any:
    x, y = np.asarray(x1), np.asarray(x2)
    return _row_products(x, y, y.T)


@implements(np.vdot, kinds=Kind.ARITHMETIC)
def vdot(a: Any, b: Any, /) -> Number:
    x, y = _factor(a).reshape(-1), _factor(b).reshape(-1)
    return _row_products(x.conj(), y, y)


@implements(np.vecdot, np.linalg.vecdot, kinds=Kind.ARITHMETIC)
def vecdot(x1: Any, x2: Any, /) -> Any:
    x, y = np.asarray(x1), np.asarray(x2)
    if x.ndim > 1 and y.ndim > 1:
        unsupported("`np.vecdot` of two matrices", "use `(a * b).sum(axis=-1)`")
    return _row_products(x.conj(), y, y)


def _with_ranks(x: Vector, y: Vector, ranks: tuple[int, int]) -> Vector:
    if (x.ndim, y.ndim) != ranks:
        unsupported("a product of stacks of matrices and vectors")
    return _row_products(x, y, y.T)


if hasattr(np, "matvec"):  # From NumPy 2.2.

    @implements(np.matvec, kinds=Kind.ARITHMETIC)
    def matvec(x1: Any, x2: Any, /) -> Vector:
        return _with_ranks(np.asarray(x1), np.asarray(x2), (2, 1))

    @implements(np.vecmat)
    def vecmat(x1: Any, x2: Any, /) -> Vector:
        return _with_ranks(np.asarray(x1), np.asarray(x2), (1, 2))


@implements(np.outer, kinds=Kind.ARITHMETIC)
def outer(a: Any, b: Any) -> Vector:
    return np.reshape(a, -1)[:, None] * np.reshape(b, -1)


@implements(np.kron, kinds=Kind.ARITHMETIC)
def kron(a: Any, b: Any) -> Vector:
    x, y = np.asarray(a), np.asarray(b)
    if x.ndim == y.ndim == 1:
        return outer(x, y).reshape(len(x) * len(y))
    if x.ndim != 2 or y.ndim != 2:
        unsupported("`np.kron` of anything but two vectors or two matrices")
    return (x[:, None, :, None] * y[:, None, :]).reshape(len(x) * len(y), x.shape[1] * y.shape[1])


@implements(np.cross, kinds=Kind.ARITHMETIC)
@unchecked
def cross(a: Any, b: Any) -> Vector:
    u, v = np.asarray(a), np.asarray(b)
    if (u.shape[-1] == 2) | (v.shape[-1] == 2):
        unsupported("`np.cross` of 2-vectors", "write `a[0] * b[1] - a[1] * b[0]`")
    if (u.shape[-1] != 3) | (v.shape[-1] != 3):
        raise ValueError
    parts = [u[..., i] * v[..., j] - u[..., j] * v[..., i] for i, j in ((1, 2), (2, 0), (0, 1))]
    out = np.empty((*parts[0].shape, 3), parts[0].dtype)
    for i, part in enumerate(parts):
        out[..., i] = part
    return out
