"""`apply_along_axis`: brings each fiber's stored values into a row, and runs the function on the rows."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, SupportsIndex, cast

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend.bundles import packed
from axiswise.frontend.values import INT
from axiswise.interop.tensors.device_array import on_host
from axiswise.runtime.axes import checked_axis, require_callable
from axiswise.runtime.binding import Binding
from axiswise.runtime.columns import Column
from axiswise.runtime.description import describe, stand_in
from axiswise.runtime.engine import RunResult, transfers_for
from axiswise.runtime.execution import execute
from axiswise.runtime.kernel_call import Input, KernelCall
from axiswise.runtime.traversal import Traversal
from axiswise.sparse.adapters import Adapter, required_adapter
from axiswise.sparse.calling import Typing, expectation, in_pieces, plain_call
from axiswise.sparse.checking import canonical
from axiswise.sparse.grouping import Fibers, fibers_along
from axiswise.sparse.results import new_tensor
from axiswise.sparse.rows import room_for, run_on_rows
from axiswise.types import Array, DType


def apply_along_axis(
    func1d: Callable[..., Any], axis: SupportsIndex, a: Any, *args: Any, indices: bool = False, **kwargs: Any
) -> Any:
    """Calls a function on the stored values of each fiber of a sparse tensor.

    Parameters
    ----------
    func1d
        Called as `func1d(values, *args, **kwargs)` for every fiber, empty ones too. The values come in index
        order. It returns a scalar, an array of its fiber's length, or a tuple of those.
    axis
        The one that fibers run along.
    a
        A sparse array of SciPy's, CuPy's, torch's or the package `sparse`.
    indices
        Whether the function also gets the values' positions along `axis`, as its second argument.
    *args, **kwargs
        These go whole to every call.

    Returns
    -------
    For a scalar, a dense array without `axis`. For an array, a sparse tensor with the class, format and
    pattern of `a`. For a tuple, a tuple of those.

    Examples
    --------
    >>> from scipy.sparse import csr_array
    >>> aw.sparse.apply_along_axis(len, 1, csr_array([[0, 2, 5], [0, 0, 0]]))
    array([2, 0])
    """
    require_callable(func1d, "func1d")
    adapter = required_adapter(a, "a", dense_call="apply_along_axis")
    axis = checked_axis(axis, a, "a")
    dtypes = [adapter.stored.values.dtype, *([INT] if indices else [])]
    inputs = [Input(stand_in((1, 1), dtype), "fiber") for dtype in dtypes]
    call = plain_call(func1d, inputs, args, kwargs, 1, expectation(of_values=False))
    rows = _Rows(call, adapter, axis)
    result = execute(rows, rows.compiled)
    return packed(result.arrays, result.bundle)


class _Rows(Traversal):
    """Each fiber's stored values, brought into a row. The call's inputs are stand-ins."""

    def __init__(self, call: KernelCall, adapter: Adapter, axis: int) -> None:
        self.adapter, self.axis = adapter, axis
        # Only a sparse result needs a pattern of its own, and the way back from the rows.
        self._is_pattern_free = self._has_origins = for_arrays = _may_return_arrays(call)
        self.stored = canonical(adapter.stored, adapter.name, copies_pattern=for_arrays)
        self.fibers = fibers_along(self.stored, axis, needs_origins=for_arrays)
        count = self.fibers.count
        arguments = [
            replace(it, array=stand_in((count, 1), it.array.dtype)) if type(it) is Input else it
            for it in call.arguments
        ]
        super().__init__(replace(call, arguments=arguments, shape=(count,), library=adapter.library))
        self.call.name_item = self.fibers.name

    def compiled(self) -> RunResult:
        return in_pieces(self.call, self._attempt)

    def _attempt(self, typing: Typing) -> RunResult:
        self._typing = typing
        self._results = [(result, room_for(result, self.fibers)) for result in typing.results]
        rooms = tuple(room for _, room in self._results)
        run = run_on_rows(typing, self.fibers, rooms, self, with_indices=len(self.call.inputs) > 1)
        if run.has_exits:
            return run
        self.transfers = transfers_for(self.call.library)
        tensors = [self.result(0, it.finish(), it) for it in self.kernels_columns([], run.notes)]
        return RunResult(tensors, typing.trace.bundle)

    def pieces(self, number: int, source: Input, positions: Array) -> Iterable[Any]:
        pointers = on_host(self.fibers.pointers)
        column = self.fibers.indices if number else self.fibers.values
        spans = map(slice, pointers[positions].tolist(), pointers[positions + 1].tolist())
        return (np.array(on_host(column[span]), source.array.dtype) for span in spans)

    def column(self, number: int) -> Column:
        column = _RaggedColumn(self.fibers, self._origins)
        column.transfers = self.transfers
        return column

    def _origins(self) -> Array | None:
        """Python may return arrays where the kernel could not."""
        fibers = (
            self.fibers if self._has_origins else fibers_along(self.stored, self.axis, needs_origins=True)
        )
        return cast(Array | None, on_host(fibers.origins))

    def watched(self, binding: Binding) -> Binding:
        return self._typing.binding

    def kernels_columns(self, columns: list[Column], notes: int) -> list[Column]:
        columns = []
        for result, (by_row, by_value) in self._results:
            column, taken = self.column(0), result.taken(notes)
            is_by_row = by_value is None or not any(form.is_array for form in taken)
            column.start_with(cast(Array, by_row if is_by_row else by_value), taken)
            column.has_arrays = not is_by_row
            columns.append(column)
        return columns

    def result(self, number: int, array: Array, column: Column) -> Any:
        return self._tensor(array) if column.has_arrays else self.adapter.dense(self.fibers.dense(array))

    def without_fibers(self) -> list[Any]:
        return [self.adapter.dense(self.fibers.dense(np.empty(0)))]

    def _tensor(self, values: Array) -> Any:
        """The first sparse result takes the pattern of `stored`, and each later one a copy."""
        own = self.stored
        if not self._is_pattern_free:
            own = canonical(own, self.adapter.name, copies_pattern=True)
        self._is_pattern_free = False
        return new_tensor(self.adapter, own.pattern, values)


def _may_return_arrays(call: KernelCall) -> bool:
    try:
        return any(it.core != () for it in describe(call).results)
    except Unsupported:
        return True


class _RaggedColumn(Column):
    """Has a value for each row until some row gives an array, and then one for each stored value."""

    def __init__(self, fibers: Fibers, origins: Callable[[], Array | None]) -> None:
        super().__init__((fibers.count,))
        self._fibers, self._origins = fibers, cache(origins)

    @cached_property
    def _pointers(self) -> Array:
        return cast(Array, on_host(self._fibers.pointers))

    def _counts(self, rows: Array) -> Array:
        return cast(Array, self._pointers[rows + 1] - self._pointers[rows])

    def put(self, positions: Array, values: Array, types: Collection[DType | type] = ()) -> None:
        """An empty array has no say in the dtype, since `[]` is float64."""
        for stored in set(self._counts(positions).tolist()) if values.ndim > 1 else ():
            if values.shape[1:] != (stored,):
                returned = " x ".join(map(str, values.shape[1:]))
                raise ValueError(f"`func1d` returned {returned} values for a fiber that stores {stored}")
        if values.size or not self._fibers.values.size:
            super().put(positions, values, types)

    def store(self, positions: Array, values: Array) -> None:
        array = self.array = self.on_host()
        if not self.has_arrays and values.ndim == 1:
            array[positions] = values
            return
        if not self.has_arrays:
            self.array, self.has_arrays = np.empty(self._fibers.values.shape, array.dtype), True
            self.store(np.arange(len(array)), array)
        counts, origins = self._counts(positions), self._origins()
        shifts = self._pointers[positions] - counts.cumsum() + counts
        places = np.arange(counts.sum()) + shifts.repeat(counts)
        spread = values.ravel() if values.ndim > 1 else values.repeat(counts)
        self.array[places if origins is None else origins[places]] = spread
