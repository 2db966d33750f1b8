"""The description of a public call, which is all that the driver knows of it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, Protocol, TypeVar

from axiswise.frontend.bundles import Bundle
from axiswise.frontend.interface import Expectation
from axiswise.runtime.operands import shape_of

T = TypeVar("T")
Core = tuple[str, ...]  # As in a signature: the axes that the function gets, by their symbols.
FIBER: Core = ("axis",)  # Unlike a signature's symbols, it may have another length in each operand.
Place = int | tuple[int, ...]  # Where a result's own axes start, or where each goes if they are as many.


def block_core(rank: int) -> Core:
    return FIBER + tuple(f"axis {number}" for number in range(1, rank))


def own_places(place: Place, count: int) -> Sequence[int]:
    """Of so many axes of a result's own, among all its axes."""
    if isinstance(place, tuple) and len(place) == count:
        return place
    start = min(place) if isinstance(place, tuple) else place
    return range(start, start + count)


def in_place(outer: Sequence[T], core: Sequence[T], place: Place) -> list[T]:
    """Joins something for each axis that broadcasts and for each of a result's own."""
    own, others = dict(zip(own_places(place, len(core)), core)), iter(outer)
    return [own[axis] if axis in own else next(others) for axis in range(len(outer) + len(core))]


@dataclass(frozen=True, eq=False)
class Convention:
    """The rules of one public call, which hold whatever its arguments are.

    parameters: the names of the positional arguments. The last stands for any number, as `args[0]` and so on.
    expectation: what the user's function may return. None if the call builds an expression instead.
    result_cores: what a signature says of the results. Without one it is None, and the function decides.
    may_write: whether the function's fibers are writable.
    calls_first_twice: whether Python, like `np.vectorize`, makes an extra call to learn the results' types.
    numpys: NumPy's own form of the call, which operands of a subclass go to.
    """

    parameters: tuple[str, ...]
    expectation: Expectation | None = None
    result_cores: tuple[Core, ...] | None = None
    may_write: bool = True
    calls_first_twice: bool = True
    numpys: Callable[["Call"], Any] | None = None


class Grouping(Protocol):
    """Groups along the axis, each of which the function gets in place of the whole fiber."""

    name: Hashable
    labels: Any
    attrs: Any

    def apply(self, call: "Call") -> Any:
        """What the call returns on bare arrays. The results that have a value for each group are `listed`."""

    def promised(self, call: "Call", description: Any) -> list[Any]:
        """The results' types, from the `Description` of the function on whole fibers."""


class Windows(Protocol):
    """Moving windows or neighbourhoods, each of which the function gets in turn."""

    @property
    def step(self) -> int:
        """Only every so many positions have one."""

    @property
    def wraps(self) -> bool:
        """Whether they reach round to an axis's other end."""

    def apply(self, call: "Call") -> Any:
        """What the call returns on bare arrays."""

    def describe(self, call: "Call") -> tuple[list[Any], Bundle | None]:
        """Each result's `ResultType`. Raises `Unsupported` if only Python can tell."""

    def halos(self, axis: Any) -> dict[int, tuple[int, int]]:
        """How far they reach before and after, along each axis that they span."""

    def within(self, blocks: dict[int, tuple[int, slice]]) -> "Windows":
        """Those of a block, given where it starts along those axes, and the part of it that is no halo."""


class Call(NamedTuple):
    """A function and its arguments as the user gave them, of which the last few are `keywords`.

    An argument whose core is None goes whole to every call. The others are the *operands*. The function's
    writes must not reach the arguments at the `private` positions. Python adds to `listed` the number of each
    result that it sees as a tuple or a list. `new_dim` names the results' own axes, where they have labels.
    """

    convention: Convention
    function: Any
    arguments: Sequence[Any]
    keywords: tuple[str, ...]
    cores: Sequence[Core | None]
    axis: Any = None
    out: Any = None
    private: tuple[int, ...] = ()
    listed: set[int] | None = None
    new_dim: Any = None
    groups: Grouping | None = None
    windows: Windows | None = None

    @property
    def is_formula(self) -> bool:
        """Whether `function` is axiswise's own, which builds an expression from whole operands."""
        return self.convention.expectation is None

    @property
    def operands(self) -> list[int]:
        """Their positions among the arguments."""
        return [position for position, core in enumerate(self.cores) if core is not None]

    @property
    def new_length(self) -> int | None:
        """Of the first new axis, if `new_dim` has its labels."""
        labels = next(iter(self.new_dim.values()), None) if isinstance(self.new_dim, Mapping) else None
        return None if labels is None else len(labels)

    @property
    def outs(self) -> tuple[Any, ...]:
        return self.out if isinstance(self.out, tuple) else (self.out,)

    def with_outs(self, outs: Sequence[Any]) -> "Call":
        return self._replace(out=tuple(outs) if isinstance(self.out, tuple) else outs[0])

    def promising(self) -> "Call":
        """The same call for a lazy result, whose types are promised before it runs."""
        return self._replace(convention=_promising(self.convention))

    def name_of(self, position: int) -> str:
        """What an error calls an argument."""
        *single, rest = self.convention.parameters
        if (from_end := position - len(self.arguments)) >= -len(self.keywords):
            return self.keywords[from_end]
        return single[position] if position < len(single) else f"{rest}[{position - len(single)}]"

    def split(self, position: int, axes: Sequence[T]) -> tuple[list[T], list[T]]:
        """Splits something for each axis of an operand into what broadcasts and what belongs to its core."""
        count = len(self.cores[position] or ())
        own: Sequence[int] = range(max(len(axes) - count, 0), len(axes))
        if (
            count > 1 and isinstance(self.axis, tuple) and len(axes) == count
        ):  # They are in the others' order.
            rank = max(len(shape_of(self.arguments[i])) for i in self.operands)
            places = own_places(self.core_place(rank - count), count)
            own = [sorted(places).index(place) for place in places]
        elif count and self.axis is not None and len(axes) > count:
            own = own_places(self.core_place(len(axes) - count), count)
        return [it for axis, it in enumerate(axes) if axis not in own], [axes[axis] for axis in own]

    @property
    def applied(self) -> tuple[Any, ...]:
        """The axes in `axis`."""
        return self.axis if isinstance(self.axis, tuple) else () if self.axis is None else (self.axis,)

    def with_applied(self, axes: Sequence[Any]) -> "Call":
        return self._replace(axis=tuple(axes) if isinstance(self.axis, tuple) else next(iter(axes), None))

    def core_place(self, rank: int) -> Place:
        """Where a result's own axes go, among so many that broadcast."""
        if isinstance(self.axis, tuple):
            return tuple(int(axis) % (rank + len(self.axis)) for axis in self.axis)
        return rank if self.axis is None else int(self.axis) % (rank + 1)

    def joined(self, outer: Sequence[T], core: Sequence[T]) -> list[T]:
        return in_place(outer, core, self.core_place(len(outer)))

    def own_part(self, axes: Sequence[T], rank: int) -> tuple[T, ...]:
        """Of something for each axis of a result, of which `rank` broadcast."""
        return tuple(axes[axis] for axis in own_places(self.core_place(rank), len(axes) - rank))


@lru_cache(maxsize=256)
def _promising(convention: Convention) -> Convention:
    assert convention.expectation
    return replace(convention, expectation=replace(convention.expectation, joins_all=True))
