"""Pearson's, Spearman's and Kendall's correlations."""

from typing import Any, NamedTuple

import numpy as np

from axiswise.frontend.primitives import (
    Number,
    Vector,
    gang_max,
    rarely,
    select,
    unsupported,
    with_attributes,
)
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.order.sorting import sorting_order
from axiswise.library.scipy import real
from axiswise.library.scipy.inputs import is_since
from axiswise.library.scipy.stats.ranks import earlier_ties, ranks_and_ties, tied_pairs_and_triples
from axiswise.library.scipy.stats.samples import (
    as_sample,
    degenerate,
    evaluate,
    has_nan,
    one_of,
    trial,
    warn_of_sample,
    without_nans,
)
from axiswise.library.scipy.stats.tails import ConfidenceInterval, exact_pvalue, normal_pvalue, side, t_pvalue

_MOST_FOR_EXACT_TAU = 33
_MOST_FOR_ALL_PAIRS = 1500  # Beyond this, sorting finds Kendall's score sooner.


class SignificanceResult(NamedTuple):
    statistic: Number
    pvalue: Number

    @property
    def correlation(self) -> Number:
        return self.statistic


class PearsonRResult(NamedTuple):
    statistic: Number
    pvalue: Number

    def confidence_interval(self: Any, confidence_level: Number = 0.95) -> ConfidenceInterval:
        """By Fisher's transformation."""
        if not is_since(1, 17):
            unsupported("the confidence interval of a correlation, before SciPy 1.17")
        is_two_sided, kind = self._alternative == "two-sided", type(self.statistic)
        level = 0.5 + confidence_level / 2 if is_two_sided else confidence_level
        z, reach = np.arctanh(self.statistic), real.special.ndtri(np.float64(level)) / np.sqrt(self._n - 3)
        low = -1 if self._alternative == "less" or self._n <= 3 else np.tanh(z - reach)
        high = 1 if self._alternative == "greater" or self._n <= 3 else np.tanh(z + reach)
        return ConfidenceInterval(kind(low), kind(high))


def scatter(dtype: Any, x: Vector, y: Vector) -> tuple[Number, ...]:
    """Both means, and in float64 the sums of the deviations' products: xx, xy and yy."""
    x, y = np.asarray(x, dtype), np.asarray(y, dtype)
    x_mean, y_mean = np.mean(x), np.mean(y)

    def products(u: Vector, u_mean: Number, v: Vector, v_mean: Number) -> Number:
        return np.sum(np.asarray(u - u_mean, np.float64) * np.asarray(v - v_mean, np.float64))

    xx, yy = products(x, x_mean, x, x_mean), products(y, y_mean, y, y_mean)
    for values, mean, squares in ((x, x_mean, xx), (y, y_mean, yy)):
        is_tiny = squares < 1e-140 and abs(np.float64(mean)) < 1e-50 and np.any(values != mean)
        if is_tiny or (squares > 1e140 and np.isfinite(mean)):
            unsupported("a correlation of values as far from 1 as 1e70")
    return x_mean, y_mean, xx, products(x, x_mean, y, y_mean), yy


def _correlation_pvalue(r: Number, count: int, alternative: str) -> Number:
    return t_pvalue(r * np.sqrt((count - 2) / ((1 + r) * (1 - r))), count - 2, alternative)


def _is_constant(x: Vector) -> Any:
    return np.all(x == x[0])


