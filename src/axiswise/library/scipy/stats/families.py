"""The continuous distributions, each in its standard form."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, select, unsupported
from axiswise.library.scipy import real
from axiswise.library.scipy.stats.distributions import Distribution, stands_for

_LOG_ROOT_TWO_PI = 0.9189385332046727
_NO_SKEW = 1.6e-5  # Below this, SciPy takes a Pearson III distribution to be normal.


def _times_log(factor: Number, x: Number) -> Number:
    return select(factor == 0, 0, factor * np.log(x))


class _Symmetric(Distribution):
    def _sf(self, x: Number, *shapes: Number) -> Number:
        return self._cdf(-x, *shapes)

    def _isf(self, q: Number, *shapes: Number) -> Number:
        return -self._ppf(q, *shapes)


class _Positive(Distribution):
    def _support(self, *shapes: Number) -> tuple[Number, Number]:
        return 0.0, np.inf


@stands_for("norm", "logcdf", "logsf")
class Normal(_Symmetric):
    def _logpdf(self, x: Number) -> Number:
        return -x * x / 2 - _LOG_ROOT_TWO_PI

    def _cdf(self, x: Number) -> Number:
        return real.special.ndtr(x)

    def _ppf(self, q: Number) -> Number:
        return real.special.ndtri(q)

    def logcdf(self, x: Any) -> Any:
        return self._probability(x, real.special.log_ndtr, -np.inf, 0.0)

    def logsf(self, x: Any) -> Any:
        return self._probability(x, lambda z: real.special.log_ndtr(-z), 0.0, -np.inf)


@stands_for("t")
class Student(_Symmetric):
    def __init__(self, df: Any, loc: Any = 0, scale: Any = 1) -> None:
        self._freeze(loc, scale, df)

    def _logpdf(self, x: Number, df: Number) -> Number:
        peak = np.log(real.special.poch(df / 2, np.float64(0.5)) / np.sqrt(df * np.pi))
        return peak - (df + 1) / 2 * np.log1p(x * x / df)

    def _cdf(self, x: Number, df: Number) -> Number:
        return real.special.stdtr(df, x)

    def _ppf(self, q: Number, df: Number) -> Number:
        return real.special.stdtrit(df, q)


@stands_for("gamma")
class Gamma(_Positive):
    def __init__(self, a: Any, loc: Any = 0, scale: Any = 1) -> None:
        self._freeze(loc, scale, a)

    def _logpdf(self, x: Number, a: Number) -> Number:
        return _times_log(a - 1, x) - x - real.special.gammaln(a)

    def _cdf(self, x: Number, a: Number) -> Number:
        return real.special.gammainc(a, x)

    def _sf(self, x: Number, a: Number) -> Number:
        return real.special.gammaincc(a, x)

    def _ppf(self, q: Number, a: Number) -> Number:
        return real.special.gammaincinv(a, q)

    def _isf(self, q: Number, a: Number) -> Number:
        return real.special.gammainccinv(a, q)


@stands_for("chi2")
class ChiSquared(Gamma):
    def __init__(self, df: Any, loc: Any = 0, scale: Any = 1) -> None:
        self._freeze(loc, 2.0 * np.asarray(scale), np.asarray(df) / 2)


@stands_for("f")
class Fisher(_Positive):
    def __init__(self, dfn: Any, dfd: Any, loc: Any = 0, scale: Any = 1) -> None:
        self._freeze(loc, scale, dfn, dfd)

    def _logpdf(self, x: Number, m: Number, n: Number) -> Number:
        rise = m / 2 * np.log(m / n) + _times_log(m / 2 - 1, x)
        return rise - (m + n) / 2 * np.log1p(m * x / n) - real.special.betaln(m / 2, n / 2)

    def _cdf(self, x: Number, m: Number, n: Number) -> Number:
        return real.special.fdtr(m, n, x)

    def _sf(self, x: Number, m: Number, n: Number) -> Number:
        return real.special.fdtrc(m, n, x)

    def _ppf(self, q: Number, m: Number, n: Number) -> Number:
        return real.special.fdtri(m, n, q)

    def _isf(self, q: Number, m: Number, n: Number) -> Number:
        return real.special.fdtri(m, n, 1 - q)


def _unless_lost(x: Number, q: Number) -> Number:
    """The inverse beta functions give up sooner than SciPy's distribution does."""
    if x != x and 0 < q < 1e-20:
        unsupported("a quantile so far in a beta distribution's tail")
    return x


