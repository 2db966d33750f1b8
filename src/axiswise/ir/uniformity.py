"""Finds what differs between fibers that run side by side.

A uniform value is the same in every lane that is active where it is used, so it lives in a scalar register
and indexes with a plain vector load. A loop's own values stay uniform while lanes leave it, because the
lanes that left carry their values out through block parameters, which then vary.
"""

from axiswise.ir.nodes import (
    Block,
    Exit,
    Fill,
    Jump,
    Kernel,
    Loop,
    Op,
    Region,
    Statement,
    Value,
    Var,
    When,
    operations,
)
from axiswise.ir.primitives import PRIMITIVES

# What encloses a statement, innermost last, each with the blocks that control can reach after it.
_Context = list[tuple[When | Block | Loop, frozenset[Block]]]


class Uniformity:
    def __init__(self, kernel: Kernel, *, side_by_side: bool = True) -> None:
        self.varying: set[Value] = set()
        self.waited_at: set[Block] = set()  # Blocks at whose end some lanes may wait for others.
        self._shared = {operand.pointer for operand in kernel.operands if operand.shared}
        self._shared.update(op.result for op in operations(kernel.body, "table"))
        self._targets: dict[Statement, frozenset[Block]] = {}
        known = -1
        while side_by_side and known != (known := len(self.varying) + len(self.waited_at)):
            self._visit(kernel.body, [])

    def targets(self, statement: Statement) -> frozenset[Block]:
        """The enclosing blocks that `statement` may jump to."""
        if isinstance(statement, (Op, Exit)):
            return frozenset()
        if isinstance(statement, Jump):
            return frozenset([statement.target])
        if statement not in self._targets:
            inner = frozenset[Block]().union(*map(self.targets, statement.body))
            self._targets[statement] = inner - {statement}
        return self._targets[statement]

    def loses_lanes(self, statement: Block | Loop) -> bool:
        """Whether some lanes may jump out of it, and wait while others go on inside."""
        return not self.waited_at.isdisjoint(self.targets(statement))

    def _visit(self, region: Region, context: _Context) -> None:
        in_loop = bool(context) and isinstance(context[-1][0], Loop)
        afterwards = [self.targets(context[-1][0]) if in_loop else frozenset[Block]()]
        for statement in reversed(region):
            afterwards.append(
                afterwards[-1] if isinstance(statement, Op) else afterwards[-1] | self.targets(statement)
            )
        afterwards.pop()
        for statement in region:
            after = afterwards.pop()
            if isinstance(statement, Op):
                if self._varies(statement):
                    self.varying.add(statement.result)
            elif isinstance(statement, Jump):
                self._flow(statement.args, statement.target.params)
                if self._passes_waiting_lanes(statement.target, context):
                    self.waited_at.add(statement.target)
            elif not isinstance(statement, Exit):
                assert not isinstance(statement, Fill), "arrays are allocated before lanes are considered"
                if isinstance(statement, Loop):
                    self._flow(statement.inits + statement.nexts, statement.params * 2)
                elif isinstance(statement, When) and statement.condition in self.varying:
                    self._split([self.targets(statement), after], context)
                self._visit(statement.body, [*context, (statement, after)])

    def _varies(self, op: Op) -> bool:
        if PRIMITIVES[op.name].is_uniform:
            return False
        return (op.name == "load" and op.args[0] not in self._shared) or not self.varying.isdisjoint(op.args)

    def _flow(self, values: list[Value], params: list[Var]) -> None:
        self.varying.update(
            param for value, param in zip(values, params, strict=True) if value in self.varying
        )

    def _passes_waiting_lanes(self, target: Block, context: _Context) -> bool:
        for enclosing, _ in reversed(context):
            if enclosing is target:
                break
            diverges = isinstance(enclosing, When) and enclosing.condition in self.varying
            if diverges or enclosing in self.waited_at:
                return True
        return False

    def _split(self, groups: list[frozenset[Block]], context: _Context) -> None:
        """Follows groups of lanes outward, each given by the blocks it may reach, until they reunite."""
        for enclosing, after in reversed(context):
            groups = [group for group in groups if group]
            if len(groups) < 2:
                return
            if isinstance(enclosing, Block):
                arriving = sum(enclosing in group for group in groups)
                if arriving > 1:
                    self.varying.update(enclosing.params)
                if arriving:
                    groups = [*(group - {enclosing} for group in groups), after]
