"""`apply_along_axis`"""

from collections.abc import Callable
from math import prod
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from axiswise.api import engine
from axiswise.api.axes import checked_axis, fibers_last, require_callable
from axiswise.api.call import Call, Input
from axiswise.api.fallback import fall_back
from axiswise.errors import Unsupported
from axiswise.frontend.results import Expectation
from axiswise.interop.ndarrays import as_array

_ONE_ARRAY = Expectation("array", largest_rank=32)


def apply_along_axis(
    func1d: Callable[..., Any], axis: SupportsIndex, arr: ArrayLike, *args: Any, **kwargs: Any
) -> NDArray[Any]:
    """`np.apply_along_axis`, compiled: calls `func1d(fiber, *args, **kwargs)` on each 1-D line along `axis`.

    A scalar result drops the axis. An array, tuple or list takes its place.
    """
    require_callable(func1d, "func1d")
    array = as_array(arr, "arr")
    axis = checked_axis(axis, array, "arr")
    shape = array.shape[:axis] + array.shape[axis + 1 :]
    arguments = (Input(fibers_last(array, axis), "fiber"), *args, *kwargs.values())
    try:
        return engine.run(Call(func1d, arguments, tuple(kwargs), shape, axis, _ONE_ARRAY))[0][0]
    except Unsupported as refusal:
        fall_back(func1d, refusal)
    return np.apply_along_axis(func1d, axis, array, *args, **kwargs) if prod(shape) else np.empty(shape)
