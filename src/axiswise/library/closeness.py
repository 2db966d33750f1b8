"""Whether arrays are equal, or nearly so."""

from typing import Any

import numpy as np

from axiswise.frontend.registry import implements
from axiswise.library.along import flattened
from axiswise.library.arguments import as_operand
from axiswise.types import Kind


@implements(np.isclose, kinds=Kind.ARITHMETIC)
def isclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> Any:
    a, b = as_operand(a), as_operand(b)
    b = (
        b * 1.0
        if type(b) in (bool, int, float)
        else b
        if type(b) is complex
        else np.asarray(b, np.result_type(b, 1.0))
    )
    within = np.less_equal(abs(a - b), as_operand(atol) + as_operand(rtol) * abs(b))
    close = (within & np.isfinite(b)) | (a == b)
    return close | (np.isnan(a) & np.isnan(b)) if equal_nan else close


@implements(np.allclose, kinds=Kind.ARITHMETIC)
def allclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False) -> bool:
    return all(flattened(isclose(a, b, rtol, atol, equal_nan)))


@implements(np.array_equal, kinds=Kind.NUMBER)
def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    a, b = np.asarray(a1), np.asarray(a2)
    if a.ndim != b.ndim:
        return False
    for first, second in zip(a.shape, b.shape):
        if first != second:
            return False
    return all(flattened((a == b) | ((a != a) & (b != b)) if equal_nan else a == b))
