"""The passes over memory that a fused function has made, ready to be repeated on other arrays."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from axiswise.graph.evaluation import is_one_plan, prescribes_order, run_stages, views_of_leaf
from axiswise.graph.nodes import Leaf, Node, in_order
from axiswise.graph.planning import plan
from axiswise.interop.tensors.array_library import NUMPY
from axiswise.runtime.outputs import allocator_like
from axiswise.types import Array

_MOST_PASSES = 64
_MOST_KEPT = 1 << 20  # Bytes that the passes before the last may make, since a replay keeps them to its end.


class Pass(NamedTuple):
    """The `roots` went into new `arrays`, or else into the memory that `target` is a view of."""

    roots: Sequence[Node]
    arrays: Sequence[Array] = ()
    in_numpys_order: bool = False
    target: Node | None = None


def has_room_after(passes: Sequence[Pass]) -> bool:
    return len(passes) < _MOST_PASSES and sum(a.nbytes for it in passes for a in it.arrays) <= _MOST_KEPT


class Recording:
    """Each array has a *slot*: first the inputs, and then what each pass has made. It keeps none of them."""

    def __init__(self, passes: Sequence[Pass], inputs: Sequence[Any], results: Sequence[Leaf]) -> None:
        everything = [*inputs, *(array for it in passes for array in it.arrays)]
        slots = {id(it): slot for slot, it in enumerate(everything)}
        self._steps = [_Step(it, slots) for it in passes]
        self._results = [slots[id(it.origin)] for it in results]
        given = {slots[id(it)] for it in inputs if type(it) is np.ndarray}
        written = given.intersection(step.written for step in self._steps)
        self._pairs = [(first, second) for first in written for second in given if first != second]

    @classmethod
    def of(cls, passes: Sequence[Pass], inputs: Sequence[Any], results: Sequence[Leaf]) -> "Recording | None":
        """None if some array came about in a way that the passes do not show."""
        arrays = [it for it in inputs if type(it) is np.ndarray] + [a for it in passes for a in it.arrays]
        known, targets = set(map(id, arrays)), [views_of_leaf(it.target)[0] for it in passes if it.target]
        read = [node for it in passes for node in in_order(it.roots) if isinstance(node, Leaf)]
        constants = [it.origin for it in read if id(it.origin) not in known]
        if (
            all(is_one_plan(it.roots) for it in passes)
            and all(id(it.origin) in known for it in (*targets, *results))
            and not any(np.may_share_memory(constant, it) for constant in constants for it in arrays)
        ):
            recording = cls(passes, inputs, results)
            return recording if recording.suits(inputs) else None
        return None

    def suits(self, inputs: Sequence[Any]) -> bool:
        """Whether no written input overlaps another, which would change what a write has to wait for."""
        return not any(np.may_share_memory(inputs[first], inputs[second]) for first, second in self._pairs)

    def run(self, inputs: Sequence[Any]) -> list[Array]:
        arrays = list(inputs)
        for step in self._steps:
            step.run(arrays)
        return list(map(arrays.__getitem__, self._results))


class _Step:
    def __init__(self, made: Pass, slots: dict[int, int]) -> None:
        self._stages, nodes, positions = plan(made.roots)
        origins = {place: id(it.origin) for place, it in enumerate(nodes) if isinstance(it, Leaf)}
        self._read = {place: slots[origin] for place, origin in origins.items() if origin in slots}
        self._constants = {place: it.argument for place, it in enumerate(nodes) if place not in self._read}
        self._nodes = [Node(it.shape, it.dtype, ()) for it in nodes]
        for bare, node in zip(self._nodes, nodes, strict=True):
            bare.library = node.library
        self._roots = [positions[root] for root in made.roots]
        self._allocators = {
            self._nodes[positions[root]]: allocator_like(array, NUMPY)
            for root, array in zip(made.roots, made.arrays)
            if made.in_numpys_order or prescribes_order(root)
        }
        self.written: int | None = None
        self._views: list[Callable[[Array], Array]] = []
        if made.target:
            leaf, self._views = views_of_leaf(made.target)
            self.written = slots[id(leaf.origin)]

    def run(self, arrays: list[Array]) -> None:
        """Adds those that it makes."""
        values: dict[Any, Any] = {place: arrays[slot].view() for place, slot in self._read.items()}
        values |= self._constants
        if self.written is None:
            outs: dict[Node | None, Array] = {node: allocate() for node, allocate in self._allocators.items()}
            with np.errstate(all="ignore"):  # As when it was recorded.
                arrays += map(run_stages(self._stages, self._nodes, values, outs).__getitem__, self._roots)
            return
        target = arrays[self.written]
        for view in self._views:
            target = view(target)
        run_stages(self._stages, self._nodes, values, {self._nodes[self._roots[0]]: target})
