"""Polynomials, as rows of coefficients."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, map_elements, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.arguments import as_integer, counting
from axiswise.types import Kind


@implements(np.polyval, kinds=Kind.ARITHMETIC)
@unchecked
def polyval(p: Any, x: Any) -> Any:
    coefficients, points = _coefficients(p), np.asarray(x)
    if len(coefficients) == 0:
        unsupported("a polynomial with no coefficients")

    def horner(point: Number) -> Number:
        total = np.result_type(coefficients, points).type(0)
        for coefficient in coefficients:
            total = total * point + coefficient
        return total

    return map_elements(horner, points)


@implements(np.poly1d)
def poly1d(c_or_r: Any) -> Callable[[Any], Any]:
    """Only calling it compiles. A partial falls back for all else, where a function would lack `.deriv`."""
    return partial(polyval, np.atleast_1d(c_or_r))


def _coefficients(p: Any) -> Vector:
    if np.ndim(p) != 1:
        unsupported("polynomial coefficients that are not 1-D")
    return np.asarray(p)


@implements(np.polyder)
def polyder(p: Any, m: int = 1) -> Vector:
    if m < 0:
        raise ValueError
    row = _coefficients(p)
    for _ in counting(as_integer(m)):
        row = row[:-1] * np.arange(len(row) - 1, 0, -1)
    return row


@implements(np.polyint)
def polyint(p: Any) -> Vector:
    row = _coefficients(p)
    return np.concatenate((row / np.arange(len(row), 0, -1), np.zeros(1)))
