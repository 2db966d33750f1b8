"""How a block of several axes reaches a kernel, to which every operand is a line.

A block whose elements are evenly spaced, in some order of its axes, is that line. Any other is *scattered*:
the kernel gets the whole array, and each block's offset in it.
"""

from itertools import pairwise
from math import gcd

import numpy as np

from axiswise.interop.tensors.device_array import at_address
from axiswise.types import Array


def order_in_memory(array: Array, rank: int) -> tuple[int, ...] | None:
    """Of its last `rank` axes, from the outermost. None if their elements are not evenly spaced."""
    shape, strides = array.shape[array.ndim - rank :], array.strides[array.ndim - rank :]
    long = sorted((axis for axis in range(rank) if shape[axis] > 1), key=lambda axis: -abs(strides[axis]))
    if 0 not in shape and any(strides[a] != strides[b] * shape[b] for a, b in pairwise(long)):
        return None
    ordered = iter(long)
    return tuple(next(ordered) if axis in long else axis for axis in range(rank))


def unit_of(array: Array) -> int:
    """The step in bytes in which a kernel that has the whole array counts."""
    return array.strides[0] if array.ndim == 1 else gcd(*array.strides) or 1


def offsets_of(array: Array, rank: int) -> Array:
    """Of each block of its last `rank` axes."""
    places: tuple[Array, ...] = np.indices(array.shape[:-rank], sparse=True)
    unit = unit_of(array)
    return np.asarray(sum(it * (stride // unit) for it, stride in zip(places, array.strides)), np.int64)


def copy_with_strides(array: Array) -> Array:
    """For a kernel that was traced for the order of its axes."""
    low, high = np.lib.array_utils.byte_bounds(array)
    memory = at_address(low, (high - low,), None, np.dtype(np.uint8), is_writable=False).copy()
    return np.ndarray(array.shape, array.dtype, memory, array.ctypes.data - low, array.strides)
