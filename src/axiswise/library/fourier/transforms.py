"""`np.fft`'s transforms in one dimension. An inverse is the same transform on conjugates."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, primitive, select, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.along import map_along
from axiswise.library.complex.parts import from_parts
from axiswise.library.fourier.any_length import transformed
from axiswise.library.fourier.arguments import (
    checked_length,
    complex_type,
    is_moderate,
    length_along,
    real_type,
    refuse_values,
    require_adjacent_nans,
    scale_for,
)
from axiswise.library.fourier.pairs import load, store
from axiswise.library.fourier.real import half_spectrum, real_step, real_transform
from axiswise.library.tables import with_common_length
from axiswise.types import Kind, is_complex


@implements(np.fft.fft, kinds=Kind.ARITHMETIC)
def fft(a: Any, n: Any = None, axis: Any = -1, norm: Any = None) -> Vector:
    return whole_transform(np.asarray(a), n, axis, norm, is_inverse=False, is_scipys=False)


@implements(np.fft.ifft, kinds=Kind.ARITHMETIC)
def ifft(a: Any, n: Any = None, axis: Any = -1, norm: Any = None) -> Vector:
    return whole_transform(np.asarray(a), n, axis, norm, is_inverse=True, is_scipys=False)


@implements(np.fft.rfft, kinds=Kind.ARITHMETIC)
def rfft(a: Any, n: Any = None, axis: Any = -1, norm: Any = None) -> Vector:
    return half_transform(np.asarray(a), n, axis, norm, is_inverse=False, zero=0.0)


@implements(np.fft.ihfft, kinds=Kind.ARITHMETIC)
def ihfft(a: Any, n: Any = None, axis: Any = -1, norm: Any = None) -> Vector:
    return half_transform(np.asarray(a), n, axis, norm, is_inverse=True, zero=-0.0)


@implements(np.fft.irfft, kinds=Kind.ARITHMETIC)
def irfft(a: Any, n: Any = None, axis: Any = -1, norm: Any = None) -> Vector:
    return _hermitian_transform(np.asarray(a), n, axis, norm, is_inverse=True)


@implements(np.fft.hfft, kinds=Kind.ARITHMETIC)
def hfft(a: Any, n: Any = None, axis: Any = -1, norm: Any = None) -> Vector:
    return _hermitian_transform(np.asarray(a), n, axis, norm, is_inverse=False)


def whole_transform(a: Vector, n: Any, axis: Any, norm: Any, is_inverse: bool, is_scipys: bool) -> Vector:
    """NumPy makes real numbers complex first, so a NaN may or may not reach the parts that must be 0."""
    n, sign = checked_length(n, length_along(a, axis)), -1 if is_inverse else 1
    scale = scale_for(norm, n, real_type(a.dtype), is_inverse)

    def of_fiber(x: Vector) -> Vector:
        out = np.empty(n, complex_type(x.dtype))
        if is_complex(x.dtype):
            with_common_length(n, lambda n: _of_complex(out, x, n, scale, sign))
        else:
            with_common_length(n, lambda n: _of_real(out, x, n, scale, sign, is_scipys))
            with_common_length(n, lambda n: _mirror(out, n, -0.0 if is_scipys else 0.0))
        return out

    return map_along(of_fiber, a, axis, complex_type(a.dtype), n)


@unchecked
def half_transform(a: Vector, n: Any, axis: Any, norm: Any, is_inverse: bool, zero: float) -> Vector:
    """`zero` is the imaginary part at either end. Its sign decides whether an angle there is pi or -pi."""
    if is_complex(a.dtype):
        raise TypeError
    n, sign = checked_length(n, length_along(a, axis)), -1 if is_inverse else 1
    scale, count = scale_for(norm, n, real_type(a.dtype), is_inverse), (n >> 1) + 1

    def of_fiber(x: Vector) -> Vector:
        out = np.empty(count, complex_type(x.dtype))
        with_common_length(n, lambda n: _of_real(out, x, n, scale, sign, takes_nan=True))
        _set_ends(out, n, zero)
        return out

    return map_along(of_fiber, a, axis, complex_type(a.dtype), count)


def _hermitian_transform(a: Vector, n: Any, axis: Any, norm: Any, is_inverse: bool) -> Vector:
    if length_along(a, axis) == 0:
        unsupported("a transform of an empty spectrum")
    n, dtype = checked_length(n, 2 * (length_along(a, axis) - 1)), real_type(a.dtype)
    scale = scale_for(norm, n, dtype, is_inverse)

    def of_fiber(x: Vector) -> Vector:
        out = np.empty(n, dtype)
        with_common_length(n, lambda n: _of_hermitian(out, x, n, scale, -1 if is_inverse else 1))
        return out

    return map_along(of_fiber, a, axis, dtype, n)


@unchecked
def _of_real(out: Vector, x: Vector, n: int, scale: Number, sign: int, takes_nan: bool) -> None:
    pairs = half_spectrum(x, n, scale.dtype)
    if not _scale_into(out, pairs, (n >> 1) + 1, scale, sign):
        if not takes_nan:
            refuse_values()
        require_adjacent_nans(x, n)


@unchecked
def _set_ends(out: Vector, n: int, zero: float) -> None:
    for k in (0, select(n & 1, 0, n >> 1)):
        out[k] = from_parts(out[k].real, zero)


@unchecked
def _mirror(out: Vector, n: int, zero: float) -> None:
    _set_ends(out, n, zero)
    for k in range(1, (n + 1) >> 1):
        out[n - k] = from_parts(out[k].real, -out[k].imag)


@unchecked
def _of_complex(out: Vector, x: Vector, n: int, scale: Number, sign: int) -> None:
    pairs = transformed(n, scale.dtype, lambda work: _copy_pairs(x, n, work, sign))
    if not _scale_into(out, pairs, n, scale, sign) and not np.any(
        np.isnan(x[:n].real) & np.isnan(x[:n].imag)
    ):
        refuse_values()


@unchecked
def _of_hermitian(out: Vector, x: Vector, n: int, scale: Number, sign: int) -> None:
    values = real_transform(n, scale.dtype, lambda work: _copy_pairs(x, (n >> 1) + 1, work, sign), True)
    are_moderate = True
    for i in range(n):
        value = values[i * real_step(n)]
        out[i] = value * scale
        are_moderate &= bool(is_moderate(value))
    if not (are_moderate or np.isnan(x[0].real)):  # Every output depends on that one.
        refuse_values()


@unchecked
def _copy_pairs(x: Vector, n: int, work: Vector, sign: int) -> None:
    count = primitive("min", n, len(x))
    for k in range(count):
        value = x[k]
        store(work, k, value.real, sign * value.imag if is_complex(x.dtype) else 0)
    for k in range(count, n):
        store(work, k, 0, 0)


@unchecked
def _scale_into(out: Vector, pairs: Vector, count: int, scale: Number, sign: int) -> bool:
    """Returns whether all are moderate."""
    are_moderate = True
    for k in range(count):
        real, imag = load(pairs, k)
        out[k] = from_parts(real * scale, imag * (sign * scale))
        are_moderate &= bool(is_moderate(abs(real) + abs(imag)))
    return are_moderate
