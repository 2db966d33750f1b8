"""Finds the accesses that walk along a fiber, and so can be served from a window that slides with them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from axiswise.ir.affine import Forms
from axiswise.ir.nodes import Block, Kernel, Loop, Op, Region, Value, When

_LONGEST_STEP = 4  # With longer ones, most of a window would be fetched in vain.
_NEAR = 8  # Accesses so close together, as in a stencil, share a window.
_MOST_FOR_ONE_OPERAND = 2


@dataclass(frozen=True)
class Walk:
    """On a miss the window is placed to hold `behind` elements that this access has passed."""

    window: int
    is_backward: bool = False
    behind: int = 0
    step: int = 0  # From one round to the next, if that is certain.


class Walks:
    """`irregular` are the operands that a loop also reaches in a way that would thrash one window."""

    def __init__(self, kernel: Kernel) -> None:
        self.of: dict[Op, Walk] = {}
        self.irregular: set[Value] = set()
        self._forms = Forms(kernel.body, exact=False, predicts=True)
        self._certain = Forms(kernel.body, exact=False)
        operands = {operand.pointer for operand in kernel.operands if not operand.shared}
        by_loop: dict[tuple[Value, Loop], list[Op]] = defaultdict(list)
        outer: set[tuple[Value, Loop]] = set()
        for op, loops in _accesses(kernel.body, ()):
            if op.args[0] in operands and loops:
                by_loop[op.args[0], loops[-1]].append(op)
                outer.update((op.args[0], loop) for loop in loops[:-1])
        for (pointer, loop), ops in by_loop.items():
            if (pointer, loop) in outer or not self._assign(ops, loop):
                self.irregular.add(pointer)

    def _assign(self, ops: list[Op], loop: Loop) -> bool:
        """Whether one window serves them all."""
        bunches: list[list[Op]] = []
        steps = {op: self._forms.step(op.args[1], loop) for op in ops}
        for op in (op for op, step in steps.items() if step and abs(step) <= _LONGEST_STEP):
            terms, offset = self._forms[op.args[1]]
            for bunch in bunches:
                first = self._forms[bunch[0].args[1]]
                if first.terms == terms and abs(first.offset - offset) <= _NEAR:
                    bunch.append(op)
                    break
            else:
                bunches.append([op])
        for window, bunch in enumerate(bunches[:_MOST_FOR_ONE_OPERAND]):
            is_backward = (steps[bunch[0]] or 0) < 0
            leads = [self._forms[op.args[1]].offset * (-1 if is_backward else 1) for op in bunch]
            self.of.update(
                (op, Walk(window, is_backward, lead - min(leads), self._certain.step(op.args[1], loop) or 0))
                for op, lead in zip(bunch, leads)
            )
        return len(bunches) == 1 and len(bunches[0]) == len(ops)


def _accesses(region: Region, loops: tuple[Loop, ...]) -> Iterator[tuple[Op, tuple[Loop, ...]]]:
    for statement in region:
        if isinstance(statement, Op) and statement.name in ("load", "store"):
            yield statement, loops
        elif isinstance(statement, (When, Block, Loop)):
            yield from _accesses(
                statement.body, (*loops, statement) if isinstance(statement, Loop) else loops
            )
