"""Price paths, returns and contracts."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.optimize import brentq

from .cases import along, elements, paired, with_gaps

TRADING_DAYS = 252


def max_drawdown(prices):
    peak = np.maximum.accumulate(prices)
    drawdown = (prices - peak) / peak
    trough = drawdown.argmin()
    start = np.argmax(prices[: trough + 1])
    return [drawdown[trough], start, trough]


def sharpe(returns, rf=0.0, annualize=True):
    excess = returns[~np.isnan(returns)] - rf / TRADING_DAYS
    if len(excess) < 2 or excess.std() == 0:
        return np.nan
    ratio = excess.mean() / excess.std(ddof=1)
    if annualize:
        ratio *= TRADING_DAYS**0.5
    return ratio


def ema(values, span):
    alpha = 2 / (span + 1)
    result = [values[0]]
    for v in values[1:]:
        result.append(alpha * v + (1 - alpha) * result[-1])
    return np.asarray(result)


def macd(close, **windows):
    line = ema(close, windows.get("fast", 12)) - ema(close, windows.get("slow", 26))
    return line - ema(line, span=windows.get("signal", 9))


def rsi(prices, n=14):
    deltas = np.diff(prices)
    seed = deltas[: n + 1]
    up = seed[seed >= 0].sum() / n
    down = -seed[seed < 0].sum() / n
    out = np.zeros_like(prices)
    out[:n] = 100.0 - 100.0 / (1.0 + up / down)
    for i in range(n, len(prices)):
        delta = deltas[i - 1]
        if delta > 0:
            upval, downval = delta, 0.0
        else:
            upval, downval = 0.0, -delta
        up = (up * (n - 1) + upval) / n
        down = (down * (n - 1) + downval) / n
        out[i] = 100.0 - 100.0 / (1.0 + up / down)
    return out


def rolling_volatility(prices, window=10):
    log_returns = np.log(prices[1:] / prices[:-1])
    vol = sliding_window_view(log_returns, window).std(axis=1) * np.sqrt(TRADING_DAYS)
    return np.r_[np.full(window, np.nan), vol]


def expected_shortfall(r, level=0.95):
    var = np.percentile(r, 100 * (1 - level))
    return -var, -r[r <= var].mean()


def ffill(x):
    idx = np.where(~np.isnan(x), np.arange(len(x)), 0)
    np.maximum.accumulate(idx, out=idx)
    return x[idx]


def beta(asset, market):
    cov = np.cov(asset, market)
    return cov[0][1] / cov[1][1]


def backtest(price, config):
    cash, shares = config["cash"], 0
    holding = False
    for t in range(config["slow"], len(price)):
        fast = np.mean(price[t - config["fast"] : t])
        slow = np.mean(price[t - config["slow"] : t])
        if fast > slow and not holding:
            shares = int(cash // price[t])
            cash -= shares * price[t] * (1 + config["fee"])
            holding = True
        elif fast < slow and holding:
            cash += shares * price[t] * (1 - config["fee"])
            shares, holding = 0, False
    return cash + shares * price[-1]


def moving_average(prices, n=5):
    recent = deque(maxlen=n)
    out = []
    for p in prices:
        recent.append(p)
        out.append(sum(recent) / len(recent))
    return out


def hurst(ts):
    lags = range(2, 12)
    tau = [np.sqrt(np.std(np.subtract(ts[lag:], ts[:-lag]))) for lag in lags]
    poly = np.polyfit(np.log(lags), np.log(tau), 1)
    return poly[0] * 2.0


def irr(cashflows):
    def npv(rate):
        return sum(cf / (1 + rate) ** t for t, cf in enumerate(cashflows))

    try:
        return brentq(npv, -0.9, 1.0)
    except ValueError:
        return np.nan


def garch_loglik(r, params):
    omega, a, b = params
    sigma2 = np.ones(len(r)) * np.var(r)
    for t in range(1, len(r)):
        sigma2[t] = omega + a * r[t - 1] ** 2 + b * sigma2[t - 1]
    return -0.5 * np.sum(np.log(2 * np.pi) + np.log(sigma2) + r**2 / sigma2)


def average_true_range(high, low, close, period=5):
    prev = np.roll(close, 1)
    prev[0] = close[0]
    tr = np.maximum.reduce([high - low, abs(high - prev), abs(low - prev)])
    return np.array([tr[max(0, i - period + 1) : i + 1].mean() for i in range(len(tr))])


def long_short_weights(scores, k=3):
    order = sorted(range(len(scores)), key=lambda i: scores[i], reverse=True)
    w = np.zeros(len(scores))
    w[order[:k]] = 1 / k
    w[order[-k:]] = -1 / k
    return w


@dataclass(frozen=True)
class Barrier:
    strike: float
    level: float
    kind: str = "call"


def barrier_payoff(path, option):
    if (path >= option.level).any():
        return 0.0
    if option.kind == "call":
        return max(path[-1] - option.strike, 0.0)
    return max(option.strike - path[-1], 0.0)


def norm_cdf(x):
    return (1.0 + math.erf(x / math.sqrt(2.0))) / 2.0


def black_scholes(S, K, T, sigma, r=0.02, kind="call"):
    d1 = (np.log(S / K) + (r + 0.5 * sigma**2) * T) / (sigma * np.sqrt(T))
    d2 = d1 - sigma * np.sqrt(T)
    if kind.lower() == "call":
        return S * norm_cdf(d1) - K * np.exp(-r * T) * norm_cdf(d2)
    elif kind.lower() == "put":
        return K * np.exp(-r * T) * norm_cdf(-d2) - S * norm_cdf(-d1)
    raise ValueError(f"unknown option type {kind!r}")


def american_put(S, sigma, K=100, T=1.0, r=0.03, steps=20):
    dt = T / steps
    u = math.exp(sigma * math.sqrt(dt))
    p = (math.exp(r * dt) - 1 / u) / (u - 1 / u)
    spots = S * u ** np.arange(-steps, steps + 1, 2)
    value = np.maximum(K - spots, 0)
    for _ in reversed(range(steps)):
        spots = spots[:-1] * u
        value = np.maximum(math.exp(-r * dt) * (p * value[1:] + (1 - p) * value[:-1]), K - spots)
    return value[0]


BRACKETS = [(0, 0.10), (11_000, 0.12), (44_725, 0.22), (95_375, 0.24)]


def income_tax(income):
    tax = 0
    for floor, rate in reversed(BRACKETS):
        if income > floor:
            tax += (income - floor) * rate
            income = floor
    return round(tax, 2)


rng = np.random.default_rng(2)
returns = rng.normal(0.0005, 0.02, (60, 9))
close = np.round(100 * np.cumprod(1 + returns, axis=0), 2)
close32 = close.astype(np.float32)
flows = np.vstack([np.full(9, -100.0), rng.uniform(5, 40, (6, 9))])
flows[0, 3] = 10
spot, vol = rng.uniform(80, 120, 24), rng.uniform(0.1, 0.5, 24)

CASES = [
    along(max_drawdown, close),
    along(sharpe, with_gaps(returns, rng), rf=0.02),
    along(ema, close32, 10),
    along(macd, close, fast=5, slow=15),
    along(rsi, close32),
    along(rolling_volatility, close),
    along(expected_shortfall, returns.astype(np.float32), level=0.9),
    along(ffill, with_gaps(close, rng, 0.3)),
    paired(beta, returns, returns.mean(axis=1)),
    along(backtest, close, {"cash": 10_000, "fast": 3, "slow": 10, "fee": 0.001}),
    along(moving_average, close),
    along(hurst, close),
    along(irr, flows),
    along(garch_loglik, returns, (1e-5, 0.1, 0.85)),
    paired(average_true_range, close + rng.random(close.shape), close - rng.random(close.shape), close),
    along(long_short_weights, np.round(returns[:12], 2)),
    along(barrier_payoff, close, Barrier(strike=90.0, level=120.0)),
    elements(black_scholes, spot, np.array([[90], [110]]), np.array(0.5), vol),
    elements(american_put, spot, vol),
    elements(income_tax, rng.integers(1, 150_000, 40)),
]
