"""Coordinates and indices over several axes."""

import math
from typing import Any

import numpy as np

from axiswise.frontend.primitives import (
    Vector,
    tabulate,
    unsupported,
)
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.along import flattened
from axiswise.library.arguments import counting, unrolled
from axiswise.library.creation import checked_shape
from axiswise.types import Kind, is_signed


@unchecked
def _spread(values: Vector, axis: int, shape: tuple[int, ...]) -> Vector:
    """A new array in which `values` run along `axis`."""
    return tabulate(shape, lambda *index: values[index[axis]])


@implements(np.meshgrid, kinds=Kind.NUMBER)
def meshgrid(*xi: Any, indexing: str = "xy") -> tuple[Vector, ...]:
    if indexing not in ("xy", "ij"):
        raise ValueError
    rows, axes = [flattened(x) for x in xi], counting(len(xi))
    if indexing == "xy" and len(xi) > 1:
        axes = (1, 0, *axes[2:])
    shape = checked_shape([len(rows[axis]) for axis in axes])
    return tuple([_spread(row, axis, shape) for row, axis in zip(rows, axes)])


@implements(np.indices)
def indices(dimensions: Any, dtype: Any = int) -> Vector:
    shape = checked_shape(unrolled(*dimensions))
    return np.stack([_spread(np.arange(n, dtype=dtype), axis, shape) for axis, n in enumerate(shape)])


def _as_positions(values: Any) -> Any:
    if not is_signed(np.asarray(values).dtype):
        unsupported("indices that are not signed integers", "convert them with .astype(int)")
    return np.asarray(values, np.intp)


@implements(np.unravel_index)
def unravel_index(indices: Any, shape: Any) -> tuple[Any, ...]:
    flat, lengths = _as_positions(indices), checked_shape(shape)
    size = math.prod(lengths)
    for position in flattened(flat):
        if not 0 <= position < size:
            raise ValueError
    parts: tuple[Any, ...] = ()
    for length in lengths[::-1]:
        flat, part = np.divmod(flat, length)
        parts = (part, *parts)
    return parts


@implements(np.ravel_multi_index)
def ravel_multi_index(multi_index: Any, dims: Any) -> Any:
    lengths = checked_shape(dims)
    if not isinstance(multi_index, tuple) or len(multi_index) != len(lengths):
        unsupported("`np.ravel_multi_index` of anything but a tuple with an index for each axis")
    flat = np.intp(0)
    for part, length in zip(multi_index, lengths):
        positions = _as_positions(part)
        if np.any((positions < 0) | (positions >= length)):
            raise ValueError
        flat = flat * length + positions
    return flat
