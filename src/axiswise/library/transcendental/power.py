"""Powers. In general exp(y log(x)), with enough digits that a result which is a float comes out exactly."""

import numpy as np

from axiswise.frontend.primitives import Number, fma, is_constant, select
from axiswise.frontend.registry import elementwise, implements
from axiswise.library.transcendental.exponential import exp_of_pair
from axiswise.library.transcendental.floats import (
    INF,
    NAN,
    scale,
)
from axiswise.library.transcendental.logarithm import long_log
from axiswise.library.transcendental.pairs import exact_product, normalized, rounded
from axiswise.types import is_float


def _positive_power(x: Number, y: Number) -> Number:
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


@elementwise(np.power)
def power(base: Number, exponent: Number) -> Number:
    if exponent == 2:
        return base * base
    if is_float(base.dtype):
        return _power_of_floats(base, exponent)
    if exponent < 0:
        raise ValueError
    if is_constant(exponent) and exponent == 3:
        return base * base * base
    result = base.dtype.type(1)
    while exponent > 0:
        result = select(exponent & 1, result * base, result)
        base *= base
        exponent >>= 1
    return result


@implements("array power")
def array_power(base: Number, exponent: Number) -> Number:
    """With one exponent for a whole array NumPy may take a square root, which differs at -inf and -0.0."""
    return np.sqrt(base) if is_float(base.dtype) and exponent == 0.5 else power(base, exponent)


def _power_of_floats(base: Number, exponent: Number) -> Number:
    """The exponents that people write as literals are a few multiplications, within 2 ULP."""
    if is_constant(exponent):
        if exponent == 1:
            return base
        if exponent == -1:
            return 1 / base
        if exponent == 0.5:
            return select(base == -np.inf, np.inf, abs(np.sqrt(base)))
        if exponent in (3, 4):
            return _cube_or_fourth(base, exponent)
    return float_power(base, exponent)


def _cube_or_fourth(base: Number, exponent: Number) -> Number:
    """The square's rounding error is carried into the last product. Error: 0.50, 0.50 ULP."""
    squared = base * base
    error = fma(base, base, -squared)
    factor, correction = (base, error * base) if exponent == 3 else (squared, 2 * error * squared)
    plain = squared * factor
    return select((abs(plain) < np.inf) & (plain != 0), fma(squared, factor, correction), plain)
