"""The gamma function, its logarithm and that one's derivatives, and the zeta function."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, map_elements, select, unsupported
from axiswise.frontend.registry import elementwise, implements, static
from axiswise.library.scipy import real
from axiswise.library.scipy.special.coefficients import DIGAMMA_NEAR_ROOT, DIGAMMA_ROOT
from axiswise.library.transcendental import gamma as routines
from axiswise.library.transcendental.floats import INF, NAN, polynomial


def _even_bernoulli_numbers(count: int) -> dict[int, Fraction]:
    numbers = [Fraction(1)]
    for n in range(1, 2 * count + 1):
        numbers.append(-sum((math.comb(n + 1, k) * it for k, it in enumerate(numbers)), Fraction()) / (n + 1))
    return {n: numbers[n] for n in range(2 * count, 0, -2)}


_BERNOULLI = _even_bernoulli_numbers(10)
_DIGAMMA_SERIES = tuple(float(number / n) for n, number in _BERNOULLI.items())
_ZETA_SERIES = tuple((float(n), float(number / math.factorial(n))) for n, number in _BERNOULLI.items())
_ZETA_TERMS = 10  # That are added one by one.


@static
def _scipys(name: str, x: float) -> Number:
    """Its releases differ about the poles."""
    with real.special.errstate(all="ignore"):
        return getattr(real.special, name)(x)


@elementwise("scipy.special.gamma")
def gamma(x: Number) -> Number:
    x = np.float64(x)
    at_zero = select(np.signbit(x), _scipys("gamma", -0.0), INF)
    at_pole = select(x == 0, at_zero, select(x == -INF, _scipys("gamma", -INF), _scipys("gamma", -1.0)))
    return select(routines.is_pole(x), at_pole, routines.gamma(x))


@elementwise("scipy.special.gammaln")
def gammaln(x: Number) -> Number:
    x = np.float64(x)
    result = select(abs(x) < 2.0**-1024, INF, routines.lgamma(x))  # There SciPy's `1 / x` overflows.
    return select(x == -INF, _scipys("gammaln", -INF), result)


def _digamma_of_positive(x: Number) -> Number:
    if (x >= 1) & (x <= 2):
        return ((x - DIGAMMA_ROOT[0]) - DIGAMMA_ROOT[1]) * polynomial(x - 1.5, DIGAMMA_NEAR_ROOT)
    steps = np.float64(0)
    if x < 8:  # The sum of 1 / (x + k) for k up to 7, in pairs from both ends.
        u = x * (x + 7)
        steps = (2 * x + 7) * (1 / u + 1 / (u + 6) + (2 * u + 22) / ((u + 10) * (u + 12)))
        x += 8
    inverse = 1 / x
    return np.log(x) - inverse * (0.5 + inverse * polynomial(inverse * inverse, _DIGAMMA_SERIES)) - steps


@elementwise("scipy.special.psi")
def digamma(x: Number) -> Number:
    x = np.float64(x)
    result = _digamma_of_positive(select(x < 0, 1 - x, x))
    if x < 0:
        return select(routines.is_pole(x), NAN, result - np.pi / np.tan(np.pi * (x - np.rint(x))))
    return result


def _hurwitz(s: Number, q: Number) -> Number:
    """The sum of `(q + k) ** -s`, whose tail is Euler and Maclaurin's."""
    if (s <= 1) | (q <= 0) | (s > 1e6) | (q > 1e8):
        unsupported("`zeta` or `polygamma` outside the domain of its series")
    total = np.float64(0)
    for k in range(_ZETA_TERMS):
        total += (q + k) ** -s
    rest = q + _ZETA_TERMS
    series, inverse = np.float64(0), 1 / rest
    for n, coefficient in _ZETA_SERIES:
        series = coefficient + series * ((s + n - 1) * (s + n) * inverse * inverse)
    return total + rest ** (1 - s) * (1 / (s - 1) + inverse * (0.5 + s * inverse * series))


@static
def _zeta_dtype(*kinds: Any) -> Any:
    return real.special.zeta(*(np.ones(1, it) if isinstance(it, np.dtype) else it(2) for it in kinds)).dtype


@implements("scipy.special.zeta")
def zeta(x: Any, q: Any = None) -> Any:
    given = (x,) if q is None else (x, q)
    dtype = _zeta_dtype(*[type(it) if type(it) in (int, float) else np.asarray(it).dtype for it in given])
    operands = np.asarray(x, dtype), np.asarray(1 if q is None else q, dtype)
    return map_elements(lambda s, start: dtype.type(_hurwitz(np.float64(s), np.float64(start))), *operands)


@implements("scipy.special.polygamma")
def polygamma(n: Any, x: Any) -> Any:
    def element(order: Number, point: Number) -> Number:
        if order == 0:
            return digamma(point)
        return (-1.0) ** (order + 1) * gamma(order + 1) * _hurwitz(order + 1, point)

    n, x = np.asarray(n), np.asarray(x)
    if n.dtype not in (np.int64, np.float64) or x.itemsize < 8:
        unsupported("`polygamma` of numbers narrower than 64 bits")
    return map_elements(element, np.asarray(n, float), np.asarray(x, float))
