"""Joining arrays into one, and splitting one into views."""

import operator
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import iteration, lists
from axiswise.frontend.dtypes import constant, known
from axiswise.frontend.primitives import Vector, as_primitive, pinned, primitive, unsupported
from axiswise.frontend.registry import implements, native, unchecked
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Packed, Slice, Value, is_none
from axiswise.ir import nodes as ir
from axiswise.library.along import checked_axis, flattened
from axiswise.library.arguments import as_operand, counting, replaced, unrolled
from axiswise.library.views import section
from axiswise.types import Kind, is_time

_MOST_PIECES = 64  # Each is a value of its own, and a loop over them is unrolled.


@unchecked
def joined(parts: Any, axis: int, dtype: Any) -> Vector:
    """`np.concatenate`, for a checked axis and parts whose other lengths agree."""
    total = 0
    for part in parts:
        total += part.shape[axis]
    result, start = np.empty(replaced(parts[0].shape, axis, total), dtype), 0
    for part in parts:
        section(result, axis, start, part.shape[axis])[...] = part
        start += part.shape[axis]
    return result


def _parts(arrays: Any) -> tuple[Any, ...]:
    if not isinstance(arrays, (tuple, list)):
        unsupported("joining something other than a list or a tuple of arrays")
    return unrolled(*arrays)


@as_primitive
def _is_packed(t: Tracer, arrays: Value) -> Value:
    """Whether it is a list of run-time length that holds tuples or 1-D arrays."""
    return constant(isinstance(arrays, lists.SEQUENCES) and isinstance(lists.contents_of(t, arrays), Packed))


def _end_to_end(rows: Any) -> Vector:
    if isinstance(rows[0], tuple):
        return np.array(rows).ravel()
    result, start = np.empty(sum(len(row) for row in rows), rows[0].dtype), 0
    for row in rows:
        result[start : start + len(row)] = row
        start += len(row)
    return result


@implements(np.concatenate, kinds=Kind.NUMBER)
def concatenate(arrays: Any, /, axis: Any = 0, *, dtype: Any = None) -> Vector:
    if _is_packed(arrays) and dtype is None and axis in (0, -1, None):
        return _end_to_end(arrays)
    if isinstance(arrays, np.ndarray) and arrays.ndim > 1 and dtype is None and axis == 0:
        if not len(arrays):
            raise ValueError
        return arrays.copy().reshape((len(arrays) * arrays.shape[1], *arrays.shape[2:]))
    if axis is None:
        return _joined_flat(_parts(arrays), dtype)
    parts = [np.asarray(part) for part in _parts(arrays)]
    if parts[0].ndim == 0:
        raise ValueError
    axis = checked_axis(axis, parts[0].ndim)
    for part in parts:
        _require_fit(parts[0], part, axis)
    return joined(parts, axis, _joined_dtype(parts, dtype))


def _require_fit(first: Vector, part: Vector, axis: int) -> None:
    if part.ndim != first.ndim:
        raise ValueError
    for other in counting(first.ndim):
        if other != axis and part.shape[other] != first.shape[other]:
            raise ValueError


def _joined_dtype(parts: Any, dtype: Any) -> Any:
    if dtype is None and not is_time(dtype := np.result_type(*parts)):
        return dtype
    for part in parts:
        if not np.can_cast(np.asarray(part).dtype, dtype, "same_kind"):
            unsupported("joining arrays as another kind of number", "use astype")
    return np.dtype(dtype)


def _joined_flat(items: tuple[Any, ...], dtype: Any) -> Vector:
    """Joins the flattened items. Here a Python number adopts the type of the arrays."""
    dtype = _joined_dtype([as_operand(item) for item in items], dtype)
    return joined([flattened(np.asarray(item, dtype)) for item in items], 0, dtype)


@implements(np.append, kinds=Kind.NUMBER)
def append(arr: Any, values: Any, axis: Any = None) -> Vector:
    return concatenate((np.asarray(arr), np.asarray(values)), axis)


@implements(np.hstack, kinds=Kind.NUMBER)
def hstack(tup: Any, *, dtype: Any = None) -> Vector:
    if _is_packed(tup):
        return concatenate(tup, dtype=dtype)
    parts = [np.atleast_1d(part) for part in _parts(tup)]
    return concatenate(parts, 1 if parts and parts[0].ndim > 1 else 0, dtype=dtype)


