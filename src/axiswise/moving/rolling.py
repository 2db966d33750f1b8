"""`rolling_apply` on bare arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain
from math import nan, prod
from typing import Any, cast

import numpy as np

from axiswise.frontend import lists, numbers, refusals
from axiswise.frontend.bundles import Bundle, bundle_of, packed, parts_of
from axiswise.frontend.calls import Inliner
from axiswise.frontend.dtypes import constant, known, register_type
from axiswise.frontend.interface import Expectation
from axiswise.frontend.primitives import Vector, as_primitive, primitive, tabulate
from axiswise.frontend.registry import unchecked
from axiswise.frontend.results import Results
from axiswise.frontend.tracer import Label
from axiswise.frontend.tracing import call_and_leave
from axiswise.frontend.values import FLOAT, Keywords, Scalar, Static, Tuple, Value, python_int
from axiswise.frontend.values import Array as Symbolic
from axiswise.interop.ndarrays import is_masked_array, is_plain
from axiswise.interop.tensors.device_array import is_on_gpu, unbroadcast
from axiswise.ir import nodes as ir
from axiswise.moving import stretches
from axiswise.moving.calling import (
    WindowTraversal,
    in_memory,
    offset_of,
    require_real,
    unless_masked,
)
from axiswise.moving.spans import Spans, around
from axiswise.runtime import engine, in_python
from axiswise.runtime.call import Call, in_place
from axiswise.runtime.description import ResultType, describe
from axiswise.runtime.execution import execute
from axiswise.runtime.exporting import library_among, returned
from axiswise.runtime.kernel_call import Input, KernelCall
from axiswise.runtime.lining_up import line_up
from axiswise.runtime.masks import has_masked_values
from axiswise.runtime.operands import overrides_numpy
from axiswise.runtime.python_views import for_python
from axiswise.types import NAT, Array, Shape, is_float, is_integer_or_bool, is_time

EXPECTATION = Expectation("results", largest_rank=0, keeps_names=True)
WITH_NEW_AXIS = replace(EXPECTATION, largest_rank=1)


@dataclass(frozen=True, eq=False)
class Rolling:
    """The `Windows` of `rolling_apply`. One with `fewest` valid positions gets a call."""

    spans: Spans
    fewest: int
    wraps = False

    @property
    def step(self) -> int:
        return int(self.spans.part.step)

    def apply(self, call: Call) -> Any:
        windows = _RollingWindows(call, self)
        library, bundle = windows.call.library, None
        known_result = stretches.run(call, windows.arrays, windows.spans, windows.fewest, library)
        if known_result is None:
            run = execute(windows, lambda: engine.run(windows.kernel_call(), windows), windows.in_python)
            results, bundle = windows.masked(run.arrays), run.bundle
        else:
            results = [known_result]
        return returned(None, list(map(windows.arranged, results)), library, bundle)

    def describe(self, call: Call) -> tuple[list[ResultType], Bundle | None]:
        first = replace(self, spans=self.spans._replace(part=slice(1)))
        types, binding = describe(_RollingWindows(call.promising(), first).kernel_call())
        return types, binding.trace.bundle

    def halos(self, axis: int) -> dict[int, tuple[int, int]]:
        return {axis: (self.spans.before, self.spans.after)}

    def within(self, blocks: dict[int, tuple[int, slice]]) -> "Rolling":
        (block,) = blocks.values()
        return replace(self, spans=self.spans.within(*block))


@as_primitive
def _kernel(t: Inliner, setting: Tuple, function: Value, /, *inputs: Value, **params: Value) -> Value:
    arrays, flags, kinds, reach, fewest, has_nans, has_short, new_axis = cast(
        tuple[Tuple, ...], setting.items
    )
    index = Tuple(inputs[len(arrays.items) :])
    start, size, width = cast(Tuple, t.invoke(_extent, arrays, index, reach)).items

    def windows(wholes: Tuple, size: Value) -> Any:
        t.line = None
        return tuple(t.invoke(_window, it, index, start, size) for it in wholes.items)

    def call(end: Label, size: Value) -> None:
        def leave(value: Value) -> Value:
            return results.unpack(value, lambda parts: t.jump(end, Tuple(tuple(map(as_float, parts.items)))))

        given = unless_masked(t, windows(arrays, size), windows(flags, size), kinds)
        t.unchecked = False
        call_and_leave(t, function, [*given, *params.values()], [*params], leave)

    def as_float(part: Value) -> Value:
        if not isinstance(part, Scalar):
            array = cast(Symbolic, lists.as_array(t, part))
            return lists.as_array(t, array, FLOAT) if is_integer_or_bool(array.dtype) else array
        number = numbers.scalar(t, part)
        is_whole = is_integer_or_bool(number.dtype)
        return replace(numbers.cast_to(t, number, FLOAT), python=number.python) if is_whole else number

    def call_on_any_size(end: Label) -> None:
        """Full windows have code of their own, in which all lanes agree on the length."""
        if known(has_short) is not None:
            t.when(_holds(t.invoke(_is_full, size, width, has_short)), partial(call, end, width))
        call(end, size)

    def called() -> Value:
        made.append(cast(Tuple, t.block(call_on_any_size)))
        return made[0]

    def skipped() -> Value:
        if not made:
            refusals.refuse_function(t)
        return Tuple(tuple(_nan_like(t, it) for it in (made[0].items if made else [Static(None)])))

    results, made = Results(t, EXPECTATION if known(new_axis) is None else WITH_NEW_AXIS), list[Tuple]()
    counted = Tuple(windows(arrays, size)), Tuple(windows(flags, size))
    parts = cast(
        Tuple, t.branch(_holds(t.invoke(_has_enough, *counted, size, fewest, has_nans)), called, skipped)
    )
    if not (made and results.bundle):
        return parts.items[0]
    kind, keys = results.bundle
    return Keywords(keys, parts.items) if kind is dict else Tuple(parts.items, kind)


def _holds(flag: Value) -> ir.Value:
    return cast(Scalar, flag).value


def _nan_like(t: Inliner, part: Value) -> Value:
    """A number also serves for an array whose length only the data tells."""
    if isinstance(part, Symbolic):
        blank = _nan_like(t, Scalar(ir.Var(register_type(part.dtype)), part.dtype))
        is_sized = all(map(t.is_invariant, part.shape))
        return t.invoke(np.full, Tuple(tuple(map(python_int, part.shape))), blank) if is_sized else blank
    if isinstance(part, Scalar) and is_float(part.dtype):
        return replace(part, value=ir.Const(part.value.type, nan))
    if isinstance(part, Scalar) and is_time(part.dtype):
        return replace(part, value=ir.Const(part.value.type, NAT))
    return constant(nan)


@unchecked
def _extent(arrays: Sequence[Vector], index: Sequence[Any], reach: Sequence[int]) -> tuple[int, int, int]:
    """Where the window starts, its size, and that of a full one. The compiler learns their bounds here."""
    length, (before, after) = arrays[0].shape[-1], reach
    if len(index) > arrays[0].ndim:
        start, stop = int(index[-2]), int(index[-1])
    else:
        start, stop = around(index[-1], before, after, length)
    width = primitive("min", primitive("max", before + after + 1, 1), length)
    return start, primitive("min", primitive("max", stop - start, 1), width), width


@unchecked
def _is_full(size: int, width: int, has_short: bool) -> bool:
    return size == width if has_short else True


@unchecked
def _window(array: Vector, index: Sequence[Any], start: int, size: int) -> Vector:
    """A private copy, which takes memory only if the function writes it or goes over it many times."""
    line, strides = in_memory(array)
    first, stride = offset_of(index, strides[:-1]) + start * strides[-1], strides[-1]
    return tabulate(size, lambda i: line[first + i * stride])


@unchecked
def _has_enough(
    windows: Sequence[Vector], flags: Sequence[Vector], size: int, fewest: int, has_nans: int
) -> bool:
    def is_valid(i: int) -> int:
        valid = True
        for window in windows:
            valid &= bool(window[i] == window[i])
        for window in flags:
            valid &= not window[i]
        return int(valid)

    if size < fewest:
        return False
    if not has_nans:
        return True
    count, done = 0, primitive("min", primitive("max", fewest, 0), 1 << 40)
    for i in range(done):
        count += is_valid(i)
    while count < fewest <= count + size - done:
        count += is_valid(done)
        done += 1
    return count >= fewest


class _RollingWindows(WindowTraversal):
    """The call's shape is that of the other axes, and then the count of windows."""

    kernel = staticmethod(_kernel)

    def __init__(self, call: Call, rolling: Rolling) -> None:
        if () in call.cores:
            raise ValueError(f"`{call.name_of(call.cores.index(()))}` lacks the dimension of the windows")
        lined_up = line_up(call)
        arrays, self.axis = [it.array for it in lined_up.inputs], cast(int, lined_up.axis)
        self.shape = *lined_up.shape, (length := arrays[0].shape[-1])
        for position, array in enumerate(arrays):
            if array.shape[-1] != length:
                lengths = f"`{call.name_of(0)}` has {length} and `{call.name_of(position)}` {array.shape[-1]}"
                raise ValueError(f"the arrays must have one length along `axis`, but {lengths}")
        self.spans, self.fewest = rolling.spans.clipped(length), min(rolling.fewest, length + 1)
        self._has_new_axis = call.new_dim is not None
        self._blank: Any = nan  # What a window gives without a call.
        if call.new_length is not None:
            self._blank = np.full(call.new_length, nan)
        places = [*map(range, self.shape[:-1]), range(length)[self.spans.part]]
        library = library_among(*arrays)
        super().__init__(call, arrays, places, partial(self._on_window), self.spans.width, library)
        self.call.name_item = self._name

    def _name(self, position: int) -> str:
        *outer, along = self.index_of(position)
        return f"window {tuple(in_place(outer, [along], self.axis))}"

    def kernel_call(self) -> KernelCall:
        spans = self.spans
        bounds = [Input(it[spans.part], "element") for it in spans.bounds or ()]
        coordinates = map(self.coordinate, range(len(self.shape) - bool(bounds)))
        has_nans = int(any(map(_may_lack_values, self.arrays)))
        is_fixed = not spans.bounds and spans.before < self.shape[-1]
        has_short = self.fewest < spans.width if is_fixed else None
        setting = (spans.before, spans.after), self.fewest, has_nans, has_short, self._has_new_axis or None
        return self.for_kernel(self.shape, setting, [*coordinates, *bounds])

    def window(self, array: Array, place: Shape) -> Any:
        *outer, position = place
        start, stop = map(int, self.spans.of(np.array(position), self.shape[-1]))
        index = [i * (n > 1) for i, n in zip(outer, array.shape[:-1])]
        window = (array if is_on_gpu(array) else for_python(array))[(*index, slice(start, stop))]
        return self.transfers.fetch(window) if self.transfers and is_on_gpu(window) else window.copy()

    def _is_called(self, windows: Sequence[Array]) -> bool:
        return bool(np.count_nonzero(_are_valid(windows)) >= self.fewest)

    def _on_window(self, /, *windows: Array, **params: Any) -> Any:
        if not self._is_called(windows):
            return self._blank
        value = self.function(*windows, **params)
        parts, bundle = parts_of(value) or (value,), bundle_of(value)
        self._blank = packed(list(map(_blank_like, parts)), bundle)
        return packed(list(map(_as_floats if self._has_new_axis else _as_float, parts)), bundle)

    def arranged(self, result: Array) -> Array:
        """With the windows' axis in its place, and then any new one, which has come first."""
        count = 1 + result.ndim - len(self.shape)
        return np.moveaxis(result, (-1, 0)[:count], tuple(range(self.axis, self.axis + count)))

    def in_python(self, _: object) -> in_python.Results:
        """The first window that gets a call goes first, since it shows how many results the others lack."""
        if not (count := prod(self.call.shape)):
            return in_python.in_python(self)

        def is_called(position: int) -> bool:
            each = (self.pieces(i, it, np.array([position])) for i, it in enumerate(self.call.inputs))
            return self._is_called(list(chain(*each)))

        first = next(filter(is_called, range(count)), 0)
        with in_python.Caller(self, count) as caller:
            size = caller.batch_size
            starts = chain(range(first, count, size), range(0, first, size))
            stops = (np.arange(it, min(it + size, count if it >= first else first)) for it in starts)
            return caller.join(map(caller.run, stops))

    def masked(self, results: list[Array]) -> list[Array]:
        """Beside a masked array, a window that gets no call is masked."""
        if not any(map(is_masked_array, self.arrays)):
            return results
        counts = np.zeros((*self.shape[:-1], self.shape[-1] + 1), np.min_scalar_type(self.spans.width))
        valid = np.broadcast_to(_are_valid(self.arrays), self.shape)
        np.cumsum(valid, -1, counts.dtype, counts[..., 1:])  # It may wrap, but its differences do not.
        starts, stops = self.spans.of(np.array(self.places[-1], np.intp), self.shape[-1])
        is_skipped = counts[..., stops] - counts[..., starts] < self.fewest
        return [np.ma.MaskedArray(it, np.ma.getmaskarray(it) | is_skipped, shrink=False) for it in results]


