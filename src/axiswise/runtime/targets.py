"""Finds the memory into which a kernel writes each result."""

from math import inf, prod
from typing import NamedTuple

import numpy as np

from axiswise.plan.overlap import overlap
from axiswise.runtime import outputs
from axiswise.runtime.binding import Binding
from axiswise.runtime.blocks import order_in_memory
from axiswise.runtime.call import in_place, own_places
from axiswise.runtime.kernel_call import storable_dtype
from axiswise.types import Array, DType, Shape


class Targets(NamedTuple):
    """`arrays` have their own axes last. `overwritten` are the operands that lose their old values."""

    outs: list[Array | None]
    arrays: list[Array]
    overwritten: frozenset[int]


def find_targets(binding: Binding, cores: list[Shape]) -> Targets:
    """Raises if an `out` does not suit its result."""
    call, trace = binding.call, binding.trace
    dtypes = [result.dtype for result in trace.results]
    outs: list[Array | None] = [None] * len(cores)
    if call.outs and trace.returns:
        shapes = [tuple(in_place(call.shape, core, call.axis)) for core in cores]
        outs = outputs.check_outputs(call.outs, list(zip(shapes, dtypes)))
    overwritten, targets = set(trace.writes), []
    for position, (out, core, dtype) in enumerate(zip(outs, cores, dtypes), len(binding.arrays)):
        stored = storable_dtype(out)
        target = None if out is None or stored is None else _view_of_out(binding, out.view(stored), core)
        if target is None:
            target = _new_result(binding, core, dtype if stored is None else stored)
        elif any(overlap(target, array) for array in binding.arrays):
            overwritten.add(position)
        targets.append(target)
    return Targets(outs, targets, frozenset(overwritten))


def _view_of_out(binding: Binding, out: Array, core: Shape) -> Array | None:
    """`out` with its fibers last, unless writing it would spoil an input.

    It may lie exactly over an input that is only read, since each fiber is read before its result is stored.
    """
    rank = len(core)
    view = np.moveaxis(out, own_places(binding.call.axis, rank), range(-rank, 0)) if core else out
    if rank > 1:
        if order_in_memory(view, rank) != tuple(range(rank)):
            return None
        view = view.reshape(*binding.call.shape, prod(core))
    place = binding.call.layout(view, bool(core)), view.ctypes.data
    for position, (array, layout) in enumerate(zip(binding.arrays, binding.layouts)):
        is_only_read = position < len(binding.inputs) and position not in binding.trace.writes
        if overlap(view, array) and not (is_only_read and (layout, array.ctypes.data) == place):
            return None
    return view


def _new_result(binding: Binding, core: Shape, dtype: DType) -> Array:
    """Its own axes are flattened into the last. In memory it follows the largest input, to stream with it."""
    shape = binding.call.shape
    model = max(binding.layouts[: len(binding.inputs)], key=lambda it: (sum(map(bool, it.strides)), it.rows))
    is_broadcast = any(length > 1 and not stride for length, stride in zip(shape, model.strides))
    strides = [inf if is_broadcast else stride or inf for stride in model.strides]
    if not core:
        return outputs.empty_in_order(shape, dtype, strides, binding.library)
    return outputs.empty_in_order(
        (*shape, prod(core)), dtype, [*strides, model.row_stride * (model.rows > 1)], binding.library
    )
