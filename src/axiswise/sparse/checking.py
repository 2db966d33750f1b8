"""Checks a caller's index arrays before anything relies on them. Flags that a library keeps may be stale."""

import numpy as np

from axiswise.frontend.primitives import Vector, primitive
from axiswise.frontend.registry import unchecked
from axiswise.interop.tensors.device_array import on_host
from axiswise.ragged import memory, pieces
from axiswise.ragged.pieces import first_where, span, writable
from axiswise.sparse.ordering import sorted_and_summed
from axiswise.sparse.pattern import Pattern, Stored, empty_indices
from axiswise.types import is_integer

_BAD_POINTERS, _OUTSIDE, _DISORDERED = range(3)


def canonical(given: Stored, name: str, *, copies_pattern: bool) -> Stored:
    """`given` with its indices sorted and its duplicates summed. Its values are copied only for that."""
    _check_shapes(given, name)
    pattern = result = given.pattern
    if copies_pattern:
        pointers = memory.empty(pattern.pointers.shape, pattern.pointers.dtype, given.values)
        result = Pattern(pattern.format, pointers, empty_indices(pattern, pattern.count))
    faults = memory.flags(3, given.values)
    size = pieces.piece_size(given.values)
    count = pieces.count_pieces(max(pattern.count, pattern.pointers.size), size)
    arrays = pattern.pointers, tuple(pattern.indices), pattern.format.widths
    copies = (result.pointers, tuple(result.indices)) if copies_pattern else None
    pieces.run(_check, count, given.values, size, *arrays, copies, faults)
    faults = on_host(faults)
    if faults[_BAD_POINTERS] or faults[_OUTSIDE]:
        raise malformed(name, _describe_fault(pattern))
    checked = Stored(result, given.values)
    return sorted_and_summed(checked) if faults[_DISORDERED] else checked


def malformed(name: str, problem: str) -> ValueError:
    return ValueError(f"`{name}` is malformed: {problem}")


def _check_shapes(given: Stored, name: str) -> None:
    pattern, values = given.pattern, given.values
    for array in (pattern.pointers, *pattern.indices):
        if not is_integer(array.dtype):
            raise malformed(name, f"an index array has dtype {array.dtype}")
    shapes = [index.shape for index in pattern.indices]
    if values.ndim != 1 or shapes != [values.shape] * len(pattern.format.widths):
        raise malformed(name, f"it has values of shape {values.shape}, but index arrays of shapes {shapes}")
    if pattern.pointers.shape != (expected := (pattern.format.row_count + 1,)):
        raise malformed(name, f"its row pointers have shape {pattern.pointers.shape}, not {expected}")


def _describe_fault(pattern: Pattern) -> str:
    pointers = on_host(pattern.pointers)
    if (pointers[0], pointers[-1]) != (0, pattern.count):
        ends = f"from {pointers[0]} to {pointers[-1]}"
        return f"its row pointers run {ends}, not from 0 to its {pattern.count} stored values"
    for row in np.flatnonzero(pointers[1:] < pointers[:-1]):
        return f"its row pointers fall from {pointers[row]} to {pointers[row + 1]} at row {row}"
    return next(
        f"stored value {position} has index {index[position]}, which is out of bounds for size {width}"
        for index, width in zip(map(on_host, pattern.indices), pattern.format.widths)
        for position in np.flatnonzero((index < 0) | (index >= width))
    )


@unchecked
def _check(
    piece: int,
    size: int,
    pointers: Vector,
    indices: tuple[Vector, ...],
    widths: tuple[int, ...],
    copies: tuple[Vector, tuple[Vector, ...]] | None,
    faults: Vector,
) -> None:
    """Safe on any contents. Pieces may set the same fault, but none reads or clears one."""
    faults, total = writable(faults), len(indices[0])
    first_row, rows = span(piece, size, len(pointers))
    if not _are_pointers_sound(pointers, first_row, rows, total):
        faults[_BAD_POINTERS] = True
    if copies is not None:
        for i in range(rows):
            writable(copies[0])[first_row + i] = pointers[first_row + i]
    start, count = span(piece, size, total)
    if not count:
        return
    for index, width, copy in zip(indices, widths, indices if copies is None else copies[1]):
        least = greatest = index[start]
        for i in range(count):
            least, greatest = np.minimum(least, index[start + i]), np.maximum(greatest, index[start + i])
            if copies is not None:
                writable(copy)[start + i] = index[start + i]
        if least < 0 or greatest >= width:
            faults[_OUTSIDE] = True
    if not _is_in_order(pointers, indices, primitive("max", start, 1), start + count):
        faults[_DISORDERED] = True


@unchecked
def _are_pointers_sound(pointers: Vector, first: int, count: int, total: int) -> bool:
    is_bad = (pointers[0] != 0) | (pointers[len(pointers) - 1] != total)
    for i in range(primitive("min", count, len(pointers) - 1 - first)):
        is_bad |= pointers[first + i + 1] < pointers[first + i]
    return not is_bad


@unchecked
def _is_in_order(pointers: Vector, indices: tuple[Vector, ...], start: int, stop: int) -> bool:
    """Indices may fail to rise only where a row begins. Counting both keeps rows out of the long loop."""
    unexcused = np.int32(0)
    for i in range(stop - start):
        unexcused += np.int32(not _rises(indices, start + i))
    rows = len(pointers) - 1
    row = first_where(lambda row: pointers[row] >= start, 0, rows)
    while row < rows and start <= pointers[row] < stop:
        unexcused -= np.int32((pointers[row] < pointers[row + 1]) & (not _rises(indices, int(pointers[row]))))
        row += 1
    return bool(unexcused == 0)


@unchecked
def _rises(indices: tuple[Vector, ...], position: int) -> bool:
    rises = False
    for index in indices[::-1]:
        before, here = index[position - 1], index[position]
        rises = (before < here) | ((before == here) & rises)
    return rises
