"""Which arrays a pointer may refer to, and how a kernel uses its operands."""

from collections import defaultdict
from dataclasses import dataclass

from axiswise.ir.nodes import Fail, Fill, Jump, Kernel, Loop, Op, Region, Value, walk
from axiswise.ir.primitives import EFFECTS
from axiswise.ir.types import PTR


class Origins:
    """Maps a pointer to the operands, `alloc`s and `Fill`s that it may have come from."""

    def __init__(self, region: Region) -> None:
        self._sources: dict[Value, list[Value]] = defaultdict(list)
        self.passed: set[Value] = set()  # Pointers that become a parameter.
        for statement in walk(region):
            flows: list[tuple[Value, Value]] = []
            if isinstance(statement, Jump):
                flows += zip(statement.target.params, statement.args, strict=True)
            elif isinstance(statement, Loop):
                flows += zip(statement.params * 2, statement.inits + statement.nexts, strict=True)
            elif isinstance(statement, Op) and statement.name == "once":
                self._sources[statement.result].append(statement.args[0])
            elif isinstance(statement, Op) and statement.name == "select":
                flows += [(statement.result, arg) for arg in statement.args[1:]]
            for target, source in flows:
                if target.type is PTR:
                    self._sources[target].append(source)
                    self.passed.add(source)
        self.passed = {origin for pointer in self.passed for origin in self.of(pointer)}

    def of(self, pointer: Value) -> set[Value]:
        seen, pending = set(), [pointer]
        while pending:
            if (current := pending.pop()) not in seen:
                seen.add(current)
                pending += self._sources.get(current, ())
        return {value for value in seen if value not in self._sources}

    def touched(self, region: Region, names: frozenset[str]) -> set[Value]:
        """The arrays that the operations called `names` address in `region`."""
        ops = (s for s in walk(region) if isinstance(s, Op) and s.name in names)
        return {origin for op in ops for origin in self.of(op.args[0])}


def written_operands(kernel: Kernel) -> set[Value]:
    written = Origins(kernel.body).touched(kernel.body, EFFECTS)
    return {operand.pointer for operand in kernel.operands if operand.pointer in written}


@dataclass
class Usage:
    """`passes` counts the loops that go over an operand; a nested loop counts as many."""

    written: bool = False
    passes: int = 0


_MANY_PASSES = 100


def operand_usage(kernel: Kernel) -> list[Usage]:
    usage: dict[Value, Usage] = {operand.pointer: Usage() for operand in kernel.operands}

    def visit(region: Region, depth: int, seen: set[Value]) -> None:
        for statement in region:
            if isinstance(statement, Op):
                if statement.name in ("load", "store") and (pointer := statement.args[0]) in usage:
                    usage[pointer].written |= statement.name == "store"
                    if depth and pointer not in seen:
                        usage[pointer].passes += 1 if depth == 1 else _MANY_PASSES
                        seen.add(pointer)
            elif isinstance(statement, (Loop, Fill)):
                visit(statement.body, depth + 1, set())
            elif not isinstance(statement, (Jump, Fail)):
                visit(statement.body, depth, seen)

    visit(kernel.body, 0, set())
    return list(usage.values())
