"""`scipy.fft` and `scipy.fftpack` in one dimension."""

import operator
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Vector, unsupported
from axiswise.frontend.registry import implements
from axiswise.library.fourier import frequencies, transforms
from axiswise.library.fourier.arguments import check_workers
from axiswise.library.fourier.cosine import trigonometric_transform
from axiswise.library.scipy.inputs import refuse_overwriting
from axiswise.types import Kind

implements("scipy.fft.fftfreq")(frequencies.fftfreq)
implements("scipy.fft.rfftfreq")(frequencies.rfftfreq)
implements("scipy.fft.fftshift", kinds=Kind.NUMBER)(frequencies.fftshift)
implements("scipy.fft.ifftshift", kinds=Kind.NUMBER)(frequencies.ifftshift)


def _fourier(
    transform: Any,
    options: Any,
    /,
    x: Any,
    n: Any = None,
    axis: Any = -1,
    norm: Any = None,
    overwrite_x: Any = False,
    workers: Any = None,
) -> Vector:
    refuse_overwriting(overwrite_x)
    check_workers(workers)
    return transform(np.asarray(x), n, axis, norm, *options)


@implements("scipy.fft.fft", kinds=Kind.ARITHMETIC)
def fft(*args: Any, **keywords: Any) -> Vector:
    return _fourier(transforms.whole_transform, (False, True), *args, **keywords)


@implements("scipy.fft.ifft", kinds=Kind.ARITHMETIC)
def ifft(*args: Any, **keywords: Any) -> Vector:
    return _fourier(transforms.whole_transform, (True, True), *args, **keywords)


@implements("scipy.fft.rfft", kinds=Kind.ARITHMETIC)
def rfft(*args: Any, **keywords: Any) -> Vector:
    return _fourier(transforms.rfft, (), *args, **keywords)


@implements("scipy.fft.irfft", kinds=Kind.ARITHMETIC)
def irfft(*args: Any, **keywords: Any) -> Vector:
    return _fourier(transforms.irfft, (), *args, **keywords)


@implements("scipy.fft.hfft", kinds=Kind.ARITHMETIC)
def hfft(*args: Any, **keywords: Any) -> Vector:
    return _fourier(transforms.hfft, (), *args, **keywords)


@implements("scipy.fft.ihfft", kinds=Kind.ARITHMETIC)
def ihfft(*args: Any, **keywords: Any) -> Vector:
    return _fourier(transforms.half_transform, (True, 0.0), *args, **keywords)


def _trigonometric(
    is_sine: bool,
    is_inverse: bool,
    /,
    x: Any,
    type: Any = 2,
    n: Any = None,
    axis: Any = -1,
    norm: Any = None,
    overwrite_x: Any = False,
    workers: Any = None,
    orthogonalize: Any = None,
) -> Vector:
    refuse_overwriting(overwrite_x)
    check_workers(workers)
    return trigonometric_transform(np.asarray(x), type, n, axis, norm, orthogonalize, is_sine, is_inverse)


@implements("scipy.fft.dct")
def dct(*args: Any, **keywords: Any) -> Vector:
    return _trigonometric(False, False, *args, **keywords)


@implements("scipy.fft.idct")
def idct(*args: Any, **keywords: Any) -> Vector:
    return _trigonometric(False, True, *args, **keywords)


@implements("scipy.fft.dst")
def dst(*args: Any, **keywords: Any) -> Vector:
    return _trigonometric(True, False, *args, **keywords)


@implements("scipy.fft.idst")
def idst(*args: Any, **keywords: Any) -> Vector:
    return _trigonometric(True, True, *args, **keywords)


@implements("scipy.fft.next_fast_len")
def next_fast_len(target: Any, real: Any = False) -> int:
    if not 0 <= operator.index(target) <= 1 << 24:
        unsupported("`next_fast_len` of a negative or a huge number")
    return frequencies.smooth_length(operator.index(target), 5 if real else 11)


@implements("scipy.fftpack.next_fast_len")
def packed_next_fast_len(target: Any) -> int:
    return next_fast_len(target, real=True)


@implements("scipy.fftpack.fft", kinds=Kind.ARITHMETIC)
def packed_fft(x: Any, n: Any = None, axis: Any = -1, overwrite_x: Any = False) -> Vector:
    return fft(x, n, axis, None, overwrite_x)


@implements("scipy.fftpack.ifft", kinds=Kind.ARITHMETIC)
def packed_ifft(x: Any, n: Any = None, axis: Any = -1, overwrite_x: Any = False) -> Vector:
    return ifft(x, n, axis, None, overwrite_x)


def _packed(
    is_sine: bool,
    is_inverse: bool,
    /,
    x: Any,
    type: Any = 2,
    n: Any = None,
    axis: Any = -1,
    norm: Any = None,
    overwrite_x: Any = False,
) -> Vector:
    """Unlike `scipy.fft`'s, its inverses are not scaled by default."""
    if norm not in (None, "ortho"):
        unsupported("this `norm` in `scipy.fftpack`")
    return _trigonometric(
        is_sine, is_inverse, x, type, n, axis, "forward" if is_inverse and not norm else norm, overwrite_x
    )


@implements("scipy.fftpack.dct")
def packed_dct(*args: Any, **keywords: Any) -> Vector:
    return _packed(False, False, *args, **keywords)


@implements("scipy.fftpack.idct")
def packed_idct(*args: Any, **keywords: Any) -> Vector:
    return _packed(False, True, *args, **keywords)


@implements("scipy.fftpack.dst")
def packed_dst(*args: Any, **keywords: Any) -> Vector:
    return _packed(True, False, *args, **keywords)


@implements("scipy.fftpack.idst")
def packed_idst(*args: Any, **keywords: Any) -> Vector:
    return _packed(True, True, *args, **keywords)
