"""A call on labelled arrays is the same call on their data, whose results then get the labels."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from axiswise.containers.alignment import LabelledOperand, align
from axiswise.containers.chunked import describe_blocks
from axiswise.containers.naming import new_axes
from axiswise.containers.wrapping import operand_of, with_labels
from axiswise.errors import Unsupported
from axiswise.frontend.bundles import bundle_of, packed, parts_of
from axiswise.interop.containers import is_dask
from axiswise.interop.labels import (
    Axis,
    Labels,
    LabelSource,
    fitted,
    merge_broadcast,
    merge_equal,
    sources_of,
)
from axiswise.interop.sources import source_of
from axiswise.runtime.call import FIBER, Call
from axiswise.runtime.description import has_length_of
from axiswise.runtime.operands import shape_of


def without_labels(call: Call, then: Callable[[Call], Any]) -> Any:
    """What goes whole to the function stays as it is."""
    mapped = {position: it for position in call.operands if (it := operand_of(call.arguments[position]))}
    labels_results = bool(mapped) and not _has_deeper_bare(call, mapped)
    if labels_results or call.axis is None:
        bare, mapped = align(call, mapped)
    else:
        bare = call._replace(axis=_number(call))
    arguments = [mapped[i].data if i in mapped else value for i, value in enumerate(call.arguments)]
    private = tuple(i for i, it in mapped.items() if it.labels.model.is_private and not call.is_formula)
    bare = bare._replace(arguments=arguments, private=private, listed=set() if mapped else None)
    frame = Frame(bare, mapped, call.axis)
    outs = [] if call.out is None else [Out(out, frame, number) for number, out in enumerate(call.outs)]
    result = then(bare.with_outs([out.target for out in outs]) if outs else bare)
    parts = list(parts_of(result))
    if labels_results and call.new_dim is not None:
        frame.choose_new([part.shape for part in parts])
    for number, part in enumerate(parts):
        if number < len(outs) and outs[number].given is not None:
            parts[number] = outs[number].delivered()
        elif labels_results:
            parts[number] = with_labels(part, frame.labels(number, part.shape))
    return packed(parts, bundle_of(result))


def _has_deeper_bare(call: Call, mapped: dict[int, LabelledOperand]) -> bool:
    """Then that operand decides what the axes mean, and the result's kind."""
    ranks = [len(shape_of(call.arguments[i])) for i in call.operands if i not in mapped]
    return bool(ranks) and max(ranks) > max(len(operand.labels.axes) for operand in mapped.values())


def _number(call: Call) -> Any:
    if not all(hasattr(axis, "__index__") for axis in call.applied):
        raise TypeError(
            f"`axis` must be an integer, not {call.axis!r}, since the deepest operand has no names"
        )
    return call.axis


def keeps_axis(call: Call, number: int, positions: Sequence[int], axis: int = -1) -> bool:
    """Whether a result that is as long as the pieces at these `positions` lies along their `axis`."""
    if call.is_formula:
        return True
    if call.listed and number in call.listed:
        return False
    try:
        binding = describe_blocks(call).binding
    except Unsupported:
        return True
    if not binding.trace.returns or number >= len(binding.trace.results):
        return True
    return number not in binding.trace.listed and has_length_of(binding, number, positions, axis)


def _check_whole(call: Call, position: int, axis: Axis) -> None:
    """A labelled argument that goes whole to the function must agree with the fibers, if it lies along them.

    A Series does if it is as long, unless its labels are other words, such as the names of parameters.
    """
    if not (axis.picks and (source := source_of(call.arguments[position]))):
        return
    labels, theirs = source.labels(), axis.picks[0].labels
    own = labels.axes[labels.names.index(axis.name)] if axis.name in labels.names else Axis()
    if not source.broadcasts_by_name:
        index = source.index(0)
        is_along = theirs is not None and source.data.shape == theirs.shape
        is_along = is_along and (index.inferred_type != "string" or index.isin(theirs).any())
        own = labels.axes[0] if is_along else Axis()
    merge_equal([(call.name_of(call.operands[0]), axis), (call.name_of(position), own)])


