"""Applies a function to the groups along an axis. Each group of each fiber is a row."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend.bundles import packed
from axiswise.frontend.interface import Expectation
from axiswise.interop.ndarrays import is_masked_array, is_plain
from axiswise.interop.tensors.device_array import is_on_gpu
from axiswise.ragged import memory
from axiswise.ragged.calling import Typing
from axiswise.ragged.rows import Rows
from axiswise.ragged.traversal import RowTraversal
from axiswise.runtime import engine, masks
from axiswise.runtime.binding import Binding
from axiswise.runtime.call import Call, in_place
from axiswise.runtime.columns import Column
from axiswise.runtime.description import (
    Description,
    ResultType,
    has_length_of,
    needs_length_of,
    result_types,
    stand_in,
)
from axiswise.runtime.engine import RunResult
from axiswise.runtime.execution import execute
from axiswise.runtime.exporting import exported, library_among
from axiswise.runtime.kernel_call import Input, KernelCall
from axiswise.runtime.lining_up import line_up
from axiswise.types import OBJECT, Array, DType, promoted


@dataclass(eq=False)
class Groups:
    """The `name` of their axis, the fields of `labels.Sorted`, and the attributes of xarray's labels."""

    name: Hashable
    labels: Any
    order: Array
    pointers: Array
    attrs: Any = None

    @property
    def count(self) -> int:
        return len(self.pointers) - 1

    def apply(self, call: Call) -> Any:
        traversal = _GroupTraversal(self, call, self._checked(call, line_up(call)))
        result = execute(traversal, traversal.compiled)
        return packed([exported(it, traversal.call.library) for it in result.arrays], result.bundle)

    def promised(self, call: Call, description: Description) -> list[ResultType]:
        self._checked(call, description.binding.call)
        types = []
        for number, result in enumerate(description.binding.trace.results):
            dtype, core, _ = description.results[number]
            if result.is_scalar or call.new_dim is not None:
                _note_by_group(call, number)
                types.append(ResultType(dtype, None if core is None else (self.count, *core)))
            else:
                self.refuse_guess(call, description.binding, number)
                types.append(ResultType(_with_gaps(dtype) if self.pointers[0] else dtype, self.order.shape))
        return types

    def refuse_guess(self, call: Call, binding: Binding, number: int) -> None:
        """For a result that would take its values' labels, if it is only by chance as long as each group."""
        if call.listed is None:
            return
        sizes, slots = np.diff(self.pointers), range(len(binding.inputs))
        is_alike = len(sizes) and (sizes == sizes[0]).all()
        if is_alike and not (has_length_of(binding, number, slots, -1) or needs_length_of(binding, slots)):
            raise ValueError("`func` returns an array of a fixed length; for a new axis, pass `new_dim`")

    def _checked(self, call: Call, lined_up: KernelCall) -> KernelCall:
        for position, source in enumerate(lined_up.inputs):
            if source.kind != "fiber":
                raise ValueError(f"`{call.name_of(position)}` lacks the dimension that `by` lies along")
            if source.array.shape[-1] != len(self.order):
                raise ValueError(
                    f"`by` has {len(self.order)} labels, but `{call.name_of(position)}` has "
                    f"{source.array.shape[-1]} values along axis {call.axis}; pass one label for each"
                )
        return lined_up


def _note_by_group(call: Call, number: int) -> None:
    if call.listed is not None:
        call.listed.add(number)


def _with_gaps(dtype: DType) -> DType:
    """A dtype that also holds NaN, or NaT."""
    return dtype if dtype.kind in "mM" else OBJECT if dtype.kind in "SUT" else promoted([dtype, float])


