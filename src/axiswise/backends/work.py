"""What any back end is asked to run, and what it reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from axiswise.backends.cache import Origin
from axiswise.plan.space import Layout


@dataclass
class Work:
    """One run of a kernel.

    `overwritten` are the operands whose old values are lost as it goes, so that it cannot be run twice.
    A `dry` run writes nothing.
    """

    shape: tuple[int, ...]
    addresses: Sequence[int]
    layouts: tuple[Layout, ...]
    arguments: Sequence[int | float]
    longest: int
    threads: int
    overwritten: frozenset[int] = frozenset()
    dry: bool = False


class Failure(NamedTuple):
    fiber: tuple[int, ...]
    site: int
    payload: bytes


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
    failure: Failure | None = None
    target: str = "cpu"
    method: str = ""
    # Does the same work on other addresses and arguments, with no planning. Says whether it succeeded.
    again: Callable[[Sequence[int], Sequence[int | float]], bool] | None = None
