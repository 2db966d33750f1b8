"""Polynomials, as rows of coefficients."""

from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.frontend.primitives import (
    Number,
    map_elements,
    rarely,
    unsupported,
)
from axiswise.frontend.registry import implements, unchecked


@implements(np.polyval)
@unchecked
def polyval(p: Any, x: Any) -> Any:
    coefficients, points = np.asarray(p), np.asarray(x)
    if coefficients.ndim != 1:
        unsupported("polynomial coefficients that are not 1-D")
    if rarely("a polynomial with no coefficients", len(coefficients) == 0):
        unsupported("a polynomial with no coefficients")

    def horner(point: Number) -> Number:
        total = np.result_type(coefficients, points).type(0)
        for coefficient in coefficients:
            total = total * point + coefficient
        return total

    return map_elements(horner, points)


@implements(np.poly1d)
def poly1d(c_or_r: Any) -> Callable[[Any], Any]:
    """Only calling the polynomial compiles."""
    coefficients = np.atleast_1d(c_or_r)
    return lambda x: polyval(coefficients, x)
