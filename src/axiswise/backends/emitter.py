"""Emits a kernel's body as LLVM IR for any number of lanes. A target supplies memory and exits.

A varying value is a list of vectors, one for each part of the gang: LLVM would split a single wide vector
itself, but it handles wide masks badly. A varying branch runs both arms under masks. Lanes that jump wait at
the end of their block, and code that would be unsafe or slow with no lane active is skipped.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from axiswise.backends.llvm import UNLIKELY, FunctionWriter, literal, spell, suffix
from axiswise.ir.nodes import (
    TRUE,
    Block,
    Const,
    Exit,
    Jump,
    Kernel,
    Loop,
    Op,
    Region,
    Statement,
    Value,
    Var,
    When,
    is_closed,
    walk,
)
from axiswise.ir.primitives import IMPURE, cost
from axiswise.ir.ranges import Ranges
from axiswise.ir.types import BOOL, I64, Type
from axiswise.ir.uniformity import Uniformity

Parts = list[str]
Mask = Parts | None  # None is every lane.
_TRIFLING = 4  # A cost that is less than that of the test which would skip it.
_WORTH_SKIPPING = 14  # The cost above which an any-lane test, with its mispredictions, pays.


@dataclass
class _Stop:
    """A place where lanes may be waiting: the end of a block, or what follows a varying `When`."""

    label: str
    loop_depth: int
    may_wait: bool
    slots: list[Parts] = field(default_factory=list)
    arrived: Parts | None = None  # Variables that hold the mask of the lanes that got here.
    is_reached: bool = False
    may_be_empty: bool = False


class Emitter(ABC):
    def __init__(self, kernel: Kernel, width: int, parts: int, ranges: Ranges) -> None:
        self.w = FunctionWriter()
        self.width, self.part_count, self.lanes = width, parts, width * parts
        self.ranges = ranges
        self.uniformity = Uniformity(kernel, side_by_side=self.lanes > 1)
        self.varying = self.uniformity.varying
        self.names: dict[Value, Parts] = {}
        self._splats: dict[Value, str] = {}
        ops = (op for op in walk(kernel.body) if isinstance(op, Op) and op.result in self.varying)
        self._meets_lanes = {arg for op in ops if op.name not in IMPURE for arg in op.args} - self.varying
        self.mask: Mask = None
        self.may_be_empty = False
        self.loops: list[Loop] = []
        self._stops: list[_Stop] = []
        self._blocks: dict[Block, _Stop] = {}

    @abstractmethod
    def access(self, op: Op) -> Parts:
        """Emits `load`, `store`, `alloc`, `table` or `room`."""

    @abstractmethod
    def exit(self, statement: Exit) -> None: ...

    @abstractmethod
    def before_loop(self, loop: Loop) -> None: ...

    @abstractmethod
    def before_next_round(self, loop: Loop) -> None: ...

    # Values.

    def bind(self, value: Value, parts: Parts) -> None:
        """A uniform value is spread over the lanes where it is made, and not in each loop that uses it."""
        self.names[value] = parts
        if value in self._meets_lanes:
            self._splats[value] = self._splat(parts[0], value.type)

    def _splat(self, value: str, type: Type) -> str:
        vector = self.w.splat(value, type, self.width)
        return self.w.widen(vector, self.width) if type is BOOL else vector

    def _held(self, type: Type, width: int) -> Type:
        return self.w.flag if type is BOOL and width > 1 else type

    def width_of(self, value: Value) -> int:
        return self.width if value in self.varying else 1

    def uniform(self, value: Value) -> str:
        return literal(value) if isinstance(value, Const) else self.names[value][0]

    def spread(self, value: Value) -> Parts:
        """The value in every lane."""
        if isinstance(value, Const):
            held = self._held(value.type, self.width)
            return [
                literal(value if held is value.type else Const(held, -value.value), self.width)
            ] * self.part_count
        if value in self.varying or self.lanes == 1:
            return self.names[value]
        splat = self._splats.get(value) or self._splat(self.uniform(value), value.type)
        return [splat] * self.part_count

    def shaped_like(self, value: Value, model: Value) -> Parts:
        return self.spread(value) if model in self.varying else [self.uniform(value)]

    def _variables(self, model: Value) -> Parts:
        count, width = self.part_count if model in self.varying else 1, self.width_of(model)
        return [self.w.variable(spell(self._held(model.type, width), width)) for _ in range(count)]

    def _read(self, variables: Parts, type: Type, width: int) -> Parts:
        return [
            self.w.let(f"load {spell(self._held(type, width), width)}, ptr {variable}")
            for variable in variables
        ]

    def _write(self, variables: Parts, values: Parts, type: Type, width: int) -> None:
        for variable, value in zip(variables, values, strict=True):
            self.w.do(f"store {spell(self._held(type, width), width)} {value}, ptr {variable}")

    # Masks.

    def _lanes(self) -> Parts:
        return self.mask or self.spread(TRUE)

    def active(self) -> Parts:
        """As LLVM's instructions take them."""
        return [self.w.narrow(part, self.width) for part in self._lanes()]

    def _mask_variables(self) -> Parts:
        return [self.w.variable(spell(self.w.flag, self.width)) for _ in range(self.part_count)]

    def _combine(self, name: str, *masks: Parts) -> Parts:
        return [self.w.logic(name, args, self.width) for args in zip(*masks, strict=True)]

    def _among_active(self, flags: Parts) -> Parts:
        return self._combine("and", self.mask, flags) if self.mask else flags

    def any_lane(self, mask: Parts) -> str:
        union = mask[0]
        for part in mask[1:]:
            (union,) = self._combine("or", [union], [part])
        return self.w.any_true(self.w.narrow(union, self.width), self.width)

    def _next_stop(self, target: _Stop | None = None) -> str:
        return next(stop.label for stop in reversed(self._stops) if stop.may_wait or stop is target)

    def _require_lanes(self) -> None:
        if self.may_be_empty:
            self.w.leave_if(self.w.let(f"xor i1 {self.any_lane(self._lanes())}, true"), self._next_stop())
            self.may_be_empty = False

    def _needs_lanes(self, statement: Statement) -> bool:
        if isinstance(statement, Op):
            return statement.name in IMPURE
        if isinstance(statement, Jump):  # A uniform parameter has no mask to protect it.
            block = statement.target
            return block in self.uniformity.waited_at and not self.varying.issuperset(block.params)
        return isinstance(statement, (Loop, Exit))

    def _is_worth_skipping(self, region: Region, start: int) -> bool:
        """A nested branch tests for itself, so a test before it pays only if real work comes first."""
        price, leading = 0, None
        for statement in walk(region[start:]):
            if leading is None and self._needs_lanes(statement):
                return True
            if isinstance(statement, Op):
                price += _WORTH_SKIPPING if self._needs_lanes(statement) else cost(statement.name)
            elif leading is None:
                leading = price
            if leading is not None and leading <= _TRIFLING:
                return False
            if price > _WORTH_SKIPPING:
                return True
        return False

    # Statements.

    def region(self, region: Region) -> None:
        for position, statement in enumerate(region):
            if self.may_be_empty and self._is_worth_skipping(region, position):
                self._require_lanes()
            match statement:
                case Op():
                    self.bind(statement.result, self._op(statement))
                case When():
                    self._when(statement)
                case Block():
                    self._block(statement)
                case Loop():
                    self._loop(statement)
                case Jump():
                    self._jump(statement)
                case Exit():
                    self.exit(statement)

    def _op(self, op: Op) -> Parts:
        if op.name == "gang_max":
            return [self.largest(op.args[0])]
        if op.name == "gang_any":
            return [self._holds_anywhere(op.args[0])]
        if op.name == "note":
            return self._note(*op.args)
        if op.name in IMPURE:
            return self.access(op)
        columns = zip(*(self.shaped_like(arg, op.result) for arg in op.args), strict=True)
        return [self._on_held(op, args) for args in columns]

    def _on_held(self, op: Op, args: Sequence[str]) -> str:
        w, width = self.w, self.width_of(op.result)
        if op.result.type is BOOL and op.name in ("and", "or", "xor", "not"):
            return w.logic(op.name, args, width)
        args = [
            w.narrow(it, width) if arg.type is BOOL else it for it, arg in zip(args, op.args, strict=True)
        ]
        return w.widen(self.compute(op, args), width) if op.result.type is BOOL else self.compute(op, args)

    def _holds_anywhere(self, flag: Value) -> str:
        if flag in self.varying:
            return self.any_lane(self._among_active(self.names[flag]))
        return self.uniform(flag)

    def _note(self, flag: Value, bits: Value) -> Parts:
        w = self.w
        noted = w.select(self._holds_anywhere(flag), self.uniform(bits), "0", I64, 1)
        w.do(f"store i64 {w.let(f'or i64 {self.noted()}, {noted}')}, ptr {self.notes}")
        return []

    def start_notes(self) -> None:
        self.notes = self.w.variable("i64")
        self.w.do(f"store i64 0, ptr {self.notes}")

    def noted(self) -> str:
        return self.w.let(f"load i64, ptr {self.notes}")

    def compute(self, op: Op, args: Sequence[str]) -> str:
        """One part of a pure operation. That a sum cannot wrap helps LLVM to vectorise along a fiber."""
        type = op.args[-1].type
        if self.lanes == 1 and op.result in self.ranges.exact and type.kind == "i":
            return self.w.let(f"{op.name} nsw {spell(type)} {', '.join(args)}")
        return self.w.primitive(op.name, op.result.type, type, args, self.width_of(op.result))

    def largest(self, count: Value) -> str:
        """The largest of 0 and the active lanes' values."""
        w, type = self.w, count.type
        if count not in self.varying:
            return w.intrinsic("smax", type, 1, self.uniform(count), "0")
        best = "zeroinitializer"
        for flags, part in zip(self.active(), self.names[count], strict=True):
            best = w.select(flags, w.intrinsic("smax", type, self.width, best, part), best, type, self.width)
        name = f"llvm.vector.reduce.smax.{suffix(type, self.width)}"
        return w.call(spell(type), name, (spell(type, self.width), best))

    def _when(self, when: When) -> None:
        w, mask, may_be_empty = self.w, self.mask, self.may_be_empty
        is_varying, only_exits = when.condition in self.varying, not self.uniformity.targets(when)
        after = w.name()
        if is_varying:
            self.mask = self._among_active(self.names[when.condition])
        if is_varying and not only_exits:
            self.may_be_empty = True
        else:
            taken = self.any_lane(self._lanes()) if is_varying else self.uniform(when.condition)
            then = w.name()
            w.do(f"br i1 {taken}, label {then}, label {after}{UNLIKELY * only_exits}")
            w.place(then)
            self.may_be_empty &= not is_varying
        self._stops.append(_Stop(after, len(self.loops), may_wait=is_varying))
        self.region(when.body)
        self._stops.pop()
        w.place(after)
        self.mask, self.may_be_empty = mask, may_be_empty
        if is_varying and not only_exits:
            self.mask = self._among_active(self._combine("not", self.names[when.condition]))
            self.may_be_empty = True

    def _block(self, block: Block) -> None:
        mask, may_be_empty = self.mask, self.may_be_empty
        stop = self._blocks[block] = _Stop(self.w.name(), len(self.loops), block in self.uniformity.waited_at)
        stop.slots = [self._variables(param) for param in block.params]
        if stop.may_wait:
            for param, slot in zip(block.params, stop.slots, strict=True):
                self._write(slot, ["zeroinitializer"] * len(slot), param.type, self.width_of(param))
        if self.uniformity.loses_lanes(block):
            stop.arrived = self._mask_variables()
            self._write(stop.arrived, ["zeroinitializer"] * self.part_count, BOOL, self.width)
        self._stops.append(stop)
        self.region(block.body)
        self._stops.pop()
        self.w.place(stop.label)
        for param, slot in zip(block.params, stop.slots, strict=True):
            self.names[param] = self._read(slot, param.type, self.width_of(param))
        self.mask, self.may_be_empty = mask, may_be_empty
        if stop.arrived:
            self.mask = self._read(stop.arrived, BOOL, self.width)
            self.may_be_empty = stop.may_wait or stop.may_be_empty

    def _jump(self, jump: Jump) -> None:
        stop = self._blocks[jump.target]
        is_first = not stop.is_reached and stop.loop_depth == len(self.loops)
        stop.is_reached = True
        stop.may_be_empty |= self.may_be_empty
        for param, slot, arg in zip(jump.target.params, stop.slots, jump.args, strict=True):
            values, width = self.shaped_like(arg, param), self.width_of(param)
            if self.mask and width > 1 and stop.may_wait and not is_first:
                columns = zip(self.active(), values, self._read(slot, param.type, width), strict=True)
                values = [self.w.select(*column, self._held(param.type, width), width) for column in columns]
            self._write(slot, values, param.type, width)
        if stop.arrived:
            union = self._combine("or", self._read(stop.arrived, BOOL, self.width), self._lanes())
            self._write(stop.arrived, union, BOOL, self.width)
        self.w.go(self._next_stop(stop))

    def _loop(self, loop: Loop) -> None:
        w, params = self.w, [loop.index, *loop.params]
        slots = [self._variables(param) for param in params]
        mask_slot = self._mask_variables() if self.uniformity.loses_lanes(loop) else None

        def carry(values: list[Value]) -> None:
            for param, slot, value in zip(params, slots, values, strict=True):
                self._write(slot, self.shaped_like(value, param), param.type, self.width_of(param))
            if mask_slot:
                self._write(mask_slot, self._lanes(), BOOL, self.width)

        def one_round(body: Region) -> None:
            for param, slot in zip(params, slots, strict=True):
                self.names[param] = self._read(slot, param.type, self.width_of(param))
            if mask_slot:
                self.mask = self._read(mask_slot, BOOL, self.width)
            self.region(body)
            if not is_closed(body):
                self._require_lanes()
                self.before_next_round(loop)
                following = Var(loop.index.type)
                self.names[following] = [w.let(f"add nuw nsw i64 {self.uniform(loop.index)}, 1")]
                carry([following, *loop.nexts])

        head = w.name()
        self.before_loop(loop)
        carry([Const(loop.index.type, 0), *loop.inits])
        w.go(head)
        w.place(head)
        self.loops.append(loop)
        if is_closed(loop.body):
            one_round(loop.body)
        else:
            self.repeat(loop, one_round, head)
        self.loops.pop()

    def repeat(self, loop: Loop, one_round: Callable[[Region], None], head: str) -> None:
        """Emits some rounds, and a jump back to the loop's `head`."""
        one_round(loop.body)
        self.w.go(head)
