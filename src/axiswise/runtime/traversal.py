"""How the function of a call meets its operands in Python, and how its results are put together."""

from collections.abc import Iterable
from copy import copy, deepcopy
from typing import Any

import numpy as np

from axiswise.interop.containers import holder_of
from axiswise.interop.ndarrays import as_array, is_tensor
from axiswise.interop.tensors.device_array import is_on_gpu
from axiswise.runtime.binding import Binding
from axiswise.runtime.columns import Column
from axiswise.runtime.description import fits, wrong_core
from axiswise.runtime.kernel_call import Input, KernelCall
from axiswise.runtime.operands import overrides_numpy
from axiswise.runtime.python_views import for_python, read_only
from axiswise.runtime.transfers import Transfers
from axiswise.types import Array


class Traversal:
    """Visits dense arrays. A subclass reaches its operands in another way, as the sparse calls do."""

    transfers: Transfers | None = None  # The engine sets this for a call on a GPU.

    def __init__(self, call: KernelCall) -> None:
        self.call = call

    def whole(self, number: int, argument: Any) -> Any:
        """What the function gets as its argument `number`, which is the same in every call."""
        array = as_array(argument, "argument") if is_tensor(argument) else argument
        if self.transfers and is_on_gpu(array):
            if holder_of(type(argument)) == "torch":
                return argument.cpu()
            return np.broadcast_to(self.transfers.fetch(array), array.shape)
        return (
            deepcopy(argument) if number in self.call.private and isinstance(array, np.ndarray) else argument
        )

    def pieces(self, number: int, source: Input, positions: Array) -> Iterable[Any]:
        """What the function gets as its argument `number`, at each of the `positions` in C order."""
        array, outer = source.array, source.outer_shape
        array = array if is_on_gpu(array) else for_python(array)
        if not source.may_be_written:
            array = read_only(array)
        if not outer:  # Indexed below like any other.
            array, outer = array[None], (1,)
        index = np.unravel_index(positions, (1, *self.call.shape))[-len(outer) :]
        index = tuple(places * (length > 1) for places, length in zip(index, outer))
        is_element = source.kind in ("element", "python")
        pieces: Iterable[Any] = map(array.__getitem__, zip(*(places.tolist() for places in index)))
        if self.transfers and is_on_gpu(array):
            is_private = is_element or number in self.call.private
            pieces = map(self.transfers.fetch if is_private else self.transfers.lend, pieces)
        if not is_element:
            return map(copy, pieces) if number in self.call.private else pieces
        elements: Array = np.array(list(pieces)) if is_on_gpu(array) else array[index]
        return elements.tolist() if source.kind == "python" and not overrides_numpy(array) else elements

    def column(self, number: int) -> Column:
        """Where result `number` is joined, if no kernel has a part in it."""
        column = Column(self.call.shape)
        column.transfers = self.transfers
        return column

    def watched(self, binding: Binding) -> Binding:
        """The binding whose captures are the function's own, given the kernel's."""
        return binding

    def kernels_columns(self, columns: list[Column], notes: int) -> list[Column]:
        """Where the results are joined, given the kernel's own and what it has noted."""
        return columns

    def result(self, number: int, array: Array, column: Column) -> Any:
        """Result `number` as the call gives it, from the finished `array` of its column."""
        call = self.call
        lengths = call.prescribed[number] if call.prescribed else column.core
        if lengths and not column.core and None not in lengths:
            array = np.broadcast_to(array[(..., *(None for _ in lengths))], array.shape + lengths).copy()
        core = array.shape[len(call.shape) :]
        if not fits(core, lengths):
            raise wrong_core(core, lengths)
        return call.with_core_in_place(array, core)

    def without_fibers(self) -> list[Array]:
        call = self.call
        count = call.expectation.count or 1
        cores = [tuple(n or 0 for n in lengths) for lengths in call.prescribed] or [()] * count
        dtypes = call.expectation.dtypes or [None] * count
        return [call.with_core_in_place(np.empty(call.shape + it, to), it) for it, to in zip(cores, dtypes)]
