"""Chooses how many fibers run side by side, and which operands go through tiles."""

from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from axiswise.plan.profile import Profile
from axiswise.plan.space import Layout, Space, bytes_per_fiber

# Kernels are specialised for one of these bounds on their arrays' lengths. Under the first, a counter in two
# nested loops fits 32 bits; under the second, a counter in one.
LONGEST_ARRAY = 1 << 56
_LENGTH_BOUNDS = (1 << 15, 1 << 30, LONGEST_ARRAY)

GANG_BUDGET = 20 << 20  # Bytes of scratch and tiles for each thread, beyond which fewer lanes are used.
_CACHED_TILES = 1 << 20  # About a core's L2 cache.
_SHORT_FIBER = 1 << 10  # Up to this length a kernel has one schedule, so that a new shape compiles nothing.
_BURST = 1 << 9  # Memory is far faster if far rows are read in stretches of at least this size.
MOST_PARTS = 16
_SMALL_KERNEL = 100  # Varying operations.
_WORTH_BURSTS = 1 << 25  # Bytes. Less is in the cache, or takes less time than the longer compilation.
_BEYOND_CACHES = 1 << 27  # Bytes. After a kernel has gone through so many, none of its result is near.
UNCACHED_PIECE = 16  # Bytes. Such a store has to be aligned, and NumPy's arrays are to no more than this.
FEW_STREAMS = 16  # The hardware follows so many rows at the full speed of memory.
MOST_PACKED_ROWS = 4
_FEW_ROWS = 8  # So many fit one set of the cache.


class Role(Enum):
    SHARED = auto()  # The same array for every fiber.
    DIVIDED = auto()  # The same array too, of which each fiber writes a part. Only a lone lane can.
    SEPARATE = auto()
    OVERWRITTEN = auto()  # An input that is written, by a kernel that cannot exit.
    WITHHELD = auto()  # Never written before its fiber is done, since the fiber may have to run again.


class Schedule(NamedTuple):
    """A gang is `parts` vectors of `width` lanes. `dense` promises a lone lane contiguous fibers.

    The lanes of the inputs in `reversible` may lie from high addresses to low. `packed` has the position
    and the rows of each operand whose short fibers may lie back to back. The results in `uncached` go
    straight to memory, which spares reading what they overwrite.
    """

    width: int = 1
    parts: int = 1
    dense: bool = False
    reversible: frozenset[int] = frozenset()
    packed: tuple[tuple[int, int], ...] = ()
    uncached: frozenset[int] = frozenset()

    @property
    def lanes(self) -> int:
        return self.width * self.parts


class Machine(NamedTuple):
    vector_size: int
    threads: int
    writes_past_the_cache: bool


class Plan(NamedTuple):
    schedule: Schedule
    staged: frozenset[int]  # The operands that always go through tiles.
    is_divided: bool = False  # Whether the fibers share out whole arrays among themselves.


def length_bound(longest: int) -> int:
    return next((bound for bound in _LENGTH_BOUNDS if longest <= bound), LONGEST_ARRAY)


