"""Voxels' time courses and spectra, and small image patches."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from .cases import along


def fractional_anisotropy(d):
    tensor = np.array([[d[0], d[3], d[4]], [d[3], d[1], d[5]], [d[4], d[5], d[2]]])
    values = np.linalg.eigvalsh(tensor)
    return np.sqrt(1.5) * np.linalg.norm(values - values.mean()) / np.linalg.norm(values)


def patch_centroid(pixels):
    patch = pixels.reshape(6, 6)
    rows, columns = np.indices(patch.shape)
    peak = np.unravel_index(np.argmax(patch), patch.shape)
    return (rows * patch).sum() / patch.sum() - peak[0], (columns * patch).sum() / patch.sum() - peak[1]


def radial_profile(pixels):
    x, y = np.meshgrid(np.arange(6) - 2.5, np.arange(6) - 2.5)
    rings = np.hypot(x, y).astype(int).ravel()
    return np.bincount(rings, pixels) / np.bincount(rings)


def binned_patch(pixels):
    return np.rot90(pixels.reshape(3, 2, 3, 2).mean(axis=(1, 3))).flatten(order="C")


def time_to_peak(curve):
    return np.argmax(gaussian_filter1d(curve, sigma=1.5))


def mahalanobis_of_last(samples):
    points = samples.reshape(-1, 3)
    lower = np.linalg.cholesky(np.cov(points[:-1].T))
    return np.linalg.norm(np.linalg.solve(lower, points[-1] - points[:-1].mean(0)))


def saturated_replaced(trace):
    out = np.array(trace, dtype=np.float32, order="C")
    np.putmask(out, out > 2.5, np.median(out))
    np.cumsum(out, out=out)
    return out


rng = np.random.default_rng(24)
pixels = rng.gamma(2.0, 1.0, (36, 9))

CASES = [
    along(fractional_anisotropy, pixels[:6] * np.array([1, 1, 1, 0.1, 0.1, 0.1])[:, None]),
    along(patch_centroid, pixels),
    along(radial_profile, pixels),
    along(binned_patch, pixels),
    along(time_to_peak, pixels),
    along(mahalanobis_of_last, pixels),
    along(saturated_replaced, pixels),
]
