"""Derive the constants and polynomials of `axiswise.library.transcendental` and `scipy.special` there.

    python tools/fit_coefficients.py

rewrites each package's `coefficients.py`. Each polynomial is a weighted least-squares fit on Chebyshev
nodes, pushed towards the minimax fit by Lawson's reweighting. Coefficients are rounded one at a time,
lowest power first, so that the later ones make up for the rounding of the earlier ones.
"""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mpmath as mp
import numpy as np

Real = Any  # mpmath has no type annotations
Curve = Callable[[Real], Real]

LIBRARY = Path(__file__).parent.parent / "src/axiswise/library"
SINGLE, DOUBLE = 24, 53
WORKING_BITS = 500  # the normal equations square an already large condition number
NODES_PER_TERM = 12
LAWSON_ROUNDS = 12

HEADER = '''"""Constants and polynomials, written by tools/fit_coefficients.py. Do not edit.

A polynomial lists its highest power first. A name with two rows holds float32's row, then float64's.
"Error" is that of the fit alone, relative to the routine's result.
"""

# fmt: off
'''


@dataclass(frozen=True)
class Fit:
    """A polynomial P(v) close to `target(v)`, where an error of e costs the result `weight(v) * e`."""

    name: str
    meaning: str
    target: Curve
    weight: Curve
    interval: tuple[Real, Real]
    double_terms: int
    single_terms: int = 0  # 0: only float64 uses this polynomial
    paired_terms: int = 0  # this many of the lowest powers get a second word, in NAME_LOW


def words(value: Real, bits: int, count: int) -> list[Real]:
    """Split `value` into `count` floats of `bits` bits whose sum is closest to it."""
    found = []
    for _ in range(count):
        with mp.workprec(bits):
            found.append(+value)
        value -= found[-1]
    return found


def least_squares(
    nodes: Sequence[Real], values: Sequence[Real], masses: Sequence[Real], precisions: Sequence[int]
) -> list[Real]:
    """Return coefficients, highest power first, each rounded to its number of bits."""
    terms = len(precisions)
    moments, projections, column = [], [], list(masses)
    for _ in range(2 * terms - 1):
        moments.append(mp.fsum(column))
        projections.append(mp.fdot(column, values))
        column = [entry * node for entry, node in zip(column, nodes, strict=True)]
    powers = range(terms - 1, -1, -1)
    rows = [[moments[i + j] for j in powers] + [projections[i]] for i in powers]
    for i, pivot in enumerate(rows):
        for row in rows[i + 1 :]:
            ratio = row[i] / pivot[i]
            row[:] = [entry - ratio * above for entry, above in zip(row, pivot, strict=True)]
    # Back-substitution reaches the lowest power first, and every later step sees its rounded value.
    solved: list[Real] = []
    for i in reversed(range(terms)):
        exact = (rows[i][-1] - mp.fdot(rows[i][i + 1 : -1], solved)) / rows[i][i]
        solved.insert(0, words(exact, precisions[i], 1)[0])
    return solved


def solve(fit: Fit, terms: int, bits: int) -> tuple[list[Real], Real]:
    """Return the best coefficients found, and their largest weighted error."""
    start, stop = map(mp.mpf, fit.interval)
    count = NODES_PER_TERM * terms
    nodes = [start + (stop - start) * mp.sinpi((i + 0.5) / mp.mpf(2 * count)) ** 2 for i in range(count)]
    values = [fit.target(node) for node in nodes]
    weights = [abs(fit.weight(node)) for node in nodes]
    precisions = [bits] * (terms - fit.paired_terms) + [2 * bits] * fit.paired_terms
    masses = [weight**2 for weight in weights]
    attempts = []
    for _ in range(LAWSON_ROUNDS):
        coefficients = least_squares(nodes, values, masses, precisions)
        errors = [
            weight * abs(mp.polyval(coefficients, node) - value)
            for node, value, weight in zip(nodes, values, weights, strict=True)
        ]
        worst = max(errors)
        attempts.append((coefficients, worst))
        masses = [mass * (error / worst + 0.1) for mass, error in zip(masses, errors, strict=True)]
    return min(attempts, key=lambda attempt: attempt[1])


def odd_fit(name: str, function: Curve, limit: Real, double_terms: int, single_terms: int) -> Fit:
    return Fit(
        name,
        f"{name.lower()}(r) = r + r**3 P(r**2)",
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
        (0, limit**2),
        double_terms,
        single_terms,
    )


