"""What any back end is asked to run, and what it reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from axiswise.backends.cache import Origin
from axiswise.plan.space import Layout, Space
from axiswise.types import Array

NOT_RUN = 255  # The mark of a fiber that did not exit, and was not finished either.
Span = tuple[int, int]


@dataclass
class Work:
    """One run of a kernel.

    `overwritten` are the operands whose old values are lost as it goes, so that it cannot be run twice.
    A `dry` run writes nothing. It leaves out the fibers that have one of the `marks`, which are in C order.
    On the CPU, `counted` inputs lie nowhere: each element is its own address, counted in elements.
    """

    shape: tuple[int, ...]
    addresses: Sequence[int]
    layouts: tuple[Layout, ...]
    arguments: Sequence[int | float]
    longest: int
    threads: int
    overwritten: frozenset[int] = frozenset()
    dry: bool = False
    marks: Array | None = None
    counted: frozenset[int] = frozenset()

    @property
    def needs_c_order(self) -> bool:
        """A final exit is first only in C order, and this run cannot start again in that."""
        return self.dry or bool(self.overwritten) or self.marks is not None


class FoundLength(NamedTuple):
    site: int
    length: int


@dataclass
class Exits:
    """The fibers that a run has left to Python, with their operands as they were.

    `marks` has a byte for each position in `space`: 0 if the fiber is done, or else its exit's site plus 1.
    If there is a `final` exit, `space` is in C order, and later fibers in the `unfinished` spans lack a mark.
    """

    space: Space
    marks: Array
    final: int | None = None
    found: FoundLength | None = None
    unfinished: list[Span] = field(default_factory=list)


class Compiled(Protocol):
    def assembly(self) -> str: ...


@dataclass
class Report:
    """`staged` are the operands that went through tiles. `method` says how fibers were given to threads."""

    program: Compiled
    lanes: int
    threads: int
    origin: Origin
    staged: list[int]
    slow_lines: Callable[[], dict[tuple[str, int], str]] = dict
    exits: Exits | None = None
    notes: int = 0  # The bits of every `note` that took effect.
    target: str = "cpu"
    method: str = ""
    # Does the same work on other addresses and arguments, with no planning. Gives the notes, or None if
    # anything went wrong or exited.
    again: Callable[[Sequence[int], Sequence[int | float]], int | None] | None = None
