"""Sliding sums of products.

An output adds its products in the order of the taps, a block at a time, so a long kernel loses no more
accuracy than in NumPy. Taps that hang over an end are skipped, since padding would turn inf into NaN.
"""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, primitive, rarely, side_by_side, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.products import accumulator_type
from axiswise.types import Kind

_TAPS_IN_BLOCK = 64
_OUTPUTS_IN_FLIGHT = 4  # Enough independent sums to hide an addition's latency.
_OUTPUTS_IN_STRIP = 512  # Their partial sums stay in the first-level cache.


@implements(np.convolve, kinds=Kind.ARITHMETIC)
def convolve(a: Any, v: Any, mode: str = "full") -> Vector:
    return _slide(np.convolve, np.atleast_1d(a), np.atleast_1d(v), mode)


@implements(np.correlate, kinds=Kind.ARITHMETIC)
def correlate(a: Any, v: Any, mode: str = "valid") -> Vector:
    return _slide(np.correlate, np.asarray(a), np.asarray(v).conj(), mode)


@unchecked
def _slide(function: Any, a: Vector, v: Vector, mode: str) -> Vector:
    if a.ndim != 1 or v.ndim != 1 or mode not in ("full", "same", "valid"):
        unsupported("a convolution of other than 1-D arrays, or in another mode than full, same or valid")
    short, long = primitive("min", len(a), len(v)), primitive("max", len(a), len(v))
    if short == 0:
        raise ValueError
    count = long + short - 1 if mode == "full" else long if mode == "same" else long - short + 1
    overhang = short - 1 if mode == "full" else short >> 1 if mode == "same" else 0
    dtype = np.result_type(a, v)
    out = np.empty(primitive("max", count, 0), accumulator_type(dtype))
    first, second = np.asarray(a, out.dtype), np.asarray(v, out.dtype)
    if not rarely("a kernel longer than its signal", len(v) > len(a)):
        correlate_into(out, first, second[::-1] if function is np.convolve else second, -overhang)
    elif function is np.convolve:
        correlate_into(out, second, first[::-1], -overhang)
    else:
        correlate_into(out[::-1], second, first, -overhang)
    return np.asarray(out, dtype)


@unchecked
def correlate_into(out: Vector, signal: Vector, taps: Vector, shift: int) -> None:
    """`out[i]` becomes the sum of `signal[shift + i + j] * taps[j]`."""
    for start in range(0, len(taps), _TAPS_IN_BLOCK):
        stop = primitive("min", start + _TAPS_IN_BLOCK, len(taps))
        if side_by_side():
            _by_outputs(out, signal, taps, shift, start, stop)
        else:
            _by_taps(out, signal, taps, shift, start, stop)


@unchecked
def _deposit(out: Vector, i: int, total: Number, start: int) -> None:
    out[i] = out[i] + total if start else total


@unchecked
def _by_outputs(out: Vector, signal: Vector, taps: Vector, shift: int, start: int, stop: int) -> None:
    """Sums stay in registers. Only outputs near an end work out which taps they have."""
    zero = out.dtype.type(0)
    inner_start = primitive("max", -shift - start, 0)
    inner_stop = primitive("min", len(signal) - shift - stop + 1, len(out))
    groups = primitive("quot", primitive("max", inner_stop - inner_start, 0), _OUTPUTS_IN_FLIGHT)
    _near_end(out, range(primitive("min", inner_start, len(out))), signal, taps, shift, start, stop)
    for group in range(groups):
        i = inner_start + group * _OUTPUTS_IN_FLIGHT
        totals = [zero] * _OUTPUTS_IN_FLIGHT
        for j in range(start, stop):
            totals = [total + signal[shift + i + j + k] * taps[j] for k, total in enumerate(totals)]
        for k, total in enumerate(totals):
            _deposit(out, i + k, total, start)
    rest = range(inner_start + groups * _OUTPUTS_IN_FLIGHT, len(out))
    _near_end(out, rest, signal, taps, shift, start, stop)


@unchecked
def _near_end(
    out: Vector, outputs: range, signal: Vector, taps: Vector, shift: int, start: int, stop: int
) -> None:
    for i in outputs:
        total = out.dtype.type(0)
        for j in range(primitive("max", start, -shift - i), primitive("min", stop, len(signal) - shift - i)):
            total += signal[shift + i + j] * taps[j]
        _deposit(out, i, total, start)


@unchecked
def _by_taps(out: Vector, signal: Vector, taps: Vector, shift: int, start: int, stop: int) -> None:
    """The innermost loop runs over neighbouring outputs, so it vectorises along one fiber."""
    totals = np.empty(_OUTPUTS_IN_STRIP, out.dtype)
    for first in range(0, len(out), _OUTPUTS_IN_STRIP):
        count = primitive("min", len(out) - first, _OUTPUTS_IN_STRIP)
        for k in range(count):
            totals[k] = 0
        for j in range(start, stop):
            tap, offset = taps[j], shift + first + j
            for k in range(primitive("max", -offset, 0), primitive("min", count, len(signal) - offset)):
                totals[k] += signal[offset + k] * tap
        for k in range(count):
            _deposit(out, first + k, totals[k], start)
