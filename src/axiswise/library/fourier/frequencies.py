"""The frequencies of a transform's outputs, their order, and the lengths that are quick to transform."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, pinned, primitive, select, tabulate, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.along import checked_axis
from axiswise.library.arguments import counting
from axiswise.library.creation import checked_shape
from axiswise.types import Kind


def _spacing(n: Any, d: Number) -> Number:
    if not (isinstance(n, (int, np.integer)) and np.isscalar(d)) or n < 1:
        unsupported("frequencies for other than a positive integer and one spacing")
    return np.float64(1.0 / (n * d))


@implements(np.fft.fftfreq)
def fftfreq(n: Any, d: Number = 1.0) -> Vector:
    spacing, (count,) = _spacing(n, d), checked_shape(n)
    return tabulate(count, lambda k: select(2 * k < count, k, k - count) * spacing)


@implements(np.fft.rfftfreq)
def rfftfreq(n: Any, d: Number = 1.0) -> Vector:
    spacing = _spacing(n, d)
    return tabulate(checked_shape(int(n) // 2 + 1), lambda k: k * spacing)


@implements(np.fft.fftshift, kinds=Kind.NUMBER)
def fftshift(x: Any, axes: Any = None) -> Vector:
    return _rolled_by_half(np.asarray(x), axes, 1)


@implements(np.fft.ifftshift, kinds=Kind.NUMBER)
def ifftshift(x: Any, axes: Any = None) -> Vector:
    return _rolled_by_half(np.asarray(x), axes, -1)


def _rolled_by_half(x: Vector, axes: Any, direction: int) -> Vector:
    chosen: Any = (
        counting(x.ndim) if axes is None else (axes,) if np.isscalar(axes) else pinned(axes, "an axis")
    )
    if len(chosen) == 0:
        unsupported("a shift along no axis")
    for axis in chosen:
        x = np.roll(x, direction * (x.shape[checked_axis(axis, x.ndim)] // 2), axis)
    return x


@unchecked
def smooth_length(least: int, largest_prime: int) -> int:
    """The first number from `least` up with no larger prime factor. Such numbers lie a few percent apart."""
    length = least
    while length > 1:
        rest = primitive("quot", length, length & -length)
        for factor in range(3, largest_prime + 1, 2):
            while primitive("rem", rest, factor) == 0:
                rest = primitive("quot", rest, factor)
        if rest == 1:
            break
        length += 1
    return length
