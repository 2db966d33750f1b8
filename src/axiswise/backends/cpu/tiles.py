"""The routine that copies a block of fibers into a tile or back, transposing it in registers if need be.

    copy(target, target_row, target_lane, source, source_row, source_lane, rows, lanes)

Strides are in bytes. No access strays outside the block: a ragged edge is covered by moving the last vector
or square back, so that it overlaps the one before.
"""

from axiswise.backends.cpu.words import Routine, Word

_SEGMENT = 16  # Bytes within which x86 shuffles are cheap.


def copy_routine(item_size: int, vector_size: int) -> str:
    w = Routine()
    with w.function("copy", 8) as (
        target,
        target_row,
        target_lane,
        source,
        source_row,
        source_lane,
        rows,
        lanes,
    ):
        block = _Block(w, item_size, vector_size)
        # One of the two is a tile, whose lanes are adjacent. Copying out is copying in with the axes swapped.
        swap = target_row.equals(item_size) & (target_lane.equals(item_size).equals(0) | lanes.equals(1))
        block.target, block.source = target, source
        block.target_row, block.target_lane = (
            w.choose(swap, target_lane, target_row),
            w.choose(swap, target_row, target_lane),
        )
        block.source_row, block.source_lane = (
            w.choose(swap, source_lane, source_row),
            w.choose(swap, source_row, source_lane),
        )
        block.rows, block.lanes = w.choose(swap, lanes, rows), w.choose(swap, rows, lanes)
        block.copy()
    return w.module()


class _Block:
    target: Word
    target_row: Word
    target_lane: Word
    source: Word
    source_row: Word
    source_lane: Word
    rows: Word
    lanes: Word

    def __init__(self, w: Routine, item_size: int, vector_size: int) -> None:
        self.w, self.size, self.vector_size = w, item_size, vector_size

    def type(self, count: int) -> str:
        return f"<{count} x i{8 * self.size}>"

    def load(self, count: int, address: Word) -> str:
        return self.w.let(f"load {self.type(count)}, ptr {address.pointer()}, align 1")

    def store(self, count: int, value: str, address: Word) -> None:
        self.w.do(f"store {self.type(count)} {value}, ptr {address.pointer()}, align 1")

    def shuffle(self, count: int, a: str, b: str, picks: list[int]) -> str:
        mask = f"<{len(picks)} x i32> <{', '.join(f'i32 {pick}' for pick in picks)}>"
        return self.w.let(f"shufflevector {self.type(count)} {a}, {self.type(count)} {b}, {mask}")

    def copy(self) -> None:
        w, size = self.w, self.size
        side, count = _SEGMENT // size, min(self.vector_size // size, 16)
        with w.when(self.target_lane.equals(size)):
            with w.when(self.source_lane.equals(size) & (self.lanes >= count)):
                self.copy_rows(count, repeat=False)
            with w.when(self.source_lane.equals(0) & (self.lanes >= count)):
                self.copy_rows(count, repeat=True)
            for width in dict.fromkeys((count, side)):
                with w.when(self.source_row.equals(size) & (self.lanes >= width) & (self.rows >= side)):
                    self.transpose(side, width)
        with w.counting(self.rows) as row, w.counting(self.lanes) as lane:
            item = self.load(1, self.source + row * self.source_row + lane * self.source_lane)
            self.store(1, item, self.target + row * self.target_row + lane * self.target_lane)

    def copy_rows(self, count: int, *, repeat: bool) -> None:
        with self.w.counting(self.rows) as row, self.w.counting(self.lanes, count) as step:
            offset, start = step.at_most(self.lanes - count) * self.size, self.source + row * self.source_row
            items = (
                self.shuffle(1, self.load(1, start), "poison", [0] * count)
                if repeat
                else self.load(count, start + offset)
            )
            self.store(count, items, self.target + row * self.target_row + offset)
        self.w.finish(0)

    def transpose(self, side: int, width: int) -> None:
        """Takes `side` rows of `width` lanes at a time.

        Each vector is loaded as segments from several lanes, which costs no shuffle. What is left is one
        small square in each segment, transposed by interleaving.
        """
        w = self.w
        with w.counting(self.lanes, width) as lane_step, w.counting(self.rows, side) as row_step:
            lane, row = lane_step.at_most(self.lanes - width), row_step.at_most(self.rows - side)
            corner = self.source + lane * self.source_lane + row * self.size
            vectors = []
            for first in range(side):
                pieces, count = (
                    [self.load(side, corner + self.source_lane * i) for i in range(first, width, side)],
                    side,
                )
                while len(pieces) > 1:
                    pairs = zip(pieces[::2], pieces[1::2], strict=True)
                    pieces, count = (
                        [self.shuffle(count, a, b, list(range(2 * count))) for a, b in pairs],
                        2 * count,
                    )
                vectors += pieces
            for _ in range(side.bit_length() - 1):
                vectors = [
                    self.shuffle(width, vectors[i], vectors[i + side // 2], _interleaving(width, side, half))
                    for i in range(side // 2)
                    for half in (0, 1)
                ]
            for i, vector in enumerate(vectors):
                self.store(width, vector, self.target + (row + i) * self.target_row + lane * self.size)
        w.finish(0)


def _interleaving(width: int, side: int, half: int) -> list[int]:
    """Picks alternately from one half of each segment of two vectors."""
    return [i - i % side + half * side // 2 + i % side // 2 + i % 2 * width for i in range(width)]
