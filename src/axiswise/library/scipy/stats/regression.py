"""Straight lines: by least squares, and Theil and Sen's."""

from typing import Any, NamedTuple

import numpy as np

from axiswise.frontend.primitives import Number, Vector, primitive, select, unsupported, with_attributes
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.order.ranking import ranking_of, values_at_rank
from axiswise.library.scipy import real
from axiswise.library.scipy.inputs import is_since
from axiswise.library.scipy.stats.correlation import scatter
from axiswise.library.scipy.stats.moments import is_mere_rounding
from axiswise.library.scipy.stats.ranks import tied_pairs_and_triples
from axiswise.library.scipy.stats.samples import (
    as_sample,
    degenerate,
    evaluate,
    one_of,
    warn_of_sample,
)
from axiswise.library.scipy.stats.tails import side, t_pvalue

_TINY = 1e-20  # Keeps the t of a perfect fit finite.


class LinregressResult(NamedTuple):
    slope: Number
    intercept: Number
    rvalue: Number
    pvalue: Number
    stderr: Number


def _line(*numbers: Number) -> Any:
    return with_attributes(LinregressResult(*numbers[:5]), intercept_stderr=numbers[5])


@implements("scipy.stats.linregress")
def linregress(
    x: Any, y: Any, alternative: str = "two-sided", *, axis: Any = 0, nan_policy: str = "propagate"
) -> Any:
    alternative = side(alternative)

    def routine(dtype: Any, x: Vector, y: Vector) -> tuple[Number, ...]:
        if np.all(x == x[0]):
            raise ValueError
        n = np.float64(len(x))
        x_mean, y_mean, xx, xy, yy = scatter(dtype, x, y)
        if is_mere_rounding(y, y_mean, yy / n) or yy == 0:
            degenerate()
        if dtype == np.float32 and ((np.maximum(xx * yy, yy) > 1e38) | (0 < np.minimum(xx * yy, yy) < 1e-30)):
            unsupported("a regression whose squares are beyond the range of float32")
        r, slope = np.minimum(np.maximum(xy / np.sqrt(xx * yy), -1), 1), xy / xx
        pvalue = t_pvalue(r * np.sqrt((n - 2) / ((1 - r + _TINY) * (1 + r + _TINY))), n - 2, alternative)
        error = np.sqrt((1 - r * r) * yy / xx / (n - 2))
        intercept_error = error * np.sqrt(xx / n + np.square(np.float64(x_mean)))
        if n == 2:
            error = intercept_error = np.float64(np.nan if is_since(1, 18) else 0)
            pvalue = error + (y[0] == y[1])
        return slope, y_mean - slope * x_mean, r, pvalue, error, intercept_error

    samples, further = (as_sample(x, axis), as_sample(y, axis)), ("intercept_stderr",)
    if len(samples[0]) == 2:
        degenerate()
    return evaluate(
        "linregress", routine, samples, nan_policy, _line, least=2, are_paired=True, attributes=further
    )


class TheilslopesResult(NamedTuple):
    slope: Number
    intercept: Number
    low_slope: Number
    high_slope: Number


@unchecked
def _slopes(x: Vector, y: Vector) -> Vector:
    """Of all pairs, so that lanes stay in step. NaN, which sorts last, stands for a vertical one."""
    slopes = np.empty(len(x) * (len(x) - 1) // 2, x.dtype)
    for i in range(len(x)):
        for j in range(i):
            slopes[i * (i - 1) // 2 + j] = select(x[i] == x[j], np.nan, (y[i] - y[j]) / (x[i] - x[j]) + 0)
    return slopes


@unchecked
def _variance_lost_to_ties(x: Vector) -> Number:
    """That of Kendall's score, times 18."""
    earlier = np.empty(len(x), np.int64)
    for i in range(len(x)):
        count = np.int64(0)
        for j in range(i):
            count += x[i] == x[j]
        earlier[i] = count
    pairs, triples = tied_pairs_and_triples(earlier)
    return 2 * triples + 9 * pairs


@unchecked
def _theil_sen(x: Vector, y: Vector, alpha: Number, method: str) -> tuple[Number, ...]:
    if not np.max(np.maximum(np.abs(x), np.abs(y))) < np.finfo(x.dtype).max / 2:
        unsupported("a Theil-Sen line through an infinity")
    slopes, n = _slopes(x, y), np.float64(len(x))
    ranking, nans = ranking_of(slopes, None)
    count = len(slopes) - nans
    if count == 0 and not is_since(1, 18):
        warn_of_sample()
    low, high = values_at_rank(ranking, (count - 1) >> 1)
    slope = select(count & 1, low, (low + high) / 2)
    intercept = np.median(y - slope * x) if method == "joint" else np.median(y) - slope * np.median(x)
    spread = np.sqrt((n * (n - 1) * (2 * n + 5) - _variance_lost_to_ties(x) - _variance_lost_to_ties(y)) / 18)
    reach = -real.special.ndtri(np.float64(np.minimum(alpha, 1 - alpha)) / 2) * spread

    def bound(rank: Number) -> Number:
        value = values_at_rank(ranking, primitive("min", int(np.int64(rank)), count - 1))[0]
        return select(np.isfinite(reach), value, np.nan)

    return slope, intercept, bound(np.rint((count - reach) / 2) - 1), bound(np.rint((count + reach) / 2))


@implements("scipy.stats.theilslopes")
def theilslopes(
    y: Any,
    x: Any = None,
    alpha: Number = 0.95,
    method: str = "separate",
    *,
    axis: Any = None,
    nan_policy: str = "propagate",
) -> Any:
    method = one_of(method, "separate", "joint")
    if not 0 < alpha < 1:
        unsupported("an `alpha` that is not between 0 and 1")

    def routine(dtype: Any, y: Vector, x: Vector = None) -> tuple[Number, ...]:
        x = np.arange(len(y)) if x is None else x
        return _theil_sen(np.asarray(x, dtype), np.asarray(y, dtype), alpha, method)

    samples = (as_sample(y, axis),) if x is None else (as_sample(y, axis), as_sample(x, axis))
    return evaluate(
        "theilslopes", routine, samples, nan_policy, TheilslopesResult, least=2, are_paired=x is not None
    )
