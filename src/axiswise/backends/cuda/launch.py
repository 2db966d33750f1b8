"""A program with all that it needs to run over one shape of work, apart from addresses and arguments."""

import struct
from array import array
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from axiswise.backends.cuda import status
from axiswise.backends.cuda.device import Device, Grid, Limits
from axiswise.backends.cuda.program import PtxProgram
from axiswise.backends.cuda.scratch import Scratch
from axiswise.backends.cuda.writer import Key
from axiswise.ir.teams import TEAM
from axiswise.plan.gpu import WARP, GpuSchedule, window_lengths
from axiswise.plan.space import Layout, Space
from axiswise.types import Array

_BLOCK = 128
_RESIDENT_THREADS = 2048  # On one multiprocessor. More would only take more scratch.
_MOST_WORKERS = 1 << 27


@dataclass
class GridOutcome:
    """`position` is that of the first fiber that stopped the run, if any. The rest is from `status`."""

    notes: int
    marks: Array | None = None
    position: int | None = None
    site: int = 0
    payload: Sequence[int] = ()
    needs: Sequence[int] = ()


@dataclass
class GridLaunch:
    """Threads share it, so it never changes."""

    program: PtxProgram
    schedule: GpuSchedule
    space: Space
    layouts: Sequence[Layout]
    passes: Sequence[int]
    scratch: Scratch
    may_exit: bool
    has_notes: bool
    limits: Limits

    def __post_init__(self) -> None:
        space, schedule, team = self.space, self.schedule, TEAM if self.schedule.team else 1
        in_run = -(-space.shape[-1] // schedule.group)
        turns = space.size // space.shape[-1] * in_run
        workers = min(turns, _MOST_WORKERS)
        words: dict[Key, int] = {("turns_in_run",): in_run, ("turns",): turns}
        self.scratch_size = 0
        if self.scratch.rooms:
            workers = min(workers, self.limits.multiprocessors * _RESIDENT_THREADS // team)
            workers, self.scratch_size, blocks = self.scratch.arrange(workers, may_interleave=team == 1)
            words |= blocks
        self.threads = workers * team
        tiles = self._tiles(words)
        is_sparse = self.threads < _BLOCK * self.limits.multiprocessors
        block = WARP if is_sparse else min(_BLOCK, self.limits.shared_memory // (tiles or 1) // WARP * WARP)
        for number in range(len(self.program.windows)):
            words["tile", number] *= block
        self.grid = Grid(-(-self.threads // block), block, tiles * block)
        words |= {("length", axis): length for axis, length in enumerate(space.shape)}
        words |= {("workers",): workers, ("is_c_order",): space.is_c_order}
        for position, (layout, strides) in enumerate(zip(self.layouts, space.strides, strict=True)):
            words |= {("rows", position): layout.rows, ("row_stride", position): layout.row_stride}
            words |= {("stride", position, axis): stride for axis, stride in enumerate(strides)}
        self._words = [words.get(key, 0) for key in self.program.keys]
        self._open = [(slot, key) for slot, key in enumerate(self.program.keys) if key not in words]

    def _tiles(self, words: dict[Key, int]) -> int:
        """The bytes of shared memory for one thread. An odd pitch puts each lane in a bank of its own."""
        end, share = 0, self.limits.shared_memory // WARP // (len(self.program.windows) or 1) - 16
        layouts = [self.layouts[position] for position in self.program.windows]
        lengths = window_lengths(layouts, [self.passes[position] for position in self.program.windows])
        for number, layout in enumerate(layouts):
            length = min(lengths[number], share // layout.item_size)
            unit = max(layout.item_size, 4)
            pitch = (-(-length * layout.item_size // unit) | 1) * unit
            words |= {("window", number): length, ("pitch", number): pitch, ("tile", number): end}
            end += pitch
        return end

    def run(
        self, device: Device, addresses: Sequence[int], arguments: Sequence[int], marks: Array | None
    ) -> GridOutcome:
        """Returns at once if there is nothing to learn, and otherwise waits.

        A graph that is being captured cannot wait, so there every note is taken to hold.
        """
        is_watched = (
            self.may_exit or not self.scratch.is_ample or (self.has_notes and not device.is_capturing)
        )
        record = array("q", [status.NO_POSITION] + [0] * (status.NEEDS - 1 + len(self.scratch.rooms)))
        shared = record.tobytes() * is_watched
        if self.schedule.marks_exits:
            shared += bytes(self.space.size) if marks is None else marks.tobytes()
        size = self.scratch_size + len(shared)
        memory = device.allocate(size) if size else None
        start = 0 if memory is None else memory.ctypes.data
        given, after = {"address": addresses, "argument": arguments}, start + self.scratch_size
        own = {"scratch": start, "status": after * is_watched, "marks": after + 8 * len(record) * is_watched}
        words = self._words.copy()
        for slot, (kind, *position) in self._open:
            words[slot] = given[str(kind)][int(position[0])] if position else own[str(kind)]
        device.write(after, shared)
        device.launch(self.program, self.grid, words)
        if not is_watched:
            return GridOutcome(notes=-self.has_notes, marks=marks)
        written = device.read(after, len(shared))
        record = array("q", written[: 8 * len(record)])
        marks = np.frombuffer(written, np.uint8)[8 * len(record) :]
        outcome = GridOutcome(record[status.NOTES], marks if self.schedule.marks_exits else None)
        if record[status.POSITION] != status.NO_POSITION:
            outcome.position, outcome.site = record[status.POSITION], record[status.SITE]
            outcome.payload, outcome.needs = record[status.PAYLOAD : status.NEEDS], record[status.NEEDS :]
        return outcome


def as_word(number: int | float) -> int:
    if isinstance(number, float):
        return int(struct.unpack("q", struct.pack("d", number))[0])
    return number - (number >> 63 == 1) * (1 << 64)