@implements("scipy.stats.pearsonr")
def pearsonr(x: Any, y: Any, *, alternative: str = "two-sided", method: None = None, axis: Any = 0) -> Any:
    x, y, alternative = as_sample(x, axis), as_sample(y, axis), side(alternative)
    like, n = trial("pearsonr", (x.dtype, y.dtype), False, method=one_of(method, None)), len(x)
    if len(y) != n:
        unsupported("paired samples of unequal lengths")
    if n < 2:
        raise ValueError
    dtype = like.statistic.dtype
    x_mean, y_mean, xx, xy, yy = scatter(dtype, x, y)
    r = np.minimum(np.maximum(xy / np.sqrt(xx * yy), -1), 1)
    noise = np.finfo(dtype).eps ** 0.75
    # Rounding leaves a constant sample with deviations of a few ULP, which add up in a long one.
    if not np.minimum(np.sqrt(xx / n) / abs(x_mean), np.sqrt(yy / n) / abs(y_mean)) > noise:
        degenerate()
        is_constant = _is_constant(x) | _is_constant(y)
        if is_constant | (np.sqrt(xx) < noise * abs(x_mean)) | (np.sqrt(yy) < noise * abs(y_mean)):
            warn_of_sample()
        r = select(is_constant, np.nan, r)
    r = select(n == 2, np.rint(r), r)
    pvalue = select((n == 2) & (r == r), 1, _correlation_pvalue(np.float64(dtype.type(r)), n, alternative))
    result = PearsonRResult(dtype.type(r), type(like.pvalue)(pvalue))
    return with_attributes(result, correlation=result.statistic, _n=np.float64(n), _alternative=alternative)


@implements("scipy.stats.spearmanr")
def spearmanr(
    a: Any, b: Any, axis: Any = 0, nan_policy: str = "propagate", alternative: str = "two-sided"
) -> SignificanceResult:
    x, y = as_sample(a, axis), as_sample(b, axis)
    trial("spearmanr", (x.dtype, y.dtype), False)
    policy, alternative = one_of(nan_policy, "propagate", "omit", "raise"), side(alternative)
    if len(x) != len(y):
        raise ValueError
    if len(x) < 2:
        return SignificanceResult(np.nan, np.nan)
    if _is_constant(x) | _is_constant(y):
        warn_of_sample()
        missing = np.float64(np.nan) if is_since(1, 18) else np.nan
        return SignificanceResult(missing, missing)
    if policy == "omit":
        if has_nan(x) | has_nan(y) and np.any(np.isinf(x) | np.isinf(y)):
            unsupported("a rank correlation in which SciPy omits infinities along with NaNs")
        x, y = without_nans((x, y), True)
        if len(x) == 0:
            degenerate()
            return SignificanceResult(np.nan, np.nan)
        if _is_constant(x) | _is_constant(y):
            unsupported("a rank correlation that SciPy masks")
    elif has_nan(x) | has_nan(y):
        if policy == "raise":
            raise ValueError
        return SignificanceResult(np.nan, np.nan)
    (x_ranks, x_ties), (y_ranks, y_ties), n = ranks_and_ties(x), ranks_and_ties(y), np.float64(len(x))
    # These steps round as `np.corrcoef` does, since the p-value tells 1 from the number below it.
    factor, middle = 1 / (n - 1), (n + 1) / 2
    r = np.sum((x_ranks - middle) * (y_ranks - middle)) * factor
    for ties in (y_ties, x_ties):
        r /= np.sqrt((n * n * n - n - ties) / 12 * factor)
    r = np.minimum(np.maximum(r, -1), 1)
    return SignificanceResult(r, _correlation_pvalue(r, len(x), alternative))


@unchecked
def _score_from_all_pairs(x: Vector, y: Vector) -> tuple[Number, Vector, Vector]:
    """Concordant less discordant pairs, and the `earlier_ties` of both samples."""
    x_ties, y_ties, score = np.empty(len(x), np.int64), np.empty(len(x), np.int64), np.int64(0)
    for i in range(len(x)):
        u, v = x[i], y[i]
        gain = x_equal = y_equal = np.int32(0)
        for j in range(i):
            is_tied = (x[j] == u) | (y[j] == v)
            gain += select(is_tied, 0, select((x[j] < u) == (y[j] < v), np.int32(1), -1))
            x_equal, y_equal = x_equal + (x[j] == u), y_equal + (y[j] == v)
        score, x_ties[i], y_ties[i] = score + gain, x_equal, y_equal
    return score, x_ties, y_ties


