"""Arrays that follow from a length alone, such as twiddle factors. A thread makes each only once.

The lanes of a gang share a table, so whatever goes into one must be the same in every lane.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.frontend import numbers
from axiswise.frontend.dtypes import constant, known, storage_type
from axiswise.frontend.primitives import Number, Vector, as_primitive, gang_max, on_gpu, tabulate
from axiswise.frontend.registry import unchecked
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Array, Scalar, Value
from axiswise.ir import nodes as ir
from axiswise.ir.types import PTR


@as_primitive
def is_same_for_all_fibers(t: Tracer, number: Scalar) -> Value:
    return constant(t.is_invariant(number.value))


def with_common_length(length: int, routine: Callable[[int], None]) -> None:
    """Calls `routine(length)` on those lanes at a time that have the same positive length."""
    if is_same_for_all_fibers(length):
        return routine(length)
    is_done = False
    while not is_done:  # A `return` would move the call past the loop, where the lanes have met again.
        longest = gang_max(length)
        if is_done := length == longest:
            routine(longest)
    return None


@as_primitive
def empty_table(t: Tracer, length: Value, dtype: Value) -> Value:
    """It keeps its contents from one fiber to the next, unless it has to grow or the kernel is on a GPU."""
    rows, kind = numbers.as_index(t, length), np.dtype(known(dtype))
    return Array(
        kind, t.emit("table", PTR, rows, ir.zero_of(storage_type(kind))), ir.ZERO, (rows,), (ir.ONE,)
    )


def new_stamp() -> Vector:
    """Its one element says for which length a table is complete."""
    return empty_table(1, np.int64)


@unchecked
def is_stale(stamp: Vector, length: int) -> Any:
    return on_gpu() or stamp[0] != length


@unchecked
def table(length: int, size: int, dtype: Any, fill: Callable[[Vector], None]) -> Vector:
    """`size` numbers, to be read only. `fill` writes them whenever the positive `length` has changed."""
    values, stamp = empty_table(size, dtype), new_stamp()
    if is_stale(stamp, length):
        stamp[0] = 0  # `fill` may exit.
        fill(values)
        stamp[0] = length
    return values


@unchecked
def tabulate_once(count: int, element: Callable[[int], Number], *parameters: Number) -> Vector:
    """As `tabulate`, for doubles that depend on nothing but their index, `count` and `parameters`."""
    for number in (count, *parameters):
        if not is_same_for_all_fibers(number):
            return tabulate(count, element)
    return table(count + 1, count, np.float64, lambda values: _fill_with(values, element)).copy()


@unchecked
def _fill_with(values: Vector, element: Callable[[int], Number]) -> None:
    for i in range(len(values)):
        values[i] = element(i)