def _are_valid(arrays: Sequence[Array]) -> Array:
    flags = (np.ma.filled(it == it, False) if is_masked_array(it) else it == it for it in arrays)
    return reduce(np.logical_and, flags)


def _may_lack_values(array: Array) -> bool:
    if has_masked_values(array) or is_integer_or_bool(array.dtype):
        return has_masked_values(array)
    if is_on_gpu(array) or array.dtype.kind != "f" or not (is_plain(array) or is_masked_array(array)):
        return True
    return bool(np.isnan(unbroadcast(np.asarray(array)).max(initial=0)))


def _blank_like(value: Any) -> Any:
    has_times = isinstance(value, np.generic | np.ndarray) and is_time(value.dtype)
    return np.array(NAT).view(value.dtype)[()] if has_times else nan


def _as_floats(value: Any) -> Any:
    if not np.ndim(value):
        return _as_float(value)
    if (array := np.asanyarray(value)).ndim > 1:
        raise ValueError(f"`new_dim` names one axis, but `func` returned shape {array.shape}")
    return array.astype(FLOAT) if array.dtype.kind in "biuO" else array


def _as_float(value: Any) -> Any:
    """As in pandas, so that NaN fits beside it. Floats, complex numbers, times and units stay as they are."""
    value = value[()] if isinstance(value, np.ndarray) and not value.ndim else value
    if isinstance(value, np.generic) and value.dtype.kind not in "SUO":
        return np.float64(value) if is_integer_or_bool(value.dtype) else value
    if value is np.ma.masked or type(value) is complex or (overrides_numpy(value) and not np.ndim(value)):
        return value
    if isinstance(value, np.ndarray | list | tuple):
        raise TypeError(
            "`func` must return a number for each window, or a tuple of them, and not an array; "
            "for a new axis, pass `new_dim`"
        )
    return require_real(value)
