"""Chooses how fibers are given to a GPU's threads, and how each operand reaches them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from math import gcd

from axiswise.ir.memory import count_passes, written_operands
from axiswise.ir.nodes import Kernel, Op, loops_in, walk
from axiswise.plan.space import Layout, Space
from axiswise.plan.windows import Walks

WARP = 32
WIDEST_ACCESS = 16
NARROW_LIMIT = 1 << 30
_SHORT_FIBER = 4  # Up to this length, a kernel with no loop over it keeps it in registers.
_LARGEST_REPEATED = 160  # Operations. A larger body is bound by arithmetic, and repeating it gains nothing.
_MOST_IN_REGISTERS = 192  # Bytes for one thread.
_FEW_FIBERS = 1 << 7  # With a thread each, they would not fill one multiprocessor.
TRANSPOSED_BLOCK = 128  # The fibers' length where operands disagree about the contiguous axis.
LARGEST_GATHER = 1 << 27  # Bytes of a reshaped operand that are copied at a time.
_MOST_WINDOWS = 6  # More would leave shared memory for too few warps.
_WINDOW = 32  # Elements, so that a warp moves one fiber's share with one instruction.
_MOST_HELD = 400  # Bytes for one thread, with which four blocks fit a multiprocessor.


class Way(Enum):
    """How an operand reaches a thread. The last four go through registers, a group of fibers at a time."""

    DIRECT = auto()
    WINDOW = auto()
    PRIVATE = auto()  # A copy in scratch, made and written back directly.
    PRIVATE_BY_WINDOW = auto()
    SINGLY = auto()
    FORWARD = auto()  # The group's elements lie side by side, in each row.
    BACKWARD = auto()
    PACKED = auto()  # The group's fibers lie end to end.


@dataclass(frozen=True)
class GpuSchedule:
    """All that a kernel's code depends on. A `narrow` one counts and strides in 32 bits.

    With `rows`, each thread holds a `group` of short fibers in registers. Otherwise it has one fiber at a
    time, or a share in one with its `team`. Unless it `marks_exits`, any exit spoils the whole run.
    """

    rank: int
    ways: tuple[Way, ...]
    is_narrow: bool
    is_aligned: bool
    is_dry: bool
    rows: tuple[int, ...] = ()
    group: int = 1
    team: bool = False
    marks_exits: bool = False

    @property
    def is_vectorised(self) -> bool:
        return any(way in (Way.FORWARD, Way.BACKWARD, Way.PACKED) for way in self.ways)

    def positions(self, *ways: Way) -> list[int]:
        return [position for position, way in enumerate(self.ways) if way in ways]


class GpuProfile:
    """What the planner needs to know about a kernel. `suits_teams` is dear, so it is asked last."""

    def __init__(self, kernel: Kernel, suits_teams: Callable[[], bool]) -> None:
        self.kernel, self.suits_teams = kernel, suits_teams
        written, ops = written_operands(kernel), [it for it in walk(kernel.body) if isinstance(it, Op)]
        loops = [loop for loop in loops_in(kernel.body) if not loop.is_tiny]
        looped = {op.args[0] for loop in loops for op in walk(loop.body) if isinstance(op, Op) and op.args}
        loaded = {op.args[0] for op in ops if op.name == "load"}
        self.is_light = not loops and len(ops) <= _LARGEST_REPEATED
        self.is_looped_over = [it.pointer in looped and not it.shared for it in kernel.operands]
        self.is_written = [it.is_result or it.pointer in written for it in kernel.operands]
        self.is_loaded = [it.pointer in loaded for it in kernel.operands]
        self.passes = count_passes(kernel)
        self.irregular = Walks(kernel).irregular


def choose(
    kernel: GpuProfile,
    space: Space,
    layouts: Sequence[Layout],
    misalignments: Sequence[int],
    withheld: frozenset[int],
    *,
    is_dry: bool,
    is_in_place: bool,
    marks_exits: bool = False,
) -> GpuSchedule:
    """`misalignments` are addresses modulo 16. What is `withheld` is written only once its fiber is done."""
    operands = kernel.kernel.operands
    own = [i for i, operand in enumerate(operands) if not operand.shared]
    is_aligned = all(
        gcd(start, it.row_stride * (it.rows > 1), *strides) % it.item_size == 0
        for start, it, strides in zip(misalignments, layouts, space.strides, strict=True)
    )
    counts = [abs(n) for i in own for n in (layouts[i].rows, layouts[i].row_stride, *space.strides[i])]
    is_narrow, ways = max([space.size, *counts]) < NARROW_LIMIT, [Way.DIRECT] * len(operands)
    plain = GpuSchedule(len(space.shape), tuple(ways), is_narrow, is_aligned, is_dry, marks_exits=marks_exits)
    are_short = not any(kernel.is_looped_over) and all(0 < layouts[i].rows <= _SHORT_FIBER for i in own)
    if are_short and not marks_exits:
        group = _group([layouts[i] for i in own]) if kernel.is_light and is_aligned else 1
        for i in own:
            ways[i] = _way_of_group(layouts[i], space.strides[i], misalignments[i], group)
        # Narrow stores must be neighbours across the warp.
        if any(ways[i] is Way.SINGLY and kernel.is_written[i] for i in own):
            ways = [Way.DIRECT if way is Way.DIRECT else Way.SINGLY for way in ways]
        rows = tuple(layout.rows * (i in own) for i, layout in enumerate(layouts))
        return replace(plain, ways=tuple(ways), rows=rows, group=group)
    fibers = [i for i in own if kernel.is_looped_over[i]]
    is_along = {i: abs(layouts[i].row_stride) < (abs(space.strides[i][-1]) or NARROW_LIMIT) for i in own}
    wants_teams = space.size < _FEW_FIBERS or all(is_along[i] for i in fibers)
    is_long = any(layouts[i].rows >= WARP for i in fibers)
    if wants_teams and is_long and not (is_dry or is_in_place or marks_exits) and kernel.suits_teams():
        return replace(plain, team=True)
    for i in own:
        may_slide = is_aligned and sum(way is not Way.DIRECT for way in ways) < _MOST_WINDOWS
        ways[i] = _way_of_fiber(
            kernel, i, is_along=is_along[i], is_withheld=i in withheld, may_slide=may_slide
        )
    return replace(plain, ways=tuple(ways))


def _group(layouts: Sequence[Layout]) -> int:
    group = WIDEST_ACCESS // max(layout.item_size for layout in layouts)
    member_size = sum(layout.rows * layout.item_size for layout in layouts)
    while group > 1 and group * member_size > _MOST_IN_REGISTERS:
        group //= 2
    return group


def _way_of_group(layout: Layout, strides: Sequence[int], start: int, group: int) -> Way:
    size, (*outer, step) = layout.item_size, strides
    if layout.rows > 1 and (layout.row_stride, step) == (size, layout.rows * size):
        way = Way.PACKED
    elif abs(step) == size:
        way, start = (Way.FORWARD, start) if step > 0 else (Way.BACKWARD, start + size)
        outer.append(layout.row_stride * (layout.rows > 1))
    else:
        return Way.SINGLY
    return way if group > 1 and gcd(start, *outer) % (group * size) == 0 else Way.SINGLY


def _way_of_fiber(kernel: GpuProfile, i: int, *, is_along: bool, is_withheld: bool, may_slide: bool) -> Way:
    """A window makes accesses along the fiber neighbours across the warp, and keeps many loads in flight.

    Stores across the warp need neither.
    """
    is_irregular = kernel.kernel.operands[i].pointer in kernel.irregular
    if is_withheld or (kernel.is_written[i] and is_irregular and is_along and may_slide):
        return Way.PRIVATE_BY_WINDOW if may_slide and is_along else Way.PRIVATE
    if not (may_slide and kernel.is_looped_over[i]):
        return Way.DIRECT
    if kernel.is_written[i] and (is_irregular or not (is_along or kernel.is_loaded[i])):
        return Way.DIRECT
    return Way.WINDOW


def window_lengths(layouts: Sequence[Layout], passes: Sequence[int]) -> list[int]:
    """A fiber that is read in several passes is held whole, if that leaves room for enough blocks."""
    sliding = [max(min(it.rows, _WINDOW), 1) for it in layouts]
    held = [max(it.rows, 1) if count > 1 else length for it, count, length in zip(layouts, passes, sliding)]
    return held if sum(it.item_size * length for it, length in zip(layouts, held)) <= _MOST_HELD else sliding
