"""Adds floats pairwise, in an order that the length alone decides, so both schedules give the same bits.

A block of up to 128 values goes into eight running sums, as in NumPy. Longer fibers are halved. If every
fiber has the same length they are halved where NumPy halves them, and the sum has NumPy's bits. If the length
depends on the data, lanes would disagree about those places, so the blocks start at multiples of 128 instead.
"""

import numpy as np

from axiswise.frontend.primitives import (
    Number,
    Vector,
    gang_max,
    is_constant,
    on_gpu,
    once,
    primitive,
    select,
    side_by_side,
)
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.reuse import computed_once, traced_once
from axiswise.library.tables import is_same_for_all_fibers
from axiswise.types import Kind

_BLOCK = 128
_MOST_HALVINGS = 50


def has_numpys_order(x: Vector) -> bool:
    return is_same_for_all_fibers(len(x)) or len(x) <= _BLOCK


@implements("sum in chains", kinds=Kind.ARITHMETIC)
@unchecked
def sum_in_chains(x: Vector) -> Number:
    """A chain has 16 values, as one of a block's running sums has. So up to four round no worse."""
    x, total = once(x), x.dtype.type(0)
    for start in range(0, len(x), _BLOCK // 8):
        chain = x.dtype.type(0)
        for i in range(start, primitive("min", start + _BLOCK // 8, len(x))):
            chain += x[i]
        total += chain
    return total


def running_sum(x: Vector) -> Number:
    total = x.dtype.type(0)
    for value in x:
        total += value
    return total


def pairwise_sum(x: Vector) -> Number:
    """Of a 1-D array of float32 or float64."""
    if is_constant(len(x)) and len(x) < 8:
        return running_sum(x)
    return computed_once(_sum_in_blocks, x)


@unchecked
def _sum_in_blocks(x: Vector) -> Number:
    n = len(x)
    x, grouped = once(x), n & -8
    if is_same_for_all_fibers(n):
        span, first_loose = n, grouped
    else:
        longest = gang_max(n)
        span, first_loose = _BLOCK, longest - gang_max(longest - grouped)
        while span < longest:  # Blocks past a lane's end add up to 0, which changes nothing.
            span += span
    return _by_halves(x, span, first_loose)


@unchecked
def _block_sum(x: Vector, sums: Vector, spare: Vector, start: int, stop: int, first_loose: int) -> Number:
    """The loose values, which fill no group of eight, come last. No lane has any before `first_loose`."""
    grouped = len(x) & -8
    for j in range(8):
        sums[j] = 0
    for group in range(primitive("shr", primitive("min", stop, grouped) - start, 3)):
        for j in range(8):
            sums[j] += x[start + 8 * group + j]
    if side_by_side() or on_gpu():
        total = _sum_of_eight(sums, 0)
    else:  # LLVM makes one vector of the eight only if they go to memory, and it cannot tell that this is 0.
        for j in range(8):
            spare[j] = sums[j]
        total = _sum_of_eight(spare, start & 7)
    for i in range(primitive("max", start, first_loose), primitive("min", stop, len(x))):
        total = select(i >= grouped, total + x[i], total)
    return total


@unchecked
def _sum_of_eight(x: Vector, i: int) -> Number:
    return ((x[i] + x[i + 1]) + (x[i + 2] + x[i + 3])) + ((x[i + 4] + x[i + 5]) + (x[i + 6] + x[i + 7]))


@unchecked
def _by_halves(x: Vector, span: int, first_loose: int) -> Number:
    """Walks the tree of halves from left to right. Bit k of `path` is set if it went right at depth k.

    A left half rounds its groups of eight down and a right half up, so the path gives a node's size.
    """
    sums, left_sums = np.empty(8, x.dtype), np.empty(_MOST_HALVINGS + 8, x.dtype)
    spare = left_sums[_MOST_HALVINGS:]
    start = depth = path = 0
    groups = primitive("shr", span, 3)
    while True:
        stop = start + 8 * primitive("shr", groups + path, depth)
        stop = select(stop + 8 > span, span, stop)
        if stop - start > _BLOCK:
            depth += 1
            continue
        total = traced_once(_block_sum, x, sums, spare, start, stop, first_loose)
        while depth > 0 and primitive("shr", path, depth - 1):
            depth -= 1
            path -= primitive("shl", 1, depth)
            total = left_sums[depth] + total
        if depth == 0:
            return total
        left_sums[depth - 1] = total
        path += primitive("shl", 1, depth - 1)
        start = stop
