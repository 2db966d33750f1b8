"""A stable parallel radix sort of columns, for keys of known range."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from axiswise.frontend.primitives import Number, Vector, primitive
from axiswise.frontend.registry import unchecked
from axiswise.ragged import memory, pieces
from axiswise.ragged.pieces import span, writable
from axiswise.runtime.options import thread_count
from axiswise.types import Array, is_supported, native

_MOST_BITS = 9  # Of a digit. With more, a block no longer stays in the cache.
_MOST_BITS_ON_CUDA = 4  # Each of very many threads has its own counts.
_VALUES_PER_COUNT = 64  # So that counts cost little, and each digit's share of a block fills cache lines.
_PIECES_PER_THREAD = 4  # Enough to even out the threads. More would only add counts.


def sort_by(columns: Sequence[Array], widths: Sequence[int]) -> list[Array]:
    """The first columns are the keys, each below its width. The rest may have any dtype."""
    is_movable = [is_supported(native(column.dtype)) for column in columns]
    # In place of a column that no kernel can move, such as a long double, its positions are moved.
    moved = [column if movable else np.arange(column.size) for column, movable in zip(columns, is_movable)]
    most_bits = _MOST_BITS_ON_CUDA if memory.is_for_cuda(columns[0]) else _MOST_BITS
    for key, width in reversed(list(enumerate(widths))):
        if (bits := (width - 1).bit_length()) and columns[0].size:
            passes = ceil(bits / most_bits)
            digit_bits = ceil(bits / passes)
            for shift in range(0, bits, digit_bits):
                moved = _sort_by_digit(moved, moved[key], shift, 1 << digit_bits)
    return [new if movable else old[new] for old, new, movable in zip(columns, moved, is_movable)]


def _sort_by_digit(columns: list[Array], key: Array, shift: int, base: int) -> list[Array]:
    size = _VALUES_PER_COUNT * base
    if not memory.is_for_cuda(key):
        size = max(size, pieces.count_pieces(key.size, _PIECES_PER_THREAD * thread_count()))
    count = pieces.count_pieces(key.size, size)
    tallies = memory.empty((base * count,), np.int64, key)
    pieces.run(_tally, count, key, size, count, key, shift, base, tallies)
    starts, _ = pieces.offsets_from(tallies)
    targets = [memory.empty(column.shape, native(column.dtype), key) for column in columns]
    pieces.run(_deal, count, key, size, count, key, shift, base, starts, tuple(columns), tuple(targets))
    return targets


@unchecked
def _digit(key: Number, shift: int, base: int) -> Number:
    return primitive("shr", np.int64(key), shift) & (base - 1)


@unchecked
def _tally(piece: int, size: int, count: int, key: Vector, shift: int, base: int, tallies: Vector) -> None:
    """`tallies` has a row for each digit and a column for each piece, which is the order of the result."""
    start, length = span(piece, size, len(key))
    own = np.zeros(base, np.int64)
    for i in range(length):
        own[_digit(key[start + i], shift, base)] += 1
    for digit in range(base):
        writable(tallies)[digit * count + piece] = own[digit]


@unchecked
def _deal(
    piece: int,
    size: int,
    count: int,
    key: Vector,
    shift: int,
    base: int,
    starts: Vector,
    columns: tuple[Vector, ...],
    targets: tuple[Vector, ...],
) -> None:
    """Sorts a block at a time in the cache, since lone stores to far places each wait for memory."""
    start, length = span(piece, size, len(key))
    places = np.empty(base, np.int64)
    for digit in range(base):
        places[digit] = starts[digit * count + piece]
    block = _VALUES_PER_COUNT * base
    for number in range((length + block - 1) // block):
        offset, held = span(number, block, length)
        ranks, ends = _ranked(key, start + offset, held, shift, base)
        for column, target in zip(columns, targets):
            ordered = np.empty(held, target.dtype)
            for i in range(held):
                ordered[ranks[i]] = column[start + offset + i]
            for digit in range(base):
                first, place = int(ends[digit]), places[digit]
                for i in range(int(ends[digit + 1]) - first):
                    writable(target)[place + i] = ordered[first + i]
        for digit in range(base):
            places[digit] += ends[digit + 1] - ends[digit]


@unchecked
def _ranked(key: Vector, start: int, count: int, shift: int, base: int) -> tuple[Vector, Vector]:
    """Each key's place in a sorted block, and the bounds of each digit there."""
    bounds, ranks = np.zeros(base + 2, np.int32), np.empty(count, np.int32)
    for i in range(count):
        bounds[_digit(key[start + i], shift, base) + 2] += 1
    for digit in range(base):
        bounds[digit + 2] += bounds[digit + 1]
    for i in range(count):
        slot = _digit(key[start + i], shift, base) + 1
        ranks[i] = bounds[slot]
        bounds[slot] += 1
    return ranks, bounds
