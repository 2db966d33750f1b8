"""A ufunc's `reduce` and `outer`, and the functions that are other names for them."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, map_elements, select, unsupported
from axiswise.frontend.registry import implements, static, unchecked
from axiswise.library.along import count_along, reduce_along
from axiswise.library.arguments import ABSENT, as_operand
from axiswise.library.creation import as_element
from axiswise.library.extremes import float_extreme
from axiswise.library.summation import pairwise_sum
from axiswise.numpy_release import COUNT_TYPE, OUTER_KEEPS_SCALARS_WEAK
from axiswise.types import Kind, is_bfloat16, is_complex, is_integer_or_bool, is_time

_EXTREMES = (np.maximum, np.minimum, np.fmax, np.fmin)

# NumPy itself says what type a reduction has, where it starts, and which calls are errors.


@static
def result_dtype(method: str, ufunc: np.ufunc, source: Any, dtype: Any, rank: int, axis: Any) -> Any:
    with np.errstate(all="ignore"):
        return getattr(ufunc, method)(np.ones((1,) * rank, source), axis, dtype).dtype


@static
def _identity(ufunc: np.ufunc, dtype: Any) -> Any:
    try:
        return ufunc.reduce(np.empty(0, dtype), dtype=dtype.type)
    except ValueError:
        return None


@static
def _working_dtype(ufunc: np.ufunc, dtype: Any) -> Any:
    """16-bit floats add in float32. NumPy does the rest of float16's arithmetic reductions so too."""
    is_arithmetic = ufunc in (np.add, np.subtract, np.multiply, np.divide)
    widens = is_arithmetic if dtype == np.float16 else ufunc is np.add and is_bfloat16(dtype)
    return np.dtype(np.float32) if widens else dtype


@static
def _routine(ufunc: np.ufunc, dtype: Any) -> str:
    if is_integer_or_bool(dtype) or is_time(dtype):
        return "fold"
    if ufunc is np.add:
        return "sum"
    return "extreme" if ufunc in _EXTREMES and not is_complex(dtype) else "fold"


@unchecked
def _fold(ufunc: np.ufunc, x: Vector, start: Number | None) -> Number:
    """Reduces one fiber, which is not empty unless there is a `start`."""
    if _routine(ufunc, x.dtype) == "sum":
        return start + pairwise_sum(x)
    if _routine(ufunc, x.dtype) == "extreme":
        return float_extreme(ufunc, x, start)
    result = x[0] if start is None else start
    for i in range(1 if start is None else 0, len(x)):
        result = ufunc(result, x[i])
    return result


@implements(np.ufunc.reduce, kinds=Kind.NUMBER)
def reduce(
    ufunc: np.ufunc,
    array: Any,
    axis: Any = 0,
    dtype: Any = None,
    *,
    keepdims: Any = False,
    initial: Any = ABSENT,
    where: Any = True,
) -> Any:
    a = np.asarray(array)
    count = count_along(a, axis)
    result = result_dtype("reduce", ufunc, a.dtype, dtype, a.ndim, axis)
    working = _working_dtype(ufunc, result)
    if initial is ABSENT:
        start = _identity(ufunc, result)
    elif initial is None or np.ndim(initial):
        unsupported("an `initial` that is not a number")
    else:
        start = as_element(initial, result)
    a = np.asarray(np.asarray(a, result), working)
    if where is not True:
        a = _masked(ufunc, a, where, start)
    if start is None and count == 0:
        raise ValueError
    start = None if start is None else working.type(start)
    return reduce_along(lambda x: result.type(_fold(ufunc, x, start)), a, axis, keepdims)


def _masked(ufunc: np.ufunc, a: Vector, where: Any, start: Number | None) -> Vector:
    """`a`, with a value that changes nothing in the places that `where` leaves out."""
    if ufunc in _EXTREMES:
        neutral = start
    else:
        neutral = _identity(ufunc, a.dtype)
    if neutral is None:
        unsupported("`where` in a reduction that has no identity", "index with the mask instead")
    return map_elements(lambda keep, value: select(keep, value, neutral), mask_for(a, where), a)


def mask_for(a: Vector, where: Any) -> Vector:
    """A reduction's `where`, in the shape of `a`."""
    mask = np.asarray(where)
    if mask.dtype != np.bool_ or mask.ndim > a.ndim or a.ndim == 0:
        unsupported("a `where` that is not a mask for the array")
    for have, want in zip(mask.shape[::-1], a.shape[::-1]):
        if have != want and have != 1:
            raise ValueError
    return map_elements(lambda keep, _: keep, mask, a)


@implements(np.ufunc.outer, kinds=Kind.NUMBER)
def outer(ufunc: np.ufunc, a: Any, b: Any, /, *, dtype: Any = None) -> Any:
    a, b = (as_operand(a), as_operand(b)) if OUTER_KEEPS_SCALARS_WEAK else (np.asarray(a), np.asarray(b))
    return ufunc(a[(...,) + (None,) * np.ndim(b)] if np.ndim(a) else a, b, dtype=dtype)


@implements(np.sum, np.ndarray.sum, kinds=Kind.NUMBER)
def sum_(a: Any, axis: Any = None, dtype: Any = None, **options: Any) -> Any:
    return reduce(np.add, a, axis, dtype, **options)


@implements(np.prod, np.ndarray.prod, kinds=Kind.ARITHMETIC)
def prod(a: Any, axis: Any = None, dtype: Any = None, **options: Any) -> Any:
    return reduce(np.multiply, a, axis, dtype, **options)


@implements(np.max, np.amax, np.ndarray.max, kinds=Kind.NUMBER)
def max_(a: Any, axis: Any = None, *, keepdims: Any = False, initial: Any = ABSENT, where: Any = True) -> Any:
    return reduce(np.maximum, a, axis, keepdims=keepdims, initial=initial, where=where)


@implements(np.min, np.amin, np.ndarray.min, kinds=Kind.NUMBER)
def min_(a: Any, axis: Any = None, *, keepdims: Any = False, initial: Any = ABSENT, where: Any = True) -> Any:
    return reduce(np.minimum, a, axis, keepdims=keepdims, initial=initial, where=where)


@implements(np.ptp, kinds=Kind.NUMBER)
def ptp(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    a = np.asarray(a)
    return np.subtract(max_(a, axis, keepdims=keepdims), min_(a, axis, keepdims=keepdims))


@implements(np.any, np.ndarray.any, kinds=Kind.NUMBER)
def any_(a: Any, axis: Any = None, *, keepdims: Any = False, where: Any = True) -> Any:
    return reduce(np.logical_or, a, axis, np.bool_, keepdims=keepdims, where=where)


@implements(np.all, np.ndarray.all, kinds=Kind.NUMBER)
def all_(a: Any, axis: Any = None, *, keepdims: Any = False, where: Any = True) -> Any:
    return reduce(np.logical_and, a, axis, np.bool_, keepdims=keepdims, where=where)


@implements(np.count_nonzero, kinds=Kind.NUMBER)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    count = reduce(np.add, np.asarray(np.asarray(a), np.bool_), axis, np.intp, keepdims=keepdims)
    return COUNT_TYPE(count) if axis is None and not keepdims else count
