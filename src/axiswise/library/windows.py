"""Tapering windows."""

from collections.abc import Callable

import numpy as np

from axiswise.frontend.primitives import Number, Vector, primitive, select, tabulate, unsupported
from axiswise.frontend.registry import implements
from axiswise.library.creation import checked_shape


def _window(length: Number, shape: Callable[[Number, Number], Number]) -> Vector:
    """`shape` gets an offset from the middle, and the offset of the last point."""
    if np.asarray(length).dtype.kind not in "iu":
        unsupported("a window whose length is not an integer")
    last = np.float64(length) - 1
    count = checked_shape(primitive("max", int(length), 0))
    return tabulate(count, lambda i: select(last == 0, 1.0, shape(2 * np.float64(i) - last, last)))


@implements(np.hanning)
def hanning(M: int) -> Vector:
    return _window(M, lambda n, last: 0.5 + 0.5 * np.cos(np.pi * n / last))


@implements(np.hamming)
def hamming(M: int) -> Vector:
    return _window(M, lambda n, last: 0.54 + 0.46 * np.cos(np.pi * n / last))


@implements(np.blackman)
def blackman(M: int) -> Vector:
    return _window(
        M, lambda n, last: 0.42 + 0.5 * np.cos(np.pi * n / last) + 0.08 * np.cos(2 * np.pi * n / last)
    )


@implements(np.bartlett)
def bartlett(M: int) -> Vector:
    return _window(M, lambda n, last: 1 - abs(n) / last)
