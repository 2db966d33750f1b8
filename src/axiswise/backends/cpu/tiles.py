"""The routines that copy a block of fibers into a tile or back, rearranging it in registers if need be.

    copy(tile, tile_row, array, array_row, array_lane, rows, lanes)

Strides are in bytes, and a tile's lanes are adjacent. No access strays outside the block: a ragged edge is
covered by moving the last vector back, so that it overlaps the one before. A block that is too small for
that goes item by item.
"""

from enum import Enum, auto
from typing import NamedTuple

from axiswise.backends.cpu.shuffles import Shuffler
from axiswise.backends.cpu.words import Routine, Word
from axiswise.plan.schedule import MOST_PACKED_ROWS, is_packed
from axiswise.plan.space import Layout
from axiswise.plan.streaming import CACHE_LINE

_SEGMENT = 16  # Bytes within which x86 shuffles are cheap.
_BYTES_AHEAD = 2048


class CopyPattern(Enum):
    """How the array's side of a block lies."""

    ADJACENT = auto()  # Lanes, as in the tile.
    REVERSED = auto()
    SPACED = auto()  # Lanes a few items apart, as one channel of an image is.
    REPEATED = auto()  # One fiber for every lane.
    PACKED = auto()  # Short fibers, back to back.
    TRANSPOSED = auto()
    SCATTERED = auto()


class Copy(NamedTuple):
    item_size: int
    pattern: CopyPattern
    outward: bool = False
    step: int = 0  # Items from lane to lane, if they are spaced or packed.
    apart: bool = False  # There are gaps between the fibers.
    is_counted: bool = False  # The array lies nowhere: each item is its own address, counted in items.