@unchecked
def _score_from_sorting(x: Vector, y: Vector) -> tuple[Number, Vector, Vector]:
    """The same, by Knight's method: discordant pairs are inversions, which a Fenwick tree counts."""
    n, y_ranks = len(x), ranks_and_ties(y, "min", np.int64)[0]
    joint = ranks_and_ties(x, "min", np.int64)[0] * (n + 1) + y_ranks
    tree, discordant = np.zeros(n + 1, np.int64), np.int64(0)
    for i in sorting_order(joint):
        at = n - y_ranks[i]
        while at > 0:
            discordant, at = discordant + tree[at], at & (at - 1)
        at = n - y_ranks[i] + 1
        while at <= n:
            tree[at] += 1
            at += at & -at
    x_ties, y_ties = earlier_ties(x), earlier_ties(y)
    untied = n * (n - 1) // 2 - np.sum(x_ties + y_ties - earlier_ties(joint))
    return untied - 2 * discordant, x_ties, y_ties


@unchecked
def _inversions_cdf(n: int, count: int) -> Number:
    """The share of permutations with at most `count` inversions. Item j adds 0 to j - 1, all as likely."""
    size = gang_max(count) + 1
    cdf, sums = np.empty(size, np.float64), np.empty(size, np.float64)
    for k in range(size):
        cdf[k] = 1
    for j in range(1, n + 1):
        total = np.float64(0)
        for k in range(size):
            sums[k] = total = total + cdf[k]
            cdf[k] = (total - sums[k - j] if k >= j else total) / j
    return cdf[count]


@unchecked
def _kendall(x: Vector, y: Vector, method: str, variant: str, alternative: str) -> tuple[Number, Number]:
    if rarely("Kendall's tau of a long sample", len(x) > _MOST_FOR_ALL_PAIRS):
        score, x_ties, y_ties = _score_from_sorting(x, y)
    else:
        score, x_ties, y_ties = _score_from_all_pairs(x, y)
    (x_pairs, x_triples), (y_pairs, y_triples) = (
        tied_pairs_and_triples(x_ties),
        tied_pairs_and_triples(y_ties),
    )
    n = np.float64(len(x))
    pairs = n * (n - 1)  # Like the tied ones, in both orders.
    if (x_pairs == pairs) | (y_pairs == pairs):
        return np.float64(np.nan), np.float64(np.nan)
    if variant == "b":
        tau = score / np.sqrt((pairs - x_pairs) / 2) / np.sqrt((pairs - y_pairs) / 2)
    else:
        classes = np.float64(np.minimum(np.count_nonzero(x_ties == 0), np.count_nonzero(y_ties == 0)))
        tau = 2 * score / (n * n * (classes - 1) / classes)
    tau, is_untied = np.minimum(np.maximum(tau, -1), 1), x_pairs + y_pairs == 0
    if (method == "exact" and not is_untied) or (method == "asymptotic" and n == 2):
        unsupported("this `method` for Kendall's tau of such samples")
    is_simple = (n <= _MOST_FOR_EXACT_TAU) | (abs(score) >= pairs / 2 - 2)
    if method == "exact" or (method == "auto" and is_untied & is_simple):
        most = len(x) * (len(x) - 1) // 2
        concordant = int(most + score) // 2
        return tau, exact_pvalue(lambda count: _inversions_cdf(len(x), count), concordant, most, alternative)
    variance = (pairs * (2 * n + 5) - 2 * (x_triples + y_triples) - 9 * (x_pairs + y_pairs)) / 18
    variance += x_pairs * y_pairs / (2 * pairs) + x_triples * y_triples / (9 * pairs * (n - 2))
    return tau, normal_pvalue(score / np.sqrt(variance), alternative)


@implements("scipy.stats.kendalltau")
def kendalltau(
    x: Any,
    y: Any,
    *,
    nan_policy: str = "propagate",
    method: str = "auto",
    variant: str = "b",
    alternative: str = "two-sided",
    axis: Any = None,
) -> Any:
    samples = as_sample(x, axis), as_sample(y, axis)
    options = one_of(method, "auto", "asymptotic", "exact"), one_of(variant, "b", "c"), side(alternative)
    if nan_policy == "omit" and not is_since(1, 17) and has_nan(samples[0]) | has_nan(samples[1]):
        unsupported("Kendall's tau without NaNs, before SciPy 1.17")

    def routine(dtype: Any, u: Vector, v: Vector) -> tuple[Number, Number]:
        return _kendall(u, v, *options)

    return evaluate("kendalltau", routine, samples, nan_policy, SignificanceResult, least=2, are_paired=True)
