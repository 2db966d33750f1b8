"""Risk measures, and the statistics that go with them."""

import statistics

import numpy as np
from scipy import special, stats
from scipy.stats import norm

from .cases import along, elements, paired


def cornish_fisher_var(returns, level=0.05):
    z, s, k = norm.ppf(level), stats.skew(returns), stats.kurtosis(returns)
    z += (z**2 - 1) * s / 6 + (z**3 - 3 * z) * k / 24 - (2 * z**3 - 5 * z) * s**2 / 36
    return -(returns.mean() + z * returns.std(ddof=1))


def call_delta_and_vega(spot, volatility, strike=100.0, years=0.5):
    d1 = (np.log(spot / strike) + 0.5 * volatility**2 * years) / (volatility * np.sqrt(years))
    return norm.cdf(d1), spot * norm.pdf(d1) * np.sqrt(years)


def default_probability(score, leverage):
    return special.expit(-3.0 + 0.8 * leverage - score) * special.erfc(score / 4)


def winsorized_scores(returns):
    low, high = np.percentile(returns, q=(5, 95), overwrite_input=False)
    return stats.zscore(np.clip(returns, low, high))


def weighted_beta(asset, market, half_life=10):
    weights = 0.5 ** (np.arange(len(asset))[::-1] / half_life)
    c = np.cov(asset, market, aweights=weights)
    return c[0, 1] / c[1, 1]


def sortino(returns, target=0.0):
    downside = np.minimum(returns - target, 0).astype("float64", copy=False)
    return (returns.mean() - target) / np.sqrt(np.einsum("i,i", downside, downside) / len(returns))


def bollinger_position(prices):
    window = list(prices[-20:])
    return (prices[-1] - statistics.mean(window)) / (2 * statistics.pstdev(window))


def regime_persistence(returns):
    states = np.digitize(returns, np.quantile(returns, [1 / 3, 2 / 3]))
    counts = np.zeros((3, 3))
    np.add.at(counts, (states[:-1], states[1:]), 1)
    transitions = counts / counts.sum(axis=1, keepdims=True)
    return np.diag(np.linalg.matrix_power(transitions, 5))


def mutual_information(x, y):
    joint = np.histogram2d(x, y, bins=4)[0] / len(x)
    product = joint.sum(1)[:, None] * joint.sum(0)[None, :]
    seen = joint > 0
    return np.sum(joint[seen] * np.log(joint[seen] / product[seen]))


def mean_pairwise_gap(returns):
    gaps = np.abs(returns[:, None] - returns[None, :])
    return np.triu(gaps, 1).sum() / (len(returns) * (len(returns) - 1) / 2)


def mixture_loglik(returns):
    parts = np.stack([norm.logpdf(returns, 0, 0.01), norm.logpdf(returns, loc=0, scale=0.03)])
    return special.logsumexp(parts + np.log([[0.7], [0.3]]), axis=0).sum()


rng = np.random.default_rng(23)
market = rng.normal(0.0005, 0.01, (40, 9))
returns = 1.2 * market + rng.normal(0, 0.01, (40, 9))

CASES = [
    along(cornish_fisher_var, returns),
    elements(call_delta_and_vega, rng.uniform(60, 140, 30), rng.uniform(0.1, 0.6, 30)),
    elements(default_probability, rng.normal(size=30), rng.uniform(0, 4, 30)),
    along(winsorized_scores, returns),
    paired(weighted_beta, returns, market),
    along(sortino, returns),
    along(bollinger_position, 100 * np.cumprod(1 + returns, axis=0)),
    along(regime_persistence, returns),
    paired(mutual_information, returns, market),
    along(mean_pairwise_gap, returns),
    along(mixture_loglik, returns),
]
