"""Runs of equal keys in sorted columns: the duplicates of a value, or the values of a fiber or a block."""

from collections.abc import Sequence

import numpy as np

from axiswise.frontend.primitives import Vector
from axiswise.frontend.registry import unchecked
from axiswise.ragged import memory, pieces
from axiswise.ragged.pieces import span, writable
from axiswise.types import Array, is_supported, native

_SHORTEST_TALLIED = 256  # The host adds up a count from each piece, so those must be few.


def run_starts(keys: Sequence[Array]) -> Array:
    """Where each run of equal keys starts, and last where they all end."""
    size = max(pieces.piece_size(keys[0]), _SHORTEST_TALLIED)
    count = pieces.count_pieces(keys[0].size + 1, size)
    tallies = memory.empty((count,), np.int64, keys[0])
    pieces.run(_count_runs, count, tallies, size, tuple(keys), tallies)
    offsets, total = pieces.offsets_from(tallies)
    starts = memory.empty((total,), np.int64, keys[0])
    pieces.run(_list_runs, count, starts, size, tuple(keys), offsets, starts)
    return starts


@unchecked
def _is_boundary(keys: tuple[Vector, ...], position: int) -> bool:
    if position == 0 or position == len(keys[0]):
        return True
    differs = False
    for key in keys:
        differs |= bool(key[position - 1] != key[position])
    return differs


@unchecked
def _count_runs(piece: int, size: int, keys: tuple[Vector, ...], tallies: Vector) -> None:
    start, count = span(piece, size, len(keys[0]) + 1)
    tally = 0
    for i in range(count):
        tally += int(_is_boundary(keys, start + i))
    writable(tallies)[piece] = tally


@unchecked
def _list_runs(piece: int, size: int, keys: tuple[Vector, ...], offsets: Vector, starts: Vector) -> None:
    start, count = span(piece, size, len(keys[0]) + 1)
    run = offsets[piece]
    for i in range(count):
        if _is_boundary(keys, start + i):
            writable(starts)[run] = start + i
            run += 1


def firsts_of(column: Array, starts: Array) -> Array:
    return _reduced(column, starts, adds=False)


def sums_of(values: Array, starts: Array) -> Array:
    if not is_supported(native(values.dtype)):
        return np.add.reduceat(values, starts[:-1])
    return _reduced(values, starts, adds=True)


def _reduced(column: Array, starts: Array, *, adds: bool) -> Array:
    result = memory.empty((starts.size - 1,), column.dtype, column)
    pieces.run_over(_reduce_runs, result, column, starts, adds, result)
    return result


@unchecked
def _reduce_runs(piece: int, size: int, column: Vector, starts: Vector, adds: bool, result: Vector) -> None:
    first, count = span(piece, size, len(result))
    for run in range(first, first + count):
        total = column[starts[run]]
        if adds:
            for position in range(starts[run] + 1, starts[run + 1]):
                total += column[position]
        writable(result)[run] = total
