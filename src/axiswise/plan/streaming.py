"""How fibers are dealt out to threads and to the kernel, and how their memory is fetched."""

from collections.abc import Sequence
from typing import NamedTuple

from axiswise.plan.schedule import FEW_STREAMS, Plan, is_packed
from axiswise.plan.space import Layout, Space, bytes_per_fiber

CACHE_LINE = 64
HUGE_PAGE = 1 << 21
_LONG_FIBER_BYTES = 1 << 10  # The copy of a longer result fetches its memory, with less strain on the cache.
_BATCH_BYTES = 1 << 14  # Short fibers go to the kernel in batches. Tiles of this size stay in L1.
_CHUNK_BYTES = 1 << 25  # Threads that take a few huge pages each seldom fault on the same one.
_ROWS_AHEAD = 6  # Enough to cover the latency of memory. Many more would evict each other from L1.
_BYTES_AHEAD = 3 << 10  # The same, for a wide gang's rows.
_STREAM_AHEAD = 2 << 10  # The same, for rows that follow each other.
_SHORT_RUN_BYTES = 1 << 13  # A batch of so little costs more to start than to copy into a longer one.
_MANY_FIBERS = 1 << 11
_THREAD_BYTES = 1 << 18  # Less data than this is done before a second thread has woken.


class Sharing(NamedTuple):
    """Fibers for one call of the kernel, and for one claim by a thread. A small job starts `alone`."""

    batch: int
    chunk: int
    threads: int
    alone: bool
    crosses_runs: bool = False


def share(space: Space, layouts: Sequence[Layout], plan: Plan, threads: int) -> Sharing:
    lanes = plan.schedule.lanes
    fiber_bytes = bytes_per_fiber(layouts) or 1
    gang_count = -(-space.size // lanes)
    threads = min(threads, gang_count)
    fair_share = max(gang_count // (16 * threads), 1)  # Small enough to even out fibers of unequal cost.
    is_short = lanes > 1 and len(space.shape) > 1 and space.shape[-1] * fiber_bytes < _SHORT_RUN_BYTES
    crosses_runs = is_short or space.shape[-1] < lanes
    batch_bytes = _BATCH_BYTES if plan.staged or crosses_runs else 8 * _BATCH_BYTES
    batch = lanes * min(max(batch_bytes // (fiber_bytes * lanes), 1), fair_share)
    if lanes == 1 and plan.staged:
        batch = 1  # So that a staged fiber is contiguous.
    chunk = batch * max(min(_CHUNK_BYTES // fiber_bytes, fair_share * lanes) // batch, 1)
    total = space.size * fiber_bytes + plan.is_divided * sum(it.rows * it.item_size for it in layouts)
    return Sharing(batch, chunk, threads, total < _THREAD_BYTES, crosses_runs)


def prefetch_path(
    layout: Layout, lane_stride: int, lanes: int, batch: int, *, staged: bool, is_read: bool
) -> tuple[int, int]:
    """From a gang's address to the data to prefetch, and on from there for each row."""
    if not staged and layout.rows > FEW_STREAMS:
        # If the row starts inside a cache line, the gang before has fetched that line.
        rows = min(_ROWS_AHEAD, max(_BYTES_AHEAD // (lanes * layout.item_size), 1))
        rows = max(rows, _STREAM_AHEAD // (abs(layout.row_stride) or _STREAM_AHEAD))
        return rows * layout.row_stride + CACHE_LINE - 1, layout.row_stride
    if not staged and is_packed(layout, lane_stride):
        return 2 * lanes * lane_stride, lanes * layout.item_size
    if not staged:
        return (8 if layout.rows == 1 else 2) * lanes * lane_stride, layout.row_stride
    if abs(lane_stride) == layout.item_size:
        return max(2 * lanes, batch) * lane_stride, layout.row_stride
    is_block = layout.row_stride == layout.item_size and lane_stride == layout.rows * layout.item_size
    if is_block and (is_read or layout.rows * layout.item_size <= _LONG_FIBER_BYTES):
        return batch * lane_stride, lanes * layout.item_size  # The next batch is one block, taken in order.
    return 0, 0


def fibers_before_alignment(space: Space, layouts: Sequence[Layout], addresses: Sequence[int]) -> int:
    """NumPy's arrays seldom start on a cache line. If these fibers go first, no later vector spans two."""
    if space.size < _MANY_FIBERS or any(layout.rows > 4 * _MANY_FIBERS for layout in layouts):
        return 0  # They take a gang and a tile of their own.
    for layout, strides, address in zip(layouts, space.strides, addresses, strict=True):
        if strides == (layout.item_size,) and (layout.rows == 1 or layout.row_stride % CACHE_LINE == 0):
            return -address % CACHE_LINE // layout.item_size
    return 0


def contended_bytes(space: Space, result: Layout) -> int:
    """The size of a result whose every page all threads would reach at once, and each fault in; or 0."""
    size = result.rows * result.row_stride
    is_row_major = result.rows > 1 and result.row_stride == space.size * result.item_size
    return size if is_row_major and min(result.strides) >= 0 and size > 4 * HUGE_PAGE else 0
