"""Student's and Welch's t tests, and the analysis of variance."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from axiswise.frontend.primitives import Number, Vector, select, unsupported, with_attributes
from axiswise.frontend.registry import implements
from axiswise.library.scipy import real
from axiswise.library.scipy.stats.moments import corrected, mean_and_variance
from axiswise.library.scipy.stats.samples import (
    Samples,
    as_sample,
    degenerate,
    evaluate,
    one_of,
    warn_of_sample,
)
from axiswise.library.scipy.stats.tails import ConfidenceInterval, TestResult, side, t_pvalue
from axiswise.types import is_integer


class TtestResult(NamedTuple):
    statistic: Number
    pvalue: Number

    def confidence_interval(self: Any, confidence_level: Number = 0.95) -> ConfidenceInterval:
        if not 0 < confidence_level < 1:
            unsupported("a `confidence_level` that is not between 0 and 1")
        level = 0.5 + confidence_level / 2 if self._side == "two-sided" else confidence_level
        t, kind = real.special.stdtrit(np.float64(self.df), np.float64(level)), type(self._estimate)
        low, high = -np.inf if self._side == "less" else -t, np.inf if self._side == "greater" else t
        return ConfidenceInterval(*[kind(self._estimate + it * self._standard_error) for it in (low, high)])


def _t_test(
    name: str, routine: Callable[..., Any], samples: Samples, nan_policy: str, alternative: str, **how: Any
) -> Any:
    """The routine gives an estimate, what it is expected to be, its variance, and the degrees of freedom."""
    alternative = side(alternative)

    def test(dtype: Any, *samples: Vector) -> tuple[Number, ...]:
        estimate, expected, variance, freedom = routine(dtype, *samples)
        t = (estimate - expected) / np.sqrt(variance)
        return t, t_pvalue(t, freedom, alternative), freedom, estimate, np.sqrt(variance)

    def result(t: Number, pvalue: Number, df: Number, estimate: Number, error: Number) -> Any:
        private = {"_estimate": estimate, "_standard_error": error, "_side": alternative}
        return with_attributes(TtestResult(t, pvalue), df=df, **private)

    return evaluate(
        name, test, samples, nan_policy, result, attributes=("df", "_estimate", "_standard_error"), **how
    )


def _one_mean(dtype: Any, x: Vector, expected: Number) -> tuple[Number, ...]:
    mean, variance = mean_and_variance(dtype, x)
    return mean, expected, corrected(variance, len(x), 1) / len(x), len(x) - 1


def difference(x: Vector, y: Vector) -> Vector:
    """`x - y`. Releases differ in whether that of integers wraps."""
    result = x - y
    if is_integer(result.dtype) and np.any((result < 0) != (x < y)):
        unsupported("a difference of integers that overflows")
    return result


@implements("scipy.stats.ttest_1samp")
def ttest_1samp(
    a: Any, popmean: Number, axis: Any = 0, nan_policy: str = "propagate", alternative: str = "two-sided"
) -> Any:
    if np.ndim(popmean):
        unsupported("an array as `popmean`")

    def routine(dtype: Any, x: Vector) -> tuple[Number, ...]:
        return _one_mean(dtype, x, popmean)

    return _t_test(
        "ttest_1samp", routine, (as_sample(a, axis),), nan_policy, alternative, args=(type(popmean)(0),)
    )


@implements("scipy.stats.ttest_rel")
def ttest_rel(
    a: Any, b: Any, axis: Any = 0, nan_policy: str = "propagate", alternative: str = "two-sided"
) -> Any:
    def routine(dtype: Any, x: Vector, y: Vector) -> tuple[Number, ...]:
        return _one_mean(dtype, difference(x, y), 0)

    samples = as_sample(a, axis), as_sample(b, axis)
    return _t_test("ttest_rel", routine, samples, nan_policy, alternative, are_paired=True)


@implements("scipy.stats.ttest_ind")
def ttest_ind(
    a: Any,
    b: Any,
    *,
    axis: Any = 0,
    equal_var: Any = True,
    nan_policy: str = "propagate",
    alternative: str = "two-sided",
    trim: Number = 0,
) -> Any:
    one_of(trim, 0)

    def routine(dtype: Any, x: Vector, y: Vector) -> tuple[Number, ...]:
        (x_mean, x_variance), (y_mean, y_variance) = mean_and_variance(dtype, x), mean_and_variance(dtype, y)
        m, n = np.float64(len(x)), np.float64(len(y))
        if equal_var:
            freedom = m + n - 2
            variance = (m * x_variance + n * y_variance) / freedom * (1 / m + 1 / n)
        else:
            u, v = x_variance / (m - 1), y_variance / (n - 1)
            variance, freedom = u + v, np.square(u + v) / (u * u / (m - 1) + v * v / (n - 1))
            freedom = select(freedom == freedom, freedom, 1)
        return x_mean - y_mean, 0, variance, freedom

    return _t_test("ttest_ind", routine, (as_sample(a, axis), as_sample(b, axis)), nan_policy, alternative)


def _is_lost_to_rounding(dtype: Any, between: Number, within: Number, mean: Number, count: int) -> Any:
    """SciPy finds both sums of squares by subtraction. If one comes out negative, its p-value is NaN."""
    limits, squares = np.finfo(dtype), between + within
    eps = np.float64(limits.eps)
    noise = np.square(4 * eps) * (squares + count * mean * mean)
    is_in_range = (limits.tiny / eps < squares) & (squares * count < limits.max)
    return not (is_in_range & (between > noise) & (within > 1024 * eps * between))


@implements("scipy.stats.f_oneway")
def f_oneway(*samples: Any, axis: Any = 0, nan_policy: str = "propagate") -> Any:
    def routine(dtype: Any, *groups: Vector) -> tuple[Number, Number]:
        total = within = between = np.float64(0)
        count, are_constant, are_equal = 0, True, True
        means = [np.mean(x, dtype=np.float64) for x in groups]
        for x, mean in zip(groups, means):
            count, total, within = count + len(x), total + len(x) * mean, within + np.sum(np.square(x - mean))
            are_constant, are_equal = (
                are_constant & bool(np.all(x == x[0])),
                are_equal & bool(x[0] == groups[0][0]),
            )
        for x, mean in zip(groups, means):
            between += len(x) * np.square(mean - total / count)
        above, below = np.float64(len(groups) - 1), np.float64(count - len(groups))
        f = between / above / (within / below)
        if below == 0:
            warn_of_sample()
        elif are_constant & np.isfinite(total):
            degenerate()
            f = select(are_equal, np.nan, np.float64(np.inf))
        elif np.isfinite(total) and _is_lost_to_rounding(dtype, between, within, total / count, count):
            unsupported("an analysis of variance whose F is all but 0 or infinite, or whose squares overflow")
        return f, real.special.fdtrc(above, below, f)

    return evaluate("f_oneway", routine, tuple([as_sample(x, axis) for x in samples]), nan_policy, TestResult)
