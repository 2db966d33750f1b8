"""Pixels, scan lines, image stacks and voxel time courses."""

import colorsys
import math

import numpy as np
from scipy import ndimage
from scipy.optimize import curve_fit

from .cases import along, elements, paired, with_gaps

PALETTE = np.array([[0, 0, 0], [255, 255, 255], [200, 30, 30], [30, 200, 30], [30, 30, 200]])
CLASSES = {0: 0, 1: 10, 2: 10, 3: 20, 4: 30}
NODATA = -9999


def luminance(pixel):
    r, g, b = pixel
    return np.uint8(round(0.299 * r + 0.587 * g + 0.114 * b))


def to_hsv(pixel):
    return colorsys.rgb_to_hsv(*(pixel / 255.0))


def nearest_colour(pixel):
    return np.argmin(np.linalg.norm(PALETTE - pixel, axis=1))


def sepia(px):
    matrix = [[0.393, 0.769, 0.189], [0.349, 0.686, 0.168], [0.272, 0.534, 0.131]]
    return np.dot(matrix, px).clip(0, 255).astype(np.uint8)


def stretch(band, limits=(2, 98)):
    lo, hi = np.percentile(band, limits)
    if hi == lo:
        return np.zeros(band.shape, dtype="uint8")
    return (np.clip((band - lo) / (hi - lo), 0, 1) * 255).astype("uint8")


def equalize(row):
    hist, _ = np.histogram(row, bins=256, range=(0, 256))
    cdf = hist.cumsum()
    lut = np.floor(255 * cdf / cdf[-1]).astype(row.dtype)
    return lut[row]


def otsu(values):
    best, best_score = 0, -1
    for t in np.unique(values)[1:]:
        back, fore = values[values < t], values[values >= t]
        score = back.size * fore.size * (back.mean() - fore.mean()) ** 2
        if score > best_score:
            best, best_score = t, score
    return best


def sigma_clipped_mean(stack, sigma=2.0, maxiters=5):
    data = stack.astype(float)
    for _ in range(maxiters):
        keep = np.abs(data - np.median(data)) <= sigma * data.std()
        if keep.all():
            break
        data = data[keep]
    return data.mean()


def spectral_angle(spectrum, reference):
    cos = spectrum.dot(reference) / (np.linalg.norm(spectrum) * np.linalg.norm(reference))
    return math.degrees(math.acos(min(1.0, max(-1.0, cos))))


def t2_map(echoes, te):
    def decay(t, s0, t2):
        return s0 * np.exp(-t / t2)

    try:
        popt, _ = curve_fit(decay, te, echoes, p0=(echoes[0], 50.0))
    except RuntimeError:
        return 0.0
    return popt[1]


def delta_f_over_f(trace):
    f0 = np.mean(np.sort(trace)[: int(0.2 * len(trace))])
    return np.nan_to_num((trace - f0) / f0)


def subpixel_peak(profile):
    i = int(np.argmax(profile))
    if i in (0, len(profile) - 1):
        return float(i)
    a, b, c = [float(v) for v in profile[i - 1 : i + 2]]
    return i + 0.5 * (a - c) / (a - 2 * b + c)


def count_objects(line, threshold=128):
    _, count = ndimage.label(line > threshold)
    return count


def green_up(ndvi):
    v = np.where(ndvi == NODATA, np.nan, ndvi * 1e-4)
    if np.isnan(v).sum() > len(v) / 2:
        return (NODATA,) * 3
    peak = np.nanargmax(v)
    half = np.nanmin(v) + 0.5 * (np.nanmax(v) - np.nanmin(v))
    green = np.argwhere(v >= half).ravel()
    return green[0], peak, green[-1]


def dither(row):
    out = row.astype(np.int16)
    for x in range(row.shape[0]):
        old = out[x]
        out[x] = 255 if old > 127 else 0
        if x + 1 < row.shape[0]:
            out[x + 1] += (old - out[x]) // 2
    return out.astype(np.uint8)


def dice(truth, guess, label=1):
    a, b = truth == label, guess == label
    total = a.sum() + b.sum()
    return 2.0 * (a & b).sum() / total if total else 1.0


def cloud_free_composite(series):
    clear = [v for v in series if not math.isnan(v) and 0 < v < 0.8]
    if clear == []:
        return np.nan
    clear.sort()
    return clear[len(clear) // 2]


def srgb_to_linear(value):
    c = value / 255
    return c / 12.92 if c <= 0.04045 else pow((c + 0.055) / 1.055, 2.4)


rng = np.random.default_rng(4)
rgb = rng.integers(0, 256, (3, 4, 5), dtype=np.uint8)
rgb[:, 0, 0] = 77
grey = rng.integers(0, 256, (40, 9), dtype=np.uint8)
grey[:, 4] = 9
counts = rng.poisson(400, (30, 9)).astype(np.uint16)
counts[5, ::2] = 60_000
labels = rng.integers(0, 6, (15, 9), dtype=np.uint8)
reflectance = rng.random((12, 9), dtype=np.float32)
te = np.arange(10.0, 90, 10)
echoes = 1000 * np.exp(-te[:, None] / rng.uniform(30, 90, 9)) + rng.normal(0, 5, (8, 9))
ndvi = rng.integers(500, 9000, (23, 9), dtype=np.int16)
ndvi[rng.random(ndvi.shape) < np.linspace(0, 0.9, 9)] = NODATA

CASES = [
    along(luminance, rgb),
    along(to_hsv, rgb),
    along(nearest_colour, rgb),
    along(sepia, rgb),
    along(stretch, grey),
    along(equalize, grey),
    along(otsu, grey),
    along(sigma_clipped_mean, counts),
    along(spectral_angle, reflectance, rng.random(12)),
    along(t2_map, echoes, te),
    along(delta_f_over_f, counts.astype(np.float32)),
    along(subpixel_peak, grey),
    along(count_objects, grey),
    along(green_up, ndvi),
    along(dither, grey),
    paired(dice, labels, labels[::-1]),
    along(cloud_free_composite, with_gaps(reflectance, rng, 0.3)),
    along(lambda votes: np.bincount(votes).argmax(), labels, name="majority_vote"),
    elements(srgb_to_linear, rgb),
    elements(lambda code: CLASSES.get(code, 255), labels, name="reclassify"),
]