def choose_copy(layout: Layout, lane_stride: int, *, outward: bool) -> Copy:
    size = layout.item_size
    if pattern := {size: CopyPattern.ADJACENT, -size: CopyPattern.REVERSED}.get(lane_stride):
        return Copy(size, pattern, outward)
    if lane_stride == 0 and not outward:
        return Copy(size, CopyPattern.REPEATED)
    if size == _SEGMENT:  # No shuffle moves such items faster than a load and a store.
        return Copy(size, CopyPattern.SCATTERED, outward)
    if layout.row_stride != size or layout.rows <= 1:
        if not outward and lane_stride in range(2 * size, MOST_PACKED_ROWS * size + 1, size):
            return Copy(size, CopyPattern.SPACED, step=lane_stride // size)
        return Copy(size, CopyPattern.SCATTERED, outward)
    if is_packed(layout, lane_stride):
        return Copy(size, CopyPattern.PACKED, outward, layout.rows)
    return Copy(
        size, CopyPattern.TRANSPOSED, outward, apart=not outward and lane_stride != layout.rows * size
    )


def copy_routine(copy: Copy, vector_size: int) -> str:
    w = Routine()
    with w.function("copy", 7) as parameters:
        _Writer(w, copy, vector_size, parameters).write()
    return w.module()


class _Side(NamedTuple):
    start: Word
    row: Word | int
    lane: Word | int

    def at(self, row: Word, lane: Word) -> Word:
        return self.start + row * self.row + lane * self.lane


class _Writer:
    def __init__(self, w: Routine, copy: Copy, vector_size: int, parameters: list[Word]) -> None:
        self.w, self.copy, self.size = w, copy, copy.item_size
        self.count, self.vectors = vector_size // self.size, Shuffler(w, f"i{8 * self.size}")
        tile, tile_row, array, array_row, array_lane, self.rows, self.lanes = parameters
        self.tile, self.array = _Side(tile, tile_row, self.size), _Side(array, array_row, array_lane)
        self.source, self.target = (self.tile, self.array) if copy.outward else (self.array, self.tile)

    def write(self) -> None:
        w, pattern, side = self.w, self.copy.pattern, _SEGMENT // self.size
        for count in dict.fromkeys((min(self.count, 16), side)):
            if pattern is CopyPattern.TRANSPOSED:
                self.transpose(side, count)
            elif pattern is not CopyPattern.SCATTERED:
                move = {CopyPattern.PACKED: self.repack, CopyPattern.SPACED: self.pick}.get(
                    pattern, self.copy_rows
                )
                with w.when(self.lanes >= count):
                    move(count)
                    w.finish(0)
        with w.counting(self.rows) as row, w.counting(self.lanes) as lane:
            self.store(1, self.load(1, self.source.at(row, lane)), self.target.at(row, lane))

    def load(self, count: int, address: Word) -> str:
        if not self.copy.is_counted:
            return self.vectors.load(count, address.pointer())
        w, vector, item = self.w, self.vectors.type(count), self.vectors.item
        first = w.let(f"insertelement <1 x i64> poison, i64 {address // self.size}, i32 0")
        first = first if self.size == 8 else w.let(f"trunc <1 x i64> {first} to <1 x {item}>")
        steps = ", ".join(f"{item} {i}" for i in range(count))
        return w.let(f"add {vector} {self.vectors.shuffle(1, first, 'poison', [0] * count)}, <{steps}>")

    def store(self, count: int, value: str, address: Word) -> None:
        self.vectors.store(count, value, address.pointer())

    def copy_rows(self, count: int) -> None:
        pattern = self.copy.pattern
        with self.w.counting(self.rows) as row, self.w.counting(self.lanes, count) as step:
            lane = step.at_most(self.lanes - count)
            direction = {CopyPattern.ADJACENT: 1, CopyPattern.REVERSED: -1, CopyPattern.REPEATED: 0}[pattern]
            lowest = lane + (count - 1) * (direction < 0)
            tile = self.tile.at(row, lane)
            array = self.array._replace(lane=direction * self.size).at(row, lowest)
            source, target = (tile, array) if self.copy.outward else (array, tile)
            picks = list(range(count))[::direction] if direction else [0] * count
            loaded = count if direction else 1
            self.store(
                count, self.vectors.shuffle(loaded, self.load(loaded, source), "poison", picks), target
            )

    def pick(self, count: int) -> None:
        """The last of the vectors that it loads is moved back, to end with the last lane."""
        w, step = self.w, self.copy.step
        starts = [min(i * count, (count - 1) * (step - 1)) for i in range(step)]
        picks = [i // count * count + i - starts[i // count] for i in range(0, count * step, step)]
        with w.counting(self.rows) as row, w.counting(self.lanes, count) as turn:
            lane = turn.at_most(self.lanes - count)
            array = self.array.at(row, lane)
            for offset in range(0, count * step * self.size, CACHE_LINE):
                w.prefetch((array + (_BYTES_AHEAD + offset)).pointer(), level=1)
            pieces = [self.load(count, array + start * self.size) for start in starts]
            items = self.vectors.join(count, pieces + ["poison"] * (MOST_PACKED_ROWS - step))
            picked = self.vectors.shuffle(MOST_PACKED_ROWS * count, items, "poison", picks)
            self.store(count, picked, self.tile.at(row, lane))

    def repack(self, count: int) -> None:
        rows = self.copy.step
        with self.w.counting(self.lanes, count) as step:
            lane = step.at_most(self.lanes - count)
            array = self.array.start + lane * (rows * self.size)
            tile_rows = [self.tile.start + lane * self.size]
            for _ in range(rows - 1):
                tile_rows.append(tile_rows[-1] + self.tile.row)
            move = self.vectors.pack if self.copy.outward else self.vectors.unpack
            move(count, array.pointer(), [row.pointer() for row in tile_rows])

    def transpose(self, side: int, width: int) -> None:
        """Turns `side` items of `width` lines of the source into `side` vectors of the target.

        Each vector is loaded as segments from several lines, which costs no shuffle. What is left is one
        small square in each segment, transposed by interleaving.
        """
        w, order = self.w, -1 if self.copy.outward else 1
        source_line, target_line = (self.array.lane, self.tile.row)[::order]
        lines, items = (self.lanes, self.rows)[::order]
        with w.when((lines >= width) & (items >= side)):
            with w.counting(lines, width) as line_step, w.counting(items, side) as item_step:
                line, item = line_step.at_most(lines - width), item_step.at_most(items - side)
                if not self.copy.outward:
                    self.prefetch(line, item_step, side, width)
                # LLVM hoists a multiple of a stride, but no product with `line`.
                corner = self.source.start + item * self.size + line * source_line
                segments = [self.load(side, corner + source_line * i) for i in range(width)]
                vectors = [self.vectors.join(side, segments[first::side]) for first in range(side)]
                corner = self.target.start + item * target_line + line * self.size
                for i, vector in enumerate(self.vectors.transpose_squares(width, vectors)):
                    target = corner + target_line * i
                    if self.copy.outward:  # A line that this fiber's next few vectors will reach into.
                        w.prefetch((target + (4 * CACHE_LINE - 1)).pointer(), level=1)
                    self.store(width, vector, target)
            w.finish(0)

    def prefetch(self, line: Word, item: Word, side: int, width: int) -> None:
        """Keeps memory busy during a transpose. Of fibers without gaps, the kernel fetches the rest."""
        if not self.copy.apart:
            next_batch = self.array.start + (self.lanes + line) * self.array.lane
            self.w.prefetch((next_batch + item * (self.size * width)).pointer(), level=2)
            return
        count = max(width * _SEGMENT // CACHE_LINE, 1)  # Each fiber in turn, once for each cache line.
        turn = line + ((item // side) & (width // count - 1)) * count
        for i in range(count):
            self.w.prefetch((self.array.at(item, turn + i) + 4 * CACHE_LINE).pointer(), level=1)
