"""The error function, the normal distribution's, and their inverses."""

import numpy as np

from axiswise.frontend.primitives import Number, select
from axiswise.frontend.registry import elementwise
from axiswise.library.scipy.special.coefficients import ERFINV, ERFINV_FAR, ERFINV_TAIL
from axiswise.library.transcendental import error_function
from axiswise.library.transcendental.floats import INF, polynomial

_ROOT_TWO, _ROOT_HALF = 2.0**0.5, 0.5**0.5
_LARGEST_EXPONENT = 709.782712893384


@elementwise("scipy.special.erf")
def erf(x: Number) -> Number:
    return error_function.erf(np.float64(x))


@elementwise("scipy.special.erfc")
def erfc(x: Number) -> Number:
    """SciPy's tail ends where `exp(x * x)` overflows, a little before it underflows."""
    x = np.float64(x)
    return select((x > 0) & (x * x > _LARGEST_EXPONENT), 0, error_function.erfc(x))


@elementwise("scipy.special.ndtr")
def ndtr(x: Number) -> Number:
    return 0.5 * erfc(np.float64(x) * -_ROOT_HALF)


def _inverse(y: Number, gap: Number) -> Number:
    """erfinv(y), given `1 - y * y` without cancellation. The variable is that of Giles' approximation."""
    w = -np.log(gap)
    if w < 6.25:
        return y * polynomial(w - 3.125, ERFINV)
    t = np.log(w)
    factor = polynomial(t - 2.75, ERFINV_TAIL) if t < 3.625 else polynomial(t - 5.125, ERFINV_FAR)
    return y * select(gap == 0, INF, np.sqrt(w) * factor)


@elementwise("scipy.special.erfinv")
def erfinv(y: Number) -> Number:
    y = np.float64(y)
    return _inverse(y + 0.0, (1 - y) * (1 + y))  # SciPy's has no -0.0.


@elementwise("scipy.special.erfcinv")
def erfcinv(q: Number) -> Number:
    return -ndtri(0.5 * np.float64(q)) * _ROOT_HALF


@elementwise("scipy.special.ndtri")
def ndtri(p: Number) -> Number:
    p = np.float64(p)
    return _ROOT_TWO * _inverse(2 * p - 1, 4 * p * (1 - p))
