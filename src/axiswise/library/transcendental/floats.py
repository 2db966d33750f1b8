"""What differs between float32 and float64, so that one routine can serve both."""

from typing import TypeVar

import numpy as np

from axiswise.frontend.primitives import Number, fma, select

Row = TypeVar("Row")

INF = float("inf")
NAN = float("nan")

# Each of these holds float32's value, then float64's.
FRACTION_BITS = (23, 52)
MAX_EXPONENT = (127, 1023)
SMALLEST_NORMAL = (2.0**-126, 2.0**-1022)
SQRT_HALF_BITS = (0x3F3504F3, 0x3FE6A09E667F3BCD)
# Adding this rounds a small number to an integer, and leaves that integer in the sum's lowest bits.
ROUNDER = (1.5 * 2.0**23, 1.5 * 2.0**52)


def by_type(x: Number, rows: tuple[Row, Row]) -> Row:
    if x.dtype == np.float32:
        return rows[0]
    return rows[1]


def to_bits(x: Number) -> Number:
    if x.dtype == np.float32:
        return x.view(np.int32)
    return x.view(np.int64)


def from_bits(bits: Number) -> Number:
    if bits.dtype == np.int32:
        return bits.view(np.float32)
    return bits.view(np.float64)


def at_most(x: Number, limit: Number) -> Number:
    """One instruction, unlike `np.minimum`, because only a NaN in `x` is kept."""
    return select(x > limit, limit, x)


def at_least(x: Number, limit: Number) -> Number:
    return select(x < limit, limit, x)


def polynomial(x: Number, coefficients: tuple[float, ...]) -> Number:
    total = x.dtype.type(coefficients[0])
    for coefficient in coefficients[1:]:
        total = fma(total, x, coefficient)
    return total


def rounded_product(x: Number, factor: Number) -> Number:
    """The integer nearest to a product below 2**22 (float32) or 2**51, as a float."""
    return fma(x, factor, by_type(x, ROUNDER)) - by_type(x, ROUNDER)


def low_bits(k: Number) -> Number:
    """An integer that ends in the same bits as the whole float `k`. AVX2 has no cast to int64."""
    return to_bits(k + by_type(k, ROUNDER))


def power_of_two(k: Number) -> Number:
    """2**k for a whole float `k`, where that is a normal number."""
    biased = k + (by_type(k, ROUNDER) + by_type(k, MAX_EXPONENT))
    return from_bits(to_bits(biased) << by_type(k, FRACTION_BITS))


def scale(x: Number, k: Number) -> Number:
    """x * 2**k for a positive `x` and any whole float `k`. Far out of range `x` is ignored, even a NaN."""
    limit = by_type(x, MAX_EXPONENT) - 1
    if abs(k) > limit:
        # Far-out lanes multiply by one, since an underflow takes a processor a hundred cycles or more.
        far = abs(k) > 1.25 * limit
        near = select(far, 0.0, k)
        half = rounded_product(near, 0.5)
        product = x * power_of_two(half) * power_of_two(near - half)
        return select(far, at_least(k * INF, 0.0), product)
    return x * power_of_two(k)


def is_positive_normal(x: Number) -> Number:
    return (x >= by_type(x, SMALLEST_NORMAL)) & (x < INF)


def split(x: Number) -> tuple[Number, Number]:
    """Floats (k, f) with x = 2**k * (1 + f) and 1 + f in [sqrt(1/2), sqrt(2)), for a positive normal `x`."""
    width = by_type(x, FRACTION_BITS)
    exponent = (to_bits(x) - by_type(x, SQRT_HALF_BITS)) >> width
    return x.dtype.type(np.int32(exponent)), from_bits(to_bits(x) - (exponent << width)) - 1.0


def split_any(x: Number) -> tuple[Number, Number]:
    """`split`, for denormals too."""
    denormal = x < by_type(x, SMALLEST_NORMAL)
    k, f = split(select(denormal, x * 2.0**54, x))
    return select(denormal, k - 54.0, k), f


def normalizer(x: Number) -> Number:
    """The power of two that takes a positive, finite `x` into [2, 4), or a denormal as near as it can."""
    infinity = to_bits(x.dtype.type(INF))
    return from_bits(infinity - (to_bits(at_least(x, by_type(x, SMALLEST_NORMAL))) & infinity))
