"""Time series at grid points, soundings, and point formulas."""

import itertools
import math

import numpy as np
from scipy import stats

from .cases import along, elements, paired, with_gaps

THRESHOLDS = {"wet": 1.0, "heavy": 10.0, "frost": 0.0}
KELVIN = 273.15


def linear_trend(y):
    x = np.arange(len(y))
    ok = ~np.isnan(y)
    if ok.sum() < 10:
        return np.nan
    slope, intercept = np.polyfit(x[ok], y[ok], 1)
    return slope * 10


def consecutive_dry_days(pr, settings=THRESHOLDS):
    longest = current = 0
    for day in pr:
        if day < settings["wet"]:
            current += 1
            longest = max(longest, current)
        else:
            current = 0
    return longest


def longest_wet_spell(pr):
    runs = [len(list(group)) for wet, group in itertools.groupby(pr >= 1.0) if wet]
    return max(runs) if runs else 0


def heatwave_stats(tmax, q=80, min_days=2):
    hot = tmax > np.nanpercentile(tmax, q)
    edges = np.diff(np.concatenate(([0], hot.astype(int), [0])))
    starts = np.where(edges == 1)[0]
    ends = np.where(edges == -1)[0]
    durations = ends - starts
    durations = durations[durations >= min_days]
    if durations.size == 0:
        return np.array([0.0, 0.0, np.nan])
    return np.array([len(durations), durations.max(), durations.mean()])


def fill_gaps(ts):
    ts = ts.copy()
    bad = np.isnan(ts)
    if bad.all() or not bad.any():
        return ts
    ts[bad] = np.interp(np.flatnonzero(bad), np.flatnonzero(~bad), ts[~bad])
    return ts


