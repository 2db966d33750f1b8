"""Recursive filters in transposed direct form II. They round as SciPy's do, since feedback amplifies that."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend.precomputing import is_precomputable, precomputed
from axiswise.frontend.primitives import Number, Vector, primitive, select, tabulate, unsupported
from axiswise.frontend.registry import implements, static, unchecked
from axiswise.library.along import checked_axis, map_along
from axiswise.library.convolution import correlate_into
from axiswise.library.scipy import real
from axiswise.library.views import section

_LEAST_GAIN = 2.0**-12  # Of the denominator at zero frequency, beside its terms. Below it digits are lost.


@static
def _filter_type(*dtypes: Any) -> Any:
    if (dtype := np.result_type(*dtypes)).char not in "fd":
        raise Unsupported(f"a filter in {dtype}", "give it coefficients of float32 or float64")
    return dtype


def _coefficients(values: Any) -> Vector:
    row = np.atleast_1d(values)
    if row.ndim != 1 or len(row) == 0:
        unsupported("coefficients that are not one row of numbers")
    return row


def _initial_state(zi: Any, shape: tuple[int, ...], x: Vector, axis: Any, dtype: Any) -> Vector:
    checked_axis(axis, x.ndim)
    if x.ndim != 1 or np.ndim(zi) != len(shape) or np.shape(zi) != shape:
        unsupported("a `zi` of another shape than the filter's state, or beside a 2-D signal")
    return np.array(zi, dtype)


@implements("scipy.signal.lfilter")
def lfilter(b: Any, a: Any, x: Any, axis: Any = -1, zi: Any = None) -> Any:
    b, a, x = _coefficients(b), _coefficients(a), np.asarray(x)
    dtype = _filter_type(b.dtype, a.dtype, x.dtype, b.dtype if zi is None else np.asarray(zi).dtype)
    order = primitive("max", len(a), len(b)) - 1
    if zi is None:
        return map_along(lambda fiber: _filtered(b, a, fiber, np.zeros(order, dtype)), x, axis, dtype)
    state = _initial_state(zi, (order,), x, axis, dtype)
    return _filtered(b, a, x, state), state


@unchecked
def _filtered(b: Vector, a: Vector, x: Vector, state: Vector) -> Vector:
    """Also advances the `state`. Without feedback it is a convolution, through which a NaN soon passes."""
    dtype, n, order = state.dtype, len(x), len(state)
    lead, out = dtype.type(a[0]), np.empty(n + order, dtype)
    if lead == 0 or n == 0:
        unsupported("a filter whose denominator starts with 0, or on an empty signal")
    forward, back, delays = np.zeros(order + 1, dtype), np.zeros(order + 1, dtype), np.empty(order + 1, dtype)
    for k in range(order + 1):
        forward[k] = (dtype.type(b[k]) if k < len(b) else dtype.type(0)) / lead
        back[k] = (dtype.type(a[k]) if k < len(a) else dtype.type(0)) / lead
        delays[k] = state[k] if k < order else dtype.type(-0.0)  # Adding that changes nothing.
    if len(a) == 1:
        correlate_into(out, np.asarray(x, dtype), forward[::-1], -order)
        for k in range(order):
            out[k] += delays[k]
    else:
        head = delays[0]
        for i in range(n):
            value = dtype.type(x[i])
            out[i] = result = head + forward[0] * value
            head = delays[1] + value * forward[1] - result * back[1]
            for k in range(1, order):
                delays[k] = delays[k + 1] + value * forward[k + 1] - result * back[k + 1]
        for k in range(order):
            out[n + k] = select(k == 0, head, delays[k])
    for k in range(order):
        state[k] = out[n + k]
    return tabulate(n, lambda i: out[i])


@implements("scipy.signal.lfilter_zi")
def lfilter_zi(b: Any, a: Any) -> Vector:
    """The state in which a constant 1 leaves the filter."""
    if is_precomputable(b, a):
        return precomputed(real.signal.lfilter_zi, b, a).copy()
    b, a = _coefficients(b), _coefficients(a)
    size, dtype = primitive("max", len(a), len(b)), _filter_type(b.dtype, a.dtype)
    if dtype != np.float64 or size < 2 or a[0] == 0 or not abs(a.sum()) > _LEAST_GAIN * abs(a).sum():
        unsupported("the steady state of this filter", "make its coefficients outside the function")
    terms = np.zeros(size)
    terms[: len(b)] = b
    terms[: len(a)] -= b.sum() / a.sum() * a
    return np.cumsum(terms[:0:-1] / a[0])[::-1]


def _sections(sos: Any) -> Vector:
    rows = np.atleast_2d(sos)
    if rows.ndim != 2 or rows.shape[1] != 6 or not np.all(rows[:, 3] == 1):
        raise ValueError
    return rows


@implements("scipy.signal.sosfilt")
def sosfilt(sos: Any, x: Any, axis: Any = -1, zi: Any = None) -> Any:
    sos, x = _sections(sos), np.asarray(x)
    dtype = _filter_type(sos.dtype, x.dtype, sos.dtype if zi is None else np.asarray(zi).dtype)
    if x.size == 0:
        unsupported("a filter on an empty signal")
    if zi is None:
        return map_along(
            lambda it: _cascade(sos, it.astype(dtype), np.zeros((len(sos), 2), dtype)), x, axis, dtype
        )
    state = _initial_state(zi, (len(sos), 2), x, axis, dtype)
    return _cascade(sos, x.astype(dtype), state), state


@unchecked
def _cascade(sos: Vector, x: Vector, state: Vector) -> Vector:
    """Filters `x` in place, through two sections at a time, so that one hides the other's latency."""
    for first in range(0, len(sos), 2):
        second = primitive("min", first + 1, len(sos) - 1)
        one, two = _weights(sos[first], x.dtype), _weights(sos[second], x.dtype)
        p, q, r, s = state[first, 0], state[first, 1], state[second, 0], state[second, 1]
        for i in range(len(x)):
            middle, p, q = _biquad(one, x[i], p, q)
            last, r, s = _biquad(two, middle, r, s)
            x[i] = select(second > first, last, middle)
        state[second, 0], state[second, 1], state[first, 0], state[first, 1] = r, s, p, q
    return x


