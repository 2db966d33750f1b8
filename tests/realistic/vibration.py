"""Vibration, audio and biosignals, mostly through their spectra."""

import numpy as np
from scipy import signal

from .cases import along, paired

RATE = 256.0


def spectral_centroid(x):
    magnitude = np.abs(np.fft.rfft(x))
    freqs = np.fft.rfftfreq(len(x), d=1.0 / RATE)
    return np.sum(freqs * magnitude) / np.sum(magnitude)


def spectral_entropy(x):
    psd = np.abs(np.fft.rfft(x * np.kaiser(len(x), 8.0))) ** 2
    psd /= psd.sum()
    return -np.sum(psd * np.log2(psd + 1e-12)) / np.log2(psd.size)


def brick_wall(x, cutoff=30.0):
    spectrum = np.fft.rfft(x)
    spectrum[np.fft.rfftfreq(x.size, 1 / RATE) > cutoff] = 0
    return np.fft.irfft(spectrum, n=x.size)


def fast_autocorrelation(x):
    n = len(x)
    f = np.fft.fft(x - np.mean(x), n=2 * n)
    acf = np.fft.ifft(f * np.conj(f))[:n].real
    return acf / acf[0]


def first_harmonic(x):
    c = np.fft.fft(x)[1]
    return 2 * abs(c) / len(x), np.angle(c)


def welch_peak(x, size=16):
    frames = np.lib.stride_tricks.sliding_window_view(x, size)[:: size // 2]
    power = np.mean(np.abs(np.fft.rfft(frames * np.hanning(size), axis=1)) ** 2, axis=0)
    return np.argmax(power[1:]) + 1


def crest_and_shape(x):
    x = signal.detrend(x)
    rms = np.sqrt(np.mean(np.square(x)))
    return np.max(np.abs(x)) / rms, rms / np.mean(np.abs(x))


def zero_crossing_times(x):
    (i,) = np.where(np.diff(np.signbit(x)))
    times = i + x[i] / (x[i] - x[i + 1])
    return np.median(np.diff(times)) if times.size > 1 else np.nan


def savitzky_golay(x, half=3, order=2):
    offsets = np.arange(-half, half + 1)
    weights = np.linalg.pinv(np.vander(offsets, order + 1, increasing=True))[0]
    return np.convolve(np.pad(x, half, mode="reflect", reflect_type="odd"), weights[::-1], mode="valid")


def yule_walker(x, order=3):
    x = x - x.mean()
    r = np.correlate(x, x, "full")[len(x) - 1 :] / len(x)
    lags = np.abs(np.subtract.outer(np.arange(order), np.arange(order)))
    return np.linalg.solve(r[lags], r[1 : order + 1])


def octave_levels(x):
    edges = np.geomspace(1, len(x), num=5).astype(int)
    return [10 * np.log10(np.mean(part**2)) for part in np.split(x, edges[1:-1])]


def phase_lag(a, b):
    cross = np.fft.rfft(a) * np.fft.rfft(b).conj()
    return np.degrees(np.angle(cross[np.argmax(np.abs(cross))]))


rng = np.random.default_rng(21)
time = np.arange(48)[:, None] / RATE
tones = np.sin(2 * np.pi * rng.uniform(10, 60, 9) * time) + 0.2 * rng.normal(size=(48, 9))

CASES = [
    along(spectral_centroid, tones),
    along(spectral_entropy, tones),
    along(brick_wall, tones),
    along(fast_autocorrelation, tones),
    along(first_harmonic, tones),
    along(welch_peak, tones),
    along(crest_and_shape, tones),
    along(zero_crossing_times, tones),
    along(savitzky_golay, tones),
    along(yule_walker, tones),
    along(octave_levels, tones),
    paired(phase_lag, tones, np.roll(tones, 2, axis=0)),
]
