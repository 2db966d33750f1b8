"""Puts labelled operands' axes in one order, after which they broadcast by position as NumPy's do."""

import operator
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from axiswise.interop.labels import Axis, Labels
from axiswise.runtime.axes import checked_axis
from axiswise.runtime.call import Call
from axiswise.runtime.operands import shape_of


class LabelledOperand(NamedTuple):
    """A labelled argument. Its `data` is an array, a Dask array or an expression, with no labels."""

    data: Any
    labels: Labels

    @property
    def is_named(self) -> bool:
        return self.labels.model.broadcasts_by_name and None not in self.labels.names

    def arranged(self, order: Sequence[Hashable]) -> "LabelledOperand":
        """A view with these axes. Those that it lacks have length 1."""
        names = self.labels.names
        if names == list(order):
            return self
        data = self.data.transpose([names.index(name) for name in order if name in names])
        data = data[tuple(slice(None) if name in names else None for name in order)]
        axes = [self.labels.axes[names.index(name)] if name in names else Axis(name) for name in order]
        return LabelledOperand(data, self.labels.with_axes(axes))


def align(call: Call, operands: dict[int, LabelledOperand]) -> tuple[Call, dict[int, LabelledOperand]]:
    """The call with its axes as numbers, and the operands by their positions in it."""
    kinds = {(call.cores[position], *it.labels.names) for position, it in operands.items()}
    if len(kinds) > 1 and (named := {position: it for position, it in operands.items() if it.is_named}):
        call, named = _by_name(call, named)
        return call, operands | named
    return _numbered(call, operands), operands


def _broadcast_by_name(
    named: dict[int, LabelledOperand], cores: dict[int, int]
) -> dict[int, LabelledOperand]:
    """Dimensions come in the order in which they first appear. `cores` counts last axes that take no part."""
    parts = {}
    for key, operand in named.items():
        names = operand.labels.names
        count = len(names) - cores[key]
        parts[key] = names[:count], names[count:]
    order = list(dict.fromkeys(name for outer, _ in parts.values() for name in outer))
    return {
        key: named[key].arranged(order[min(map(order.index, outer), default=len(order)) :] + core)
        for key, (outer, core) in parts.items()
    }


def _by_name(call: Call, named: dict[int, LabelledOperand]) -> tuple[Call, dict[int, LabelledOperand]]:
    """Dimensions come in the order of the deepest operand, or in xarray's if nothing else counts on that."""
    ranked = sorted(named, key=lambda position: -len(named[position].labels.axes))
    is_positional = (
        any(call.cores)
        or call.axis is not None
        or any(shape_of(call.arguments[position]) for position in call.operands if position not in named)
    )
    sequence = list(ranked if is_positional else named)
    if call.axis is None:
        return call, _with_cores_last(call, {position: named[position] for position in sequence})
    dims = [_dim(axis, named[ranked[0]], call.name_of(ranked[0]), named) for axis in call.applied]
    shared = {*dims, *(name for it in named.values() if len(it.labels.axes) > 1 for name in it.labels.names)}
    for position, (data, labels) in named.items():
        if len(call.cores[position] or ()) == len(labels.names) == 1 and labels.names[0] not in shared:
            sequence.remove(position)  # Along a dimension of its own, it is the fiber of every call.
            if call.convention.result_cores is None:
                named[position] = LabelledOperand(data, labels.with_axes([Axis()]))
    order = list(dict.fromkeys(name for position in sequence for name in named[position].labels.names))
    lacking = [position for position in sequence if set(dims).isdisjoint(named[position].labels.names)]
    if call.convention.result_cores is None and not call.is_formula:  # These arrive as scalars.
        call = call._replace(cores=tuple(() if i in lacking else it for i, it in enumerate(call.cores)))
    for position in sequence:
        named[position] = _along(call, position, named[position], order, dims)
    return call.with_applied(list(map(order.index, dims))), named


def _numbered(call: Call, operands: dict[int, LabelledOperand]) -> Call:
    if not operands:
        return call
    position = max(operands, key=lambda position: len(operands[position].labels.axes))
    labels, name = operands[position].labels, f"`{call.name_of(position)}`"
    return call.with_applied(
        [it if hasattr(it, "__index__") else labels.position_of(it, name) for it in call.applied]
    )


def _dim(axis: Any, deepest: LabelledOperand, name: str, named: dict[int, LabelledOperand]) -> Hashable:
    if hasattr(axis, "__index__"):
        return deepest.labels.names[checked_axis(operator.index(axis), deepest.data, name)]
    owner = next((operand for operand in named.values() if axis in operand.labels.names), deepest)
    return owner.labels.names[owner.labels.position_of(axis, f"`{name}`")]


def _along(
    call: Call, position: int, operand: LabelledOperand, order: list[Hashable], dims: list[Hashable]
) -> LabelledOperand:
    name, names = call.name_of(position), operand.labels.names
    if call.is_formula:  # It treats the axis as any other that broadcasts.
        return operand.arranged(order)
    for dim in dims:
        if dim in names and not call.cores[position]:
            raise ValueError(f"`{name}` has the dimension {dim!r}, but the signature gives it no core")
        if dim not in names and call.cores[position]:
            raise ValueError(f"`{name}` needs the dimension {dim!r}, but has {tuple(names)}")
    if not call.cores[position]:
        return operand.arranged([other for other in order if other not in dims])
    is_shared = len(names) == len(dims) and () not in call.cores
    return operand.arranged([dim for dim in order if dim in dims or not is_shared])


def _with_cores_last(call: Call, named: dict[int, LabelledOperand]) -> dict[int, LabelledOperand]:
    """With no `axis`, a core is an operand's last axes, as in NumPy."""
    parts = {position: call.split(position, it.labels.names) for position, it in named.items()}
    outer_dims = {name for outer, _ in parts.values() for name in outer}
    dims: dict[str, Hashable] = {}
    for position, (_, core) in parts.items():
        for symbol, dim in zip(call.cores[position] or (), core):
            if dims.setdefault(symbol, dim) != dim or dim in outer_dims:
                raise ValueError(
                    f"the core of `{call.name_of(position)}` is its last dimension, {dim!r}, which is "
                    "not so for the other operands; pass `axis`"
                )
    return _broadcast_by_name(named, {position: len(core) for position, (_, core) in parts.items()})
