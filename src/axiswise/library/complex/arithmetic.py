"""The ufuncs on complex numbers that are a few operations on their parts."""

import numpy as np

from axiswise.frontend.primitives import Number, fma, select
from axiswise.frontend.registry import complex_elementwise
from axiswise.library.complex.parts import from_parts

_LEAST_FULL_SQUARE = 2.0**-960  # Above it, no part that matters has underflowed.


@complex_elementwise(np.add)
def add(a: Number, b: Number) -> Number:
    return from_parts(a.real + b.real, a.imag + b.imag)


@complex_elementwise(np.subtract)
def subtract(a: Number, b: Number) -> Number:
    return from_parts(a.real - b.real, a.imag - b.imag)


@complex_elementwise(np.multiply)
def multiply(a: Number, b: Number) -> Number:
    return from_parts(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


@complex_elementwise(np.square)
def square(z: Number) -> Number:
    return multiply(z, z)


def scaled_quotient(a: Number, b: Number) -> tuple[Number, Number, Number]:
    """The parts of `a / b`, and what they are yet to be divided by. Smith's method avoids overflow."""
    is_wide = abs(b.real) >= abs(b.imag)
    larger, smaller = select(is_wide, b.real, b.imag), select(is_wide, b.imag, b.real)
    ratio = smaller / larger
    real = select(is_wide, a.real + a.imag * ratio, a.real * ratio + a.imag)
    imag = select(is_wide, a.imag - a.real * ratio, a.imag * ratio - a.real)
    return real, imag, larger + smaller * ratio


@complex_elementwise(np.divide)
def divide(a: Number, b: Number) -> Number:
    real, imag, divisor = scaled_quotient(a, b)
    is_zero = ~is_true(b)
    scale = 1 / select(is_zero, 0, divisor)
    return from_parts(select(is_zero, a.real, real) * scale, select(is_zero, a.imag, imag) * scale)


@complex_elementwise(np.reciprocal)
def reciprocal(z: Number) -> Number:
    is_wide = abs(z.real) >= abs(z.imag)
    larger, smaller = select(is_wide, z.real, z.imag), select(is_wide, z.imag, z.real)
    ratio = smaller / larger
    divisor = larger + smaller * ratio
    return from_parts(select(is_wide, 1, ratio) / divisor, -select(is_wide, ratio, 1) / divisor)


@complex_elementwise(np.negative)
def negative(z: Number) -> Number:
    return from_parts(-z.real, -z.imag)


@complex_elementwise(np.positive)
def positive(z: Number) -> Number:
    return z


@complex_elementwise(np.conjugate)
def conjugate(z: Number) -> Number:
    return from_parts(z.real, -z.imag)


@complex_elementwise(np.absolute)
def absolute(z: Number) -> Number:
    """Error: 1.5 ULP. Only a square that overflows or underflows needs the scaling in `hypot`."""
    if z.dtype == np.complex128:
        square = fma(z.real, z.real, z.imag * z.imag)
        if (square > _LEAST_FULL_SQUARE) & (square < np.inf):
            return np.sqrt(square)
    return np.hypot(z.real, z.imag)


@complex_elementwise(np.rint)
def rint(z: Number) -> Number:
    return from_parts(np.rint(z.real), np.rint(z.imag))


@complex_elementwise(np.isnan)
def isnan(z: Number) -> Number:
    return np.isnan(z.real) | np.isnan(z.imag)


@complex_elementwise(np.isinf)
def isinf(z: Number) -> Number:
    return np.isinf(z.real) | np.isinf(z.imag)


@complex_elementwise(np.isfinite)
def isfinite(z: Number) -> Number:
    return np.isfinite(z.real) & np.isfinite(z.imag)


@complex_elementwise(np.equal)
def equal(a: Number, b: Number) -> Number:
    return (a.real == b.real) & (a.imag == b.imag)


@complex_elementwise(np.not_equal)
def not_equal(a: Number, b: Number) -> Number:
    return ~equal(a, b)


def _precedes(a: Number, b: Number) -> Number:
    """NumPy orders by the real parts first, unless an imaginary one is NaN."""
    return (a.real < b.real) & (a.imag == a.imag) & (b.imag == b.imag)


@complex_elementwise(np.less)
def less(a: Number, b: Number) -> Number:
    return _precedes(a, b) | ((a.real == b.real) & (a.imag < b.imag))


@complex_elementwise(np.less_equal)
def less_equal(a: Number, b: Number) -> Number:
    return _precedes(a, b) | ((a.real == b.real) & (a.imag <= b.imag))


@complex_elementwise(np.greater)
def greater(a: Number, b: Number) -> Number:
    return less(b, a)


@complex_elementwise(np.greater_equal)
def greater_equal(a: Number, b: Number) -> Number:
    return less_equal(b, a)


@complex_elementwise(np.maximum)
def maximum(a: Number, b: Number) -> Number:
    return select(isnan(a) | less_equal(b, a), a, b)


@complex_elementwise(np.minimum)
def minimum(a: Number, b: Number) -> Number:
    return select(isnan(a) | less_equal(a, b), a, b)


@complex_elementwise(np.fmax)
def fmax(a: Number, b: Number) -> Number:
    return select(isnan(b) | less_equal(b, a), a, b)


@complex_elementwise(np.fmin)
def fmin(a: Number, b: Number) -> Number:
    return select(isnan(b) | less_equal(a, b), a, b)


def is_true(z: Number) -> Number:
    return np.bool_(z)


@complex_elementwise(np.logical_not)
def logical_not(z: Number) -> Number:
    return ~is_true(z)


@complex_elementwise(np.logical_and)
def logical_and(a: Number, b: Number) -> Number:
    return is_true(a) & is_true(b)


@complex_elementwise(np.logical_or)
def logical_or(a: Number, b: Number) -> Number:
    return is_true(a) | is_true(b)


@complex_elementwise(np.logical_xor)
def logical_xor(a: Number, b: Number) -> Number:
    return is_true(a) ^ is_true(b)
