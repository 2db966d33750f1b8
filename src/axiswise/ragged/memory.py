"""Arrays that lie where an operand does: on the host, or on its GPU."""

from typing import Any

import numpy as np

from axiswise.frontend.interface import Expectation
from axiswise.interop.tensors.array_library import library_of
from axiswise.interop.tensors.device_array import is_on_gpu
from axiswise.runtime import devices, engine
from axiswise.runtime.kernel_call import Input, KernelCall
from axiswise.runtime.outputs import empty_in_order
from axiswise.types import Array, Shape

_NUMBERS_IN_A_ROW = 1024  # About the root of a usual count, which makes the column and the row least.


def is_for_cuda(like: Array) -> bool:
    return devices.uses_cuda(library_of(like))


def empty(shape: Shape, dtype: Any, like: Array) -> Array:
    return empty_in_order(shape, np.dtype(dtype), range(len(shape), 0, -1), library_of(like))


def cast(array: Array, dtype: Any) -> Array:
    if array.dtype == dtype:
        return array
    if not is_on_gpu(array):
        return array.astype(dtype)
    engine.copy(result := empty(array.shape, dtype, array), array)
    return result


def numbers(count: int, dtype: Any, like: Array) -> Array:
    """`np.arange`. A GPU adds a short column to a short row, so that little is sent to it."""
    if count <= _NUMBERS_IN_A_ROW or not is_for_cuda(like):
        return placed(np.arange(count, dtype=dtype), like)
    column, row = np.arange(0, count, _NUMBERS_IN_A_ROW), np.arange(_NUMBERS_IN_A_ROW)
    table = empty((column.size, row.size), np.int64, like)
    inputs = Input(column[:, None], "element"), Input(row, "element")
    engine.run(KernelCall(np.add, inputs, (), table.shape, 0, Expectation("results"), (table,)))
    return cast(table.reshape(-1)[:count], dtype)


def flags(count: int, like: Array) -> Array:
    """All false, for a kernel to set."""
    return placed(np.zeros(count, bool), like)


def placed(table: Array, like: Array) -> Array:
    """A small table from the host."""
    return devices.placed(table, devices.library_for(None, [like]))
