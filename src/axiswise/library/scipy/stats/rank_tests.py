"""The tests of Mann and Whitney, Wilcoxon, and Kruskal and Wallis."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, gang_max, primitive, select, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.scipy import real
from axiswise.library.scipy.inputs import is_since
from axiswise.library.scipy.stats.mean_tests import difference
from axiswise.library.scipy.stats.ranks import ranks_and_ties
from axiswise.library.scipy.stats.samples import as_sample, degenerate, evaluate, has_nan, one_of
from axiswise.library.scipy.stats.tails import TestResult, exact_pvalue, normal_pvalue, side
from axiswise.types import is_float

# The sizes up to which SciPy's `method="auto"` is exact.
_MOST_FOR_EXACT_U, _MOST_FOR_EXACT_T, _MOST_FOR_EXACT_T_WITH_TIES = 8, 50, 13
_MOST_FOR_STABLE_U = 40  # Beyond this, `_u_cdf` loses digits to cancellation.


@unchecked
def _total(ranks: Vector, start: int, count: int) -> Number:
    """Ranks add up exactly in any order."""
    total = np.float64(0)
    for i in range(count):
        total += ranks[start + i]
    return total


@unchecked
def _u_cdf(fewer: int, more: int, u: int) -> Number:
    """The generating function of U is a Gaussian binomial, with a factor for each of the `fewer` values."""
    size = gang_max(u) + 1
    cdf, sums = np.empty(size, np.float64), np.empty(size, np.float64)
    for k in range(size):
        cdf[k] = 1
    for i in range(1, fewer + 1):
        for k in range(size):
            sums[k] = total = cdf[k] + sums[k - i] if k >= i else cdf[k]
            cdf[k] = (total - sums[k - more - i] if k >= more + i else total) * i / (more + i)
    return cdf[u]


@unchecked
def _mann_whitney(
    x: Vector, y: Vector, use_continuity: Any, alternative: str, method: str
) -> tuple[Number, ...]:
    ranks, ties = ranks_and_ties(np.concatenate((x, y)))
    m, n = len(x), len(y)
    u, fewer, more = (
        _total(ranks, 0, m) - np.float64(m * (m + 1)) / 2,
        primitive("min", m, n),
        primitive("max", m, n),
    )
    if method == "exact" and (fewer > _MOST_FOR_STABLE_U) | (ties > 0):
        unsupported("an exact U test of tied or large samples")
    if method == "exact" or (method == "auto" and (fewer <= _MOST_FOR_EXACT_U) & (ties == 0)):
        return u, exact_pvalue(lambda it: _u_cdf(fewer, more, it), int(np.int64(u)), m * n, alternative)
    count, excess = np.float64(m + n), u - np.float64(m * n) / 2
    spread = np.sqrt(np.float64(m * n) / 12 * (count + 1 - ties / (count * (count - 1))))
    excess = excess if alternative == "greater" else -excess if alternative == "less" else abs(excess)
    step = 0.5 * np.sign(excess) if alternative == "two-sided" and is_since(1, 18) else np.float64(0.5)
    tail = normal_pvalue((excess - step if use_continuity else excess) / spread, "greater")
    return u, np.minimum(2 * tail, 1) if alternative == "two-sided" else tail


@implements("scipy.stats.mannwhitneyu")
def mannwhitneyu(
    x: Any,
    y: Any,
    use_continuity: Any = True,
    alternative: str = "two-sided",
    axis: Any = 0,
    method: str = "auto",
    *,
    nan_policy: str = "propagate",
) -> Any:
    options = use_continuity, side(alternative), one_of(method, "auto", "asymptotic", "exact")
    samples = as_sample(x, axis), as_sample(y, axis)
    return evaluate(
        "mannwhitneyu", lambda _, u, v: _mann_whitney(u, v, *options), samples, nan_policy, TestResult
    )


@implements("scipy.stats.ranksums")
def ranksums(
    x: Any, y: Any, alternative: str = "two-sided", *, axis: Any = 0, nan_policy: str = "propagate"
) -> Any:
    def routine(dtype: Any, x: Vector, y: Vector) -> tuple[Number, Number]:
        ranks, m, n = ranks_and_ties(np.concatenate((x, y)))[0], np.float64(len(x)), np.float64(len(y))
        z = (_total(ranks, 0, len(x)) - m * (m + n + 1) / 2) / np.sqrt(m * n * (m + n + 1) / 12)
        return z, normal_pvalue(z, alternative)

    return evaluate("ranksums", routine, (as_sample(x, axis), as_sample(y, axis)), nan_policy, TestResult)


@implements("scipy.stats.kruskal")
def kruskal(*samples: Any, nan_policy: str = "propagate", axis: Any = 0) -> Any:
    def routine(dtype: Any, *groups: Vector) -> tuple[Number, Number]:
        ranks, ties = ranks_and_ties(np.concatenate(groups))
        n, start, squares = np.float64(len(ranks)), 0, dtype.type(0)
        for x in groups:
            squares += np.square(np.sum(np.asarray(ranks[start : start + len(x)], dtype))) / len(x)
            start += len(x)
        if ties == n * n * n - n:  # Rounding decides between NaN and infinity.
            unsupported("a Kruskal-Wallis test of values that are all equal")
        # This cancels as it does in SciPy, where an H of 0 may come out negative, with NaN for a p-value.
        h = dtype.type(12 / (n * (n + 1))) * squares - dtype.type(3 * (n + 1))
        h /= dtype.type(1 - ties / (n * n * n - n))
        return h, real.special.chdtrc(np.float64(len(groups) - 1), np.float64(h))

    return evaluate("kruskal", routine, tuple([as_sample(x, axis) for x in samples]), nan_policy, TestResult)


@unchecked
def _subset_sum_cdf(weights: Vector, limit: int) -> Number:
    """The share of subsets whose weights add up to no more than `limit`."""
    size = gang_max(limit) + 1
    cdf = np.empty(size, np.float64)
    for k in range(size):
        cdf[k] = 1
    for weight in weights:
        for back in range(size):
            k = size - 1 - back
            cdf[k] = (cdf[k] + select(k >= weight, cdf[primitive("max", k - weight, 0)], 0)) / 2
    return cdf[limit]


@unchecked
def _signed_ranks(
    d: Vector, zero_method: str, correction: Any, alternative: str, method: str
) -> tuple[Number, ...]:
    ranks, ties = ranks_and_ties(np.abs(d))
    zeros, plus = np.float64(0), np.float64(0)
    for value in d:
        zeros += value == 0
    dropped = zeros if zero_method == "wilcox" else np.float64(0)  # Zeros rank lowest.
    for i in range(len(d)):
        plus += select(d[i] > 0, ranks[i] - dropped, 0)
    n, of_zeros = len(d) - dropped, (zeros - dropped) * (zeros + 1) / 2
    signed = n * (n + 1) / 2 - of_zeros  # The total of the ranks that have a sign.
    statistic = np.minimum(plus, signed - plus) if alternative == "two-sided" else plus
    statistic += of_zeros / 2 if zero_method == "zsplit" else 0
    is_plain = (ties == 0) & (zeros == 0)
    if has_nan(d) or (zeros == len(d) and (len(d) == 1 or zero_method == "pratt")):
        unsupported("a signed-rank test of equal infinities, or of nothing but zeros")
    if zeros == len(d):
        degenerate()
    if not is_plain and (method == "exact" or (method == "auto" and not is_since(1, 15))):
        unsupported("an exact signed-rank test with ties or zeros")
    most = select(is_plain, _MOST_FOR_EXACT_T, _MOST_FOR_EXACT_T_WITH_TIES)
    if method == "exact" or (method == "auto" and len(d) <= most):
        unit, weights = select(is_plain, np.float64(1), 2), np.empty(len(d), np.int64)  # Ties make halves.
        for i in range(len(d)):
            weights[i] = select(d[i] == 0, 0, (ranks[i] - dropped) * unit)
        count, total = int(np.int64(plus * unit)), int(np.int64(signed * unit))
        return statistic, exact_pvalue(lambda it: _subset_sum_cdf(weights, it), count, total, alternative)
    squares = n * (n + 1) * (2 * n + 1) - ties / 2
    if zero_method != "zsplit":
        squares += (zeros * zeros * zeros - zeros) / 2 - of_zeros * 2 * (2 * zeros + 1)
    excess = plus - signed / 2
    if correction:
        excess -= 0.5 * (
            np.sign(excess) if alternative == "two-sided" else 1.0 if alternative == "greater" else -1.0
        )
    return statistic, normal_pvalue(excess / np.sqrt(squares / 24), alternative)


@implements("scipy.stats.wilcoxon")
def wilcoxon(
    x: Any,
    y: Any = None,
    zero_method: str = "wilcox",
    correction: Any = False,
    alternative: str = "two-sided",
    method: str = "auto",
    *,
    axis: Any = 0,
    nan_policy: str = "propagate",
) -> Any:
    method = one_of(method, "auto", "exact", "approx", "asymptotic" if is_since(1, 15) else "approx")
    options = one_of(zero_method, "wilcox", "pratt", "zsplit"), correction, side(alternative), method

    def routine(dtype: Any, x: Vector, y: Vector = None) -> tuple[Number, ...]:
        d = x if y is None else difference(x, y)
        return _signed_ranks(d if is_float(d.dtype) else np.asarray(d, np.float64), *options)

    samples = (as_sample(x, axis),) if y is None else (as_sample(x, axis), as_sample(y, axis))
    return evaluate("wilcoxon", routine, samples, nan_policy, TestResult, are_paired=y is not None)
