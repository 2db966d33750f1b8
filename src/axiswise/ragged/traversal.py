"""Runs a function on rows: in the kernel that suits them, and in Python where they exit."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import cache, cached_property, reduce
from operator import or_
from typing import Any, cast

import numpy as np

from axiswise.frontend.interface import Result
from axiswise.interop.tensors.array_library import library_of
from axiswise.interop.tensors.device_array import is_on_gpu, on_host
from axiswise.ragged import memory, pieces
from axiswise.ragged.calling import Typing, in_pieces
from axiswise.ragged.rows import ROW_COST, Room, Rows, apply_to_fiber, apply_to_piece, bands, gather
from axiswise.runtime import engine
from axiswise.runtime.binding import Binding
from axiswise.runtime.columns import Column
from axiswise.runtime.engine import FibersExited, RunResult, transfers_for
from axiswise.runtime.kernel_call import Input, KernelCall
from axiswise.runtime.outputs import empty_in_order
from axiswise.runtime.python_views import for_python
from axiswise.runtime.traversal import Traversal
from axiswise.types import Array, DType, native

# With so many fibers, each lane or thread takes one. Fewer are cut into pieces, to give all threads work.
_MANY_FIBERS, _MANY_FIBERS_ON_CUDA = 16, 2048


class RowTraversal(Traversal):
    """The call has a fiber for each row, and stand-ins for its inputs, which come first."""

    wrong_length: str  # The message for an array that is not as long as its row.
    has_gaps = False  # Whether some positions are in no row.

    def __init__(self, call: KernelCall, rows: Rows) -> None:
        super().__init__(call)
        self.rows = rows
        self._rooms: tuple[Room, ...] = ()

    def compiled(self) -> RunResult:
        return in_pieces(self.call, self._attempt)

    def widths(self, typing: Typing) -> list[int | None]:
        """For each result, the length that its arrays have in every row, if they are not that row's."""
        return [None] * len(typing.results)

    def _attempt(self, typing: Typing) -> RunResult:
        """A piece or a fiber cannot go on after an exit. Then all starts again with a piece for each row."""
        rows, self._typing, self._rooms = self.rows, typing, ()
        wanted = tuple(map(_dtypes_for, typing.results, self.widths(typing)))
        with suppress(FibersExited):
            is_for_cuda = memory.is_for_cuda(rows.like)
            if rows.fibers >= (_MANY_FIBERS_ON_CUDA if is_for_cuda else _MANY_FIBERS) and not rows.masks:
                return self._finished(self._run_on_fibers(wanted))
            self._rooms = tuple(map(self._room_for, wanted))
            if is_for_cuda:
                notes = (self._run(rows.count, None, *band).notes for band in bands(rows.pointers))
                return self._finished(reduce(or_, notes, 0))
            count = pieces.count_pieces(rows.length + ROW_COST * rows.count, pieces.LONGEST_PIECE)
            return self._finished(self._run(count, pieces.LONGEST_PIECE, 0, rows.length).notes)
        self._rooms = self._rooms or tuple(map(self._room_for, wanted))
        run = self._run(rows.count, None, 0, rows.length, self)
        return run if run.has_exits else self._finished(run.notes)

    def _room_for(self, dtypes: Room) -> Room:
        rows, (by_row, by_value, width) = self.rows, dtypes

        def new(length: int, dtype: DType | None) -> Array | None:
            shape, like = (*rows.outer, length), rows.like
            return None if dtype is None else empty_in_order(shape, dtype, like.strides, library_of(like))

        room = Room(
            new(rows.count * (1 if width is None else width), by_row), new(rows.length, by_value), width
        )
        if self.has_gaps and by_value is not None:
            engine.copy(room.by_value, np.zeros((), by_value))
        return room

    @property
    def _dtypes(self) -> tuple[DType, ...]:
        return tuple(native(source.array.dtype) for source in self.call.inputs)

    def _run(
        self, in_fiber: int, size: int | None, fewest: int, most: int, items: Traversal | None = None
    ) -> RunResult:
        rows = self.rows
        reading = rows.pointers, rows.columns, self._dtypes, rows.masks, rows.sources, rows.origins
        arguments = in_fiber, size, fewest, most, *reading, self._rooms
        return self._typing.run(apply_to_piece, in_fiber * rows.fibers, rows.like, *arguments, items=items)

    def _run_on_fibers(self, wanted: tuple[Room, ...]) -> int:
        rows = self.rows
        lines = [Input(column, "fiber", may_be_written=False) for column in rows.columns]
        most = int(np.diff(self._pointers).max(initial=0))
        arguments = most, rows.pointers, self._dtypes, rows.sources, rows.origins, wanted, *lines
        run = self._typing.run_on_inputs(apply_to_fiber, rows.outer, arguments)
        made = iter(run.arrays)
        self._rooms = tuple(
            Room._make([*(None if dtype is None else next(made) for dtype in dtypes), width])
            for *dtypes, width in wanted
        )
        return run.notes

    def _finished(self, notes: int) -> RunResult:
        self.transfers = transfers_for(self.call.library)
        columns = enumerate(self.kernels_columns([], notes))
        return RunResult([self.result(i, it.finish(), it) for i, it in columns], self._typing.trace.bundle)

    def pieces(self, number: int, source: Input, positions: Array) -> Iterable[Any]:
        column, (*index, rows) = self.in_python(number), np.unravel_index(positions, self.call.shape)
        spans = map(slice, self._pointers[rows].tolist(), self._pointers[rows + 1].tolist())
        lengths = column.shape[:-1]
        places = [(it * (n > 1)).tolist() for it, n in zip(index[len(index) - len(lengths) :], lengths)]
        return (self._row(column[(*at, ...)], span, source.array.dtype) for span, *at in zip(spans, *places))

    def in_python(self, number: int) -> Array:
        """The array from which Python gets its rows. It broadcasts against the columns."""
        return self.rows.columns[number]

    @cached_property
    def _pointers(self) -> Array:
        return cast(Array, on_host(self.rows.pointers))

    def _row(self, line: Array, span: slice, dtype: DType) -> Any:
        if (sources := self.rows.sources) is None:
            return np.array(on_host(line[span]), dtype)
        if not is_on_gpu(line):
            return for_python(line)[on_host(sources[span])]
        row = memory.empty((span.stop - span.start,), native(dtype), line)
        pieces.run_over(gather, row, line, sources[span], row)
        return on_host(row)

    def column(self, number: int) -> Column:
        column = _RaggedColumn(self) if self.call.expectation.is_ragged else Column(self.call.shape)
        column.transfers = self.transfers
        return column

    def origins(self) -> Array | None:
        """On the host."""
        return cast(Array | None, on_host(self.rows.origins))

    def watched(self, binding: Binding) -> Binding:
        return self._typing.binding

    def kernels_columns(self, columns: list[Column], notes: int) -> list[Column]:
        columns = []
        for result, (by_row, by_value, width) in zip(self._typing.results, self._rooms):
            column, taken = self.column(0), result.taken(notes)
            if width is not None:
                column.start_with(by_row.reshape(*self.call.shape, width), taken)
            else:
                is_by_row = by_value is None or not any(form.is_array for form in taken)
                column.start_with(by_row if is_by_row else by_value, taken)
                column.has_arrays = not is_by_row
            columns.append(column)
        return columns


