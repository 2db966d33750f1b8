"""Control flow over symbolic values: blocks, branches and loops that carry the whole program state."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, NoReturn

from axiswise.errors import TooLarge, Unsupported
from axiswise.frontend import arrays, budget, lists, refusals
from axiswise.frontend.builder import Builder, PathEnded
from axiswise.frontend.lifting import Captures
from axiswise.frontend.loops import LoopHead
from axiswise.frontend.merging import Key, Merger, State, align_lists
from axiswise.frontend.registry import KINDS
from axiswise.frontend.sites import Cause, Line
from axiswise.frontend.values import (
    NONE,
    Array,
    Box,
    Choice,
    Closure,
    Dict,
    Identity,
    Iterator,
    List,
    Scalar,
    Static,
    Value,
    describe,
)
from axiswise.ir import nodes as ir
from axiswise.ir.types import I64
from axiswise.types import DType, Kind, kind_of

if TYPE_CHECKING:
    from axiswise.frontend.bytecode import Instruction
    from axiswise.frontend.frames import CallFrame
    from axiswise.frontend.routines import TracedRoutine

_CARRIED: Key = (Identity(), "")  # Where a jump's value sits in its state.
_MOST_ROUNDS = 12  # Types settle in two or three.


@dataclass(eq=False, repr=False)
class Edge:
    """A jump, with the state that it carries. `setup` is code that runs just before it."""

    jump: ir.Jump
    state: State
    line: Line | None
    feasible: ir.Value
    reads: int  # How many of `Captures.reads` may have led to it.
    setup: ir.Region = field(default_factory=list)

    @property
    def value(self) -> Value:
        return self.state[_CARRIED]


@dataclass(eq=False, repr=False)
class Label:
    """The end of a block, and the jumps to it so far."""

    block: ir.Block = field(default_factory=ir.Block)
    edges: list[Edge] = field(default_factory=list)


class Tracer(Builder):
    def __init__(self, roots: Sequence[object], refuted: frozenset[str]) -> None:
        super().__init__()
        self.captures = Captures(self, roots)
        self.refuted = refuted
        self.speculations: set[str] = set()
        self.state: State = {}
        self.frames: list[CallFrame] = []
        self.unchecked = False
        self.trapped: frozenset[str] = frozenset()  # For this and the next, see `float_errors`.
        self.is_in_routine = False
        self.has_budget = True
        self.stands_for_numpys = False  # See `doubles`.
        self.feasible: ir.Value = ir.TRUE  # False if the arguments alone rule out the path being traced.
        self._joins: dict[ir.Value, tuple[list[Edge], int]] = {}  # Where each block parameter comes from.
        self._possible: dict[tuple[ir.Value, int], ir.Value] = {}
        self.writes: dict[ir.Operand, Line | None] = {}  # Each written operand, and where that first happens.
        self.copied: dict[ir.Value, tuple[Line | None, str]] = {}  # See `packing.require_unchanged`.
        self.list_dtypes: dict[Value, DType | None] = {}  # See `list_dtypes.dispatch`.
        self.classes: dict[type, Value] = {}  # Those that the function defines, and their bases.
        self.empty_dicts: dict[Identity, str] = {}  # See `dicts.new`.
        self.has_masks = False  # Whether any fiber is a masked array.
        self.routines: dict[object, TracedRoutine] = {}
        self.refusals: list[refusals.Refusal] = []
        self.begun: set[Instruction] = set()  # The user's instructions that some path has reached.
        self.spellings: dict[Value, str] = {}  # What the user's code calls things from outside.
        # Is offered each of Python's operations first, by name, and gives None for those that it leaves.
        self.dialect: Callable[..., Value | None] = lambda *_: None
        self._labels: list[Label] = []
        self._setups: dict[ir.Statement, ir.Region] = {}
        self.steps = 0

    def call(self, callee: Value, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
        raise NotImplementedError  # Calls need the interpreter, which is built on this class.

    def bind(
        self, function: Closure, args: Sequence[Value], keywords: Mapping[str, Value]
    ) -> dict[str, Value]:
        raise NotImplementedError

    def run(self, function: Closure, variables: dict[str, Value], *, interpreter: Any = None) -> Value:
        raise NotImplementedError

    def run_generator(self, generator: Iterator, consumer: Callable[[Value], object]) -> None:
        raise NotImplementedError

    def invoke(self, key: object, *args: Value, **keywords: Value) -> Value:
        """Calls what the library has registered under `key`."""
        return self.call(Static(key), args, keywords)

    def unboxed(self, value: Value) -> Value:
        """What a `Box` holds now. Any other value as it is."""
        if isinstance(value, Box):
            return replace(arrays.load(self, value.memory, (ir.ZERO,)), zero_dimensional=True)
        return value

    def require_kinds(self, key: object, values: Iterable[object]) -> None:
        """Refuses numbers, also in containers, of a kind that the library's `key` has not said it takes."""
        for value in values:
            if isinstance(value, (Scalar, Array)):
                if kind_of(value.dtype) not in KINDS.get(key, Kind.REAL):
                    raise Unsupported(f"{describe(Static(key)) if callable(key) else key} on {value.dtype}")
            elif isinstance(value, (List, Dict)):
                self.require_kinds(key, [self.state.get(value.identity)])
            elif isinstance(value, tuple):
                self.require_kinds(key, value)
            elif isinstance(value, Value) and value.PARTS:
                self.require_kinds(key, [getattr(value, name) for name in value.PARTS])

    def count_steps(self, steps: int) -> None:
        self.steps += steps
        if self.has_budget and self.steps > budget.MOST_STEPS:
            raise budget.exceeded()

    def may_speculate(self, speculation: str) -> bool:
        """Whether the kernel may leave out a rare case, and raise `Misspeculation` if it comes up."""
        self.speculations.add(speculation)
        return speculation not in self.refuted

    @property
    def running(self) -> list["CallFrame"]:
        """Python's own stack, which lacks the generators that have yielded."""
        return [frame for frame in self.frames if not frame.is_suspended]

    @property
    def in_library(self) -> bool:
        return next((frame.is_library for frame in reversed(self.frames) if not frame.is_suspended), False)

    @property
    def failure(self) -> Cause:
        return next(filter(None, (frame.failure for frame in self.running)), Cause.EXCEPTION)

    @property
    def is_unconditional(self) -> bool:
        """Whether every fiber that has not exited gets here."""
        return self.depth == 0 and not any(label.edges for label in self._labels)

    def unrolls(self) -> bool:
        """Whether the loop at hand is a user's, in a function that does not compile with its loops rolled."""
        return lists.UNROLL in self.refuted and lists.PACK not in self.refuted and not self.in_library

    def rarely(self, speculation: str, condition: ir.Value) -> ir.Value:
        """`condition`, or False until it has turned out to be true."""
        if isinstance(condition, ir.Const) or not self.may_speculate(speculation):
            return condition
        self.exit_if(condition, Cause.SPECULATION, speculation)
        return ir.FALSE

    def jump(self, label: Label, value: Value = NONE) -> NoReturn:
        self.count_steps(1 + len(self.state) // budget.VARIABLES_PER_STEP)
        state = {**self.state, _CARRIED: value}
        edge = Edge(ir.Jump(label.block, []), state, self.line, self.feasible, len(self.captures.reads))
        label.edges.append(edge)
        self._setups[edge.jump] = edge.setup
        self.out.append(edge.jump)
        raise PathEnded

    def gather(self, body: Callable[[Label], object]) -> Label:
        """Traces `body` in place, and returns the label that it was given, with the jumps to it.

        Every path is traced under one of these, so here a refusal becomes that path's exit.
        """
        label, unchecked, depth, reads = Label(), self.unchecked, len(self.frames), len(self.captures.reads)
        self._labels.append(label)
        try:
            body(label)
        except TooLarge:
            raise
        except Unsupported as refusal:
            self.out.append(refusals.exit_for(self, refusal))
            self._forget_reads(reads)
        except PathEnded:
            self._forget_reads(reads)
        self._labels.pop()
        self.unchecked = unchecked
        del self.frames[depth:]
        return label

    def _forget_reads(self, start: int) -> None:
        """What a path has read since the last jump matters only to fibers that exit."""
        if len(self.captures.reads) > start:
            jumps = (label.edges[-1].reads for label in self._labels if label.edges)
            del self.captures.reads[max([start, *jumps]) :]

    def block(self, body: Callable[[Label], object]) -> Value:
        """Traces `body`, which must end in a jump. Returns the value that the jumps to its label carry."""
        start, before = len(self.out), self.state
        self.state = dict(before)
        label = self.gather(body)
        if not label.edges:
            raise PathEnded
        self.feasible = self.any_feasible(label.edges)
        if len(label.edges) == 1 and self.out[-1] is label.edges[0].jump:
            self.out.pop()
            self.state = label.edges[0].state
            return self.state.pop(_CARRIED)
        # What comes before the first jump stays outside, where later statements can see it.
        start = next(i for i in range(start, len(self.out)) if ir.jumps_to(self.out[i], label.block))
        label.block.body = self.out[start:]
        self.out[start:] = [label.block]
        self._merge(label, before)
        return self.state.pop(_CARRIED)

    def any_feasible(self, edges: Sequence[Edge]) -> ir.Value:
        return self.any_of(edge.feasible for edge in edges)

    def _merge(self, label: Label, before: State) -> None:
        """Gives the block its parameters and each jump its arguments, and goes on in the joined state."""
        inside = ir.defined_within(label.block.body)
        merger, line = Merger(self, lambda value: value not in inside), self.line
        stacks = self._stacks()
        states = [align_lists(label.edges[0].state, edge.state, stacks) for edge in label.edges]
        changed = {key for state in states for key, _ in state.items() ^ before.items()}
        merged: State = reduce(dict.__or__, states)
        templates: State = {}
        for key in filter(changed.__contains__, merged):
            values = [state.get(key) for state in states]
            templates[key] = merger.cover(merger.adopt(next(filter(None, values))), values)
        label.block.params = merger.params(templates.values())

        def pass_arguments(jump: ir.Jump, state: State, _: Label) -> None:
            jump.args = merger.arguments(label.block.params, templates, state)

        for edge, state in zip(label.edges, states, strict=True):
            self.state, self.line = dict(state), edge.line
            with self.into(edge.setup):
                self.gather(partial(pass_arguments, edge.jump, state))
        self._joins.update((param, (label.edges, i)) for i, param in enumerate(label.block.params))
        self.state, self.line = merged | templates, line

    def ways_into(self, value: ir.Value) -> list[tuple[ir.Value, ir.Value]]:
        """For each path into a join's parameter: whether the arguments allow it, and what it gives."""
        edges, position = self._joins.get(value, ([], 0))
        return [(edge.feasible, edge.jump.args[position]) for edge in edges if edge.jump.args]

    def _may_be(self, tag: ir.Value, number: int) -> ir.Value:
        """False if the arguments alone rule out every path that gives a choice's `tag` this number."""
        if tag not in self._joins:
            return ir.FALSE if isinstance(tag, ir.Const) and tag.value != number else ir.TRUE
        if (tag, number) not in self._possible:
            edges, position = self._joins[tag]
            ways = [
                self.op("and", edge.feasible, self._may_be(edge.jump.args[position], number))
                for edge in edges
                if edge.jump.args
            ]
            self._possible[tag, number] = self.any_of(ways)
        return self._possible[tag, number]

    def _stacks(self) -> list[Value]:
        return [value for frame in self.frames for value in frame.stack]

    def when(self, condition: ir.Value, body: Callable[[], object]) -> None:
        """Traces `body`, which must end in a jump or an exit, for the case that `condition` holds."""
        if isinstance(condition, ir.Const):
            if condition.value:
                body()
            return
        state, line, feasible = self.state, self.line, self.feasible
        self.state, is_settled = dict(state), self.is_invariant(condition)
        self.feasible = self.op("and", feasible, condition) if is_settled else feasible
        with self.into([]) as region:
            self.gather(lambda _: body())
        self.out.append(ir.When(condition, region))
        self.state, self.line = state, line
        self.feasible = self.op("and", feasible, self.op("not", condition)) if is_settled else feasible

    def branch(self, condition: ir.Value, yes: Callable[[], Value], no: Callable[[], Value]) -> Value:
        def both(label: Label) -> None:
            self.when(condition, lambda: self.jump(label, yes()))
            self.jump(label, no())

        return self.block(both)

    def dispatch(self, values: Sequence[Value], then: Callable[..., Value]) -> Value:
        """`then(*values)`, traced once for each option of any `Choice` among them."""
        if Choice not in map(type, values):
            return then(*values)
        position, choice = next((i, value) for i, value in enumerate(values) if isinstance(value, Choice))

        def follow(label: Label, number: int, chosen: list[Value]) -> None:
            self.feasible = self.op("and", self.feasible, self._may_be(choice.tag, number))
            self.jump(label, self.dispatch(chosen, then))

        def each(label: Label) -> None:
            for number, option in zip(choice.numbers, choice.options, strict=True):
                chosen = [*values[:position], option, *values[position + 1 :]]
                test = ir.TRUE if option is choice.options[-1] else self.op("eq", choice.tag, number)
                self.when(test, partial(follow, label, number, chosen))

        return self.block(each)

    def loop(
        self,
        body: Callable[[ir.Var], object],
        trips: ir.Value | None = None,
        brief: bool = False,
        updated: Sequence[Key] = (),
    ) -> NoReturn:
        """Traces `body` until the state at its end has the same form as at its start. See `LoopHead`."""
        head, line, feasible = LoopHead(self, updated), self.line, self.feasible
        jumps = [(label.edges, len(label.edges)) for label in self._labels]
        index = ir.Var(I64)

        def forget_jumps() -> None:
            for edges, count in jumps:
                del edges[count:]

        try:
            for _ in range(_MOST_ROUNDS):
                forget_jumps()
                self.state, self.feasible = dict(head.state), feasible
                with self.into([]) as region:
                    self.gather(lambda _: body(index))
                end = None if ir.is_closed(region) else align_lists(head.state, self.state, self._stacks())
                if head.covers(end, {index, *_defined_in(region)}):
                    break
            else:
                self.line = line
                raise Unsupported("a loop whose variables keep changing type")
            params = head.params()
            nexts: list[list[ir.Value]] = [[*params]]  # These serve if the body has no end.
            if end is not None:
                with self.into(region):
                    self.gather(lambda _: nexts.append(head.arguments(end)))
            self.state, self.line = dict(head.entry), line
            self.out.append(
                ir.Loop(index, params, head.arguments(head.entry), region, nexts[-1], trips, brief)
            )
        except (PathEnded, Unsupported):  # The body is dropped, and the path exits before it.
            forget_jumps()
            raise
        for edges, count in jumps:
            for edge in edges[count:]:  # A whole round may come before it.
                edge.reads = len(self.captures.reads)
        raise PathEnded

    def repeat(
        self,
        count: ir.Value,
        body: Callable[[ir.Value], object],
        *,
        brief: bool = True,
        updated: Sequence[Key] = (),
    ) -> None:
        """`for index in range(count): body(index)`"""

        def one_round(done: Label, index: ir.Value) -> None:
            self.when(self.op("ge", index, count), lambda: self.jump(done))
            body(index)

        self.block(lambda done: self.loop(lambda index: one_round(done, index), count, brief, updated))

    def finish(self, region: ir.Region) -> ir.Region:
        """`region` with each jump's set-up code in its place."""
        finished: ir.Region = []
        for statement in region:
            if isinstance(statement, ir.Op):
                finished.append(statement)
                continue
            if isinstance(statement, ir.Jump):
                finished += self.finish(self._setups.get(statement, []))
            elif not isinstance(statement, ir.Exit):
                statement.body = self.finish(statement.body)
            if not ir.is_closed(finished):
                finished.append(statement)
            if ir.is_closed(finished):
                break
        return finished


def _defined_in(region: ir.Region) -> list[ir.Var]:
    return [value for statement in region for value in ir.defined_by(statement)]