@implements(np.vstack, kinds=Kind.NUMBER)
def vstack(tup: Any, *, dtype: Any = None) -> Vector:
    if _is_packed(tup):
        return stack(tup, dtype=dtype)
    return concatenate([np.atleast_2d(part) for part in _parts(tup)], dtype=dtype)


@implements(np.column_stack, kinds=Kind.NUMBER)
def column_stack(tup: Any) -> Vector:
    if _is_packed(tup):
        return stack(tup, 1)
    return concatenate([np.atleast_1d(p)[:, None] if np.ndim(p) < 2 else p for p in _parts(tup)], 1)


@implements(np.stack, kinds=Kind.NUMBER)
def stack(arrays: Any, axis: Any = 0, *, dtype: Any = None) -> Vector:
    if _is_packed(arrays) and dtype is None:
        return np.array(arrays) if checked_axis(axis, 2) == 0 else np.array(arrays).T
    parts = [np.asarray(part) for part in _parts(arrays)]
    for part in parts:
        if part.ndim != parts[0].ndim or part.shape != parts[0].shape:
            raise ValueError
    axis = checked_axis(axis, parts[0].ndim + 1)
    return joined([np.expand_dims(part, axis) for part in parts], axis, _joined_dtype(parts, dtype))


@native("np.r_", kinds=Kind.NUMBER)
def r_(t: Tracer, *items: Value) -> Value:
    def expanded(item: Value) -> Value:
        if isinstance(known(item), str) or (isinstance(item, Slice) and is_none(item.stop)):
            raise Unsupported("a directive or an open slice in `np.r_`", "use np.concatenate")
        if not isinstance(item, Slice):
            return item
        if isinstance(known(item.step), complex):
            raise Unsupported("an imaginary step in `np.r_`", "use np.linspace")
        bounds = (item.stop, item.start) if is_none(item.start) else (item.start, item.stop)
        return t.invoke(np.arange, *bounds, item.step)

    return t.invoke(_joined_items, *map(expanded, items))


@implements("np.c_", kinds=Kind.NUMBER)
def c_(*items: Any) -> Vector:
    if not all(isinstance(item, (np.ndarray, list, tuple)) and np.ndim(item) in (1, 2) for item in items):
        unsupported("anything but 1-D and 2-D arrays in `np.c_`", "use np.column_stack")
    return column_stack([np.asarray(item) for item in items])


def _joined_items(*items: Any) -> Vector:
    dtype = np.result_type(*[as_operand(item) for item in items])
    return concatenate([np.atleast_1d(np.asarray(item, dtype)) for item in items])


@implements(np.array_split, kinds=Kind.NUMBER)
def array_split(ary: Any, indices_or_sections: Any, axis: Any = 0) -> list[Vector]:
    if not isinstance(ary, np.ndarray):
        unsupported("splitting something other than an array", "use np.asarray")
    axis = checked_axis(axis, ary.ndim)
    if not np.isscalar(indices_or_sections) and ary.ndim == 1 and not _has_fixed_length(indices_or_sections):
        pieces, start = [], 0
        for stop in indices_or_sections:
            pieces.append(ary[start:stop])
            start = operator.index(stop)
        pieces.append(ary[start:])
        return pieces
    if not np.isscalar(indices_or_sections):
        cuts, before = (0, *unrolled(*indices_or_sections), None), (slice(None),) * axis
        return [ary[(*before, slice(start, stop))] for start, stop in zip(cuts, cuts[1:])]
    count = int(pinned(indices_or_sections, "a number of sections"))
    if count <= 0:
        raise ValueError
    if count > _MOST_PIECES:
        unsupported("a split into this many pieces", "reshape or slice instead")
    size, extra = primitive("quot", ary.shape[axis], count), primitive("rem", ary.shape[axis], count)
    return [
        section(ary, axis, i * size + primitive("min", i, extra), size + int(i < extra))
        for i in counting(count)
    ]


@as_primitive
def _has_fixed_length(t: Tracer, sequence: Value) -> Value:
    return constant(isinstance(t.captures.pin_number(iteration.indexed(t, sequence).length), ir.Const))


@implements(np.split, kinds=Kind.NUMBER)
def split(ary: Any, indices_or_sections: Any, axis: Any = 0) -> list[Vector]:
    if np.isscalar(indices_or_sections) and np.shape(ary)[axis] % indices_or_sections:
        raise ValueError
    return array_split(ary, indices_or_sections, axis)
