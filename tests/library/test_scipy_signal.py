"""`scipy.signal`, against SciPy."""

import platform
from functools import partial

import cases
import numpy as np
import pytest
from cases import table
from oracle import assert_same, check, sample

import axiswise as aw

signal = pytest.importorskip("scipy.signal")

B, A = signal.butter(4, 0.2)
SOS = signal.butter(5, 0.2, output="sos")
NAMES = {"signal": signal, "w": signal.windows, "B": B, "A": A, "SOS": SOS, "TAPER": np.hanning(8) + 0.1}
NAMES |= {"SINGLE": SOS.astype(np.float32), "SHARP": signal.butter(6, 0.02)}
Signal = partial(cases.Signal, names=NAMES)
IS_EXACT = platform.machine().lower() in ("x86_64", "amd64")  # Elsewhere SciPy's loops fuse their products.
Exact = partial(Signal, tolerance=0 if IS_EXACT else 1000)


@table(
    Exact("signal.lfilter(B, A, x, zi=signal.lfilter_zi(B, A) * x[0])", "f8 i2", one_fiber=True),
    Signal("signal.lfilter(B, 2, x), *signal.lfilter([0.3], [2, -0.7], x, zi=[y[0]])", ragged=True),
    Exact("signal.sosfilt(SOS, x, zi=signal.sosfilt_zi(SOS) * x[0])"),
    Exact("signal.sosfilt(SINGLE, np.stack((x, y), 1), axis=0)", "f4"),
    Exact("signal.sosfiltfilt(SOS, x)", "f8 u1", one_fiber=True),
    Exact(
        "signal.sosfiltfilt(signal.cheby1(2, 1, [0.1, 0.3], 'band', output='sos'), x, -1, 'even', 2)", "f4"
    ),
    Exact("b, a = signal.iirnotch(0.3, 5); signal.filtfilt(b, a, x), signal.decimate(x, 3)"),
    Signal("signal.filtfilt(np.ones(3) / 3, [1, -0.2], x, padtype='constant')", ragged=True),
    Signal("signal.filtfilt(signal.firwin(5, 0.3), 1.0, x, padtype=None)"),
)
def test_recursive_filters(case):
    case.check()


@pytest.mark.skipif(not IS_EXACT, reason="this filter amplifies a last bit a million times")
def test_a_sharp_filter_starts_from_scipys_own_steady_state():
    Exact("signal.filtfilt(*SHARP, x)").check()


@table(
    Signal("signal.savgol_filter(x, 5, 2), signal.savgol_filter(x, 4, 3, 1, 0.5)", "f8 f4", tolerance=200),
    Signal("signal.savgol_filter(np.stack((x, y), 1), 5, 2, axis=0, mode='mirror')", "i2"),
    Signal("signal.medfilt(x), signal.medfilt(x, 7)", "f8 u1", tolerance=0),
    Signal("signal.detrend(x), signal.detrend(x, type='constant')", "f8 f4 i2"),
    Signal("signal.convolve(x, B, 'same'), signal.correlate(x, y[:4], 'valid')", one_fiber=True),
    Signal("signal.correlate(y[:4], x, 'same'), signal.correlation_lags(4, len(x), 'same')", "i2"),
    Signal("signal.fftconvolve(x, y[:6])", "f4", ragged=True),
)
def test_smoothing_and_convolution(case):
    case.check()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("function", [signal.convolve, signal.correlate])
@pytest.mark.parametrize("length", [12, 200])
def test_nan_outside_what_is_kept_of_a_longer_second_array(function, length):
    x = np.where(np.eye(4, length), np.nan, np.arange(length))
    x[0, 0] = 0
    f = lambda v: function(np.ones(3), v, "same")
    with aw.options(strict=False):
        np.testing.assert_allclose(aw.apply_along_axis(f, 1, x), np.apply_along_axis(f, 1, x))


def test_a_long_convolution_goes_by_ffts():
    check(lambda x: signal.correlate(x, x, "same"), sample((5, 700)), atol=1e-11, one_fiber=False)


@table(
    Signal("n = len(x); w.hann(n), w.flattop(n, False), w.triang(n), w.triang(n, False), w.cosine(n)"),
    Signal("n = len(x); w.tukey(n, 0.3), w.gaussian(n, 2.5, False), w.kaiser(n, 5.0, False)", ragged=True),
    Signal("signal.get_window(('tukey', 2.0), len(x)), signal.get_window('parzen', 6), w.chebwin(7, 60)"),
)
def test_windows(case):
    case.check()


