"""A kernel as a CPU function, `status kernel(arguments, context, gangs)`.

Element i of all lanes lies side by side, in operands and in scratch alike; the driver stages whatever does
not. Every lane holds a real fiber, since the driver pads a short gang with copies of its last one.
"""

from collections.abc import Sequence

from axiswise.backends.cpu.layout import PAYLOAD, ROOM_OFFSET, VIEWS, Context, Slot, Status, View
from axiswise.backends.cpu.shuffles import Shuffler
from axiswise.backends.emitter import Emitter, Parts
from axiswise.backends.llvm import UNLIKELY, literal, spell, suffix
from axiswise.ir.memory import Origins, nesting
from axiswise.ir.nodes import (
    FEW_ROUNDS,
    ONE,
    Const,
    Fail,
    Kernel,
    Loop,
    Op,
    Operand,
    Value,
    is_closed,
    loops_in,
    operations,
)
from axiswise.ir.ranges import Ranges
from axiswise.ir.types import BOOL, F64, I32, I64, PTR, Type
from axiswise.plan.schedule import LONGEST_ARRAY, Schedule
from axiswise.plan.streaming import CACHE_LINE

_LONGEST_ON_STACK = 32  # LLVM can keep such an array in registers.


class CpuKernel(Emitter):
    def __init__(self, kernel: Kernel, schedule: Schedule, longest: int, *, has_mask_registers: bool) -> None:
        super().__init__(kernel, schedule.width, schedule.parts, Ranges(kernel, longest))
        self.kernel, self.dense, self.longest = kernel, schedule.dense, longest
        self.has_mask_registers = has_mask_registers
        self.sums: set[Value] = {op.result for op in operations(kernel.body, "add", "sub")}
        self.operands: dict[Value, Operand] = {operand.pointer: operand for operand in kernel.operands}
        self.reversible: set[Value] = {kernel.operands[i].pointer for i in schedule.reversible}
        self.packed_rows: dict[Value, int] = {kernel.operands[i].pointer: rows for i, rows in schedule.packed}
        self.unpacked: dict[Value, str] = {}  # A gang's own copy, which LLVM keeps in registers.
        accesses = operations(kernel.body, "load", "store")
        self.short_fibers = {op.args[0] for op in accesses if op.args[1] == ONE} - self.packed_rows.keys()
        self.views: dict[Value, dict[View, str]] = {}
        self.prefetched: set[tuple[Value, Value | None]] = set()
        self.measured = Origins(kernel.body).touched(kernel.body, "room")
        self.context_words = VIEWS + len(View) * len(kernel.operands)

    def text(self) -> str:
        w, kernel = self.w, self.kernel
        for position, argument in enumerate(kernel.arguments):
            known = f", !range !{{i64 0, i64 {LONGEST_ARRAY + 1}}}" if argument in kernel.lengths else ""
            stored = F64 if argument.type.is_float else I64
            word = w.let(f"load {spell(stored)}, ptr {self.word('%arguments', position)}{known}")
            self.names[argument] = [w.cast(word, stored, argument.type, 1)]
        for position, operand in enumerate(kernel.operands):
            start = VIEWS + position * len(View)
            view = self.views[operand.pointer] = {}
            for field in View:
                kind = "ptr" if field in (View.ADDRESS, View.AHEAD) else "i64"
                view[field] = w.let(f"load {kind}, ptr {self.word('%context', start + field)}")
        self.counter, self.status, self.exit, head = w.variable("i64"), w.variable("i64"), w.name(), w.name()
        w.do(f"store i64 0, ptr {self.counter}")
        w.go(head)
        w.place(head)
        gang = w.let(f"load i64, ptr {self.counter}")
        self.leave(Status.DONE, w.let(f"icmp sge i64 {gang}, %gangs"))
        for view in self.views.values():
            view[View.ADDRESS] = self.advance(view[View.ADDRESS], gang, view[View.GANG_STRIDE])
            view[View.AHEAD] = self.advance(view[View.AHEAD], gang, view[View.AHEAD_GANG_STRIDE])
        for pointer, rows in self.packed_rows.items():
            item = spell(self.operands[pointer].element)
            self.unpacked[pointer] = w.variable(f"[{rows * self.lanes} x {item}]", ", align 64")
        self.repack(outward=False)
        self.region(kernel.body)
        if not is_closed(kernel.body):
            self.repack(outward=True)
            w.do(f"store i64 {w.let(f'add nsw i64 {gang}, 1')}, ptr {self.counter}")
            w.go(head)
        w.place(self.exit)
        self.set_field(Context.GANG, w.let(f"load i64, ptr {self.counter}"))
        w.do(f"ret i64 {w.let(f'load i64, ptr {self.status}')}")
        parameters = "ptr noalias %arguments, ptr noalias %context, i64 %gangs"
        # Left to itself, LLVM uses half of each AVX-512 register along a fiber.
        function = w.define(f'i64 @kernel({parameters}) nounwind "prefer-vector-width"="512"')
        return function + "\n".join(w.declarations)

    def word(self, record: str, position: int) -> str:
        return self.w.let(f"getelementptr i64, ptr {record}, i64 {position}")

    def set_field(self, position: int, value: str, type: str = "i64") -> None:
        self.w.do(f"store {type} {value}, ptr {self.word('%context', position)}")

    def advance(self, pointer: str, count: str, stride: str | int) -> str:
        return self.w.let(f"getelementptr i8, ptr {pointer}, i64 {self.w.let(f'mul i64 {count}, {stride}')}")

    def leave(self, status: Status, condition: str) -> None:
        with self.w.only_if(condition, UNLIKELY):
            self.w.do(f"store i64 {status.value}, ptr {self.status}")
            self.w.leave_if("true", self.exit)

    def compute(self, op: Op, args: Sequence[str]) -> str:
        """A count under a condition is one masked addition, unless LLVM makes it add the condition."""
        is_count = op.name == "select" and op.result.type.is_integer and not self.sums.isdisjoint(op.args)
        if is_count and self.has_mask_registers and op.result in self.varying:
            return self.w.blend(args[0], args[1], args[2], op.result.type, self.width)
        return super().compute(op, args)

    def fail(self, failure: Fail) -> None:
        """Reports the first lane. The caller finds the fiber by running the batch again, one at a time."""
        w = self.w
        for position, value in enumerate(failure.payload):
            number, stored = self.uniform(value), F64 if value.type.is_float else I64
            if value in self.varying:
                number = w.let(f"extractelement {spell(value.type, self.width)} {number}, i32 0")
            self.set_field(PAYLOAD + position, w.cast(number, value.type, stored, 1), spell(stored))
        self.set_field(Context.SITE, str(failure.site))
        w.do(f"store i64 {Status.FAILED.value}, ptr {self.status}")
        w.go(self.exit)

    # Listening for Ctrl-C and for other threads' failures.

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
        if loop.trips and self.is_short(loop) and not loop.is_tiny:
            self.burn(self.largest(loop.trips) if loop.trips not in self.varying else "64")

    def before_next_round(self, loop: Loop) -> None:
        if not self.is_short(loop):
            with self.w.only_if(self.w.let(f"icmp slt i64 {self.burn('1')}, 0"), UNLIKELY):
                stop = self.w.call("i64", "axiswise_poll", ("ptr", "%context"))
                self.leave(Status.STOPPED, self.w.let(f"icmp ne i64 {stop}, 0"))

    # Memory.

    def access(self, op: Op) -> Parts:
        if op.name == "alloc":
            return [self.allocate(op)]
        if op.name == "room":
            return self.room(op.args[0])
        pointer, index = op.args[:2]
        type = op.result.type if op.name == "load" else op.args[2].type
        is_scalar = self.lanes == 1 or (op.name == "load" and op.result not in self.varying)
        if is_scalar:
            address = self.row(pointer, index, type)
            if op.name == "load":
                return [self.w.let(f"load {spell(type)}, ptr {address}, align 1")]
            self.w.do(f"store {spell(type)} {self.uniform(op.args[2])}, ptr {address}, align 1")
            return []
        values = self.spread(op.args[2]) if op.name == "store" else None
        if pointer in self.varying or index in self.varying:
            return self.scattered(self.lane_addresses(pointer, index, type), type, values)
        self.prefetch(pointer, index, type)
        row = self.row(pointer, index, type)
        if pointer in self.reversible:
            return self.either_way(row, type, self.views[pointer][View.GANG_STRIDE])
        return self.side_by_side(row, type, values)

    def row(self, pointer: Value, index: Value, type: Type) -> str:
        view, copy = self.views.get(pointer), self.unpacked.get(pointer)
        if view and not (self.dense or copy):
            return self.advance(view[View.ADDRESS], self.uniform(index), view[View.ROW_STRIDE])
        start = copy or (view[View.ADDRESS] if view else self.uniform(pointer))
        return self.w.let(
            f"getelementptr inbounds [{self.lanes} x {spell(type)}], ptr {start}, i64 {self.uniform(index)}"
        )

    def side_by_side(self, row: str, type: Type, values: Parts | None) -> Parts:
        w, vector = self.w, spell(type, self.width)
        addresses = [
            w.let(f"getelementptr {vector}, ptr {row}, i64 {part}") for part in range(self.part_count)
        ]
        if values is None:
            return [w.let(f"load {vector}, ptr {address}, align 1") for address in addresses]
        for address, value, flags in zip(addresses, values, self.active(), strict=True):
            if self.mask and self.has_mask_registers:
                where = ("ptr", address), ("i32", "1"), (spell(BOOL, self.width), flags)
                w.call("void", f"llvm.masked.store.{suffix(type, self.width)}.p0", (vector, value), *where)
                continue
            if self.mask:  # The whole row is this gang's own, so it may be written back.
                old = w.let(f"load {vector}, ptr {address}, align 1")
                value = w.select(flags, value, old, type, self.width)
            w.do(f"store {vector} {value}, ptr {address}, align 1")
        return []

    def either_way(self, row: str, type: Type, gang_stride: str) -> Parts:
        """Loads lanes that run backward in the operand itself, and forward in its tile."""
        w, vector = self.w, spell(type, self.width)
        is_backward = w.let(f"icmp slt i64 {gang_stride}, 0")
        start = self.advance(row, w.select(is_backward, str(1 - self.lanes), "0", I64, 1), type.size)
        parts = self.side_by_side(start, type, None)
        name = f"llvm.vector.reverse.{suffix(type, self.width)}"
        flipped = [w.call(vector, name, (vector, part)) for part in reversed(parts)]
        return [w.let(f"select i1 {is_backward}, {vector} {a}, {vector} {b}") for a, b in zip(flipped, parts)]

    def repack(self, *, outward: bool) -> None:
        """Moves short fibers between their copy and the operand, where they lie back to back, or its tile."""
        w = self.w
        for pointer, copy in self.unpacked.items():
            operand, view, rows = self.operands[pointer], self.views[pointer], self.packed_rows[pointer]
            if operand.is_result != outward:
                continue
            size, vectors = operand.element.size, Shuffler(w, spell(operand.element))
            is_tile = w.let(f"icmp ne i64 {view[View.ROW_STRIDE]}, {size}")
            with w.only_if(is_tile, UNLIKELY):
                for row in range(rows):
                    for lane in range(0, self.lanes, self.width):
                        own = self.advance(copy, str(row * self.lanes + lane), size)
                        start = self.advance(view[View.ADDRESS], str(row), view[View.ROW_STRIDE])
                        source, target = (self.advance(start, str(lane), size), own)[:: -1 if outward else 1]
                        vectors.store(self.width, vectors.load(self.width, source), target)
            with w.only_if(w.let(f"xor i1 {is_tile}, true")):
                for lane in range(0, self.lanes, self.width):
                    owns = [self.advance(copy, str(row * self.lanes + lane), size) for row in range(rows)]
                    move = vectors.pack if outward else vectors.unpack
                    move(self.width, self.advance(view[View.ADDRESS], str(lane * rows), size), owns)

    def lane_addresses(self, pointer: Value, index: Value, type: Type) -> Parts:
        """Scratch is within the budget, so 32 bits span it. So is the tile of what a loop gathers from."""
        w, width, view = self.w, self.width, self.views.get(pointer)
        is_shared = view is not None and self.operands[pointer].shared
        count = I64 if is_shared or (view and not self.loops) else I32
        offsets = spell(count, width)
        if view:
            stride, unit = w.splat(w.cast(view[View.ROW_STRIDE], I64, count, 1), count, width), "i8"
            starts = [f"ptr {view[View.ADDRESS]}"] * self.part_count
        else:
            stride, unit = literal(Const(count, self.lanes), width), spell(type)
            kind = spell(PTR, self.width_of(pointer))
            starts = [
                f"{kind} {start}"
                for start in self.names[pointer] * (1 if pointer in self.varying else self.part_count)
            ]
        addresses = []
        for part, (start, rows) in enumerate(zip(starts, self.spread(index), strict=True)):
            offset = w.let(f"mul {offsets} {w.cast(rows, index.type, count, width)}, {stride}")
            if not is_shared:
                lanes = (
                    f"{spell(count)} {(part * width + lane) * (type.size if view else 1)}"
                    for lane in range(width)
                )
                offset = w.let(f"add {offsets} {offset}, <{', '.join(lanes)}>")
            addresses.append(w.let(f"getelementptr {unit}, {start}, {offsets} {offset}"))
        return addresses

    def scattered(self, addresses: Parts, type: Type, values: Parts | None) -> Parts:
        vector, width = spell(type, self.width), self.width
        types = f"{suffix(type, width)}.{suffix(PTR, width)}"
        loaded = []
        for part, (address, flags) in enumerate(zip(addresses, self.active(), strict=True)):
            where = (spell(PTR, width), address), ("i32", "1"), (spell(BOOL, width), flags)
            if values is None:
                loaded.append(
                    self.w.call(vector, f"llvm.masked.gather.{types}", *where, (vector, "zeroinitializer"))
                )
            else:
                self.w.call("void", f"llvm.masked.scatter.{types}", (vector, values[part]), *where)
        return loaded

    def prefetch(self, pointer: Value, index: Value, type: Type) -> None:
        """The first loop over an operand prefetches one row in each round, where the plan points."""
        depth = nesting(self.loops)
        key = pointer, None if depth else index
        if pointer not in self.views or depth != (not isinstance(index, Const)):
            return
        is_in_sweep = depth and self.loops[0].sweep  # Any part may be its main one.
        if key in self.prefetched and not is_in_sweep:
            return
        self.prefetched.add(key)
        view = self.views[pointer]
        row = self.advance(view[View.AHEAD], self.uniform(index), view[View.AHEAD_STRIDE])
        # Short fibers are mostly staged, and their next batch would push this one out of L1.
        level = 2 if not depth and pointer in self.short_fibers else 1
        for offset in range(0, self.lanes * type.size, CACHE_LINE):
            self.w.prefetch(self.w.let(f"getelementptr i8, ptr {row}, i64 {offset}"), level=level)

    def allocate(self, op: Op) -> str:
        w, (length, zero) = self.w, op.args
        may_use_stack = self.lanes == 1 and op.result not in self.measured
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
            row_size = ("i64", str(self.lanes * zero.type.size))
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
            return self.scattered(headers, I64, None)
        return [self.w.let(f"load i64, ptr {headers[0]}")]
