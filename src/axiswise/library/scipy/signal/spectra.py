"""Spectral densities by Welch's method: the average spectrum of overlapping, tapered segments."""

import operator
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from axiswise.frontend.primitives import Number, Vector, pinned, primitive, select, tabulate, unsupported
from axiswise.frontend.registry import implements, static, unchecked
from axiswise.library.along import checked_axis, map_along
from axiswise.library.fourier.arguments import is_moderate, length_along, real_type, refuse_values
from axiswise.library.fourier.frequencies import fftfreq, rfftfreq
from axiswise.library.fourier.pairs import Pair, load
from axiswise.library.fourier.real import half_spectrum
from axiswise.library.scipy.signal.smoothing import without_line
from axiswise.library.scipy.signal.windows import get_window, is_common
from axiswise.library.tables import with_common_length
from axiswise.library.views import section
from axiswise.types import Kind, is_complex

_DEFAULT_SEGMENT = 256
Products = Callable[..., tuple[Number, ...]]  # What is averaged, of each signal's transform at one frequency.


class _Method(NamedTuple):
    """Segments lie `step` apart, and are padded to `size`. `scale` is for products of their transforms."""

    window: Vector
    step: int
    size: int
    detrend: Any
    scale: Number
    is_onesided: bool
    is_median: bool


@static
def _spectrum_type(*dtypes: Any) -> Any:
    """Unlike a bare FFT, it has short integers in single precision."""
    return real_type(np.result_type(*dtypes, np.float32))


def _window_for(n: int, window: Any, nperseg: Any) -> Vector:
    wanted = _DEFAULT_SEGMENT if nperseg is None else int(nperseg)
    if n < 1 or wanted < 1:
        unsupported("a spectrum of an empty signal or segment")
    if isinstance(window, (str, tuple)):
        if wanted > n:
            warnings.warn("the segment is longer than the signal", stacklevel=1)
        return get_window(window, primitive("min", wanted, n) if is_common(window) else wanted)
    if np.ndim(window) != 1 or (nperseg is not None and wanted != len(window)):
        raise ValueError
    return np.asarray(window)


def _method(
    n: int,
    /,
    fs: Number = 1.0,
    window: Any = "hann",
    nperseg: Any = None,
    noverlap: Any = None,
    nfft: Any = None,
    detrend: Any = "constant",
    return_onesided: Any = True,
    scaling: Any = "density",
    average: Any = "mean",
) -> tuple[Vector, _Method]:
    """The frequencies too."""
    if scaling not in ("density", "spectrum") or average not in ("mean", "median"):
        raise ValueError
    if not (detrend is False or (isinstance(detrend, str) and detrend in ("constant", "linear"))):
        unsupported("this `detrend` of segments")
    weights = np.asarray(_window_for(n, window, nperseg), np.float64)
    length, is_onesided = len(weights), pinned(bool(return_onesided), "a `return_onesided`")
    step = length - (length >> 1 if noverlap is None else int(noverlap))
    size = length if nfft is None else int(nfft)
    scale = 1 / (fs * np.sum(weights * weights) if scaling == "density" else np.square(np.sum(weights)))
    if not (0 < step <= length <= primitive("min", n, size) and 0 < fs and 0 < scale < np.inf):
        unsupported("a spectrum with this window, `noverlap`, `nfft` or `fs`")
    frequencies = (rfftfreq if is_onesided else fftfreq)(size, 1 / fs)
    return frequencies, _Method(weights, step, size, detrend, scale, is_onesided, average == "median")


@unchecked
def _averages(signals: tuple[Vector, ...], method: _Method, products: Products, count: int) -> list[Vector]:
    """Each of the `products`, added in doubles, at `count` frequencies. Negative ones repeat the others."""
    dtype, length, size = _spectrum_type(*[x.dtype for x in signals]), len(method.window), method.size
    segments, bins = primitive("quot", len(signals[0]) - length, method.step) + 1, (size >> 1) + 1
    nothing = [(dtype.type(0), dtype.type(0)) for _ in signals]
    totals = [np.zeros((select(method.is_median, segments, 1), bins)) for _ in products(*nothing)]

    def add_up(size: int) -> None:
        for number in range(segments):
            spectra = [
                _spectrum(section(x, 0, number * method.step, length), method, size, dtype) for x in signals
            ]
            for k in range((size >> 1) + 1):
                for total, term in zip(totals, products(*[load(pairs, k) for pairs in spectra])):
                    total[select(method.is_median, number, 0), k] += term

    with_common_length(size, add_up)
    if not np.all(is_moderate(totals[0].astype(dtype))):  # One NaN reaches every frequency.
        used = (segments - 1) * method.step + length
        if not any([np.any(x[:used] != x[:used]) for x in signals]) or len(totals) > 2:
            refuse_values()
    scale = method.scale / (_median_bias(segments) if method.is_median else segments)

    def spread(average: Vector) -> Vector:
        if method.is_onesided:
            return tabulate(count, lambda k: average[k] * select((k > 0) & (2 * k < size), 2 * scale, scale))
        return tabulate(count, lambda k: average[primitive("min", k, size - k)] * scale)

    return [spread(np.median(total, 0) if method.is_median else total[0]).astype(dtype) for total in totals]


