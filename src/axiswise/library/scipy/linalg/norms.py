"""`scipy.linalg.norm`"""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import pinned, rarely, unsupported
from axiswise.frontend.registry import implements
from axiswise.library.products import sum_of_products
from axiswise.library.scipy.inputs import is_since, require_finite
from axiswise.types import is_bool, is_half, is_numpy_float


@implements("scipy.linalg.norm")
def norm(
    a: Any, ord: Any = None, axis: int | None = None, keepdims: bool = False, check_finite: bool = True
) -> Any:
    """Where SciPy asks BLAS or LAPACK, it gives a Python float."""
    values, order = np.asarray(a), pinned(ord, "the order of a norm")
    if is_since(1, 18) and (is_half(values.dtype) or is_bool(values.dtype)):
        unsupported("`scipy.linalg.norm` of booleans or 16-bit floats")
    if check_finite:
        require_finite(values)
    is_plain = is_numpy_float(values.dtype) and not is_half(values.dtype) and axis is None and not keepdims
    if is_plain and values.ndim == 2 and order in (1, np.inf):
        if values.dtype != np.float64 or values.size == 0:  # Its type then depends on the layout.
            unsupported("this norm of a matrix that is empty or not of doubles")
        return float(np.linalg.norm(values, order))
    if not (is_plain and values.ndim == 1 and order in (None, 2)) or rarely(
        "an empty vector", values.size == 0
    ):
        return np.linalg.norm(values, order, axis, keepdims)
    wide = np.asarray(values, np.float64)
    square = sum_of_products(wide, wide)
    if not 1e-290 < square < np.inf and np.any(wide != 0):
        unsupported("the length of a vector that is huge, tiny or not finite")
    return float(values.dtype.type(np.sqrt(square)))
