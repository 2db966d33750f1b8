"""Arrays that are put together from parts."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from axiswise.errors import Unsupported
from axiswise.graph import views
from axiswise.graph.elementwise import cast, where
from axiswise.graph.handle import computed_now, current_scope
from axiswise.graph.layouts import empty_like
from axiswise.graph.nodes import Join, Node, as_node, leaf_beside
from axiswise.graph.operations import LONGEST_UNROLLED
from axiswise.graph.provenance import provenance_of, with_labels_of
from axiswise.types import WEAK_TYPES, native


def _parts(arrays: Any) -> list[Node]:
    if not isinstance(arrays, list) or any(type(it) in WEAK_TYPES for it in arrays):
        raise Unsupported("joining anything but a list of arrays")
    return list(map(as_node, arrays))


def concatenate(arrays: Any, /, axis: Any = 0) -> Node:
    parts = _parts(arrays)
    if axis is None:
        parts, axis = list(map(views.ravel, parts)), 0
    (axis,) = views.checked_axes(first := parts[0], operator.index(axis))
    if len({(len(it.shape), it.shape[:axis], it.shape[axis + 1 :]) for it in parts}) > 1:
        listed = ", ".join(str(part.shape) for part in parts)
        raise ValueError(f"shapes {listed} must match except along axis {axis}, to be joined")
    # Tiny arrays show NumPy the dtypes and layouts.
    sample = np.concatenate([empty_like(it, tuple(min(n, 2) for n in it.shape)) for it in parts], axis)
    shape = (*first.shape[:axis], sum(part.shape[axis] for part in parts), *first.shape[axis + 1 :])
    order = tuple(sorted(range(len(shape)), key=lambda axis: -sample.strides[axis]))
    node = Join(shape, sample.dtype, tuple(cast(part, sample.dtype) for part in parts), axis, order)
    if not (scope := current_scope()) or provenance_of(node).is_chunked:
        return node
    scope.before_computing(parts)  # It is stored now, or each later pass would join the parts again.
    return with_labels_of(node, computed_now(node))


def stack(arrays: Any, axis: int = 0) -> Node:
    """A few parts along a new last axis stay lazy: a kernel unrolls it, and picks one at each place."""
    parts = _parts(arrays)
    if len({part.shape for part in parts}) > 1:
        raise ValueError(f"shapes {', '.join(str(part.shape) for part in parts)} must match, to be stacked")
    rank = len(parts[0].shape)
    parts = [views.expand_dims(part, operator.index(axis)) for part in parts]
    if normalize_axis_index(axis, rank + 1) < rank or not 1 < len(parts) <= LONGEST_UNROLLED:
        return concatenate(parts, axis)
    dtype = native(np.result_type(*(part.dtype for part in parts)))
    result = cast(parts[0], dtype)
    for is_its_place, part in zip(np.eye(len(parts), dtype=bool)[1:], parts[1:]):
        result = where(leaf_beside(is_its_place, part), cast(part, dtype), result)
    return result


def vstack(tup: Any) -> Node:
    return concatenate([views.reshaped(it, (1,) * (2 - len(it.shape)) + it.shape) for it in _parts(tup)])


def hstack(tup: Any) -> Node:
    parts = [views.reshaped(part, part.shape or (1,)) for part in _parts(tup)]
    return concatenate(parts, min(len(parts[0].shape) - 1, 1))


def column_stack(tup: Any) -> Node:
    parts = _parts(tup)
    if all(len(part.shape) == 1 for part in parts):
        return stack(parts, 1)
    return concatenate([it if len(it.shape) > 1 else views.reshape(it, (-1, 1)) for it in parts], 1)


def roll(a: Node, shift: Any, axis: Any = None) -> Node:
    if not all(isinstance(it, (int, np.integer)) for it in (shift, axis or 0)):
        raise Unsupported("`np.roll` of an expression along several axes", "roll one axis at a time")
    if axis is None:
        return views.reshaped(roll(views.ravel(a), shift, 0), a.shape)
    (axis,) = views.checked_axes(a, axis)
    seam = -int(shift) % max(a.shape[axis], 1)
    return concatenate([views.part(a, axis, seam, None), views.part(a, axis, None, seam)], axis)
