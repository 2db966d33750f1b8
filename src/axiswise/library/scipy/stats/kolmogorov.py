"""The distributions of the Kolmogorov-Smirnov statistics, for one sample and for two."""

import numpy as np

from axiswise.frontend.primitives import Number, gang_max, primitive, select
from axiswise.frontend.registry import unchecked
from axiswise.library.scipy import real

_TERMS = 24  # Of the exponential series, after which they are below rounding.


def one_sample_sf(n: int, d: Number) -> Number:
    """Of the two-sided statistic. Each method has the region that Simard and L'Ecuyer (2011) give it."""
    square = n * d * d
    if n * d <= 0.5:
        return np.float64(1)
    if (d >= 0.5) | select(n <= 140, square > 4, square >= 2.2):
        return select(square >= 370, 0, np.minimum(2 * real.special.smirnov(np.int64(n), d), 1))
    is_exact = (n <= 140) | ((n <= 100_000) & (n * d * np.sqrt(d) <= 1.4))
    return np.maximum(1 - (_durbin_cdf(n, d) if is_exact else _pelz_good_cdf(np.float64(n), d)), 0)


@unchecked
def _durbin_cdf(n: int, d: Number) -> Number:
    """`n! / n**n` times the middle of the nth power of Durbin's matrix, which is applied to a vector."""
    k = int(np.int64(np.ceil(n * d)))
    m, h, room = 2 * k - 1, k - n * d, 2 * gang_max(k) + _TERMS
    terms, edge = np.empty(room, np.float64), np.empty(room, np.float64)  # 1 / j!, and (1 - h**j) / j!
    old, new = np.empty(room, np.float64), np.empty(room, np.float64)
    term = power = np.float64(1)
    for j in range(room):
        terms[j], edge[j], old[j] = term, (1 - power) * term, j == k - 1
        term, power = term / (j + 1), power * h
    corner = 2 * edge[m] + (np.power(np.maximum(2 * h - 1, 0), np.float64(m)) - 1) * terms[m]
    small, large = 1, n  # The factors of n! come in the order that keeps the vector near 1.
    for _ in range(n):
        last = corner * old[0]
        for j in range(1, m):
            last += edge[m - j] * old[j]
        for i in range(m - 1):
            total = edge[i + 1] * old[0]
            for j in range(primitive("max", 1, i - _TERMS), i + 2):
                total += terms[i + 1 - j] * old[j]
            new[i] = total
        new[m - 1] = last
        is_big = new[k - 1] > 1
        factor = np.float64(select(is_big, small, large)) / n
        small, large = small + int(is_big), large - 1 + int(is_big)
        for i in range(m):
            old[i] = new[i] * factor
    return old[k - 1]


@unchecked
def _pelz_good_cdf(n: Number, d: Number) -> Number:
    """Four terms of the expansion in `n**-0.5`, as theta functions that converge fast for a small `d`."""
    s = n * d * d
    first = second = third = fourth = np.float64(0)
    for k in range(1, 9):
        a, b = np.square(np.pi * (np.float64(k) - 0.5)), np.square(np.pi * np.float64(k))
        odd, even = np.exp(-a / (2 * s)), np.exp(-b / (2 * s))
        first, second = first + 2 * odd, second + (a - s) * odd / 3
        third += (
            s * s * (6 * s + 2) + a * s * (2 * s - 5) + a * a * (1 - 2 * s)
        ) * odd / 36 - s * s * b * even / 18
        cubic = a * (a * (a * (5 - 30 * s) + s * (212 * s - 60)) + s * s * (135 - 96 * s)) - s * s * s * (
            30 + 90 * s
        )
        fourth += cubic * odd / 3240 + s * s * b * (3 * s - b) * even / 108
    step = 1 / np.sqrt(n * s * s * s)
    return np.sqrt(np.pi / (2 * s)) * (first + step * (second + step * (third + step * fourth)))


@unchecked
def two_sample_sf(m: int, n: int, gap: int, is_two_sided: bool) -> Number:
    """The share of lattice paths to (m, n) on which `i * n - j * m`, or its size, reaches `gap`."""
    if gap <= 0:
        return np.float64(1)
    return _by_reflection(n, gap, is_two_sided) if m == n else _by_recursion(m, n, gap, is_two_sided)


@unchecked
def _by_reflection(n: int, gap: int, is_two_sided: bool) -> Number:
    """Gnedenko and Korolyuk's alternating sum of `C(2n, n - k * step) / C(2n, n)`, nested from its end.

    It rounds as SciPy's does, which decides whether it passes 1.
    """
    step, total = primitive("quot", gap, n), np.float64(0)
    terms = primitive("quot", n, step) if is_two_sided else 1
    for back in range(terms):
        start, ratio = (terms - 1 - back) * step, np.float64(1)
        for j in range(step):
            ratio = ratio * (n - start - j) / (n + start + j + 1)
        total = ratio * (1 - total)
    return 2 * total if is_two_sided else total


@unchecked
def _by_recursion(m: int, n: int, gap: int, is_two_sided: bool) -> Number:
    """Viehmann's recursion (2021) on the shares, which never subtracts. Outside a band they are 1."""
    shares, widest = np.empty(n + 1, np.float64), np.int64(gang_max(gap))
    for j in range(n + 1):
        shares[j] = is_two_sided and j * m >= gap
    for i in range(1, m + 1):
        first = int(np.maximum((i * n - widest) // m, 0))
        last = int(np.minimum((i * n + widest) // m, n)) if is_two_sided else n
        share = np.float64(1)
        for j in range(first, last + 1):
            lead = i * n - j * m
            is_beyond = (lead >= gap) | (is_two_sided and -lead >= gap)
            share = shares[j] = select(is_beyond, 1, (i * shares[j] + j * share) * (1 / np.float64(i + j)))
    return shares[n]
