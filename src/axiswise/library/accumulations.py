"""A ufunc's `accumulate`, and the functions that are other names for it."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Vector, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.along import checked_axis, map_along
from axiswise.library.arguments import replaced
from axiswise.library.reductions import result_dtype
from axiswise.types import Kind


@unchecked
def _running(ufunc: np.ufunc, x: Vector) -> Vector:
    results, result = np.empty(len(x), x.dtype), x.dtype.type(0)
    for i in range(len(x)):
        value = x[i]
        result = value if i == 0 else ufunc(result, value)
        results[i] = result
    return results


def _accumulate(ufunc: np.ufunc, a: Vector, axis: Any, dtype: Any, out: Any) -> Vector:
    result = result_dtype("accumulate", ufunc, a.dtype, dtype, 1, 0)
    results = map_along(lambda x: _running(ufunc, x), np.asarray(a, result), axis)
    if out is None:
        return results
    if not isinstance(out, np.ndarray) or out.dtype != result or out.ndim != results.ndim:
        unsupported("accumulating into an `out` of another dtype or rank", "assign the result")
    if out.shape != results.shape:
        unsupported("accumulating into an `out` of another shape")
    out[...] = results
    return out


@implements(np.ufunc.accumulate, kinds=Kind.NUMBER)
def accumulate(ufunc: np.ufunc, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None) -> Vector:
    a = np.asarray(array)
    result_dtype("accumulate", ufunc, a.dtype, dtype, a.ndim, axis)  # Refuses a scalar, and several axes.
    return _accumulate(ufunc, a, axis, dtype, out)


@implements(np.cumsum, np.ndarray.cumsum, kinds=Kind.NUMBER)
def cumsum(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Vector:
    return _accumulate(np.add, np.asarray(a), axis, dtype, out)


@implements(np.cumprod, np.ndarray.cumprod, kinds=Kind.ARITHMETIC)
def cumprod(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Vector:
    return _accumulate(np.multiply, np.asarray(a), axis, dtype, out)


def _cumulative(ufunc: np.ufunc, x: Any, axis: Any, dtype: Any, include_initial: bool) -> Vector:
    a = np.atleast_1d(x)
    if axis is None and a.ndim > 1:
        raise ValueError
    axis = checked_axis(0 if axis is None else axis, a.ndim)
    results = _accumulate(ufunc, a, axis, dtype, None)
    if not include_initial:
        return results
    return np.concatenate((np.full(replaced(a.shape, axis, 1), ufunc.identity, results.dtype), results), axis)


if hasattr(np, "cumulative_sum"):  # From NumPy 2.1.

    @implements(np.cumulative_sum, kinds=Kind.NUMBER)
    def cumulative_sum(
        x: Any, /, *, axis: Any = None, dtype: Any = None, include_initial: bool = False
    ) -> Vector:
        return _cumulative(np.add, x, axis, dtype, include_initial)

    @implements(np.cumulative_prod, kinds=Kind.ARITHMETIC)
    def cumulative_prod(
        x: Any, /, *, axis: Any = None, dtype: Any = None, include_initial: bool = False
    ) -> Vector:
        return _cumulative(np.multiply, x, axis, dtype, include_initial)
