"""Chooses how many fibers run side by side, which operands go through tiles, and how work is shared out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from axiswise.ir.memory import count_passes
from axiswise.ir.nodes import Block, Kernel, Loop, Op, Region, Value, When
from axiswise.ir.uniformity import Uniformity
from axiswise.plan.space import Layout, Space

# Kernels are specialised for one of these bounds on their arrays' lengths. Under the first, a counter in two
# nested loops fits 32 bits; under the second, a counter in one.
LONGEST_ARRAY = 1 << 56
_LENGTH_BOUNDS = (1 << 15, 1 << 30, LONGEST_ARRAY)

GANG_BUDGET = 20 << 20  # Bytes of scratch and tiles for each thread, beyond which fewer lanes are used.
_CACHED_TILES = 1 << 19  # Tiles up to this size stay in a core's L2 cache.
_BATCH_BYTES = 1 << 14  # Short fibers go to the kernel in batches of this size, which stay in L1.
_CHUNK_BYTES = 1 << 21  # Threads that take a huge page each do not fault on each other's.
_THREAD_BYTES = 1 << 18  # Less data than this is done before a second thread has woken.
_SHORT_FIBER = 1 << 10  # A gang that is mostly padding is quick enough up to this length.


@dataclass(frozen=True)
class Schedule:
    """A gang is `parts` vectors of `width` lanes. `dense` promises a lone lane contiguous fibers."""

    width: int = 1
    parts: int = 1
    dense: bool = False

    @property
    def lanes(self) -> int:
        return self.width * self.parts


@dataclass(frozen=True)
class Profile:
    """What the planner needs to know about a kernel that has been optimised to run side by side."""

    passes: list[int]
    gathered: frozenset[int]  # Operands that are indexed differently in each lane.
    size: int  # Varying operations.
    wide_share: float  # Of the work, the share that is on 64-bit values.
    slow_lines: dict[tuple[str, int], str]


def length_bound(longest: int) -> int:
    return next((bound for bound in _LENGTH_BOUNDS if longest <= bound), LONGEST_ARRAY)


def profile(kernel: Kernel) -> Profile:
    varying = Uniformity(kernel).varying
    positions: dict[Value, int] = {operand.pointer: i for i, operand in enumerate(kernel.operands)}
    ops = [(op, w) for op, w in _weighted(kernel.body, 1.0) if not varying.isdisjoint((op.result, *op.args))]
    gathered, slow_lines, wide = set(), {}, 0.0
    for op, weight in ops:
        wide += weight * any(value.type.bits == 64 and value in varying for value in (op.result, *op.args))
        if op.name in ("load", "store") and not varying.isdisjoint(op.args[:2]):
            gathered.add(positions.get(op.args[0], -1))
            if op.line:
                kind = "gather" if op.name == "load" else "scatter"
                slow_lines[op.line] = f"a {kind}: the index differs from lane to lane"
    total = sum(weight for _, weight in ops) or 1
    return Profile(count_passes(kernel), frozenset(gathered), len(ops), wide / total, slow_lines)


def _weighted(region: Region, weight: float) -> Iterator[tuple[Op, float]]:
    """Each operation, with a guess at how often it runs."""
    for statement in region:
        if isinstance(statement, Op):
            yield statement, weight
        elif isinstance(statement, (Loop, When, Block)):
            factor = 16 if isinstance(statement, Loop) else 0.25 if isinstance(statement, When) else 1
            yield from _weighted(statement.body, weight * factor)


def suits_lanes(space: Space, layouts: Sequence[Layout], vector_size: int) -> bool:
    """Whether there are enough fibers to run side by side."""
    longest = max(layout.rows for layout in layouts) if layouts else 1
    return space.size >= vector_size // 8 or (space.size > 1 and longest <= _SHORT_FIBER)


def gangs(kernel: Profile, space: Space, private: Sequence[Layout], vector_size: int) -> list[Schedule]:
    """The gang to try first, and narrower ones for when scratch runs out.

    About four registers for each value hide the latency of a recurrence. Large bodies have parallelism of
    their own, and would spill and compile slowly.
    """
    is_wide = kernel.wide_share > 0.5
    width = vector_size // (8 if is_wide else 4)
    parts = 4 if kernel.size <= 120 else 2 if kernel.size <= 500 else 1
    if not is_wide and kernel.wide_share > 0.2:
        parts = min(parts, 2)
    fiber_bytes = sum(layout.rows * layout.item_size for layout in private)
    if max((layout.rows for layout in private), default=0) > _SHORT_FIBER:
        while parts > 1 and (
            fiber_bytes * width * parts > 2 * _CACHED_TILES or width * parts >= 2 * space.size
        ):
            parts //= 2
    return [
        Schedule(width, count)
        for count in dict.fromkeys((parts, 1))
        if fiber_bytes * width * count < GANG_BUDGET
    ]


def is_direct(layout: Layout, lane_stride: int, passes: int, *, gathered: bool) -> bool:
    """Whether a gang can use an operand where it lies.

    Rows that are far apart fall into few sets of the cache, so one that is revisited goes through a tile.
    """
    return lane_stride == layout.item_size and not gathered and (passes <= 1 or layout.rows <= 8)


def prefetch_path(layout: Layout, lane_stride: int, lanes: int, batch: int) -> tuple[int, int]:
    """From a gang's address to the data to prefetch, and on from there for each row."""
    if lane_stride == layout.item_size:
        return max(2 * lanes, batch) * lane_stride, layout.row_stride
    if layout.row_stride == layout.item_size and lane_stride == layout.rows * layout.item_size:
        return batch * lane_stride, lanes * layout.item_size  # The next batch is one block, taken in order.
    return 0, 0


@dataclass(frozen=True)
class Sharing:
    """Fibers for one call of the kernel, and for one claim by a thread. A small job starts `alone`."""

    batch: int
    chunk: int
    threads: int
    alone: bool


def share(space: Space, private: Sequence[Layout], lanes: int, threads: int) -> Sharing:
    fiber_bytes = sum(layout.rows * layout.item_size for layout in private) or 1
    gang_count = -(-space.size // lanes)
    threads = min(threads, gang_count)
    fair_share = max(gang_count // (16 * threads), 1)  # Small enough to even out fibers of unequal cost.
    batch = lanes * min(max(_BATCH_BYTES // (fiber_bytes * lanes), 1), fair_share)
    chunk = batch * max(min(4 * _CHUNK_BYTES // fiber_bytes, fair_share * lanes) // batch, 1)
    return Sharing(batch, chunk, threads, alone=space.size * fiber_bytes < _THREAD_BYTES)
