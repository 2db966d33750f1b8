"""Tests of whether a sample is normal: by its skewness and kurtosis, and Shapiro and Wilk's."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, select, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.order.sorting import sorted_values
from axiswise.library.scipy import real
from axiswise.library.scipy.inputs import is_since
from axiswise.library.scipy.stats.moments import central_moment, mean_and_variance, peakedness, skewness
from axiswise.library.scipy.stats.samples import as_sample, degenerate, evaluate, warn_of_sample
from axiswise.library.scipy.stats.tails import TestResult, normal_pvalue

# Royston's polynomials (Applied Statistics 44, remark AS R94), from the constant term up.
_OUTERMOST_WEIGHT = (0.0, 0.221157, -0.147981, -2.07119, 4.434685, -2.706056)
_SECOND_WEIGHT = (0.0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633)
_SHORT_MEAN, _SHORT_LOG_SPREAD = (
    (0.544, -0.39978, 0.025054, -6.714e-4),
    (1.3822, -0.77857, 0.062767, -0.0020322),
)
_LONG_MEAN, _LONG_LOG_SPREAD = (-1.5861, -0.31082, -0.083751, 0.0038915), (-0.4803, -0.082676, 0.0030302)
# Beasley and Springer's normal quantile (algorithm AS 111), as numerators and denominators.
_MIDDLE = (
    (2.50662823884, -18.61500062529, 41.39119773534, -25.44106049637),
    (1.0, -8.47351093090, 23.08336743743, -21.06224101826, 3.13082909833),
)
_TAIL = (-2.78718931138, -2.29796479134, 4.85014127135, 2.32121276858), (1.0, 3.54388924762, 1.63706781897)


def _skewness_score(x: Vector, mean: Number, variance: Number) -> Number:
    """D'Agostino's transformation to a standard normal."""
    n = np.float64(len(x))
    y = skewness(x, mean, variance) * np.sqrt((n + 1) * (n + 3) / (6 * (n - 2)))
    beta = 3 * (n * n + 27 * n - 70) * (n + 1) * (n + 3) / ((n - 2) * (n + 5) * (n + 7) * (n + 9))
    square = np.sqrt(2 * (beta - 1)) - 1
    y = select(y == 0, 1, y)  # As in SciPy.
    return np.arcsinh(y * np.sqrt((square - 1) / 2)) / np.sqrt(np.log(square) / 2)


def _kurtosis_score(x: Vector, mean: Number, variance: Number) -> Number:
    """Anscombe and Glynn's."""
    n = np.float64(len(x))
    if not is_since(1, 17) and n < 20:
        degenerate()
    spread = np.sqrt(24 * n * (n - 2) * (n - 3) / ((n + 1) * (n + 1) * (n + 3) * (n + 5)))
    standard = (peakedness(x, mean, variance) - 3 * (n - 1) / (n + 1)) / spread
    third = (
        6
        * (n * n - 5 * n + 2)
        / ((n + 7) * (n + 9))
        * np.sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)))
    )
    a = 6 + 8 / third * (2 / third + np.sqrt(1 + 4 / (third * third)))
    root = np.cbrt((1 - 2 / a) / (1 + standard * np.sqrt(2 / (a - 4))))
    return (1 - 2 / (9 * a) - root) / np.sqrt(2 / (9 * a))


def _score_test(name: str, score: Any, least: int, x: Vector, nan_policy: str, alternative: str) -> Any:
    def routine(dtype: Any, x: Vector) -> tuple[Number, Number]:
        z = score(x, *mean_and_variance(dtype, x))
        return z, normal_pvalue(z, alternative)

    return evaluate(name, routine, (x,), nan_policy, TestResult, least=least)


@implements("scipy.stats.skewtest")
def skewtest(a: Any, axis: Any = 0, nan_policy: str = "propagate", alternative: str = "two-sided") -> Any:
    return _score_test("skewtest", _skewness_score, 8, as_sample(a, axis), nan_policy, alternative)


@implements("scipy.stats.kurtosistest")
def kurtosistest(a: Any, axis: Any = 0, nan_policy: str = "propagate", alternative: str = "two-sided") -> Any:
    return _score_test("kurtosistest", _kurtosis_score, 5, as_sample(a, axis), nan_policy, alternative)


@implements("scipy.stats.normaltest")
def normaltest(a: Any, axis: Any = 0, nan_policy: str = "propagate") -> Any:
    def routine(dtype: Any, x: Vector) -> tuple[Number, Number]:
        moments = mean_and_variance(dtype, x)
        squares = np.square(_skewness_score(x, *moments)) + np.square(_kurtosis_score(x, *moments))
        return squares, np.exp(-squares / 2)  # Chi-squared, with two degrees of freedom.

    return evaluate("normaltest", routine, (as_sample(a, axis),), nan_policy, TestResult, least=8)


