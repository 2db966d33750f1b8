"""Unrolls the loops that index small arrays, so that `registers` finds every index constant."""

from collections import defaultdict

from axiswise.ir.memory import Origins
from axiswise.ir.nodes import (
    Const,
    Fill,
    Jump,
    Kernel,
    Loop,
    Op,
    Value,
    is_closed,
    operations,
    walk,
    zero_of,
)
from axiswise.ir.simplify import Simplifier
from axiswise.ir.types import BOOL, I64, PTR, Type

MOST_ELEMENTS = 72  # A 6 x 6 matrix beside its inverse.
_MOST_OPERATIONS = 8000  # More would take seconds to compile, and crowd the cache of instructions.


class _Abandoned(Exception):
    pass


def is_small(length: Value | None) -> bool:
    return isinstance(length, Const) and 0 < length.value <= MOST_ELEMENTS


def unroll_small_loops(kernel: Kernel) -> Kernel:
    """Gives the same kernel back if it would grow too large."""
    try:
        return _Unroller(kernel).rewrite(kernel)
    except _Abandoned:
        return kernel


def _indexing_loops(kernel: Kernel, small: set[Value]) -> set[Loop]:
    """Those on whose round an index into a `small` array depends, or the trips of another such loop."""
    origins, sources, loops = Origins(kernel.body), defaultdict[Value, list[Value]](list), {}
    for statement in walk(kernel.body):
        if isinstance(statement, Op) and statement.name != "load":
            sources[statement.result] += statement.args
        elif isinstance(statement, Jump):
            for param, arg in zip(statement.target.params, statement.args):
                sources[param].append(arg)
        elif isinstance(statement, Loop) and statement.trips:
            for value, *inputs in [
                (statement.index,),
                *zip(statement.params, statement.inits, statement.nexts),
            ]:
                sources[value] += [*inputs, statement.trips]
                loops[value] = statement
    accesses = operations(kernel.body, "load", "store")
    pending, seen = [op.args[1] for op in accesses if origins.of(op.args[0]) & small], set()
    while pending:
        if (value := pending.pop()) not in seen:
            seen.add(value)
            pending += sources.get(value, ())
    return {loop for value, loop in loops.items() if value in seen}


class _Unroller(Simplifier):
    """It simplifies as it goes, since an inner loop's trips may follow from an outer one's round."""

    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        self.elements: dict[Value, Type] = {operand.pointer: operand.element for operand in kernel.operands}
        self.small: set[Value] = {
            op.result for op in operations(kernel.body, "alloc") if is_small(op.args[0])
        }
        self.small |= {it.pointer for it in walk(kernel.body) if isinstance(it, Fill) and is_small(it.length)}
        self.indexing, self.budget = _indexing_loops(kernel, self.small), _MOST_OPERATIONS

    def append(self, name: str, result: Type, args: tuple[Value, ...]) -> Value:
        self.budget -= name not in ("load", "store")  # Most of those will go.
        if self.budget < 0:
            raise _Abandoned
        return super().append(name, result, args)

    def op(self, old: Op) -> None:
        if old.name == "once" and old.args[0] in self.small:
            self.values[old.result] = self.value(old.args[0])
        elif old.name == "deliver" and is_small(length := self.value(old.args[2])):
            result, array = map(self.value, old.args[:2])
            for index in _indices(length):
                self.emit(
                    "store", BOOL, result, index, self.emit("load", self.elements[result], array, index)
                )
        else:
            super().op(old)

    def fill(self, old: Fill) -> None:
        if not is_small(length := self.value(old.length)):
            super().fill(old)
            return
        pointer = self.values[old.pointer] = self.emit("alloc", PTR, length, zero_of(old.element.type))
        for self.values[old.index] in _indices(length):
            self.inline(old.body)
            if is_closed(self.out):
                return
            self.emit("store", BOOL, pointer, self.value(old.index), self.value(old.element))

    def loop(self, old: Loop) -> None:
        trips = old.trips and self.value(old.trips)
        if old not in self.indexing or not isinstance(trips, Const) or trips.value > MOST_ELEMENTS:
            super().loop(old)
            return
        carried = list(map(self.value, old.inits))
        for index in range(max(int(trips.value), 0) + 1):
            self.values |= {old.index: Const(I64, index), **dict(zip(old.params, carried))}
            self.inline(old.body)
            if is_closed(self.out):
                return
            carried = list(map(self.value, old.nexts))
        raise _Abandoned  # The last round is sure to jump out, but its test did not fold.


def _indices(length: Value) -> list[Value]:
    assert isinstance(length, Const)
    return [Const(I64, index) for index in range(int(length.value))]
