"""The kernels that call a function on each row."""

from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np

from axiswise.frontend import arrays, masked
from axiswise.frontend.primitives import Vector, as_primitive, primitive, tabulate, unsupported
from axiswise.frontend.registry import unchecked
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Array as Symbolic
from axiswise.frontend.values import Scalar, Value
from axiswise.interop.tensors.device_array import is_on_gpu, on_host
from axiswise.ragged import memory, pieces
from axiswise.ragged.calling import call_on_item
from axiswise.ragged.pieces import first_where, span, writable
from axiswise.types import Array, DType, Shape

ROW_COST = 8  # What starting a row costs, in values.
_BANDS = tuple(128 << 2 * band for band in range(16))  # The longest row of each. See `bands`.
_MASKED_VALUE = masked.MASKED_VALUE


@dataclass(frozen=True)
class Rows:
    """Row r of each fiber of the `columns` has the values from `pointers[r]` to `pointers[r + 1]`.

    The columns have one shape, with their fibers last. `sources` says where each value lies in those, and
    `origins` where it goes in a result, unless that is its own position. A row exits if a mask is set in it.
    """

    pointers: Array
    columns: tuple[Array, ...]
    sources: Array | None = None
    origins: Array | None = None
    masks: tuple[Array, ...] = ()

    @property
    def count(self) -> int:
        return self.pointers.size - 1

    @property
    def like(self) -> Array:
        return next(filter(is_on_gpu, self.columns), self.columns[0])

    @property
    def outer(self) -> Shape:
        return self.like.shape[:-1]

    @property
    def fibers(self) -> int:
        return prod(self.outer)

    @property
    def length(self) -> int:
        return int(self.like.shape[-1])


class Room(NamedTuple):
    """For one result. A function that can return arrays may yet return none.

    With a `width`, each row has so many places in `by_row`.
    """

    by_row: Any
    by_value: Any
    width: int | None = None


def bands(pointers: Array) -> list[tuple[int, int]]:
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
def apply_to_piece(
    piece: int,
    pieces_in_fiber: int,
    size: int | None,
    fewest: int,
    most: int,
    pointers: Vector,
    columns: tuple[Vector, ...],
    dtypes: tuple[DType, ...],
    masks: tuple[Vector, ...],
    sources: Vector | None,
    origins: Vector | None,
    rooms: tuple[Room, ...],
    /,
    *args: Any,
    **kwargs: Any,
) -> None:
    """For the rows with `fewest` to `most` values. Without a `size`, a piece is one row."""
    fiber = 0
    if columns[0].ndim > 1:
        fiber, piece = primitive("quot", piece, pieces_in_fiber), primitive("rem", piece, pieces_in_fiber)
    lines, copy = [_line(column, fiber) for column in columns], _copy
    if size is not None and sources is not None:
        copy = _copy_at_once
    own_rooms = [(_line(by_row, fiber), _line(by_value, fiber), width) for by_row, by_value, width in rooms]

    def first_row(cost: int) -> int:
        return first_where(lambda row: int(pointers[row]) + ROW_COST * row >= cost, 0, len(pointers) - 1)

    for row in (piece,) if size is None else range(first_row(piece * size), first_row((piece + 1) * size)):
        start = int(pointers[row])
        count = int(pointers[row + 1]) - start
        if fewest <= count <= most:
            # The compiler learns a length's bounds only from how it is computed.
            count = primitive("min", primitive("max", count, 0), primitive("min", most, len(lines[0])))
            for mask in masks:
                if _copy(_line(mask, fiber), sources, start, count, np.bool_).any():
                    unsupported(*_MASKED_VALUE)
            copies = [copy(line, sources, start, count, dtype) for line, dtype in zip(lines, dtypes)]
            _apply_to_row(row, start, copies, origins, own_rooms, *args, **kwargs)


