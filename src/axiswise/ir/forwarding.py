"""Builds a returned array straight in the result, instead of building it in scratch and copying it."""

from collections import defaultdict

from axiswise.ir.memory import Origins
from axiswise.ir.nodes import Block, Fill, Kernel, Op, Region, Value, When, operations
from axiswise.ir.rewriter import Rewriter
from axiswise.ir.types import Type


def forward_results(kernel: Kernel) -> Kernel:
    return _Forwarder(kernel).rewrite(kernel) if operations(kernel.body, "deliver") else kernel


class _Forwarder(Rewriter):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__()
        self.elements: dict[Value, Type] = {operand.pointer: operand.element for operand in kernel.operands}
        self.deliveries: dict[Value, set[tuple[Value, Value]]] = defaultdict(set)
        for result, pointer, length in (op.args for op in operations(kernel.body, "deliver")):
            self.deliveries[pointer].add((result, length))
        self.passed = Origins(kernel.body).passed
        self.homes: dict[Value, Value] = {}
        self.choose(kernel.body, set())

    def choose(self, region: Region, occupied: set[Value]) -> None:
        """A result houses one array at a time, and none that is made inside a loop."""
        for statement in region:
            if isinstance(statement, (When, Block)):
                self.choose(statement.body, set(occupied))
            elif isinstance(statement, Fill):
                self.claim(statement.pointer, statement.length, occupied)
            elif isinstance(statement, Op) and statement.name == "alloc":
                self.claim(statement.result, statement.args[0], occupied)

    def claim(self, pointer: Value, length: Value, occupied: set[Value]) -> None:
        if len(self.deliveries[pointer]) == 1 and pointer not in self.passed:
            ((result, delivered),) = self.deliveries[pointer]
            if delivered == length and result not in occupied:
                occupied.add(result)
                self.homes[pointer] = result

    def op(self, old: Op) -> None:
        if old.result in self.homes:
            self.values[old.result] = self.homes[old.result]
        elif old.name != "deliver":
            super().op(old)
        elif old.args[1] not in self.homes:
            result, pointer, length = map(self.value, old.args)
            self.copy_array(result, pointer, length, self.elements[result])

    def fill(self, old: Fill) -> None:
        if old.pointer not in self.homes:
            super().fill(old)
            return
        self.values[old.pointer] = self.homes[old.pointer]
        self.fill_by_loop(old, self.homes[old.pointer])
