"""How each operand of `apply` gives its values at the result's stored positions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Vector, tabulate
from axiswise.frontend.registry import unchecked
from axiswise.ragged.pieces import by_row
from axiswise.sparse.merging import Merge, scatter
from axiswise.sparse.ordering import coordinates_of
from axiswise.sparse.pattern import Pattern
from axiswise.types import Array, Shape

Recipe = tuple[Any, ...]  # What `read_piece` needs of an operand: its kind, its array, and more.


@dataclass(frozen=True)
class Aligned:
    """It has one value for each of the result's, in the same order, or one for them all."""

    array: Array

    def recipe(self, pattern: Pattern) -> Recipe:
        return ("aligned", self.array) if self.array.ndim else ("constant", self.array[()])

    def all_values(self, pattern: Pattern) -> Array:
        return np.broadcast_to(self.array, pattern.count)


@dataclass(frozen=True)
class Merged:
    """Operand `number` of a merge."""

    array: Array
    merge: Merge
    number: int

    def recipe(self, pattern: Pattern) -> Recipe:
        merge, number = self.merge, self.number
        return "merged", self.array, merge.starts[number], merge.places[number], merge.keeps_all

    def all_values(self, pattern: Pattern) -> Array:
        return self.merge.aligned(self.number, self.array)


@dataclass(frozen=True)
class Dense:
    """`array` has only the `axes` of the result along which it varies."""

    array: Array
    axes: tuple[int, ...]

    def recipe(self, pattern: Pattern) -> Recipe:
        """Each axis is found from an index array, or from the row where that is None."""
        numbers, shape = (None, *pattern.indices), pattern.format.shape
        places = [(*pattern.format.locate(axis), shape[axis]) for axis in self.axes]
        groups = {group for group, _, _ in places}
        kind = "by row" if groups == {0} else "by both" if 0 in groups else "by index"
        return kind, self.array, tuple((numbers[group], step, length) for group, step, length in places)

    def all_values(self, pattern: Pattern) -> Array:
        coordinates = coordinates_of(pattern)
        return self.array[tuple(coordinates[axis] for axis in self.axes)]


Operand = Aligned | Merged | Dense


def dense_operand(array: Array, shape: Shape) -> Operand:
    """`array` broadcasts to `shape`."""
    varies = [length != 1 for length in array.shape]
    axes = tuple(axis for axis, keep in enumerate(varies, len(shape) - array.ndim) if keep)
    view = array[(*(slice(None) if keep else 0 for keep in varies), ...)]
    return Dense(view, axes) if axes else Aligned(view)


@unchecked
def read_piece(
    recipe: Recipe, piece: int, pointers: Vector, start: int, count: int, result: Vector
) -> Vector:
    """An operand's values in one piece. Gathers get a loop of their own, so that the user's has SIMD."""
    kind, array = recipe[:2]
    if kind == "constant":
        return tabulate(count, lambda i: array)
    if kind == "aligned" or kind == "result":
        array = result if kind == "result" else array  # LLVM must see that they are one, or it stays scalar.
        return tabulate(count, lambda i: array[start + i])
    if kind == "merged":
        starts, places, keeps_all = recipe[2:]
        values = np.zeros(count + 1, array.dtype)
        scatter(piece, array, starts, places, keeps_all, values)
        return values
    axes = recipe[2]
    if kind == "by row":
        return by_row(pointers, start, count, lambda row: _element(array, axes, row, 0))
    rows = by_row(pointers, start, count, np.int64) if kind == "by both" else None
    values = np.empty(count, array.dtype)
    for i in range(count):
        values[i] = _element(array, axes, 0 if rows is None else rows[i], start + i)
    return values


@unchecked
def _element(array: Vector, axes: tuple[tuple[Any, ...], ...], row: int, position: int) -> Any:
    def coordinate(index: Vector | None, step: int | None, length: int) -> Any:
        number = np.int64(row if index is None else index[position])
        return number if step is None else number // step % length

    return array[tuple(coordinate(*axis) for axis in axes)]
