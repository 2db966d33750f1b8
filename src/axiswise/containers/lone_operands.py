"""The quick way for a function of fibers whose only operand has labels.

There is nothing to line it up with. That matters even at 100 MB: the kernel sweeps the interpreter out of the
processor's caches, after which the general way takes several times as long as usual.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.containers.detection import any_container
from axiswise.containers.labelled import keeps_axis
from axiswise.frontend.bundles import bundle_of, packed, parts_of
from axiswise.interop.labels import Axis, Labels
from axiswise.interop.sources import source_of
from axiswise.runtime.call import FIBER, Call
from axiswise.runtime.operands import has_expression
from axiswise.types import Array


def on_lone_operand(call: Call, then: Callable[[Call], Any]) -> Any:
    """The call's results, or `NotImplemented` if it is of another kind."""
    first, *others = call.arguments or [None]
    if (
        call.out is not None
        or call.new_dim is not None
        or call.groups
        or call.cores[:1] != (FIBER,)
        or any(call.cores[1:])
    ):
        return NotImplemented
    if call.windows or any_container(*others) or has_expression(*others):
        return NotImplemented
    if not (source := source_of(first)) or type(source.data) is not np.ndarray:
        return NotImplemented
    labels, axis = source.labels(), call.axis
    if not hasattr(axis, "__index__"):
        axis = labels.position_of(axis, f"`{call.name_of(0)}`")
    private = (0,) if source.is_private else ()
    call = call._replace(arguments=(source.data, *others), axis=axis, private=private, listed=set())
    value = then(call)
    parts = [_labelled(call, labels, *it) for it in enumerate(parts_of(value))]
    return packed(parts, bundle_of(value))


def _labelled(call: Call, labels: Labels, number: int, result: Array) -> Any:
    axes = list(labels.axes)
    axis, count = operator.index(call.axis) % len(axes), result.ndim - len(axes) + 1
    axes[axis : axis + 1] = [axes[axis].with_length(result.shape[axis])] if count == 1 else [Axis()] * count
    if count == 1 and axes[axis].picks and not keeps_axis(call, number, [0]):
        axes[axis] = Axis(axes[axis].name)
    return labels.with_axes(axes).wrap(result)
