"""Moments, and the summaries that are made of sums."""

from typing import Any, NamedTuple

import numpy as np

from axiswise.frontend.primitives import Number, Vector, pinned, select, unsupported
from axiswise.frontend.registry import implements
from axiswise.library.along import map_along
from axiswise.library.moments import float_dtype
from axiswise.library.scipy.inputs import is_since
from axiswise.library.scipy.stats.samples import (
    as_sample,
    evaluate,
    has_nan,
    one_of,
    summarize,
    trial,
    warn_of_sample,
    without_nans,
)
from axiswise.library.summation import has_numpys_order


def is_mere_rounding(x: Vector, mean: Number, variance: Number) -> Any:
    """Whether `x` is constant, or nearly. What SciPy makes of it then hangs on the last bit of the mean."""
    if not np.sqrt(variance) < 10 * np.finfo(mean.dtype).eps * abs(mean):
        return False
    adds_exactly = (variance == 0) & (mean == np.rint(mean)) & (abs(mean) * len(x) < 2**24)
    if not (has_numpys_order(x) or adds_exactly):
        unsupported("a constant sample of over 128 values, whose count depends on the data")
    return True


def mean_and_variance(dtype: Any, x: Vector) -> tuple[Number, Number]:
    """The variance is the second moment. SciPy warns if it is mere rounding."""
    mean = np.mean(np.asarray(x, dtype))
    variance = central_moment(x, mean, 2)
    if is_mere_rounding(x, mean, variance) and len(x) > 1:
        warn_of_sample()
    return mean, variance


