"""The order in which fibers are visited."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple


class Layout(NamedTuple):
    """An operand without its address. Strides are in bytes; an element is a fiber of one row."""

    strides: tuple[int, ...]
    rows: int
    row_stride: int
    item_size: int


def bytes_per_fiber(layouts: Sequence[Layout]) -> int:
    """Of the operands that differ from fiber to fiber."""
    return sum(layout.rows * layout.item_size for layout in layouts if any(layout.strides))


class Space(NamedTuple):
    """Nested loops over the fibers. `strides` has a row for each operand. `order` lists the caller's axes."""

    shape: tuple[int, ...]
    strides: tuple[tuple[int, ...], ...]
    order: tuple[int, ...]
    original: tuple[int, ...]

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def is_c_order(self) -> bool:
        return list(self.order) == sorted(self.order)

    def index_of(self, position: int) -> tuple[int, ...]:
        index = [0] * len(self.original)
        for axis in reversed(self.order):
            position, index[axis] = divmod(position, self.original[axis])
        return tuple(index)


class Runs(NamedTuple):
    """One operand has `length` evenly spaced fibers in each run, and `number` runs `stride` bytes apart."""

    length: int
    number: int
    stride: int


def runs_of(shape: tuple[int, ...], strides: tuple[int, ...]) -> Runs:
    """An operand's runs may be longer than the innermost loop, which ends where any operand's run does."""
    length = 1
    for count, stride in zip(shape[::-1], strides[::-1]):
        if stride != length * strides[-1]:
            return Runs(length, count, stride)
        length *= count
    return Runs(length, 1, 0)


_SHORT_RUN = 16  # Fewer evenly spaced fibers than this cannot fill a vector.


@lru_cache(maxsize=256)
def arrange(shape: tuple[int, ...], layouts: tuple[Layout, ...], *, c_order: bool) -> Space:
    """Orders the axes by how far the data strides along them, and merges those that run on evenly."""
    order = [axis for axis, length in enumerate(shape) if length > 1]
    if not c_order:
        order.sort(key=lambda axis: -sum(abs(layout.strides[axis]) * layout.rows for layout in layouts))
    groups = _merge(order, shape, layouts)
    lengths = [prod(shape[axis] for axis in group) for group in groups]
    fibers = [layout for layout in layouts if layout.rows > 1]
    is_strided = groups and fibers and all(abs(it.strides[order[-1]]) > it.item_size for it in fibers)
    if not c_order and is_strided and lengths[-1] < min(_SHORT_RUN, max(lengths)):
        longest = lengths.index(max(lengths))
        groups.append(groups.pop(longest))
        lengths.append(lengths.pop(longest))
    strides = tuple(tuple(layout.strides[group[-1]] for group in groups) or (0,) for layout in layouts)
    return Space(tuple(lengths) or (1,), strides, tuple(axis for group in groups for axis in group), shape)


def _merge(order: list[int], shape: tuple[int, ...], layouts: Sequence[Layout]) -> list[list[int]]:
    groups: list[list[int]] = []
    for axis in order:
        if groups and all(
            layout.strides[groups[-1][-1]] == layout.strides[axis] * shape[axis] for layout in layouts
        ):
            groups[-1].append(axis)
        else:
            groups.append([axis])
    return groups
