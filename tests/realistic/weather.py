"""Station records, soundings and satellite pixels."""

import numpy as np
from numpy.polynomial import Polynomial
from scipy.stats import linregress, norm, rankdata

from .cases import along, elements, paired, with_gaps


def warming_per_decade(t):
    valid = np.isfinite(t)
    if valid.sum() < 3:
        return np.nan
    return 10 * linregress(np.arange(t.size)[valid], t[valid]).slope


def standardized_index(rain):
    return norm.ppf((rankdata(rain) - 0.44) / (len(rain) + 0.12))


def anomalies_by_month(x):
    climatology = np.nanmean(x.reshape(-1, 12), axis=0)
    return x - np.resize(climatology, x.shape)


def without_quadratic_drift(x):
    t = np.arange(len(x))
    return x - Polynomial.fit(t, x, 2)(t)


def wettest_five_days(rain):
    total = np.cumulative_sum(rain, include_initial=True)
    return (total[5:] - total[:-5]).max()


def wind_ellipse(u, v):
    values, vectors = np.linalg.eigh(np.cov(u, v))
    return np.sqrt(values[1]), np.sqrt(values[0]), np.degrees(np.arctan(vectors[1, 1] / vectors[0, 1]))


def standard_temperature(height):
    return np.piecewise(
        height,
        [height < 11, (height >= 11) & (height < 20)],
        [lambda h: 288.15 - 6.5 * h, 216.65, lambda h: 196.65 + h],
    )


def modal_rain_rate(rain):
    counts, edges = np.histogram(rain, bins="auto")
    k = counts.argmax()
    return 0.5 * (edges[k] + edges[k + 1])


def frost_free_mean(t):
    return np.nanmean(t, where=t > 0), np.std(t, where=t > 0)


def heat_index(t, humidity):
    coefficients = [-8.785, 1.611, 2.339, -0.146, -0.0123, -0.0164]
    terms = [1, t, humidity, t * humidity, t**2, humidity**2]
    return t if t < 27 else np.dot(coefficients, terms)


rng = np.random.default_rng(22)
rain = rng.gamma(0.8, 4.0, (48, 9))
noise = rng.normal(size=(48, 9))
temperature = 8 - 12 * np.cos(np.arange(48) * np.pi / 6)[:, None] + noise

CASES = [
    along(warming_per_decade, with_gaps(temperature, rng)),
    along(standardized_index, rain.round(1)),
    along(anomalies_by_month, temperature),
    along(without_quadratic_drift, temperature),
    along(wettest_five_days, rain),
    paired(wind_ellipse, noise, 0.5 * noise + rng.normal(size=(48, 9))),
    along(standard_temperature, rain * 3),
    along(modal_rain_rate, rain),
    along(frost_free_mean, temperature),
    elements(heat_index, rng.uniform(20, 40, 30), rng.uniform(20, 90, 30)),
]
