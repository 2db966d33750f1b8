"""Writes an expression's values into an array, or into an expression that stands for one."""

from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.graph import elementwise, views
from axiswise.graph.elementwise import cast, mapped
from axiswise.graph.evaluation import evaluate_into
from axiswise.graph.handle import Handle, Scope, current_scope, is_chunked, memory_of, node_of, owner_of, read
from axiswise.graph.layouts import axis_order
from axiswise.graph.nodes import Leaf, Node, as_node, can_compute, leaf_beside, portable_leaf
from axiswise.graph.operations import Cast
from axiswise.graph.recording import Pass
from axiswise.interop.tensors.array_library import geometry
from axiswise.runtime import outputs
from axiswise.types import WEAK_TYPES, Array, DType, Shape, is_supported


def writable(target: Any) -> Array:
    """The checked array behind an `out`, for the caller to write. That ends a recording."""
    if scope := current_scope():
        scope.passes = None
    return _checked(target)


def _checked(target: Any) -> Array:
    if isinstance(target, Handle):
        if (scope := current_scope()) and not is_chunked(target):
            scope.store([owner_of(target)])
        if (array := memory_of(target)) is None:
            raise ValueError(
                f"an expression of shape {node_of(target).shape} is read-only unless it is a view of an "
                "array; write into its `eval()`"
            )
        target = array
    if isinstance(target, tuple):
        raise TypeError("`out` must be an array, not tuple")
    (checked,) = outputs.given_outputs(target)
    assert checked is not None
    return checked


def store(node: Node, out: Any, *, broadcasts: bool = False, where: Any = True) -> None:
    """Under the rules for `out`. A ufunc's result also `broadcasts` to it, and may go only `where` told."""
    model = views.stand_in(node_of(out), node_of(out).dtype) if isinstance(out, Handle) else writable(out)
    if broadcasts and _broadcasts(node.shape, model.shape):
        node = views.stretched(node, model.shape)
    (fitted,) = outputs.check_outputs([model], [(node.shape, node.dtype)])
    if where is not True:
        mask = elementwise.mask_for(read(where), node.shape)
        node = elementwise.where(mask, cast(node, model.dtype), read(out))
    _write(node, out if isinstance(out, Handle) else fitted)


def deliver(wrap: Callable[[Node], Handle], node: Node, out: Any) -> Any:
    """What a call returns: its `out`, or else an expression."""
    if out is None:
        return wrap(node)
    store(node, out)
    return out


def copy_to(dst: Any, src: Any, *, where: Any = True) -> None:
    """As `np.copyto`."""
    if type(src) in WEAK_TYPES:  # NumPy's releases differ on one that does not fit.
        np.copyto(cell := np.empty((), dst.dtype), src)
        src = cell[()]
    node = as_node(read(src))
    if len(node.shape) > np.ndim(dst):
        raise Unsupported("`np.copyto` from an expression with more axes")
    store(node, dst, broadcasts=True, where=where)


def assign(target: Handle, value: Any) -> None:
    """`target[...] = value`"""
    shape, dtype = node_of(target).shape, node_of(target).dtype
    if isinstance(value, Handle) and _is_same_memory(value, target):
        # Nothing is left to do in the second half of `x[key] += y`. Two arrays may coincide only now.
        (_checked if owner_of(value) is owner_of(target) else writable)(target)
        return
    node = _converted(value, dtype)
    extra = max(len(node.shape) - len(shape), 0)
    if not _broadcasts(node.shape, (1,) * extra + shape):
        raise ValueError(f"could not broadcast input array from shape {node.shape} into shape {shape}")
    node = views.stretched(views.reshape(node, node.shape[extra:]) if extra else node, shape)
    _write(node, target, value if isinstance(value, Handle) and node is node_of(value) else None)


def assign_where(target: Handle, mask: Any, value: Any) -> None:
    """`target[mask] = value`, for a mask of the leading axes and a single value."""
    shape, chosen = node_of(target).shape, as_node(read(mask))
    node = _converted(value, node_of(target).dtype)
    if node.shape or chosen.shape != shape[: len(chosen.shape)]:
        raise Unsupported("this assignment through a mask", "use np.where")
    chosen = views.reshape(chosen, chosen.shape + (1,) * (len(shape) - len(chosen.shape)))
    _write(elementwise.where(chosen, node, read(target)), target)


def _converted(value: Any, dtype: DType) -> Node:
    """As an assignment converts it."""
    if isinstance(node := read(value), Node):
        return cast(node, dtype)
    cell = np.empty(np.shape(value), dtype)
    cell[...] = value
    return as_node(portable_leaf(cell))


def _write(node: Node, target: Any, source: Handle | None = None) -> None:
    """`source` is an expression whose node this is."""
    scope = current_scope()
    if scope and _is_lone_and_pending(target, scope) and can_compute(node.dtype):
        scope.redefine(target, in_place_of(node_of(target), node))
        return
    array = _checked(target) if isinstance(target, Handle) else writable(target)
    # The source need not be stored to outlive the write, since the target is about to hold its values.
    spared = source if scope and _is_lone_and_pending(source, scope) and not scope.is_exposed(array) else None
    if scope:
        scope.settle(array, spared)
        scope.before_computing([node], spared)
    evaluate_into(node, array)
    if scope and isinstance(target, Handle):
        scope.note(Pass([node], target=node_of(target)))
    if scope and spared is not None:
        scope.redefine(spared, in_place_of(node, leaf_beside(array, node)))


def in_place_of(old: Node, values: Node) -> Node:
    """`values`, with the dtype and the layout of `old`."""
    return mapped(Cast(old.dtype, axis_order(old)), old.dtype, values)


def _is_lone_and_pending(target: Any, scope: Scope) -> bool:
    """Whether it can take new values by taking a new node, since no memory and no view would show the old."""
    if not (isinstance(target, Handle) and owner_of(target) is target):
        return False
    node = node_of(target)
    return not isinstance(node, Leaf) and is_supported(node.dtype) and not scope.views_of(target)


def _broadcasts(shape: Shape, to: Shape) -> bool:
    return len(shape) <= len(to) and all(have in (1, want) for have, want in zip(shape[::-1], to[::-1]))


def _is_same_memory(first: Handle, second: Handle) -> bool:
    a, b = memory_of(first), memory_of(second)
    return a is not None and b is not None and geometry(a) == geometry(b)
