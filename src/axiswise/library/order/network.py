"""Batcher's bitonic sort. Which rows it compares depends on the length alone, so lanes never diverge.

A pass takes eight rows through three stages in registers. Every comparator puts the lesser key first, so the
rows that a power of two would add need not exist: one row of the greatest key stands for them all.

`columns` are arrays that move together, padded as by `keys.padded`. A second column breaks ties.
"""

from typing import Any

from axiswise.frontend.primitives import Vector, primitive, select
from axiswise.frontend.registry import unchecked
from axiswise.library.order.keys import bit_length, power_of_two
from axiswise.library.reuse import traced_once

Row = tuple[Any, ...]
Columns = tuple[Vector, ...]

_CACHED_ROWS = 128  # This many rows of a gang stay in L1.


@unchecked
def sort_by_network(columns: Columns) -> None:
    """Merges depth first, so that all but the widest passes find their rows in a cache.

    No loop here carries a variable, which would have the compiler trace its body twice.
    """
    rows = len(columns[0]) - 1
    for first in range(0, rows, 8):
        traced_once(_sort_eight, first, *columns)
    for chunk in range(0, rows, _CACHED_ROWS):
        end = primitive("min", chunk + _CACHED_ROWS, rows)
        for level in range(4, bit_length(rows - 1) + 1):
            size = power_of_two(level)
            if (end < rows) & (end & (size - 1) != 0):
                break  # Later chunks belong to this run.
            for start in range(chunk & -size, end, _CACHED_ROWS):
                _merge_from(columns, start, level)


@unchecked
def _merge_from(columns: Columns, start: int, level: int) -> None:
    """Of the merges into runs of `2**level`, the passes that begin in the chunk at `start`."""
    for stages in range(level, 0, -3):
        span = power_of_two(stages)
        if start & (span - 1) == 0:
            end = primitive("min", start + primitive("max", span, _CACHED_ROWS), len(columns[0]) - 1)
            stride = primitive("max", span >> 3, 1)
            for group in range(start >> 3, ((end + 8 * stride - 1) & -8 * stride) >> 3):
                offset = group & (stride - 1)
                traced_once(
                    _merge_eight, 8 * (group - offset), offset, stride, span, stages == level, *columns
                )


@unchecked
def _merge_eight(block: int, offset: int, stride: int, span: int, mirrored: bool, *columns: Vector) -> None:
    """A merge's first pass reads the upper run backwards, which makes one bitonic sequence of the two."""
    lower = _four_places(columns, block + offset, stride)
    upper = _four_places(columns, block + 4 * stride + select(mirrored, stride - 1 - offset, offset), stride)
    a, b, c, d = _load_four(columns, lower)
    e, f, g, h = _load_four(columns, upper[::-1] if mirrored else upper)
    if span >= 8:
        (a, e), (b, f), (c, g), (d, h) = _ordered(a, e), _ordered(b, f), _ordered(c, g), _ordered(d, h)
    if span >= 4:
        (a, c), (b, d), (e, g), (f, h) = _ordered(a, c), _ordered(b, d), _ordered(e, g), _ordered(f, h)
    _store_four(columns, lower, _ordered(a, b) + _ordered(c, d))
    _store_four(columns, upper, _ordered(e, f) + _ordered(g, h))


@unchecked
def _sort_eight(first: int, *columns: Vector) -> None:
    """With the fewest comparators that can: 19."""
    lower, upper = _four_places(columns, first, 1), _four_places(columns, first + 4, 1)
    a, b, c, d = _sorted_four(_load_four(columns, lower))
    e, f, g, h = _sorted_four(_load_four(columns, upper))
    (a, e), (b, f), (c, g), (d, h) = _ordered(a, e), _ordered(b, f), _ordered(c, g), _ordered(d, h)
    (c, e), (d, f) = _ordered(c, e), _ordered(d, f)
    (b, c), (d, e), (f, g) = _ordered(b, c), _ordered(d, e), _ordered(f, g)
    _store_four(columns, lower, (a, b, c, d))
    _store_four(columns, upper, (e, f, g, h))


def _sorted_four(rows: tuple[Row, ...]) -> tuple[Row, ...]:
    a, b, c, d = _ordered(rows[0], rows[1]) + _ordered(rows[2], rows[3])
    (a, c), (b, d) = _ordered(a, c), _ordered(b, d)
    return (a, *_ordered(b, c), d)


def _ordered(a: Row, b: Row) -> tuple[Row, Row]:
    lesser = primitive("min", a[0], b[0])
    greater = a[0] ^ b[0] ^ lesser  # With AVX-512 that is one instruction, on a port that `max` cannot use.
    if len(a) == 1:
        return (lesser,), (greater,)
    swap = (b[0] < a[0]) | ((b[0] == a[0]) & (b[1] < a[1]))
    return (lesser, select(swap, b[1], a[1])), (greater, select(swap, a[1], b[1]))


@unchecked
def _four_places(columns: Columns, first: int, stride: int) -> tuple[int, ...]:
    spare = len(columns[0]) - 1
    return (
        primitive("min", first, spare),
        primitive("min", first + stride, spare),
        primitive("min", first + 2 * stride, spare),
        primitive("min", first + 3 * stride, spare),
    )


def _load_four(columns: Columns, places: tuple[int, ...]) -> tuple[Row, ...]:
    i, j, k, l = places
    return load_row(columns, i), load_row(columns, j), load_row(columns, k), load_row(columns, l)


def _store_four(columns: Columns, places: tuple[int, ...], rows: tuple[Row, ...]) -> None:
    store_row(columns, places[0], rows[0])
    store_row(columns, places[1], rows[1])
    store_row(columns, places[2], rows[2])
    store_row(columns, places[3], rows[3])


@unchecked
def load_row(columns: Columns, place: int) -> Row:
    return (columns[0][place],) if len(columns) == 1 else (columns[0][place], columns[1][place])


@unchecked
def store_row(columns: Columns, place: int, row: Row) -> None:
    columns[0][place] = row[0]
    if len(columns) > 1:
        columns[1][place] = row[1]
