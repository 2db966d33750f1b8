"""The complex FFT at any length, which must be positive and the same in every lane.

A length with a large prime factor goes by Bluestein's algorithm: since jk = (j² + k² - (k - j)²) / 2, the
transform is a convolution with a chirp, which FFTs of a convenient size compute.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, gang_max, primitive, select, side_by_side
from axiswise.frontend.registry import unchecked
from axiswise.library.fourier.pairs import load, root, store, times
from axiswise.library.fourier.stockham import run_passes
from axiswise.library.order.keys import bit_length, key_type
from axiswise.library.reuse import traced_once
from axiswise.library.tables import empty_table, is_stale, new_stamp
from axiswise.library.views import section

_LARGEST_RADIX = 83  # Beyond it a pass costs more than Bluestein's algorithm.


@unchecked
def transformed(n: int, dtype: Any, fill: Callable[[Vector], None]) -> Vector:
    """The transform of the n pairs that `fill` writes. It may be overwritten, and has one pair to spare."""
    size = traced_once(_working_size, n)
    work = np.empty(select(size == n, 4, 6) * (size + 1), dtype)
    fill(work)
    return section(work, 0, 2 * traced_once(_transform, work, n, size), 2 * n + 2)


@unchecked
def _working_size(n: int) -> Number:
    """n itself, or else 5, 6 or 8 times a power of two with room for the convolution."""
    rest, factor = primitive("quot", n, n & -n), 3
    while (rest > _LARGEST_RADIX) & (factor <= _LARGEST_RADIX):
        if primitive("rem", rest, factor):
            factor += 2
        else:
            rest = primitive("quot", rest, factor)
    shift = bit_length(2 * n - 2) - 3
    units = primitive("shr", 2 * n - 2, shift) + 1
    padded = primitive("shl", select(units == 7, 8, units), shift)
    return primitive("max", n, select(rest > _LARGEST_RADIX, primitive("min", padded, 3 * n), 0))


@unchecked
def _transform(work: Vector, n: int, size: int) -> int:
    """Returns where the result starts. One loop has all three FFTs, so that their code is there only once."""
    is_direct, stamp, second = size == n, new_stamp(), size + 1
    chirp = empty_table(select(is_direct, 0, 2 * n), work.dtype)
    response = empty_table(select(is_direct, 0, 2 * size), work.dtype)
    step = 1 if is_direct or not is_stale(stamp, n) else 0
    while True:
        if step == 0:
            stamp[0] = 0
            _make_chirp(chirp, n, section(work, 0, 4 * second, 2 * size))
        elif step == 1 and not is_direct:
            _multiply(work, 0, chirp)
            for i in range(2 * n, 2 * size):
                work[i] = 0
        start = run_passes(work, size, select(step == 0, 2 * second, 0), second)
        if is_direct:
            return start
        if step == 0:
            for i in range(2 * size):
                response[i] = _of_any_lane(work[2 * start + i] / size)
            stamp[0] = n
        elif step == 1:
            _multiply(work, start, response, before=1, after=-1)  # Conjugates make the next FFT an inverse.
        else:
            _multiply(work, start, chirp, before=-1)
            return 0
        step += 1


@unchecked
def _make_chirp(chirp: Vector, n: int, wrapped: Vector) -> None:
    """exp(-pi i k² / n). `wrapped` gets its conjugate, for negative k too."""
    size, square = len(wrapped) >> 1, 0
    for i in range(len(wrapped)):
        wrapped[i] = 0
    for k in range(n):
        real, imag = root(square, 2 * n)
        store(chirp, k, real, imag)
        store(wrapped, k, real, -imag)
        store(wrapped, select(k > 0, size - k, 0), real, -imag)
        square = primitive("rem", square + 2 * k + 1, 2 * n)


@unchecked
def _multiply(work: Vector, start: int, factors: Vector, before: int = 1, after: int = 1) -> None:
    """The products go to the start of `work`. Imaginary parts take a sign `before` and `after`."""
    for k in range(len(factors) >> 1):
        real, imag = load(work, start + k)
        real, imag = times((real, before * imag), load(factors, k))
        store(work, k, real, after * imag)


@unchecked
def _of_any_lane(value: Number) -> Number:
    """A float that every lane has, in a form of which the compiler knows that."""
    if not side_by_side():
        return value
    kind = key_type(value.dtype)
    bits = int(value.view(kind))
    return kind.type(gang_max(bits) - gang_max(-bits)).view(value.dtype)
