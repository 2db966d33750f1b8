"""Tiles in shared memory: each thread's window on its own fiber, which slides when an access misses it.

A warp whose lanes all miss together moves the 32 windows as one tile, so that neighbouring lanes touch
neighbouring elements. Any other thread moves its own. So divergence costs time, but changes no answer.
"""

from functools import cache

from axiswise.backends.cuda.writer import GLOBAL, SHARED, WHOLE_WARP, GpuWriter
from axiswise.backends.llvm import UNLIKELY, spell
from axiswise.ir.nodes import Operand
from axiswise.ir.types import BOOL, I32, I64, U32, Type
from axiswise.plan.gpu import WARP
from axiswise.plan.windows import Walk

_IN_FLIGHT = 16  # Loads of one thread. With a thread for each fiber, fewer would leave the memory idle.
NOWHERE = -(1 << 29)  # A start from which every index misses.


class Window:
    """The `number`th of the kernel, on the operand at `position`. A written one is written back whole."""

    def __init__(
        self, w: GpuWriter, number: int, position: int, operand: Operand, *, is_written: bool
    ) -> None:
        self.w, self.number, self.position = w, number, position
        self.operand, self.is_written = operand, is_written
        self.start, self.valid = w.variable(spell(w.count)), w.variable(spell(w.count))

    def open(self, fiber: str, lane_stride: str) -> None:
        w = self.w
        self.fiber, self.lane_stride = fiber, lane_stride
        self.rows, self.length = w.parameter("rows", self.position), w.parameter("window", self.number)
        self.pitch = w.parameter("pitch", self.number, type=I32)
        tiles = w.advance_shared(
            w.call(SHARED, "shared_memory"), w.parameter("tile", self.number, type=I32), 1
        )
        self.tile = w.advance_shared(tiles, w.register("tid.x"), self.pitch)
        w.set(self.start, NOWHERE)
        w.set(self.valid, 0 if self.operand.is_result else self.rows)  # Beyond it there is nothing to fetch.

    def slide_to(self, index: str, walk: Walk) -> None:
        w = self.w
        misses = w.compute("icmp uge", w.compute("sub", index, w.get(self.start)), self.length)
        with w.only_if(misses, UNLIKELY):
            self.close()
            last = w.compute("sub", self.length, 1)
            behind = w.compute("smin", walk.behind, last)
            start = w.compute("sub", index, w.compute("sub", last, behind) if walk.is_backward else behind)
            is_whole = w.compute("icmp sge", self.length, self.rows)
            w.set(self.start, start := w.select(is_whole, "0", w.compute("smax", start, 0), w.count, 1))
            with w.only_if(w.compute("icmp slt", start, w.get(self.valid))):
                self._move("fetch")

    def steps_left(self, index: str, step: int) -> str:
        """How many steps on from `index` stay inside it. None do if `index` itself is outside."""
        w = self.w
        offset = w.compute("sub", index, w.get(self.start))
        room = w.compute("sub", w.compute("sub", self.length, 1), offset) if step > 0 else offset
        is_inside = w.both(w.compute("icmp ult", offset, self.length), w.compute("icmp sge", index, 0))
        return w.select(is_inside, w.compute("udiv", room, abs(step)), "0", w.count, 1)

    def place_of(self, index: str) -> str:
        w = self.w
        offset = w.cast(w.compute("sub", index, w.get(self.start)), w.count, I32, 1)
        return w.advance_shared(self.tile, offset, self.operand.element.size)

    def close(self) -> None:
        w = self.w
        if self.is_written:
            with w.only_if(w.compute("icmp sge", w.get(self.start), 0)):
                self._move("flush")
                end = w.compute("add", w.get(self.start), self.length)
                w.set(self.valid, w.compute("smax", w.get(self.valid), end))

    def _move(self, direction: str) -> None:
        w, count, start = self.w, spell(self.w.count), self.w.get(self.start)
        row_stride = w.parameter("row_stride", self.position)
        rows = w.cast(w.compute("smin", self.length, w.compute("sub", self.rows, start)), w.count, I32, 1)
        first = w.advance(self.fiber, start, row_stride)
        memory = f"{GLOBAL} {first}, {count} {row_stride}, {count} {self.lane_stride}"
        name = f"{direction}{self.operand.element.bits}"
        w.do(f"call void @{name}({memory}, {SHARED} {self.tile}, i32 {self.pitch}, i32 {rows})")
        w.declarations |= _mover(name, self.operand.element.size, w.count)


