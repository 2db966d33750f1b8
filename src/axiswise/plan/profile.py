"""What the planner needs to know about a kernel."""

from collections.abc import Iterator
from typing import NamedTuple

from axiswise.ir.memory import Origins, count_passes
from axiswise.ir.nodes import (
    Block,
    Const,
    Exit,
    Kernel,
    Loop,
    Op,
    Region,
    Value,
    When,
    loops_in,
    operations,
    walk,
)
from axiswise.ir.uniformity import Uniformity

_REORDERABLE = frozenset({"add", "mul", "min", "max", "and", "or", "xor"})


class Profile(NamedTuple):
    passes: list[int]
    gathered: frozenset[int]  # Operands that a loop indexes differently in each lane.
    streamed: frozenset[int]  # Inputs of a kernel that has no loop and no gather.
    unrolled: dict[int, int]  # The rows of operands whose indices are all constants.
    write_only: frozenset[int]  # Results of real numbers that it goes over once, and never reads.
    size: float  # Varying operations, with those in branches discounted.
    wide_share: float  # Of the work, the share that is on 64-bit values.
    is_mask_bound: bool  # Lanes leave a loop that has no recurrence, so width adds masks and hides nothing.
    is_light: bool  # It has no nest of loops but sweeps, and no scratch that grows with the fiber.
    vectorises_along: bool  # Whether it would also use SIMD on one fiber at a time.
    wants_one_lane: bool
    sites: frozenset[int]  # Of the exits that the passes have left.
    slow_lines: dict[tuple[str, int], str]


def profile(kernel: Kernel) -> Profile:
    """Of a kernel that has been optimised to run side by side."""
    uniformity = Uniformity(kernel)
    varying = uniformity.varying
    positions: dict[Value, int] = {operand.pointer: i for i, operand in enumerate(kernel.operands)}
    ops = [(op, w) for op, w in _weighted(kernel.body, 1.0) if not varying.isdisjoint((op.result, *op.args))]
    loops = loops_in(kernel.body)
    repeated = {statement for loop in loops for statement in walk(loop.body)}
    scratch = [op.args[0] for op in operations(kernel.body, "alloc")]
    swept = set(walk([loop for loop in loops if loop.sweep]))
    has_nests = any(inner not in swept for loop in loops for inner in loops_in(loop.body))
    gathered, slow_lines, wide = set(), {}, 0.0
    for op, weight in ops:
        wide += weight * any(
            value.type.part.bits == 64 and value in varying for value in (op.result, *op.args)
        )
        if op.name in ("load", "store") and not varying.isdisjoint(op.args[:2]):
            gathered.add(positions.get(op.args[0], -1) if op in repeated else -1)
            if op.line:
                kind = "gather" if op.name == "load" else "scatter"
                slow_lines[op.line] = f"a {kind}: the index differs from lane to lane"
    real = [
        i for i, it in enumerate(kernel.operands) if not it.element.is_complex
    ]  # A kernel can shuffle these.
    passes, read = count_passes(kernel), Origins(kernel.body).touched(kernel.body, "load")
    unread = [i for i in real if kernel.operands[i].is_result and kernel.operands[i].pointer not in read]
    return Profile(
        passes=passes,
        gathered=frozenset(gathered),
        streamed=frozenset(i for i in real if not (loops or gathered or kernel.operands[i].is_result)),
        unrolled={i: rows for i, rows in _unrolled(kernel).items() if i in real},
        write_only=frozenset(i for i in unread if passes[i] <= 1),
        size=sum(min(weight, 1) for _, weight in ops),
        wide_share=wide / (sum(weight for _, weight in ops) or 1),
        vectorises_along=all(loop in swept or _has_independent_rounds(loop, uniformity) for loop in loops),
        is_light=not has_nests and all(isinstance(length, Const) for length in scratch),
        is_mask_bound=any(varying.isdisjoint(loop.params) and uniformity.loses_lanes(loop) for loop in loops),
        wants_one_lane=bool(operations(kernel.body, "one_lane")),
        sites=frozenset(it.site for it in walk(kernel.body) if isinstance(it, Exit)),
        slow_lines=slow_lines,
    )


def _unrolled(kernel: Kernel) -> dict[int, int]:
    indices: dict[Value, set[Value]] = {operand.pointer: set() for operand in kernel.operands}
    for op in operations(kernel.body, "load", "store"):
        if op.args[0] in indices:
            indices[op.args[0]].add(op.args[1])
    passed = Origins(kernel.body).passed
    return {
        position: 1 + max(int(index.value) for index in used if isinstance(index, Const))
        for position, (pointer, used) in enumerate(indices.items())
        if used and pointer not in passed and all(isinstance(index, Const) for index in used)
    }


def _weighted(region: Region, weight: float) -> Iterator[tuple[Op, float]]:
    """Each operation, with a guess at how often it runs."""
    for statement in region:
        if isinstance(statement, Op):
            yield statement, weight
        elif isinstance(statement, (Loop, When, Block)):
            factor = 16 if isinstance(statement, Loop) else 0.25 if isinstance(statement, When) else 1
            yield from _weighted(statement.body, weight * factor)


def _has_independent_rounds(loop: Loop, uniformity: Uniformity) -> bool:
    """It carries only integer totals from round to round, in variables or memory. Outer loops pass."""
    if loops_in(loop.body):
        return True
    accesses = operations(loop.body, "load", "store")
    stored = {op.args[0]: op.args[1] for op in accesses if op.name == "store"}
    totals = {(op.args[0], op.result) for op in operations(loop.body, *_REORDERABLE)}
    carried = [p for p, n in zip(loop.params, loop.nexts) if p.type.is_inexact or (p, n) not in totals]
    return (
        uniformity.varying.isdisjoint([*carried, *(op.args[1] for op in accesses)])
        and all(stored.get(op.args[0], op.args[1]) is op.args[1] for op in accesses)
        and not uniformity.loses_lanes(loop)
    )
