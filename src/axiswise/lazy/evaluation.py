"""Runs a graph: its plan's stages in turn, keeping each stored node only as long as it is needed."""

from collections.abc import Sequence

import numpy as np

from axiswise.api.outputs import Array
from axiswise.errors import Unsupported, UnsupportedError
from axiswise.frontend.dtypes import is_supported, native
from axiswise.lazy.flattened import resolve
from axiswise.lazy.graph import Leaf, Node, Reshape, View, Whole
from axiswise.lazy.index_map import identity
from axiswise.lazy.launch import launch
from axiswise.lazy.lowering import Source
from axiswise.lazy.planning import plan

_NOTHING = np.zeros((), bool)


def evaluate(roots: Sequence[Node]) -> list[Array]:
    """A new array for each root. Those of one shape come from one kernel."""
    computed = iter(_run([root for root in roots if _needs_kernel(root)], None))
    return [next(computed) if _needs_kernel(root) else _without_kernel(root) for root in roots]


def evaluate_into(root: Node, out: Array) -> None:
    """`out` has been checked, and may overlap what `root` reads."""
    if _needs_kernel(root):
        _run([root], out)
    else:
        np.copyto(out, _without_kernel(root))


def in_memory(node: Node, *, may_copy: bool = False) -> Array | None:
    """The NumPy view that `node` is, if it is one."""
    views = []
    while isinstance(node, (View, Reshape)):
        views.append(node)
        node = node.operands[0]
    if not isinstance(node, Leaf):
        return None
    array = node.array
    for view in reversed(views):
        viewed = view.index_map.of(array) if isinstance(view, View) else _reshaped(array, view, may_copy)
        if viewed is None:
            return None
        array = viewed
    return array


def _reshaped(array: Array, node: Node, may_copy: bool) -> Array | None:
    if may_copy or array.size == 0:
        return array.reshape(node.shape)
    flat = identity(node.shape).flattened(node.shape)
    viewed = resolve(array, (flat, identity(array.shape)))
    return viewed if isinstance(viewed, np.ndarray) else None


def _needs_kernel(root: Node) -> bool:
    return 0 not in root.shape and is_supported(native(root.dtype))


def _without_kernel(root: Node) -> Array:
    """An empty result, or a view of data that kernels cannot hold."""
    array = in_memory(root, may_copy=True)
    return np.empty(root.shape, root.dtype) if array is None else array.copy()


def _run(roots: Sequence[Node], out: Array | None) -> list[Array]:
    stages, nodes, positions = plan(roots)
    stored: dict[int, Array] = {}
    finished: dict[int, Array] = {}

    def argument(source: Source) -> object:
        if source.position is None:
            return np.broadcast_to(_NOTHING, source.path[0].shape)
        node = nodes[source.position]
        if isinstance(node, Whole):
            return node.value
        return resolve(node.array if isinstance(node, Leaf) else stored[source.position], source.path)

    for stage in stages:
        wanted = [None if position is None else nodes[position] for position in stage.results]
        outs = [out if stage.is_final and node else None for node in wanted]
        try:
            results = launch(stage.kernel, [argument(it) for it in stage.kernel.sources], wanted, outs)
        except Unsupported as refusal:  # It compiled when the expression was built.
            raise UnsupportedError(str(refusal)) from refusal.__cause__
        for position in stage.last_reads:
            stored.pop(position, None)
        (finished if stage.is_final else stored).update(
            (position, result) for position, result in zip(stage.results, results) if position is not None
        )
    return [finished[positions[root]] for root in roots]
