"""NumPy's views of a node. NumPy checks the arguments, on a stand-in, so that its errors are ours."""

import operator
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from axiswise.api.outputs import Array, Shape
from axiswise.errors import Unsupported
from axiswise.expressions.graph import Node, ReadOnlyView, Reshape, View
from axiswise.expressions.index_map import IndexMap, Row, identity, permutation, remembered, row

_ZEROS = bytes(16)


def stand_in(node: Node, dtype: Any = bool) -> Array:
    """A read-only array of the node's shape, which takes no memory."""
    return _blank(node.shape, dtype)


def _blank(shape: Shape, dtype: Any = bool) -> Array:
    return np.ndarray(shape, dtype, _ZEROS, strides=(0,) * len(shape))


def view(node: Node, index_map: IndexMap) -> Node:
    return View(index_map.shape, node.dtype, (node,), index_map)


def checked_axes(node: Node, axis: Any) -> tuple[int, ...]:
    """None is all of them."""
    rank = len(node.shape)
    if axis is None:
        return tuple(range(rank))
    if type(axis) is int and -rank <= axis < rank:
        return (axis % rank,)
    return tuple(normalize_axis_tuple(axis, rank, f"`axis` of an expression of shape {node.shape}"))


def _is_integer(part: object) -> bool:
    return isinstance(part, (int, np.integer)) and not isinstance(part, bool)


def picks_one_element(node: Node, key: Any) -> bool:
    """Whether NumPy would give a scalar, which is no view."""
    parts = key if isinstance(key, tuple) else (key,)
    return len(parts) == len(node.shape) and all(map(_is_integer, parts))


def index(node: Node, key: Any) -> Node:
    parts = key if isinstance(key, tuple) else (key,)
    return view(node, _indexed(node.shape, *[_hashable(part, node.shape) for part in parts]))


def _hashable(part: Any, shape: Shape) -> Hashable:
    """One part of a basic index, with a tuple in place of a slice."""
    if isinstance(part, slice):
        return _bound(part.start), _bound(part.stop), _bound(part.step)
    if part is None or part is ... or _is_integer(part):
        return part  # type: ignore[no-any-return]
    if isinstance(part, (float, str, np.floating)):
        raise IndexError(f"{part!r} is no valid index for an expression of shape {shape}")
    raise Unsupported("indexing an expression with an array, a list or a mask", "use np.where")


def _bound(bound: Any) -> int | None:
    return None if bound is None else operator.index(bound)


@remembered
def _indexed(source: Shape, *key: Any) -> IndexMap:
    parts = [slice(*part) if isinstance(part, tuple) else part for part in key]
    if ... not in parts:
        parts.append(...)
    shape = _blank(source)[tuple(parts)].shape
    place, named = parts.index(...), len(parts) - parts.count(None) - 1
    parts[place : place + 1] = [slice(None)] * (len(source) - named)
    rows: list[Row] = []
    axis = 0
    for part in parts:
        if isinstance(part, slice):
            start, _, step = part.indices(source[len(rows)])
            rows.append(row(shape, {axis: step}, max(start, 0)))
        elif part is not None:
            rows.append(row(shape, {}, operator.index(part) % source[len(rows)]))
        axis += not _is_integer(part)
    return IndexMap(shape, tuple(rows))


def flip(m: Node, axis: Any = None) -> Node:
    axes, backwards, forwards = checked_axes(m, axis), (None, None, -1), (None, None, None)
    return view(m, _indexed(m.shape, *[backwards if i in axes else forwards for i in range(len(m.shape))]))


def transpose(a: Node, axes: Any = None) -> Node:
    order = checked_axes(a, axes)
    if len(order) != len(a.shape):
        raise ValueError(f"axes {axes} don't match an expression of shape {a.shape}")
    return view(a, permutation(a.shape, order[::-1] if axes is None else order))


def moveaxis(a: Node, source: Any, destination: Any) -> Node:
    return view(a, _moved(np.moveaxis, a.shape, checked_axes(a, source), checked_axes(a, destination)))


def swapaxes(a: Node, axis1: int, axis2: int) -> Node:
    return view(a, _moved(np.swapaxes, a.shape, operator.index(axis1), operator.index(axis2)))


@remembered
def _moved(function: Any, source: Shape, *args: Any) -> IndexMap:
    """Reads a permutation off what `function` does to an array whose strides name its axes."""
    rank = len(source)
    probe: Array = np.ndarray((1,) * rank, bool, _ZEROS, strides=tuple(range(1, rank + 1)))
    return permutation(source, tuple(stride - 1 for stride in function(probe, *args).strides))


def broadcast_to(array: Node, shape: Any) -> Node:
    shape = np.broadcast_to(stand_in(array), shape).shape
    return ReadOnlyView(shape, array.dtype, (array,), identity(shape).before_broadcast(array.shape))


def stretched(node: Node, shape: Shape) -> Node:
    return node if node.shape == shape else broadcast_to(node, shape)


def reshaped(node: Node, shape: Shape) -> Node:
    """For a shape that is known to fit."""
    return node if node.shape == shape else Reshape(shape, node.dtype, (node,))


def reshape(a: Node, shape: Any, order: str = "C") -> Node:
    if order not in ("C", "F"):
        raise Unsupported(f"a reshape in the order {order!r}, which depends on a layout in memory")
    try:
        shape = stand_in(a).reshape(shape).shape
    except ValueError as error:
        raise ValueError(f"{error}: the expression has shape {a.shape}") from None
    if order == "F":
        return transpose(reshape(transpose(a), shape[::-1]))
    return Reshape(shape, a.dtype, (a,))


def ravel(a: Node, order: str = "C") -> Node:
    return reshape(a, -1, order)


def squeeze(a: Node, axis: Any = None) -> Node:
    return reshape(a, stand_in(a).squeeze(axis).shape)


def expand_dims(a: Node, axis: int | Sequence[int]) -> Node:
    return reshape(a, np.expand_dims(stand_in(a), axis).shape)
