"""A Series, DataArray, tensor or masked array from outside, where its library answers as an ndarray would.

It stays a `Captured` object, which no other part of the compiler takes for an array. So whatever is not
listed here exits, and Python gets the object itself.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import masked, numbers
from axiswise.frontend.registry import Native
from axiswise.frontend.sites import Cause
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import (
    Array,
    Captured,
    Choice,
    Held,
    Partial,
    Scalar,
    Slice,
    Static,
    Tuple,
    Value,
    is_none,
    options_of,
)
from axiswise.interop.containers import bare_data, holder_of
from axiswise.types import is_bool, is_float, is_integer, is_time

BUILT_INS = (len, abs, float, int, isinstance, type, hasattr, getattr)  # Like NumPy's, they go to `operate`.
# These convert their arguments to ndarrays before anything else.
CONVERTING = {"array", "asarray", "convolve", "corrcoef", "correlate", "cov", "dot", "inner", "interp"}
CONVERTING |= {"digitize", "isin", "len", "outer", "polyfit", "polyval", "searchsorted", "vdot", "where"}
KEEPING = {"average", "diff", "median", "percentile", "quantile", "sort"}  # Likewise, but for subclasses.
_OPERATORS = {"+", "-", "*", "/", "**", "<", "<=", ">", ">=", "==", "!="}
_UFUNCS = {"add", "subtract", "multiply", "divide", "absolute", "negative", "square", "sqrt", "exp", "log"}
_UFUNCS |= {"cos", "sin", "radians", "deg2rad", "minimum", "maximum", "abs"}
_REDUCTIONS = {"sum", "mean", "min", "max"}
_TO_NUMPY = {"pandas": ("values", "to_numpy"), "xarray": ("values", "to_numpy"), "torch": ("", "numpy")}
_TO_NUMPY |= {"masked": ("data", "")}
# The only uses of dates and durations, for which each library has its own scalars and rules.
_ON_TIMES = {"array", "asarray", "diff", "len", "ndim", "shape", "size", "to_numpy", "values"}


def held(t: Tracer, value: Value, use: str = "") -> Held | None:
    if isinstance(value, Captured) and (library := holder_of(value.kind)):
        data = t.captures.follow(value.source, bare_data, None)
        is_usable = isinstance(data, (Array, Scalar)) and (use in _ON_TIMES or not is_time(data.dtype))
        return Held(cast(Array | Scalar, data), library, value.source) if is_usable else None
    return value if isinstance(value, Held) else None


def _refusal(construct: str, holder: Held) -> Unsupported:
    attribute, method = _TO_NUMPY[holder.library]
    way = f".{attribute}" if attribute else f".{method}()"
    return Unsupported(f"{construct} on a {holder.library} array", f"use its `{way}`")


def operate(t: Tracer, name: str, run: Callable[..., Value], *args: Value) -> Value:
    """`run(*args)`, which is the user's call of the operator or of the function of this `name`."""
    if any(isinstance(it, Choice) for it in args) and any(
        held(t, it) or (t.has_masks and isinstance(it, Array)) for arg in args for it in options_of(arg)
    ):
        return t.dispatch(args, partial(operate, t, name, run))
    found = [held(t, it, name) for it in args]
    if not (holders := list(filter(None, found))) or name in masked.TYPE_TESTS:
        return masked.operate(t, name, args, run)
    first, bare = holders[0], [it.data if it else arg for it, arg in zip(found, args)]
    if name in CONVERTING or (name in KEEPING and first.library != "masked"):
        return run(*bare)
    are_vectors = all(isinstance(it, Array) and len(it.shape) == 1 for it in bare)
    if name == "@" and first.library == "pandas" and len(holders) == 1 and are_vectors:
        return run(*bare)
    if name in _REDUCTIONS and len(args) == 1 and first.library != "torch":
        return _reduced(t, name, first)
    if not any(isinstance(it.data, Array) for it in holders):
        return run(*(_number(it) if it else arg for it, arg in zip(found, args)))
    is_elementwise = name in _OPERATORS or name in _UFUNCS or (name == "@" and first.library == "torch")
    is_lined_up = all(it.source == first.source or it.library == first.library == "torch" for it in holders)
    if not (is_elementwise and is_lined_up and all(isinstance(it, (Array, Scalar)) for it in bare)):
        raise _refusal(f"`{name}`", first)
    result, own = cast(Array | Scalar, run(*bare)), cast(Array, first.data)
    if first.library in ("pandas", "masked") and (own.dtype.itemsize < 8 or is_bool(own.dtype)):
        raise _refusal(f"`{name}` in {own.dtype}", first)  # Each promotes scalars in its own way.
    if first.library != "torch":  # It broadcasts as NumPy does.
        if not isinstance(result, Array) or len(result.shape) != len(own.shape):
            raise _refusal("broadcasting", first)
        for mine, its in zip(own.shape, result.shape):
            t.exit_if(t.op("ne", mine, its), Cause.UNSUPPORTED, "broadcasting of a labelled array")
    if first.library == "masked" and is_float(result.dtype):
        masked.exit_unless_all(t, t.invoke(np.isfinite, result))
    return replace(first, data=result) if isinstance(result, Array) else result


