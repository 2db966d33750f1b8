"""erf and erfc, for float64 alone."""

import numpy as np

from axiswise.frontend.primitives import Number, fma, select
from axiswise.library.transcendental.coefficients import ERF, ERF_TAIL, ERFC, ERFC_LOW
from axiswise.library.transcendental.exponential import exp_of_pair, exp_reduced
from axiswise.library.transcendental.floats import at_most, polynomial, power_of_two, scale
from axiswise.library.transcendental.pairs import (
    divide,
    exact_product,
    exact_sum,
    multiply,
    paired_polynomial,
    rounded,
)


def _erf_near_zero(x: Number) -> Number:
    return fma(x, polynomial(x * x, ERF), x)


def erf(x: Number) -> Number:
    """Error: 0.96 ULP."""
    size = at_most(abs(x), 6.0)
    if size < 1.0:
        return _erf_near_zero(x)
    k, mantissa = exp_reduced(polynomial(size - 1.0, ERF_TAIL))
    return np.copysign(fma(-mantissa, power_of_two(k), 1.0), x)


def erfc(x: Number) -> Number:
    """Error: 1.15 ULP."""
    size = at_most(abs(x), 28.0)
    if size < 0.5:
        return 1.0 - _erf_near_zero(x)
    # The polynomial stays within a tenth of its constant term, which damps the rounding of its argument.
    slow_part = divide(paired_polynomial((size - 2.0) / (size + 3.0), ERFC, ERFC_LOW), exact_sum(size, 0.5))
    k, mantissa = exp_of_pair(exact_product(size, -size))
    tail = scale(rounded(multiply(mantissa, slow_part)), k)
    return select(x < 0.0, 2.0 - tail, tail)
