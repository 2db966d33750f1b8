"""Where the values that Python gives for one result are stored, beside any that a kernel gave."""

from collections.abc import Collection, Mapping, Sequence
from math import prod
from typing import Any, cast

import numpy as np

from axiswise.frontend.interface import ResultForm, types_of
from axiswise.interop.tensors.device_array import is_on_gpu
from axiswise.runtime.joining import holds, lossless, settled
from axiswise.runtime.transfers import Transfers
from axiswise.types import OBJECT, Array, DType, Shape, native, promoted


class Column:
    """`array` has the call's `shape`, and then the `core`: the result's own axes, which scalars fill.

    `forms` are those of the values so far.
    """

    transfers: Transfers | None = None  # For an array on a GPU.
    keeps_integers = False  # It then holds Python's numbers, if no dtype holds them all.

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.core: Shape = ()
        self.array: Array | None = None
        self.forms: dict[object, ResultForm] = {}
        self.has_arrays = False  # If not, the core is only there because a kernel could have needed it.

    def start_with(self, array: Array, forms: Sequence[ResultForm]) -> None:
        """Takes over a kernel's result, in which fibers gave these `forms`."""
        self.array, self.core = array, array.shape[len(self.shape) :]
        self.has_arrays = bool(self.core) and any(form.is_array for form in forms)
        self.forms = {form.key: form for form in forms}

    @property
    def types(self) -> list[DType | type]:
        return types_of(self.forms.values())

    def put(self, positions: Array, values: Array, types: Collection[DType | type] = ()) -> None:
        """`values` has a row for each position in C order. They had the `types`, or else their own."""
        self._add_forms(values, types)
        if self.array is None:
            is_kept = self.keeps_integers and values.dtype.kind in "iu"
            self.array = np.zeros(self.shape, OBJECT if is_kept else native(values.dtype))
        elif not (types and holds(self.array.dtype, values)):
            dtype = lossless(self.array.dtype, values)
            self.array = self.array if dtype == self.array.dtype else self.on_host().astype(dtype)
        self.store(positions, values)

    def _add_forms(self, values: Array, types: Collection[DType | type]) -> None:
        is_mixed = len({isinstance(it, type) for it in types}) > 1
        forms = [ResultForm(it, values.ndim > 1, is_mixed) for it in types or [values.dtype]]
        self.forms |= {form.key: form for form in forms}

    def store(self, positions: Array, values: Array) -> None:
        if (core := values.shape[1:]) and core != self.core:
            if self.has_arrays:
                shapes = f"the shapes {self.core} and {core}"
                raise ValueError(f"results of unequal length: the function returned {shapes}")
            scalars = self._scalars().reshape(self.shape + (1,) * len(core))
            self.array, self.core = np.broadcast_to(scalars, self.shape + core).copy(), core
        self.has_arrays |= bool(core)
        rows = values.reshape(len(values), *(core or (1 for _ in self.core)))
        index = np.unravel_index(positions, (1, *self.shape))
        assert self.array is not None
        if self.transfers and is_on_gpu(self.array):
            for place, row in zip(zip(*(it.tolist() for it in index)), rows.astype(self.array.dtype)):
                self.transfers.put(self.array[None][place], row)
        else:
            self.array[None][index] = rows

    def place_of(self, position: int) -> Any:
        """The index of one fiber's value in the finished array."""
        return np.unravel_index(position, self.shape)

    def stacked(self, array: Array, own: Mapping[int, Any]) -> Any:
        """The finished `array`, as another library makes it from its `own` values at some positions."""
        rows = dict(enumerate(array.reshape(prod(self.shape), *self.core)))
        return np.stack(list({**rows, **own}.values())).reshape(array.shape)

    def on_host(self) -> Array:
        """A result on a GPU comes to the host only to change its dtype or its shape."""
        assert self.array is not None
        return self.transfers.fetch(self.array) if self.transfers else self.array

    def _scalars(self) -> Array:
        first: Any = (..., *(0 for _ in self.core))
        return cast(Array, self.on_host()[first])

    def finish(self) -> Array:
        if self.core and not self.has_arrays:
            self.array, self.core = self._scalars().copy("K"), ()
        assert self.array is not None
        if self.forms and promoted(self.types) != self.array.dtype:
            joined = settled(values := self.on_host(), self.types)
            self.array = values if self.keeps_integers and not holds(joined.dtype, values) else joined
        return self.transfers.to_device(self.array) if self.transfers else self.array


class FixedColumn(Column):
    """A result whose dtype and shape cannot change: an `out`, or one that was promised before it ran."""

    def __init__(self, shape: Shape, *, is_out: bool) -> None:
        super().__init__(shape)
        self.is_out = is_out

    def put(self, positions: Array, values: Array, types: Collection[DType | type] = ()) -> None:
        assert self.array is not None
        self._add_forms(values, types)
        dtype, self.has_arrays = self.array.dtype, True
        if self.is_out and not np.can_cast(joined := settled(values, self.types).dtype, dtype, "same_kind"):
            raise wrong_dtype_of_out(dtype, joined)
        if not (self.is_out or holds(dtype, values)):
            raise broken_promise(values.dtype, dtype)
        self.store(positions, values)

    def finish(self) -> Array:
        assert self.array is not None
        return self.array


def wrong_dtype_of_out(out: DType, result: DType) -> TypeError:
    return TypeError(f"`out` of dtype {out} cannot take a result of dtype {result} by 'same_kind' casting")


def cannot_hold(kind: type) -> TypeError:
    return TypeError(f"the function returned a {kind.__name__}, which `out` or a lazy result cannot hold")


def broken_promise(returned: DType, promised: DType) -> TypeError:
    return TypeError(
        f"the function returned {returned} values that do not fit {promised}, the dtype of its lazy result; "
        "convert them inside the function, or pass `otypes` to `vectorize`"
    )
