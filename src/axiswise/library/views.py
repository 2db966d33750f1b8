"""Views that reorder, add, drop or repeat axes."""

import operator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view as numpy_sliding_window_view

from axiswise.frontend import arrays, numbers
from axiswise.frontend.dtypes import known
from axiswise.frontend.primitives import (
    Vector,
    as_primitive,
    is_constant,
    pinned,
    primitive,
    rarely,
    unsupported,
)
from axiswise.frontend.registry import implements, static
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Array, Value
from axiswise.ir import nodes as ir
from axiswise.library.along import checked_axis
from axiswise.library.arguments import as_integer, replaced, unrolled
from axiswise.library.creation import checked_shape, lengths_argument
from axiswise.types import Kind


@as_primitive
def section(t: Tracer, a: Array, axis: Value, start: Value, length: Value) -> Value:
    """A view of `length` elements along a checked `axis`. They must all lie within `a`."""
    at = known(axis)
    offset = t.op("add", a.offset, t.op("mul", numbers.as_index(t, start), a.strides[at]))
    return replace(a, offset=offset, shape=replaced(a.shape, at, numbers.as_index(t, length)))


@as_primitive
def _rearranged(t: Tracer, a: Array, axes: Value) -> Value:
    """A view with the given axes of `a`, and a new one for each None. Those left out must have length 1."""
    shape = tuple(ir.ONE if axis is None else a.shape[axis] for axis in known(axes))
    strides = tuple(ir.ZERO if axis is None else a.strides[axis] for axis in known(axes))
    view = replace(a, shape=shape, strides=strides)
    return view if shape else arrays.load(t, view, ())


@static
def _checked_axes(axes: Any, rank: int) -> tuple[int, ...]:
    return normalize_axis_tuple(range(rank) if axes is None else axes, rank)


@static
def _reversal(axes: tuple[int, ...], rank: int) -> tuple[slice, ...]:
    return tuple(slice(None, None, -1 if axis in axes else None) for axis in range(rank))


@implements(np.flip, kinds=Kind.NUMBER)
def flip(m: Any, axis: Any = None) -> Vector:
    m = np.asarray(m)
    return m[_reversal(_checked_axes(pinned(axis, "an axis"), m.ndim), m.ndim)]


@implements(np.flipud, kinds=Kind.NUMBER)
def flipud(m: Any) -> Vector:
    return flip(m, 0)


@implements(np.fliplr, kinds=Kind.NUMBER)
def fliplr(m: Any) -> Vector:
    return flip(m, 1)


@static
def _order_after(move: Any, rank: int, first: Any, second: Any) -> tuple[int, ...]:
    """NumPy moves the axes of an empty array whose lengths are their own numbers."""
    return tuple(move(np.empty(range(rank)), first, second).shape)


@implements(np.moveaxis, kinds=Kind.NUMBER)
def moveaxis(a: Vector, source: Any, destination: Any) -> Vector:
    return _rearranged(_with_axes(a), _order_after(np.moveaxis, np.ndim(a), source, destination))


@implements(np.swapaxes, np.ndarray.swapaxes, kinds=Kind.NUMBER)
def swapaxes(a: Vector, axis1: int, axis2: int) -> Vector:
    return _rearranged(_with_axes(a), _order_after(np.swapaxes, np.ndim(a), axis1, axis2))


@implements(np.matrix_transpose, np.ndarray.mT, kinds=Kind.NUMBER)
def matrix_transpose(x: Vector, /) -> Vector:
    if np.ndim(x) < 2:
        raise ValueError
    return swapaxes(x, -1, -2)


@static
def _permutation(axes: Any, rank: int) -> tuple[int, ...]:
    return tuple(np.empty(range(rank)).transpose(axes).shape)


@implements(np.transpose, kinds=Kind.NUMBER)
def transpose(a: Any, axes: Any = None) -> Vector:
    if axes is None:
        return np.asarray(a).T
    return _rearranged(_with_axes(a), _permutation(unrolled(*axes), np.ndim(a)))


@implements(np.ndarray.transpose, kinds=Kind.NUMBER)
def transpose_method(a: Vector, *axes: Any) -> Vector:
    if len(axes) == 1 and not np.isscalar(axes[0]):
        return transpose(a, axes[0])
    return transpose(a, axes if axes else None)


