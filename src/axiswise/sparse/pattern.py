"""Where a tensor's values are stored, in one form that covers CSR, CSC, GCXS and COO."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from axiswise.interop.tensors.device_array import on_host
from axiswise.ragged import memory
from axiswise.types import Array, Shape

Axes = tuple[int, ...]


@dataclass(frozen=True)
class Format:
    """`row_axes` are numbered together as rows, in C order, and each group in `index_axes` as one index.

    COO has a single row, and an index for each axis.
    """

    shape: Shape
    row_axes: Axes
    index_axes: tuple[Axes, ...]

    @classmethod
    def compressed(cls, shape: Shape, row_axes: Axes) -> "Format":
        return cls(shape, row_axes, (tuple(axis for axis in range(len(shape)) if axis not in row_axes),))

    @classmethod
    def coordinates(cls, shape: Shape, order: Axes | None = None) -> "Format":
        return cls(shape, (), tuple((axis,) for axis in order or range(len(shape))))

    @property
    def groups(self) -> tuple[Axes, ...]:
        return (self.row_axes, *self.index_axes)

    @property
    def row_count(self) -> int:
        return self.size_of(self.row_axes)

    @property
    def widths(self) -> Shape:
        return tuple(map(self.size_of, self.index_axes))

    def shape_of(self, axes: Axes) -> Shape:
        return tuple(self.shape[axis] for axis in axes)

    def size_of(self, axes: Axes) -> int:
        return prod(self.shape_of(axes))

    def locate(self, axis: int) -> tuple[int, int | None]:
        """The group that has `axis`, and the step along it in that group's numbers, unless it is alone."""
        number, group = next((i, group) for i, group in enumerate(self.groups) if axis in group)
        return number, self.size_of(group[group.index(axis) + 1 :]) if len(group) > 1 else None

    def split(self, numbers: Sequence[Any]) -> tuple[Any, ...]:
        """The coordinates along each axis, from the numbers in each group: integers or arrays of them."""
        places = map(self.locate, range(len(self.shape)))
        return tuple(
            numbers[group] if step is None else np.int64(numbers[group]) // (step or 1) % (length or 1)
            for (group, step), length in zip(places, self.shape)
        )


@dataclass(frozen=True, eq=False)
class Pattern:
    """Row r has the values from `pointers[r]` to `pointers[r + 1]`.

    It is canonical if the indices rise strictly within each row, with the first the most significant.
    """

    format: Format
    pointers: Array
    indices: Sequence[Array]

    @classmethod
    def of_one_row(cls, format: Format, indices: Sequence[Array], values: Array) -> "Pattern":
        return cls(format, memory.placed(np.array([0, values.size]), values), indices)

    @property
    def count(self) -> int:
        return self.indices[0].size

    def name_value(self, position: int) -> str:
        row = np.searchsorted(on_host(self.pointers), position, "right") - 1
        place = self.format.split([row, *(on_host(index)[position] for index in self.indices)])
        return f"the value stored at {tuple(map(int, place))}"


@dataclass(frozen=True, eq=False)
class Stored:
    pattern: Pattern
    values: Array


def index_type(largest: int, like: Array) -> np.dtype[Any]:
    """That of `like`, if it reaches so far."""
    return like.dtype if largest <= np.iinfo(like.dtype).max else np.dtype(np.int64)


def empty_indices(like: Pattern, count: int) -> Sequence[Array]:
    """Several are rows of one array, which is how two of the libraries keep them."""
    dtype = index_type(max(like.format.widths) - 1, like.indices[0])
    if len(like.indices) == 1:
        return (memory.empty((count,), dtype, like.pointers),)
    return memory.empty((len(like.indices), count), dtype, like.pointers)  # type: ignore[return-value]
