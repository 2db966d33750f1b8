"""The exact functions of `math`. The others are in `transcendental`."""

import math

import numpy as np

from axiswise.frontend.primitives import Number
from axiswise.frontend.registry import implements


@implements(math.sqrt)
def sqrt(x: Number) -> float:
    if x < 0:
        raise ValueError("math domain error")
    return float(np.sqrt(float(x)))


@implements(math.isnan)
def isnan(x: Number) -> bool:
    return bool(np.isnan(float(x)))


@implements(math.isinf)
def isinf(x: Number) -> bool:
    return bool(np.isinf(float(x)))


@implements(math.isfinite)
def isfinite(x: Number) -> bool:
    return bool(np.isfinite(float(x)))


@implements(math.fabs)
def fabs(x: Number) -> float:
    return abs(float(x))


@implements(math.floor)
def floor(x: Number) -> int:
    return int(x) if isinstance(x, int) else int(np.floor(float(x)))


@implements(math.ceil)
def ceil(x: Number) -> int:
    return int(x) if isinstance(x, int) else int(np.ceil(float(x)))
