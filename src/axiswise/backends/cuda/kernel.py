"""A kernel as a GPU function. Each thread, or each team of them, works through fibers a grid apart."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

from axiswise.backends.cuda.groups import Group
from axiswise.backends.cuda.status import StatusRecord
from axiswise.backends.cuda.windows import NOWHERE, Window
from axiswise.backends.cuda.writer import GLOBAL, SHARED, GpuWriter
from axiswise.backends.emitter import Emitter, Parts
from axiswise.backends.llvm import UNLIKELY, spell
from axiswise.backends.work import NOT_RUN
from axiswise.ir.memory import Origins, small_arrays, written_operands
from axiswise.ir.nodes import (
    Exit,
    Kernel,
    Loop,
    Op,
    Region,
    Value,
    When,
    is_closed,
    loops_in,
    operations,
    used_by,
    walk,
)
from axiswise.ir.ranges import Ranges
from axiswise.ir.teams import TEAM
from axiswise.ir.types import BOOL, I32, I64, U8, U32, Type
from axiswise.plan.gpu import NARROW_LIMIT, GpuSchedule, Way
from axiswise.plan.windows import Walk, Walks

_UNROLLED = 4
_LARGEST_UNROLLED = 60  # Statements. Beside more, a look at the windows is little.


def scratch_blocks(kernel: Kernel) -> list[Op]:
    """The `alloc`s that take global memory."""
    small = small_arrays(kernel)
    return [op for op in operations(kernel.body, "alloc") if op.result not in small]


def _test_of_end(loop: Loop) -> When | None:
    tests = {op.result for op in operations(loop.body, "ge") if op.args == (loop.index, loop.trips)}
    return next((it for it in loop.body if isinstance(it, When) and it.condition in tests), None)


class CudaKernel(Emitter):
    w: GpuWriter

    def __init__(self, kernel: Kernel, schedule: GpuSchedule, longest: int) -> None:
        super().__init__(kernel, 1, 1, Ranges(kernel, longest))
        self.w = GpuWriter(I32 if schedule.is_narrow else I64)
        self.kernel, self.schedule = kernel, schedule
        self.positions: dict[Value, int] = {operand.pointer: i for i, operand in enumerate(kernel.operands)}
        self.written, self.origins = written_operands(kernel), Origins(kernel.body)
        self.small = small_arrays(kernel)
        self.blocks: dict[Value, int] = {
            op.result: number for number, op in enumerate(scratch_blocks(kernel))
        }
        self.may_stop = bool(self.blocks) or any(isinstance(it, Exit) for it in walk(kernel.body))
        self.status = StatusRecord(self.w)
        self.groups: dict[Value, Group] = {}
        self.windows: dict[tuple[Value, int], Window] = {}
        self.walks: dict[Op, Walk] = {}
        self._choose_windows()
        self._rows: dict[Op, str] = {}  # Variables for where the accesses of the loop at hand have just been.
        self._are_in_windows = False

    def _choose_windows(self) -> None:
        """An operand that is written has one window, and nothing may go past it."""
        sliding = self.schedule.positions(Way.WINDOW, Way.PRIVATE_BY_WINDOW)
        walks = Walks(self.kernel).of if sliding else {}
        for op in operations(self.kernel.body, "load", "store"):
            pointer, found = op.args[0], walks.get(op)
            if is_written := pointer in self.written:
                found = replace(found, window=0) if found else Walk(0)
            if not found or (position := self.positions.get(pointer, -1)) not in sliding:
                continue
            self.walks[op] = found
            if (pointer, found.window) not in self.windows:
                number, operand = len(self.windows), self.kernel.operands[position]
                window = Window(self.w, number, position, operand, is_written=is_written)
                self.windows[pointer, found.window] = window

    def text(self) -> str:
        w = self.w
        for position, argument in enumerate(self.kernel.arguments):
            if argument in self.kernel.lengths and self.ranges[argument][1] <= NARROW_LIMIT:
                length = w.compute(
                    "and", w.parameter("argument", position, type=I32), 2 * NARROW_LIMIT - 1, I32
                )
                self.names[argument] = [w.cast(length, U32, I64, 1)]  # Lets LLVM count in 32 bits.
            else:
                self.names[argument] = [w.parameter("argument", position, type=argument.type)]
        block, size, thread = (
            w.cast(w.register(it), U32, w.count, 1) for it in ("ctaid.x", "ntid.x", "tid.x")
        )
        thread = w.compute("add nuw", w.compute("mul nuw", block, size), thread)
        self.worker = w.compute("udiv", thread, TEAM if self.schedule.team else 1)
        workers, end = w.parameter("workers"), w.name()
        self.start_notes()
        w.leave_if(w.compute("icmp uge", self.worker, workers), end)
        self.scratch = [self._scratch_block(pointer) for pointer in self.blocks]
        with w.counting(self.worker, w.parameter("turns"), workers, w.count, "disable") as turn:
            self._turn(turn)
        if operations(self.kernel.body, "note"):
            self.status.add_notes(self.noted())
        w.go(end)
        w.place(end)
        w.do("ret void")
        record = f"ptr byval([{len(w.keys)} x i64]) align 8 %parameters"
        return w.define(f"ptx_kernel void @kernel({record}) nounwind convergent") + "\n".join(w.declarations)

    def _turn(self, turn: str) -> None:
        """One fiber, or one group of them."""
        w, schedule, last = self.w, self.schedule, self.schedule.rank - 1
        indices, rest = [], turn
        for axis in range(last, 0, -1):
            length = w.parameter("turns_in_run") if axis == last else w.parameter("length", axis)
            indices.append(w.compute("urem", rest, length))
            rest = w.compute("udiv", rest, length)
        inner, *outer = *indices, rest
        inner = w.compute("mul nsw", inner, schedule.group if schedule.is_vectorised else 1)
        self.fibers = []
        for position, operand in enumerate(self.kernel.operands):
            address = w.address("address", position)
            if not operand.shared:
                for axis, index in zip(range(last, -1, -1), [inner, *outer], strict=True):
                    address = w.advance(address, index, w.parameter("stride", position, axis))
            self.fibers.append(address)
        run = w.compute("udiv", turn, w.parameter("turns_in_run")) if last else "0"
        self.first = w.compute("add", w.compute("mul", run, w.parameter("length", last)), inner)
        self.position, self.mark = w.variable(spell(w.count)), w.variable("i8")
        self.stopped, self.abandoned, done = w.name(), w.name(), w.name()
        w.set(self.mark, NOT_RUN, U8)
        if schedule.marks_exits:
            own_mark = f"{GLOBAL} {w.advance(w.address('marks'), self.first, 1)}"
            w.leave_if(w.compute("icmp ne", w.let(f"load i8, {own_mark}"), 0, U8), done)
        if schedule.rows:
            self._group(inner)
        else:
            self._fiber()
        w.go(done)
        w.place(self.stopped)
        if self.may_stop:
            self.status.report(self._position())
        w.go(self.abandoned)
        w.place(self.abandoned)
        if schedule.marks_exits:
            w.do(f"store i8 {w.get(self.mark, U8)}, {own_mark}")
        w.go(done)
        w.place(done)

    def _position(self) -> str:
        return self.w.cast(self.w.get(self.position), self.w.count, I64, 1)

    def _body(self) -> None:
        self.region(self.kernel.body)
        if is_closed(self.kernel.body):
            self.w.place(self.w.name())

    def _fiber(self) -> None:
        self.w.set(self.position, self.first)
        for window in self.windows.values():
            lane_stride = self.w.parameter("stride", window.position, self.schedule.rank - 1)
            window.open(self.fibers[window.position], lane_stride)
        self._body()
        for window in self.windows.values():
            window.close()

    def _group(self, inner: str) -> None:
        w, schedule = self.w, self.schedule
        spacing = "1" if schedule.is_vectorised else w.parameter("turns_in_run")
        left = w.compute("sub", w.parameter("length", schedule.rank - 1), inner)

        def distance(member: str | int) -> str:
            wanted = w.compute("mul nsw", member, spacing)
            return w.select(w.compute("icmp slt", wanted, left), wanted, "0", w.count, 1)

        def move(groups: list[Group], *, is_store: bool) -> None:
            members = [distance(member) for member in range(schedule.group)]
            is_full = w.compute("icmp sge", left, schedule.group) if schedule.is_vectorised else "false"
            for full, condition in ((True, is_full), (False, w.let(f"xor i1 {is_full}, true"))):
                with w.only_if(condition):
                    for group in groups:
                        (group.store if is_store else group.load)(members, is_full=full)

        operands = [(i, operand) for i, operand in enumerate(self.kernel.operands) if not operand.shared]
        self.groups = {it.pointer: Group(w, schedule, i, it, self.fibers[i]) for i, it in operands}
        move([self.groups[it.pointer] for _, it in operands if not it.is_result], is_store=False)
        with w.counting(0, schedule.group, 1, I32, "full") as self.member:
            w.set(self.position, w.compute("add", self.first, distance(w.cast(self.member, I32, w.count, 1))))
            self._body()
        written = [group for pointer, group in self.groups.items() if pointer in self.written]
        move([] if schedule.is_dry else written, is_store=True)

    # Exits.

    def exit(self, statement: Exit) -> None:
        self.w.set(self.mark, statement.site + 1, U8)
        if self.schedule.marks_exits and not statement.is_final:
            self.w.go(self.abandoned)
        else:
            self.status.prepare(
                statement.site, [self.w.cast(self.uniform(it), it.type, I64, 1) for it in used_by(statement)]
            )
            self.w.go(self.stopped)

    def before_loop(self, loop: Loop) -> None:
        pass

    def repeat(self, loop: Loop, one_round: Callable[[Region], None], head: str) -> None:
        """A round that looks at its windows is followed by as many as cannot miss them, several at a time."""
        w, walking = self.w, [op for op in operations(loop.body, "load", "store") if op in self.walks]
        is_plain = not loops_in(loop.body) and sum(1 for _ in walk(loop.body)) <= _LARGEST_UNROLLED
        if loop.is_tiny or not (walking and is_plain and all(self.walks[op].step for op in walking)):
            one_round(loop.body)
            w.go_round(head, "full" if loop.is_tiny and is_plain else None)
            return
        self._rows = {op: w.variable(spell(w.count)) for op in walking}
        for variable in self._rows.values():
            w.set(variable, NOWHERE)
        one_round(loop.body)
        safe = [
            self.windows[op.args[0], self.walks[op].window].steps_left(w.get(row), self.walks[op].step)
            for op, row in self._rows.items()
        ]
        rest = loop.body
        if loop.trips and (end := _test_of_end(loop)):  # These rounds come before it, and so leave it out.
            left = w.compute("sub", self.uniform(loop.trips), self.uniform(loop.index), I64)
            safe.append(
                w.cast(w.compute("smin", w.compute("sub", left, 1, I64), NARROW_LIMIT, I64), I64, w.count, 1)
            )
            rest = [it for it in rest if it is not end]
        fewest = reduce(partial(w.compute, "smin"), safe)
        self._rows, self._are_in_windows = {}, True
        with w.counting(_UNROLLED - 1, fewest, _UNROLLED, w.count, "disable"):
            for _ in range(_UNROLLED):
                one_round(rest)
        self._are_in_windows = False
        w.go_round(head, "disable")

    def before_next_round(self, loop: Loop) -> None:
        is_bounded = loop.brief or (loop.trips is not None and self.ranges[loop.trips][1] <= NARROW_LIMIT)
        if self.may_stop and not is_bounded:
            agree = (lambda flag: self._from_member("0", flag, BOOL)) if self.schedule.team else str
            self.status.poll(self._position(), self.abandoned, agree)

    # Memory.

    def access(self, op: Op) -> Parts:
        w = self.w
        if op.name.startswith("team_"):
            return self._within_team(op)
        if op.name == "alloc":
            return [self._allocate(op)]
        if op.name == "room":
            return [self._room(op.args[0])]
        if op.name == "store":
            position = self.positions.get(op.args[0])
            is_common = position is not None and self.kernel.operands[position].shared
            if not (is_common and self.schedule.is_dry):
                value = op.args[2]
                w.do(f"store {spell(value.type)} {self.uniform(value)}, {self._place(op, value.type)}")
            return []
        kind = spell(op.result.type)
        loaded = w.let(f"load {kind}, {self._place(op, op.result.type)}")
        return [w.let(f"freeze {kind} {loaded}")]  # LLVM may assume anything of what was never written.

    def _place(self, op: Op, type: Type) -> str:
        w, pointer, index = self.w, op.args[0], self.uniform(op.args[1])
        if pointer in self.groups:
            return f"ptr {self.groups[pointer].place_of(self.member, index)}"
        if pointer in self.small:
            return f"ptr {w.let(f'getelementptr {spell(type)}, ptr {self.uniform(pointer)}, i64 {index}')}"
        row, position = w.cast(index, I64, w.count, 1), self.positions.get(pointer)
        if position is None:
            start = w.let(f"addrspacecast ptr {self.uniform(pointer)} to {GLOBAL}")
            row_size = w.compute("mul", w.parameter("interleaved"), type.size)
            return f"{GLOBAL} {w.step(start, row, row_size)}"
        if found := self.walks.get(op):
            window = self.windows[pointer, found.window]
            if not self._are_in_windows:
                window.slide_to(row, found)
            if op in self._rows:
                w.set(self._rows[op], row)
            return f"{SHARED} {window.place_of(row)}"
        count = I64 if self.kernel.operands[position].shared else w.count
        stride = w.parameter("row_stride", position, type=count)
        address = w.step(self.fibers[position], index if count is I64 else row, stride, count)
        promise = "" if pointer in self.written else ", !invariant.load !{}"
        return f"{GLOBAL} {address}, align {type.size if self.schedule.is_aligned else 1}{promise}"

    def _scratch_block(self, pointer: Value) -> str:
        """A few workers' blocks are interleaved, so that a warp's accesses to one row are neighbours."""
        w, number, together = self.w, self.blocks[pointer], self.w.parameter("interleaved")
        bunch, place = (
            w.cast(w.compute(it, self.worker, together), w.count, I64, 1) for it in ("udiv", "urem")
        )
        start = w.advance(w.address("scratch"), bunch, w.parameter("bunch_size", type=I64), I64)
        start = w.advance(start, w.parameter("block", number, type=I64), 1, I64)
        start = w.advance(start, place, w.parameter("item_size", number, type=I64), I64)
        return w.let(f"addrspacecast {GLOBAL} {start} to ptr")

    def _allocate(self, op: Op) -> str:
        w, (length, zero) = self.w, op.args
        if op.result in self.small:
            return w.variable(f"[{self.small[op.result]} x {spell(zero.type)}]")
        number, rows = self.blocks[op.result], self.uniform(length)
        with w.only_if(w.compute("icmp sge", rows, w.parameter("room", number, type=I64), I64), UNLIKELY):
            self.status.ask_for(number, rows)
            w.leave_if("true", self.stopped)
        return self.scratch[number]

    def _room(self, pointer: Value) -> str:
        w, room = self.w, "0"
        for number in sorted(self.blocks[origin] for origin in self.origins.of(pointer) & self.blocks.keys()):
            is_it = w.let(f"icmp eq ptr {self.uniform(pointer)}, {self.scratch[number]}")
            room = w.select(is_it, w.parameter("room", number, type=I64), room, I64, 1)
        return room

    # Teams.

    def _within_team(self, op: Op) -> Parts:
        w = self.w
        if op.name == "team_member":
            return [w.cast(w.compute("and", w.lane(), TEAM - 1, I32), U32, I64, 1)]
        if op.name == "team_wait":
            w.barrier(self._team()[1])
            return []
        member = w.cast(self.uniform(op.args[1]), I64, I32, 1)
        return [self._from_member(member, self.uniform(op.args[0]), op.result.type)]

    def _team(self) -> tuple[str, str]:
        """Its first lane, and the mask of its lanes."""
        first = self.w.compute("and", self.w.lane(), -TEAM, I32)
        return first, self.w.compute("shl", (1 << TEAM) - 1, first, I32)

    def _from_member(self, member: str, value: str, type: Type) -> str:
        first, lanes = self._team()
        return self.w.shuffle(lanes, value, type, self.w.compute("or", first, member, I32))
