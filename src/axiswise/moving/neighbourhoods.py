"""`generic_filter` on bare arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from axiswise.frontend.bundles import Bundle
from axiswise.frontend.calls import Inliner
from axiswise.frontend.interface import Expectation
from axiswise.frontend.primitives import Number, Vector, as_primitive, primitive, select
from axiswise.frontend.registry import unchecked
from axiswise.frontend.results import Results
from axiswise.frontend.tracer import Label
from axiswise.frontend.tracing import call_and_leave
from axiswise.frontend.values import FLOAT, Tuple, Value
from axiswise.interop.ndarrays import is_masked_array
from axiswise.interop.tensors.device_array import is_on_gpu, on_host
from axiswise.moving.calling import (
    WindowTraversal,
    in_memory,
    offset_of,
    require_real,
    unless_masked,
)
from axiswise.runtime import engine, masks, outputs
from axiswise.runtime.call import Call
from axiswise.runtime.description import ResultType
from axiswise.runtime.execution import execute
from axiswise.runtime.exporting import library_among, returned
from axiswise.runtime.kernel_call import KernelCall
from axiswise.runtime.operands import as_operand
from axiswise.runtime.python_views import for_python
from axiswise.types import Array, DType, Shape, is_bool, is_float, is_unsigned

EXPECTATION = Expectation("array", largest_rank=0, ranks=(0,), dtypes=(FLOAT,))


def _reflected(places: Array, period: int, turn: int) -> Array:
    return cast(Array, np.minimum(places % period, turn - places % period))


# The index that stands for each place beyond an axis of length n. At -1 there is `cval`.
MODES: dict[str, Callable[[Array, int], Array]] = {
    **dict.fromkeys(("reflect", "grid-mirror"), lambda places, n: _reflected(places, 2 * n, 2 * n - 1)),
    **dict.fromkeys(("constant", "grid-constant"), lambda places, n: np.full_like(places, -1)),
    **dict.fromkeys(("wrap", "grid-wrap"), np.mod),
    "nearest": lambda places, n: np.clip(places, 0, n - 1),
    "mirror": lambda places, n: _reflected(places, 2 * n - 2 or 1, 2 * n - 2),
}


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """The `Windows` of `generic_filter`. `shifts` has, for each axis, how far each neighbour lies along it.

    Only the elements in `part` get a result.
    """

    shifts: tuple[Array, ...]
    mode: str
    cval: float
    dtype: DType
    part: tuple[slice, ...]
    step = 1

    @property
    def wraps(self) -> bool:
        return MODES[self.mode] is np.mod

    def apply(self, call: Call) -> Any:
        array, outs = as_operand(call.arguments[0], "input"), outputs.given_outputs(call.out)
        if self.shifts:
            windows = _Neighbourhoods(call, self, array, outs)
        else:  # A 0-d array is its own neighbourhood.
            alone = replace(self, shifts=(np.zeros(1, np.intp),), part=(slice(1),))
            windows = _Neighbourhoods(call, alone, array[None], [it[None] for it in outs if it is not None])
        (result,) = execute(windows, lambda: engine.run(windows.kernel_call(), windows)).arrays
        result = result.reshape(windows.call.shape[: array.ndim])
        if is_masked_array(array):
            result = np.ma.MaskedArray(result, np.ma.getmaskarray(result), shrink=False)
        masks.deliver_mask(call.out, result)
        return returned(call.out, [result], windows.call.library, None)

    def describe(self, call: Call) -> tuple[list[ResultType], Bundle | None]:
        return [ResultType(self.dtype, ())], None

    def halos(self, axis: None) -> dict[int, tuple[int, int]]:
        """A mode may reflect either side into the other."""
        depths = (int(np.abs(it).max()) for it in self.shifts)
        return {axis: (depth, depth) for axis, depth in enumerate(depths)}

    def within(self, blocks: dict[int, tuple[int, slice]]) -> "Neighbourhoods":
        return replace(self, part=tuple(part for _, part in blocks.values()))


@as_primitive
def _kernel(
    t: Inliner, setting: Tuple, function: Value, _: Value, /, *rest: Value, **keywords: Value
) -> Value:
    (array,), flags, kinds, (axes, cval, dtype, none) = (cast(Tuple, it).items for it in setting.items)
    rank = len(cast(Tuple, axes).items)
    index, args = Tuple(rest[:rank]), rest[rank:]
    window: Any = t.invoke(_neighbourhood, array, index, axes, cval)
    masked = [t.invoke(_neighbourhood, it, index, axes, none) for it in flags]

    def call(end: Label) -> None:
        given = [*unless_masked(t, [window], masked, Tuple(kinds)), *args, *keywords.values()]
        t.unchecked = False
        call_and_leave(t, function, given, [*keywords], partial(Results(t, EXPECTATION).leave, end))

    return t.invoke(_cast, *cast(Tuple, t.block(call)).items, dtype)


@unchecked
def _neighbourhood(array: Vector, index: Sequence[Any], axes: Sequence[Any], cval: Number) -> Vector:
    """Each of the `axes` has its shifts, their reach before and after, and what lies that far beyond."""
    line, strides = in_memory(array)
    window, is_inside = np.empty(len(axes[0][0]), cval.dtype), True
    for coordinate, length, (_, before, after, _) in zip(index, array.shape, axes):
        is_inside &= (before <= int(coordinate)) & (int(coordinate) + after < length)
    if is_inside:
        centre = offset_of(index, strides)
        for k in range(len(window)):
            shift = 0
            for stride, axis in zip(strides, axes):
                shift += int(axis[0][k]) * stride
            window[k] = line[centre + shift]
        return window
    for k in range(len(window)):
        offset, is_constant = 0, False
        for coordinate, length, stride, (shifts, before, _, beyond) in zip(index, array.shape, strides, axes):
            place = int(coordinate) + int(shifts[k])
            if (place < 0) | (place >= length):
                place = int(beyond[place + before - select(place < 0, 0, length)])
            offset, is_constant = offset + primitive("max", place, 0) * stride, is_constant | (place < 0)
        window[k] = select(is_constant, cval, cval.dtype.type(line[offset]))
    return window


@unchecked
def _cast(value: Number, dtype: DType) -> Number:
    """As C casts a double: towards zero, and round the type's range."""
    value = np.float64(value)
    if is_float(dtype):
        return value.astype(dtype)
    if is_bool(dtype):
        return value.astype(np.int64).astype(np.uint8) != 0
    if dtype.itemsize < 4 or (is_unsigned(dtype) and value < 2.0**63):
        return value.astype(np.int64).astype(dtype)
    return value.astype(dtype)