def monthly_anomaly(x):
    clim = np.nanmean(x.reshape(-1, 12), axis=0)
    return x - np.tile(clim, len(x) // 12)


def deseasonalize(x, period=12):
    out = np.empty_like(x)
    for m in range(period):
        out[m::period] = (x[m::period] - np.nanmean(x[m::period])) / np.nanstd(x[m::period])
    return out


def mann_kendall(x, alpha=0.05):
    x = x[np.isfinite(x)]
    n = len(x)
    if n < 4:
        return np.nan, np.nan
    s = 0
    for k in range(n - 1):
        for j in range(k + 1, n):
            s += np.sign(x[j] - x[k])
    _, tp = np.unique(x, return_counts=True)
    var_s = (n * (n - 1) * (2 * n + 5) - np.sum(tp * (tp - 1) * (2 * tp + 5))) / 18
    if s > 0:
        z = (s - 1) / np.sqrt(var_s)
    elif s < 0:
        z = (s + 1) / np.sqrt(var_s)
    else:
        z = 0
    p = 2 * (1 - 0.5 * (1 + math.erf(abs(z) / math.sqrt(2))))
    return z, p


def sens_slope(y):
    n = y.size
    slopes = [(y[j] - y[i]) / (j - i) for i in range(n - 1) for j in range(i + 1, n)]
    return np.nanmedian(slopes)


def growing_season_length(tas, base=5.0, span=3):
    start = None
    end = None
    for i in range(len(tas) - span + 1):
        window = tas[i : i + span]
        if start is None and np.all(window > base):
            start = i
        elif start is not None and i > len(tas) // 2 and all(t < base for t in window):
            end = i
            break
    if start is None:
        return 0
    if end is None:
        end = len(tas)
    return end - start


def first_frost(tmin):
    try:
        return np.where(tmin < THRESHOLDS["frost"])[0][0] + 1
    except IndexError:
        return -999


def quantile_mapping(model, obs):
    q = np.linspace(0, 1, 11)
    return np.interp(model, np.quantile(model, q), np.quantile(obs, q))


def kling_gupta(sim, obs):
    valid = np.logical_and(np.isfinite(sim), np.isfinite(obs))
    if np.count_nonzero(valid) < 3:
        return np.nan
    s, o = sim[valid], obs[valid]
    r = np.corrcoef(s, o)[0, 1]
    return 1 - np.sqrt((r - 1) ** 2 + (s.std() / o.std() - 1) ** 2 + (s.mean() / o.mean() - 1) ** 2)


def mixed_layer_depth(temp, depth, delta=0.5):
    below = np.abs(temp - temp[0]) > delta
    if not np.any(below):
        return depth[-1]
    k = np.argmax(below)
    weight = (temp[0] - delta - temp[k - 1]) / (temp[k] - temp[k - 1])
    return depth[k - 1] + weight * (depth[k] - depth[k - 1])


def bucket_model(precip, temp, capacity=40.0, melt_factor=2.5):
    state = {"snow": 0.0, "soil": capacity / 2}
    runoff = []
    for p, t in zip(precip, temp):
        if t <= 0:
            state["snow"] += p
            water = 0.0
        else:
            melt = min(state["snow"], melt_factor * t)
            state["snow"] -= melt
            water = p + melt
        state["soil"] = max(state["soil"] + water - 0.1 * max(t, 0), 0)
        runoff.append(max(state["soil"] - capacity, 0))
        state["soil"] -= runoff[-1]
    return np.array(runoff)


def spi(pr):
    wet = pr[pr > 0]
    shape, loc, scale = stats.gamma.fit(wet, floc=0)
    dry = 1 - len(wet) / len(pr)
    return stats.norm.ppf(dry + (1 - dry) * stats.gamma.cdf(pr, shape, loc, scale))


def annual_harmonic(y):
    t = 2 * np.pi * np.arange(y.shape[0]) / 12
    design = np.column_stack([np.ones_like(t), np.cos(t), np.sin(t)])
    coef = np.linalg.lstsq(design, y, rcond=None)[0]
    return np.hypot(coef[1], coef[2]), np.degrees(np.arctan2(coef[2], coef[1])) % 360


def saturation_pressure(t):
    a, b = (17.62, 243.12) if t >= 0 else (22.46, 272.62)
    return 6.112 * math.exp(a * t / (b + t))


def wet_bulb(t_kelvin, rh):
    t = t_kelvin - KELVIN
    e = rh / 100 * saturation_pressure(t)
    lo, hi = t - 40, t
    while hi - lo > 1e-3:
        mid = (lo + hi) / 2
        if saturation_pressure(mid) - 0.665 * (t - mid) > e:
            hi = mid
        else:
            lo = mid
    return round(mid, 2)


def beaufort(speed):
    limits = [0.5, 1.5, 3.3, 5.5, 7.9, 10.7, 13.8, 17.1, 20.7, 24.4, 28.4, 32.6]
    for force, limit in enumerate(limits):
        if speed < limit:
            return force
    return 12


rng = np.random.default_rng(1)
season = -np.cos(2 * np.pi * np.arange(48) / 12)[:, None]
tas = 8 + 9 * season + rng.normal(0, 2, (48, 9)) + np.linspace(-6, 8, 9) + 0.03 * np.arange(48)[:, None]
tas32 = tas.astype(np.float32)
rain = np.round(rng.gamma(0.8, 8, (48, 9)) * (rng.random((48, 9)) < 0.6), 1)
levels = np.array([0.0, 5, 10, 20, 30, 50, 75, 100, 150, 200])
ocean = (20 - np.cumsum(rng.random((10, 9)) * np.linspace(0.01, 1, 9), axis=0)).astype(np.float32)

CASES = [
    along(linear_trend, with_gaps(tas32, rng)),
    along(consecutive_dry_days, rain.astype(np.float32)),
    along(longest_wet_spell, rain),
    along(heatwave_stats, with_gaps(tas32, rng), q=75),
    along(fill_gaps, with_gaps(tas32, rng)),
    along(monthly_anomaly, with_gaps(tas, rng)),
    along(deseasonalize, with_gaps(tas, rng)),
    along(mann_kendall, with_gaps(np.round(tas), rng)),
    along(sens_slope, with_gaps(tas32[:20], rng)),
    along(growing_season_length, tas32[:12]),
    along(first_frost, tas),
    paired(quantile_mapping, tas, tas[:36] * 1.1 - 1),
    paired(kling_gupta, with_gaps(rain + rng.random(rain.shape), rng), rain),
    paired(mixed_layer_depth, ocean, levels, delta=0.2),
    paired(bucket_model, rain, tas, capacity=30.0),
    along(spi, rain),
    along(annual_harmonic, tas),
    along(lambda pr: np.convolve(pr, np.ones(5), "valid").max(), rain.astype(np.float32), name="rx5day"),
    elements(wet_bulb, tas32[:12] + np.float32(KELVIN), rng.uniform(20, 100, (12, 9))),
    elements(beaufort, rng.uniform(0, 36, (8, 9)).astype(np.float32)),
]
