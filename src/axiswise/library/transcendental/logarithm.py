"""Logarithms: write x = 2**k * (1 + f), and add k log(2) to a series for log(1 + f)."""

import numpy as np

from axiswise.frontend.primitives import Number, fma, select
from axiswise.frontend.registry import elementwise
from axiswise.library.transcendental.coefficients import (
    LN2,
    LOG,
    LOG2_E,
    LOG10_E,
    LOG_DIRECT,
    LOG_LONG,
    LOG_LONG_LOW,
)
from axiswise.library.transcendental.floats import (
    INF,
    NAN,
    by_type,
    is_positive_normal,
    polynomial,
    split,
    split_any,
)
from axiswise.library.transcendental.pairs import (
    Pair,
    add_multiple,
    add_product,
    divide,
    exact_product,
    multiply,
    normalized,
    ordered_sum,
    paired_polynomial,
    rounded,
)


def _log_of_parts(k: Number, f: Number) -> Pair:
    """log(2**k * (1 + f)) to about a fifth of an ULP, not normalised."""
    half = 0.5 * f
    high, low = add_product(-half, f, f)
    if f.dtype == np.float32:
        low = fma(f * f * f, polynomial(f, LOG_DIRECT), low)
    else:
        # A polynomial in f would need twenty terms. This uses 2 s = f - f**2 / 2 + s f**2 / 2.
        s = f / (2.0 + f)
        low = fma(s, fma(s * s, polynomial(s * s, LOG), half * f), low)
    return add_multiple(k, by_type(f, LN2), (high, low))


def log1p_of_pair(x: Pair, doublings: Number) -> Pair:
    """log((1 + x) * 2**doublings) for a finite x > -1, not normalised."""
    whole = 1.0 + x[0]
    k, f = split(whole)
    # Near zero, x itself is the f that rounding 1 + x would spoil.
    lost = select(k == 0.0, x[1], (x[0] - (whole - 1.0)) + x[1])
    high, low = _log_of_parts(k + doublings, select(k == 0.0, x[0], f))
    return high, low + lost / whole


def long_log(x: Number) -> Pair:
    """The logarithm of a positive, finite float to 12 more bits, for results that will be multiplied up."""
    k, f = split_any(x)
    s, s_low = divide((f, f.dtype.type(0)), ordered_sum(2.0, f))
    square, square_low = exact_product(s, s)
    square_low = fma(s + s, s_low, square_low)
    series, series_low = paired_polynomial(square, by_type(x, LOG_LONG), by_type(x, LOG_LONG_LOW))
    series_low = fma(square_low, by_type(x, LOG_LONG)[-2], series_low)
    tail, tail_low = multiply(multiply((square, square_low), (s, s_low)), (series, series_low))
    high, low = ordered_sum(s + s, tail)
    return add_multiple(k, by_type(x, LN2), (high, low + fma(s_low, 2.0, tail_low)))


def with_log_limits(x: Number, result: Number) -> Number:
    """`result` if `x` is positive and finite, and otherwise what every logarithm of `x` is."""
    if (x > 0.0) & (x < INF):
        return result
    return select(x == 0.0, -INF, select(x < 0.0, NAN, x))


def _in_base(natural: Pair, log_of_e: Pair | None) -> Number:
    if log_of_e is None:
        return rounded(natural)
    high, low = normalized(natural)
    return fma(high, log_of_e[0], fma(low, log_of_e[0], high * log_of_e[1]))


def _logarithm(x: Number, log_of_e: Pair | None) -> Number:
    k, f = split(x)
    result = _in_base(_log_of_parts(k, f), log_of_e)
    if not is_positive_normal(x):
        k, f = split(x * 2.0**54)
        result = with_log_limits(x, _in_base(_log_of_parts(k - 54.0, f), log_of_e))
    return result


@elementwise(np.log)
def log(x: Number) -> Number:
    """Error: 0.64, 0.65 ULP."""
    return _logarithm(x, None)


@elementwise(np.log2)
def log2(x: Number) -> Number:
    """Error: 0.68, 0.64 ULP."""
    return _logarithm(x, by_type(x, LOG2_E))


@elementwise(np.log10)
def log10(x: Number) -> Number:
    """Error: 0.63, 0.59 ULP."""
    return _logarithm(x, by_type(x, LOG10_E))


@elementwise(np.log1p)
def log1p(x: Number) -> Number:
    """Error: 0.67, 0.62 ULP."""
    # Adding -0.0 changes nothing, so those additions are compiled away.
    nothing = x.dtype.type(-0.0)
    return with_log_limits(1.0 + x, np.copysign(rounded(log1p_of_pair((x, nothing), nothing)), x))