class _Neighbourhoods(WindowTraversal):
    kernel = staticmethod(_kernel)

    def __init__(
        self, call: Call, windows: Neighbourhoods, array: Array, outs: Sequence[Array | None]
    ) -> None:
        self.windows, self._shape = windows, array.shape
        places = [range(length)[part] for length, part in zip(array.shape, windows.part)]
        library = library_among(array, *outs)
        library = library and library.with_dtype(windows.dtype)
        super().__init__(call, [array], places, partial(self._on_window), len(windows.shifts[0]), library)
        self.call.expectation, self.call.outs = replace(EXPECTATION, dtypes=(windows.dtype,)), outs

    def _beyond(self, places: Array, length: int) -> Array:
        return MODES[self.windows.mode](places, length or 1)

    def kernel_call(self) -> KernelCall:
        axes, windows = [], self.windows
        for shifts, length in zip(windows.shifts, self._shape):
            before, after = -int(shifts.min(initial=0)), int(shifts.max(initial=0))
            beyond = self._beyond(np.r_[-before:0, length : length + after + 1], length)
            axes.append((shifts, before, after, beyond))
        setting = ((tuple(axes), np.float64(windows.cval), windows.dtype, np.False_),)
        return self.for_kernel(self._shape, setting, list(map(self.coordinate, range(len(axes)))))

    def window(self, array: Array, place: Shape) -> Any:
        index = [coordinate + shifts for coordinate, shifts in zip(place, self.windows.shifts)]
        is_constant = np.zeros(len(index[0]), bool)
        for places, length in zip(index, self._shape):
            if (is_beyond := (places < 0) | (places >= length)).any():
                places[is_beyond] = self._beyond(places[is_beyond], length)
                is_constant |= places < 0
        if is_on_gpu(array):
            window = np.array([on_host(array[it]) for it in zip(*(it.tolist() for it in index))], FLOAT)
        else:
            window = for_python(array)[tuple(index)].astype(FLOAT)
        if is_constant.any():
            window[is_constant] = self.windows.cval
        return window

    def _on_window(self, /, *args: Any, **keywords: Any) -> Any:
        if (value := self.function(*args, **keywords)) is np.ma.masked:
            return value
        with np.errstate(all="ignore"):
            return _cast(require_real(value), self.windows.dtype)