@unchecked
def apply_to_fiber(
    most: int,
    pointers: Vector,
    dtypes: tuple[DType, ...],
    sources: Vector | None,
    origins: Vector | None,
    wanted: tuple[Room, ...],
    /,
    *args: Any,
    **kwargs: Any,
) -> tuple[Vector, ...]:
    """For all rows of the fibers that `args` start with. Gives the rooms, whose dtypes are `wanted`.

    No row is longer than `most`. Every lane is in the same row, so a gather is one load for all of them.
    """
    lines, args = args[: len(dtypes)], args[len(dtypes) :]
    length, rows = len(lines[0]), primitive("max", len(pointers) - 1, 0)
    rooms = [
        (_new(rows if width is None else rows * width, by_row), _new(length, by_value), width)
        for by_row, by_value, width in wanted
    ]
    for _, by_value, _ in rooms:
        if by_value is not None:
            for position in range(pointers[0]):
                by_value[_at(origins, position)] = np.zeros(1, by_value.dtype)[0]
    for row in range(rows):
        start = int(pointers[row])
        count = primitive(
            "min", primitive("max", int(pointers[row + 1]) - start, 0), primitive("min", most, length)
        )
        copies = [_copy(line, sources, start, count, dtype) for line, dtype in zip(lines, dtypes)]
        _apply_to_row(row, start, copies, origins, rooms, *args, **kwargs)
    return tuple([array for room in rooms for array in room[:2] if array is not None])


@unchecked
def _new(length: int, dtype: DType | None) -> Vector | None:
    return None if dtype is None else np.empty(length, dtype)


@as_primitive
def _line(t: Tracer, array: Value, number: Scalar) -> Value:
    """The fiber along the last axis that has this number in C order. None stays None."""
    if not isinstance(array, Symbolic) or len(array.shape) == 1:
        return array
    for index in arrays.unravel(t, number.value, array.shape[:-1]):
        array = arrays.row(t, array, index)  # type: ignore[arg-type]
    return array


@unchecked
def _apply_to_row(
    row: int,
    start: int,
    copies: list[Vector],
    origins: Vector | None,
    rooms: Any,
    typing: Any,
    function: Any,
    /,
    *args: Any,
    **kwargs: Any,
) -> None:
    def store(row: int, parts: tuple[Any, ...]) -> None:
        for room, part in zip(rooms, parts):
            _store(room, part, row, start, len(copies[0]), origins)

    call_on_item(row, store, typing, function, *copies, *args, **kwargs)


@unchecked
def _at(places: Vector | None, position: int) -> Any:
    return position if places is None else places[position]


@unchecked
def _copy(line: Vector, sources: Vector | None, start: int, count: int, dtype: Any) -> Vector:
    """A private copy of a row, which takes memory only if the function writes to it or often reads it."""
    copy = tabulate(count, lambda i: line[_at(sources, start + i)])
    return copy if copy.dtype == dtype else copy.astype(dtype)


@unchecked
def _copy_at_once(line: Vector, sources: Any, start: int, count: int, dtype: Any) -> Vector:
    """In a loop of their own, far loads wait for memory together, which halves a light function's time."""
    copy = np.empty(count, dtype)
    for i in range(count):
        copy[i] = line[sources[start + i]]
    return copy


@unchecked
def gather(piece: int, size: int, line: Vector, sources: Vector, target: Vector) -> None:
    start, count = span(piece, size, len(sources))
    for i in range(start, start + count):
        writable(target)[i] = line[sources[i]]


@unchecked
def _store(room: Room, part: Any, row: int, start: int, count: int, origins: Vector | None) -> None:
    by_row, by_value, width = room
    if np.ndim(part) and len(part) != (count if width is None else width):
        raise ValueError
    if width is not None:
        for i in range(width):
            writable(by_row)[row * width + i] = part[i] if np.ndim(part) else part
    elif not np.ndim(part) and by_row is not None:
        writable(by_row)[row] = part
    if by_value is not None:
        for i in range(count):
            writable(by_value)[_at(origins, start + i)] = part[i] if np.ndim(part) else part