@unchecked
def _weights(row: Vector, dtype: Any) -> list[Number]:
    return [dtype.type(row[k]) for k in (0, 1, 2, 4, 5)]


def _biquad(weights: list[Number], value: Number, near: Number, far: Number) -> tuple[Number, Number, Number]:
    b0, b1, b2, a1, a2 = weights
    result = b0 * value + near
    return result, b1 * value - a1 * result + far, b2 * value - a2 * result


@implements("scipy.signal.filtfilt")
def filtfilt(
    b: Any, a: Any, x: Any, axis: Any = -1, padtype: Any = "odd", padlen: Any = None, method: Any = "pad"
) -> Vector:
    if method != "pad":
        unsupported("`filtfilt` by another method than padding")
    steady = lfilter_zi(b, a)
    b, a, x = _coefficients(b), _coefficients(a), np.asarray(x)
    dtype, taps = _filter_type(b.dtype, a.dtype, x.dtype, steady.dtype), primitive("max", len(a), len(b))
    if len(steady) != taps - 1:
        unsupported("a filter whose denominator starts with 0")

    def both_ways(signal: Vector) -> None:
        for _ in range(2):
            signal[::-1] = _filtered(b, a, signal, np.asarray(steady * signal[0], dtype))

    return map_along(
        lambda fiber: _padded_for(both_ways, fiber, padtype, padlen, taps, dtype), x, axis, dtype
    )


@implements("scipy.signal.sosfiltfilt")
def sosfiltfilt(sos: Any, x: Any, axis: Any = -1, padtype: Any = "odd", padlen: Any = None) -> Vector:
    rows, x = _sections(sos), np.asarray(x)
    steady, taps = precomputed(_steady_sections, sos)
    dtype = _filter_type(rows.dtype, x.dtype, steady.dtype)

    def both_ways(signal: Vector) -> None:
        for way in (signal, signal[::-1]):
            _cascade(rows, way, np.asarray(steady * way[0], dtype))

    return map_along(
        lambda fiber: _padded_for(both_ways, fiber, padtype, padlen, taps, dtype), x, axis, dtype
    )


def _steady_sections(sos: Any) -> tuple[Vector, int]:
    """In Python: the steady state, and the taps that the same filter would have in one piece."""
    rows = np.atleast_2d(sos)
    first_order = min(np.sum(rows[:, 2] == 0), np.sum(rows[:, 5] == 0))
    return real.signal.sosfilt_zi(rows), 2 * len(rows) + 1 - int(first_order)


@unchecked
def _padded_for(
    routine: Callable[[Vector], None], x: Vector, padtype: Any, padlen: Any, taps: int, dtype: Any
) -> Vector:
    """`x`, after `routine` has changed it together with margins. Those are made in the dtype of `x`."""
    n, edge = len(x), 0 if padtype is None else 3 * taps if padlen is None else operator.index(padlen)
    if padtype not in ("odd", "even", "constant", None) or n <= edge:
        raise ValueError
    if edge < 0:
        unsupported("a negative `padlen`")
    signal = np.empty(n + 2 * edge, dtype)
    for i in range(n):
        signal[edge + i] = x[i]
    for i in range(1, edge + 1):
        for place, end, inner in ((edge - i, x[0], x[i]), (edge + n - 1 + i, x[n - 1], x[n - 1 - i])):
            signal[place] = 2 * end - inner if padtype == "odd" else inner if padtype == "even" else end
    routine(signal)
    return section(signal, 0, edge, n)


@implements("scipy.signal.decimate")
def decimate(
    x: Any, q: Any, n: Any = None, ftype: Any = "iir", axis: Any = -1, zero_phase: Any = True
) -> Vector:
    x, factor = np.asarray(x), operator.index(q)
    if ftype != "iir" or x.dtype != np.float64 or x.ndim != 1:
        unsupported("`decimate` with an FIR filter, or of anything but a 1-D array of float64")
    sos = precomputed(real.signal.cheby1, 8 if n is None else n, 0.05, 0.8 / factor, output="sos")
    return (sosfiltfilt(sos, x, axis) if zero_phase else sosfilt(sos, x, axis))[::factor]