class _GroupTraversal(RowTraversal):
    wrong_length = "`func` returned {} values for a group of {}; for a new axis, pass `new_dim`"

    def __init__(self, groups: Groups, given: Call, call: KernelCall) -> None:
        self._groups, self._given, self._outer = groups, given, call.shape
        self._binding: Binding | None = None
        self._arrays = [source.array for source in call.inputs]
        self.has_gaps = bool(groups.pointers[0])
        bare, shape = masks.on_data(call), (*call.shape, groups.count)
        first = int(np.diff(groups.pointers[:2]).sum())  # Its length may decide that of a new axis.
        arguments = [
            replace(it, array=stand_in((*shape, first), it.array.dtype)) if type(it) is Input else it
            for it in bare.arguments
        ]
        library, private = library_among(*self._arrays), tuple(range(len(self._arrays)))
        on_rows = replace(
            call, arguments=arguments, shape=shape, library=library, private=private, listed=None
        )
        on_rows.item, on_rows.name_item = "group", self._name

        def stretched(array: Array) -> Array:
            whole = (*call.shape, len(groups.order))
            if array.shape == whole and is_plain(array):
                return array
            return np.broadcast_to(array, whole) if is_plain(array) else stand_in(whole, array.dtype)

        columns = tuple(stretched(source.array) for source in bare.inputs)
        like = next(filter(is_on_gpu, columns), groups.order)
        order, pointers = memory.placed(groups.order, like), memory.placed(groups.pointers, like)
        set_masks = [np.ma.getmaskarray(it) for it in self._arrays if masks.has_masked_values(it)]
        super().__init__(on_rows, Rows(pointers, columns, order, order, tuple(map(stretched, set_masks))))

    def _name(self, position: int) -> str:
        *index, group = map(int, np.unravel_index(position, self.call.shape))
        label = self._groups.labels[group]
        name = f"group {str(label)!r}" if isinstance(label, str) else f"group {label}"
        return f"fiber {tuple(index)}, {name}" if index else name

    def compiled(self) -> RunResult:
        for array in self._arrays:
            if not is_plain(np.ma.getdata(array) if is_masked_array(array) else array):
                raise Unsupported(f"a call on a {type(array).__name__}", "pass its bare numbers")
        return super().compiled()

    def widths(self, typing: Typing) -> list[int | None]:
        self._binding = typing.binding
        if self.call.expectation.is_ragged:
            return super().widths(typing)
        cores = [it.core for it in result_types(typing.binding)]
        if None in cores:
            raise Unsupported("a new axis whose length depends on the data")
        return [core[0] if core else None for core in cores]

    def in_python(self, number: int) -> Array:
        return self._arrays[number]

    def origins(self) -> Array:
        return self._groups.order

    def result(self, number: int, array: Array, column: Column) -> Any:
        if any(map(is_masked_array, self._arrays)):
            array = np.ma.MaskedArray(array, shrink=False)
        if column.core or not column.has_arrays:
            _note_by_group(self._given, number)
        else:
            if self._binding and number < len(self._binding.trace.results):
                self._groups.refuse_guess(self._given, self._binding, number)
            array = self._gaps_filled(array) if self.has_gaps else array
        rank = len(self._outer)
        return array.transpose(in_place(range(rank), range(rank, array.ndim), self.call.axis))

    def _gaps_filled(self, array: Array) -> Array:
        gaps, dtype = self._groups.order[: self._groups.pointers[0]], _with_gaps(array.dtype)
        missing: Any = np.array("NaT" if dtype.kind in "mM" else np.nan, dtype)
        if not is_on_gpu(array):
            array = array if array.dtype == dtype else array.astype(dtype)
            array[..., gaps] = np.ma.masked if is_masked_array(array) else missing[()]
            return array
        is_gap = np.zeros(array.shape[-1], bool)
        is_gap[gaps] = True
        inputs = [Input(it, "element") for it in (is_gap, missing, memory.cast(array, dtype))]
        return engine.run(KernelCall(np.where, inputs, (), array.shape, 0, Expectation("results"))).arrays[0]

    def without_fibers(self) -> list[Any]:
        return [self.result(0, np.empty(self.call.shape), self.column(0))]
