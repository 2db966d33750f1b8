"""FFTs of real numbers. At an even length, neighbours pair up for a complex FFT of half that length."""

from collections.abc import Callable
from typing import Any

from axiswise.frontend.primitives import Vector, primitive, select
from axiswise.frontend.registry import unchecked
from axiswise.library.fourier.any_length import transformed
from axiswise.library.fourier.pairs import load, roots, store, times
from axiswise.library.reuse import traced_once


@unchecked
def real_transform(n: int, dtype: Any, fill: Callable[[Vector], None], is_hermitian: bool = False) -> Vector:
    """From n real numbers, which `fill` writes `real_step(n)` apart, to pairs 0 to n // 2 of their transform.

    If it `is_hermitian`, `fill` writes such pairs, and the result is such numbers. A loop over both ways has
    their code only once.
    """
    is_odd = n & 1

    def fill_pairs(work: Vector) -> None:
        if is_odd and not is_hermitian:
            for i in range(n):
                work[2 * i + 1] = 0
        fill(work)
        if is_hermitian:
            _complete(work, n)

    pairs = transformed(select(is_odd, n, n >> 1), dtype, fill_pairs)
    if not is_hermitian:
        if not is_odd:
            store(pairs, n >> 1, *load(pairs, 0))
            traced_once(_mix_halves, pairs, n, 0.5, 0.5)
            pairs[n + 1] = 0
        pairs[1] = 0
    return pairs


@unchecked
def real_step(n: int) -> int:
    return 1 + (n & 1)


@unchecked
def half_spectrum(x: Vector, n: int, dtype: Any) -> Vector:
    """Of `x`, cut or padded to n numbers."""
    return real_transform(n, dtype, lambda work: copy_padded(x, n, work, real_step(n)))


@unchecked
def copy_padded(x: Vector, n: int, work: Vector, step: int) -> None:
    """`x`, cut or padded with zeros to n numbers, goes to every `step`-th place."""
    count = primitive("min", n, len(x))
    for i in range(count):
        work[i * step] = x[i]
    for i in range(count, n):
        work[i * step] = 0


@unchecked
def _complete(pairs: Vector, n: int) -> None:
    pairs[1] = 0
    if n & 1:
        for k in range(1, (n >> 1) + 1):
            store(pairs, n - k, pairs[2 * k], -pairs[2 * k + 1])
    else:
        pairs[n + 1] = 0
        traced_once(_mix_halves, pairs, n, 1.0, -1.0)


@unchecked
def _mix_halves(pairs: Vector, n: int, even_scale: float, odd_scale: float) -> None:
    """The radix-2 step between a transform of n real numbers and that of the same numbers as pairs."""
    half = n >> 1
    twiddles = roots(n, (half >> 1) + 1, pairs.dtype)
    for k in range((half >> 1) + 1):
        (a, b), (c, d) = load(pairs, k), load(pairs, half - k)
        even_real, even_imag = (a + c) * even_scale, (b - d) * even_scale
        odd_real, odd_imag = times(((b + d) * odd_scale, (c - a) * odd_scale), load(twiddles, k))
        store(pairs, half - k, even_real - odd_real, odd_imag - even_imag)
        store(pairs, k, even_real + odd_real, even_imag + odd_imag)
