"""Choosing, limiting and comparing values, element by element."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, map_elements, rarely, select, unsupported
from axiswise.frontend.registry import implements, static
from axiswise.library.along import flattened
from axiswise.library.fancy_indexing import write_where
from axiswise.library.views import unrolled

_ABSENT = object()


def as_operand(value: Any) -> Any:
    """As `np.asarray`, but a Python number stays one, so that it adopts the other operands' type."""
    return value if np.isscalar(value) else np.asarray(value)


def _as_choice(value: Any, dtype: Any) -> Any:
    """NumPy's versions differ on whether a Python int that does not fit wraps or raises."""
    if isinstance(value, int) and dtype.kind in "iu":
        if rarely("where", (value < _extreme(dtype, -1)) | (value > _extreme(dtype, 1))):
            unsupported("a choice of a Python int that the array's dtype cannot hold", "widen the array")
    return np.asarray(value, dtype)


@static
def _extreme(dtype: Any, sign: int) -> Number:
    if dtype.kind not in "iu":
        return sign * np.inf
    return np.iinfo(dtype).max if sign > 0 else np.iinfo(dtype).min


@implements(np.where)
def where(condition: Any, /, *choices: Any) -> Any:
    if len(choices) == 0:
        return np.nonzero(condition)
    if len(choices) == 1:
        raise ValueError("either both or neither of x and y should be given")
    yes, no = choices
    yes, no = as_operand(yes), as_operand(no)
    dtype = np.result_type(yes, no)
    return map_elements(select, np.asarray(condition), _as_choice(yes, dtype), _as_choice(no, dtype))


@implements(np.select)
def select_(condlist: Any, choicelist: Any, default: Any = 0) -> Vector:
    if len(condlist) != len(choicelist):
        raise ValueError("list of cases must be same length as list of conditions")
    if len(condlist) == 0:
        raise ValueError("select with an empty condition list is not possible")
    conditions = [np.asarray(condition) for condition in unrolled(*condlist)]
    choices = [as_operand(choice) for choice in unrolled(*choicelist)]
    dtype = np.result_type(*choices, as_operand(default))
    for number, condition in enumerate(conditions):
        if condition.dtype != np.bool_:
            raise TypeError(f"invalid entry {number} in condlist: should be boolean ndarray")
    result = _as_choice(default, dtype)
    for condition, choice in zip(conditions[::-1], choices[::-1]):
        result = map_elements(select, condition, _as_choice(choice, dtype), result)
    return result