def exponential_fits() -> Iterator[Fit]:
    reach = mp.ln2 / 2 * 1.0001
    yield Fit(
        "EXP", "exp(r) = 1 + r + r**2 P(r)",
        lambda r: (mp.expm1(r) - r) / r**2, lambda r: r**2 / mp.exp(r), (-reach, reach), 10, 5,
    )  # fmt: skip
    yield Fit(
        "EXPM1", "expm1(r) = r + r**2 / 2 + r**3 P(r)",
        lambda r: (mp.expm1(r) - r - r**2 / 2) / r**3, lambda r: r**3 / mp.expm1(r), (-reach, reach), 10, 5,
    )  # fmt: skip
    yield Fit(
        "EXP2", "2**r = 1 + r P(r)",
        lambda r: (2**r - 1) / r, lambda r: r / 2**r, (-0.5, 0.5), 11, 6,
    )  # fmt: skip
    yield odd_fit("SINH", mp.sinh, reach, 5, 3)
    yield Fit(
        "COSH", "cosh(r) = 1 + r**2 P(r**2)",
        lambda z: (mp.cosh(mp.sqrt(z)) - 1) / z, lambda z: z, (0, reach**2), 6, 3,
    )  # fmt: skip
    yield odd_fit("TANH", mp.tanh, 0.875, 14, 6)


def logarithm_fits() -> Iterator[Fit]:
    def ratio(z: Real) -> Real:
        return 2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z)

    mantissas = (mp.sqrt(0.5) - 1, mp.sqrt(2) - 1)
    squares = (0, (3 - mp.sqrt(8)) ** 2)
    yield Fit(
        "LOG_DIRECT", "log(1 + f) = f - f**2 / 2 + f**3 P(f)",
        lambda f: (mp.log1p(f) - f + f**2 / 2) / f**3, lambda f: f**3 / mp.log1p(f), mantissas, 0, 8,
    )  # fmt: skip
    yield Fit(
        "LOG", "log((1 + s) / (1 - s)) = 2 s + s**3 P(s**2)",
        lambda z: (ratio(z) - 2) / z, lambda z: z / 2, squares, 7,
    )  # fmt: skip
    yield Fit(
        "LOG_LONG", "log((1 + s) / (1 - s)) = 2 s + s**3 P(s**2)",
        lambda z: (ratio(z) - 2) / z, lambda z: z / 2, squares, 9, 5, paired_terms=1,
    )  # fmt: skip
    yield Fit(
        "INVERSE_CBRT", "1 / cbrt(1 + f) = P(f)",
        lambda f: 1 / mp.cbrt(1 + f), lambda f: mp.cbrt(1 + f), mantissas, 6, 6,
    )  # fmt: skip


