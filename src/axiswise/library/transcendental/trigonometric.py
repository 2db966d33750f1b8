"""sin, cos and tan: write |x| = k pi/2 + r, take the sine and cosine of r, and let k choose and negate.

Each routine finishes its common path before it tests for a huge argument. So the sine and the cosine of one
value are the same straight-line code until their last few steps, and the compiler works that out once.
"""

import numpy as np

from axiswise.frontend.primitives import Number, fma, select
from axiswise.frontend.registry import elementwise, unchecked
from axiswise.library.transcendental.coefficients import COS, HALF_PI, SIN, TWO_OVER_PI_DIGITS
from axiswise.library.transcendental.floats import (
    at_least,
    by_type,
    from_bits,
    low_bits,
    polynomial,
    power_of_two,
    rounded_product,
    to_bits,
)
from axiswise.library.transcendental.pairs import (
    Pair,
    add_product,
    divide,
    exact_product,
    exact_sum,
    multiply,
    normalized,
    ordered_sum,
    rounded,
)

Reduced = tuple[Number, Pair]

_TWO_OVER_PI = 0.6366197723675814
# Up to here, three words of pi/2 are enough even for the float closest to one of its multiples.
_MODERATE = (1e5, 2.0**36)
_SIGN_BIT = (31, 63)


def _reduce_moderate(size: Number) -> Reduced:
    """Cody and Waite's reduction."""
    first, second, third = by_type(size, HALF_PI)
    k = rounded_product(size, _TWO_OVER_PI)
    product, product_low = exact_product(k, -second)
    r, r_low = ordered_sum(fma(k, -first, size), product)
    return k, (r, r_low + fma(k, -third, product_low))


def _round_to(x: Number, step: float) -> Number:
    rounder = 1.5 * 2.0**52 * step
    return (x + rounder) - rounder


@unchecked
def _reduce_huge(size: Number) -> Reduced:
    """Payne and Hanek's reduction of a float64: size * 2/pi modulo 4, from five digits of 2/pi."""
    # Earlier digits only add multiples of four, and later ones less than 2**-150.
    exponent = np.int32(to_bits(size) >> 52) - 1075
    skipped = at_least(exponent - 2, 0) // 52
    scaled = size * power_of_two(np.float64(skipped + 1) * -52.0)
    # The sum is kept in fixed point, in three parts that have room to add without rounding.
    coarse = middle = fine = np.float64(0.0)
    for place in range(5):
        for word in exact_product(scaled, TWO_OVER_PI_DIGITS[skipped + place]):
            turns = fma(np.rint(0.25 * word), -4.0, word)
            coarse_part = _round_to(turns, 2.0**-45)
            middle_part = _round_to(turns - coarse_part, 2.0**-90)
            coarse += coarse_part
            middle += middle_part
            fine += turns - coarse_part - middle_part
        scaled *= 2.0**-52
    k = np.rint(coarse)
    high, low = exact_sum(coarse - k, middle)
    return k, normalized(multiply((high, low + fine), (HALF_PI[1][0], HALF_PI[1][1])))


def _reduce_large(size: Number) -> Reduced:
    k, r = _reduce_huge(np.float64(size))
    if size.dtype == np.float64:
        return k, r
    high = np.float32(r[0])
    return np.float32(k), (high, np.float32(r[0] - high))


def sine_and_cosine(angle: Pair) -> tuple[Pair, Pair]:
    r, r_low = angle
    square = r * r
    cosine, cosine_low = add_product(-0.5 * r, r, 1.0)
    cosine_low = fma(square * square, polynomial(square, by_type(r, COS)), fma(-r, r_low, cosine_low))
    sine_low = fma(square * r, polynomial(square, by_type(r, SIN)), r_low * cosine)
    return (r, sine_low), (cosine, cosine_low)


def _negated_if(x: Number, flag: Number) -> Number:
    """-x if the lowest bit of `flag` is set."""
    return from_bits(to_bits(x) ^ (flag << by_type(x, _SIGN_BIT)))


def _times_sign(x: Number, signed: Number) -> Number:
    return from_bits(to_bits(x) ^ (to_bits(signed) & to_bits(x.dtype.type(-0.0))))


def _sine(reduced: Reduced, quarter_turns: int) -> Number:
    k, r = reduced
    sine, cosine = sine_and_cosine(r)
    quadrant = low_bits(k) + quarter_turns
    return _negated_if(select((quadrant & 1) == 0, rounded(sine), rounded(cosine)), quadrant >> 1)


def _tangent(reduced: Reduced) -> Number:
    k, r = reduced
    sine, cosine = sine_and_cosine(r)
    even = (low_bits(k) & 1) == 0
    above = select(even, sine[0], cosine[0]), select(even, sine[1], cosine[1])
    below = select(even, cosine[0], sine[0]), select(even, cosine[1], sine[1])
    return _negated_if(rounded(divide(normalized(above), normalized(below))), low_bits(k))


@elementwise(np.sin)
def sin(x: Number) -> Number:
    """Error: 0.73, 0.70 ULP."""
    result = _sine(_reduce_moderate(abs(x)), 0)
    if abs(x) > by_type(x, _MODERATE):
        result = _sine(_reduce_large(abs(x)), 0)
    return _times_sign(result, x)


@elementwise(np.cos)
def cos(x: Number) -> Number:
    """Error: 0.73, 0.69 ULP."""
    result = _sine(_reduce_moderate(abs(x)), 1)
    if abs(x) > by_type(x, _MODERATE):
        result = _sine(_reduce_large(abs(x)), 1)
    return result


@elementwise(np.tan)
def tan(x: Number) -> Number:
    """Error: 0.84, 0.77 ULP."""
    result = _tangent(_reduce_moderate(abs(x)))
    if abs(x) > by_type(x, _MODERATE):
        result = _tangent(_reduce_large(abs(x)))
    return _times_sign(result, x)
