"""Turns each small array whose indices are all constant into separate values.

Its elements cross branches and rounds as parameters. So do those of an array that is itself passed to a
parameter, which is a copy, and so needs that neither is written afterwards.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from axiswise.ir.nodes import (
    Block,
    Const,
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
    defined_within,
    is_closed,
    operations,
    walk,
)
from axiswise.ir.rewriter import Rewriter
from axiswise.ir.types import PTR
from axiswise.ir.unrolling import is_small

Elements = tuple[Value, ...]


def keep_in_registers(kernel: Kernel) -> Kernel:
    blanks = _promotable(kernel)
    return _Promoter(blanks).rewrite(kernel) if blanks else kernel


def _flows(region: Region) -> Iterator[tuple[Value, Value]]:
    """Each parameter that is a pointer, with each array that it is given."""
    for it in walk(region):
        pairs: Iterable[tuple[Value, Value]] = ()
        if isinstance(it, Jump):
            pairs = zip(it.target.params, it.args)
        elif isinstance(it, Loop):
            pairs = zip(it.params * 2, it.inits + it.nexts)
        yield from (pair for pair in pairs if pair[0].type is PTR and not isinstance(pair[1], Const))


def _written(region: Region) -> set[Value]:
    return {op.args[0] for op in operations(region, "store")}


def _bound_to_memory(kernel: Kernel) -> set[Value]:
    """The pointers that are used as such, and the arrays that may be written while they have two names."""
    bound: set[Value] = {operand.pointer for operand in kernel.operands}
    passed: set[Value] = {param for param, _ in _flows(kernel.body)}
    for it in walk(kernel.body):
        if isinstance(it, Op) and it.name in ("load", "store"):
            if not isinstance(it.args[1], Const) or (it.name == "store" and it.args[0] in passed):
                bound.add(it.args[0])
        elif isinstance(it, Op) and not (it.name == "alloc" and is_small(it.args[0])):
            bound.update(value for value in (it.result, *it.args) if value.type is PTR)
        elif isinstance(it, Jump):
            passed.update(it.args)
        elif isinstance(it, Fill):
            bound |= {it.pointer} | (_written(it.body) - defined_within(it.body))
        elif isinstance(it, Loop):
            inside = defined_within(it.body)
            passed.update(it.inits, set(it.nexts) - inside)
            bound |= (_written(it.body) & {array for _, array in _flows([it])}) - inside
    return bound


def _promotable(kernel: Kernel) -> dict[Value, Elements]:
    """For each pointer that can go, as many zeros as the longest array that it may meet has elements."""
    families: dict[Value, set[Value]] = {op.result: {op.result} for op in operations(kernel.body, "alloc")}
    for param, array in _flows(kernel.body):
        family = families.get(param, {param}) | families.get(array, {array})
        families |= dict.fromkeys(family, family)
    bound, uses = _bound_to_memory(kernel), defaultdict[Value, list[Op]](list)
    for op in operations(kernel.body, "alloc", "load", "store"):
        uses[op.result if op.name == "alloc" else op.args[0]].append(op)
    blanks: dict[Value, Elements] = {}
    for family in {id(it): it for it in families.values() if bound.isdisjoint(it)}.values():
        ops = [op for pointer in family for op in uses[pointer]]
        zeros = {op.args[1] for op in ops if op.name == "alloc"}
        length = max((_number(op.args[0]) for op in ops if op.name == "alloc"), default=0)
        types = {op.result.type if op.name == "load" else op.args[-1].type for op in ops}
        if len(types) == 1 and all(0 <= _number(op.args[1]) < length for op in ops if op.name != "alloc"):
            blanks |= dict.fromkeys(family, tuple(zeros) * length)
    return blanks


def _number(constant: Value) -> int:
    assert isinstance(constant, Const)
    return int(constant.value)


class _Promoter(Rewriter):
    def __init__(self, blanks: dict[Value, Elements]) -> None:
        super().__init__()
        self.blanks = blanks
        self.arrays: dict[Value, Elements] = {}  # Those in scope, as they are here.
        self.changed: dict[Statement, list[Value]] = {}  # The outer arrays that a block writes.

    def op(self, old: Op) -> None:
        if old.result in self.blanks:
            self.arrays[old.result] = self.blanks[old.result]
        elif old.name not in ("load", "store") or (array := old.args[0]) not in self.blanks:
            super().op(old)
        elif old.name == "load":
            self.values[old.result] = self.arrays[array][_number(old.args[1])]
        else:
            elements, index = self.arrays[array], _number(old.args[1])
            self.arrays[array] = (*elements[:index], self.value(old.args[2]), *elements[index + 1 :])

    def spread(self, params: Sequence[Value], args: Sequence[Value]) -> list[Value]:
        """The `args` with each array's elements in its place. A null pointer is never read."""
        return [
            value
            for param, arg in zip(params, args, strict=True)
            for value in (
                self.arrays.get(arg, self.blanks[param]) if param in self.blanks else [self.value(arg)]
            )
        ]

    def parameters(self, old: Sequence[Value]) -> list[Var]:
        new: list[Var] = []
        for param in old:
            if param in self.blanks:
                self.arrays[param] = elements = tuple(Var(zero.type) for zero in self.blanks[param])
                new += elements
            else:
                assert isinstance(param, Var)
                new.append(self.define(param))
        return new

    def outer_arrays_written(self, statement: Block | Loop) -> list[Value]:
        written = _written(statement.body)
        return [array for array in self.arrays if array in written]

    def when(self, old: When) -> None:
        before = dict(self.arrays)
        super().when(old)
        self.arrays = before

    def fill(self, old: Fill) -> None:
        before = dict(self.arrays)
        super().fill(old)
        self.arrays = before

    def block(self, old: Block) -> None:
        before, new = dict(self.arrays), Block()
        self.blocks[old], self.changed[old] = new, self.outer_arrays_written(old)
        new.body = self.region(old.body)
        self.arrays = before
        new.params = self.parameters([*old.params, *self.changed[old]])
        self.out.append(new)

    def jump(self, old: Jump) -> None:
        changed = self.changed[old.target]
        args = self.spread([*old.target.params, *changed], [*old.args, *changed])
        self.out.append(Jump(self.blocks[old.target], args))

    def loop(self, old: Loop) -> None:
        changed = self.outer_arrays_written(old)
        carried, trips = [*old.params, *changed], old.trips and self.value(old.trips)
        inits = self.spread(carried, [*old.inits, *changed])
        index, params = self.define(old.index), self.parameters(carried)
        body = self.region(old.body)
        nexts: list[Value] = [*params] if is_closed(body) else self.spread(carried, [*old.nexts, *changed])
        self.out.append(Loop(index, params, inits, body, nexts, trips, old.brief, old.sweep))
