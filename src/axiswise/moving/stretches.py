"""Runs NumPy's own reductions on moving windows, by kernels that slide along a fiber.

A long fiber is cut into overlapping stretches, which run side by side. The cuts depend on the lengths alone.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from axiswise.frontend import bytecode
from axiswise.frontend.interface import Expectation, trapped_flags
from axiswise.interop.ndarrays import is_plain
from axiswise.interop.tensors.array_library import ArrayLibrary
from axiswise.interop.tensors.device_array import viewed
from axiswise.moving.ranks import ranked
from axiswise.moving.spans import EVERYTHING, Spans
from axiswise.moving.totals import summarised
from axiswise.runtime import engine, outputs
from axiswise.runtime.call import Call
from axiswise.runtime.kernel_call import Input, KernelCall
from axiswise.runtime.options import is_compiling
from axiswise.types import Array, DType, is_integer_or_bool, is_numpy_float, is_supported, native

_KEYWORDS = {
    **dict.fromkeys(("sum", "mean", "min", "max", "median"), ()),
    **dict.fromkeys(("var", "std"), ("ddof",)),
    **dict.fromkeys(("quantile", "percentile"), ("q", "method")),
}
_KNOWN = {
    id(getattr(np, prefix + name)): (name, prefix == "nan") for name in _KEYWORDS for prefix in ("", "nan")
} | {id(np.amin): ("min", False), id(np.amax): ("max", False)}
_WIDEST_SORTED = 384  # Beyond this, rewriting a sorted array in lanes is slower than a tree in one.
_SHORTEST_STRETCH = 500  # Its bytes are no multiple of a page, so that its lanes spread over the cache.
_WIDTHS_IN_A_STRETCH = 4
_RESULTS = Expectation("results")


class _Reduction(NamedTuple):
    """A `kernel`, and the arguments that are its `own`. It gives NaN without `fewest` valid values."""

    kernel: Callable[..., Any]
    dtype: DType
    fewest: int
    own: tuple[Any, ...]


def run(
    call: Call, arrays: Sequence[Array], spans: Spans, fewest: int, library: ArrayLibrary | None
) -> Array | None:
    """The result, with the windows' axis last. None unless the call is of a reduction that is known here."""
    function, params = call.function, dict(zip(call.keywords, call.arguments[len(arrays) :]))
    if type(function) is partial and not function.args:
        params, function = function.keywords | params, function.func
    array, (name, skips_nans) = arrays[0], _KNOWN.get(id(function), ("", False))
    if not (name and len(arrays) == 1 and _takes(array) and params.keys() <= set(_KEYWORDS[name])):
        return None
    if name in ("median", "quantile", "percentile"):
        reduction = _by_rank(function, name, params, array.dtype, is_wide=spans.width > _WIDEST_SORTED)
    else:
        reduction = _by_totals(name, params.get("ddof", 0), array.dtype, skips_nans=skips_nans)
    if not reduction:
        return None
    kernel, dtype, own = reduction.kernel, reduction.dtype, reduction.own
    positions, needs = range(array.shape[-1])[spans.part], (max(fewest, reduction.fewest), skips_nans)
    strides = [stride or inf for stride in array.strides]
    result = outputs.empty_in_order((*array.shape[:-1], len(positions)), dtype, strides, library)
    needs_room = kernel is ranked or spans.before < array.shape[-1]  # Else no value ever leaves the window.
    for x, out, own_spans in _stretches(array, result, spans, positions) if result.size else ():
        shape, room = out.shape[:-1], min(spans.width, x.shape[-1]) * needs_room
        arguments = Input(x, "fiber", False), own_spans, out.shape[-1], room, needs, dtype, *own
        engine.run(KernelCall(kernel, arguments, (), shape, len(shape), _RESULTS, (out,), library=library))
    return result


def _takes(array: Array) -> bool:
    """These kernels never exit, so they would raise no floating-point flag."""
    is_number = is_integer_or_bool(array.dtype) or (is_numpy_float(array.dtype) and array.itemsize > 2)
    may_compile = is_compiling() and bytecode.IS_TESTED and not trapped_flags()
    return may_compile and is_plain(array) and is_number and is_supported(array.dtype)


def _float_for(dtype: DType) -> DType:
    return native(dtype) if is_numpy_float(dtype) else np.dtype(float)


def _by_rank(
    function: Any, name: str, params: dict[str, Any], dtype: DType, *, is_wide: bool
) -> _Reduction | None:
    if name == "median":
        return _Reduction(ranked, _float_for(dtype), 1, (is_wide,))
    if not isinstance(q := params.get("q"), int | float | np.floating):
        return None
    try:
        made = function(np.ones(2, dtype), **params).dtype  # NumPy checks `q` and `method`.
    except (TypeError, ValueError):
        return None
    return _Reduction(
        ranked, _float_for(made), 1, (is_wide, q, params.get("method", "linear"), name == "percentile")
    )


def _by_totals(name: str, ddof: Any, dtype: DType, *, skips_nans: bool) -> _Reduction | None:
    """Integers add up exactly. A variance that skips NaN is NaN if it has no degree of freedom."""
    if not (isinstance(ddof, int | float | np.integer) and abs(float(ddof)) < EVERYTHING):
        return None
    wide = np.ones(1, dtype).sum().dtype if name == "sum" and is_integer_or_bool(dtype) else np.dtype(float)
    fewest = max(int(ddof) + 1, 1) if skips_nans and is_numpy_float(dtype) else 1
    return _Reduction(summarised, _float_for(dtype), fewest * (name != "sum"), (name, wide, np.float64(ddof)))


def _stretches(
    array: Array, result: Array, spans: Spans, positions: range
) -> Iterator[tuple[Array, Array, Any]]:
    """Fibers, their part of the result, and their windows as `span_of` takes them."""
    length, step, reach = array.shape[-1], positions.step, (spans.before, spans.after)
    if spans.bounds:
        yield array, result, tuple(it[spans.part] for it in spans.bounds)
        return
    size = -(-(_WIDTHS_IN_A_STRETCH * spans.width + _SHORTEST_STRETCH) // step)
    first = len(range(positions.start, min(spans.before, positions.stop), step))
    count = len(range(positions.start, min(length - spans.after, positions.stop), step)[first:]) // size
    last = first + count * size
    for low, high in [(0, first), (last, len(positions))] if count > 1 else [(0, len(positions))]:
        if low < high:
            start = max(positions[low] - spans.before, 0)
            fibers = array[..., start : positions[high - 1] + spans.after + 1]
            yield fibers, result[..., low:high], (positions[low] - start, step, *reach)
    if count > 1:
        fibers = array[..., positions[first] - spans.before :]
        fibers = _in_rows(fibers, count, (size - 1) * step + spans.width, size * step)
        yield fibers, _in_rows(result[..., first:], count, size, size), (spans.before, step, *reach)


def _in_rows(array: Array, count: int, size: int, apart: int) -> Array:
    """Its last axis as `count` rows of this `size`, which start so far `apart`."""
    *outer, along = array.strides
    shape, strides = (*array.shape[:-1], count, size), (*outer, apart * along, along)
    return viewed(array, lambda it: as_strided(it, shape, strides))
