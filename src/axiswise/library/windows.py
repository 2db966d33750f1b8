"""Tapering windows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, primitive, select, unsupported
from axiswise.frontend.registry import implements
from axiswise.library.creation import checked_shape
from axiswise.library.tables import tabulate_once
from axiswise.library.transcendental.pairs import add, divide, exact_product, multiply, normalized, rounded
from axiswise.types import is_integer

_STEEPEST = 690.0  # Beyond this `beta`, a Kaiser window's series overflows.


def taper(
    length: Number, shape: Callable[..., Number], *parameters: Number, is_periodic: Any = False
) -> Vector:
    """`shape` gets an offset from the middle, the offset of the last point, and the `parameters`.

    A periodic window is a longer one without its last point.
    """
    if not is_integer(np.asarray(length).dtype):
        unsupported("a window whose length is not an integer")
    last = np.float64(length) - 1 + bool(is_periodic)
    (count,) = checked_shape(primitive("max", int(length), 0))

    def element(i: int) -> Number:
        return select(count == 1, 1.0, shape(2 * np.float64(i) - last, last, *parameters))

    return tabulate_once(count, element, last, *parameters)


@implements(np.hanning)
def hanning(M: int) -> Vector:
    return taper(M, lambda n, last: 0.5 + 0.5 * np.cos(np.pi * n / last))


@implements(np.hamming)
def hamming(M: int) -> Vector:
    return taper(M, lambda n, last: 0.54 + 0.46 * np.cos(np.pi * n / last))


@implements(np.blackman)
def blackman(M: int) -> Vector:
    return taper(
        M, lambda n, last: 0.42 + 0.5 * np.cos(np.pi * n / last) + 0.08 * np.cos(2 * np.pi * n / last)
    )


@implements(np.bartlett)
def bartlett(M: int) -> Vector:
    return taper(M, lambda n, last: 1 - abs(n) / last)


@implements(np.kaiser)
def kaiser(M: int, beta: Number) -> Vector:
    return kaiser_taper(M, beta, False)


def kaiser_taper(length: int, beta: Number, is_periodic: Any) -> Vector:
    steepness = np.float64(beta)
    if not abs(steepness) < _STEEPEST:
        unsupported("`np.kaiser` with this `beta`")
    values = taper(length, _kaiser_shape, steepness, is_periodic=is_periodic)
    return values / select(length == 1, 1.0, _bessel_i0(steepness))


def _kaiser_shape(n: Number, last: Number, steepness: Number) -> Number:
    return _bessel_i0(steepness * np.sqrt(1 - np.square(n / last)))


def _bessel_i0(x: Number) -> Number:
    """Its power series, whose terms are all positive, in pairs. Error: 0.51 ULP."""
    quarter_square, k = exact_product(0.5 * x, 0.5 * x), np.float64(0)
    term = total = (np.float64(1), np.float64(0))
    while term[0] > total[0] * 2.0**-60:
        k += 1
        term = normalized(divide(multiply(term, quarter_square), (k * k, -0.0)))
        total = add(total, term)
    return rounded(total)