def plans(
    kernel: Callable[[], Profile],
    space: Space,
    layouts: Sequence[Layout],
    roles: Sequence[Role],
    machine: Machine,
) -> Iterator[Plan]:
    """The best plan, and then narrower ones for when scratch runs out. The last has one lane."""
    vector_size, threads, writes_past_the_cache = machine
    private = [layout for layout, role in zip(layouts, roles, strict=True) if role is not Role.SHARED]
    is_long = any(layout.rows > _SHORT_FIBER for layout in private)
    has_fibers_to_spare = space.size >= (vector_size // 8 if is_long else 2) and Role.DIVIDED not in roles
    may_gang = has_fibers_to_spare and not kernel().wants_one_lane
    if may_gang and not (is_long and _are_contiguous(private) and kernel().vectorises_along):
        width, parts = _gang(kernel(), vector_size)
        reversible = _reversible(kernel(), space, layouts, roles)
        packed = _packed(kernel(), space, layouts, roles)
        has_wide_gangs_to_spare = space.size >= 8 * threads * width * MOST_PARTS
        is_small = parts == 4 or (kernel().is_mask_bound and kernel().size <= _SMALL_KERNEL)
        if is_small and has_wide_gangs_to_spare and _wants_bursts(kernel(), space, layouts, roles, width):
            parts = MOST_PARTS
        elif parts == 4 and _is_one_stream_at(8 * width, kernel(), space, private):
            parts = 8
        for count in (parts, *(it for it in (4, 2, 1) if it < parts)):
            staged = _staged(kernel(), space, layouts, roles, width * count).difference(reversible, packed)
            tiles = width * count * sum(layouts[i].rows * layouts[i].item_size for i in staged)
            is_wasteful = is_long and (tiles > _CACHED_TILES or width * count >= 2 * space.size)
            if tiles < GANG_BUDGET and (count == 1 or not is_wasteful):
                schedule = Schedule(width, count, reversible=reversible, packed=tuple(packed.items()))
                if writes_past_the_cache and space.size * bytes_per_fiber(private) >= _BEYOND_CACHES:
                    direct = kernel().write_only - staged
                    uncached = (i for i in direct if _fills_lines(layouts[i], schedule, i in packed))
                    schedule = schedule._replace(uncached=frozenset(uncached))
                yield Plan(schedule, staged)
    withheld = frozenset(i for i, role in enumerate(roles) if role is Role.WITHHELD)
    yield Plan(Schedule(dense=_are_contiguous(layouts)), withheld, Role.DIVIDED in roles)


def _fills_lines(layout: Layout, schedule: Schedule, is_packed: bool) -> bool:
    """Whether a gang's stores are whole pieces, and few cache lines are left for another gang to finish."""
    is_one_stream = layout.rows == 1 or is_packed
    has_long_rows = (
        layout.row_stride % UNCACHED_PIECE == 0 and schedule.lanes * layout.item_size >= _BURST // 2
    )
    return schedule.width * layout.item_size >= UNCACHED_PIECE and (is_one_stream or has_long_rows)


def _are_contiguous(layouts: Sequence[Layout]) -> bool:
    return all(layout.row_stride == layout.item_size or layout.rows <= 1 for layout in layouts)


def _gang(kernel: Profile, vector_size: int) -> tuple[int, int]:
    """About four registers for each value hide the latency of a recurrence.

    Large bodies have parallelism of their own, and would spill and compile slowly.
    """
    is_wide = kernel.wide_share > 0.75
    is_crowded = kernel.is_mask_bound or 0.2 < kernel.wide_share <= 0.75
    parts = 4 if kernel.size <= _SMALL_KERNEL else 2 if kernel.size <= 500 else 1
    return vector_size // (8 if is_wide else 4), min(parts, 2) if is_crowded else parts


def _wants_bursts(
    kernel: Profile, space: Space, layouts: Sequence[Layout], roles: Sequence[Role], width: int
) -> bool:
    """Whether a light kernel waits for memory, as it goes once down many rows of a large array."""
    lanes = width * MOST_PARTS
    if not kernel.is_light or space.shape[-1] < 8 * lanes or _staged(kernel, space, layouts, roles, lanes):
        return False
    long = [
        it for it, role in zip(layouts, roles) if role is not Role.SHARED and it.item_size * lanes >= _BURST
    ]
    size = space.size * bytes_per_fiber(long)
    return size >= _WORTH_BURSTS and sum(it.rows for it in long) > 2 * FEW_STREAMS


def _is_one_stream_at(lanes: int, kernel: Profile, space: Space, layouts: Sequence[Layout]) -> bool:
    """Whether a gang of so many would go straight through a large array, and half of it in two passes."""
    long = [it for it in layouts if it.rows > FEW_STREAMS]
    is_straight = space.shape[-1] == lanes and all(it.row_stride == lanes * it.item_size for it in long)
    return kernel.is_light and is_straight and space.size * bytes_per_fiber(long) >= _WORTH_BURSTS


def _reversible(
    kernel: Profile, space: Space, layouts: Sequence[Layout], roles: Sequence[Role]
) -> frozenset[int]:
    """A flipped stream of elements is too little work to pay for a tile."""
    is_flipped = [(it.rows, strides[-1]) == (1, -it.item_size) for it, strides in zip(layouts, space.strides)]
    return frozenset(
        i
        for i in kernel.streamed
        if is_flipped[i] and roles[i] is Role.SEPARATE and space.size > _SHORT_FIBER
    )


def is_packed(layout: Layout, lane_stride: int) -> bool:
    """Whether its fibers are short and lie back to back, as 3-vectors and pixels do."""
    is_short = 1 < layout.rows <= MOST_PACKED_ROWS and layout.row_stride == layout.item_size
    return is_short and lane_stride == layout.rows * layout.item_size


def _packed(
    kernel: Profile, space: Space, layouts: Sequence[Layout], roles: Sequence[Role]
) -> dict[int, int]:
    """Shuffles in the kernel overlap with its waits for memory, which those of a copy routine cannot."""
    return {
        i: rows
        for i, rows in kernel.unrolled.items()
        if rows == layouts[i].rows
        and is_packed(layouts[i], space.strides[i][-1])
        and roles[i] is Role.SEPARATE
        and space.size > _SHORT_FIBER
    }


def _staged(
    kernel: Profile, space: Space, layouts: Sequence[Layout], roles: Sequence[Role], lanes: int
) -> frozenset[int]:
    """Rows that are far apart fall into few sets of the cache, so a revisited operand gets a tile."""

    def needs_tile(i: int) -> bool:
        layout = layouts[i]
        fits_cache = _FEW_ROWS < layout.rows <= _CACHED_TILES // (lanes * layout.item_size)
        is_revisited = kernel.passes[i] > 1 and fits_cache and layout.row_stride != lanes * layout.item_size
        return space.strides[i][-1] != layout.item_size or i in kernel.gathered or is_revisited

    return frozenset(
        i
        for i, role in enumerate(roles)
        if role is not Role.SHARED and (role is not Role.SEPARATE or needs_tile(i))
    )
