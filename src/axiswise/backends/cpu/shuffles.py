"""Rearranges vectors in registers, for the copy routines and for kernels."""

from typing import NamedTuple

from axiswise.backends.llvm import FunctionWriter
from axiswise.plan.schedule import MOST_PACKED_ROWS, UNCACHED_PIECE


class Shuffler(NamedTuple):
    """`item` is the LLVM type of the vectors' items, and a `count` says how many of them a vector has."""

    w: FunctionWriter
    item: str

    def type(self, count: int) -> str:
        return f"<{count} x {self.item}>"

    def load(self, count: int, pointer: str) -> str:
        return self.w.let(f"load {self.type(count)}, ptr {pointer}, align 1")

    def store(self, count: int, value: str, pointer: str) -> None:
        self.w.do(f"store {self.type(count)} {value}, ptr {pointer}, align 1")

    def shuffle(self, count: int, a: str, b: str, picks: list[int]) -> str:
        return self.w.shuffle_vectors(self.type(count), a, b, picks)

    def join(self, count: int, pieces: list[str]) -> str:
        """One vector of a power of two of pieces."""
        while len(pieces) > 1:
            pairs = zip(pieces[::2], pieces[1::2], strict=True)
            pieces, count = [self.shuffle(count, a, b, list(range(2 * count))) for a, b in pairs], 2 * count
        return pieces[0]

    def transpose_squares(self, count: int, vectors: list[str]) -> list[str]:
        """Of the squares that lie side by side in these vectors, each on its own, by interleaving."""
        side, middle = len(vectors), len(vectors) // 2
        low = [i - i % side + i % side // 2 + i % 2 * count for i in range(count)]
        halves = low, [pick + middle for pick in low]
        for _ in range(side.bit_length() - 1):
            pairs = zip(vectors[:middle], vectors[middle:], strict=True)
            vectors = [self.shuffle(count, a, b, picks) for a, b in pairs for picks in halves]
        return vectors

    def unpack(self, count: int, packed: str, rows: list[str]) -> None:
        """Copies `count` short fibers that lie back to back at `packed`, a row to each of `rows`."""
        total = len(rows) * count
        items = self.load(total, packed)
        for first, row in enumerate(rows):
            self.store(count, self.shuffle(total, items, "poison", list(range(first, total, len(rows)))), row)

    def packed(self, count: int, rows: list[str]) -> str:
        """`count` short fibers back to back, from a row at each of `rows`."""
        pieces = [self.load(count, row) for row in rows] + ["poison"] * (MOST_PACKED_ROWS - len(rows))
        picks = [i % len(rows) * count + i // len(rows) for i in range(len(rows) * count)]
        return self.shuffle(MOST_PACKED_ROWS * count, self.join(count, pieces), "poison", picks)

    def pack(self, count: int, packed: str, rows: list[str]) -> None:
        """The reverse of `unpack`."""
        self.store(len(rows) * count, self.packed(count, rows), packed)

    def store_uncached(self, count: int, value: str, pointer: str, item_size: int) -> None:
        w, step = self.w, UNCACHED_PIECE // item_size
        for first in range(0, count, step):
            piece = self.shuffle(count, value, "poison", list(range(first, first + step)))
            place = w.let(f"getelementptr {self.item}, ptr {pointer}, i64 {first}")
            how = f"align {UNCACHED_PIECE}, !nontemporal !{{i32 1}}"
            w.do(f"store {self.type(step)} {piece}, ptr {place}, {how}")
