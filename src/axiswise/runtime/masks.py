"""Masked arrays: a kernel takes their data, and a fiber with anything masked exits to Python."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from axiswise.interop.ndarrays import is_masked_array
from axiswise.interop.tensors.device_array import unbroadcast
from axiswise.runtime.kernel_call import Input, KernelCall
from axiswise.types import Array


def has_masked_values(array: Array) -> bool:
    return is_masked_array(array) and bool(unbroadcast(np.asarray(np.ma.getmask(array))).any())


def masked_inputs(call: KernelCall) -> list[Input]:
    return [source for source in call.inputs if is_masked_array(source.array)]


def on_data(call: KernelCall) -> KernelCall:
    """The same call with the masks left behind."""

    def bare(source: Input) -> Input:
        has_mask = np.ma.getmask(source.array) is not np.ma.nomask
        return replace(source, array=np.ma.getdata(source.array), mask="array" if has_mask else "nomask")

    arguments = [bare(it) if type(it) is Input and is_masked_array(it.array) else it for it in call.arguments]
    return replace(call, arguments=arguments)


def masked_fibers(call: KernelCall) -> Array:
    """Whether each has anything masked. It broadcasts to the call's shape."""
    masks = [(np.ma.getmask(it.array), len(it.outer_shape)) for it in masked_inputs(call)]
    flags = (np.any(mask, tuple(range(rank, mask.ndim))) for mask, rank in masks if mask.dtype == bool)
    return np.asarray(reduce(np.logical_or, flags, np.False_))


def for_kernel(call: KernelCall) -> KernelCall:
    """On the data, with a first input that the function does not get."""
    arguments = [Input(masked_fibers(call), "is masked"), *on_data(call).arguments]
    return replace(call, arguments=arguments, private=tuple(position + 1 for position in call.private))


def deliver_mask(out: Any, result: Array) -> None:
    """Gives the result's mask to an `out` that has its data already."""
    if is_masked_array(out):
        out.mask = np.ma.getmask(result)
    elif out is not None and has_masked_values(result):
        raise TypeError("the result has masked values, so `out` must be a masked array")
