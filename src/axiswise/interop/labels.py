"""Names and labels of axes, in a form that xarray and pandas share."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

_NAME, _WEIGHT, _IS_WHOLE = map(attrgetter, ("name", "weight", "is_whole"))


class LabelSource(ABC):
    """A caller's labelled array. Each library has a subclass."""

    precedence: int  # Of several sources, the highest decides a result's kind.
    broadcasts_by_name: bool
    is_private: bool  # A function's writes do not reach it.

    def __init__(self, container: Any, data: Any, dims: Sequence[Hashable]) -> None:
        self.container, self.data, self.dims = container, data, tuple(dims)
        self.weight = self.precedence, len(self.dims)

    @abstractmethod
    def index(self, axis: int) -> Any:
        """A `pandas.Index`, or None."""

    @abstractmethod
    def wrap(self, data: Any, labels: "Labels") -> Any:
        """`data` as an array of this library."""

    @abstractmethod
    def new_axis(self, name: Hashable, length: int, labels: Any, attrs: Any = None) -> "Axis":
        """One that no operand has. Its `labels` may be None."""

    def dim_called(self, name: Hashable) -> Hashable:
        return name

    def assign(self, data: Any) -> None:
        self.data[...] = data

    def labels(self) -> "Labels":
        sizes = enumerate(zip(self.dims, self.data.shape))
        return Labels((self,), [Axis(dim, (Pick(self, axis, range(n), True),)) for axis, (dim, n) in sizes])


class Pick(NamedTuple):
    """Some of the labels along one axis of a source. It `is_whole` if it has them all, in their order."""

    source: LabelSource
    axis: int
    positions: range
    is_whole: bool

    def sliced(self, start: int, step: int, length: int) -> "Pick":
        positions = self.positions[start::step][:length]
        return Pick(self.source, self.axis, positions, positions == range(self.source.data.shape[self.axis]))

    @property
    def is_flip(self) -> bool:
        return not self.is_whole and len(self.positions) == self.source.data.shape[self.axis]

    @property
    def key(self) -> slice:
        start, stop, step = self.positions.start, self.positions.stop, self.positions.step
        return slice(start, None if stop < 0 else stop, step)

    @property
    def labels(self) -> Any:
        index = self.source.index(self.axis)
        return index if index is None or self.is_whole else index[self.key]

    def agrees_with(self, other: "Pick") -> bool:
        if (self.source, self.axis) == (other.source, other.axis):
            return self.positions == other.positions
        mine, theirs = self.labels, other.labels
        return mine is None or theirs is None or bool(mine.equals(theirs))


class Axis(NamedTuple):
    """Its `picks` are the labels that it has from each source. They agree."""

    name: Hashable = None
    picks: tuple[Pick, ...] = ()

    def with_length(self, length: int) -> "Axis":
        """A resized axis keeps only its name."""
        for pick in self.picks:
            if len(pick.positions) != length:
                return Axis(self.name, tuple(it for it in self.picks if len(it.positions) == length))
        return self


class Labels:
    """Of all the axes of an array. The `model` decides its kind and its name."""

    def __init__(self, sources: Sequence[LabelSource], axes: Sequence[Axis]) -> None:
        self.sources, self.axes = sources, axes
        self.names: list[Hashable] = list(map(_NAME, axes))
        self.model = sources[0] if len(sources) == 1 else max(sources, key=_WEIGHT)

    def with_axes(self, axes: Sequence[Axis]) -> "Labels":
        return Labels(self.sources, axes)

    def position_of(self, name: Hashable, owner: str) -> int:
        if (dim := self.model.dim_called(name)) not in self.names:
            raise ValueError(f"`axis` {name!r} is not a dimension of {owner}, which has {tuple(self.names)}")
        return self.names.index(dim)

    def wrap(self, data: Any) -> Any:
        return self.model.wrap(data, self)


def sources_of(labels: Iterable[Labels | None]) -> list[LabelSource]:
    return list({source: None for it in labels if it for source in it.sources})


def fitted(axes: Iterable[Axis], shape: Iterable[int]) -> list[Axis]:
    return list(map(Axis.with_length, axes, shape))


def merge(axes: Sequence[Axis]) -> Axis:
    """The axis on which these meet. Where their labels differ, only those that nothing has moved are kept."""
    known = [axis for axis in axes if axis.name is not None or axis.picks] or [Axis()]
    if known.count(known[0]) == len(known):
        return known[0]
    name, picks = known[0].name, list({pick: None for axis in known for pick in axis.picks})
    if _clash(picks):
        picks = [pick for axis in known if axis.name == name for pick in axis.picks if pick.is_whole]
        picks = [] if _clash(picks) else picks
    return Axis(name, tuple(picks))


def merge_equal(axes: Sequence[tuple[str, Axis]]) -> Axis:
    """For axes whose labels must agree. Each comes with the name of its argument.

    It is enough that they were cut from equal labels, as the two sides of a difference or a flip are.
    """
    if len(axes) == 1:
        return axes[0][1]
    picks: dict[Pick, Hashable] = {}  # With the names of their axes.
    first = None
    for argument, axis in axes:
        for pick in axis.picks:
            picks.setdefault(pick, axis.name)
            if (index := pick.source.index(pick.axis)) is None:
                continue
            if first is None:
                first, first_index, first_argument = pick, index, argument
            elif not (index.equals(first_index) or pick.agrees_with(first)):
                raise ValueError(
                    f"`{first_argument}` and `{argument}` have unequal labels along {picks[first]!r}; align "
                    "them, or pass `.to_numpy()` of one to pair their values by position"
                )
    if picks and all(map(_IS_WHOLE, picks)):  # They need not be compared again.
        return Axis(next(iter(picks.values())), tuple(picks))
    return merge([axis for _, axis in axes])


def merge_broadcast(operands: Sequence[tuple[str, Sequence[Axis]]]) -> list[Axis]:
    """`merge_equal` of each axis along which these arguments broadcast."""
    meetings: dict[int, list[tuple[str, Axis]]] = {}
    for argument, axes in operands:
        for from_end, axis in enumerate(axes, -len(axes)):
            meetings.setdefault(from_end, []).append((argument, axis))
    return list(map(merge_equal, map(meetings.__getitem__, sorted(meetings))))


def _clash(picks: list[Pick]) -> bool:
    indexed = next((pick for pick in picks[:-1] if pick.source.index(pick.axis) is not None), None)
    return any(not pick.agrees_with(indexed or picks[0]) for pick in picks[1:])