def _dtypes_for(result: Result, width: int | None) -> Room:
    """The dtype of each array that it needs."""
    if result.is_scalar or width is not None:
        return Room(result.dtype, None, width)
    return Room(None if all(form.is_array for form in result.forms) else result.dtype, result.dtype)


class _RaggedColumn(Column):
    """Has a value for each row until some row gives an array, and then one for each value of the rows."""

    def __init__(self, traversal: RowTraversal) -> None:
        super().__init__(traversal.call.shape)
        self._pointers, self._length = traversal._pointers, traversal.rows.length
        self._origins: Callable[[], Array | None] = cache(traversal.origins)
        self._wrong_length = traversal.wrong_length

    def _counts(self, positions: Array) -> Array:
        rows = positions % self.shape[-1]
        return cast(Array, self._pointers[rows + 1] - self._pointers[rows])

    def _places(self, positions: Array) -> tuple[Array, ...]:
        """The index of all values of these rows, in their order."""
        counts, origins = self._counts(positions), self._origins()
        *index, rows = np.unravel_index(positions, self.shape)
        places = np.arange(counts.sum()) + (self._pointers[rows] - counts.cumsum() + counts).repeat(counts)
        return *(it.repeat(counts) for it in index), places if origins is None else origins[places]

    def place_of(self, position: int) -> Any:
        return self._places(np.array([position])) if self.has_arrays else super().place_of(position)

    def stacked(self, array: Array, own: Mapping[int, Any]) -> Any:
        if not self.has_arrays:
            return super().stacked(array, own)
        positions, order = np.array(list(own)), np.zeros(array.shape, np.intp)
        values = np.concatenate(
            list(map(np.broadcast_to, own.values(), self._counts(positions), [True] * len(own)))
        )
        order[self._places(positions)] = np.arange(len(values))
        return values[order]

    def put(self, positions: Array, values: Array, types: Collection[DType | type] = ()) -> None:
        """An empty array has no say in the dtype, since `[]` is float64."""
        for count in set(self._counts(positions).tolist()) if values.ndim > 1 else ():
            if values.shape[1:] != (count,):
                raise ValueError(self._wrong_length.format(" x ".join(map(str, values.shape[1:])), count))
        if values.size or not self._length:
            super().put(positions, values, types)

    def store(self, positions: Array, values: Array) -> None:
        if not self.has_arrays and values.ndim == 1:
            super().store(positions, values)
            return
        array = self.array = self.on_host()
        if not self.has_arrays:
            self.array, self.has_arrays = np.zeros((*self.shape[:-1], self._length), array.dtype), True
            self.store(np.arange(array.size), array.ravel())
        spread = values.ravel() if values.ndim > 1 else values.repeat(self._counts(positions))
        self.array[self._places(positions)] = spread
