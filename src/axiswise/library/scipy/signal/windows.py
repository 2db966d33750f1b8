"""Windows. The common ones may have a fiber's length, and SciPy makes any other once a call."""

from typing import Any

import numpy as np

from axiswise.frontend.precomputing import is_precomputable, precomputed, precomputes
from axiswise.frontend.primitives import Number, Vector, select, unsupported
from axiswise.frontend.registry import implements, static
from axiswise.library.arguments import as_integer
from axiswise.library.scipy import real
from axiswise.library.windows import kaiser_taper, taper

_OTHERS = """
    barthann bohman chebwin dpss exponential general_cosine general_gaussian general_hamming lanczos parzen
    taylor
"""
precomputes(*(f"scipy.signal.windows.{name}" for name in _OTHERS.split()))


def _length(M: Any) -> int:
    if as_integer(M) < 0:
        raise ValueError
    return as_integer(M)


def _cosine_sum(weights: tuple[float, ...], M: Any, sym: Any) -> Vector:
    def shape(n: Number, last: Number) -> Number:
        """The cosines of multiples come from Chebyshev's recurrence."""
        total, before = np.float64(weights[0]), np.float64(1)
        first = cosine = np.cos(np.pi * n / last) if len(weights) > 1 else before
        for weight in weights[1:]:
            total += weight * cosine
            before, cosine = cosine, 2 * first * cosine - before
        return total

    return taper(_length(M), shape, is_periodic=not sym)


@implements("scipy.signal.windows.boxcar")
def boxcar(M: Any, sym: Any = True) -> Vector:
    return _cosine_sum((1.0,), M, sym)


@implements("scipy.signal.windows.hann")
def hann(M: Any, sym: Any = True) -> Vector:
    return _cosine_sum((0.5, 0.5), M, sym)


@implements("scipy.signal.windows.hamming")
def hamming(M: Any, sym: Any = True) -> Vector:
    return _cosine_sum((0.54, 0.46), M, sym)


@implements("scipy.signal.windows.blackman")
def blackman(M: Any, sym: Any = True) -> Vector:
    return _cosine_sum((0.42, 0.5, 0.08), M, sym)


@implements("scipy.signal.windows.blackmanharris")
def blackmanharris(M: Any, sym: Any = True) -> Vector:
    return _cosine_sum((0.35875, 0.48829, 0.14128, 0.01168), M, sym)


@implements("scipy.signal.windows.nuttall")
def nuttall(M: Any, sym: Any = True) -> Vector:
    return _cosine_sum((0.3635819, 0.4891775, 0.1365995, 0.0106411), M, sym)


@implements("scipy.signal.windows.flattop")
def flattop(M: Any, sym: Any = True) -> Vector:
    return _cosine_sum((0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368), M, sym)


@implements("scipy.signal.windows.bartlett")
def bartlett(M: Any, sym: Any = True) -> Vector:
    return taper(_length(M), lambda n, last: 1 - abs(n) / last, is_periodic=not sym)


@implements("scipy.signal.windows.triang")
def triang(M: Any, sym: Any = True) -> Vector:
    return taper(_length(M), lambda n, last: 1 - abs(n) / (last + 2 - (int(last) & 1)), is_periodic=not sym)


@implements("scipy.signal.windows.cosine")
def cosine(M: Any, sym: Any = True) -> Vector:
    return taper(_length(M), lambda n, last: np.cos(np.pi / 2 * n / (last + 1)), is_periodic=not sym)


@implements("scipy.signal.windows.gaussian")
def gaussian(M: Any, std: Number, sym: Any = True) -> Vector:
    spread = np.float64(2 * std * std)
    return taper(_length(M), lambda n, _, spread: np.exp(-(n * n / 4) / spread), spread, is_periodic=not sym)


@implements("scipy.signal.windows.kaiser")
def kaiser(M: Any, beta: Number, sym: Any = True) -> Vector:
    return kaiser_taper(_length(M), beta, not sym)


@implements("scipy.signal.windows.tukey")
def tukey(M: Any, alpha: Number = 0.5, sym: Any = True) -> Vector:
    def shape(n: Number, last: Number, share: Number) -> Number:
        way_up = (last - abs(n)) / (last * select(share > 1, 1.0, share))
        return select((share <= 0) | (way_up >= 1), 1.0, 0.5 - 0.5 * np.cos(np.pi * way_up))

    if alpha != alpha:
        unsupported("a Tukey window whose `alpha` is NaN")
    return taper(_length(M), shape, np.float64(alpha), is_periodic=not sym)


_BY_PARAMETER_COUNT = {
    0: (boxcar, hann, hamming, blackman, blackmanharris, nuttall, flattop, bartlett, triang, cosine, tukey),
    1: (gaussian, kaiser, tukey),
}


@static
def _maker(name: Any, parameter_count: int) -> Any:
    return next((it for it in _BY_PARAMETER_COUNT.get(parameter_count, ()) if it.__name__ == name), None)


def is_common(window: Any) -> bool:
    """Whether the kernel itself makes this window."""
    name, *parameters = window if isinstance(window, tuple) else (window,)
    return isinstance(name, str) and _maker(name, len(parameters)) is not None


@implements("scipy.signal.get_window")
def get_window(window: Any, Nx: Any, fftbins: Any = True) -> Vector:
    if not is_common(window):
        if not is_precomputable(window, Nx, fftbins):
            unsupported("this window at a length that follows from a fiber's", "make it outside the function")
        return precomputed(real.signal.get_window, window, Nx, fftbins).copy()
    if Nx < 1 or not isinstance(fftbins, bool):
        unsupported("an empty window, or `fftbins` that is no bool")
    name, *parameters = window if isinstance(window, tuple) else (window,)
    return _maker(name, len(parameters))(Nx, *parameters, sym=not fftbins)
