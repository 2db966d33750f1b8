"""NumPy's functions that need a whole fiber at a time, as the library has them for `apply_along_axis`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend.interface import Expectation
from axiswise.graph import views
from axiswise.graph.elementwise import ufunc, where
from axiswise.graph.nodes import Apply, Node, as_node, require_real, whole
from axiswise.graph.operations import CallOnFibers
from axiswise.types import is_bfloat16, is_numpy_inexact

_RESULTS = Expectation("results", joins_all=True)
# A kernel is found by its function's identity, and each `ufunc.accumulate` is a new object.
_RUNNING: dict[np.ufunc, Callable[..., Any]] = {
    it: it.accumulate for it in (np.add, np.multiply, np.maximum, np.minimum)
}


def along_axis(function: Callable[..., Any], a: Any, axis: Any = None, dtype: Any = None) -> Node:
    """For a `function` that gives a number, or one for each element. With no axis the fiber is all of `a`."""
    node = as_node(a)
    if 0 in node.shape or isinstance(axis, (tuple, list)) or not (node.shape or axis is None):
        raise Unsupported(f"`{function.__name__}` of an empty expression, or along no axis or several")
    if dtype is not None:
        raise Unsupported(f"`{function.__name__}` of an expression with `dtype`", "use astype first")
    if axis is None:
        node, axis = views.ravel(node), 0
    (axis,) = views.checked_axes(node, axis)
    fibers, sample = views.moveaxis(node, axis, -1), function(np.ones(1, node.dtype))
    call = CallOnFibers((None, "fiber"), (), fibers.shape[:-1], axis, _RESULTS, (), 1)
    shape = node.shape if sample.ndim else call.shape
    return Apply(shape, sample.dtype, (whole(function), fibers), call, 0)


def skipping_nan(
    function: Callable[..., Any], neutral: int, a: Any, axis: Any = None, dtype: None = None
) -> Node:
    a = as_node(a)
    return along_axis(
        function, where(ufunc(np.equal, a, a), a, neutral) if is_numpy_inexact(a.dtype) else a, axis, dtype
    )


def accumulate(function: np.ufunc, array: Any, axis: int = 0) -> Node:
    if function not in _RUNNING or axis is None:
        raise Unsupported(f"this call to `{function.__name__}.accumulate` on an expression")
    return along_axis(_RUNNING[function], array, axis)


def median(function: Callable[..., Any], a: Any, axis: Any = None, *, keepdims: bool = False) -> Node:
    require_real(as_node(a).dtype, function.__name__)
    axis = axis[0] if isinstance(axis, tuple) and len(axis) == 1 else axis
    if axis is None:
        raise Unsupported(f"`{function.__name__}` of all of an expression, which no threads could share")
    if function is np.nanmedian and is_bfloat16(as_node(a).dtype):  # NumPy's dtype depends on the length.
        raise Unsupported("`nanmedian` of bfloat16")
    result = along_axis(function, a, axis)
    return views.expand_dims(result, axis) if keepdims else result
