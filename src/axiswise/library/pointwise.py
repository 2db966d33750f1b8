"""Small functions of one or two numbers: signs, steps, angles and the like."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, map_elements, select
from axiswise.frontend.registry import elementwise, implements
from axiswise.types import is_float


@elementwise(np.sign)
def sign(x: Number) -> Number:
    unit = x.dtype.type(x > 0) - x.dtype.type(x < 0)
    return select(x != x, x, unit)


@implements("sign of bfloat16")
def sign_of_bfloat16(x: Number) -> Number:
    """Unlike NumPy's own floats, it keeps a negative zero."""
    return np.copysign(sign(x), x)


@elementwise(np.heaviside)
def heaviside(x: Number, at_zero: Number) -> Number:
    return select(x == 0, at_zero, select(x != x, x, x.dtype.type(x > 0)))


@elementwise(np.fmax)
def fmax(a: Number, b: Number) -> Number:
    return select((a > b) | (b != b), a, b)


@elementwise(np.fmin)
def fmin(a: Number, b: Number) -> Number:
    return select((a < b) | (b != b), a, b)


@elementwise(np.reciprocal)
def reciprocal(x: Number) -> Number:
    if is_float(x.dtype):
        return 1 / x
    return select(x == 0, np.reciprocal(x.dtype.type(0)), select(abs(x) == 1, x, 0))


@elementwise(np.deg2rad, np.radians)
def radians(x: Number) -> Number:
    return x * (x.dtype.type(np.pi) / 180)


@elementwise(np.rad2deg, np.degrees)
def degrees(x: Number) -> Number:
    return x * (180 / x.dtype.type(np.pi))


@implements(np.sinc)
def sinc(x: Any) -> Any:
    return map_elements(
        lambda angle: select(angle == 0, 1, np.sin(angle) / select(angle == 0, 1, angle)),
        np.pi * np.asarray(x),
    )


@implements(np.isposinf)
def isposinf(x: Any) -> Any:
    return np.asarray(x) == np.inf


@implements(np.isneginf)
def isneginf(x: Any) -> Any:
    return np.asarray(x) == -np.inf