def _reduced(t: Tracer, name: str, holder: Held) -> Value:
    """A reduction of all its values. One that gives NaN exits, since the library may have skipped that."""
    if holder.library == "masked" and name == "mean" and holder.data.dtype.itemsize < 8:
        raise _refusal(f"`mean` in {holder.data.dtype}", holder)
    result = cast(Scalar, t.invoke(getattr(np, name), holder.data))
    if is_float(result.dtype):
        t.exit_if(
            t.op("ne", result.value, result.value), Cause.UNSUPPORTED, f"NaN in {holder.library}' `{name}`"
        )
    return replace(_number(replace(holder, data=result)), zero_dimensional=False)


def _number(holder: Held) -> Scalar:
    """What is added in place to a 0-d DataArray takes its dtype, which only 64 bits make safe."""
    number = cast(Scalar, holder.data)
    if holder.library == "xarray" and number.dtype.itemsize < 8 and not is_bool(number.dtype):
        raise _refusal(f"a number of {number.dtype}", holder)
    return replace(number, zero_dimensional=number.zero_dimensional or holder.library in ("xarray", "torch"))


def attribute(t: Tracer, holder: Held, name: str, of_array: Callable[[Value], Value]) -> Value:
    converts, method = _TO_NUMPY[holder.library]
    if name in ("shape", "ndim") or (name == "size" and holder.library != "torch"):
        return of_array(holder.data)
    if name == converts:
        return holder.data

    def call_method(t: Tracer, holder: Held, *args: Value, **keywords: Value) -> Value:
        if args or keywords:
            raise _refusal(f"`.{name}` with arguments", holder)
        return holder.data if name == method else _reduced(t, name, holder)

    if name in (method, *_REDUCTIONS) or (name in ("std", "var") and holder.library == "xarray"):
        return Partial(Static(Native(call_method)), (holder,))
    raise _refusal(f"`.{name}`", holder)


def item(t: Tracer, holder: Held, key: Value, of_array: Callable[[Value], Value]) -> Value:
    """By whole numbers. Those are a Series' labels, which count from 0 only by default."""
    keys = key.items if isinstance(key, Tuple) else (key,)
    if holder.library == "torch":
        keys = tuple(it for it in keys if not (isinstance(it, Slice) and is_none(it.step)))
    is_gather = holder.library == "torch" and isinstance(key, Array) and key.dtype != np.uint8
    if not (is_gather or all(isinstance(it, Scalar) and is_integer(it.dtype) for it in keys)):
        raise _refusal("this index", holder)
    if holder.library == "pandas":
        if not t.captures.assume(holder.source, _counts_from_zero):
            raise _refusal("a look-up by label", holder)
        t.fail_if(t.op("lt", numbers.as_index(t, key), 0))
    found = cast(Array | Scalar, of_array(holder.data))
    if isinstance(found, Array) and holder.library != "torch":
        raise _refusal("a row", holder)
    return replace(holder, data=found) if isinstance(found, Array) else _number(replace(holder, data=found))


def element(t: Tracer, holder: Held, found: Value) -> Value:
    """What a loop over it gives, where one over its data has `found` this."""
    if not isinstance(found, Scalar):
        raise _refusal("a loop over rows", holder)
    return numbers.to_python(t, found) if holder.library == "pandas" else _number(replace(holder, data=found))


def _counts_from_zero(series: Any) -> bool:
    index = series.index
    return type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1)
