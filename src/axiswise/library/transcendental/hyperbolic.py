"""The hyperbolic functions and their inverses."""

import numpy as np

from axiswise.frontend.primitives import Number, fma, select
from axiswise.frontend.registry import elementwise
from axiswise.library.transcendental.coefficients import COSH, SINH, TANH
from axiswise.library.transcendental.exponential import exp_reduced, reduce_by_ln2
from axiswise.library.transcendental.floats import INF, NAN, at_most, by_type, polynomial, power_of_two, scale
from axiswise.library.transcendental.logarithm import log1p_of_pair
from axiswise.library.transcendental.pairs import (
    Pair,
    add,
    add_product,
    divide,
    exact_product,
    normalized,
    ordered_sum,
    rounded,
    square_root,
)

# Beyond this, x + sqrt(x**2 +- 1) is 2 x as far as its logarithm can tell.
_LARGE = (2.0**12, 2.0**26)


def _half_sum(size: Number, sign: float) -> Number:
    """(exp(size) + sign * exp(-size)) / 2, with no division.

    For size = k log(2) + r and b = sign / 4**k, that is 2**(k - 1) * ((1 + b) cosh(r) + (1 - b) sinh(r)).
    """
    k, r, r_low = reduce_by_ln2(size)
    r, r_low = ordered_sum(r, r_low)
    b = sign * power_of_two(-2.0 * at_most(k, 40.0))
    even, even_low = ordered_sum(1.0, b)
    odd, odd_low = ordered_sum(1.0, -b)
    square = r * r
    high, low = add_product(odd, r, even)
    low = fma(r_low, fma(even, r, odd), fma(odd_low, r, low + even_low))
    tail = fma(odd * r, polynomial(square, by_type(r, SINH)), even * polynomial(square, by_type(r, COSH)))
    return scale(high + fma(square, tail, low), k - 1.0)


@elementwise(np.sinh)
def sinh(x: Number) -> Number:
    """Error: 0.77, 0.77 ULP."""
    return np.copysign(_half_sum(abs(x), -1.0), x)


@elementwise(np.cosh)
def cosh(x: Number) -> Number:
    """Error: 0.67, 0.66 ULP."""
    return _half_sum(abs(x), 1.0)


@elementwise(np.tanh)
def tanh(x: Number) -> Number:
    """Error: 0.98, 0.97 ULP."""
    size = at_most(abs(x), 20.0)
    square = size * size
    near_zero = fma(size * square, polynomial(square, by_type(x, TANH)), size)
    k, mantissa = exp_reduced(size + size)
    near_one = 1.0 - 2.0 / fma(mantissa, power_of_two(k), 1.0)
    return np.copysign(select(size < 0.875, near_zero, near_one), x)


def _log_of_sum(size: Number, excess: Pair) -> Number:
    """log(size + sqrt(size**2 +- 1)), given that sum less one, which may have overflowed."""
    large = size > by_type(size, _LARGE)
    excess = select(large, size, excess[0]), select(large, -1.0, excess[1])
    result = rounded(log1p_of_pair(excess, select(large, size.dtype.type(1.0), 0.0)))
    return select(size < INF, result, size)


@elementwise(np.arcsinh)
def arcsinh(x: Number) -> Number:
    """Error: 0.65, 0.61 ULP."""
    size = abs(x)
    root, root_low = square_root(add(exact_product(size, size), (1.0, -0.0)))
    high, low = ordered_sum(size, root - 1.0)
    return np.copysign(_log_of_sum(size, (high, low + root_low)), x)


@elementwise(np.arccosh)
def arccosh(x: Number) -> Number:
    """Error: 0.64, 0.60 ULP."""
    square, square_low = exact_product(x, x)
    root, root_low = square_root(normalized((square - 1.0, square_low)))
    high, low = ordered_sum(root, x - 1.0)
    return select(x < 1.0, NAN, _log_of_sum(x, (high, low + root_low)))


@elementwise(np.arctanh)
def arctanh(x: Number) -> Number:
    """Error: 0.65, 0.61 ULP."""
    size = abs(x)
    result = 0.5 * rounded(log1p_of_pair(divide((size + size, -0.0), ordered_sum(1.0, -size)), -0.0))
    return np.copysign(select(size < 1.0, result, select(size == 1.0, x.dtype.type(INF), NAN)), x)
