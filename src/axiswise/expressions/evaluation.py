"""Runs a graph: its plan's stages in turn, keeping each stored node only as long as it is needed."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from axiswise.api import engine
from axiswise.api.outputs import Array
from axiswise.errors import Unsupported, UnsupportedError
from axiswise.expressions import held
from axiswise.expressions.flattened import resolve
from axiswise.expressions.graph import Leaf, Map, Node, ReadOnlyView, View, Whole, can_compute
from axiswise.expressions.launch import launch
from axiswise.expressions.layouts import empty_like
from axiswise.expressions.lowering import Kernel
from axiswise.expressions.operations import Cast
from axiswise.expressions.planning import plan

_NOTHING = np.zeros((), bool)


def evaluate(roots: Sequence[Node], *, in_numpys_order: bool = False) -> list[Array]:
    """A new array for each root. Unless one prescribes its layout, that is the quickest to write."""
    if held.is_in_use and any(held.holding_of(root).is_chunked for root in roots):
        from axiswise.holders.dask_graph import compute

        return compute(roots)
    wanted = list(filter(_needs_kernel, roots))
    outs = {root: empty_like(root) for root in wanted if in_numpys_order or _prescribes_order(root)}
    computed = _run(wanted, outs) if wanted else {}
    return [computed[root] if root in computed else _without_kernel(root) for root in roots]


def evaluate_into(root: Node, out: Array) -> None:
    """`out` has been checked, and may overlap what `root` reads."""
    if held.holding_of(root).is_chunked:
        engine.copy(out, evaluate([root])[0])
    elif _needs_kernel(root):
        _run([root], {root: out})
    else:
        engine.copy(out, _without_kernel(root))


def in_memory(node: Node) -> Array:
    """For views of a leaf."""
    views = []
    while not isinstance(node, Leaf):
        views.append(node)
        (node,) = node.operands
    array = node.array
    for view in reversed(views):
        array = view.index_map.of(array) if isinstance(view, View) else array.reshape(view.shape)
        if isinstance(view, ReadOnlyView):
            array = np.broadcast_to(array, array.shape)
    return array


def _prescribes_order(root: Node) -> bool:
    return isinstance(root, Map) and isinstance(root.operation, Cast) and root.operation.order is not None


def _needs_kernel(root: Node) -> bool:
    return 0 not in root.shape and can_compute(root.dtype)


def _without_kernel(root: Node) -> Array:
    """An empty result, or a view of data that kernels cannot hold."""
    return empty_like(root) if 0 in root.shape else in_memory(root).copy()


def _run(roots: Sequence[Node], given: Mapping[Node, Array]) -> dict[Node, Array]:
    """`given` has the memory for some of the roots."""
    stages, nodes, positions = plan(roots)
    stored: dict[int, Array] = {}
    finished: dict[int, Array] = {}
    for stage in stages:
        wanted = [None if position is None else nodes[position] for position in stage.results]
        outs = list(map(given.get, wanted)) if given and stage.is_final else [None] * len(wanted)
        try:
            results = launch(stage.kernel, _arguments(stage.kernel, nodes, stored), wanted, outs)
        except Unsupported as refusal:  # It compiled when the expression was built.
            raise UnsupportedError(str(refusal)) from refusal.__cause__
        for position in stage.last_reads:
            del stored[position]
        for position, result, out in zip(stage.results, results, outs):
            if position is not None and stage.is_final:
                finished[position] = result if out is None else out
            if position is not None and not stage.is_last:
                stored[position] = result if out is None else out
    return {root: finished[positions[root]] for root in roots}


def _arguments(kernel: Kernel, nodes: Sequence[Node], stored: Mapping[int, Array]) -> list[Any]:
    arguments = []
    for position, _, path in kernel.sources:
        if position is None:
            arguments.append(np.broadcast_to(_NOTHING, path[0].shape))
        elif type(node := nodes[position]) is Whole:
            arguments.append(node.value)
        else:
            arguments.append(resolve(node.array if type(node) is Leaf else stored[position], path))
    return arguments
