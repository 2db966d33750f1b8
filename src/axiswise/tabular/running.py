"""Runs a function on the fibers of a `Sheet`: in a kernel, or on pandas' own objects if they exit."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial, wraps
from typing import Any, cast

import numpy as np
import pandas as pd

from axiswise.frontend.interface import Expectation, args_and_kwargs
from axiswise.frontend.values import Value
from axiswise.runtime import engine, outputs
from axiswise.runtime.binding import Binding
from axiswise.runtime.exits import ExitedFibers
from axiswise.runtime.finishing import admit, exited_batches
from axiswise.runtime.in_python import Batch, Caller
from axiswise.runtime.kernel_call import Input, KernelCall
from axiswise.runtime.traversal import Traversal
from axiswise.tabular.outcomes import Outcome
from axiswise.tabular.sheet import Sheet, stored_as
from axiswise.types import Array

_ANY_OBJECT = Expectation("array", largest_rank=0)


def enter(*arguments: Any) -> Value:
    """Only a new trace needs the compiler."""
    from axiswise.tabular.returning import trace_call

    return trace_call(*arguments)


class _OnPandas(Traversal):
    def __init__(self, call: KernelCall, sheet: Sheet) -> None:
        super().__init__(call)
        self.sheet = sheet

    def pieces(self, number: int, source: Input, positions: Array) -> Iterable[Any]:
        """pandas itself hands them over, so they are what the function would have got."""
        data, pieces = self.sheet.data, list[Any]()
        if self.sheet.is_raw:
            return map(self.sheet.block.__getitem__, positions.tolist())
        if self.sheet.unit == "column":
            return (data.iloc[:, position] for position in positions.tolist())
        if self.sheet.unit == "element":
            return data.take(positions).array.astype(object)  # type: ignore[no-any-return]
        data.take(positions).apply(lambda row: pieces.append(row.copy(deep=False)), axis=1)
        return pieces


class _Enough(Exception):
    pass


class _ByRow(Caller):
    """Lets pandas call the function, since a new Series for each row would cost more than most functions."""

    def run(self, positions: Array, stops: Callable[[int], bool] | None = None) -> Batch:
        values: list[Any] = []
        args, kwargs = args_and_kwargs(self.arguments[1:], self._call.keywords)

        def call(row: Any) -> None:
            value = self.function(row, *args, **kwargs)
            values.append(value.copy(deep=False) if isinstance(value, pd.Series) else value)
            if stops and stops(len(values) - 1):
                raise _Enough

        try:
            cast(_OnPandas, self.traversal).sheet.data.take(positions).apply(call, axis=1)
        except _Enough:
            pass
        except Exception as error:
            self._blame(error, positions[len(values)])
            raise
        return Batch(positions[: len(values)], [values])


def run(
    sheet: Sheet, function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> tuple[Outcome | None, dict[int, Any]]:
    """What the kernel gave, and by position what Python did. Raises `Unsupported` if nothing compiles."""
    fiber, rest = Input(np.zeros((), np.uint8), "element", False), (*args, *kwargs.values())
    shape, wanted = (len(sheet.names),), Expectation("results", enter=enter)
    call = KernelCall(function, [fiber, sheet, *rest], tuple(kwargs), shape, 0, wanted)
    call.name_item = lambda position: f"{sheet.unit} {sheet.names[position : position + 1].tolist()[0]!r}"
    sheet.roots = call.roots
    try:
        binding, arrays, exited = engine.speculating(partial(_run_kernel, call, sheet))
        by_python: dict[int, Any] = {}
        if exited:
            own = _skipping_missing(function) if sheet.skips_missing else function
            traversal = _OnPandas(
                replace(call, function=own, arguments=[fiber, *rest], expectation=_ANY_OBJECT), sheet
            )
            admit(traversal, exited)
            kind = _ByRow if sheet.unit == "row" and not sheet.is_raw else Caller
            with kind(traversal, int(np.count_nonzero(exited.marks))) as caller:
                for positions, (values,) in exited_batches(binding, caller, exited, may_redo=True):
                    by_python.update(zip(positions.tolist(), values))
    finally:
        sheet.roots = [function, None, *rest]  # A cycle would keep the columns alive.
    if len(by_python) == len(sheet.names):
        return None, by_python
    rows = np.flatnonzero(exited.marks == 0) if exited else slice(None)
    layout = next(source.key for source in binding.trace.sources if source.step is stored_as)
    return Outcome(layout, [array[rows] for array in arrays], sheet, rows), by_python


def _skipping_missing(function: Any) -> Any:
    @wraps(function)
    def skipping(value: Any, /, **kwargs: Any) -> Any:
        return value if pd.isna(value) is True else function(value, **kwargs)

    return skipping


def _run_kernel(
    call: KernelCall, sheet: Sheet, refuted: frozenset[str]
) -> tuple[Binding, list[Array], ExitedFibers | None]:
    binding = Binding(call, refuted)
    cores = [() if it.is_scalar else sheet.block.shape[1:] for it in binding.trace.results]
    arrays = [
        outputs.empty_in_order(call.shape + core, it.dtype, sheet.block.strides if core else (1,))
        for it, core in zip(binding.trace.results, cores)
    ]
    return binding, arrays, binding.run(cores, arrays, frozenset(), None)
