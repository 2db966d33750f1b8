"""Turns each remaining `Fill` into an `alloc` and a loop, and keeps reused scratch from being overwritten.

An `alloc` gives the same block each time it runs, so a loop's temporaries take no more memory than one
round's. Only a loop parameter can keep an earlier round's array alive. An `alloc` that such parameters may
hold gets one spare block for each, and takes a block that none of them holds.
"""

from axiswise.ir.memory import Origins
from axiswise.ir.nodes import FALSE, Fill, Kernel, Loop, Op, Value, Var, zero_of
from axiswise.ir.rewriter import Rewriter
from axiswise.ir.types import BOOL, PTR


def allocate_scratch(kernel: Kernel) -> Kernel:
    return _Allocator(kernel).rewrite(kernel)


class _Allocator(Rewriter):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__()
        self.origins = Origins(kernel.body)
        self.carried: list[Var] = []

    def loop(self, old: Loop) -> None:
        outer = self.carried
        self.carried = outer + [param for param in old.params if param.type is PTR]
        super().loop(old)
        self.carried = outer

    def op(self, old: Op) -> None:
        if old.name == "alloc":
            self.allocate(old.result, *old.args)
        else:
            super().op(old)

    def fill(self, old: Fill) -> None:
        self.allocate(old.pointer, old.length, zero_of(old.element.type))
        self.fill_by_loop(old, self.value(old.pointer))

    def allocate(self, site: Var, length: Value, zero: Value) -> None:
        holders = [self.value(param) for param in self.carried if site in self.origins.of(param)]
        chosen = self.emit("alloc", PTR, self.value(length), zero)
        for _ in holders:
            held: Value = FALSE
            for holder in holders:
                held = self.emit("or", BOOL, held, self.emit("eq", BOOL, holder, chosen))
            chosen = self.emit("select", PTR, held, self.emit("alloc", PTR, self.value(length), zero), chosen)
        self.values[site] = chosen
