"""Arithmetic on a number held as the sum of two floats, which has up to twice the precision of one.

Results are not renormalised: a pair's low word is small, but may exceed half an ULP of its high word.
"""

import numpy as np

from axiswise.frontend.primitives import Number, fma
from axiswise.library.transcendental.floats import SMALLEST_NORMAL, by_type, polynomial

Pair = tuple[Number, Number]


def exact_sum(a: Number, b: Number) -> Pair:
    """Knuth's two-sum."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


def ordered_sum(a: Number, b: Number) -> Pair:
    """Dekker's two-sum: exact if `a` is a multiple of the ULP of `b`, as when it is zero or the larger."""
    total = a + b
    return total, (a - total) + b


def exact_product(a: Number, b: Number) -> Pair:
    product = a * b
    return product, fma(a, b, -product)


def add_product(a: Number, b: Number, c: Number) -> Pair:
    """a * b + c, where `c` is the larger term."""
    total = fma(a, b, c)
    return total, fma(a, b, c - total)


def add_multiple(count: Number, unit: Pair, x: Pair) -> Pair:
    """count * unit + x, for a whole float `count` and an `x` no larger than about `unit`."""
    total = fma(count, unit[0], x[0])
    return total, fma(count, unit[1], x[1]) + (fma(count, unit[0], -total) + x[0])


def rounded(x: Pair) -> Number:
    return x[0] + x[1]


def normalized(x: Pair) -> Pair:
    return ordered_sum(x[0], x[1])


def add(x: Pair, y: Pair) -> Pair:
    high, low = exact_sum(x[0], y[0])
    return high, low + (x[1] + y[1])


def times(x: Pair, factor: Number) -> Pair:
    """Exact only if `factor` is plus or minus a power of two."""
    return x[0] * factor, x[1] * factor


def multiply(x: Pair, y: Pair) -> Pair:
    """One of the two must be normalised."""
    high, low = exact_product(x[0], y[0])
    return high, fma(x[0], y[1], fma(x[1], y[0], low))


def divide(x: Pair, y: Pair) -> Pair:
    """`y` must be normalised, and have a normal reciprocal."""
    inverse = 1.0 / y[0]
    high = x[0] * inverse
    return high, fma(-high, y[1], fma(-high, y[0], x[0]) + x[1]) * inverse


def square_root(x: Pair) -> Pair:
    root = np.sqrt(x[0])
    # The tiny term only keeps the root of zero from dividing zero by zero.
    return root, (fma(-root, root, x[0]) + x[1]) / fma(root, 2.0, by_type(root, SMALLEST_NORMAL))


def horner_step(total: Pair, x: Number, coefficient: Pair) -> Pair:
    """total * x + coefficient, where the coefficient is the larger term."""
    product, product_low = exact_product(total[0], x)
    high, low = ordered_sum(coefficient[0], product)
    return high, fma(total[1], x, (product_low + low) + coefficient[1])


def paired_polynomial(x: Number, coefficients: tuple[float, ...], low_words: tuple[float, ...]) -> Pair:
    """A polynomial whose constant term dominates and has a second word."""
    high, low = add_product(polynomial(x, coefficients[:-1]), x, coefficients[-1])
    return high, low + low_words[-1]