@implements(np.clip)
def clip(
    a: Any,
    a_min: Any = _ABSENT,
    a_max: Any = _ABSENT,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> Any:
    if a_min is _ABSENT and a_max is _ABSENT:
        return clip_method(a, min, max, out)
    if a_min is _ABSENT or a_max is _ABSENT or min is not None or max is not None:
        unsupported("`np.clip` with these bounds", "give both, with None for an open side")
    return clip_method(a, a_min, a_max, out)


@implements(np.ndarray.clip)
def clip_method(a: Any, min: Any = None, max: Any = None, out: Any = None) -> Any:
    a = np.asarray(a)
    if min is None and max is None:
        return np.positive(a, out=out)
    bounds = [as_operand(bound) for bound in (min, max) if bound is not None]
    dtype = np.result_type(a, *bounds)
    if min is None:
        return np.minimum(a, _bound(max, 1, a.dtype, dtype), out=out)
    if max is None:
        return np.maximum(a, _bound(min, -1, a.dtype, dtype), out=out)
    if dtype.kind == "V":
        unsupported("`clip` of bfloat16", "use np.minimum and np.maximum")
    low, high = _bound(min, -1, a.dtype, dtype), _bound(max, 1, a.dtype, dtype)
    # NumPy has two loops, which differ in the zero that a tie between 0.0 and -0.0 gives.
    keeps_ties = dtype == np.float16 or low.ndim == high.ndim == 0
    clipped = map_elements(_clip_keeping_ties if keeps_ties else _clip, np.asarray(a, dtype), low, high)
    if out is None:
        return clipped
    _require_castable(clipped, out)
    out[...] = clipped
    return out


def _bound(value: Any, sign: int, source: Any, dtype: Any) -> Any:
    """A Python int beyond what the array can hold leaves that side open."""
    if type(value) is int and source.kind in "iu":
        if value >= _extreme(source, 1) if sign > 0 else value <= _extreme(source, -1):
            return dtype.type(_extreme(dtype, sign))
    return np.asarray(value, dtype)


def _clip(x: Number, low: Number, high: Number) -> Number:
    return np.minimum(np.maximum(x, low), high)


def _clip_keeping_ties(x: Number, low: Number, high: Number) -> Number:
    raised = select((x < low) | (low != low), low, x)
    return select((raised > high) | (high != high), high, raised)


@implements(np.nan_to_num)
def nan_to_num(x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    x = np.asarray(x)
    if x.dtype.kind != "f":
        return x.copy() if copy else x
    largest = np.finfo(x.dtype).max
    fills = (nan, largest if posinf is None else posinf, -largest if neginf is None else neginf)
    for fill in fills:
        if not np.isscalar(fill):
            unsupported("`np.nan_to_num` with an array to fill from", "use np.where")
    finite = map_elements(_finite, x, *[np.asarray(fill, x.dtype) for fill in fills])
    if copy or x.ndim == 0:
        return finite
    x[...] = finite
    return x


def _finite(x: Number, nan: Number, above: Number, below: Number) -> Number:
    return select(x != x, nan, select(x == np.inf, above, select(x == -np.inf, below, x)))


@implements(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> Any:
    a, b = as_operand(a), as_operand(b)
    b = float(b) if type(b) in (bool, int, float) else np.asarray(b, np.result_type(b, 1.0))
    within = np.less_equal(abs(a - b), as_operand(atol) + as_operand(rtol) * abs(b))
    close = (within & np.isfinite(b)) | (a == b)
    return close | (np.isnan(a) & np.isnan(b)) if equal_nan else close


@implements(np.allclose)
def allclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> bool:
    return all(flattened(isclose(a, b, rtol, atol, equal_nan)))


@implements(np.array_equal)
def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    a, b = np.asarray(a1), np.asarray(a2)
    if a.ndim != b.ndim:
        return False
    for first, second in zip(a.shape, b.shape):
        if first != second:
            return False
    return all(flattened((a == b) | ((a != a) & (b != b)) if equal_nan else a == b))


@implements("masked ufunc")
def masked_ufunc(ufunc: Any, args: tuple[Any, ...], where: Any, out: Any = None, dtype: Any = None) -> Any:
    """Computes every element and keeps the wanted ones. Without `out` the others are unspecified."""
    result, mask = ufunc(*args, dtype=dtype), _as_mask(where)
    if isinstance(result, tuple) or (ufunc is np.power and result.dtype.kind == "i"):
        unsupported("`where` with this ufunc", "use np.where")  # A masked-out integer power must not raise.
    if out is None:
        return np.where(mask, result, result)
    _require_castable(result, out)
    write_where(out, mask, np.asarray(result, out.dtype))
    return out


@implements(np.copyto)
def copyto(dst: Vector, src: Any, *, where: Any = True) -> None:
    _require_castable(as_operand(src), dst)
    write_where(dst, _as_mask(where), np.asarray(src, dst.dtype))


def _as_mask(where: Any) -> Any:
    mask = np.asarray(where)
    if mask.dtype != np.bool_:
        unsupported("a `where` that is not boolean", "compare it with 0")
    return mask


def _require_castable(result: Any, out: Any) -> None:
    if not isinstance(out, np.ndarray):
        unsupported("an `out` that is not an array")
    is_weak = type(result) in (int, float)
    if not np.can_cast(
        np.result_type(result, out) if is_weak else np.result_type(result), out.dtype, "same_kind"
    ):
        unsupported("an `out` of another kind of number than the result")
