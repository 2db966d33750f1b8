"""Runs a function on each fiber's stored values, once those lie in rows."""

from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from axiswise.frontend.interface import Result
from axiswise.frontend.primitives import Vector, primitive, tabulate
from axiswise.frontend.registry import unchecked
from axiswise.interop.tensors.device_array import on_host
from axiswise.runtime.engine import FibersExited, RunResult
from axiswise.runtime.traversal import Traversal
from axiswise.sparse import memory, pieces
from axiswise.sparse.calling import Typing, call_on_item
from axiswise.sparse.grouping import Fibers
from axiswise.sparse.pieces import first_where, span, writable
from axiswise.types import Array

_ROW_COST = 8  # What starting a fiber costs, in stored values.
_BANDS = tuple(128 << 2 * band for band in range(16))  # The longest row of each. See `_bands`.


class Room(NamedTuple):
    """For one result. A function that can return arrays may yet return none."""

    by_row: Array | None
    by_value: Array | None


def room_for(result: Result, fibers: Fibers) -> Room:
    values, has_scalars = fibers.values, not all(form.is_array for form in result.forms)
    return Room(
        memory.empty((fibers.count,), result.dtype, values) if result.is_scalar or has_scalars else None,
        None if result.is_scalar else memory.empty(values.shape, result.dtype, values),
    )


def run_on_rows(
    typing: Typing, fibers: Fibers, rooms: tuple[Room, ...], rows: Traversal, *, with_indices: bool
) -> RunResult:
    """A piece cannot go on after an exit. Then all starts again with a piece for each of the `rows`."""
    indices, total = fibers.indices if with_indices else None, fibers.values.size

    def run(
        count: int, size: int | None, fewest: int, most: int, items: Traversal | None = None
    ) -> RunResult:
        arguments = size, fewest, most, fibers.pointers, fibers.values, indices, fibers.origins, rooms
        return typing.run(_apply_to_rows, count, fibers.values, *arguments, items=items)

    with suppress(FibersExited):
        if memory.is_for_cuda(fibers.values):
            notes = reduce(or_, (run(fibers.count, None, *band).notes for band in _bands(fibers.pointers)), 0)
            return RunResult([], None, notes=notes)
        size = pieces.LONGEST_PIECE
        return run(pieces.count_pieces(total + _ROW_COST * fibers.count, size), size, 0, total)
    return run(fibers.count, None, 0, total, rows)


def _bands(pointers: Array) -> list[tuple[int, int]]:
    """The ranges of lengths that occur.

    On a GPU all threads of a launch get as much scratch as the longest row needs, and only so many fit. With
    a launch for each range, a few long rows do not leave the short ones to a handful of threads.
    """
    occur = memory.flags(len(_BANDS), pointers)
    pieces.run_over(_mark_bands, pointers[1:], pointers, occur)
    shortest = (0, *(most + 1 for most in _BANDS))
    return [(shortest[band], _BANDS[band]) for band in np.flatnonzero(on_host(occur))]


@unchecked
def _mark_bands(piece: int, size: int, pointers: Vector, occur: Vector) -> None:
    first, count = span(piece, size, len(pointers) - 1)
    for row in range(first, first + count):
        length, band = int(pointers[row + 1]) - int(pointers[row]), 0
        for most in _BANDS[:-1]:
            band += int(length > most)
        if not occur[band]:  # Or all threads would queue to write one place.
            writable(occur)[band] = True


@unchecked
def _apply_to_rows(
    piece: int,
    size: int | None,
    fewest: int,
    most: int,
    pointers: Vector,
    values: Vector,
    indices: Vector | None,
    origins: Vector | None,
    rooms: tuple[Room, ...],
    typing: Any,
    function: Any,
    /,
    *args: Any,
    **kwargs: Any,
) -> None:
    """For the rows with `fewest` to `most` values. Without a `size`, a piece is one row."""

    def first_row(cost: int) -> int:
        rows = len(pointers) - 1
        return first_where(lambda row: int(pointers[row]) + _ROW_COST * row >= cost, 0, rows)

    def store(row: int, parts: tuple[Any, ...]) -> None:
        for room, part in zip(rooms, parts):
            _store(room, part, row, start, count, origins)

    for row in (piece,) if size is None else range(first_row(piece * size), first_row((piece + 1) * size)):
        start = int(pointers[row])
        count = int(pointers[row + 1]) - start
        if fewest <= count <= most:
            # The compiler learns a length's bounds only from how it is computed.
            count = primitive("min", primitive("max", count, 0), primitive("min", most, len(values)))
            fibers: tuple[Vector, ...] = (_copy(values, start, count, values.dtype.type),)
            if indices is not None:
                fibers += (_copy(indices, start, count, np.int64),)
            call_on_item(row, store, typing, function, *fibers, *args, **kwargs)


@unchecked
def _copy(column: Vector, start: int, count: int, convert: Callable[[Any], Any]) -> Vector:
    """A private copy of a row, which takes memory only if the function writes to it."""
    return tabulate(count, lambda i: convert(column[start + i]))


@unchecked
def _store(room: Room, part: Any, row: int, start: int, count: int, origins: Vector | None) -> None:
    by_row, by_value = room
    if np.ndim(part) and len(part) != count:
        raise ValueError
    if not np.ndim(part) and by_row is not None:
        writable(by_row)[row] = part
    if by_value is not None:
        for i in range(count):
            position = start + i if origins is None else origins[start + i]
            writable(by_value)[position] = part[i] if np.ndim(part) else part