@cache
def _mover(name: str, size: int, count_type: Type) -> dict[str, None]:
    """A function that moves one thread's window between `%memory` and `%tile`, and what it declares."""
    w, count = GpuWriter(count_type), spell(count_type)
    lane, is_together = w.lane(), w.variable("i1")
    back = w.compute("sub", 0, lane, I32)
    memory = w.advance("%memory", w.cast(back, I32, w.count, 1), "%lane_stride")
    tile = w.advance_shared("%tile", back, "%pitch")
    w.set(is_together, "false", BOOL)
    row_step, lane_step = (
        w.primitive("abs", w.count, w.count, [it], 1) for it in ("%row_stride", "%lane_stride")
    )
    with w.only_if(w.compute("icmp slt", row_step, lane_step)), w.only_if(w.is_whole_warp_here()):
        # Lanes may have come here from different accesses, or hold fibers that are not evenly spaced.
        move = w.compute("add", w.compute("shl", "%rows", 1, I32), int(name.startswith("fetch")), I32)
        high, low = (w.cast(it, U32, I64, 1) for it in (move, w.let(f"ptrtoint {SHARED} {tile} to i32")))
        words = (
            w.let(f"ptrtoint {GLOBAL} {memory} to i64"),
            w.compute("or", w.compute("shl", high, 32, I64), low, I64),
        )
        w.set(is_together, w.both(*map(w.is_same_in_warp, words)), BOOL)
    with w.only_if(w.get(is_together, BOOL)):
        w.barrier(WHOLE_WARP)
        with w.counting(lane, "%rows", WARP, I32, "disable") as row:
            column = w.advance(memory, w.cast(row, I32, w.count, 1), "%row_stride"), "%lane_stride"
            _copy(w, name, size, column, (w.advance_shared(tile, row, size), "%pitch"), None)
        w.barrier(WHOLE_WARP)
    with w.only_if(w.compute("xor", w.get(is_together, BOOL), "true", BOOL)):
        _copy(w, name, size, ("%memory", "%row_stride"), ("%tile", str(size)), "%rows")
    w.do("ret void")
    parameters = (
        f"{GLOBAL} %memory, {count} %row_stride, {count} %lane_stride, {SHARED} %tile, i32 %pitch, i32 %rows"
    )
    text = w.define(f"internal void @{name}({parameters}) nounwind convergent noinline")
    return w.declarations | {text: None}


def _copy(
    w: GpuWriter, name: str, size: int, memory: tuple[str, str], tile: tuple[str, str], count: str | None
) -> None:
    """Each side is a pointer and a stride. No `count` is a warp's."""
    word, stride = f"i{8 * size}", w.cast(memory[1], w.count, I64, 1)

    def move(first: str, together: int) -> None:
        far, near = w.advance(memory[0], w.cast(first, I32, w.count, 1), memory[1]), tile[0]
        near, moves = w.advance_shared(near, first, tile[1]), []
        for _ in range(together):
            sides = f"{GLOBAL} {far}", f"{SHARED} {near}"
            source, target = sides if name.startswith("fetch") else sides[::-1]
            moves.append((w.let(f"load {word}, {source}, align {size}"), target))
            far, near = w.advance(far, 1, stride, I64), w.advance_shared(near, 1, tile[1])
        for value, target in moves:
            w.do(f"store {word} {value}, {target}, align {size}")

    whole = w.compute("and", count, -_IN_FLIGHT, I32) if count else str(WARP)
    with w.counting(0, whole, _IN_FLIGHT, I32, "disable") as first:
        move(first, _IN_FLIGHT)
    with w.counting(whole, count or whole, 1, I32, "disable") as first:
        move(first, 1)
