"""Samples, estimators and tests."""

import math
from collections import Counter

import numpy as np
from scipy import stats

from .cases import along, elements, paired, with_gaps


def describe(x):
    x = x[x == x]
    if not len(x):
        return np.full(6, np.nan)
    q1, q2, q3 = np.quantile(x, [0.25, 0.5, 0.75])
    return np.hstack([x.min(), q1, q2, q3, x.max(), x.mean()])


def moments(sample):
    n = len(sample)
    mean = sum(sample) / n
    m2, m3, m4 = (sum((v - mean) ** k for v in sample) / n for k in (2, 3, 4))
    return m3 / m2**1.5, m4 / m2**2 - 3


def mode(values):
    return Counter(values).most_common(1)[0][0]


def entropy(labels, base=None):
    _, counts = np.unique(labels, return_counts=True)
    p = counts / counts.sum()
    h = -(p * np.log(p)).sum()
    if base is not None:
        h /= np.log(base)
    return h


def gini(array):
    array = array.flatten()
    if np.amin(array) < 0:
        array -= np.amin(array)
    array = np.sort(array + 1e-7)
    index = np.arange(1, array.shape[0] + 1)
    n = array.shape[0]
    return np.sum((2 * index - n - 1) * array) / (n * np.sum(array))


def average_ranks(a):
    ranks = np.empty(len(a))
    ranks[a.argsort()] = np.arange(1, len(a) + 1)
    for value in set(a):
        ranks[a == value] = ranks[a == value].mean()
    return ranks


def spearman(x, y):
    rx, ry = (np.argsort(np.argsort(v)) for v in (x, y))
    return 1 - 6 * ((rx - ry) ** 2).sum() / (len(x) * (len(x) ** 2 - 1))


def welch_test(a, b):
    va, vb = np.var(a, ddof=1) / len(a), np.var(b, ddof=1) / len(b)
    t = (np.mean(a) - np.mean(b)) / np.sqrt(va + vb)
    df = (va + vb) ** 2 / (va**2 / (len(a) - 1) + vb**2 / (len(b) - 1))
    return t, 2 * stats.t.sf(abs(t), df)


def ks_statistic(a, b):
    a, b = np.sort(a), np.sort(b)
    pooled = np.append(a, b)
    cdf_a = np.searchsorted(a, pooled, side="right") / a.size
    cdf_b = np.searchsorted(b, pooled, side="right") / b.size
    return np.abs(cdf_a - cdf_b).max()


def benjamini_hochberg(p):
    p = np.asarray(p, dtype=float)
    order = p.argsort()[::-1]
    steps = float(len(p)) / np.arange(len(p), 0, -1)
    q = np.minimum(1, np.minimum.accumulate(steps * p[order]))
    return q[order.argsort()]


def bootstrap_interval(x, draws=50, seed=0):
    rng = np.random.default_rng(seed)
    means = [rng.choice(x, size=len(x), replace=True).mean() for _ in range(draws)]
    return np.percentile(means, [2.5, 97.5])


def jackknife_error(x, estimator=np.mean):
    n = len(x)
    estimates = np.array([estimator(np.delete(x, i)) for i in range(n)])
    return np.sqrt((n - 1) * np.mean((estimates - estimates.mean()) ** 2))


def huber_location(x, **options):
    opts = {"c": 1.345, "tol": 1e-8, "maxiter": 50, **options}
    mu = np.median(x)
    scale = np.median(np.absolute(x - mu)) / 0.6745
    for _ in range(opts["maxiter"]):
        weights = np.minimum(1, opts["c"] / np.abs((x - mu) / scale))
        mu, previous = np.average(x, weights=weights), mu
        if np.isclose(mu, previous, atol=opts["tol"]):
            break
    return mu


def softmax(z, temperature=1.0):
    assert temperature > 0, "temperature must be positive"
    e = np.exp((z - np.max(z, axis=-1, keepdims=True)) / temperature)
    return e / e.sum(axis=-1, keepdims=True)


def regression(y, x):
    X = np.vstack([np.ones(len(x)), x]).T
    coef = np.linalg.inv(X.T @ X) @ X.T @ y
    residuals = y - X @ coef
    r2 = 1 - residuals.var() / y.var()
    return coef[0], coef[1], r2


def anova_f(values, groups):
    samples = [values[groups == g] for g in np.unique(groups)]
    between = sum(len(s) * (s.mean() - values.mean()) ** 2 for s in samples)
    within = sum(((s - s.mean()) ** 2).sum() for s in samples)
    return (between / (len(samples) - 1)) / (within / (len(values) - len(samples)))


def kde_mode(x, points=25):
    grid = np.linspace(x.min(), x.max(), num=points)
    h = 1.06 * x.std() * len(x) ** (-1 / 5)
    density = np.exp(-0.5 * ((grid[:, None] - x[None, :]) / h) ** 2).sum(axis=1)
    return grid[density.argmax()]


def coefficient_of_variation(x):
    with np.errstate(divide="ignore", invalid="ignore"):
        cv = np.nanstd(x) / np.nanmean(x)
    return cv if np.isfinite(cv) else 0


def binomial_tail(k, n, p):
    return sum(math.comb(n, i) * p**i * (1 - p) ** (n - i) for i in range(k, n + 1))


def safe_logit(p):
    try:
        return math.log(p / (1 - p))
    except (ValueError, ZeroDivisionError):
        return math.nan


rng = np.random.default_rng(5)
normal = rng.normal(3, 2, (30, 9))
other = 0.5 * normal + rng.standard_t(3, (30, 9))
likert = rng.integers(1, 6, (30, 9))

CASES = [
    along(describe, with_gaps(normal, rng)),
    along(moments, normal),
    along(mode, likert),
    along(entropy, likert.astype(np.int32), base=2),
    along(gini, normal.astype(np.float32)),
    along(average_ranks, likert),
    paired(spearman, normal, other),
    paired(welch_test, normal, other[:20]),
    paired(ks_statistic, np.round(normal), np.round(other[:20])),
    along(benjamini_hochberg, rng.random((20, 9), dtype=np.float32) ** 3),
    along(bootstrap_interval, normal),
    along(jackknife_error, normal, estimator=np.std),
    along(huber_location, other, c=1.5),
    along(softmax, normal.astype(np.float32), temperature=2),
    paired(regression, other, normal),
    along(anova_f, normal, np.arange(30) % 3),
    along(kde_mode, normal),
    along(coefficient_of_variation, with_gaps(normal.astype(np.float32), rng)),
    elements(binomial_tail, likert[0], likert[1] + 10, rng.random(9)),
    elements(safe_logit, np.round(rng.random(40), 1)),
]
