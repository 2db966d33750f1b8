"""Brings each fiber's stored values together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from axiswise.ragged import memory
from axiswise.sparse.ordering import rearranged
from axiswise.sparse.pattern import Format, Stored, index_type
from axiswise.sparse.runs import run_starts
from axiswise.types import Array, Shape

# Every fiber gets a row if that takes no more memory than the values do, or little in any case.
_FIBERS_PER_VALUE, _FEW_FIBERS = 4, 1 << 16


@dataclass(frozen=True)
class Fibers:
    """A row for each fiber, in C order. `origins` has each value's position in the tensor, if that differs.

    If nearly all fibers are empty, the first such, at row `empty`, stands for them all, and `coordinates`
    says which fiber each row is.
    """

    shape: Shape
    pointers: Array
    indices: Array
    values: Array
    origins: Array | None = None
    coordinates: tuple[Array, ...] | None = None
    empty: int = 0

    @property
    def count(self) -> int:
        return self.pointers.size - 1

    def name(self, row: int) -> str:
        index = (
            _unravel(row, self.shape) if self.coordinates is None else [it[row] for it in self.coordinates]
        )
        return f"fiber {tuple(map(int, index))}"

    def dense(self, by_row: Array) -> Array:
        if self.coordinates is None:
            return by_row.reshape(self.shape)
        result = np.full(self.shape, by_row[self.empty], by_row.dtype)
        result[self.coordinates] = by_row
        return result


def fibers_along(stored: Stored, axis: int, *, needs_origins: bool) -> Fibers:
    """The fibers of a canonical tensor, each as a row."""
    pattern, whole = stored.pattern, stored.pattern.format.shape
    others = tuple(other for other in range(len(whole)) if other != axis)
    by_rows, shape = Format.compressed(whole, others), pattern.format.shape_of(others)
    if pattern.format == by_rows:
        return Fibers(shape, pattern.pointers, pattern.indices[0], stored.values)
    columns = [stored.values]
    if needs_origins:
        dtype = index_type(pattern.count, pattern.indices[0])
        columns.append(memory.numbers(pattern.count, dtype, stored.values))
    is_mostly_empty = prod(shape) > _FIBERS_PER_VALUE * pattern.count + _FEW_FIBERS
    format = Format.coordinates(whole, (*others, axis)) if is_mostly_empty else by_rows
    pattern, (values, *origins) = rearranged(pattern, format, *columns)
    fibers = Fibers(shape, pattern.pointers, pattern.indices[-1], values, origins[0] if origins else None)
    return _with_one_empty_row(fibers, pattern.indices[:-1]) if is_mostly_empty else fibers


def _with_one_empty_row(fibers: Fibers, keys: Sequence[Array]) -> Fibers:
    """A row for each fiber that stores something, and for the first that does not.

    `keys` are the sorted coordinates of each value's fiber.
    """
    starts = run_starts(keys)
    present = [key[starts[:-1]].astype(np.int64) for key in keys]
    if_none_were_empty = _unravel(np.arange(len(starts) - 1), fibers.shape)
    follows_a_gap = np.any([a != b for a, b in zip(present, if_none_were_empty)], axis=0)
    empty = int(np.argmax(np.r_[follows_a_gap, True]))
    coordinates = tuple(np.insert(key, empty, i) for key, i in zip(present, _unravel(empty, fibers.shape)))
    pointers = np.insert(starts, empty, starts[empty])
    return replace(fibers, pointers=pointers, coordinates=coordinates, empty=empty)


def _unravel(number: Array | int, shape: Shape) -> list[Array | int]:
    """NumPy's own refuses a shape with more elements than an int64 can count."""
    index: list[Array | int] = []
    for length in reversed(shape):
        index.insert(0, number % length)
        number = number // length
    return index
