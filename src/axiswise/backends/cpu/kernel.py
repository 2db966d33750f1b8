"""A kernel as a CPU function, `status kernel(arguments, context, gangs)`, which can exit, stop and grow."""

from collections.abc import Sequence
from itertools import takewhile
from typing import cast

from axiswise.backends.cpu import loop_calls
from axiswise.backends.cpu.accesses import Accesses, Fields
from axiswise.backends.cpu.jit import Processor
from axiswise.backends.cpu.layout import EXITED_LANES, ROOM_OFFSET, VIEWS, BatchView, Context, Slot, Status
from axiswise.backends.emitter import Emitter, Parts
from axiswise.backends.llvm import UNLIKELY, literal, spell
from axiswise.ir.hoisting import is_pure
from axiswise.ir.memory import Origins
from axiswise.ir.nodes import (
    FEW_ROUNDS,
    Const,
    Exit,
    Kernel,
    Loop,
    Op,
    Value,
    is_closed,
    loops_in,
    operations,
)
from axiswise.ir.ranges import Ranges
from axiswise.ir.types import BOOL, F64, I32, I64, PTR, U64, Type
from axiswise.plan.schedule import LONGEST_ARRAY, Schedule

_LONGEST_ON_STACK = 32  # LLVM can keep such an array in registers.


