"""Means and variances. They round where NumPy rounds, so they have its bits whenever the sums do."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, map_elements, unsupported
from axiswise.frontend.registry import implements, static
from axiswise.library.along import checked_axis, count_along, reduce_along, with_last_axis_at
from axiswise.library.complex.parts import squared_size
from axiswise.library.reductions import mask_for
from axiswise.types import (
    Kind,
    is_complex,
    is_integer_or_bool,
    is_numpy_inexact,
    is_time,
    real_dtype,
)


@static
def _default_dtype(source: Any) -> Any:
    return np.dtype(np.float64) if is_integer_or_bool(source) else source


def float_dtype(a: Vector, dtype: Any) -> Any:
    """The dtype of a mean or a variance of `a`."""
    if dtype is None:
        return _default_dtype(a.dtype)
    if not is_numpy_inexact(np.dtype(dtype)) or is_complex(np.dtype(dtype)) != is_complex(a.dtype):
        unsupported("a mean or a variance with a `dtype` of another kind")
    return np.dtype(dtype)


def divided(total: Any, count: Any, dtype: Any) -> Any:
    """In float64, which holds any count exactly."""
    return np.asarray(
        np.divide(total, count, dtype=np.complex128 if is_complex(dtype) else np.float64), dtype
    )


def _count(a: Vector, axis: Any, keepdims: Any, where: Any) -> Any:
    if where is True:
        return count_along(a, axis)
    return np.sum(mask_for(a, where), axis, keepdims=keepdims)


@implements(np.mean, np.ndarray.mean, kinds=Kind.NUMBER)
def mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False, where: Any = True) -> Any:
    a = np.asarray(a)
    if is_time(a.dtype) and dtype is None:
        return np.sum(a, axis, keepdims=keepdims, where=where) / _count(a, axis, keepdims, where)
    result = working = float_dtype(a, dtype)
    if dtype is None and a.itemsize <= 2:
        # Integers add up exactly.
        working = np.dtype(np.int64 if is_integer_or_bool(a.dtype) else np.float32)
    total = np.sum(a, axis, working, keepdims=keepdims, where=where)
    return divided(total, _count(a, axis, keepdims, where), result)


def _fiber_variance(x: Vector, dtype: Any, ddof: Number) -> Number:
    center = divided(np.sum(x, None, dtype), len(x), dtype)
    squares = np.sum(squared_size(x - center), None, real_dtype(dtype))
    return divided(squares, np.maximum(len(x) - ddof, 0), real_dtype(dtype))


def _masked_variance(a: Vector, axis: Any, dtype: Any, ddof: Number, keepdims: Any, where: Any) -> Any:
    total = np.sum(a, axis, dtype, keepdims=True, where=where)
    center = divided(total, _count(a, axis, True, where), dtype)
    squares = np.sum(np.square(a - center), axis, dtype, keepdims=keepdims, where=where)
    return divided(squares, np.maximum(_count(a, axis, keepdims, where) - ddof, 0), dtype)


@implements(np.var, np.ndarray.var, kinds=Kind.ARITHMETIC)
def var(
    a: Any, axis: Any = None, dtype: Any = None, *, ddof: Number = 0, keepdims: Any = False, where: Any = True
) -> Any:
    a = np.asarray(a)
    result = float_dtype(a, dtype)
    if is_complex(result) and (dtype is not None or where is not True):
        unsupported("a variance of complex numbers with `dtype` or `where`")
    if where is not True:
        return _masked_variance(a, axis, result, np.float64(ddof), keepdims, where)
    return reduce_along(lambda x: _fiber_variance(x, result, np.float64(ddof)), a, axis, keepdims)


@implements(np.std, np.ndarray.std, kinds=Kind.ARITHMETIC)
def std(a: Any, axis: Any = None, dtype: Any = None, **options: Any) -> Any:
    return np.sqrt(var(a, axis, dtype, **options))


@static
def _weighted_dtype(values: Any, weights: Any) -> Any:
    return np.result_type(values, weights, *([np.float64] if is_integer_or_bool(values) else []))


def _aligned_weights(weights: Vector, a: Vector, axis: Any) -> Vector:
    """Weights have the shape of `a`, or its length along `axis`."""
    if weights.ndim == a.ndim and weights.shape == a.shape:
        return weights
    if axis is None:
        raise TypeError
    axis = checked_axis(axis, a.ndim)
    if weights.ndim != 1 or a.ndim == 1 or len(weights) != a.shape[axis]:
        raise ValueError
    return with_last_axis_at(weights[(None,) * (a.ndim - 1)], axis)


@implements(np.average, kinds=Kind.ARITHMETIC)
def average(
    a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: Any = False
) -> Any:
    a = np.asarray(a)
    if weights is None:
        result = mean(a, axis, keepdims=keepdims)
        scale = result.dtype.type(a.size / result.size)
    else:
        weights = _aligned_weights(np.asarray(weights), a, axis)
        dtype = _weighted_dtype(a.dtype, weights.dtype)
        scale = np.sum(weights, axis, dtype, keepdims=keepdims)
        if np.any(scale == 0) if scale.ndim else scale == 0:
            raise ZeroDivisionError
        result = np.sum(np.multiply(a, weights, dtype=dtype), axis, keepdims=keepdims) / scale
    return (result, map_elements(lambda total, _: total, scale, result)) if returned else result
