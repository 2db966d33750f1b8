"""Finds the nodes that a plan computes repeatedly, and that would be cheaper to store.

Costs are for one element, in units of one vector addition.
"""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from math import prod

import numpy as np

from axiswise.frontend.registry import ELEMENTWISE
from axiswise.graph.nodes import Join, Map, Node, Reduce, Reshape, View
from axiswise.graph.operations import LONGEST_UNROLLED, CallOnElements, Function

_MEMORY = 7  # For each byte that goes to or from memory.
_CACHED = 1 << 20  # Bytes of an array that never gets that far.
_HIDDEN = 20  # So much arithmetic is done while a kernel waits for memory.
_KERNEL = 1 << 24  # For starting one, in all.
_MOST_ROUNDS = 4  # A formula has no more, unless it has a loop.
_ROUTINE, _USERS_FUNCTION = 40, 200
_DIVISIONS = frozenset({np.divide, np.reciprocal, np.sqrt})
_ROUTINES = frozenset({"array power", np.floor_divide, np.remainder, np.fmod, np.gcd, np.lcm})


def worth_storing(kernels: Sequence[Mapping[Node, int]], latest_first: Sequence[Node]) -> set[Node]:
    """`kernels` says how many elements of each node each kernel computes.

    What lies beneath a chosen node is left for the next plan to judge.
    """
    work, uses = Counter[Node](), Counter[Node]()
    for kernel in kernels:
        work.update(kernel)
        uses.update(kernel.keys())
    chosen: set[Node] = set()
    covered: set[Node] = set()
    for node in latest_first:
        size = prod(node.shape)
        if node in covered or work[node] <= size:
            continue
        computed, read = _beneath(node, {it for kernel in kernels if node in kernel for it in kernel})
        repeats, longest = work[node] / size - 1, max(prod(it.shape) for it in computed)
        arithmetic = sum(_arithmetic(it) * min(prod(it.shape), work[it]) for it in computed)
        saving = max(arithmetic - _HIDDEN * longest, 0) * repeats
        if isinstance(node, Map):  # A reduction fuses only where its fibers are read anyway.
            saving += sum(map(_traffic, read)) * min(uses[node] - 1, repeats)
        if saving > _KERNEL + _traffic(node) * (2 + uses[node]):  # A write also reads its cache lines.
            chosen.add(node)
            covered |= computed
    return chosen


def carried_between_rounds(nodes: Sequence[Node]) -> set[Node]:
    """If the graph is an unrolled loop, what each round hands to the next. Operands come first in `nodes`.

    A round ends where a reduction's result is broadcast, or an array is read at several offsets. Fused across
    those, each kernel would be new and larger than the last. Cut there, the rounds repeat a few small ones.
    """
    shifted = {it for node in nodes if isinstance(node, Map) for it in node.operands if isinstance(it, View)}
    views = Counter(map(_viewed, shifted))
    rounds: dict[Node, int] = {}
    reduced: set[Node] = set()
    carried: set[Node] = set()
    for node in nodes:
        if isinstance(node, (View, Reshape)):
            continue
        sources = [it for it in map(_viewed, node.operands) if it.operands]
        is_long = isinstance(node, Reduce) and node.operands[0].shape[node.axis] > LONGEST_UNROLLED
        if is_long or not reduced.isdisjoint(sources):
            reduced.add(node)
        ends = [views[it] > 1 or (it in reduced and prod(it.shape) < prod(node.shape)) for it in sources]
        rounds[node] = max((rounds[it] + is_end for it, is_end in zip(sources, ends)), default=0)
        carried.update(it for it in sources if rounds[it] < rounds[node] and type(it) is not Join)
    return carried if max(rounds.values(), default=0) > _MOST_ROUNDS else set()


def _viewed(node: Node) -> Node:
    while isinstance(node, (View, Reshape)):
        (node,) = node.operands
    return node


def _beneath(root: Node, fused: Container[Node]) -> tuple[set[Node], set[Node]]:
    """The `fused` nodes that go into `root`, and the others that they read."""
    queue, computed, read = [root], {root}, set()
    for node in queue:
        for operand in map(_viewed, node.operands):
            if operand not in fused:
                read.add(operand)
            elif operand not in computed:
                computed.add(operand)
                queue.append(operand)
    return computed, read


def _traffic(node: Node) -> int:
    size = prod(node.shape) * node.dtype.itemsize
    return size * _MEMORY if size > _CACHED else 0


def _arithmetic(node: Node) -> int:
    operation = node.operation if isinstance(node, Map) else None
    if isinstance(operation, CallOnElements):
        return _USERS_FUNCTION
    function = operation.function if isinstance(operation, Function) else None
    is_routine = function in _ROUTINES or (
        function in ELEMENTWISE and "transcendental" in ELEMENTWISE[function].__module__
    )
    is_foreign = isinstance(function, np.ufunc) and getattr(np, function.__name__, None) is not function
    cost = _ROUTINE if is_routine or is_foreign else 8 if function in _DIVISIONS else 1
    return cost * max(node.dtype.itemsize // 4, 1)
