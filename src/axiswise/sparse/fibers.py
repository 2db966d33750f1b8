"""`apply_along_axis`: brings each fiber's stored values into a row, and runs the function on the rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, SupportsIndex, cast

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend.bundles import packed
from axiswise.frontend.values import INT
from axiswise.interop.tensors.device_array import on_host
from axiswise.ragged.calling import expectation
from axiswise.ragged.rows import Rows
from axiswise.ragged.traversal import RowTraversal
from axiswise.runtime.axes import checked_axis, require_callable
from axiswise.runtime.columns import Column
from axiswise.runtime.description import describe, stand_in
from axiswise.runtime.execution import execute
from axiswise.runtime.kernel_call import Input, KernelCall
from axiswise.sparse.adapters import Adapter, required_adapter
from axiswise.sparse.calling import plain_call
from axiswise.sparse.checking import canonical
from axiswise.sparse.grouping import fibers_along
from axiswise.sparse.results import new_tensor
from axiswise.types import Array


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


class _Rows(RowTraversal):
    """Each fiber's stored values, brought into a row."""

    wrong_length = "`func1d` returned {} values for a fiber that stores {}"

    def __init__(self, call: KernelCall, adapter: Adapter, axis: int) -> None:
        self.adapter, self.axis = adapter, axis
        # Only a sparse result needs a pattern of its own, and the way back from the rows.
        self._is_pattern_free = self._has_origins = for_arrays = _may_return_arrays(call)
        self.stored = canonical(adapter.stored, adapter.name, copies_pattern=for_arrays)
        fibers = self.fibers = fibers_along(self.stored, axis, needs_origins=for_arrays)
        arguments = [
            replace(it, array=stand_in((fibers.count, 1), it.array.dtype)) if type(it) is Input else it
            for it in call.arguments
        ]
        rows = Rows(
            fibers.pointers, (fibers.values, fibers.indices)[: len(call.inputs)], None, fibers.origins
        )
        super().__init__(
            replace(call, arguments=arguments, shape=(rows.count,), library=adapter.library), rows
        )
        self.call.name_item = fibers.name

    def origins(self) -> Array | None:
        """Python may return arrays where the kernel could not."""
        fibers = (
            self.fibers if self._has_origins else fibers_along(self.stored, self.axis, needs_origins=True)
        )
        return cast(Array | None, on_host(fibers.origins))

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
