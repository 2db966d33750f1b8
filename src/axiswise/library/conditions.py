"""Choosing and limiting values, element by element."""

import functools
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, map_elements, select, unsupported
from axiswise.frontend.registry import implements, static
from axiswise.library.arguments import ABSENT, as_operand, counting, unrolled
from axiswise.library.complex.parts import from_parts
from axiswise.library.masked_writes import require_castable
from axiswise.numpy_release import CLIP_KEEPS_TIES, CLIP_TAKES_OPEN_BOUNDS
from axiswise.types import (
    Kind,
    is_bfloat16,
    is_bool,
    is_complex,
    is_integer,
    is_numpy_inexact,
    is_signed,
    real_dtype,
)


def _as_choice(value: Any, dtype: Any) -> Any:
    """NumPy's versions differ on whether a Python int that does not fit wraps or raises."""
    if isinstance(value, int) and is_integer(dtype):
        if (value < _extreme(dtype, -1)) | (value > _extreme(dtype, 1)):
            unsupported("a choice of a Python int that the array's dtype cannot hold", "widen the array")
    return np.asarray(value, dtype)


@static
def _extreme(dtype: Any, sign: int) -> Number:
    if not is_integer(dtype):
        return sign * np.inf
    return np.iinfo(dtype).max if sign > 0 else np.iinfo(dtype).min


@implements(np.where, kinds=Kind.NUMBER)
def where(condition: Any, /, *choices: Any) -> Any:
    if len(choices) == 0:
        return np.nonzero(condition)
    yes, no = choices
    yes, no = as_operand(yes), as_operand(no)
    dtype = np.result_type(yes, no)
    return map_elements(select, np.asarray(condition), _as_choice(yes, dtype), _as_choice(no, dtype))


@implements(np.select, kinds=Kind.NUMBER)
def select_(condlist: Any, choicelist: Any, default: Any = 0) -> Vector:
    if len(condlist) != len(choicelist) or len(condlist) == 0:
        raise ValueError
    conditions = [np.asarray(condition) for condition in unrolled(*condlist)]
    choices = [as_operand(choice) for choice in unrolled(*choicelist)]
    dtype = np.result_type(*choices, as_operand(default))
    for condition in conditions:
        if condition.dtype != np.bool_:
            raise TypeError
    result = _as_choice(default, dtype)
    for condition, choice in zip(conditions[::-1], choices[::-1]):
        result = map_elements(select, condition, _as_choice(choice, dtype), result)
    return result


@implements(np.choose, kinds=Kind.NUMBER)
def choose(a: Any, choices: Any) -> Any:
    picks = np.asarray(a)
    has_list = isinstance(choices, (list, tuple)) and len(choices) > 0
    if not has_list or not (is_bool(picks.dtype) or is_signed(picks.dtype)):
        unsupported("`np.choose` with anything but signed integers and a list of choices", "index an array")
    options = unrolled(*choices)
    chosen = select_([picks == number for number in counting(len(options))], options, False)
    if np.size(chosen) and np.any((picks < 0) | (picks >= len(options))):
        raise ValueError
    return chosen


@implements(np.piecewise)
def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Any:
    values, pieces = np.atleast_1d(x), unrolled(*funclist)
    conditions = unrolled(*condlist) if isinstance(condlist, (list, tuple)) else (condlist,)
    if not conditions or any([np.ndim(condition) != np.ndim(x) for condition in conditions]):
        unsupported("`np.piecewise` with conditions that do not have the rank of `x`")
    masks, count = [np.atleast_1d(np.asarray(condition, bool)) for condition in conditions], len(conditions)
    if len(pieces) == count + 1:
        masks.append(~functools.reduce(np.logical_or, masks))
    elif len(pieces) != count:
        raise ValueError
    result = np.zeros_like(values)
    for mask, piece in zip(masks, pieces):
        if not callable(piece):
            result[mask] = piece
        elif np.any(mask):
            result[mask] = piece(values[mask], *args, **kw)
    return result if np.ndim(x) else result[0]


@implements(np.clip, kinds=Kind.ORDERED)
def clip(
    a: Any,
    a_min: Any = ABSENT,
    a_max: Any = ABSENT,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> Any:
    if CLIP_TAKES_OPEN_BOUNDS and a_min is ABSENT and a_max is ABSENT:
        return clip_method(a, min, max, out)
    if a_min is ABSENT or a_max is ABSENT or min is not None or max is not None:
        unsupported("`np.clip` with these bounds", "give both, with None for an open side")
    return clip_method(a, a_min, a_max, out)


@implements(np.ndarray.clip, kinds=Kind.ORDERED)
def clip_method(a: Any, min: Any = None, max: Any = None, out: Any = None) -> Any:
    a = np.asarray(a)
    if min is None and max is None:
        if not CLIP_TAKES_OPEN_BOUNDS:
            raise ValueError
        return np.positive(a, out=out)
    bounds = [as_operand(bound) for bound in (min, max) if bound is not None]
    dtype = np.result_type(a, *bounds)
    if min is None:
        return np.minimum(a, _bound(max, 1, a.dtype, dtype), out=out)
    if max is None:
        return np.maximum(a, _bound(min, -1, a.dtype, dtype), out=out)
    if is_bfloat16(dtype):
        unsupported("`clip` of bfloat16", "use np.minimum and np.maximum")
    low, high = _bound(min, -1, a.dtype, dtype), _bound(max, 1, a.dtype, dtype)
    # NumPy has two loops, which differ in the zero that a tie between 0.0 and -0.0 gives.
    keeps_ties = dtype == np.float16 or (CLIP_KEEPS_TIES and low.ndim == high.ndim == 0)
    clipped = map_elements(_clip_keeping_ties if keeps_ties else _clip, np.asarray(a, dtype), low, high)
    if out is None:
        return clipped
    require_castable(clipped, out)
    out[...] = clipped
    return out


def _bound(value: Any, sign: int, source: Any, dtype: Any) -> Any:
    """A Python int beyond what the array can hold leaves that side open."""
    if CLIP_TAKES_OPEN_BOUNDS and type(value) is int and is_integer(source):
        if value >= _extreme(source, 1) if sign > 0 else value <= _extreme(source, -1):
            return dtype.type(_extreme(dtype, sign))
    return np.asarray(value, dtype)


def _clip(x: Number, low: Number, high: Number) -> Number:
    return np.minimum(np.maximum(x, low), high)


def _clip_keeping_ties(x: Number, low: Number, high: Number) -> Number:
    raised = select((x < low) | (low != low), low, x)
    return select((raised > high) | (high != high), high, raised)


@implements(np.nan_to_num, kinds=Kind.ARITHMETIC)
def nan_to_num(x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    x = np.asarray(x)
    if not is_numpy_inexact(x.dtype):
        return x.copy() if copy else x
    largest = np.finfo(x.dtype).max
    fills = (nan, largest if posinf is None else posinf, -largest if neginf is None else neginf)
    for fill in fills:
        if not np.isscalar(fill):
            unsupported("`np.nan_to_num` with an array to fill from", "use np.where")
    finite = map_elements(_finite, x, *[np.asarray(fill, real_dtype(x.dtype)) for fill in fills])
    if copy or x.ndim == 0:
        return finite
    x[...] = finite
    return x


def _finite(x: Number, nan: Number, above: Number, below: Number) -> Number:
    def part(it: Number) -> Number:
        return select(it != it, nan, select(it == np.inf, above, select(it == -np.inf, below, it)))

    return from_parts(part(x.real), part(x.imag)) if is_complex(x.dtype) else part(x)
