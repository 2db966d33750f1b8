"""Runs a graph: its plan's stages in turn, keeping each stored node only as long as it is needed."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import compress
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np

from axiswise.graph import provenance
from axiswise.graph.flattened import resolve
from axiswise.graph.index_map import stretch_of
from axiswise.graph.launch import launch
from axiswise.graph.layouts import empty_like
from axiswise.graph.lowering import FusedKernel
from axiswise.graph.nodes import Join, Leaf, Map, Node, ReadOnlyView, View, can_compute, in_order
from axiswise.graph.operations import Cast
from axiswise.graph.planning import Stage, plan
from axiswise.interop.ndarrays import ARRAYS
from axiswise.interop.tensors.device_array import is_on_gpu
from axiswise.runtime import engine
from axiswise.runtime.shortcuts import Shortcut
from axiswise.types import Array

Joined = dict[Node, Array]  # The joins that have been computed.
_NOTHING = np.zeros((), bool)  # Stretched, it tells a kernel a length.
_argument_of = attrgetter("argument")


def evaluate(roots: Sequence[Node], *, in_numpys_order: bool = False) -> list[Array]:
    """A new array for each root. Unless one prescribes its layout, that is the quickest to write."""
    if provenance.is_in_use and any(provenance.provenance_of(root).is_chunked for root in roots):
        return next(node for node in in_order(roots) if isinstance(node, provenance.Chunked)).compute(roots)
    wanted = list(filter(_needs_kernel, roots))
    outs: dict[Node | None, Array] = {
        root: empty_like(root) for root in wanted if in_numpys_order or prescribes_order(root)
    }
    computed = _run(wanted, outs, {}) if wanted else {}
    return [computed[root] if root in computed else _without_kernel(root) for root in roots]


def evaluate_into(root: Node, out: Array) -> None:
    """`out` has been checked, and may overlap what `root` reads."""
    if provenance.provenance_of(root).is_chunked:
        engine.copy(out, evaluate([root])[0])
    else:
        _compute_into(root, out, {})


def _compute_into(root: Node, out: Array, joined: Joined) -> None:
    if _needs_kernel(root):
        _run([root], {root: out}, joined)
    else:
        engine.copy(out, joined[root] if root in joined else _without_kernel(root))


def in_memory(node: Node) -> Array:
    """For views of a leaf."""
    leaf, views = views_of_leaf(node)
    array = leaf.array
    for view in views:
        array = view(array)
    return array


def views_of_leaf(node: Node) -> tuple[Leaf, list[Callable[[Array], Array]]]:
    """The leaf that it is a view of, and the steps from that one's array to its own."""
    views: list[Callable[[Array], Array]] = []
    while not isinstance(node, Leaf):
        if isinstance(node, ReadOnlyView):
            views.append(partial(np.broadcast_to, shape=node.shape))
        views.append(node.index_map.of if isinstance(node, View) else methodcaller("reshape", node.shape))
        (node,) = node.operands
    return node, views[::-1]


def prescribes_order(root: Node) -> bool:
    return isinstance(root, Map) and isinstance(root.operation, Cast) and root.operation.order is not None


def _needs_kernel(root: Node) -> bool:
    return 0 not in root.shape and can_compute(root.dtype) and type(root) is not Join


def _without_kernel(root: Node) -> Array:
    """An empty result, a join, or a view of data that kernels cannot hold."""
    if 0 in root.shape:
        return empty_like(root)
    if isinstance(root, Join):
        return _joins_among(in_order([root]), {})[root]
    array = in_memory(root)
    return engine.copy_of(array, root.library) if is_on_gpu(array) else array.copy()


def _joins_among(nodes: Sequence[Node], joined: Joined) -> Joined:
    """Adds to `joined` those that it lacks. Each node must come after its operands."""
    for node in nodes:
        if isinstance(node, Join) and node not in joined:
            array, start = empty_like(node), 0
            for part in node.operands:
                length = part.shape[node.axis]
                _compute_into(part, stretch_of(node.shape, node.axis, start, length).of(array), joined)
                start += length
            joined[node] = array
    return joined


def _arguments(kernel: FusedKernel, values: Mapping[int | None, Any]) -> list[Any]:
    return [resolve(values[it], path) if path else values[it] for it, _, path in kernel.sources]


def evaluate_for_shortcut(
    root: Node, arrays: Sequence[Array], out: Array | None
) -> tuple[Array, Shortcut | None] | None:
    """Computes a graph of the `arrays` and of constants, and gives a shortcut for others of their layouts.

    It does nothing and gives None unless that takes a single kernel, which reads each array from its start.
    """
    starts = [array.ctypes.data for array in arrays]
    if not (_needs_kernel(root) and root.shape) or len(set(starts)) < len(starts):
        return None
    (stage, *others), nodes, _ = plan([root])
    if others:
        return None
    arguments = _arguments(stage.kernel, {None: _NOTHING} | dict(enumerate(map(_argument_of, nodes))))
    read = [
        it.ctypes.data if isinstance(it, ARRAYS) else 0 for it in compress(arguments, stage.kernel.is_mapped)
    ]
    if set(read) != set(starts):
        return None
    (result,), prepared = launch(stage.kernel, arguments, [root], [out])
    roots, order = stage.kernel.roots_among(arguments), list(map(starts.index, read))
    return result, Shortcut(prepared, root.library, roots, order) if prepared else None


def _run(roots: Sequence[Node], given: Mapping[Node | None, Array], joined: Joined) -> dict[Node, Array]:
    """`given` has the memory for some of the roots."""
    stages, nodes, positions = plan(roots)
    values: dict[int | None, Any] = dict(enumerate(map(_argument_of, nodes)))  # Stages add what they store.
    if Join in map(type, nodes):
        values |= {
            positions[node]: it for node, it in _joins_among(nodes, joined).items() if node in positions
        }
    finished = run_stages(stages, nodes, values, given)
    return {root: finished[positions[root]] for root in roots}


def run_stages(
    stages: list[Stage], nodes: list[Node], values: dict[int | None, Any], given: Mapping[Node | None, Array]
) -> dict[int | None, Array]:
    finished: dict[int | None, Array] = {}
    for stage in stages:
        values[None] = _NOTHING  # It also drops a result that was not wanted.
        arguments = _arguments(stage.kernel, values)
        wanted = [None if position is None else nodes[position] for position in stage.results]
        outs = list(map(given.get, wanted)) if stage.is_final else [None] * len(wanted)
        results, _ = launch(stage.kernel, arguments, wanted, outs)
        for position in stage.last_reads:
            del values[position]
        if stage.is_final:
            finished.update(zip(stage.results, results))
        if not stage.is_last:
            values.update(zip(stage.results, results))
    return finished


def is_one_plan(roots: Sequence[Node]) -> bool:
    """Whether running the stages of their plan is all that it takes to compute them."""
    are_distinct = len(set(roots)) == len(roots)
    return are_distinct and all(map(_needs_kernel, roots)) and Join not in map(type, in_order(roots))
