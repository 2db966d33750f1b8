"""How a long reduction is cut up, so that it fills all lanes and threads and reads memory in few streams.

A block has `rows` of `columns` consecutive elements, and each column is reduced by a lane. The cut depends on
shapes and strides alone, so the thread count never changes a bit.
"""

from math import gcd
from typing import NamedTuple

from axiswise.plan.schedule import FEW_STREAMS

BLOCK = 8192  # The fewest elements in a block that is read as one stream.
SHORTEST_CUT = FEW_STREAMS**2
_FEW_FIBERS = 256  # Fewer than this cannot keep all lanes of all threads busy.
_FEW_BLOCKS = 32
_BEYOND_CACHE = 1 << 25
_MOST_STREAMS = 20  # A few more than the hardware follows, for fewer partial results.
_WIDEST_ROW = 5  # Gangs. Each takes its part of a block in turn, while the block stays in the L2 cache.
_FILLS_A_GPU = 1 << 23
_MOST_PARTIAL_BYTES = 1 << 21  # They stay in the cache, however large the array is.


class Reading(NamedTuple):
    """The items from one element of a fiber to the next, and the item size of each array that is read."""

    spacing: int
    item_sizes: tuple[int, ...]


class Cut(NamedTuple):
    rows: int
    columns: int


def needs_blocks(fibers: int, length: int) -> bool:
    return fibers < _FEW_FIBERS and length >= 4 * BLOCK


def cut_as_one_stream(fibers: int, length: int, reading: Reading) -> Cut | None:
    """For a reduction that `needs_blocks`, if a row of whole gangs is short."""
    lanes = 32 if 8 in reading.item_sizes else 64
    between = reading.spacing if reading.spacing <= fibers else 1  # Fibers that lie side by side.
    columns = lanes // gcd(between, lanes)
    if columns * between > _WIDEST_ROW * lanes:
        return None
    block = min(max(length * between // _FEW_BLOCKS, BLOCK), 4 * BLOCK)
    return Cut(max(block // (columns * between), 4 * FEW_STREAMS), columns)


def choose_cut(fibers: int, length: int, reading: Reading, result_size: int, *, is_first: bool) -> Cut | None:
    """None leaves the reduction whole, so that it can fuse with what uses it."""
    sizes = reading.item_sizes or (1,)
    size = fibers * length * sum(sizes)
    if not is_first and size <= _MOST_PARTIAL_BYTES:
        return None
    if needs_blocks(fibers, length):
        if cut := cut_as_one_stream(fibers, length, reading):
            return cut
    elif reading.spacing == 1 or (is_first and size < _BEYOND_CACHE):
        return None
    # Walking down thousands of rows gets half the speed of memory, so the array is folded into a few.
    rows = max(min(_MOST_STREAMS // len(sizes), FEW_STREAMS), 4 * result_size // sum(sizes), 6)
    rows = max(rows, -(-fibers * length * result_size // _MOST_PARTIAL_BYTES))
    return Cut(rows, length // rows) if length >= 2 * rows else None


def choose_gpu_cut(fibers: int, length: int, reading: Reading) -> Cut | None:
    """Gives every multiprocessor work. A contiguous block gets a team, so it is eight times as long."""
    rows = 128 if fibers > 1 and reading.spacing > 1 else 1024
    return Cut(rows, 1) if fibers * rows < _FILLS_A_GPU and length >= 4 * rows else None