class Frame:
    """The labels of a call's axes. Making it checks that the operands agree on them."""

    def __init__(self, call: Call, operands: dict[int, LabelledOperand], axis: Any) -> None:
        self.call, self.sources = call, sources_of([it.labels for it in operands.values()])
        self.outer: list[Axis] = []
        self.cores: dict[str, Axis] = {}
        self.axis_name = None if hasattr(axis, "__index__") else axis
        self._fibers = [i for i, it in operands.items() if call.cores[i] and set(it.labels.names) != {None}]
        self._has_pieces = bool(call.groups or call.windows)  # Their axis comes before any new one.
        self._new: list[int] = []  # The results whose own axes `new_dim` describes.
        if operands:
            self._merge(operands)

    def _merge(self, operands: dict[int, LabelledOperand]) -> None:
        call = self.call
        outers: list[tuple[str, Sequence[Axis]]] = []
        cores: dict[str, list[tuple[str, Axis]]] = {}
        positions = call.operands
        if len(operands) > 1:  # The first names the axes.
            positions.sort(
                key=lambda i: operands[i].labels.model.weight if i in operands else (), reverse=True
            )
        for position in positions:
            name, operand = call.name_of(position), operands.get(position)
            axes = operand.labels.axes if operand else [Axis()] * len(shape_of(call.arguments[position]))
            outer, core = call.split(position, axes)
            outers.append((name, outer))
            for symbol, axis in zip(call.cores[position] or (), core):
                cores.setdefault(symbol, []).append((name, axis))
        self.outer = merge_broadcast(outers)
        self.cores = {symbol: merge_equal(meeting) for symbol, meeting in cores.items()}
        for position in set(range(len(call.arguments))).difference(positions):
            for axis in self.cores.values():
                _check_whole(call, position, axis)

    def own_axes(self, number: int, count: int) -> list[Axis]:
        """Those of a result that come from the function."""
        declared, groups = self.call.convention.result_cores, self.call.groups
        if groups and number in (self.call.listed or ()):
            return [self._model.new_axis(groups.name, len(groups.labels), groups.labels, groups.attrs)]
        if groups:
            return [self.cores[FIBER[0]]]
        if self.call.windows and count:
            axis, step = self.cores[FIBER[0]], self.call.windows.step
            return [Axis(axis.name, tuple(it.sliced(0, step, len(it.positions)) for it in axis.picks))]
        if declared is None and count and count == len(self.cores):
            return [
                axis if not axis.picks or keeps_axis(self.call, number, self._fibers, i) else Axis(axis.name)
                for i, axis in enumerate(self.cores.values(), -count)
            ]
        if declared is None:
            return [Axis()] * count
        symbols = declared[number] if number < len(declared) else ()
        return [self.cores.get(symbol, Axis(self.axis_name or symbol)) for symbol in symbols]

    def choose_new(self, shapes: Sequence[Sequence[int]]) -> None:
        """Those that do not lie along the fibers' axis, or else all that have axes of their own."""
        cores = {i: core for i, shape in enumerate(shapes) if (core := self._core_of(shape))}
        if not cores:
            raise ValueError("`new_dim` names a new axis, but the function returns no array")
        own = {i: fitted(self.own_axes(i, len(it)), it) for i, it in cores.items() if not self._has_pieces}
        self._new = [i for i, axes in own.items() if not all(it.picks for it in axes)] or list(cores)

    def _core_of(self, shape: Sequence[int]) -> list[int]:
        return list(self.call.own_part(shape, len(self.outer)))[self._has_pieces :]

    def labels(self, number: int, shape: Sequence[int]) -> Labels:
        if number in self._new:
            own = self.own_axes(number, 1) if self._has_pieces else []
            own += new_axes(self.call.new_dim, self._core_of(shape), self._model, self.outer + own)
        else:
            own = self.own_axes(number, len(shape) - len(self.outer))
        axes = self.call.joined(self.outer, own)
        axes = [Axis()] * (len(shape) - len(axes)) + axes  # A ufunc's `out` may have more.
        sources = dict.fromkeys([*self.sources, *(pick.source for axis in own for pick in axis.picks)])
        return Labels(list(sources), fitted(axes, shape))

    @property
    def _model(self) -> LabelSource:
        return Labels(self.sources, ()).model


class Out:
    """One array of `out`. The call writes into `target`, which is its memory wherever that can be had."""

    def __init__(self, given: Any, frame: Frame, number: int) -> None:
        self.given = self.target = given
        self.operand = self.arranged = operand_of(given)
        if self.operand is None:
            return
        self.arranged = _lined_up(self.operand, frame, number) if frame.sources else self.operand
        self.target = self.arranged.data
        if self.operand.labels.model.is_private and isinstance(self.target, np.ndarray):
            self.target = np.empty_like(self.target)

    def delivered(self) -> Any:
        if self.operand and self.arranged:
            if is_dask(self.target) and self.arranged is not self.operand:  # Dask has no views.
                self.operand.labels.model.assign(self.arranged.arranged(self.operand.labels.names).data)
            elif self.target is not self.arranged.data:
                self.operand.labels.model.assign(self.target)
        return self.given


def _lined_up(out: LabelledOperand, frame: Frame, number: int) -> LabelledOperand:
    expected = frame.labels(number, out.data.shape)
    if out.is_named and expected.model.broadcasts_by_name and None not in expected.names:
        if set(expected.names) != set(out.labels.names):
            has, needs = tuple(out.labels.names), tuple(expected.names)
            raise ValueError(f"`out` has the dimensions {has}, but the result has {needs}")
        out = out.arranged(expected.names)
    for axis, own in zip(frame.labels(number, out.data.shape).axes, out.labels.axes):
        merge_equal([("the result", axis), ("out", own)])
    return out
