"""Cosine and sine transforms of types 1 to 4, by FFTs. Types 2 and 3 go by Makhoul's algorithm."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, pinned, select
from axiswise.frontend.registry import unchecked
from axiswise.library.along import map_along
from axiswise.library.fourier.any_length import transformed
from axiswise.library.fourier.arguments import (
    checked_length,
    is_moderate,
    length_along,
    real_type,
    require_adjacent_nans,
    scale_for,
)
from axiswise.library.fourier.pairs import load, roots, store, times
from axiswise.library.fourier.real import copy_padded, real_step, real_transform
from axiswise.library.tables import with_common_length
from axiswise.library.views import section

_ROOT_TWO = math.sqrt(2)


def trigonometric_transform(
    a: Vector, kind: Any, n: Any, axis: Any, norm: Any, orthogonalize: Any, is_sine: bool, is_inverse: bool
) -> Vector:
    """`kind` is the type. An inverse swaps types 2 and 3."""
    kind, dtype = pinned(kind, "a transform's type"), real_type(a.dtype)
    if kind not in (1, 2, 3, 4):
        raise ValueError
    kind = 5 - kind if is_inverse and kind in (2, 3) else kind
    extra = 0 if kind != 1 else 1 if is_sine else -1
    n = checked_length(n, length_along(a, axis), 2 if extra < 0 else 1)
    scale = scale_for(norm, 2 * (n + extra), dtype, is_inverse)
    edge = dtype.type(_ROOT_TWO if (norm == "ortho" if orthogonalize is None else orthogonalize) else 1)

    def of_fiber(x: Vector) -> Vector:
        out = np.empty(n, dtype)
        with_common_length(n, lambda n: _transform_into(section(out, 0, 0, n), x, kind, is_sine, edge, scale))
        return out

    return map_along(of_fiber, a, axis, dtype, n)


@unchecked
def _transform_into(out: Vector, x: Vector, kind: int, is_sine: bool, edge: Number, scale: Number) -> None:
    """But for type 1, a sine transform is the cosine's with one side reversed and the other alternating."""
    n = len(out)
    values = np.empty(n, out.dtype)
    copy_padded(x, n, values, 1)
    if kind == 1:
        _first(out, values, is_sine, edge)
    elif kind == 2:
        if is_sine:
            _alternate(values)
        _second(out[::-1] if is_sine else out, values, edge)
    else:
        routine: Callable[..., None] = _third if kind == 3 else _fourth
        routine(out, values[::-1] if is_sine else values, edge)
        if is_sine:
            _alternate(out)
    are_moderate = True
    for k in range(n):
        are_moderate &= bool(is_moderate(out[k]))
        out[k] *= scale
    if not are_moderate:
        require_adjacent_nans(x, n)


@unchecked
def _alternate(x: Vector) -> None:
    for i in range(1, len(x), 2):
        x[i] = -x[i]


@unchecked
def _first(out: Vector, x: Vector, is_sine: bool, edge: Number) -> None:
    """The FFT of `x` and its mirror image, which for the sine is negated and has zeros in between."""
    n, gap = len(x), int(is_sine)
    half = n + 1 if is_sine else n - 1

    def fill(work: Vector) -> None:
        for i in range(n):
            work[2 * half - i - gap] = -x[i] if is_sine else x[i]
            work[i + gap] = x[i]
        work[0], work[half] = (0, 0) if is_sine else (x[0] * edge, x[n - 1] * edge)

    pairs = real_transform(2 * half, x.dtype, fill)
    for k in range(n):
        out[k] = -pairs[2 * k + 3] if is_sine else pairs[2 * k]
    if not is_sine:
        out[0] /= edge
        out[n - 1] /= edge


@unchecked
def _folded(i: int, n: int) -> Any:
    """The even places come first, and then the odd ones backward."""
    return select(i & 1, n - 1 - (i >> 1), i >> 1)


@unchecked
def _second(out: Vector, x: Vector, edge: Number) -> None:
    n = len(x)

    def fill(work: Vector) -> None:
        for i in range(n):
            work[_folded(i, n) * real_step(n)] = x[i]

    pairs, twiddles = real_transform(n, x.dtype, fill), roots(4 * n, (n >> 1) + 1, x.dtype)
    out[0] = 2 * pairs[0] / edge
    for k in range(1, (n >> 1) + 1):
        real, imag = times(load(pairs, k), load(twiddles, k))
        out[n - k], out[k] = -2 * imag, 2 * real


@unchecked
def _third(out: Vector, x: Vector, edge: Number) -> None:
    n = len(x)
    twiddles = roots(4 * n, (n >> 1) + 1, x.dtype)

    def fill(work: Vector) -> None:
        work[0] = x[0] * edge
        for k in range(1, (n >> 1) + 1):
            store(work, k, *times((x[k], x[n - k]), load(twiddles, k)))

    values = real_transform(n, x.dtype, fill, is_hermitian=True)
    for i in range(n):
        out[i] = values[_folded(i, n) * real_step(n)]


@unchecked
def _fourth(out: Vector, x: Vector, _: Number) -> None:
    """From a complex FFT of twice the length."""
    n = len(x)
    twiddles = roots(8 * n, 2 * n, x.dtype)

    def fill(work: Vector) -> None:
        for i in range(n):
            c, s = load(twiddles, 2 * i)
            store(work, i, x[i] * c, x[i] * s)
            store(work, n + i, 0, 0)

    pairs = transformed(2 * n, x.dtype, fill)
    for k in range(n):
        out[k] = 2 * times(load(pairs, k), load(twiddles, 2 * k + 1))[0]
