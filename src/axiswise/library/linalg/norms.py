"""`np.linalg.norm`"""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, pinned, unsupported
from axiswise.frontend.registry import implements
from axiswise.library.complex.parts import squared_size
from axiswise.library.products import sum_of_products
from axiswise.numpy_release import EMPTY_NORM_IS_ZERO
from axiswise.types import Kind, is_complex, is_numpy_inexact


@implements(np.linalg.norm, kinds=Kind.ARITHMETIC)
def norm(x: Any, ord: Any = None, axis: int | None = None, keepdims: bool = False) -> Any:
    values, order = np.asarray(x), pinned(ord, "the order of a norm")
    if not is_numpy_inexact(values.dtype):
        values = values.astype(np.float64)
    if axis is None and (order is None or (order, values.ndim) in ((2, 1), ("fro", 2))):
        flat = values if values.ndim == 1 else values.reshape(-1)
        length = np.sqrt(
            np.sum(squared_size(flat)) if is_complex(flat.dtype) else sum_of_products(flat, flat)
        )
        return np.full((1,) * values.ndim, length) if keepdims else length
    if isinstance(order, str) or isinstance(axis, tuple) or (axis is None and values.ndim != 1):
        return _matrix_norm(values, order, axis, keepdims)
    return _vector_norm(abs(values), order, axis, keepdims)


def _vector_norm(sizes: Vector, order: Number, axis: int | None, keepdims: bool) -> Any:
    if order is None or order == 2:
        return np.sqrt(np.sum(sizes * sizes, axis=axis, keepdims=keepdims))
    if order == np.inf:
        if not EMPTY_NORM_IS_ZERO:
            return np.max(sizes, axis=axis, keepdims=keepdims)
        return np.max(sizes, axis=axis, keepdims=keepdims, initial=0)
    if order == -np.inf:
        return np.min(sizes, axis=axis, keepdims=keepdims)
    if order == 0:
        return np.sum((sizes != 0).astype(sizes.dtype), axis=axis, keepdims=keepdims)
    if order == 1:
        return np.sum(sizes, axis=axis, keepdims=keepdims)
    exponent = sizes.dtype.type(order)
    return np.sum(sizes**exponent, axis=axis, keepdims=keepdims) ** (1 / exponent)


def _matrix_norm(matrix: Vector, order: Any, axis: Any, keepdims: bool) -> Number:
    if matrix.ndim != 2 or axis is not None or keepdims or order not in (1, 2, np.inf, "nuc"):
        unsupported("this matrix norm")
    if order in (2, "nuc"):
        return np.linalg.svdvals(matrix)[0] if order == 2 else np.sum(np.linalg.svdvals(matrix))
    return _vector_norm(np.sum(abs(matrix), axis=0 if order == 1 else 1), np.inf, None, False)
