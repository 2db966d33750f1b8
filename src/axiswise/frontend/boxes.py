"""0-d arrays that the function writes, and `out=`.

A 0-d array is just a `Scalar`, until one is written. Then the function is traced again, and each that it
makes is a `Box`: one element of memory, which is read wherever a number is wanted.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import arrays
from axiswise.frontend.builder import Misspeculation
from axiswise.frontend.values import NONE, Array, Box, Scalar, Tuple, Value, is_none
from axiswise.ir import nodes as ir
from axiswise.ir.types import PTR

if TYPE_CHECKING:
    from axiswise.frontend.tracer import Tracer

WRITTEN = "a written 0-d array"
_VIEWED = "a write into a 0-d array of which NumPy may have made a view"
_CONVERT = {"asarray", "asanyarray"}
_MAKE_NEW = {"array", "astype", "copy", "piecewise", "select", "where"}
_MAKE_NEW |= {name + ending for name in ("empty", "full", "ones", "zeros") for ending in ("", "_like")}
# NumPy's functions that give a 0-d array and not a scalar: always, or unless given a NumPy scalar.
_MAKE_ARRAYS = (
    (_MAKE_NEW - {"astype"}) | _CONVERT | {"apply_along_axis", "broadcast_to", "cov", "isin", "require"}
)
_KEEP_RANK = {"T", "astype", "conj", "conjugate", "copy", "real", "reshape", "squeeze", "transpose", "view"}
# With an `out` of the result's own dtype and shape, these only copy their result there.
_REDUCTIONS = {"argmax", "argmin", "max", "mean", "median", "min", "percentile", "prod", "quantile", "std"}
_REDUCTIONS |= {"sum", "var"}
_COPY_OUT = _REDUCTIONS | {f"nan{name}" for name in _REDUCTIONS} | {"all", "amax", "amin", "any", "ptp"}
_COPY_OUT |= {"accumulate", "around", "concatenate", "reduce", "round", "take"}

Call = Callable[[Sequence[Value], dict[str, Value]], Value]


def has_no_axes(value: Value) -> bool:
    return isinstance(value, Box) or (isinstance(value, Scalar) and value.zero_dimensional)


def element_of(array: Array) -> Box:
    """For a view with no axes."""
    return Box(replace(array, shape=(ir.ONE,), strides=(ir.ONE,)))


def memory_of(t: "Tracer", value: Value) -> Array:
    """A 0-d array's element as a 1-D array, to write into."""
    if isinstance(value, Box):
        return value.memory
    if WRITTEN not in t.refuted:
        raise Misspeculation(WRITTEN)
    raise Unsupported("a write into this 0-d array", "write into a copy")


def call(t: "Tracer", function: Any, run: Call, args: Sequence[Value], keywords: dict[str, Value]) -> Value:
    """`run(args, keywords)`, which is the user's call of one of NumPy's functions."""
    name, is_ufunc = getattr(function, "__name__", ""), isinstance(function, np.ufunc)
    if is_ufunc and len(args) == function.nin + 1 and "out" not in keywords and has_no_axes(args[-1]):
        if function in (np.maximum, np.minimum):
            raise Unsupported(f"`{name}` with a third argument", "name it `out`")
        args, keywords = args[:-1], keywords | {"out": args[-1]}
    out = keywords.get("out", NONE)
    if name == "fill" and len(args) == 2 and has_no_axes(args[0]):
        return run([memory_of(t, args[0]), t.unboxed(args[1])], keywords)
    boxes = [it for it in (*args, *keywords.values()) if isinstance(it, Box) and it is not out]
    given, named = [*map(t.unboxed, args)], {key: t.unboxed(it) for key, it in keywords.items()}
    if is_ufunc and has_no_axes(out):
        if not all(isinstance(it, Scalar) for it in (*given, named.get("where", named["out"]))):
            raise Unsupported("a 0-d `out` beside arrays")
        run(given, named | {"out": memory_of(t, out)})
        return out
    if name in _COPY_OUT and "out" in named:
        del named["out"]
        return run(given, named) if is_none(out) else _copied_into(t, out, run(given, named))
    result = _ranked(function, run(given, named), given)
    is_new = is_ufunc or (name in _MAKE_NEW and "copy" not in named)
    if name in _CONVERT and args and isinstance(result, Scalar):
        if has_no_axes(args[0]) and isinstance(given[0], Scalar) and given[0].dtype == result.dtype:
            return args[0]
        is_new = isinstance(given[0], Scalar)
    if is_new and WRITTEN in t.refuted and isinstance(result, Scalar) and result.zero_dimensional:
        return Box(arrays.tabulate(t, (ir.ONE,), lambda _: result))
    return result if is_new or not boxes else _maybe_a_view(t, result, boxes)


def _ranked(function: Any, result: Value, args: Sequence[Value]) -> Value:
    """Says whether a number stands for a 0-d array."""
    if not isinstance(result, Scalar) or result.python:
        return result
    name = getattr(function, "__name__", "")
    first = args[0] if name in _KEEP_RANK and args else None
    keeps = isinstance(first, Scalar) and (first.python or first.zero_dimensional)
    makes = name in _MAKE_ARRAYS and not hasattr(function, "__objclass__")
    return replace(result, zero_dimensional=keeps or makes)


def _maybe_a_view(t: "Tracer", result: Value, boxes: Sequence[Box]) -> Value:
    """A copy serves for a view of a box for as long as neither is written."""
    if isinstance(result, Tuple):
        return replace(result, items=tuple(_maybe_a_view(t, it, boxes) for it in result.items))
    if isinstance(result, Array) or has_no_axes(result):
        t.copied.update({t.emit("once", PTR, box.memory.pointer): (t.line, _VIEWED) for box in boxes})
    return replace(result, read_only=_VIEWED) if isinstance(result, Array) else result


def _copied_into(t: "Tracer", out: Value, result: Value) -> Value:
    target = memory_of(t, out) if has_no_axes(out) else out
    if not (isinstance(target, Array) and isinstance(result, Scalar if has_no_axes(out) else Array)):
        raise Unsupported("an `out` of another rank than the result")
    assert isinstance(result, (Scalar, Array))
    shape = result.shape if isinstance(result, Array) else target.shape
    if result.dtype != target.dtype or len(shape) != len(target.shape):
        raise Unsupported("an `out` of another dtype or rank than the result")
    t.fail_if(t.any_of(t.op("ne", a, b) for a, b in zip(shape, target.shape)))
    arrays.overwrite(t, target, result)
    return out
