"""NumPy's reductions, by the steps that NumPy takes, so that they round where it rounds."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.graph import elementwise, views
from axiswise.graph.elementwise import cast, mask_for, squared_size, ufunc
from axiswise.graph.nodes import Node, as_node, whole
from axiswise.graph.reductions import count_along, reduce
from axiswise.types import (
    DType,
    is_complex,
    is_float,
    is_half,
    is_inexact,
    is_numpy_inexact,
    is_time,
    native,
    real_dtype,
)

_SINGLE, _DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
_IDEMPOTENT = (np.maximum, np.minimum, np.fmax, np.fmin)


def total(
    function: np.ufunc,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    *,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Node:
    """As `ufunc.reduce`, but over all axes by default."""
    if initial is None and where is True:
        return reduce(function, a, axis, dtype, keepdims=keepdims)
    a = as_node(a)
    if isinstance(initial, Node) or 0 in a.shape or (initial is not None and function is np.multiply):
        raise Unsupported("this use of `initial` or `where` on an expression")
    # A reduction of nothing gives `initial` in the result's dtype, or else the identity or NumPy's error.
    options: Any = {"where": False} if initial is None else {"initial": initial}
    start = function.reduce(np.empty(0, a.dtype), dtype=dtype, **options)
    if where is not True:
        neutral = whole(start) if function in _IDEMPOTENT else _identity(function, start.dtype)
        a = elementwise.where(mask_for(where, a.shape), cast(a, start.dtype), neutral)
    result = reduce(function, a, axis, start.dtype.type, keepdims=keepdims)
    return result if initial is None else ufunc(function, whole(start), result)


@cache
def _identity(function: np.ufunc, dtype: DType) -> Node:
    """Always the same node, so that a plan can tell that two sums are one."""
    return whole(function.reduce(np.empty(0, dtype), 0, dtype.type))


def _float_dtype(a: Node, dtype: Any) -> DType:
    if dtype is None:
        return native(a.dtype) if is_inexact(native(a.dtype)) else _DOUBLE
    if not is_float(np.dtype(dtype)) or is_complex(a.dtype):
        raise Unsupported("a mean or a variance with a `dtype` that is not a float, or of complex numbers")
    return np.dtype(dtype)  # type: ignore[no-any-return]


def _widened(dtype: DType) -> DType:
    return _SINGLE if is_half(dtype) else dtype


def _average(
    a: Node, axis: Any, dtype: DType, keepdims: bool, where: Any, ddof: float = 0, none: float = 0
) -> Node:
    """The division is in float64, which holds any count exactly. `none` stands for a count of 0 or less."""
    if where is True:
        count: Any = float(max(count_along(a, views.checked_axes(a, axis)) - ddof, 0))
    else:
        count = count_nonzero(mask_for(where, a.shape), axis, keepdims=keepdims)
        count = ufunc(np.subtract, count, ddof) if ddof else count
        count = elementwise.where(ufunc(np.greater, count, 0), count, none) if ddof or none else count
    sums = total(np.add, a, axis, dtype, keepdims=keepdims, where=where)
    return cast(ufunc(np.divide, cast(sums, np.promote_types(sums.dtype, _DOUBLE)), count), dtype)


def mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, where: Any = True) -> Node:
    if is_time((a := as_node(a)).dtype):
        if where is not True or dtype is not None:
            raise Unsupported("a mean of times with `where` or `dtype`")
        count = count_along(a, views.checked_axes(a, axis))
        return ufunc(np.divide, reduce(np.add, a, axis, keepdims=keepdims), count)
    result = _float_dtype(a, dtype)
    return cast(_average(a, axis, _widened(result), keepdims, where), result)


def var(
    a: Any, axis: Any = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False, where: Any = True
) -> Node:
    return _variance(as_node(a), axis, dtype, ddof, keepdims, where, none=0)


def _variance(a: Node, axis: Any, dtype: Any, ddof: float, keepdims: bool, where: Any, none: float) -> Node:
    working = _widened(result := _float_dtype(a, dtype))
    squares = squared_size(ufunc(np.subtract, a, _average(a, axis, working, True, where, none=none)))
    return cast(_average(squares, axis, real_dtype(working), keepdims, where, ddof, none), real_dtype(result))


def std(
    a: Any, axis: Any = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False, where: Any = True
) -> Node:
    return ufunc(np.sqrt, var(a, axis, dtype, ddof=ddof, keepdims=keepdims, where=where))


def _known(a: Node) -> Any:
    """A `where` that skips NaN. As in NumPy, only its own floats have any."""
    return ufunc(np.equal, a, a) if is_numpy_inexact(a.dtype) else True


def skipping_nan(
    statistic: Callable[..., Node], a: Node, axis: Any = None, dtype: Any = None, *, keepdims: bool = False
) -> Node:
    return statistic(a, axis, dtype, keepdims=keepdims, where=_known(a))


def nanmean(a: Node, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Node:
    """Unlike `mean`, it raises no floating-point flag where there are no values."""
    if is_time(a.dtype):
        return mean(a, axis, dtype, keepdims=keepdims)
    result = _float_dtype(a, dtype)
    return cast(_average(a, axis, _widened(result), keepdims, _known(a), none=np.nan), result)


def nanvar(a: Node, axis: Any = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Node:
    """Unlike `var`, it is NaN wherever `ddof` leaves no degrees of freedom."""
    return _variance(a, axis, dtype, ddof, keepdims, _known(a), none=np.nan)


def nanstd(a: Node, axis: Any = None, dtype: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Node:
    return ufunc(np.sqrt, nanvar(a, axis, dtype, ddof=ddof, keepdims=keepdims))


def ptp(a: Any, axis: Any = None, *, keepdims: bool = False) -> Node:
    ends = [reduce(function, a, axis, keepdims=keepdims) for function in (np.maximum, np.minimum)]
    return ufunc(np.subtract, *ends)


def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Node:
    return reduce(np.add, cast(as_node(a), np.dtype(bool)), axis, np.intp, keepdims=keepdims)


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Node:  # noqa: A002
    """As `np.linalg.norm`, which takes one axis as vectors and two as matrices."""
    axes = views.checked_axes(x := as_node(x), axis)
    if (axis is None and ord is None) or (len(axes) == 2 and ord in (None, "fro", "f")):
        return vector_norm(x, axis=axes, keepdims=keepdims)
    if len(axes) not in (1, 2):
        raise ValueError(f"Improper number of dimensions to norm: axes {axes} of shape {x.shape}")
    if len(axes) == 1:
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=2 if ord is None else ord)
    if ord not in (1, -1, np.inf, -np.inf) or 0 in x.shape:
        raise Unsupported(f"the matrix norm of order {ord!r} on an expression")
    summed, compared = axes if abs(ord) == 1 else axes[::-1]
    sums = vector_norm(x, axis=summed, keepdims=True, ord=1)
    result = reduce(np.maximum if ord > 0 else np.minimum, sums, compared, keepdims=True)
    return result if keepdims else views.squeeze(result, axes)


def vector_norm(x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Node:  # noqa: A002
    if isinstance(ord, str):
        raise ValueError(f"Invalid norm order {ord!r} for vectors")
    x = as_node(x)
    dtype = native(x.dtype) if is_numpy_inexact(x.dtype) else _DOUBLE
    x = cast(cast(x, dtype), _widened(dtype))
    sizes = ufunc(np.absolute, x)

    def summed(terms: Node) -> Node:
        return reduce(np.add, terms, axis, sizes.dtype, keepdims=keepdims)

    if ord == 2:
        result = ufunc(np.sqrt, summed(squared_size(x)))
    elif abs(ord) == np.inf:
        if 0 in x.shape:
            raise Unsupported("this norm of an empty expression")
        result = reduce(np.maximum if ord > 0 else np.minimum, sizes, axis, keepdims=keepdims)
    elif ord in (0, 1):
        result = summed(sizes if ord else ufunc(np.not_equal, x, 0))
    else:
        result = ufunc(np.power, summed(ufunc(np.power, sizes, float(ord))), 1 / float(ord))
    return cast(result, real_dtype(dtype))