@implements(np.rot90, kinds=Kind.NUMBER)
def rot90(m: Any, k: int = 1) -> Vector:
    if np.ndim(m) < 2:
        raise ValueError
    turns = as_integer(k) % 4
    if turns % 2:
        return flip(swapaxes(m, 0, 1), 0) if turns == 1 else flip(swapaxes(m, 0, 1), 1)
    return flip(m, (0, 1)) if turns else np.asarray(m)


def _with_axes(a: Any) -> Vector:
    if np.ndim(a) == 0:
        unsupported("an axis of a scalar")
    return np.asarray(a)


@static
def _with_new_axes(axes: Any, rank: int) -> tuple[int | None, ...]:
    total = rank + np.size(axes)
    new, old = normalize_axis_tuple(axes, total), iter(range(rank))
    return tuple(None if axis in new else next(old) for axis in range(total))


@implements(np.expand_dims, kinds=Kind.NUMBER)
def expand_dims(a: Any, axis: Any) -> Vector:
    return _rearranged(np.atleast_1d(a), _with_new_axes(pinned(axis, "an axis"), np.ndim(a)))


@implements(np.atleast_2d, kinds=Kind.NUMBER)
def atleast_2d(a: Any) -> Vector:
    return np.atleast_1d(a)[None] if np.ndim(a) < 2 else np.asarray(a)


@implements(np.squeeze, np.ndarray.squeeze, kinds=Kind.NUMBER)
def squeeze(a: Any, axis: Any = None) -> Vector:
    a = np.asarray(a)
    if a.ndim == 0 and axis is None:
        return a
    candidates, kept = _checked_axes(pinned(axis, "an axis"), _with_axes(a).ndim), []
    for number, length in enumerate(a.shape):
        if number in candidates and axis is not None:
            if length != 1:
                raise ValueError
        elif axis is not None or not is_constant(length) or length != 1:
            if axis is None and rarely(f"a squeeze of axis {number} of {a.ndim}", length == 1):
                return squeeze(squeeze(a, number))
            kept.append(number)
    return _rearranged(a, tuple(kept))


@implements(np.ascontiguousarray, kinds=Kind.NUMBER)
def ascontiguousarray(a: Any, dtype: Any = None) -> Vector:
    """Like `ravel`, it is a view for some layouts and a copy for others."""
    array = np.atleast_1d(np.asarray(a, dtype))
    return np.ravel(array) if array.ndim == 1 else np.ravel(array).reshape(array.shape)


@as_primitive
def _windows(t: Tracer, a: Array, axis: Value, count: Value, width: Value) -> Value:
    at = known(axis)
    shape = (*replaced(a.shape, at, numbers.as_index(t, count)), numbers.as_index(t, width))
    return replace(a, shape=shape, strides=(*a.strides, a.strides[at]), read_only=arrays.READ_ONLY)


@implements(numpy_sliding_window_view, kinds=Kind.NUMBER)
def sliding_window_view(x: Any, window_shape: Any, axis: Any = None) -> Vector:
    x = np.asarray(x)
    widths: Any = (window_shape,) if np.isscalar(window_shape) else window_shape
    if (axis is None and x.ndim != 1) or len(widths) != 1:
        unsupported("a sliding window over several axes", "slide along one axis at a time")
    width = operator.index(widths[0])
    axis = checked_axis(0 if axis is None else axis, x.ndim)
    if not 0 <= width <= x.shape[axis]:
        raise ValueError
    width = primitive("max", width, 0)
    view = _windows(x, axis, primitive("max", x.shape[axis] - width + 1, 0), width)
    checked_shape(view.shape)  # A copy of it must have a size that fits.
    return view


@as_primitive
def _stretched(t: Tracer, a: Array, shape: Value) -> Value:
    return replace(arrays.broadcast_to(t, a, lengths_argument(t, shape)), read_only=arrays.READ_ONLY)


@implements(np.broadcast_to, kinds=Kind.NUMBER)
def broadcast_to(array: Any, shape: Any) -> Vector:
    return _stretched(np.atleast_1d(array), checked_shape(shape))
