"""Recordings, spectra and sensor traces."""

import functools

import numpy as np
from scipy import signal

from .cases import along, elements, paired, with_gaps

FS = 128.0


def dominant_frequency(x, fs=FS):
    spectrum = np.abs(np.fft.rfft((x - x.mean()) * np.hanning(len(x))))
    return np.fft.rfftfreq(len(x), 1 / fs)[spectrum.argmax()]


def band_power(x, band):
    power = abs(np.fft.fft(x)) ** 2
    freqs = np.fft.fftfreq(x.size, d=1 / FS)
    return power[(freqs >= band[0]) & (freqs < band[1])].sum() / power.sum()


def lowpass(x, cutoff=20, order=4):
    b, a = signal.butter(order, cutoff / (FS / 2))
    return signal.filtfilt(b, a, x)


def smooth(x, window_len=7, window="hanning"):
    if x.ndim != 1:
        raise ValueError("smooth only accepts 1 dimension arrays.")
    if window not in ["flat", "hanning"]:
        raise ValueError("unknown window")
    padded = np.pad(x, window_len // 2, mode="reflect")
    w = np.ones(window_len, "d") if window == "flat" else np.hanning(window_len)
    return np.convolve(w / w.sum(), padded, mode="valid")


def autocorrelation(x, max_lag=10):
    x = x - np.mean(x)
    full = np.correlate(x, x, mode="full")
    acf = full[full.size // 2 :]
    return acf[:max_lag] / acf[0]


def delay(a, b):
    corr = np.correlate(a - a.mean(), b - b.mean(), "full")
    lags = np.arange(-len(b) + 1, len(a))
    return lags[np.argmax(corr)] / FS


def heart_rate(ecg, refractory=4):
    threshold = ecg.mean() + 0.5 * ecg.std()
    peaks = []
    for i in range(1, len(ecg) - 1):
        if ecg[i - 1] < ecg[i] >= ecg[i + 1] and ecg[i] > threshold:
            if not peaks or i - peaks[-1] > refractory:
                peaks.append(i)
    if len(peaks) < 2:
        return float("nan")
    return 60 * FS / np.mean(np.diff(peaks))


def hjorth(x):
    dx = np.diff(x)
    ddx = np.diff(x, n=2)
    activity, v1, v2 = map(np.var, (x, dx, ddx))
    mobility = np.sqrt(v1 / activity)
    return np.array([activity, mobility, np.sqrt(v2 / v1) / mobility])


def hampel(x, k=3, t0=3):
    y = np.copy(x)
    for i in range(k, len(x) - k):
        w = x[(i - k) : (i + k + 1)]
        med = np.nanmedian(w)
        if np.abs(x[i] - med) > t0 * 1.4826 * np.nanmedian(np.abs(w - med)):
            y[i] = med
    return y


def kalman(z, q=1e-3, r=0.1):
    F = np.array([[1.0, 1.0], [0.0, 1.0]])
    H = np.array([1.0, 0.0])
    state, P = np.zeros(2), np.eye(2)
    track = np.zeros(z.shape)
    for k, measurement in enumerate(z):
        state = F @ state
        P = F @ P @ F.T + q * np.eye(2)
        if not np.isnan(measurement):
            gain = P @ H / (H @ P @ H + r)
            state = state + gain * (measurement - H @ state)
            P = P - np.outer(gain, H @ P)
        track[k] = state[0]
    return track


def biquad(x, b, a):
    y = np.zeros(len(x), dtype=x.dtype)
    z1 = z2 = 0
    for n in range(len(x)):
        y[n] = b[0] * x[n] + z1
        z1, z2 = b[1] * x[n] - a[1] * y[n] + z2, b[2] * x[n] - a[2] * y[n]
    return y


def frame_levels(pcm, frame=16, hop=8):
    audio = pcm.astype("float32") / np.iinfo(pcm.dtype).max
    frames = [audio[i : i + frame] for i in range(0, len(audio) - frame + 1, hop)]
    return [20 * np.log10(np.sqrt(np.mean(f**2)) + np.finfo(float).eps) for f in frames]


def sample_entropy(x, m=2, r=0.4):
    tolerance = r * np.std(x)

    def matches(length):
        count = 0
        for i in range(len(x) - m):
            for j in range(i + 1, len(x) - m):
                count += np.max(np.abs(x[i : i + length] - x[j : j + length])) <= tolerance
        return count

    A, B = matches(m + 1), matches(m)
    return -np.log(A / B) if A and B else np.inf


def fwhm(y, x):
    half = y.min() + np.ptp(y) / 2
    (above,) = np.nonzero(y > half)
    left, right = above[[0, -1]]
    return x[right] - x[left], np.trapezoid(y, x)


def sta_lta_trigger(trace, nsta=3, nlta=20, on=1.8):
    energy = np.cumsum(np.insert(np.square(trace, dtype=np.float64), 0, 0))
    sta = (energy[nsta:] - energy[:-nsta]) / nsta
    lta = (energy[nlta:] - energy[:-nlta]) / nlta
    ratio = sta[-len(lta) :] / lta
    return next((i + nlta for i, v in enumerate(ratio) if v > on), -1)


def remove_baseline(spectrum, degree=3, iterations=5):
    x = np.linspace(-1, 1, len(spectrum))
    work = spectrum
    for _ in range(iterations):
        baseline = np.polyval(np.polyfit(x, work, degree), x)
        work = np.minimum(work, baseline)
    return spectrum - baseline


def dtw(s, t):
    n, m = len(s), len(t)
    cost = np.full((n + 1, m + 1), np.inf)
    cost[0, 0] = 0
    for i in range(1, n + 1):
        for j in range(1, m + 1):
            cost[i, j] = abs(s[i - 1] - t[j - 1]) + min(cost[i - 1, j], cost[i, j - 1], cost[i - 1, j - 1])
    return cost[n, m]


def instantaneous_frequency(phase, fs):
    return np.gradient(np.unwrap(phase)) * fs / (2 * np.pi)


def mu_law(sample):
    sign = 0x80 if sample < 0 else 0
    magnitude = min(abs(sample), 32635) + 0x84
    exponent = int(magnitude).bit_length() - 8
    mantissa = (magnitude >> (exponent + 3)) & 0x0F
    return ~(sign | exponent << 4 | mantissa) & 0xFF


rng = np.random.default_rng(3)
time = np.arange(64) / FS
phase = 2 * np.pi * time[:, None] * rng.uniform(5, 20, 9)
wave = np.sin(phase) + rng.normal(0, 0.3, (64, 9))
wave32 = wave.astype(np.float32)
pcm = (wave * 9000).astype(np.int16)
lines = np.exp(-(((time[:, None] - rng.uniform(0.15, 0.35, 9)) / 0.04) ** 2)) + 0.3 * time[:, None]

CASES = [
    along(dominant_frequency, wave32),
    along(band_power, wave, band=(8, 13)),
    along(lowpass, wave),
    along(smooth, wave32, 5),
    along(autocorrelation, wave32),
    paired(delay, wave, np.roll(wave, 3, axis=0)),
    along(heart_rate, pcm),
    along(hjorth, wave32),
    along(hampel, with_gaps(wave32, rng)),
    along(kalman, with_gaps(wave, rng)),
    along(biquad, wave32, [0.2, 0.4, 0.2], [1.0, -0.37, 0.2]),
    along(frame_levels, pcm),
    along(sample_entropy, wave[:32]),
    paired(fwhm, lines, time),
    along(sta_lta_trigger, pcm),
    along(remove_baseline, lines),
    paired(dtw, wave[:20], wave[30:45, 0]),
    along(functools.partial(instantaneous_frequency, fs=FS), phase % (2 * np.pi), name="phase_rate"),
    along(lambda x: ((x[:-1] * x[1:]) < 0).sum() / float(len(x)), wave32, name="zero_crossing_rate"),
    elements(mu_law, pcm[:8]),
]
