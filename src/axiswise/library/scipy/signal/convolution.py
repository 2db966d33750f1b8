"""Convolution and correlation in one dimension, directly or by FFTs, and the analytic signal."""

import operator
from functools import partial
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Vector, primitive, rarely, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.along import map_along
from axiswise.library.complex.parts import from_parts
from axiswise.library.convolution import correlate_into
from axiswise.library.fourier.arguments import (
    checked_length,
    complex_type,
    is_moderate,
    length_along,
    real_type,
    refuse_values,
)
from axiswise.library.fourier.frequencies import smooth_length
from axiswise.library.fourier.pairs import load, store, times
from axiswise.library.fourier.real import copy_padded, real_step, real_transform
from axiswise.library.tables import with_common_length
from axiswise.types import Kind, is_bool, is_complex, is_float, is_half

_MOST_DIRECT_TAPS = 512
# With fewer products, SciPy never chooses FFTs. The second is for mode "same" with the longer array second.
_SURELY_DIRECT, _SURELY_DIRECT_IF_SWAPPED = 1 << 22, 1 << 9


def _operands(in1: Any, in2: Any) -> tuple[Vector, Vector]:
    a, b = np.asarray(in1), np.asarray(in2)
    if a.ndim != 1 or b.ndim != 1 or len(a) == 0 or len(b) == 0:
        unsupported("a convolution of other than 1-D arrays with something in them")
    return a, b


def _span(n: int, m: int, mode: str) -> tuple[int, int]:
    """The start and the length of what `mode` keeps of a full convolution."""
    if mode == "full":
        return 0, primitive("max", n + m - 1, 0)
    if mode == "same":
        return (m - 1) >> 1, n
    if mode != "valid":
        raise ValueError
    return primitive("min", n, m) - 1, primitive("max", n - m, m - n) + 1


