"""Stockham's FFT, which goes back and forth between two buffers and so needs no reordering.

Its indices follow from the length alone, so lanes never diverge. A pass of radix r reads r pairs that lie
`size / r` apart, and writes their transform, times twiddle factors, `stride` apart.
"""

import math
from collections.abc import Callable
from typing import Any

from axiswise.frontend.primitives import Vector, fma, primitive, select
from axiswise.frontend.registry import unchecked
from axiswise.library.arguments import counting
from axiswise.library.fourier.pairs import Pair, load, roots, store, times

_SIN_THIRD = math.sqrt(0.75)
_COS_SPREAD = math.sqrt(5) / 4  # The cosines of one and two fifths of a turn lie this far from -1/4.
_SIN_FIFTH, _SIN_TWO_FIFTHS = math.sin(0.4 * math.pi), math.sin(0.2 * math.pi)


@unchecked
def run_passes(work: Vector, size: int, source: int, target: int) -> int:
    """Transforms the `size` pairs at `source`, with spare room at `target`. Returns where they end up."""
    twiddles, stride, left = roots(size, size, work.dtype), 1, size
    while left > 1:
        radix = 4 if left & 3 == 0 else _least_factor(left)
        left = primitive("quot", left, radix)
        layout = work, twiddles, source, target, stride, left
        if radix == 4:
            _pass(_four, 4, *layout)
        elif radix == 2:
            _pass(_two, 2, *layout)
        elif radix == 3:
            _pass(_three, 3, *layout)
        elif radix == 5:
            _pass(_five, 5, *layout)
        else:
            _odd_pass(radix, *layout)
        source, target, stride = target, source, stride * radix
    return source


@unchecked
def _least_factor(n: int) -> int:
    factor = 2
    while primitive("rem", n, factor):
        factor = (factor + 1) | 1
    return factor


@unchecked
def _pass(
    butterfly: Callable[..., Any],
    radix: int,
    work: Vector,
    twiddles: Vector,
    source: int,
    target: int,
    stride: int,
    groups: int,
) -> None:
    apart = stride * groups
    for group in range(groups):
        first = group * stride
        start, end = source + first, target + radix * first
        factors: tuple[Pair, ...] = ()
        for j in counting(radix - 1):
            factors += (load(twiddles, (j + 1) * first),)
        for i in range(stride):
            inputs: tuple[Pair, ...] = ()
            for j in counting(radix):
                inputs += (load(work, start + j * apart + i),)
            outputs = butterfly(*inputs)
            for j in counting(radix):
                real, imag = times(outputs[j], factors[j - 1]) if j else outputs[0]
                store(work, end + j * stride + i, real, imag)


def _two(a: Pair, b: Pair) -> tuple[Pair, Pair]:
    return (a[0] + b[0], a[1] + b[1]), (a[0] - b[0], a[1] - b[1])


def _turned(a: Pair, b: Pair) -> tuple[Pair, Pair]:
    """a - ib and a + ib"""
    return (a[0] + b[1], a[1] - b[0]), (a[0] - b[1], a[1] + b[0])


def _plus(a: Pair, b: Pair, weight: Any) -> Pair:
    return fma(b[0], weight, a[0]), fma(b[1], weight, a[1])


def _three(a: Pair, b: Pair, c: Pair) -> tuple[Pair, ...]:
    even, odd = _two(b, c)
    first, second = _turned(_plus(a, even, -0.5), (odd[0] * _SIN_THIRD, odd[1] * _SIN_THIRD))
    return (a[0] + even[0], a[1] + even[1]), first, second


def _four(a: Pair, b: Pair, c: Pair, d: Pair) -> tuple[Pair, ...]:
    (a, c), (b, d) = _two(a, c), _two(b, d)
    (a, b), (c, d) = _two(a, b), _turned(c, d)
    return a, c, b, d


def _five(a: Pair, b: Pair, c: Pair, d: Pair, e: Pair) -> tuple[Pair, ...]:
    (b, e), (c, d) = _two(b, e), _two(c, d)
    total, gap = _two(b, c)
    middle = _plus(a, total, -0.25)
    first, fourth = _turned(
        _plus(middle, gap, _COS_SPREAD), _plus((e[0] * _SIN_FIFTH, e[1] * _SIN_FIFTH), d, _SIN_TWO_FIFTHS)
    )
    second, third = _turned(
        _plus(middle, gap, -_COS_SPREAD),
        _plus((e[0] * _SIN_TWO_FIFTHS, e[1] * _SIN_TWO_FIFTHS), d, -_SIN_FIFTH),
    )
    return (a[0] + total[0], a[1] + total[1]), first, second, third, fourth


@unchecked
def _odd_pass(
    radix: int, work: Vector, twiddles: Vector, source: int, target: int, stride: int, groups: int
) -> None:
    """Of any odd radix. Outputs k and -k share the sum and the difference of inputs j and -j."""
    apart, half, zero = stride * groups, radix >> 1, work.dtype.type(0)
    size = apart * radix
    for group in range(groups):
        first = group * stride
        for i in range(stride):
            start, end = source + first + i, target + radix * first + i
            head = real, imag = load(work, start)
            for j in range(1, half + 1):
                low, high = start + j * apart, start + size - j * apart
                even, odd = _two(load(work, low), load(work, high))
                store(work, low, *even)
                store(work, high, *odd)
                real += even[0]
                imag += even[1]
            store(work, end, real, imag)
            for k in range(1, half + 1):
                (even_real, even_imag), odd_real, odd_imag, angle = head, zero, zero, 0
                for j in range(1, half + 1):
                    angle += k * apart
                    angle = select(angle >= size, angle - size, angle)
                    c, s = load(twiddles, angle)
                    even_real, even_imag = _plus((even_real, even_imag), load(work, start + j * apart), c)
                    odd_real, odd_imag = _plus((odd_real, odd_imag), load(work, start + size - j * apart), s)
                down, up = _turned((even_real, even_imag), (odd_real, odd_imag))
                store(work, end + k * stride, *times(up, load(twiddles, k * first)))
                store(work, end + (radix - k) * stride, *times(down, load(twiddles, (radix - k) * first)))