class CpuKernel(Emitter):
    def __init__(self, kernel: Kernel, schedule: Schedule, longest: int, processor: Processor) -> None:
        super().__init__(kernel, schedule.width, schedule.parts, Ranges(kernel, longest))
        self.kernel, self.longest, self.has_mask_registers = kernel, longest, processor.has_mask_registers
        self.is_avx2 = processor.vector_size == 32
        if not self.has_mask_registers and self.lanes > 1:
            self.w.flag = I64 if schedule.width * 8 == processor.vector_size else I32
        self.accesses = Accesses(self, kernel, schedule, has_mask_registers=self.has_mask_registers)
        self.sums: set[Value] = {op.result for op in operations(kernel.body, "add", "sub")}
        self.measured = Origins(kernel.body).touched(kernel.body, "room")
        self.context_words = VIEWS + len(BatchView) * len(kernel.operands)

    def text(self) -> str:
        w, kernel = self.w, self.kernel
        for position, argument in enumerate(kernel.arguments):
            known = f", !range !{{i64 0, i64 {LONGEST_ARRAY + 1}}}" if argument in kernel.lengths else ""
            stored = F64 if argument.type.is_float else I64
            word = w.let(f"load {spell(stored)}, ptr {self.word('%arguments', position)}{known}")
            self.bind(argument, [w.cast(word, stored, argument.type, 1)])
        views = [self.view(position) for position in range(len(kernel.operands))]
        once = list(takewhile(is_pure, kernel.body))  # Having read no memory, it is the same for every gang.
        self.region(once)
        self.start_notes()
        self.counter, self.status, self.end, head = w.variable("i64"), w.variable("i64"), w.name(), w.name()
        w.do(f"store i64 0, ptr {self.counter}")
        w.go(head)
        w.place(head)
        gang = w.let(f"load i64, ptr {self.counter}")
        self.leave(Status.DONE, w.let(f"icmp sge i64 {gang}, %gangs"))
        self.accesses.begin_gang(views, gang)
        self.region(kernel.body[len(once) :])
        if not is_closed(kernel.body):
            self.accesses.end_gang()
            w.do(f"store i64 {w.let(f'add nsw i64 {gang}, 1')}, ptr {self.counter}")
            w.go(head)
        w.place(self.end)
        earlier = w.let(f"load i64, ptr {self.word('%context', Context.NOTES)}")
        self.set_field(Context.NOTES, w.let(f"or i64 {earlier}, {self.noted()}"))
        self.set_field(Context.GANG, w.let(f"load i64, ptr {self.counter}"))
        w.do(f"ret i64 {w.let(f'load i64, ptr {self.status}')}")
        parameters = "ptr noalias %arguments, ptr noalias %context, i64 %gangs"
        # Left to itself, LLVM uses half of each AVX-512 register along a fiber.
        function = w.define(f'i64 @kernel({parameters}) nounwind "prefer-vector-width"="512"')
        return function + "\n".join(w.declarations)

    def word(self, record: str, position: int) -> str:
        return self.w.let(f"getelementptr i64, ptr {record}, i64 {position}")

    def set_field(self, position: int, value: str) -> None:
        self.w.do(f"store i64 {value}, ptr {self.word('%context', position)}")

    def view(self, position: int) -> Fields:
        start, fields = VIEWS + position * len(BatchView), {}
        for field in BatchView:
            kind = "ptr" if field in (BatchView.ADDRESS, BatchView.AHEAD, BatchView.TILE) else "i64"
            fields[field] = self.w.let(f"load {kind}, ptr {self.word('%context', start + field)}")
        return fields

    def leave(self, status: Status, condition: str) -> None:
        with self.w.only_if(condition, UNLIKELY):
            self.w.do(f"store i64 {status.value}, ptr {self.status}")
            self.w.leave_if("true", self.end)

    def compute(self, op: Op, args: Sequence[str]) -> str:
        """A count under a condition is one masked addition, unless LLVM makes it add the condition."""
        is_count = op.name == "select" and op.result.type.is_integer and not self.sums.isdisjoint(op.args)
        if is_count and self.has_mask_registers and op.result in self.varying:
            return self.w.blend(args[0], args[1], args[2], op.result.type, self.width)
        is_long_to_double = op.name == "cast" and (op.args[0].type, op.result.type) == (I64, F64)
        if is_long_to_double and self.is_avx2 and self.width_of(op.result) > 1:
            return self.to_double(args[0], *self.ranges[op.args[0]])
        return super().compute(op, args)

    def to_double(self, value: str, least: int, most: int) -> str:
        """AVX2 converts no int64. Each half goes into the fraction of a double, and their sum rounds once."""
        w, width = self.w, self.width
        if I32.low <= least and most <= I32.high:
            return w.cast(w.cast(value, I64, I32, width), I32, F64, width)

        def apply(name: str, type: Type, operand: str, constant: float) -> str:
            return w.primitive(name, type, type, [operand, literal(Const(type, constant), width)], width)

        low = apply("or", U64, apply("and", U64, value, 0xFFFF_FFFF), 0x4330_0000_0000_0000)  # Plus 2**52.
        high = apply("xor", U64, apply("shr", U64, value, 32), 0x4530_0000_8000_0000)  # Plus 2**84 + 2**63.
        low, high = (w.primitive("bitcast", F64, U64, [half], width) for half in (low, high))
        return w.primitive(
            "add", F64, F64, [apply("sub", F64, high, 2.0**84 + 2.0**63 + 2.0**52), low], width
        )

    def exit(self, statement: Exit) -> None:
        """The whole gang stops. The driver marks these lanes, and runs it again without them."""
        w, mark = self.w, statement.site + 1
        for part, flags in enumerate(self.active()):
            bits = "-1"
            if self.mask:
                bits = w.let(f"bitcast {spell(BOOL, self.width)} {flags} to i{self.width}")
                bits = w.let(f"zext i{self.width} {bits} to i64")
            self.set_field(EXITED_LANES + part, bits)
        if statement.length:
            shifted = w.let(
                f"shl i64 {w.cast(self.largest(statement.length), statement.length.type, I64, 1)}, 8"
            )
            self.set_field(Context.LENGTH, w.let(f"or i64 {shifted}, {mark}"))
        self.set_field(Context.MARK, str(mark))
        status = Status.EXITED_FINALLY if statement.is_final else Status.EXITED
        w.do(f"store i64 {status.value}, ptr {self.status}")
        w.go(self.end)

    # Listening for Ctrl-C and for other threads' final exits.

    def is_short(self, loop: Loop) -> bool:
        """Such a loop pays its fuel in advance, and has no call in it to stop LLVM from vectorising it."""
        if loop.trips is None or not all(inner.is_tiny for inner in loops_in(loop.body)):
            return False
        most = self.ranges[loop.trips][1]
        if self.longest == LONGEST_ARRAY:  # Even one visit to such an array takes too long.
            return most <= FEW_ROUNDS
        return loop.brief or most <= 4 * self.longest

    def burn(self, amount: str) -> str:
        fuel = self.w.let(f"sub i64 {self.w.let('load i64, ptr %context')}, {amount}")
        self.w.do(f"store i64 {fuel}, ptr %context")
        return fuel

    def before_loop(self, loop: Loop) -> None:
        self.accesses.begin_loop(loop)
        if loop.trips and self.is_short(loop) and not loop.is_tiny:
            self.burn(self.largest(loop.trips) if loop.trips not in self.varying else "64")

    def before_next_round(self, loop: Loop) -> None:
        if not self.is_short(loop):
            with self.w.only_if(self.w.let(f"icmp slt i64 {self.burn('1')}, 0"), UNLIKELY):
                stop = self.w.call("i64", "axiswise_poll", ("ptr", "%context"))
                self.leave(Status.STOPPED, self.w.let(f"icmp ne i64 {stop}, 0"))

    # Memory.

    def access(self, op: Op) -> Parts:
        if op.name in ("alloc", "table"):
            return [self.allocate(op)]
        if op.name in ("call", "output", "sort"):
            return cast(Parts, getattr(loop_calls, op.name)(self, op))
        return self.room(op.args[0]) if op.name == "room" else self.accesses.emit(op)

    def allocate(self, op: Op) -> str:
        w, (length, zero) = self.w, op.args
        may_use_stack = self.lanes == 1 and op.name == "alloc" and op.result not in self.measured
        if may_use_stack and isinstance(length, Const) and 0 < length.value <= _LONGEST_ON_STACK:
            array = f"[{length.value} x {spell(zero.type)}]"
            block = w.variable(array, ", align 32")
            # LLVM may assume anything of what is undefined.
            w.allocas.append(f"store {array} zeroinitializer, ptr {block}")
            return block
        slot = self.context_words
        self.context_words += len(Slot)
        rows, room = self.largest(length), w.let(f"load i64, ptr {self.word('%context', slot + Slot.ROOM)}")
        with w.only_if(w.let(f"icmp sge i64 {rows}, {room}"), UNLIKELY):
            row_size = ("i64", str((self.lanes if op.name == "alloc" else 1) * zero.type.size))
            grown = w.call(
                "i64", "axiswise_grow", ("ptr", "%context"), ("i64", str(slot)), ("i64", rows), row_size
            )
            self.leave(Status.OUT_OF_SCRATCH, w.let(f"icmp eq i64 {grown}, 0"))
        return w.let(f"load ptr, ptr {self.word('%context', slot + Slot.ADDRESS)}")

    def room(self, pointer: Value) -> Parts:
        kind = spell(PTR, self.width_of(pointer))
        headers = [
            self.w.let(f"getelementptr i8, {kind} {start}, i64 {ROOM_OFFSET}")
            for start in self.names[pointer]
        ]
        if pointer in self.varying:
            return self.accesses.scattered(headers, I64, None)
        return [self.w.let(f"load i64, ptr {headers[0]}")]
