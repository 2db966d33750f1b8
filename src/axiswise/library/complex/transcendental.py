"""Exponentials, logarithms, roots and powers of complex numbers, in lanes and on a GPU.

Infinities, NaN and sizes near the ends of a float's range are left to NumPy's own loop, as are the ufuncs
that are not here.
"""

import numpy as np

from axiswise.frontend.primitives import Number, Vector, fma, own_loop, select
from axiswise.frontend.registry import complex_elementwise, implements
from axiswise.library.complex.parts import from_parts
from axiswise.types import Kind

_MOST_MULTIPLIED = 100  # NumPy and Python multiply out whole exponents up to about this.


def _is_tame(z: Number) -> Number:
    """Whether the squares of its parts add up to a normal float."""
    limit = 2.0**500 if z.dtype == np.complex128 else 2.0**60
    size = abs(z.real) + abs(z.imag)
    return (size < limit) & (size > 1 / limit)


def _grows_tamely(exponent: Number, angle: Number) -> Number:
    return (abs(exponent) < (700 if exponent.dtype == np.float64 else 85)) & np.isfinite(angle)


@complex_elementwise(np.exp)
def exp(z: Number) -> Number:
    if not _grows_tamely(np.maximum(z.real, 0), z.imag):
        return own_loop(np.exp, z)
    size = np.exp(z.real)
    return from_parts(size * np.cos(z.imag), size * np.sin(z.imag))


@complex_elementwise(np.log)
def log(z: Number) -> Number:
    if not _is_tame(z):
        return own_loop(np.log, z)
    a, b = np.maximum(abs(z.real), abs(z.imag)), np.minimum(abs(z.real), abs(z.imag))
    aa, bb = a * a, b * b
    if (
        0.5 < aa + bb < 2
    ):  # Near the unit circle the squares' rounding errors are the answer's leading digits.
        doubled = np.log1p(((aa - 1) + bb) + (fma(a, a, -aa) + fma(b, b, -bb)))
    else:
        doubled = np.log(aa + bb)
    return from_parts(doubled / 2, np.arctan2(z.imag, z.real))


@complex_elementwise(np.log10)
def log10(z: Number) -> Number:
    return _scaled(log(z), np.log10(np.e))


@complex_elementwise(np.log2)
def log2(z: Number) -> Number:
    return _scaled(log(z), np.log2(np.e))


def _scaled(z: Number, factor: Number) -> Number:
    return from_parts(z.real * float(factor), z.imag * float(factor))


@complex_elementwise(np.sqrt)
def sqrt(z: Number) -> Number:
    if z == 0:
        return from_parts(abs(z.real), z.imag)
    if not _is_tame(z):
        return own_loop(np.sqrt, z)
    larger = np.sqrt((abs(z.real) + abs(z)) / 2)
    smaller = abs(z.imag) / (2 * larger)
    is_right = z.real >= 0
    return from_parts(
        select(is_right, larger, smaller), np.copysign(select(is_right, smaller, larger), z.imag)
    )


@complex_elementwise(np.sinh)
def sinh(z: Number) -> Number:
    if not _grows_tamely(z.real, z.imag):
        return own_loop(np.sinh, z)
    return from_parts(np.sinh(z.real) * np.cos(z.imag), np.cosh(z.real) * np.sin(z.imag))


@complex_elementwise(np.cosh)
def cosh(z: Number) -> Number:
    if not _grows_tamely(z.real, z.imag):
        return own_loop(np.cosh, z)
    return from_parts(np.cosh(z.real) * np.cos(z.imag), np.sinh(z.real) * np.sin(z.imag))


@complex_elementwise(np.sin)
def sin(z: Number) -> Number:
    if not _grows_tamely(z.imag, z.real):
        return own_loop(np.sin, z)
    return from_parts(np.cosh(z.imag) * np.sin(z.real), np.sinh(z.imag) * np.cos(z.real))


@complex_elementwise(np.cos)
def cos(z: Number) -> Number:
    if not _grows_tamely(z.imag, z.real):
        return own_loop(np.cos, z)
    return from_parts(np.cosh(z.imag) * np.cos(z.real), -(np.sinh(z.imag) * np.sin(z.real)))


@complex_elementwise(np.sign)
def sign(z: Number) -> Number:
    if z == 0:
        return z.dtype.type(0)
    if not _is_tame(z):
        return own_loop(np.sign, z)
    size = abs(z)
    return from_parts(z.real / size, z.imag / size)


def is_multiplied_out(exponent: Number) -> Number:
    return (
        (exponent.imag == 0)
        & (np.rint(exponent.real) == exponent.real)
        & (abs(exponent.real) < _MOST_MULTIPLIED)
    )


def whole_power(base: Number, count: int) -> Number:
    """By repeated squaring, from the lowest bit up."""
    result, left = base.dtype.type(1), count
    while True:
        if left & 1:
            result *= base
        left >>= 1
        if left == 0:
            return result
        base *= base


@complex_elementwise(np.power)
def power(base: Number, exponent: Number) -> Number:
    if exponent == 0:
        return base.dtype.type(1)
    if base == 0:
        return (
            base.dtype.type(0)
            if exponent.real > 0 and exponent.imag == 0
            else own_loop(np.power, base, exponent)
        )
    if not is_multiplied_out(exponent):
        return (
            np.exp(exponent * np.log(base))
            if _is_tame(base) & _is_tame(exponent)
            else own_loop(np.power, base, exponent)
        )
    count = int(exponent.real)
    if 1 <= count <= 3:
        return base if count == 1 else base * base if count == 2 else base * (base * base)
    result = whole_power(base, abs(count))
    return result if count > 0 else 1 / result


@implements("complex array **", kinds=Kind.ARITHMETIC)
def array_power(base: Vector, exponent: Number, in_place: bool) -> Vector:
    """For three of Python's exponents the operator takes another ufunc, which differs at 0 and infinity."""
    if not (isinstance(exponent, np.generic) or isinstance(exponent, complex) or isinstance(exponent, bool)):
        if isinstance(exponent, int) and (exponent == 2 or exponent == -1):
            return _into(np.square(base) if exponent == 2 else np.reciprocal(base), base, in_place)
        if isinstance(exponent, float) and exponent == 0.5:
            return _into(np.sqrt(base), base, in_place)
    return _into(np.power(base, exponent), base, in_place)


def _into(result: Vector, target: Vector, in_place: bool) -> Vector:
    if not in_place:
        return result
    target[...] = result
    return target
