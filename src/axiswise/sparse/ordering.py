"""Puts stored values in another order: the canonical one of their own format, or that of another."""

from collections.abc import Sequence

import numpy as np

from axiswise.frontend.primitives import Vector
from axiswise.frontend.registry import unchecked
from axiswise.ragged import memory, pieces
from axiswise.ragged.pieces import by_row, first_where, span, writable
from axiswise.sparse.pattern import Axes, Format, Pattern, Stored, index_type
from axiswise.sparse.runs import firsts_of, run_starts, sums_of
from axiswise.sparse.sorting import sort_by
from axiswise.types import Array


def sorted_and_summed(given: Stored) -> Stored:
    """Duplicates are added in the order that they are stored in, and in their own dtype."""
    pattern, format = given.pattern, given.pattern.format
    keys = [rows_of(pattern), *pattern.indices] if format.row_axes else [*pattern.indices]
    widths = (format.row_count, *format.widths)[-len(keys) :]
    *keys, values = sort_by([*keys, given.values], widths)
    starts = run_starts(keys)
    if starts.size - 1 < values.size:
        keys, values = [firsts_of(key, starts) for key in keys], sums_of(values, starts)
    return Stored(_pattern_from(format, keys, pattern.pointers), values)


def rearranged(pattern: Pattern, format: Format, *columns: Array) -> tuple[Pattern, Sequence[Array]]:
    """A canonical pattern in another format, and `columns` in its order."""
    if format == pattern.format:
        return pattern, columns
    coordinates = coordinates_of(pattern)
    groups = [group for group in format.groups if group]
    keys = [_numbered(coordinates, group, format) for group in groups]
    # The sort is stable, so it can leave out the last keys if they are in order wherever the others tie.
    present = [axis for group in pattern.format.groups for axis in group]
    needed = next(n for n in range(len(groups) + 1) if _keeps_order(present, groups[n:]))
    moved = sort_by([*keys, *columns], [format.size_of(group) for group in groups[:needed]])
    return _pattern_from(format, moved[: len(keys)], pattern.indices[0]), moved[len(keys) :]


def _keeps_order(present: list[int], groups: list[Axes]) -> bool:
    axes = [axis for group in groups for axis in group]
    return [axis for axis in present if axis in axes] == axes


def _numbered(coordinates: Sequence[Array], axes: Axes, format: Format) -> Array:
    if len(axes) == 1:
        return coordinates[axes[0]]
    return np.ravel_multi_index([coordinates[axis] for axis in axes], format.shape_of(axes))


def _pattern_from(format: Format, keys: Sequence[Array], like: Array) -> Pattern:
    """The keys are sorted, and the first is the row unless there is only one."""
    if not format.row_axes:
        return Pattern.of_one_row(format, keys, keys[0])
    pointers = memory.empty((format.row_count + 1,), index_type(keys[0].size, like), like)
    pieces.run_over(_find_pointers, pointers, keys[0], pointers)
    return Pattern(format, pointers, keys[1:])


@unchecked
def _find_pointers(piece: int, size: int, rows: Vector, pointers: Vector) -> None:
    """Each search gallops on from the last, so a row costs the logarithm of its length."""
    first, count = span(piece, size, len(pointers))
    position = first_where(lambda k: rows[k] >= first, 0, len(rows))
    for row in range(first, first + count):
        step = 0
        while position + step < len(rows) and rows[position + step] < row:
            position, step = position + step + 1, 2 * step + 1
        stop = min(position + step, len(rows))
        position = first_where(lambda k: rows[k] >= row, position, stop)  # noqa: B023
        writable(pointers)[row] = position


def coordinates_of(pattern: Pattern) -> tuple[Array, ...]:
    return pattern.format.split([rows_of(pattern) if pattern.format.row_axes else None, *pattern.indices])


def rows_of(pattern: Pattern) -> Array:
    dtype = index_type(pattern.format.row_count, pattern.indices[0])
    rows = memory.empty((pattern.count,), dtype, pattern.pointers)
    pieces.run_over(_find_rows, rows, pattern.pointers, rows)
    return rows


@unchecked
def _find_rows(piece: int, size: int, pointers: Vector, rows: Vector) -> None:
    start, count = span(piece, size, len(rows))
    found = by_row(pointers, start, count, rows.dtype.type)
    for i in range(count):
        writable(rows)[start + i] = found[i]
