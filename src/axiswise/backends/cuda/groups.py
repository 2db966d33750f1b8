"""A thread's group of short fibers, which it keeps in registers and moves 16 bytes at a time if it can.

The members of a vectorised group are neighbours. Those of any other lie far apart, so that neighbouring
threads touch neighbouring elements. A member past the end repeats the first, and is not stored.
"""

from collections.abc import Iterator

from axiswise.backends.cuda.writer import GLOBAL, GpuWriter
from axiswise.backends.llvm import spell
from axiswise.ir.nodes import Operand
from axiswise.ir.types import C64, U64
from axiswise.plan.gpu import GpuSchedule, Way


class Group:
    """One operand's share. `fiber` is the first member's address. `members` are distances from it."""

    def __init__(
        self, w: GpuWriter, schedule: GpuSchedule, position: int, operand: Operand, fiber: str
    ) -> None:
        self.w, self.fiber = w, fiber
        self.type = U64 if operand.element is C64 else operand.element  # No vector holds pairs.
        self.way, self.rows, self.size = schedule.ways[position], schedule.rows[position], schedule.group
        self.alignment = self.type.size if schedule.is_aligned else 1
        self.step = w.parameter("stride", position, schedule.rank - 1)
        self.row_stride = w.parameter("row_stride", position)
        self.registers = w.variable(f"[{self.size * self.rows} x {spell(self.type)}]")

    def place_of(self, member: str | int, row: str | int) -> str:
        shape = f"[{self.rows} x {spell(self.type)}]"
        return self.w.let(f"getelementptr {shape}, ptr {self.registers}, i32 {member}, i64 {row}")

    def load(self, members: list[str], *, is_full: bool) -> None:
        w, kind = self.w, spell(self.type)
        for address, places in self._accesses(members, is_full):
            vector = spell(self.type, len(places))
            loaded = w.let(f"load {vector}, {address}")
            loaded = w.let(f"freeze {vector} {loaded}")  # Or LLVM would split it into narrow loads.
            for i, place in enumerate(places):
                value = w.let(f"extractelement {vector} {loaded}, i32 {i}") if places[1:] else loaded
                w.do(f"store {kind} {value}, ptr {self.place_of(*place)}")

    def store(self, members: list[str], *, is_full: bool) -> None:
        w, kind = self.w, spell(self.type)
        for address, places in self._accesses(members, is_full):
            vector = spell(self.type, len(places))
            values = [w.get(self.place_of(*place), self.type) for place in places]
            packed = "poison" if values[1:] else values[0]
            for i, value in enumerate(values if values[1:] else ()):
                packed = w.let(f"insertelement {vector} {packed}, {kind} {value}, i32 {i}")
            member = places[0][0]
            with w.only_if("true" if is_full or not member else w.compute("icmp ne", members[member], 0)):
                w.do(f"store {vector} {packed}, {address}")

    def _accesses(self, members: list[str], is_full: bool) -> Iterator[tuple[str, list[tuple[int, int]]]]:
        """Each access to memory, with the member and the row of each of its elements."""
        w, size, wide = self.w, self.type.size, f"align {self.size * self.type.size}"
        for row in range(self.rows):
            start = w.advance(self.fiber, row, self.row_stride)
            across = [(member, row) for member in range(self.size)]
            if self.way is Way.SINGLY or not is_full:
                for place, distance in zip(across, members, strict=True):
                    yield f"{GLOBAL} {w.advance(start, distance, self.step)}, align {self.alignment}", [place]
            elif self.way is Way.FORWARD:
                yield f"{GLOBAL} {start}, {wide}", across
            elif self.way is Way.BACKWARD:
                yield f"{GLOBAL} {w.advance(start, 1 - self.size, size)}, {wide}", across[::-1]
            else:
                places = [divmod(row * self.size + i, self.rows) for i in range(self.size)]
                yield f"{GLOBAL} {w.advance(self.fiber, row * self.size, size)}, {wide}", places
