"""exp, exp2 and expm1: write x = k log(2) + r, take a polynomial in r, and scale by 2**k."""

import numpy as np

from axiswise.frontend.primitives import Number, fma, select
from axiswise.frontend.registry import elementwise
from axiswise.library.transcendental.coefficients import EXP, EXP2, EXPM1, LN2, LOG2_E
from axiswise.library.transcendental.floats import (
    at_least,
    at_most,
    by_type,
    polynomial,
    power_of_two,
    rounded_product,
    scale,
)
from axiswise.library.transcendental.pairs import Pair, add_product, exact_sum, ordered_sum, rounded

# The result has overflowed here, but 2**(k - 1) has not.
_EXPM1_CEILING = (89.0, 710.0)


def reduce_by_ln2(x: Number) -> tuple[Number, Number, Number]:
    """(k, r, r_low) with x = k log(2) + r + r_low and |r| <= log(2) / 2."""
    ln2, ln2_low = by_type(x, LN2)
    k = rounded_product(x, by_type(x, LOG2_E)[0])
    return k, fma(k, -ln2, x), k * -ln2_low


def _expm1_reduced(r: Number, r_low: Number) -> Pair:
    high, low = add_product(0.5 * r, r, r)
    low = fma(r * r * r, polynomial(r, by_type(r, EXPM1)), low)
    return high, fma(r_low, 1.0 + high + low, low)


def exp_of_pair(x: Pair) -> tuple[Number, Pair]:
    """(k, m) with exp(x) = 2**k * m to a twentieth of an ULP. Neither `m` nor `x` need be normalised."""
    k, r, r_low = reduce_by_ln2(x[0])
    excess, excess_low = _expm1_reduced(r, r_low + x[1])
    high, low = ordered_sum(1.0, excess)
    return k, (high, low + excess_low)


def exp_reduced(x: Number) -> tuple[Number, Number]:
    """(k, m) with exp(x) = 2**k * m."""
    k, r, _ = reduce_by_ln2(x)
    r = fma(k, -by_type(x, LN2)[1], r)
    return k, fma(fma(polynomial(r, by_type(x, EXP)), r, 1.0), r, 1.0)


@elementwise(np.exp)
def exp(x: Number) -> Number:
    """Error: 0.86, 0.86 ULP."""
    k, mantissa = exp_reduced(x)
    return scale(mantissa, k)


@elementwise(np.exp2)
def exp2(x: Number) -> Number:
    """Error: 0.82, 0.79 ULP."""
    k = np.rint(x)
    r = x - k
    return scale(fma(polynomial(r, by_type(x, EXP2)), r, 1.0), k)


@elementwise(np.expm1)
def expm1(x: Number) -> Number:
    """Error: 0.57, 0.56 ULP."""
    k, r, r_low = reduce_by_ln2(at_most(at_least(x, -40.0), by_type(x, _EXPM1_CEILING)))
    excess, excess_low = _expm1_reduced(r, r_low)
    # Half of (2**k - 1) + 2**k * excess, because 2**k overflows a little before the result does.
    half_power = power_of_two(k - 1.0)
    base, base_low = exact_sum(half_power, -0.5)
    high, low = add_product(half_power, excess, base)
    half = rounded((high, fma(half_power, excess_low, low + base_low)))
    return select(abs(x) < 2.0**-60, x, 2.0 * half)