def _power(value: Any, order: int) -> Any:
    if order == 1:
        return value
    square = np.square(_power(value, order // 2))
    return square * value if order % 2 else square


def central_moment(x: Vector, center: Number, order: int) -> Number:
    return np.mean(_power(np.asarray(x, center.dtype) - center, order))


def corrected(variance: Number, count: int, ddof: Number) -> Number:
    return variance * variance.dtype.type(np.divide(count, np.maximum(count - np.float64(ddof), 0)))


def _unless_flat(value: Number, mean: Number, variance: Number) -> Number:
    return select(variance <= np.square(np.finfo(mean.dtype).eps * mean), np.nan, np.float64(value))


def skewness(x: Vector, mean: Number, variance: Number, bias: Any = True) -> Number:
    n = np.float64(len(x))
    value = _unless_flat(central_moment(x, mean, 3) / (variance * np.sqrt(variance)), mean, variance)
    return value if bias or n <= 2 else np.sqrt((n - 1) * n) / (n - 2) * value


def peakedness(x: Vector, mean: Number, variance: Number, bias: Any = True) -> Number:
    """Pearson's kurtosis, which is 3 for a normal distribution."""
    n = np.float64(len(x))
    value = _unless_flat(central_moment(x, mean, 4) / np.square(variance), mean, variance)
    return value if bias or n <= 3 else ((n * n - 1) * value - 3 * (n - 1) * (n - 1)) / (n - 2) / (n - 3) + 3


@implements("scipy.stats.skew")
def skew(
    a: Any, axis: Any = 0, bias: Any = True, nan_policy: str = "propagate", *, keepdims: Any = False
) -> Any:
    def routine(dtype: Any, x: Vector) -> Number:
        return skewness(x, *mean_and_variance(dtype, x), bias)

    return summarize("skew", routine, a, axis, nan_policy, keepdims)


@implements("scipy.stats.kurtosis")
def kurtosis(
    a: Any,
    axis: Any = 0,
    fisher: Any = True,
    bias: Any = True,
    nan_policy: str = "propagate",
    *,
    keepdims: Any = False,
) -> Any:
    def routine(dtype: Any, x: Vector) -> Number:
        return peakedness(x, *mean_and_variance(dtype, x), bias) - (3 if fisher else 0)

    return summarize("kurtosis", routine, a, axis, nan_policy, keepdims)


@implements("scipy.stats.moment")
def moment(
    a: Any,
    order: Any = 1,
    axis: Any = 0,
    nan_policy: str = "propagate",
    *,
    center: Number = None,
    keepdims: Any = False,
) -> Any:
    order = pinned(order, "a moment's order")
    if not (
        isinstance(order, (int, np.integer)) and order >= 0 and isinstance(center, (int, float, type(None)))
    ):
        unsupported("this `order` or `center` of a moment")

    def routine(dtype: Any, x: Vector) -> Number:
        if center is not None and order > 0:
            value = central_moment(x, dtype.type(center), order)
            if np.max(np.abs(x - dtype.type(center))) < 10 * np.finfo(dtype).eps * abs(center):
                warn_of_sample()
            return value
        if order > 1 or is_since(1, 18):
            mean = mean_and_variance(dtype, x)[0]
        return central_moment(x, mean, order) if order > 1 else 1 - order

    return summarize("moment", routine, a, axis, nan_policy, keepdims, args=(order,))


@implements("scipy.stats.sem")
def sem(
    a: Any, axis: Any = 0, ddof: Number = 1, nan_policy: str = "propagate", *, keepdims: Any = False
) -> Any:
    def routine(dtype: Any, x: Vector) -> Number:
        return np.std(np.asarray(x, dtype), ddof=ddof) / np.sqrt(len(x))

    return summarize("sem", routine, a, axis, nan_policy, keepdims, least=2)


@implements("scipy.stats.variation")
def variation(
    a: Any, axis: Any = 0, nan_policy: str = "propagate", ddof: Number = 0, *, keepdims: Any = False
) -> Any:
    def routine(dtype: Any, x: Vector) -> Number:
        if ddof > len(x) or (ddof == len(x) and ddof > 1):
            unsupported("a `ddof` that leaves no degree of freedom")
        x = np.asarray(x, dtype)
        return np.std(x, ddof=ddof) / np.mean(x)

    return summarize("variation", routine, a, axis, nan_policy, keepdims)


@implements("scipy.stats.zscore")
def zscore(a: Any, axis: Any = 0, ddof: Number = 0, nan_policy: str = "propagate") -> Vector:
    a, policy = np.asarray(a), one_of(nan_policy, "propagate", "omit", "raise")
    trial("zscore", (a.dtype,), False)
    dtype = float_dtype(a, None)
    if axis is None and a.ndim != 1:
        unsupported("`scipy.stats.zscore` of all axes at once")

    def routine(x: Vector) -> Vector:
        if policy == "raise" and has_nan(x):
            raise ValueError
        known = without_nans((x,), False)[0] if policy == "omit" else x
        mean, variance = mean_and_variance(dtype, known)
        if len(known) == 0:
            warn_of_sample()
        spread = np.sqrt(corrected(variance, len(known), ddof))
        is_flat = (spread <= np.finfo(dtype).eps * abs(mean)) | (len(known) <= ddof)
        return (np.asarray(x, dtype) - mean) / select(is_flat, np.nan, spread)

    return map_along(routine, a, axis, dtype)


def _mean_of(
    name: str, there: Any, back: Any, a: Any, axis: Any, weights: Any, nan_policy: str, keepdims: Any
) -> Any:
    """The arithmetic mean on another scale."""
    if weights is None:
        return summarize(name, lambda dtype, x: back(np.mean(there(x, dtype))), a, axis, nan_policy, keepdims)
    x, weights = as_sample(a, axis), as_sample(weights, axis)
    if keepdims or nan_policy != "propagate" or len(x) != len(weights) or len(x) == 0 or has_nan(x):
        unsupported("this weighted mean")
    if x.dtype != weights.dtype and np.float32 in (x.dtype, weights.dtype):
        unsupported("float32 beside weights of another dtype")
    return back(np.average(there(x, type(trial(name, (x.dtype,), False))), weights=weights))


def _logarithms(x: Vector, dtype: Any) -> Vector:
    return np.log(np.asarray(x, dtype))


def _reciprocals(x: Vector, dtype: Any) -> Vector:
    if np.any(x < 0):
        unsupported("a harmonic mean of negative numbers")
    return 1 / np.asarray(x, dtype)


@implements("scipy.stats.gmean")
def gmean(
    a: Any, axis: Any = 0, *, weights: Any = None, nan_policy: str = "propagate", keepdims: Any = False
) -> Any:
    return _mean_of("gmean", _logarithms, np.exp, a, axis, weights, nan_policy, keepdims)


@implements("scipy.stats.hmean")
def hmean(
    a: Any, axis: Any = 0, *, weights: Any = None, nan_policy: str = "propagate", keepdims: Any = False
) -> Any:
    return _mean_of("hmean", _reciprocals, np.reciprocal, a, axis, weights, nan_policy, keepdims)


@implements("scipy.stats.entropy")
def entropy(
    pk: Any, qk: Any = None, base: Number = None, axis: Any = 0, *, nan_policy: str = "propagate"
) -> Any:
    if base is not None and base <= 0:
        raise ValueError

    def shares(dtype: Any, counts: Vector) -> Vector:
        counts = np.asarray(counts, dtype)
        return counts / np.sum(counts)

    def routine(dtype: Any, x: Vector, y: Vector = None) -> Number:
        p = shares(dtype, x)
        if y is None:
            terms = np.where(p < 0, -np.inf, np.where(p == 0, 0, -p * np.log(p)))
        else:
            q = shares(dtype, y)
            terms = np.where((p < 0) | (q < 0), np.inf, np.where(p == 0, 0, p * np.log(p / q)))
            terms = np.where((p != p) | (q != q), np.nan, terms)
        return np.sum(terms) if base is None else np.sum(terms) / np.log(np.float64(base))

    if qk is None:
        return summarize("entropy", routine, pk, axis, nan_policy, False, least=0)
    samples = as_sample(pk, axis), as_sample(qk, axis)
    return evaluate("entropy", routine, samples, nan_policy, are_paired=True, least=0)


class DescribeResult(NamedTuple):
    nobs: Number
    minmax: tuple[Number, Number]
    mean: Number
    variance: Number
    skewness: Number
    kurtosis: Number


@implements("scipy.stats.describe")
def describe(a: Any, axis: Any = 0, ddof: Number = 1, bias: Any = True, nan_policy: str = "propagate") -> Any:
    x = as_sample(a, axis)
    like = trial("describe", (x.dtype,), False)
    if one_of(nan_policy, "propagate", "omit", "raise") != "propagate" and has_nan(x):
        unsupported("NaN in `scipy.stats.describe` with this `nan_policy`")
    mean, variance = mean_and_variance(float_dtype(x, None), x)
    return DescribeResult(
        type(like.nobs)(len(x)),
        (np.min(x), np.max(x)),
        mean,
        type(like.variance)(corrected(variance, len(x), ddof)),
        mean.dtype.type(skewness(x, mean, variance, bias)),
        mean.dtype.type(peakedness(x, mean, variance, bias) - 3),
    )