def trigonometric_fits() -> Iterator[Fit]:
    reach = mp.pi / 4 * 1.006  # the quadrant of a large argument is rounded from an inexact product
    yield odd_fit("SIN", mp.sin, reach, 6, 3)
    yield Fit(
        "COS", "cos(r) = 1 - r**2 / 2 + r**4 P(r**2)",
        lambda z: (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2, lambda z: z**2 / mp.cos(mp.sqrt(z)),
        (0, reach**2), 6, 3,
    )  # fmt: skip
    yield odd_fit("ARCSIN", mp.asin, 0.5, 13, 6)
    yield odd_fit("ARCTAN", mp.atan, 0.5, 13, 5)


def special_fits() -> Iterator[Fit]:
    def scaled_erfc(t: Real) -> Real:
        x = (2 + 3 * t) / (1 - t)
        return mp.erfc(x) * mp.exp(x * x) * (x + 0.5)

    def stirling(z: Real) -> Real:
        x = 1 / mp.sqrt(z)
        return (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2) * x

    yield Fit(
        "ERF", "erf(x) = x + x P(x**2)",
        lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, lambda z: 1, (0, 1), 13,
    )  # fmt: skip
    yield Fit(
        "ERF_TAIL", "erf(1 + d) = 1 - exp(P(d))",
        lambda d: mp.log(mp.erfc(1 + d)), lambda d: max(mp.erfc(1 + d), 1e-14), (0, 5), 18,
    )  # fmt: skip
    yield Fit(
        "ERFC", "erfc(x) = exp(-x**2) P((x - 2) / (x + 3)) / (x + 1/2)",
        scaled_erfc, lambda t: 1 / scaled_erfc(t), (-1.5 / 3.5, 26 / 31), 22, paired_terms=1,
    )  # fmt: skip
    yield Fit(
        "STIRLING", "lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x**2) / x",
        stirling, mp.sqrt, (0, 1 / 64), 7,
    )  # fmt: skip
    for name, root, terms in ("LGAMMA_NEAR_ONE", 1, 19), ("LGAMMA_NEAR_TWO", 2, 14):

        def slope(d: Real, root: int = root) -> Real:
            return mp.loggamma(root + d) / d

        yield Fit(name, f"lgamma({root} + d) = d P(d)", slope, lambda d: 2, (-0.25, 0.25), terms, 0, 1)
    yield Fit(
        "SINC", "sin(pi r) = pi r P(r**2)",
        lambda z: mp.sincpi(mp.sqrt(z)), lambda z: 1 / mp.sincpi(mp.sqrt(z)), (0, 0.25), 9, paired_terms=3,
    )  # fmt: skip
    yield Fit(
        "INVERSE_GAMMA", "1 / gamma(1 + r) = P(r)",
        lambda r: mp.rgamma(1 + r), lambda r: mp.gamma(1 + r), (-0.5, 0.5), 26, paired_terms=26,
    )  # fmt: skip


def digamma_root() -> Real:
    return mp.findroot(mp.digamma, 1.5)


def scipy_fits() -> Iterator[Fit]:
    def slope(w: Real) -> Real:
        """erfinv(y) / y, where w = -log(1 - y**2)."""
        y = mp.sqrt(-mp.expm1(-w))
        return mp.findroot(lambda x: mp.log(mp.erfc(x) * (1 + y)) + w, mp.sqrt(w)) / y

    yield Fit(
        "ERFINV", "erfinv(y) = y P(w - 3.125), where w = -log(1 - y**2)",
        lambda d: slope(d + 3.125), lambda d: 1 / mp.sqrt(d + 4), (-3.125, 3.125), 24,
    )  # fmt: skip
    for name, middle, reach, terms in (
        ("ERFINV_TAIL", 2.75, (-0.92, 0.875), 28),
        ("ERFINV_FAR", 5.125, (-1.5, 1.5), 19),
    ):

        def scaled(d: Real, middle: float = middle) -> Real:
            return slope(mp.exp(d + middle)) / mp.exp((d + middle) / 2)

        yield Fit(name, f"erfinv(y) = y sqrt(w) P(log(w) - {middle})", scaled, lambda d: 1, reach, terms)
    root = digamma_root()
    yield Fit(
        "DIGAMMA_NEAR_ROOT", "digamma(x) = (x - DIGAMMA_ROOT) P(x - 1.5)",
        lambda d: mp.digamma(d + 1.5) / (d + 1.5 - root), lambda d: 1, (-0.5, 0.5), 22,
    )  # fmt: skip


def row(values: Sequence[Real], bits: int) -> str:
    texts = [str(np.float32(float(value))) if bits == SINGLE else repr(float(value)) for value in values]
    return "(" + ", ".join(texts) + ("," if len(texts) == 1 else "") + ")"


def assignment(name: str, rows: Sequence[str]) -> str:
    if len(rows) == 1 and len(line := f"{name} = {rows[0]}") <= 110:
        return line + "\n"
    inner, hang = ([rows[0][1:-1]], 4) if len(rows) == 1 else (rows, 5)
    body = [textwrap.fill(f"{r},", 110, initial_indent=" " * 4, subsequent_indent=" " * hang) for r in inner]
    return "\n".join([f"{name} = (", *body, ")\n"])


def render_fit(fit: Fit) -> str:
    rows, errors, lows = [], [], []
    for terms, bits in (fit.single_terms, SINGLE), (fit.double_terms, DOUBLE):
        if terms:
            coefficients, error = solve(fit, terms, bits)
            high_words, low_words = zip(*(words(c, bits, 2) for c in coefficients), strict=True)
            rows.append(row(high_words, bits))
            errors.append(f"2**{float(mp.log(error, 2)):.1f}")
            if fit.paired_terms:
                lows.append(row(low_words[-fit.paired_terms :], bits))
    low = assignment(f"{fit.name}_LOW", lows) if lows else ""
    return f"# {fit.meaning}. Error {', '.join(errors)}.\n{assignment(fit.name, rows)}{low}"


def render_constants() -> Iterator[str]:
    def for_both(name: str, value: Real, count: int) -> str:
        return assignment(name, [row(words(value, bits, count), bits) for bits in (SINGLE, DOUBLE)])

    yield "# Each constant is the sum of its row.\n" + "".join(
        [
            for_both("LN2", mp.ln2, 2),
            for_both("LOG2_E", 1 / mp.ln2, 2),
            for_both("LOG10_E", 1 / mp.ln10, 2),
            for_both("HALF_PI", mp.pi / 2, 3),
            f"LN2_THIRD_WORD = {float(words(mp.ln2, DOUBLE, 3)[2])!r}\n",
            "# log(2 pi) / 2 - 1/2\n",
            assignment("STIRLING_OFFSET", [row(words((mp.log(2 * mp.pi) - 1) / 2, DOUBLE, 2), DOUBLE)]),
        ]
    )
    with mp.workprec(1400):
        digits = [mp.floor(mp.ldexp(2 / mp.pi, 52 * place)) % 2**52 for place in range(1, 24)]
    yield "# The digits of 2 / pi in base 2**52.\n" + assignment("TWO_OVER_PI_DIGITS", [row(digits, DOUBLE)])


def render_for_scipy() -> str:
    root = assignment("DIGAMMA_ROOT", [row(words(digamma_root(), DOUBLE, 2), DOUBLE)])
    return "\n".join([HEADER, root, *map(render_fit, scipy_fits())])


def main() -> None:
    mp.mp.prec = WORKING_BITS
    fits = [*exponential_fits(), *logarithm_fits(), *trigonometric_fits(), *special_fits()]
    text = "\n".join([HEADER, *render_constants(), *map(render_fit, fits)])
    (LIBRARY / "transcendental/coefficients.py").write_text(text)
    (LIBRARY / "scipy/special/coefficients.py").write_text(render_for_scipy())


if __name__ == "__main__":
    main()
