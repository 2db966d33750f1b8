"""The arguments of the sparse calls, as the user's function gets them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from axiswise.expressions.expr import Expr
from axiswise.frontend.interface import Expectation
from axiswise.graph.eager import array_of, map_nested
from axiswise.interop.ndarrays import as_array
from axiswise.interop.tensors.device_array import is_on_gpu
from axiswise.runtime.kernel_call import KernelCall
from axiswise.runtime.masks import has_masked_values
from axiswise.runtime.operands import overrides_numpy
from axiswise.types import Array


def plain_call(
    function: Any,
    inputs: Sequence[Any],
    args: Sequence[Any],
    keywords: Mapping[str, Any],
    items: int,
    wanted: Expectation,
) -> KernelCall:
    """The call on so many values or fibers, as Python makes it. It computes any expressions."""
    args, keywords = map_nested(lambda it: array_of(it) if isinstance(it, Expr) else it, (args, keywords))
    return KernelCall(function, (*inputs, *args, *keywords.values()), tuple(keywords), (items,), 0, wanted)


def bare(data: Any, name: str) -> Array:
    """On the host, an ndarray that has forgotten its library and subclass."""
    array = as_array(data, name)
    if overrides_numpy(data) or has_masked_values(array):
        advice = "pass its `.filled(0)`, or its bare numbers"
        raise TypeError(f"`{name}` has masked values or units, which a sparse array cannot hold; {advice}")
    return array if is_on_gpu(array) else np.asarray(array)