@implements("scipy.stats.jarque_bera")
def jarque_bera(x: Any, *, axis: Any = None, nan_policy: str = "propagate") -> Any:
    def routine(dtype: Any, x: Vector) -> tuple[Number, Number]:
        x = np.asarray(x, dtype)
        x = x - np.mean(x)
        moments = mean_and_variance(dtype, x)
        statistic = (
            (np.square(skewness(x, *moments)) + np.square(peakedness(x, *moments) - 3) / 4) * len(x) / 6
        )
        return statistic, np.exp(-statistic / 2)

    return evaluate("jarque_bera", routine, (as_sample(x, axis),), nan_policy, TestResult)


def _polynomial(coefficients: tuple[float, ...], x: Number) -> Number:
    total = np.float64(0)
    for coefficient in coefficients[::-1]:
        total = total * x + coefficient
    return total


def _normal_score(p: Number) -> Number:
    """Minus the quantile at a `p` below a half. Royston's own algorithm has it to seven digits."""
    if is_since(1, 18):
        return -real.special.ndtri(p)
    q, r = 0.5 - p, np.sqrt(-np.log(p))
    middle = q * _polynomial(_MIDDLE[0], q * q) / _polynomial(_MIDDLE[1], q * q)
    return select(q <= 0.42, middle, _polynomial(_TAIL[0], r) / _polynomial(_TAIL[1], r))


@unchecked
def _shapiro_weights(count: int) -> Vector:
    """For the gap between the extremes, and so on inwards. Their squares add up to a half."""
    n, weights, squares = np.float64(count), np.empty(count >> 1, np.float64), np.float64(0)
    for i in range(len(weights)):
        weights[i] = _normal_score((i + 0.625) / (n + 0.25))
        squares += 2 * np.square(weights[i])
    first = select(
        count == 3,
        np.sqrt(0.5),
        weights[0] / np.sqrt(squares) + _polynomial(_OUTERMOST_WEIGHT, 1 / np.sqrt(n)),
    )
    score = weights[1] if count > 5 else np.float64(0)
    second = select(count > 5, score / np.sqrt(squares) + _polynomial(_SECOND_WEIGHT, 1 / np.sqrt(n)), 0)
    rest = np.sqrt(
        (0.5 - first * first - second * second) / (squares / 2 - np.square(weights[0]) - score * score)
    )
    for i in range(len(weights)):
        weights[i] = select(i == 0, first, select((i == 1) & (count > 5), second, weights[i] * rest))
    return weights


@unchecked
def _shapiro_wilk(dtype: Any, sample: Vector) -> tuple[Number, Number]:
    x, n = np.asarray(sorted_values(sample), np.float64), np.float64(len(sample))
    extent = x[len(x) - 1] - x[0]
    if extent == 0:
        if is_since(1, 18):
            return np.float64(np.nan), np.float64(np.nan)
        warn_of_sample()
        return np.float64(1), np.float64(1)
    if not 1e-19 < extent < 1e100:
        unsupported("a Shapiro-Wilk test of tiny, huge or infinite values")
    if n > 5000:
        warn_of_sample()
    weights, total = _shapiro_weights(len(x)), np.float64(0)
    for i in range(len(weights)):
        total += weights[i] * (x[len(x) - 1 - i] - x[i])
    w = np.minimum(total * total / (n * central_moment(x, np.mean(x), 2)), 1)
    if n == 3:
        return w, np.maximum(1 - 6 / np.pi * np.arccos(np.sqrt(w)), 0)
    y, is_short = np.log(1 - w), n <= 11
    y = select(is_short, -np.log(0.459 * n - 2.273 - y), y)
    mean = select(is_short, _polynomial(_SHORT_MEAN, n), _polynomial(_LONG_MEAN, np.log(n)))
    log_spread = select(is_short, _polynomial(_SHORT_LOG_SPREAD, n), _polynomial(_LONG_LOG_SPREAD, np.log(n)))
    return w, real.special.ndtr((mean - y) / np.exp(log_spread))


@implements("scipy.stats.shapiro")
def shapiro(x: Any, *, axis: Any = None, nan_policy: str = "propagate") -> Any:
    return evaluate("shapiro", _shapiro_wilk, (as_sample(x, axis),), nan_policy, TestResult, least=3)
