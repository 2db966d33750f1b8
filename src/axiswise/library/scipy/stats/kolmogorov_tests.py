"""The Kolmogorov-Smirnov tests."""

import warnings
from typing import Any

import numpy as np

from axiswise.frontend.foreign import named
from axiswise.frontend.primitives import Number, Vector, primitive, select, unsupported, with_attributes
from axiswise.frontend.registry import implements, static, unchecked
from axiswise.library.arguments import unrolled
from axiswise.library.order.sorting import sorted_values, sorting_order
from axiswise.library.scipy import real
from axiswise.library.scipy.inputs import is_since
from axiswise.library.scipy.stats.kolmogorov import one_sample_sf, two_sample_sf
from axiswise.library.scipy.stats.samples import as_sample, evaluate, one_of, trial
from axiswise.library.scipy.stats.tails import TestResult, side

_ATTRIBUTES = ("statistic_location", "statistic_sign")
_MOST_FOR_EXACT = 10_000
_MOST_FOR_ONE_SIDED = 1000  # Of both samples together. Soon after, SciPy's binomials overflow and it warns.


def _result(statistic: Number, pvalue: Number, location: Number, sign: Number) -> Any:
    return with_attributes(TestResult(statistic, pvalue), statistic_location=location, statistic_sign=sign)


def _farthest(
    above: tuple[Number, Number], below: tuple[Number, Number], is_above: Any
) -> tuple[Number, ...]:
    """Of two gaps with their places, the chosen one and its sign."""
    return select(is_above, above[0], below[0]), select(is_above, above[1], below[1]), select(is_above, 1, -1)


def _share(part: int, whole: int) -> Number:
    """Rounded as in SciPy, where that decides between equal extremes."""
    if is_since(1, 18):
        return select(part == whole, 1, part * (1 / np.float64(whole)))
    return np.float64(part) / whole


@unchecked
def _two_samples(x: Vector, y: Vector, alternative: str, method: str) -> tuple[Number, ...]:
    both, m, n = np.concatenate((x, y)), len(x), len(y)
    order = sorting_order(both)
    # SciPy takes the first extreme among the values of `x` and then of `y`, by their rounded differences.
    above = below = np.float64(-1)
    above_at = below_at = both[0]
    above_in_x = below_in_x = in_x = np.False_
    i = 0
    for k in range(m + n):
        value, is_from_x = both[order[k]], order[k] < m
        i, in_x = i + int(is_from_x), in_x | is_from_x
        if (k + 1 == m + n) | (value != both[order[primitive("min", k + 1, m + n - 1)]]):
            lead = _share(i, m) - _share(k + 1 - i, n)
            if (lead > above) | ((lead == above) & in_x & ~above_in_x):
                above, above_at, above_in_x = lead, value, in_x
            if (-lead > below) | ((-lead == below) & in_x & ~below_in_x):
                below, below_at, below_in_x = -lead, value, in_x
            in_x = np.False_
    is_two_sided = alternative == "two-sided"
    d, location, sign = _farthest(
        (above, above_at), (below, below_at), above >= below if is_two_sided else alternative == "greater"
    )
    fewer, more = np.float64(primitive("min", m, n)), np.float64(primitive("max", m, n))
    if method == "exact" or (method == "auto" and more <= _MOST_FOR_EXACT):
        if (m * n >= 1 << 31) | (not is_two_sided and m != n and m + n > _MOST_FOR_ONE_SIDED):
            unsupported("an exact Kolmogorov-Smirnov test of such large samples")
        gap = int(np.int64(np.rint(d * m * n)))
        d = np.float64(gap) / (m * n)
        if not (is_two_sided and m == n and two_sample_sf(n, n, gap, True) > 1):
            return d, two_sample_sf(m, n, gap, is_two_sided), location, sign
        warnings.warn("SciPy gives up an exact p-value that rounds to over 1", RuntimeWarning, stacklevel=1)
    size = fewer * more / (fewer + more)
    if is_two_sided:
        return d, select(size > 0.5, one_sample_sf(int(np.int64(np.rint(size))), d), np.nan), location, sign
    z = np.sqrt(size) * d  # Hodges' approximation.
    return (
        d,
        np.exp(-2 * z * z - 2 * z * (more + 2 * fewer) / np.sqrt(fewer * more * (m + n)) / 3),
        location,
        sign,
    )


@implements("scipy.stats.ks_2samp")
def ks_2samp(
    data1: Any,
    data2: Any,
    alternative: str = "two-sided",
    method: str = "auto",
    *,
    axis: Any = 0,
    nan_policy: str = "propagate",
) -> Any:
    options = side(alternative), one_of(method, "auto", "exact", "asymp")
    samples = as_sample(data1, axis), as_sample(data2, axis)
    return evaluate(
        "ks_2samp",
        lambda _, x, y: _two_samples(x, y, *options),
        samples,
        nan_policy,
        _result,
        attributes=_ATTRIBUTES,
    )


@unchecked
def _one_sample(x: Vector, cdf: Vector, alternative: str, method: str) -> tuple[Number, ...]:
    n = len(x)
    if cdf.shape != x.shape or np.any(cdf != cdf):
        unsupported("a distribution function that gives NaN, or another shape")
    rises, falls = np.arange(1, n + 1) / n - cdf, cdf - np.arange(n) / n
    i, j = np.argmax(rises), np.argmax(falls)
    is_above = rises[i] > falls[j] if alternative == "two-sided" else alternative == "greater"
    d, location, sign = _farthest((rises[i], x[i]), (falls[j], x[j]), is_above)
    if alternative != "two-sided":
        pvalue = real.special.smirnov(np.int64(n), d)
    elif method == "approx":
        pvalue = np.minimum(2 * real.special.smirnov(np.int64(n), d), 1)
    else:
        pvalue = real.special.kolmogorov(d * np.sqrt(n)) if method == "asymp" else one_sample_sf(n, d)
    return d, pvalue, location, sign


@static
def _cdf_of(name: str) -> Any:
    return named(f"scipy.stats.{name}").cdf


@implements("scipy.stats.ks_1samp")
def ks_1samp(
    x: Any,
    cdf: Any,
    args: Any = (),
    alternative: str = "two-sided",
    method: str = "auto",
    *,
    axis: Any = 0,
    nan_policy: str = "propagate",
) -> Any:
    options = side(alternative), one_of(method, "auto", "exact", "approx", "asymp")

    def routine(dtype: Any, sample: Vector) -> tuple[Number, ...]:
        ordered = sorted_values(sample)
        return _one_sample(ordered, np.asarray(cdf(ordered, *args)), *options)

    samples, any_cdf = (as_sample(x, axis),), (_cdf_of("norm"),)
    return evaluate("ks_1samp", routine, samples, nan_policy, _result, attributes=_ATTRIBUTES, args=any_cdf)


@implements("scipy.stats.kstest")
def kstest(
    rvs: Any,
    cdf: Any,
    args: Any = (),
    N: int = 20,
    alternative: str = "two-sided",
    method: str = "auto",
    **options: Any,
) -> Any:
    if callable(cdf):
        return ks_1samp(rvs, cdf, args, alternative, method, **options)
    if isinstance(cdf, str):
        trial("kstest", (np.dtype(np.float64),), False, cdf, (1.0,) * len(unrolled(*args)))
        return ks_1samp(rvs, _cdf_of(cdf), args, alternative, method, **options)
    return ks_2samp(rvs, cdf, alternative, method, **options)