@implements("scipy.signal.convolve")
def convolve(in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> Vector:
    a, b = _operands(in1, in2)
    dtype, n, m = np.result_type(a, b), len(a), len(b)
    if is_bool(dtype) or is_half(dtype) or method not in ("auto", "direct", "fft"):
        unsupported("a convolution of bools or 16-bit floats, or by this method")
    if (
        method == "auto"
        and is_float(dtype)
        and rarely("a long convolution", primitive("min", n, m) > _MOST_DIRECT_TAPS)
    ):
        method = "fft"
    if method == "fft":
        if not (is_float(dtype) and np.all(np.isfinite(a)) and np.all(np.isfinite(b))):
            unsupported("a convolution by FFTs of integers, NaN or infinity")
        return np.asarray(fftconvolve(a, b, mode), dtype)
    start, count = _span(n, m, mode)
    out = np.empty(count, dtype)
    correlate_into(out, np.asarray(a, dtype), np.asarray(b, dtype)[::-1], start - (m - 1))
    # SciPy's FFTs would spread a NaN, and would not wrap as narrow integers do.
    is_swapped = mode == "same" and m > n
    may_differ = method == "auto" and n * m >= (_SURELY_DIRECT_IF_SWAPPED if is_swapped else _SURELY_DIRECT)
    if may_differ and not (np.all(np.isfinite(out)) if is_float(dtype) else dtype.itemsize == 8):
        unsupported("a long convolution of NaN, infinity or narrow integers", 'pass method="direct"')
    # Its direct method pads the first array to the second's length, and multiplies by those zeros too.
    if is_swapped and is_float(dtype) and not (np.all(np.isfinite(a)) and np.all(np.isfinite(b))):
        unsupported('a convolution of NaN or infinity in mode "same", with the longer array second')
    return out


@implements("scipy.signal.correlate")
def correlate(in1: Any, in2: Any, mode: str = "full", method: str = "auto") -> Vector:
    a, b = _operands(in1, in2)
    return convolve(a, b[::-1], mode, method)


@implements("scipy.signal.correlation_lags")
def correlation_lags(in1_len: Any, in2_len: Any, mode: str = "full") -> Vector:
    n, m = operator.index(in1_len), operator.index(in2_len)
    if n < 1 or m < 1 or mode not in ("full", "same", "valid"):
        unsupported("the lags of an empty array, or in this mode")
    start, count = _span(n, m, mode)
    return np.arange(count) + ((n + m - 1) // 2 - n // 2 if mode == "same" else start) - (m - 1)


@implements("scipy.signal.fftconvolve")
def fftconvolve(in1: Any, in2: Any, mode: str = "full") -> Vector:
    a, b = _operands(in1, in2)
    start, count = _span(len(a), len(b), mode)
    out = np.empty(count, np.result_type(real_type(a.dtype), real_type(b.dtype)))
    if out.dtype != np.result_type(a, b) and primitive("min", len(a), len(b)) == 1:
        unsupported("`fftconvolve` of integers and a single value")
    with_common_length(
        2 * smooth_length((len(a) + len(b)) >> 1, 5), lambda n: _by_spectra(out, a, b, start, n)
    )
    if not np.all(is_moderate(out)):  # One NaN reaches every output.
        has_nan = np.any(a != a) or np.any(b != b)
        if not has_nan or primitive("min", len(a), len(b)) == 1:
            refuse_values()
    return out


@unchecked
def _by_spectra(out: Vector, a: Vector, b: Vector, start: int, n: int) -> None:
    """For an even n. The rounds transform `a`, `b`, and the conjugate of their product."""
    product, count, scale = np.empty(n + 2, out.dtype), (n >> 1) + 1, out.dtype.type(1 / n)

    def fill(turn: int, work: Vector) -> None:
        if turn == 0:
            copy_padded(a, n, work, 1)
        elif turn == 1:
            copy_padded(b, n, work, 1)
        else:
            for k in range(count):
                store(work, k, product[2 * k], -product[2 * k + 1])

    for turn in range(3):
        result = real_transform(n, out.dtype, partial(fill, turn), is_hermitian=turn == 2)
        if turn < 2:
            for k in range(count):
                store(product, k, *(times(load(result, k), load(product, k)) if turn else load(result, k)))
        else:
            for i in range(len(out)):
                out[i] = result[start + i] * scale


@implements("scipy.signal.hilbert", kinds=Kind.ARITHMETIC)
def hilbert(x: Any, N: Any = None, axis: Any = -1) -> Vector:
    x = np.asarray(x)
    if is_complex(x.dtype):
        raise ValueError
    n = checked_length(N, length_along(x, axis))

    def of_fiber(fiber: Vector) -> Vector:
        out = np.empty(n, complex_type(x.dtype))
        with_common_length(n, lambda n: _analytic(out, fiber, n))
        return out

    return map_along(of_fiber, x, axis, complex_type(x.dtype), n)


@unchecked
def _analytic(out: Vector, x: Vector, n: int) -> None:
    """The real part is `x`. The imaginary part has its spectrum, turned back by a quarter."""
    dtype, count = real_type(x.dtype), (n >> 1) + 1
    turned, scale = np.empty(2 * count, dtype), dtype.type(1 / n)

    def fill(is_back: bool, work: Vector) -> None:
        if is_back:
            for i in range(2 * count):
                work[i] = turned[i]
        else:
            copy_padded(x, n, work, real_step(n))

    for turn in range(2):
        result = real_transform(n, dtype, partial(fill, turn == 1), is_hermitian=turn == 1)
        if turn == 0:
            for k in range(count):
                store(turned, k, result[2 * k + 1], result[2 * k])
        else:
            for i in range(n):
                out[i] = from_parts(
                    dtype.type(x[i]) if i < len(x) else dtype.type(0), result[i * real_step(n)] * scale
                )
    if not np.all(is_moderate((abs(out.real) + abs(out.imag)) * n)):
        if n < 3 or not np.any(x[:n] != x[:n]):
            refuse_values()
        out[:] = complex(np.nan, np.nan)
