"""The regularised incomplete gamma and beta functions, and Student's distribution.

Each is a series or a continued fraction, times a factor such as `x**a * exp(-x) / gamma(a)`. The terms of
that factor's logarithm cancel, so they are computed in pairs of floats.
"""

from collections.abc import Callable

import numpy as np

from axiswise.frontend.primitives import Number, fma, own_loop, select
from axiswise.frontend.registry import elementwise, unchecked
from axiswise.library.scipy import real
from axiswise.library.transcendental.exponential import exp_of_pair
from axiswise.library.transcendental.floats import INF, NAN, at_least, scale
from axiswise.library.transcendental.gamma import exponent_and_divisor
from axiswise.library.transcendental.logarithm import long_log
from axiswise.library.transcendental.pairs import (
    Pair,
    add,
    divide,
    exact_product,
    exact_sum,
    multiply,
    normalized,
    rounded,
    times,
)

_ROUNDING = 2.0**-53
_LEAST_SHAPE = 0.125  # Below it, one tail cannot be had from the other.
_MOST_SHAPE = 1e4  # Beyond it the sums are long, and a pair too short for the logarithm of gamma.
_MOST_TERMS = 1 << 20  # Never reached. A loop with a count is removed if nothing reads its value.
_TINY, _HUGE = 1e-100, 1e100


def _log_of_power(base: Pair, power: Number) -> Pair:
    high, low = long_log(base[0])
    return multiply((high, low + base[1] / base[0]), (power, -0.0))


def _times_exp(factor: Number, exponent: Pair) -> Number:
    high, low = normalized(exponent)
    k, mantissa = exp_of_pair((at_least(high, -2000.0), low))
    return scale(rounded(mantissa) * factor, k)


@unchecked
def _continued_fraction(first: Number, terms: Callable[[Number], Pair]) -> Number:
    """`first + a1 / (b1 + a2 / (b2 + ...))`, by Lentz's method. No partial denominator may be 0."""
    value, above, below, n = first, first, np.float64(0), np.float64(1)
    for _ in range(_MOST_TERMS):
        a, b = terms(n)
        above, below = b + a / above, 1 / fma(a, below, b)
        value *= above * below
        if not abs(above * below - 1) > 4 * _ROUNDING:
            break
        n += 1
    return value


def _gamma_tail(a: Number, x: Number, is_upper: bool) -> Number:
    least = _LEAST_SHAPE if is_upper else _TINY
    if not ((a >= least) & (a <= _MOST_SHAPE) & (x > 0) & (x < _HUGE)):
        is_at_end = (a > 0) & (a < INF) & ((x == 0) | (x == INF))
        if is_at_end | ((a != a) | (x != x)) & ~((a <= 0) | (a == INF) | (x <= 0) | (x == INF)):
            return select((a != a) | (x != x), NAN, np.float64((x == 0) == is_upper))
        return own_loop(real.special.gammaincc if is_upper else real.special.gammainc, a, x)
    has_series = x < a + (1 if is_upper else 8)
    if has_series:
        total = term = np.float64(1)
        n = a
        while term > total * _ROUNDING:
            n += 1
            term *= x / n
            total += term
        total /= a
    else:
        total = 1 / _continued_fraction(x - a + 1, lambda n: (n * (a - n), x - a + 1 + 2 * n))
    log_gamma, divisor = exponent_and_divisor(a)
    exponent = add(add(_log_of_power((x, -0.0), a), (-x, -0.0)), times(log_gamma, -1.0))
    tail = _times_exp(total * rounded(divisor), exponent)
    return select(has_series == is_upper, 1 - tail, tail)


@elementwise("scipy.special.gammainc")
def gammainc(a: Number, x: Number) -> Number:
    return _gamma_tail(np.float64(a), np.float64(x), False)


@elementwise("scipy.special.gammaincc")
def gammaincc(a: Number, x: Number) -> Number:
    return _gamma_tail(np.float64(a), np.float64(x), True)


def _beta_fraction(a: Number, b: Number, x: Number, excess: Number) -> Number:
    """DiDonato and Morris's, in which nothing cancels near the mean. `excess` is `a - (a + b) * x`."""

    def terms(n: Number) -> Pair:
        step = x / (a + 2 * n - 1)
        rising = n * (b - n) * step
        steady = (a + n) * (excess + 1 + n * (2 - x)) / (a + 2 * n + 1)
        return (a + n - 1) * (a + b + n - 1) * rising * step, n + rising + steady

    return _continued_fraction(a * (excess + 1) / (a + 1), terms)


def _beta_tail(a: Number, b: Number, x: Pair, y: Pair) -> Number:
    """Up to `x`, where `x + y` is 1."""
    excess = rounded(add(multiply(y, (a, -0.0)), multiply(x, (-b, -0.0))))
    is_upper = excess < x[0] - y[0]  # Then the other tail's fraction converges faster.
    shapes = select(is_upper, b, a), select(is_upper, a, b)
    fraction = _beta_fraction(*shapes, select(is_upper, y[0], x[0]), select(is_upper, -excess, excess))
    both, lost = exact_sum(a, b)
    exponent, divisor = exponent_and_divisor(both)
    exponent = add(exponent, (lost * (np.log(both + 0.5) - 1 / both), -0.0))  # That is nearly digamma.
    factor = 1 / (rounded(divisor) * fraction)
    for shape, base in ((a, x), (b, y)):
        log_gamma, divisor = exponent_and_divisor(shape)
        exponent = add(exponent, add(_log_of_power(base, shape), times(log_gamma, -1.0)))
        factor *= rounded(divisor)
    tail = _times_exp(factor, exponent)
    return select(is_upper, 1 - tail, tail)


def _is_covered(shape: Number) -> Number:
    return (shape >= _LEAST_SHAPE) & (shape <= _MOST_SHAPE)


@elementwise("scipy.special.betainc")
def betainc(a: Number, b: Number, x: Number) -> Number:
    a, b, x = np.float64(a), np.float64(b), np.float64(x)
    if (a != a) | (b != b) | (x != x):
        return np.float64(NAN)
    if not (_is_covered(a) & _is_covered(b) & (x >= 0) & (x <= 1)):
        return own_loop(real.special.betainc, a, b, x)
    return abs(x) if (x == 0) | (x == 1) else _beta_tail(a, b, (x, np.float64(0)), exact_sum(1.0, -x))


@elementwise("scipy.special.stdtr")
def stdtr(df: Number, t: Number) -> Number:
    df, t = np.float64(df), np.float64(t)
    if (df != df) | (t != t):
        return np.float64(NAN)
    if not (_is_covered(0.5 * df) & (abs(t) < _HUGE)):
        return own_loop(real.special.stdtr, df, t)
    size = at_least(abs(t), _TINY)
    square = exact_product(size, size)
    total = normalized(add(square, (df, -0.0)))
    shares = normalized(divide((df, np.float64(0)), total)), normalized(divide(square, total))
    tail = 0.5 * _beta_tail(0.5 * df, np.float64(0.5), *shares)
    return select(t < 0, tail, 1 - tail)