@table(
    Signal("signal.welch(x, nperseg=8)", "f8 i2", ragged=True),
    Signal("signal.welch(x, 2.0, TAPER, None, 3, 11, 'linear', False, 'spectrum', average='median')"),
    Signal("signal.periodogram(np.stack((x, y)), fs=3, nfft=20)", "f4"),
    Signal("signal.csd(x, y, window='parzen', nperseg=5)", lengths=(5, 21)),
    Signal("signal.coherence(x, y, nperseg=8)", lengths=(40,), tolerance=1e4, exits=True),
    Signal("signal.hilbert(x)"),
)
def test_spectra(case):
    case.check()


@table(
    Exact(
        "p, d = signal.find_peaks(x, (0, None), 0, None, 0.1, (0.5, 4), plateau_size=1); p, *d.values()",
        "f8 i2",
        one_fiber=True,
    ),
    Exact("p, d = signal.find_peaks(x, width=0, wlen=4, rel_height=1.0); p, d['left_bases'], d['widths']"),
    Exact("signal.find_peaks(x, height=y, distance=3.5)[0]", ragged=True, exits=True),
    Exact("p = signal.find_peaks(x)[0]; signal.peak_prominences(x, p) + signal.peak_widths(x, p // 2, 0.7)"),
    Exact("signal.argrelmax(x) + signal.argrelmin(x, 0, 2, 'wrap') + signal.argrelextrema(x, np.less_equal)"),
)
def test_peaks(case):
    case.check()


def test_only_a_tie_that_decides_which_peak_stays_exits():
    def kept(x):
        return np.bincount(signal.find_peaks(x, distance=3)[0], minlength=len(x))

    peaks = [[1, 2, 3, 4], [4, 3, 2, 1], [2, 1, 2, 1], [3, 2, 2, 1], [1, 2, 2, 1]]
    x = np.zeros((len(peaks), 9))
    x[:, 1::2] = peaks
    with (
        aw.options(strict=False),
        aw.explain() as runs,
        pytest.warns(aw.FallbackWarning, match="equally high"),
    ):
        assert_same(aw.apply_along_axis(kept, 1, x), np.apply_along_axis(kept, 1, x))
    assert runs[-1].exits == 1


@pytest.mark.parametrize(
    "function",
    [
        lambda x: signal.filtfilt(B, A, x, method="gust"),
        lambda x: signal.detrend(x, bp=[7]),
        lambda x: signal.welch(x, nperseg=8, detrend=lambda it: it - 1)[1],
    ],
)
def test_a_keyword_that_is_not_covered_goes_to_scipy(function):
    x = sample((3, 30))
    with aw.options(strict=False), pytest.warns(aw.FallbackWarning):
        assert_same(aw.apply_along_axis(function, 1, x), np.apply_along_axis(function, 1, x))


@pytest.mark.cpu_only
def test_many_segments_in_single_precision_add_up_accurately():
    x = np.tile(sample((2, 4), np.float32), 20_000)
    spectra = aw.apply_along_axis(lambda it: signal.welch(it, nperseg=8)[1], 1, x)
    assert_same(spectra, signal.welch(x.astype(float), nperseg=8)[1].astype(np.float32), rtol=1e-5, atol=1e-7)


@pytest.mark.cpu_only
@pytest.mark.parametrize("kind", [tuple, list, np.array])
def test_a_design_takes_an_array_that_the_function_makes(kind):
    def f(x, band, rate):
        b, a = signal.butter(2, np.array(band) / (0.5 * rate), "band")
        return signal.filtfilt(b, a, x)

    x = sample((5, 30))
    for band, rate in [((1.0, 9.0), 50), ((2.0, 4.0), 20)]:
        with aw.options(strict=True), aw.explain() as runs:
            got = aw.apply_along_axis(f, 1, x, kind(band), rate)
        assert_same(got, f(x, band, rate), atol=1e-11)
    assert runs[0].cache == "memory"


def band_written_later(x):
    band, total = np.array([1, 3]) / 10, 0.0
    for value in x[:2]:
        total += signal.butter(1, band, "band")[1][1]
        if value > 8:
            band[1] = 0.5
    return total


def short_window(x):
    known = x[x < 8]
    return signal.savgol_filter(known, min(7, len(known)), 2)[1]


@pytest.mark.cpu_only
@pytest.mark.parametrize("function", [band_written_later, short_window])
def test_only_the_fibers_that_change_a_design_exit(function):
    x = np.random.default_rng(0).random((20, 9))
    x[3, :4] = 9
    with aw.options(strict=False), aw.explain() as runs:
        got = aw.apply_along_axis(function, 1, x)
    assert_same(got, np.apply_along_axis(function, 1, x), atol=1e-13)
    assert runs[-1].exits == 1
