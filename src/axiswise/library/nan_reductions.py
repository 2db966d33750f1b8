"""The reductions that skip NaNs. As in NumPy, most put a harmless value in their place."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, map_elements, select, unsupported
from axiswise.frontend.registry import implements
from axiswise.library.along import reduce_along
from axiswise.library.arguments import ABSENT
from axiswise.library.moments import divided, float_dtype
from axiswise.library.reductions import mask_for, reduce
from axiswise.types import Kind, is_bfloat16, is_numpy_float, is_numpy_inexact


def _replaced(a: Any, filler: float) -> Vector:
    a = np.asarray(a)
    return (
        map_elements(lambda value: select(value != value, filler, value), a)
        if is_numpy_inexact(a.dtype)
        else a
    )


@implements(np.nansum, kinds=Kind.NUMBER)
def nansum(a: Any, axis: Any = None, dtype: Any = None, **options: Any) -> Any:
    return np.sum(_replaced(a, 0.0), axis, dtype, **options)


@implements(np.nanprod, kinds=Kind.ARITHMETIC)
def nanprod(a: Any, axis: Any = None, dtype: Any = None, **options: Any) -> Any:
    return np.prod(_replaced(a, 1.0), axis, dtype, **options)


@implements(np.nancumsum, kinds=Kind.NUMBER)
def nancumsum(a: Any, axis: Any = None, dtype: Any = None) -> Vector:
    return np.cumsum(_replaced(a, 0.0), axis, dtype)


@implements(np.nancumprod, kinds=Kind.ARITHMETIC)
def nancumprod(a: Any, axis: Any = None, dtype: Any = None) -> Vector:
    return np.cumprod(_replaced(a, 1.0), axis, dtype)


def _nan_extreme(ufunc: np.ufunc, a: Any, axis: Any, keepdims: Any, initial: Any) -> Any:
    # For what is not an array, NumPy has other rules in these two cases.
    if not isinstance(a, np.ndarray) and (initial is not ABSENT or is_bfloat16(np.asarray(a).dtype)):
        unsupported("np.nanmax or np.nanmin of a list, with `initial` or of bfloat16", "make it an array")
    return reduce(ufunc, a, axis, keepdims=keepdims, initial=initial)


@implements(np.nanmax, kinds=Kind.ORDERED)
def nanmax(a: Any, axis: Any = None, *, keepdims: Any = False, initial: Any = ABSENT) -> Any:
    return _nan_extreme(np.fmax, a, axis, keepdims, initial)


@implements(np.nanmin, kinds=Kind.ORDERED)
def nanmin(a: Any, axis: Any = None, *, keepdims: Any = False, initial: Any = ABSENT) -> Any:
    return _nan_extreme(np.fmin, a, axis, keepdims, initial)


def _without_nans(a: Any, axis: Any, filler: float) -> Vector:
    a = np.asarray(a)
    if is_numpy_float(a.dtype) and a.size and np.any(np.all(a != a, axis)):
        raise ValueError
    return _replaced(a, filler)


@implements(np.nanargmax, kinds=Kind.ORDERED)
def nanargmax(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return np.argmax(_without_nans(a, axis, -np.inf), axis, keepdims=keepdims)


@implements(np.nanargmin, kinds=Kind.ORDERED)
def nanargmin(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return np.argmin(_without_nans(a, axis, np.inf), axis, keepdims=keepdims)


def _over(total: Number, count: Number, dtype: Any) -> Number:
    """NaN unless the count is positive. As in NumPy, that raises no floating-point flag."""
    return divided(total, select(count > 0, np.float64(count), np.nan), dtype)


@implements(np.nanmean, kinds=Kind.NUMBER)
def nanmean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False, where: Any = True) -> Any:
    a = np.asarray(a)
    if not is_numpy_inexact(a.dtype):
        return np.mean(a, axis, dtype, keepdims=keepdims, where=where)
    if where is not True:
        return np.mean(a, axis, float_dtype(a, dtype), keepdims=keepdims, where=mask_for(a, where) & (a == a))
    result = float_dtype(a, dtype)
    return reduce_along(lambda x: _over(nansum(x, None, result), np.sum(x == x), result), a, axis, keepdims)


def _fiber_variance(x: Vector, dtype: Any, ddof: Number) -> Number:
    count = np.sum(x == x)
    center = _over(nansum(x, None, dtype), count, dtype)
    squares = map_elements(
        lambda value: select(value != value, 0, np.square(x.dtype.type(value - center))), x
    )
    return _over(np.sum(squares, None, dtype), count - ddof, dtype)


@implements(np.nanvar)
def nanvar(
    a: Any, axis: Any = None, dtype: Any = None, *, ddof: Number = 0, keepdims: Any = False, where: Any = True
) -> Any:
    a = np.asarray(a)
    if not is_numpy_float(a.dtype):
        return np.var(a, axis, dtype, ddof=ddof, keepdims=keepdims, where=where)
    if where is not True:
        kept = mask_for(a, where) & (a == a)
        variance = np.var(a, axis, dtype, ddof=ddof, keepdims=keepdims, where=kept)
        return np.where(np.sum(kept, axis, keepdims=keepdims) <= ddof, np.nan, variance)
    result = float_dtype(a, dtype)
    return reduce_along(lambda x: _fiber_variance(x, result, np.float64(ddof)), a, axis, keepdims)


@implements(np.nanstd)
def nanstd(a: Any, axis: Any = None, dtype: Any = None, **options: Any) -> Any:
    return np.sqrt(nanvar(a, axis, dtype, **options))
