"""x**y as exp(y log(x)), with enough extra digits that a result which is a float comes out exactly."""

import numpy as np

from axiswise.frontend.primitives import Number, fma, select
from axiswise.frontend.registry import elementwise
from axiswise.library.transcendental.coefficients import EXP2_SHORT, LOG2_SHORT
from axiswise.library.transcendental.exponential import exp_of_pair
from axiswise.library.transcendental.floats import (
    INF,
    NAN,
    at_least,
    at_most,
    polynomial,
    power_of_two,
    scale,
    split,
)
from axiswise.library.transcendental.logarithm import long_log
from axiswise.library.transcendental.pairs import exact_product, normalized, rounded


def _positive_power(x: Number, y: Number) -> Number:
    if x.dtype == np.float32:
        # Plain float64 has the extra digits, and room for every exponent.
        k, f = split(np.float64(x))
        s = f / (2.0 + f)
        exponent = np.float64(y) * fma(s, polynomial(s * s, LOG2_SHORT), k)
        exponent = at_most(at_least(exponent, -200.0), 200.0)
        k = np.rint(exponent)
        r = exponent - k
        return np.float32(fma(polynomial(r, EXP2_SHORT), r, 1.0) * power_of_two(k))
    logarithm, logarithm_low = normalized(long_log(x))
    exponent, exponent_low = exact_product(logarithm, y)
    k, mantissa = exp_of_pair((exponent, fma(logarithm_low, y, exponent_low)))
    return scale(rounded(mantissa), k)


def _with_power_limits(x: Number, y: Number, magnitude: Number) -> Number:
    """C's rules for a negative, zero, infinite or NaN argument, given abs(x)**y for the ordinary ones."""
    base = abs(x)
    whole = np.rint(y) == y
    odd = whole & (np.rint(0.5 * y) != 0.5 * y)
    extreme = select((base > 1.0) == (y > 0.0), x.dtype.type(INF), 0.0)
    result = select((base == 0.0) | (base == INF) | (abs(y) == INF), extreme, magnitude)
    result = select(base == 1.0, 1.0, result)
    result = select(odd, np.copysign(result, x), result)
    undefined = ((x < 0.0) & (x > -INF) & ~whole) | np.isnan(x) | np.isnan(y)
    return select((x == 1.0) | (y == 0.0), 1.0, select(undefined, NAN, result))


@elementwise(np.float_power)
def float_power(x: Number, y: Number) -> Number:
    """x**y for two floats of one type. Error: 0.51, 0.75 ULP."""
    magnitude = _positive_power(abs(x), y)
    if (x > 0.0) & (x < INF) & (abs(y) < INF):
        return magnitude
    return _with_power_limits(x, y, magnitude)
