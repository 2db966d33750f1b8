"""Merges canonical patterns of one format, in pieces that ignore where rows begin.

The patterns are compared once. That pass notes where in its piece of the result each stored value goes, so
that later passes only scatter, and no step of theirs waits for the one before.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Vector, primitive, select
from axiswise.frontend.registry import unchecked
from axiswise.ragged import pieces
from axiswise.ragged.pieces import by_row, first_where, writable
from axiswise.sparse.pattern import Format, Pattern, empty_indices, index_type
from axiswise.types import Array

_DROPPED = 1 << 15  # Added to the place of a value that the result leaves out.
_LAST_KEY = (1 << 63) - 1  # Keys are packed in signed arithmetic.

Arrays = tuple[Vector, ...]
Weights = tuple[tuple[int | None, ...], ...]


@dataclass(frozen=True)
class Merge:
    """Piece p runs from `bounds[p]` in the result, and from `starts[j][p]` in operand j.

    Value k of operand j goes to `places[j][k]` within its piece.
    """

    pattern: Pattern
    bounds: Array
    starts: tuple[Array, ...]
    places: tuple[Array, ...]
    keeps_all: bool

    def aligned(self, operand: int, values: Array) -> Array:
        """An operand's values in the result's pattern, for any dtype."""
        places, result = self.places[operand], np.zeros(self.pattern.count, values.dtype)
        positions = np.repeat(self.bounds[:-1], np.diff(self.starts[operand])) + places
        result[positions[places < _DROPPED]] = values[places < _DROPPED]
        return result


def merge(patterns: Sequence[Pattern], kept: str) -> Merge:
    first = patterns[0]
    pointers, indices = tuple(it.pointers for it in patterns), tuple(tuple(it.indices) for it in patterns)
    rows, starts = _cut(patterns)
    count, bounds = len(rows) - 1, np.zeros(len(rows), np.int64)
    places = tuple(np.empty(it.count, np.uint16) for it in patterns)
    weights = _weights(first.format)
    pieces.run(_compare, count, bounds, kept, weights, pointers, indices, starts, places, bounds)
    total = int(np.cumsum(bounds, out=bounds)[-1])
    result = first
    if kept != "first":
        row_starts = np.empty(first.pointers.shape, index_type(total, first.pointers))
        row_starts[0] = 0
        result = Pattern(first.format, row_starts, empty_indices(first, total))
        operands = pointers, tuple(zip(*indices)), starts, places
        targets = row_starts, tuple(result.indices)
        pieces.run(_write_pattern, count, bounds, kept, rows, bounds, *operands, *targets)
    return Merge(result, bounds, starts, places, keeps_all=kept == "union")


def _cut(patterns: Sequence[Pattern]) -> tuple[Array, tuple[Array, ...]]:
    """Cuts all operands at keys taken evenly from each. Gives each cut's row, and its place in each."""
    step = min(pieces.LONGEST_PIECE, (_DROPPED - 1) // len(patterns))
    samples = []
    for pattern in patterns:
        positions = np.arange(step, pattern.count, step)
        rows = np.searchsorted(pattern.pointers, positions.astype(pattern.pointers.dtype), "right") - 1
        samples.append(np.array([rows, *(index[positions] for index in pattern.indices)], np.int64))
    cuts = np.concatenate(samples, axis=1)
    rows, *keys = cuts.take(np.lexsort(cuts[::-1]), axis=1)
    starts = tuple(np.r_[0, np.empty_like(rows), pattern.count] for pattern in patterns)
    for it, own in zip(patterns, starts):
        pieces.run(_find_cut, len(rows), own, rows, tuple(keys), it.pointers, tuple(it.indices), own)
    return np.r_[0, rows, patterns[0].format.row_count], starts


@unchecked
def _find_cut(
    cut: int, rows: Vector, keys: Arrays, pointers: Vector, indices: Arrays, starts: Vector
) -> None:
    key, row = tuple(it[cut] for it in keys), rows[cut]

    def is_past(position: int) -> Any:
        return _is_at_most(key, tuple(index[position] for index in indices))

    writable(starts)[cut + 1] = first_where(is_past, int(pointers[row]), int(pointers[row + 1]))


@unchecked
def _is_at_most(a: tuple[Any, ...], b: tuple[Any, ...]) -> Any:
    result = a[-1] <= b[-1]
    for x, y in zip(a[-2::-1], b[-2::-1]):
        result = (x < y) | ((x == y) & result)
    return result


def _weights(format: Format) -> Weights:
    """Packs a value's row and indices into as few words as hold them: each word's weight for each.

    A weight is None for what is in another word, and for the row if there is only one.
    """
    widths = (format.row_count, *format.widths)
    words: list[list[int | None]] = []
    weight = _LAST_KEY
    for position in reversed(range(0 if format.row_axes else 1, len(widths))):
        if not words or weight * widths[position] >= _LAST_KEY:
            words, weight = [[None] * len(widths), *words], 1
        words[0][position] = weight
        weight *= widths[position]
    return tuple(map(tuple, words))


@unchecked
def _packed(weights: tuple[Any, ...], pointers: Vector, indices: Arrays, start: int, count: int) -> Vector:
    """One word of each value's key, between two that are less and greater than any.

    They are unsigned, because a processor adds the outcome of such a comparison in one instruction.
    """
    if weights[0] is not None:
        rows = by_row(pointers, start, count, lambda row: np.int64(row * weights[0]))
    words = np.empty(count + 2, np.uint64)
    for i in range(count):
        word = 0 if weights[0] is None else rows[i]
        for index, weight in zip(indices, weights[1:]):
            word += 0 if weight is None else np.int64(index[start + i]) * weight
        words[i + 1] = word + 1
    words[0], words[count + 1] = 0, ~np.uint64(0)
    return words


@unchecked
def _compare(
    piece: int,
    kept: str,
    weights: Weights,
    pointers: Arrays,
    indices: tuple[Arrays, ...],
    starts: Arrays,
    places: Arrays,
    counts: Vector,
) -> None:
    """Works inward from both ends at once, since each step must wait for the one before it."""
    firsts = tuple(int(it[piece]) for it in starts)
    lengths = tuple(int(it[piece + 1] - it[piece]) for it in starts)
    operands = tuple(zip(pointers, indices, firsts, lengths))
    keys = tuple(tuple(_packed(word, *operand) for word in weights) for operand in operands)
    from_front, from_back = (tuple(np.empty(n + 2, np.uint16) for n in lengths) for _ in (0, 1))
    front, back, before, after = tuple(1 for _ in lengths), lengths, 0, 0
    while (fewest_steps := _most_between(front, back)) > 1:
        for _ in range(fewest_steps >> 1):
            front, before = _step(keys, kept, front, before, from_front, 1)
            back, after = _step(keys, kept, back, after, from_back, -1)
    while _most_between(front, back):
        front, before = _step(keys, kept, front, before, from_front, 1)
    for early, late, target, first, length, middle in zip(
        from_front, from_back, places, firsts, lengths, front
    ):
        for i in range(middle - 1):
            writable(target)[first + i] = early[i + 1]
        for i in range(middle - 1, length):
            writable(target)[first + i] = (before + after - int(late[i + 1])) & 0xFFFF
    writable(counts)[piece + 1] = before + after


@unchecked
def _most_between(front: tuple[int, ...], back: tuple[int, ...]) -> int:
    return max(tuple(last + 1 - first for first, last in zip(front, back)))


@unchecked
def _step(
    keys: tuple[Arrays, ...], kept: str, reached: tuple[int, ...], count: int, found: Arrays, way: int
) -> tuple[tuple[int, ...], int]:
    """Passes the next key with no branch: each operand's head is given a place until that is its own.

    `way` is 1 from the front and -1 from the back, where places are counted from the end.
    """
    heads = tuple(tuple(word[i] for word in words) for words, i in zip(keys, reached))
    are_next = tuple(_all(tuple(_is_at_most(*(head, other)[::way]) for other in heads)) for head in heads)
    is_kept = True if kept == "union" else are_next[0] if kept == "first" else _all(are_next)
    following = count + int(is_kept)
    for own, i in zip(found, reached):
        own[i] = select(is_kept, count if way > 0 else following, count + _DROPPED)
    return tuple(i + way * int(is_next) for i, is_next in zip(reached, are_next)), following


@unchecked
def _all(flags: tuple[Any, ...]) -> Any:
    result = flags[0]
    for flag in flags[1:]:
        result &= flag
    return result


@unchecked
def _write_pattern(
    piece: int,
    kept: str,
    rows: Vector,
    bounds: Vector,
    pointers: Arrays,
    indices: tuple[Arrays, ...],
    starts: Arrays,
    places: Arrays,
    new_pointers: Vector,
    new_indices: Arrays,
) -> None:
    """`indices` has, for each index of the format, every operand's array."""
    start, count = int(bounds[piece]), int(bounds[piece + 1] - bounds[piece])
    for columns, target in zip(indices, new_indices):
        if kept == "union":  # Straight into the result, so that the wait for its memory overlaps the work.
            for operand in zip(columns, starts, places):
                scatter(piece, *operand, True, writable(target)[start:])
        else:  # The first operand alone has every index of an intersection.
            merged = np.empty(count + 1, target.dtype)
            scatter(piece, columns[0], starts[0], places[0], False, merged)
            for i in range(count):
                writable(target)[start + i] = merged[i]
    # A row begins at the earliest place that any operand's values from that row on were given.
    for row in range(rows[piece] + 1, rows[piece + 1] + 1):
        earliest = count
        for own_pointers, own_starts, own_places in zip(pointers, starts, places):
            if own_pointers[row] < own_starts[piece + 1]:
                earliest = primitive("min", earliest, int(own_places[own_pointers[row]]) & (_DROPPED - 1))
        writable(new_pointers)[row] = start + earliest


@unchecked
def scatter(
    piece: int, column: Vector, starts: Vector, places: Vector, keeps_all: bool, target: Vector
) -> None:
    """Puts a piece of an operand in its places. `target` has one more, for what is dropped."""
    for k in range(starts[piece], starts[piece + 1]):
        target[int(places[k]) if keeps_all else primitive("min", int(places[k]), len(target) - 1)] = column[k]
