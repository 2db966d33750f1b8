"""Runs NumPy's own reductions on moving windows, by kernels that slide along a fiber.

A long fiber is cut into overlapping stretches, which run side by side. The cuts depend on the lengths alone.
"""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from math import inf
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from axiswise.frontend import bytecode
from axiswise.frontend.interface import Expectation, trapped_flags
from axiswise.interop.ndarrays import is_plain
from axiswise.interop.tensors.array_library import ArrayLibrary
from axiswise.interop.tensors.device_array import viewed
from axiswise.moving.ranks import ranked
from axiswise.moving.spans import Spans
from axiswise.moving.totals import summarised
from axiswise.runtime import engine, outputs
from axiswise.runtime.call import Call
from axiswise.runtime.kernel_call import Input, KernelCall
from axiswise.runtime.options import is_compiling
from axiswise.types import Array, is_integer_or_bool, is_numpy_float, is_supported, native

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
_EXPECTATION = Expectation("results")


def run(
    call: Call, arrays: Sequence[Array], spans: Spans, fewest: int, library: ArrayLibrary | None
) -> Array | None:
    """The result, with the windows' axis last. None unless the call is of a reduction that is known here."""
    function, params = call.function, dict(zip(call.keywords, call.arguments[len(arrays) :]))
    if type(function) is partial and not function.args:
        params, function = function.keywords | params, function.func
    array, (name, skips_nans) = arrays[0], _KNOWN.get(id(function), ("", False))
    if not (name and len(arrays) == 1 and _takes(array) and _accepts(function, name, params, array)):
        return None
    dtype = native(array.dtype) if is_numpy_float(array.dtype) else np.dtype(float)
    kernel: Any
    own: tuple[Any, ...]
    if name in ("median", "quantile", "percentile"):
        quantile = (
            () if name == "median" else (params["q"], params.get("method", "linear"), name == "percentile")
        )
        kernel, own, fewest = ranked, (spans.width > _WIDEST_SORTED, *quantile), max(fewest, 1)
    else:
        is_exact = name == "sum" and is_integer_or_bool(array.dtype)
        wide, ddof = (
            np.sum(np.ones(1, array.dtype)).dtype if is_exact else np.dtype(float),
            params.get("ddof", 0),
        )
        kernel, own = summarised, (name, wide, np.float64(ddof))
        if name != "sum":  # A variance that skips NaN is also NaN without degrees of freedom.
            fewest = max(fewest, 1, int(ddof) + 1 if skips_nans and is_numpy_float(array.dtype) else 0)
    positions = range(array.shape[-1])[spans.part]
    strides = [stride or inf for stride in array.strides]
    result = outputs.empty_in_order((*array.shape[:-1], len(positions)), dtype, strides, library)
    for x, out, own_spans in _stretches(array, result, spans, positions):
        room = min(spans.width, x.shape[-1]) if kernel is ranked or spans.before < array.shape[-1] else 0
        arguments = Input(x, "fiber", False), own_spans, out.shape[-1], room, (fewest, skips_nans), dtype
        shape = out.shape[:-1]
        if out.size:
            engine.run(
                KernelCall(
                    kernel, (*arguments, *own), (), shape, len(shape), _EXPECTATION, (out,), library=library
                )
            )
    return result


def _takes(array: Array) -> bool:
    """These kernels never exit, so they would raise no floating-point flag."""
    is_number = is_integer_or_bool(array.dtype) or (is_numpy_float(array.dtype) and array.itemsize > 2)
    may_compile = is_compiling() and bytecode.IS_TESTED and not trapped_flags()
    return may_compile and is_plain(array) and is_number and is_supported(array.dtype)


def _accepts(function: Any, name: str, params: dict[str, Any], array: Array) -> bool:
    """Whether NumPy takes these keywords, and then gives a number of the usual type."""
    if not params.keys() <= set(_KEYWORDS[name]):
        return False
    if not all(type(it) in (int, float, np.float64, str) for it in params.values()):
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            dtype = function(np.ones(2, array.dtype), **params).dtype
    except (TypeError, ValueError):
        return False
    return is_integer_or_bool(array.dtype) or dtype == native(array.dtype)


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