@stands_for("beta")
class Beta(Distribution):
    def __init__(self, a: Any, b: Any, loc: Any = 0, scale: Any = 1) -> None:
        self._freeze(loc, scale, a, b)

    def _support(self, *shapes: Number) -> tuple[Number, Number]:
        return 0.0, 1.0

    def _logpdf(self, x: Number, a: Number, b: Number) -> Number:
        return _times_log(a - 1, x) + select(b == 1, 0, (b - 1) * np.log1p(-x)) - real.special.betaln(a, b)

    def _cdf(self, x: Number, a: Number, b: Number) -> Number:
        return real.special.betainc(a, b, x)

    def _sf(self, x: Number, a: Number, b: Number) -> Number:
        return real.special.betaincc(a, b, x)

    def _ppf(self, q: Number, a: Number, b: Number) -> Number:
        return _unless_lost(real.special.betaincinv(a, b, q), q)

    def _isf(self, q: Number, a: Number, b: Number) -> Number:
        return _unless_lost(real.special.betainccinv(a, b, q), q)


@stands_for("uniform")
class Uniform(Distribution):
    def _support(self, *shapes: Number) -> tuple[Number, Number]:
        return 0.0, 1.0

    def _logpdf(self, x: Number) -> Number:
        return np.float64(0)

    def _cdf(self, x: Number) -> Number:
        return x

    def _sf(self, x: Number) -> Number:
        return 1 - x

    _ppf, _isf = _cdf, _sf


@stands_for("lognorm")
class LogNormal(_Positive):
    def __init__(self, s: Any, loc: Any = 0, scale: Any = 1) -> None:
        self._freeze(loc, scale, s)

    def _logpdf(self, x: Number, s: Number) -> Number:
        return select(x == 0, -np.inf, -np.square(np.log(x) / s) / 2 - np.log(s * x) - _LOG_ROOT_TWO_PI)

    def _cdf(self, x: Number, s: Number) -> Number:
        return real.special.ndtr(np.log(x) / s)

    def _sf(self, x: Number, s: Number) -> Number:
        return real.special.ndtr(-np.log(x) / s)

    def _ppf(self, q: Number, s: Number) -> Number:
        return np.exp(s * real.special.ndtri(q))

    def _isf(self, q: Number, s: Number) -> Number:
        return np.exp(-s * real.special.ndtri(q))


@stands_for("expon")
class Exponential(_Positive):
    """Subclasses are distributions of some `_from_exponential(y)`, where `y` is exponential."""

    def _to_exponential(self, x: Number, *shapes: Number) -> Number:
        return x

    _from_exponential = _to_exponential

    def _logpdf(self, x: Number, *shapes: Number) -> Number:
        return -x

    def _cdf(self, x: Number, *shapes: Number) -> Number:
        return -np.expm1(-self._to_exponential(x, *shapes))

    def _sf(self, x: Number, *shapes: Number) -> Number:
        return np.exp(-self._to_exponential(x, *shapes))

    def _ppf(self, q: Number, *shapes: Number) -> Number:
        return self._from_exponential(-np.log1p(-q), *shapes)

    def _isf(self, q: Number, *shapes: Number) -> Number:
        return self._from_exponential(-np.log(q), *shapes)


