"""Results: making new ones, and checking a caller's `out`."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from math import prod
from typing import Any, cast

import numpy as np

from axiswise.backends.cpu import recycling
from axiswise.interop.ndarrays import ARRAYS, as_array, is_tensor
from axiswise.interop.tensors.array_library import ArrayLibrary, Unshared, foreign_tensor_of
from axiswise.plan.overlap import overlap, overlaps_itself
from axiswise.runtime.columns import wrong_dtype_of_out
from axiswise.runtime.options import is_recycling
from axiswise.types import Array, Shape


def given_outputs(out: Any) -> tuple[Array | None, ...]:
    """Checks what can be checked of `out` before the results are known."""
    if out is None:
        return ()
    outs = out if isinstance(out, tuple) else (out,)
    for one in outs:
        if not (one is None or isinstance(one, ARRAYS) or is_tensor(one)):
            raise TypeError(f"`out` must be an array or a tuple of arrays, not {type(one).__name__}")
    arrays = tuple(None if one is None else _bare(as_array(one, "out")) for one in outs)
    present = [array for array in arrays if array is not None]
    for array in present:
        if not array.flags.writeable:
            raise ValueError(f"`out` of shape {array.shape} is read-only")
        if overlaps_itself(array):
            raise ValueError(f"`out` of shape {array.shape} and strides {array.strides} overlaps itself")
    if any(overlap(a, b) for a, b in combinations(present, 2)):
        raise ValueError("two arrays in `out` overlap")
    return arrays


def _bare(array: Array) -> Array:
    return array if foreign_tensor_of(array) else np.asarray(array)


def check_outputs(
    outs: Sequence[Array | None], results: Sequence[tuple[Shape, np.dtype[Any]]]
) -> list[Array | None]:
    """The arrays to write into: `outs`, unless one is empty and its library would resize it."""
    if outs and len(outs) != len(results):
        raise ValueError(f"`out` has {len(outs)} array(s), but the function returns {len(results)} result(s)")
    return [
        None if out is None else _fitted(out, *result) for out, result in zip(outs, results, strict=False)
    ]


def _fitted(out: Array, shape: Shape, dtype: np.dtype[Any]) -> Array:
    foreign, takes_dtype = foreign_tensor_of(out), np.can_cast(dtype, out.dtype, "same_kind")
    if out.shape != shape and not out.size and takes_dtype and foreign and foreign.is_all_of(out):
        out = foreign.library.resized(foreign.tensor, out, shape)
    if out.shape != shape and (takes_dtype or out.size):
        raise ValueError(f"`out` has shape {out.shape}, but the result has shape {shape}")
    if not takes_dtype:
        raise wrong_dtype_of_out(out.dtype, dtype)
    return out


def empty_in_order(
    shape: Shape, dtype: np.dtype[Any], strides: Sequence[float], library: ArrayLibrary | None = None
) -> Array:
    """A new array whose axes lie in memory in the order of `strides`."""
    order = sorted(range(len(shape)), key=lambda axis: -abs(strides[axis]))
    empty = _empty if library is None or library.gpu is None else library.empty
    if library and library.gpu is None and library.alignment:
        empty = partial(_aligned, library.alignment)
    return empty(tuple(shape[axis] for axis in order), dtype).transpose(
        [order.index(axis) for axis in range(len(shape))]
    )


def _empty(shape: Shape, dtype: np.dtype[Any]) -> Array:
    return recycling.empty(shape, dtype) if is_recycling() else np.empty(shape, dtype)


def _aligned(alignment: int, shape: Shape, dtype: np.dtype[Any]) -> Array:
    block = _empty((prod(shape) * dtype.itemsize + alignment,), np.dtype(np.uint8)).view(Unshared)
    return np.ndarray(shape, dtype, block[-block.ctypes.data % alignment :])


def allocator_like(model: Array, library: ArrayLibrary) -> Callable[[], Array]:
    """Makes new arrays that are laid out as this new one is."""
    shape, dtype, strides = model.shape, model.dtype, model.strides
    if library.gpu is None and not library.alignment and 0 < model.nbytes < recycling.SMALLEST:
        return partial(cast(Any, np.ndarray), shape, dtype, None, 0, strides)
    return partial(empty_in_order, shape, dtype, strides, library)