@unchecked
def _spectrum(x: Vector, method: _Method, size: int, dtype: Any) -> Vector:
    values = without_line(np.asarray(x, dtype)) if method.detrend == "linear" else x
    level = np.mean(values) if method.detrend == "constant" else dtype.type(0)
    tapered = tabulate(len(x), lambda i: dtype.type(values[i] - level) * dtype.type(method.window[i]))
    return half_spectrum(tapered, size, dtype)


@unchecked
def _median_bias(count: int) -> Number:
    """The median of so many exponential variables, over their mean."""
    bias = np.float64(1)
    for k in range(2, count, 2):
        bias += 1 / np.float64(k + 1) - 1 / np.float64(k)
    return bias


def _power(x: Pair) -> tuple[Number]:
    return (x[0] * x[0] + x[1] * x[1],)


def _cross(x: Pair, y: Pair) -> tuple[Number, Number]:
    return x[0] * y[0] + x[1] * y[1], x[0] * y[1] - x[1] * y[0]


@implements("scipy.signal.welch")
def welch(x: Any, *args: Any, axis: Any = -1, **keywords: Any) -> tuple[Vector, Vector]:
    x = np.asarray(x)
    frequencies, method = _method(length_along(x, axis), *_before_axis(args, 8), **keywords)
    count, dtype = len(frequencies), _spectrum_type(x.dtype)
    return frequencies, map_along(
        lambda it: _averages((it,), method, _power, count)[0], x, axis, dtype, count
    )


def _before_axis(args: tuple[Any, ...], most: int) -> tuple[Any, ...]:
    if len(args) > most:
        unsupported("a spectrum's `axis` by position", "give it by name")
    return args


@implements("scipy.signal.periodogram")
def periodogram(
    x: Any,
    fs: Number = 1.0,
    window: Any = "boxcar",
    nfft: Any = None,
    detrend: Any = "constant",
    return_onesided: Any = True,
    scaling: Any = "density",
    axis: Any = -1,
) -> tuple[Vector, Vector]:
    x = np.asarray(x)
    n = length_along(x, axis)
    length = n if nfft is None else primitive("max", primitive("min", n, operator.index(nfft)), 0)
    used, window = section(x, checked_axis(axis, x.ndim), 0, length), "boxcar" if window is None else window
    return welch(used, fs, window, length, 0, nfft, detrend, return_onesided, scaling, axis=axis)


def _two_signals(x: Any, y: Any, axis: Any) -> tuple[Vector, Vector]:
    x, y = np.asarray(x), np.asarray(y)
    if x.ndim != 1 or y.ndim != 1 or length_along(x, axis) != len(y):
        unsupported("a cross spectrum of other than two 1-D arrays of one length")
    return x, y


@implements("scipy.signal.csd", kinds=Kind.ARITHMETIC)
def csd(x: Any, y: Any, *args: Any, axis: Any = -1, **keywords: Any) -> tuple[Vector, Vector]:
    x, y = _two_signals(x, y, axis)
    frequencies, method = _method(len(x), *_before_axis(args, 8), **keywords)
    if is_complex(x.dtype) or is_complex(y.dtype) or not method.is_onesided:
        unsupported("a cross spectrum on both sides")
    real, imag = _averages((x, y), method, _cross, len(frequencies))
    return frequencies, real + 1j * imag


@implements("scipy.signal.coherence")
def coherence(
    x: Any,
    y: Any,
    fs: Number = 1.0,
    window: Any = "hann",
    nperseg: Any = None,
    noverlap: Any = None,
    nfft: Any = None,
    detrend: Any = "constant",
    axis: Any = -1,
) -> tuple[Vector, Vector]:
    x, y = _two_signals(x, y, axis)
    frequencies, method = _method(len(x), fs, window, nperseg, noverlap, nfft, detrend)
    real, imag, of_x, of_y = _averages(
        (x, y), method, lambda a, b: _cross(a, b) + _power(a) + _power(b), len(frequencies)
    )
    for power in (of_x, of_y):
        if power.min() <= power.max() * np.square(64 * np.finfo(power.dtype).eps):
            unsupported("a coherence where a signal has no power but rounding errors")
    return frequencies, (real * real + imag * imag) / of_x / of_y
