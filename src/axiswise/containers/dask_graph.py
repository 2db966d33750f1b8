"""Turns an expression on Dask arrays into a Dask array.

A run of elementwise operations, with the reduction or cross product that ends it, is one kernel for each
block. Views, reshapes and the joining of blocks' partial reductions are Dask's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from axiswise.containers.blocks import Layer, as_dask, dask_array, empty_meta, map_blocks
from axiswise.graph.elementwise import mapped
from axiswise.graph.evaluation import evaluate
from axiswise.graph.index_map import IndexMap, identity
from axiswise.graph.nodes import (
    Apply,
    Cross,
    Join,
    Leaf,
    Map,
    Node,
    Reduce,
    Reshape,
    View,
    Whole,
    in_order,
    leaf,
    whole,
)
from axiswise.graph.provenance import Chunked, provenance_of
from axiswise.graph.reductions import keeps_order, place_of_extreme, reduce
from axiswise.graph.scans import along_axis
from axiswise.graph.views import moveaxis
from axiswise.interop.ndarrays import as_array
from axiswise.types import Array, Shape, native


def as_dask_arrays(roots: Sequence[Node]) -> list[Any]:
    """Works from the roots down to find which nodes need an array, then up to make them."""
    nodes, needed = in_order(roots), set(roots)
    groups: dict[Node, list[Node]] = {}
    for node in reversed(nodes):
        if node in needed and _is_kernel(node):
            groups[node] = _group(node)
            needed.update(it for it in groups[node] if it is not node and not _is_inlined(it))
        elif node in needed and isinstance(node, (View, Reshape, Join)):
            needed.update(node.operands)
    arrays: dict[Node, Any] = {}
    for node in filter(needed.__contains__, nodes):
        arrays[node] = _kernel(groups[node], arrays) if node in groups else _without_kernel(node, arrays)
    return [arrays[root] for root in roots]


def compute(roots: Sequence[Node]) -> list[Array]:
    """Computes the roots with Dask, into new arrays in memory."""
    from dask.base import compute as together

    return [np.array(result) for result in together(*as_dask_arrays(roots))]


def _is_kernel(node: Node) -> bool:
    return isinstance(node, (Map, Reduce, Cross, Apply)) and provenance_of(node).is_chunked


def _is_inlined(node: Node) -> bool:
    """Into the kernel of what uses it."""
    if isinstance(node, View):
        return node.index_map == identity(node.operands[0].shape)
    return isinstance(node, Whole) or (isinstance(node, Map) and (_is_kernel(node) or _is_constant(node)))


def _is_constant(node: Node) -> bool:
    """Such as `np.zeros_like` of a Dask array, which need not fit in memory."""
    while isinstance(node, Map) and len(node.operands) == 1:
        (node,) = node.operands
    return isinstance(node, View) and not node.operands[0].shape


def _group(root: Node) -> list[Node]:
    """The nodes of one kernel and its inputs, each after its operands."""
    members, stack = {root}, [root]
    while stack:
        fresh = set(stack.pop().operands) - members
        members |= fresh
        stack += filter(_is_inlined, fresh)
    return [node for node in in_order([root]) if node in members]


class _Step(NamedTuple):
    """A node without its shape. `operands` are earlier steps. With no `kind`, it is the next block."""

    kind: type[Node] | None = None
    dtype: Any = None
    detail: Any = None
    operands: Sequence[int] = ()


@dataclass
class _Recipe:
    """Builds a group again on blocks, and computes it. If it `keeps_axis`, a reduction leaves length 1."""

    steps: list[_Step]
    keeps_axis: bool = False

    def __call__(self, shape: Shape, *blocks: Any) -> Any:
        nodes: list[Node] = []
        inputs = iter(blocks)
        for kind, dtype, detail, positions in self.steps:
            operands = tuple(nodes[position] for position in positions)
            if kind is None:
                nodes.append(leaf(as_array(next(inputs), "block")))
            elif kind is Whole:
                nodes.append(whole(detail))
            elif kind is Map:
                nodes.append(mapped(detail, dtype, *operands))
            elif kind is Cross:
                nodes.append(Cross(operands[0].shape, dtype, operands, detail))
            elif kind is Apply:  # One of NumPy's scans. A user's function does not join a chunked graph.
                function, axis = operands[0].argument, detail[0].axis
                nodes.append(along_axis(function, moveaxis(operands[1], -1, axis), axis))
            elif kind is Reduce:
                nodes.append(_along_last(detail[0].function, operands[0], dtype))
            else:  # A view that changes nothing.
                nodes += operands
        (result,) = evaluate(nodes[-1:])
        return result[..., None] if self.keeps_axis else result


def _along_last(function: Any, node: Node, dtype: Any) -> Node:
    if isinstance(function, np.ufunc):
        return reduce(function, node, -1, dtype.type)
    return place_of_extreme(function, node, -1, keepdims=False)


def _steps(group: list[Node], inputs: list[Node]) -> list[_Step]:
    numbers = {node: number for number, node in enumerate(group)}

    def step(node: Node) -> _Step:
        detail = node.value if isinstance(node, Whole) else node.detail
        return _Step(type(node), node.dtype, detail, [numbers[operand] for operand in node.operands])

    return [_Step() if node in inputs else step(node) for node in group]


def _kernel(group: list[Node], arrays: dict[Node, Any]) -> Any:
    root, inputs = group[-1], [node for node in group[:-1] if not _is_inlined(node)]
    steps = _steps(group, inputs)
    shape = root.operands[-1].shape if isinstance(root, (Reduce, Apply)) else root.shape
    symbols = [f"axis {i}" for i in range(len(shape))]
    operands = [(arrays[node], symbols[len(shape) - len(node.shape) :]) for node in inputs]
    outer = dict(zip(symbols, shape))
    recipe, layer = _Recipe(steps), Layer("expression", native(root.dtype))
    if isinstance(root, Cross):
        del outer[symbols[root.axis]]
        return map_blocks(recipe, operands, outer, layer._replace(core=(3,), place=root.axis))
    if isinstance(root, Apply):
        core = shape[-1:] if len(root.shape) == len(shape) else ()
        del outer[symbols[-1]]
        return map_blocks(recipe, operands, outer, layer._replace(core=core, place=root.operation.axis))
    if not isinstance(root, Reduce):
        return map_blocks(recipe, operands, outer, layer)
    function = root.operation.function
    is_whole = all(array.numblocks[-1:] in ((), (1,)) for array, _ in operands)  # Along the reduced axis.
    if is_whole or keeps_order(function, root.dtype):
        del outer[symbols[root.axis]]
        return map_blocks(recipe, operands, outer, layer)
    if isinstance(function, np.ufunc):
        return _joined(map_blocks(_Recipe(steps, keeps_axis=True), operands, outer, layer), root)
    layer = layer._replace(dtype=native(root.operands[0].dtype))
    values = map_blocks(_Recipe(steps[:-1]), operands, outer, layer)
    return function(values, axis=-1)  # Dask's own `argmin` or `argmax`.


def _joined(partials: Any, root: Reduce) -> Any:
    """Each block has been reduced to length 1 along the last axis."""
    module, function = dask_array(), root.operation.function
    chunks = (*partials.chunks[:-1], (1,) * partials.numblocks[-1])
    partials = module.Array(partials.dask, partials.name, chunks, meta=empty_meta(partials.ndim, root.dtype))
    join = partial(_reduced, function)
    return module.reduction(
        partials, join, join, -1, dtype=root.dtype, meta=empty_meta(len(root.shape), root.dtype)
    )


def _reduced(function: Any, array: Any, axis: Any, keepdims: bool) -> Any:
    with np.errstate(all="ignore"):
        return function.reduce(array, axis, array.dtype.type, keepdims=keepdims)


def _without_kernel(node: Node, arrays: dict[Node, Any]) -> Any:
    if isinstance(node, Chunked):
        return node.array
    if isinstance(node, View):
        return _viewed(arrays[node.operands[0]], node.index_map)
    if isinstance(node, Reshape):
        return _reshaped(arrays[node.operands[0]], node.shape)
    if isinstance(node, Join):
        return dask_array().concatenate([arrays[part] for part in node.operands], node.axis)
    return as_dask(node.array if isinstance(node, Leaf) else evaluate([node])[0])


def _reshaped(array: Any, shape: Shape) -> Any:
    try:
        return array.reshape(shape)
    except NotImplementedError:  # Dask only merges or splits axes.
        return array.ravel().reshape(shape)


def _viewed(array: Any, view: IndexMap) -> Any:
    """A slice of each axis, a transpose and a broadcast."""
    if 0 in view.shape:
        return dask_array().empty(view.shape, dtype=array.dtype, chunks=-1)
    key: list[Any] = []
    order: list[int] = []
    for start, steps in view.rows:
        moving = [axis for axis, step in enumerate(steps) if step]
        if moving:
            (axis,) = moving
            stop = start + steps[axis] * view.shape[axis]
            key.append(slice(start, None if stop < 0 else stop, steps[axis]))
        else:
            key.append(start)
        order += moving
    array = array[tuple(key)]
    if order != sorted(order):
        array = array.transpose([order.index(axis) for axis in sorted(order)])
    array = array[tuple(slice(None) if axis in order else None for axis in range(len(view.shape)))]
    return dask_array().broadcast_to(array, view.shape)
