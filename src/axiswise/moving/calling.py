"""What moving windows and neighbourhoods share: each is a fiber, which reads its part of a whole array.

The kernel's own inputs only say where the window is. Neighbouring windows are neighbouring lanes, whose loads
from the whole array the back end makes plain ones.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from axiswise.frontend.calls import Inliner
from axiswise.frontend.masked import MASKED_VALUE
from axiswise.frontend.primitives import as_primitive
from axiswise.frontend.registry import unchecked
from axiswise.frontend.sites import Cause
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Array as Symbolic
from axiswise.frontend.values import Scalar, Static, Tuple, Value, python_int
from axiswise.interop.ndarrays import is_plain
from axiswise.interop.tensors.array_library import ArrayLibrary
from axiswise.ir import nodes as ir
from axiswise.ragged import memory
from axiswise.ragged.pieces import index_type
from axiswise.runtime import explain, masks
from axiswise.runtime.binding import Binding
from axiswise.runtime.call import Call
from axiswise.runtime.description import stand_in
from axiswise.runtime.kernel_call import Input, KernelCall
from axiswise.runtime.masks import has_masked_values
from axiswise.runtime.named_kernels import named_kernel
from axiswise.runtime.traversal import Traversal
from axiswise.types import Array, Shape

_MOST_IN_MEMORY = 1 << 16  # Coordinates along an axis. A call that counts them instead cannot be prepared.


class WindowTraversal(Traversal):
    """`arrays` have the windows' axes last, and there is a window at each of their `places`.

    A subclass has a `kernel(t, setting, function, *inputs, **params)`, and a method `window` for Python.
    """

    kernel: Callable[..., Any]

    def __init__(
        self,
        call: Call,
        arrays: Sequence[Array],
        places: Sequence[range],
        on_window: Callable[..., Any],
        width: int,
        library: ArrayLibrary | None,
    ) -> None:
        assert call.convention.expectation
        self.function, self.arrays, self.places = call.function, arrays, places
        self.params = call.arguments[len(arrays) :]
        shape = tuple(map(len, places))
        inputs = [Input(stand_in((*shape, width), it.dtype), "fiber", False) for it in arrays]
        on_window.__name__ = explain.name_of(call.function)
        arguments, wanted = (*inputs, *self.params), call.convention.expectation
        super().__init__(KernelCall(on_window, arguments, call.keywords, shape, 0, wanted, library=library))
        self.call.item = "window"
        self.call.name_item = lambda position: f"window {self.index_of(position)}"
        self._whole: list[Array] = []

    def index_of(self, position: int) -> tuple[int, ...]:
        return tuple(map(int, np.unravel_index(position, self.call.shape)))

    def window(self, array: Array, place: Shape) -> Any:
        raise NotImplementedError

    def pieces(self, number: int, source: Input, positions: Array) -> Iterable[Any]:
        index = zip(*(it.tolist() for it in np.unravel_index(positions, self.call.shape)))
        return (
            self.window(self.arrays[number], tuple(map(range.__getitem__, self.places, it))) for it in index
        )

    def coordinate(self, axis: int) -> Input:
        """It broadcasts to each window's place along the axis."""
        kind = index_type(max(it.stop for it in self.places))
        places, like = self.places[axis], self.arrays[0]
        shape = (len(places), *[1] * (len(self.places) - 1 - axis))
        if places.stop > _MOST_IN_MEMORY and len(places) > 1 and not memory.is_for_cuda(like):
            return Input(stand_in(shape, kind), "element", numbers=places)
        line = memory.numbers(places.stop, kind, like)[places.start :: places.step]
        return Input(line[(..., *[None] * (len(shape) - 1))], "element")

    def for_kernel(self, shape: Shape, setting: tuple[Any, ...], coordinates: Sequence[Input]) -> KernelCall:
        """The kernel's `setting` starts with the arrays in this `shape`, their masks and their kinds of mask.

        Its first inputs are an element of each array, so that the results are laid out as those are.
        """
        call, picked = self.call, tuple(slice(it.start, it.stop, it.step) for it in self.places)
        inputs = masks.on_data(replace(call, arguments=[Input(it, "element") for it in self.arrays])).inputs
        wholes = [np.broadcast_to(it.array, shape) if is_plain(it.array) else it.array for it in inputs]
        flags = [np.broadcast_to(np.ma.getmask(it), shape) for it in self.arrays if has_masked_values(it)]
        elements = [Input(it[picked] if is_plain(it) else it, "element") for it in wholes]
        self._whole = [*wholes, *flags]
        setting = tuple(wholes), tuple(flags), tuple(it.mask for it in inputs), *setting
        arguments = (setting, self.function, *elements, *coordinates)
        kernel = named_kernel(self.kernel, self.function)
        return replace(call, function=kernel, arguments=(*arguments, *self.params))

    def watched(self, binding: Binding) -> Binding:
        """Without the whole arrays, of which Python gets only copies."""
        own = {
            number for number, it in enumerate(binding.objects) if any(it is array for array in self._whole)
        }
        watched = copy(binding)
        watched.trace = replace(binding.trace, watched=binding.trace.watched - own)
        watched.captured = [it for it in binding.captured if it[1] not in own]
        return watched


def require_real(value: Any) -> float:
    """As C code takes a Python object for a double. Unlike `float`, it reads no string."""
    return math.ldexp(value, 0)


@as_primitive
def in_memory(t: Tracer, array: Symbolic) -> Value:
    """A whole array as one line, to be read `unchecked`, and the steps along that for each of its axes."""
    line = replace(array, shape=(ir.ZERO,), strides=(ir.ONE,))
    return Tuple((line, Tuple(tuple(map(python_int, array.strides)))))


@unchecked
def offset_of(index: Sequence[Any], strides: Sequence[int]) -> int:
    offset = 0
    for coordinate, stride in zip(index, strides):
        offset += int(coordinate) * stride
    return offset


def unless_masked(
    t: Inliner, windows: Sequence[Symbolic], flags: Sequence[Value], kinds: Tuple
) -> list[Value]:
    """The windows as the function gets them. One with any of its `flags` set exits."""
    for window in flags:
        is_masked = t.invoke(np.any, window)
        assert isinstance(is_masked, Scalar)
        t.exit_if(is_masked.value, Cause.UNSUPPORTED, *MASKED_VALUE)
    names = [it.object for it in kinds.items if isinstance(it, Static)]
    t.has_masks = any(names)
    return [replace(it, mask=name or "plain" * t.has_masks) for it, name in zip(windows, names, strict=True)]
