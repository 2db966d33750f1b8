"""gamma and lgamma, from Stirling's series in pairs. They are for float64 alone."""

import numpy as np

from axiswise.frontend.primitives import Number, fma, select
from axiswise.frontend.registry import unchecked
from axiswise.library.transcendental.coefficients import (
    INVERSE_GAMMA,
    INVERSE_GAMMA_LOW,
    LGAMMA_NEAR_ONE,
    LGAMMA_NEAR_ONE_LOW,
    LGAMMA_NEAR_TWO,
    LGAMMA_NEAR_TWO_LOW,
    SINC,
    SINC_LOW,
    STIRLING,
    STIRLING_OFFSET,
)
from axiswise.library.transcendental.exponential import exp_of_pair
from axiswise.library.transcendental.floats import INF, NAN, at_least, at_most, polynomial, scale
from axiswise.library.transcendental.logarithm import long_log
from axiswise.library.transcendental.pairs import (
    Pair,
    add,
    divide,
    exact_product,
    exact_sum,
    multiply,
    normalized,
    ordered_sum,
    paired_polynomial,
    rounded,
    times,
)

# Below this, gamma(x) is 1 / x.
_TINY = 2.0**-60


def is_pole(x: Number) -> Number:
    return (x <= 0.0) & (np.rint(x) == x)


def _stirling(x: Pair) -> Pair:
    """lgamma(x) for x >= 8."""
    inverse = 1.0 / x[0]
    logarithm, logarithm_low = long_log(x[0])
    less_one = logarithm - 1.0, fma(x[1], inverse, logarithm_low)
    less_half, less_half_low = ordered_sum(x[0], -0.5)
    series, series_low = ordered_sum(STIRLING_OFFSET[0], inverse * polynomial(inverse * inverse, STIRLING))
    leading = multiply((less_half, less_half_low + x[1]), less_one)
    return add(leading, (series, series_low + STIRLING_OFFSET[1]))


def _rising_product(x: Number) -> Pair:
    """x (x + 1) ... (x + 7), which is u (u + 6) (u + 10) (u + 12) for u = x (x + 7)."""
    u = multiply(exact_sum(x, 7.0), (x, -0.0))
    product = u
    for offset in (6.0, 10.0, 12.0):
        product = multiply(product, add(u, (offset, -0.0)))
    return product


def _sinc(r: Number) -> Pair:
    """sin(pi r) / (pi r) for |r| <= 1/2."""
    square = exact_product(r, r)
    total = paired_polynomial(square[0], SINC[:-2], SINC_LOW[:-2])
    total = add(multiply(total, square), (SINC[-2], SINC_LOW[-2]))
    return add(multiply(total, square), (SINC[-1], SINC_LOW[-1]))


def exponent_and_divisor(x: Number) -> tuple[Pair, Pair]:
    """(e, d) with gamma(x) = exp(e) / d, for a positive `x`."""
    shifted, divisor = (x, np.float64(0.0)), (np.float64(1.0), np.float64(0.0))
    if x < 8.0:
        shifted, divisor = ordered_sum(8.0, x), _rising_product(x)
    return _stirling(shifted), divisor


def _with_reflection(x: Number) -> tuple[Pair, Pair]:
    """The same for |gamma(x)|, for an `x` that is neither tiny nor a pole."""
    size = abs(x)
    exponent, divisor = exponent_and_divisor(size)
    if x < 0.0:
        # Euler's reflection: |gamma(x) gamma(-x)| = pi / |x sin(pi x)|.
        r = abs(x - np.rint(x))
        return times(exponent, -1.0), divide(multiply(exact_product(size, r), _sinc(r)), divisor)
    return exponent, divisor


def gamma(x: Number) -> Number:
    """Error: 0.75 ULP."""
    exponent, divisor = _with_reflection(at_most(at_least(x, -200.5), 200.0))
    k, mantissa = exp_of_pair(exponent)
    result = scale(rounded(divide(normalized(mantissa), divisor)), k)
    if x < _TINY:
        result = select(np.rint(0.5 * np.floor(x)) != 0.5 * np.floor(x), -result, result)
        return select(x > -_TINY, 1.0 / x, select(is_pole(x), NAN, result))
    return result


@unchecked
def _long_inverse_gamma(x: Number) -> Pair:
    """|1 / gamma(x)| to about 103 bits, for a small negative `x`."""
    r = x - np.rint(x)
    total = (np.float64(0.0), np.float64(0.0))
    for term in range(len(INVERSE_GAMMA)):
        total = add(multiply(total, (r, -0.0)), (INVERSE_GAMMA[term], INVERSE_GAMMA_LOW[term]))
    factor = x
    while factor <= r:
        total = multiply(normalized(total), (factor, -0.0))
        factor += 1.0
    return times(normalized(total), np.copysign(1.0, total[0]))


def _near_root(distance: Number, coefficients: tuple[float, ...], low_words: tuple[float, ...]) -> Number:
    slope, slope_low = paired_polynomial(distance, coefficients, low_words)
    return fma(distance, slope, distance * slope_low) + 0.0


def lgamma(x: Number) -> Number:
    """Error: 0.83 ULP, the floats next to its roots included."""
    if abs(x - 1.0) < 0.25:
        return _near_root(x - 1.0, LGAMMA_NEAR_ONE, LGAMMA_NEAR_ONE_LOW)
    if abs(x - 2.0) < 0.25:
        return _near_root(x - 2.0, LGAMMA_NEAR_TWO, LGAMMA_NEAR_TWO_LOW)
    zero = np.float64(0.0)
    exponent, divisor = _with_reflection(x)
    if abs(x) < _TINY:
        exponent, divisor = (zero, zero), (abs(x), zero)
    if (x < -2.0) & (x > -19.0):
        # lgamma has two roots between each two of these poles, where the reflection would cancel.
        exponent, divisor = (zero, zero), _long_inverse_gamma(x)
    result = rounded(exponent)
    if x < 8.0:
        logarithm = add(long_log(divisor[0]), (divisor[1] / divisor[0], -0.0))
        result = rounded(add(exponent, times(logarithm, -1.0)))
    # An overflow leaves a NaN in the pairs.
    return select(np.isnan(x), x, select(is_pole(x) | np.isnan(result), INF, result))