@stands_for("weibull_min")
class Weibull(Exponential):
    def __init__(self, c: Any, loc: Any = 0, scale: Any = 1) -> None:
        self._freeze(loc, scale, c)

    def _to_exponential(self, x: Number, *shapes: Number) -> Number:
        return np.power(x, shapes[0])

    def _from_exponential(self, x: Number, *shapes: Number) -> Number:
        return np.power(x, 1 / shapes[0])

    def _pdf(self, x: Number, *shapes: Number) -> Number:
        return shapes[0] * np.power(x, shapes[0] - 1) * self._sf(x, *shapes)

    def _logpdf(self, x: Number, *shapes: Number) -> Number:
        return np.log(shapes[0]) + _times_log(shapes[0] - 1, x) - np.power(x, shapes[0])


@stands_for("genextreme")
class ExtremeValue(Exponential):
    """It falls as the exponential rises, so the tails change places."""

    _cdf, _sf, _ppf, _isf = Exponential._sf, Exponential._cdf, Exponential._isf, Exponential._ppf

    def __init__(self, c: Any, loc: Any = 0, scale: Any = 1) -> None:
        self._freeze(loc, scale, c)

    def _is_valid(self, *shapes: Number) -> Any:
        return np.isfinite(shapes[0])

    def _support(self, *shapes: Number) -> tuple[Number, Number]:
        (c,) = shapes
        return select(c < 0, 1 / c, -np.inf), select(c > 0, 1 / c, np.inf)

    def _exponent(self, x: Number, c: Number) -> Number:
        return select(c == 0, -x, np.log1p(-c * x) / c)

    def _to_exponential(self, x: Number, *shapes: Number) -> Number:
        return np.exp(self._exponent(x, *shapes))

    def _from_exponential(self, x: Number, *shapes: Number) -> Number:
        (c,) = shapes
        return select(c == 0, -np.log(x), -np.expm1(c * np.log(x)) / c)

    def _logpdf(self, x: Number, *shapes: Number) -> Number:
        (c,), exponent = shapes, self._exponent(x, *shapes)
        return select(
            np.isinf(exponent),
            select((c == 1) & (x == 1), 0.0, -np.inf),
            (1 - c) * exponent - np.exp(exponent),
        )


@stands_for("gumbel_r")
class Gumbel(ExtremeValue):
    def __init__(self, loc: Any = 0, scale: Any = 1) -> None:
        self._freeze(loc, scale, 0.0)

    def _logpdf(self, x: Number, *shapes: Number) -> Number:
        return -x - np.exp(-x)


@stands_for("pearson3")
class PearsonThree(Distribution):
    """A gamma distribution with mean 0 and variance 1."""

    def __init__(self, skew: Any, loc: Any = 0, scale: Any = 1) -> None:
        self._freeze(loc, scale, skew)

    def _is_valid(self, *shapes: Number) -> Any:
        return np.isfinite(shapes[0])

    def _pdf(self, x: Number, *shapes: Number) -> Number:
        return select(np.isinf(x), 0, np.exp(self._logpdf(x, *shapes)))

    def _logpdf(self, x: Number, skew: Number) -> Number:
        if abs(skew) < _NO_SKEW:
            return np.log(Normal().pdf(x))
        rate = 2 / skew
        return np.log(abs(rate)) + Gamma(rate * rate).logpdf(rate * (x + rate))

    def _cdf(self, x: Number, skew: Number) -> Number:
        if abs(skew) < _NO_SKEW:
            return real.special.ndtr(x)
        rate = 2 / skew
        tail = real.special.gammainc if skew > 0 else real.special.gammaincc
        return tail(rate * rate, np.maximum(rate * (x + rate), 0))

    def _sf(self, x: Number, skew: Number) -> Number:
        return self._cdf(-x, -skew)

    def _ppf(self, q: Number, skew: Number) -> Number:
        if abs(skew) < _NO_SKEW:
            return real.special.ndtri(q)
        rate = 2 / skew
        return real.special.gammaincinv(rate * rate, select(skew > 0, q, 1 - q)) / rate - rate

    def _isf(self, q: Number, skew: Number) -> Number:
        return self._ppf(1 - q, skew)
