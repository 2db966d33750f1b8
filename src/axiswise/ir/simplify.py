"""Shares equal values, drops decided branches, and flattens blocks.

Inlining leaves many blocks with one exit and many repeated checks. Without them, a cheap `if` arm has no
load or check of its own, and so runs without a branch.
"""

from collections.abc import Hashable
from functools import cache

from axiswise.ir.memory import written_operands
from axiswise.ir.nodes import (
    FALSE,
    TRUE,
    Block,
    Const,
    Fill,
    Jump,
    Kernel,
    Loop,
    Op,
    Region,
    Value,
    When,
    defined_within,
    is_closed,
    jumps_to,
    loops_in,
    operations,
)
from axiswise.ir.primitives import EFFECTS, IMPURE, cost
from axiswise.ir.rewriter import Rewriter
from axiswise.ir.types import PTR, Type

_SPECULATED_COST = 8  # About the price of asking whether any lane takes an arm.
_TEST_COST = 2  # Of each further test in a chain: a comparison and a conversion.


def simplify(kernel: Kernel) -> Kernel:
    return Simplifier(kernel).rewrite(kernel)


class Simplifier(Rewriter):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__()
        self.unchanging = {operand.pointer for operand in kernel.operands} - written_operands(kernel)
        # Operations in scope, and conditions that are decided here. Entries leave in the order they came.
        self.known: dict[Hashable, Value] = {}
        self.writes = 0
        self.arrivals: dict[Block, list[Jump]] = {}
        self.onward: dict[Block, Jump] = {}  # Where the jumps to a block can go instead.

    def forget_since(self, mark: int) -> None:
        while len(self.known) > mark:
            self.known.popitem()

    def value(self, old: Value) -> Value:
        new = self.values.get(old, old)
        return self.known.get(new, new)

    def append(self, name: str, result: Type, args: tuple[Value, ...]) -> Value:
        if name in IMPURE and name != "load":
            self.writes += name in EFFECTS
            return super().append(name, result, args)
        key = (name, result, args, self.writes if name == "load" and args[0] not in self.unchanging else -1)
        if key not in self.known:
            self.known[key] = super().append(name, result, args)
        return self.known.get(self.known[key], self.known[key])

    def region(self, body: Region) -> Region:
        mark = len(self.known)
        self.note_onward_jump(body)
        new = super().region(body)
        self.forget_since(mark)
        return new

    def note_onward_jump(self, body: Region) -> None:
        """A block that only a jump follows is a detour, unless it is where the lanes of a loop wait."""
        match body:
            case [*_, Block() as block, Jump() as jump] if not loops_in(block.body):
                self.onward[block] = jump

    def assume(self, condition: Value, holds: bool) -> None:
        self.known.setdefault(condition, TRUE if holds else FALSE)
        producer = self.producers.get(condition)
        if producer and producer.name == "not":
            self.assume(producer.args[0], not holds)

    def when(self, old: When) -> None:
        condition = self.value(old.condition)
        if isinstance(condition, Const):
            if condition.value:
                self.inline(old.body)
            return
        mark = len(self.known)
        self.assume(condition, True)
        self.out.append(When(condition, self.region(old.body)))
        self.forget_since(mark)
        self.assume(condition, False)

    def jump(self, old: Jump) -> None:
        while onward := self.onward.get(old.target):
            passed: dict[Value, Value] = dict(zip(old.target.params, old.args, strict=True))
            old = Jump(onward.target, [passed.get(arg, arg) for arg in onward.args])
        super().jump(old)
        new = self.out[-1]
        assert isinstance(new, Jump)
        self.arrivals.setdefault(new.target, []).append(new)

    def block(self, old: Block) -> None:
        new = self.blocks[old] = Block()
        start, mark = len(self.out), len(self.known)
        self.note_onward_jump(old.body)
        for statement in old.body:
            if new not in self.arrivals:
                start, mark = len(self.out), len(self.known)
            self.inline([statement])
            if is_closed(self.out):
                break
        arrivals = self.arrivals.get(new)
        if not arrivals:
            return
        # What comes before the first jump stays outside, where later statements can see it.
        start = next(i for i in range(start, len(self.out)) if jumps_to(self.out[i], new))
        new.body = self.out[start:]
        del self.out[start:]
        if new.body[0] is arrivals[0]:
            self.values.update(zip(old.params, arrivals[0].args, strict=True))
            return
        self.forget_since(mark)
        if not self.choose_without_branching(old, new):
            self.keep_differing_params(old, new, arrivals)
            self.out.append(new)

    def choose_without_branching(self, old: Block, new: Block) -> bool:
        """For an `if`, or a chain of `elif`s, whose arms and later tests are all cheap."""
        *steps, last = new.body
        whens = [step for step in steps if isinstance(step, When)]
        ends = [end for end in (*(when.body[-1] for when in whens), last) if isinstance(end, Jump)]
        if not whens or sum(end.target is new for end in ends) <= len(whens):
            return False
        rest: Region = [step for step in steps if not isinstance(step, When)]
        are_cheap = _is_cheap(rest, len(whens) - 1) and all(_is_cheap(when.body[:-1]) for when in whens)
        if not are_cheap or any(param.type is PTR for param in old.params):
            return False
        for step in steps:
            self.inline(step.body[:-1] if isinstance(step, When) else [step])
        for position, param in enumerate(old.params):
            chosen = self.value(ends[-1].args[position])
            for when, end in zip(whens[::-1], ends[-2::-1], strict=True):
                test, taken = self.value(when.condition), self.value(end.args[position])
                chosen = self.emit("select", param.type, test, taken, chosen)
            self.values[param] = chosen
        return True

    def keep_differing_params(self, old: Block, new: Block, arrivals: list[Jump]) -> None:
        inside = cache(lambda: defined_within(new.body))
        kept: dict[tuple[Value, ...], Value] = {}
        for param, args in zip(old.params, zip(*(jump.args for jump in arrivals), strict=True), strict=True):
            if len(set(args)) == 1 and args[0] not in inside():
                self.values[param] = args[0]
            elif args in kept:
                self.values[param] = kept[args]
            else:
                new.params.append(self.define(param))
                kept[args] = new.params[-1]
        for position, jump in enumerate(arrivals):
            jump.args = [args[position] for args in kept]

    def loop(self, old: Loop) -> None:
        changing = Loop(old.index, [], [], old.body, [], old.trips, old.brief, old.sweep)
        for param, init, following in zip(old.params, old.inits, old.nexts, strict=True):
            if following in (param, init):
                self.values[param] = self.value(init)
            else:
                changing.params.append(param)
                changing.inits.append(init)
                changing.nexts.append(following)
        self.writes += bool(operations(old.body, *EFFECTS))
        super().loop(changing)

    def fill(self, old: Fill) -> None:
        super().fill(old)
        self.writes += 1


def _is_cheap(region: Region, further_tests: int = 0) -> bool:
    """Whether it has only pure operations, and few enough to run where they may not be needed."""
    ops = [statement for statement in region if isinstance(statement, Op) and statement.name not in IMPURE]
    price = sum(cost(op.name) for op in ops)
    return len(ops) == len(region) and price <= _SPECULATED_COST + further_tests * _TEST_COST
