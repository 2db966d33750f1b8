"""Work is cut into pieces of about equal numbers of values, and each is one fiber to the engine.

The functions here and in `sparse` that are marked `unchecked` are compiled as the library's are. They get
whole arrays, and each piece writes places in them that no other piece does.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from axiswise.frontend.interface import Expectation
from axiswise.frontend.primitives import Vector, primitive
from axiswise.frontend.registry import native, unchecked
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Array as Symbolic
from axiswise.frontend.values import Value
from axiswise.interop.tensors.array_library import library_of
from axiswise.interop.tensors.device_array import on_host
from axiswise.ragged import memory
from axiswise.runtime.execution import execute
from axiswise.runtime.kernel_call import Input, KernelCall
from axiswise.runtime.options import options
from axiswise.runtime.traversal import Traversal
from axiswise.types import Array, DType, Kind

LONGEST_PIECE = 4096  # Its few arrays of scratch stay in the first two levels of the cache.
_CUDA_PIECE = 8  # The threads of a warp then read neighbouring sectors of memory.
_FILLED_AT_ONCE = 16  # A vector or two.
_NO_RESULT = Expectation("results", allows_none=True)


def piece_size(like: Array) -> int:
    return _CUDA_PIECE if memory.is_for_cuda(like) else LONGEST_PIECE


def count_pieces(total: int, size: int) -> int:
    return -(-total // size)


def index_type(count: int) -> DType:
    return np.dtype(np.int32 if count < 1 << 31 else np.int64)


def call_of(
    kernel: Any, pieces: int, like: Array, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> KernelCall:
    """`kernel(piece, *arguments, **keywords)` for each piece, on the device of `like`."""
    numbers = Input(memory.numbers(pieces, np.int64, like), "python")
    given = (numbers, *arguments, *keywords.values())
    return KernelCall(kernel, given, tuple(keywords), (pieces,), 0, _NO_RESULT, library=library_of(like))


def run(kernel: Callable[..., None], pieces: int, like: Array, *arguments: Any) -> None:
    with np.errstate(all="ignore"):
        if pieces:
            execute(Traversal(call_of(kernel, pieces, like, arguments, {})))


def run_on_host(kernel: Callable[..., None], pieces: int, *arguments: Any) -> None:
    """For labels and dates, which no option of the user's function concerns."""
    with options(simulate_cuda=False, compile=True):
        run(kernel, pieces, np.empty(0), *arguments)


def run_over(kernel: Callable[..., None], array: Array, *arguments: Any) -> None:
    """`kernel(piece, size, *arguments)`, for pieces that cover the 1-D `array`."""
    size = piece_size(array)
    run(kernel, count_pieces(array.size, size), array, size, *arguments)


def offsets_from(tallies: Array) -> tuple[Array, int]:
    """The sum of all that come before each tally, and the sum of them all."""
    counts = on_host(tallies)
    return memory.placed(np.cumsum(counts) - counts, tallies), int(counts.sum())


def writable(array: Vector) -> Vector:
    """A whole array, with a promise that no other piece touches what this one writes."""
    return array


@native(writable, kinds=Kind.NUMBER)
def _writable(t: Tracer, array: Symbolic) -> Value:
    return replace(array, operand=None, read_only="")


@unchecked
def span(piece: int, size: int, total: int) -> tuple[int, int]:
    """A piece's first position, and its length."""
    return piece * size, primitive("max", primitive("min", size, total - piece * size), 0)


@unchecked
def first_where(test: Callable[[int], Any], low: int, high: int) -> int:
    """The first number from `low` that passes a test which all later ones pass, or else `high`."""
    while low < high:
        middle = (low + high) >> 1
        if test(middle):
            high = middle
        else:
            low = middle + 1
    return low


@unchecked
def by_row(pointers: Vector, start: int, count: int, value_of: Callable[[int], Any]) -> Vector:
    """`value_of(row)` for each of `count` stored values.

    A row is filled past its end, so that the loop for a short one has no branch to mispredict.
    """
    row = first_where(lambda row: int(pointers[row + 1]) > start, 0, len(pointers) - 2)
    values = np.empty(count + _FILLED_AT_ONCE, value_of(row).dtype)
    done = 0
    while done < count:
        value, stop = value_of(row), primitive("min", int(pointers[row + 1]) - start, count)
        while done < stop:
            for i in range(_FILLED_AT_ONCE):
                values[done + i] = value
            done += _FILLED_AT_ONCE
        row, done = row + 1, stop
    return values
