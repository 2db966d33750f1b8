"""The summaries that follow from a sample's order."""

from typing import Any, NamedTuple

import numpy as np

from axiswise.frontend.primitives import Number, Vector, map_elements, select, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.moments import float_dtype
from axiswise.library.order.ranking import ranking_of, values_at_rank
from axiswise.library.order.sorting import sorted_values
from axiswise.library.scipy.inputs import is_since
from axiswise.library.scipy.stats.samples import (
    as_sample,
    has_nan,
    one_of,
    summarize,
    trial,
    warn_of_sample,
    without_nans,
)

_NORMAL_QUARTILE = 0.6744897501960817


def _divisor(scale: Any, if_normal: float) -> Number:
    if isinstance(scale, str):
        one_of(scale, "normal")
        return if_normal
    if not isinstance(scale, (int, float)):
        unsupported("a `scale` that is neither a Python number nor 'normal'")
    return scale


@implements("scipy.stats.iqr")
def iqr(
    x: Any,
    axis: Any = None,
    rng: Any = (25, 75),
    scale: Any = 1.0,
    nan_policy: str = "propagate",
    interpolation: str = "linear",
    keepdims: Any = False,
) -> Any:
    method = one_of(interpolation, "linear", "lower", "higher", "midpoint", "nearest")
    first, second = rng

    def routine(dtype: Any, sample: Vector) -> Number:
        ends = np.percentile(np.asarray(sample, dtype), np.array([first, second], np.float64), method=method)
        if not np.isfinite(ends[1] - ends[0]):
            unsupported("a quartile beside an infinity")
        return abs(ends[1] - ends[0]) / _divisor(scale, 2 * _NORMAL_QUARTILE)

    return summarize("iqr", routine, x, axis, nan_policy, keepdims)


@implements("scipy.stats.median_abs_deviation")
def median_abs_deviation(
    x: Any, axis: Any = 0, center: Any = np.median, scale: Any = 1.0, nan_policy: str = "propagate"
) -> Any:
    center = one_of(center, np.median, np.mean, np.nanmedian, np.nanmean)

    def routine(dtype: Any, sample: Vector) -> Number:
        sample = np.asarray(sample, dtype)
        return np.median(np.abs(sample - center(sample))) / _divisor(scale, _NORMAL_QUARTILE)

    return summarize("median_abs_deviation", routine, x, axis, nan_policy, False)


@implements("scipy.stats.trim_mean")
def trim_mean(
    a: Any, proportiontocut: Number, axis: Any = 0, *, nan_policy: str = "propagate", keepdims: Any = False
) -> Any:
    def routine(dtype: Any, x: Vector) -> Number:
        cut = int(proportiontocut * len(x))
        if not 0 <= 2 * cut < len(x):
            unsupported("a trimmed mean of nothing")
        return np.mean(np.asarray(sorted_values(x)[cut : len(x) - cut], dtype))

    return summarize("trim_mean", routine, a, axis, nan_policy, keepdims, args=(0.1,))


def _under_policy(x: Vector, nan_policy: str) -> Vector:
    if one_of(nan_policy, "propagate", "omit", "raise") == "raise" and has_nan(x):
        raise ValueError
    return without_nans((x,), False)[0] if nan_policy == "omit" else x


class ModeResult(NamedTuple):
    mode: Number
    count: Number


@unchecked
def _longest_run(ordered: Vector) -> tuple[Number, Number]:
    """The first of the longest. NaNs count as equal."""
    best = previous = ordered[0]
    longest = run = np.int64(0)
    for value in ordered:
        run = select((value == previous) | (previous != previous), run + 1, 1)
        best, longest, previous = select(run > longest, value, best), np.maximum(run, longest), value
    return best, longest


@implements("scipy.stats.mode")
def mode(a: Any, axis: Any = 0, nan_policy: str = "propagate", keepdims: Any = False) -> ModeResult:
    x = _under_policy(as_sample(a, axis), nan_policy)
    trial("mode", (x.dtype,), False)
    if len(x):
        best, count = _longest_run(sorted_values(x))
    else:
        warn_of_sample()
        best = float_dtype(x, None).type(np.nan)
        count = np.int64(0) if keepdims and is_since(1, 18) else best.dtype.type(0)
    if one_of(keepdims, False, True):
        return ModeResult(np.full((1,) * np.ndim(a), best), np.full((1,) * np.ndim(a), count))
    return ModeResult(best, count)


@implements("scipy.stats.percentileofscore")
def percentileofscore(a: Any, score: Any, kind: str = "rank", nan_policy: str = "propagate") -> Any:
    kind, score = one_of(kind, "rank", "weak", "strict", "mean"), np.asarray(score)
    x = as_sample(a, 0)
    if one_of(nan_policy, "propagate", "omit", "raise") == "raise" and (has_nan(x) or has_nan(score)):
        raise ValueError
    if nan_policy == "omit" and has_nan(score):
        unsupported("a percentile that SciPy masks")

    def percentile(level: Number) -> Number:
        below = through = missing = 0
        for value in x:
            below, through = below + int(value < level), through + int(value <= level)
            missing += int(value != value)
        twice = 2 * below if kind == "strict" else 2 * through if kind == "weak" else below + through
        twice += int(kind == "rank" and below < through)
        is_unknown = (level != level) | (missing > 0 and nan_policy != "omit")
        return select(is_unknown, np.nan, twice * np.divide(50, len(x) - missing))

    return map_elements(percentile, score)


@implements("scipy.stats.scoreatpercentile")
def scoreatpercentile(a: Any, per: Any, *, interpolation_method: str = "fraction", axis: Any = None) -> Any:
    method = one_of(interpolation_method, "fraction", "lower", "higher")
    x, per = as_sample(a, axis), np.asarray(per)
    if per.ndim > 1:
        unsupported("a matrix of percentiles")
    if len(x) == 0:
        return np.full(per.shape, np.nan) if per.ndim else np.nan
    trial("scoreatpercentile", (x.dtype,), False, 50)
    ranking = ranking_of(x, len(per) if per.ndim else None)[0]

    def score(percent: Number) -> Number:
        if not 0 <= percent <= 100:
            raise ValueError
        place = percent / 100.0 * (len(x) - 1)
        place = place if method == "fraction" else np.floor(place) if method == "lower" else np.ceil(place)
        rank = np.floor(np.float64(place))
        low, high = values_at_rank(ranking, int(rank))
        return np.float64(low) if place == rank else low * (rank + 1 - place) + high * (place - rank)

    return np.array([score(percent) for percent in per], np.float64) if per.ndim else score(per)
