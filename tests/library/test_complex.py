"""Complex numbers in a function's body, against NumPy and Python."""

import cmath
import itertools
import warnings

import numpy as np
import pytest
from oracle import LAYOUTS, assert_same, check, check_along, check_elements, define, quietly, sample

import axiswise as aw

TOLERANCE = {np.complex64: 2e-6, np.complex128: 1e-14}
EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 1e-30, 1e30, np.inf, -np.inf, np.nan]
UNARY = "negative positive conjugate square reciprocal absolute rint sign isnan isinf isfinite logical_not"
ROUTINES = "exp log log10 log2 sqrt sin cos sinh cosh"
BINARY = """add subtract multiply divide equal not_equal less less_equal greater greater_equal maximum
    minimum fmax fmin logical_and logical_or logical_xor"""


def waves(shape, dtype=np.complex128, seed=0):
    return (sample(shape, seed=seed) + 1j * sample(shape, seed=seed + 100)).astype(dtype)


def edges(dtype):
    return np.array([complex(*parts) for parts in itertools.product(EDGES, repeat=2)], dtype)


def assert_close(actual, expected, tolerance):
    """Each part is special in the same way, with a zero's sign, or near enough beside the number's size."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    with quietly():
        size = np.abs(np.nan_to_num(expected, nan=0, posinf=0, neginf=0))
        for part in (np.real, np.imag):
            got, wanted = part(actual) * 1.0, part(expected) * 1.0
            same = (got == wanted) & (np.signbit(got) == np.signbit(wanted)) | np.isnan(got) & np.isnan(
                wanted
            )
            close = same | (abs(got - wanted) < tolerance * size) & ((wanted != 0) | (got != 0))
            assert close.all(), (np.argwhere(~close)[:3], actual[~close][:3], expected[~close][:3])


def compare_ufuncs(names, *operands, factor=1):
    f = define(f"def f(*z):\n    return {', '.join(f'np.{name}(*z)' for name in names.split())},")
    with aw.options(strict=True):
        results = aw.dim_apply(f, *(it[:, None] for it in operands), axis=1)
    for name, result in zip(names.split(), results, strict=True):
        with quietly():  # One at a time, since NumPy's loops for arrays fuse their products.
            expected = np.array([define(f"f = lambda *z: np.{name}(*z)")(*z) for z in zip(*operands)])
        print(name)
        assert_close(result[:, 0], expected, factor * TOLERANCE[operands[0].dtype.type])


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_arithmetic_with_special_values(dtype):
    z = np.concatenate([edges(dtype), waves(50, dtype)])
    z = z[(abs(z.real) != dtype(1e30).real) & (abs(z.imag) != dtype(1e30).real)]
    compare_ufuncs(UNARY.replace("sign ", ""), z)
    compare_ufuncs(BINARY, *np.random.default_rng(0).choice(z, (2, 1500)))


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_routines_on_ordinary_values_need_no_loop_of_numpys(dtype):
    z = np.concatenate(
        [waves(200, dtype), 8 * waves(50, dtype), np.exp(1j * sample(50)).astype(dtype), [-4, 2j]]
    )
    compare_ufuncs(ROUTINES + " sign", z.astype(dtype))
    exponents = np.resize(np.array([0, 1, 2, 3, 4, -1, -5, 0.5, 1.5 + 1j], dtype), len(z))
    compare_ufuncs("power", z.astype(dtype), exponents, factor=10)


@pytest.mark.cpu_only
@pytest.mark.parametrize("dtype", TOLERANCE)
def test_routines_with_special_values(dtype):
    compare_ufuncs(ROUTINES + " sign tan tanh arcsin arccosh expm1 log1p", edges(dtype))
    z = edges(dtype)[(abs(edges(dtype)) < 1e20) | ~np.isfinite(edges(dtype))]
    compare_ufuncs("power", *np.random.default_rng(0).choice(z, (2, 1000)), factor=300)


def test_a_logarithm_keeps_its_digits_near_the_unit_circle():
    z = np.exp(1j * np.linspace(0.1, 0.7, 30)) * (1 + 1e-13)
    assert_same(aw.vectorize(lambda v: np.log(v).real)(z), np.log(z).real, rtol=1e-12)


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize(
    "source",
    [
        "x.sum(), x.mean(), x.var(), np.std(x, ddof=1), x[:4].prod(), np.cumsum(x), np.average(x, weights=w)",
        "x @ y, np.vdot(x, y), np.vecdot(x, w), np.linalg.norm(x), np.linalg.norm(x, 1), np.outer(x, y)[2]",
        "np.convolve(x, y[:3]), np.correlate(y[:4], x, 'same'), np.cross(x[:3], y[:3]), np.nanmean(x)",
        "x.real, x.imag, w.imag, x.conj(), np.angle(x, True), np.angle(w), np.isreal(x), np.iscomplex(w)",
        "np.diff(x), np.gradient(x), np.trapezoid(x), np.polyval(w[:3], x), np.round(x, 1), np.ptp(x)",
        "x**2, x**-1, x**0.5, x**3, 2**x, x * 1j + w, x / w, abs(x), np.isclose(x, 1j), x.astype(bool)",
        "np.where(w > 0, x, 0), x[w > 0].sum(), x[np.argsort(w)], np.concatenate((x, w)), sum(x), x.any()",
        "np.array([x[0], 1, 2.5]), np.array([v * v for v in x]), np.full(2, 1j), x.tolist()[1], x[0].imag",
        "np.sort(x), np.argsort(x.round(), stable=True), np.pad(x, 2), np.nan_to_num(x / (w > 0), posinf=3)",
        "np.divide(x, y, out=np.zeros_like(x), where=w > 0), np.flatnonzero(np.round(x)).sum()",
        "np.linalg.matrix_power(x[:4].reshape(2, 2), -2)[0]",
        "np.linalg.solve(a := x[:4].reshape(2, 2), w[:2]), np.linalg.inv(a)[0], np.linalg.det(a)",
    ],
)
def test_functions_of_arrays(source, dtype):
    f = define(f"def f(x, y, w):\n    return {source}")
    x, y, w = waves((19, 11), dtype), waves((19, 11), dtype, 1), sample((19, 11), dtype(0).real.dtype, 2)
    check(
        f, x, y, w, rtol=20 * TOLERANCE[dtype], atol=20 * TOLERANCE[dtype], one_fiber=dtype is np.complex128
    )


def test_the_parts_of_an_array_are_views():
    def f(x):
        z = x * 2
        real = z.real
        z[0] = 5 + 1j
        real[1] = -1
        z.imag[2:] += real[:-2]
        x.imag[0] = real[0]
        x.real = x.imag[::-1]
        z.imag *= 2
        return z, real, z.imag[::-1].ravel()

    check(f, waves((21, 6)))


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("layout", ["fortran", "stepped", "unaligned", "byte_swapped"])
def test_every_layout(layout, dtype):
    def f(x):
        total, out = 0.0, np.empty_like(x)
        for i in range(len(x)):
            if x[i].real > -1:
                total = 0.5 * total + x[int(abs(x[i].imag) * 7) % len(x)]
            out[i] = total
        return out

    for axis in (0, 1):
        check_along(f, axis, LAYOUTS[layout](waves((37, 35), dtype)), one_fiber=False)


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_a_list_may_mix_complex_numbers_with_others(dtype):
    def f(x):
        states = [0] * len(x)
        for i in range(1, len(x)):
            states[i] = states[i - 1] + x[i]
        for v in x:
            states.append(1j if v.real > 0 else 2.5)
        states += states[::3]
        return np.array(states), isinstance(states[int(abs(x[0]) * 9) % len(states)], complex)

    check(f, waves((21, 7), dtype))


def test_long_fibers_and_writes():
    def f(x):
        x -= x.mean()
        x[x.real > 1] = 1j
        return np.vdot(x, x).real

    check(f, waves((3, 3000)), rtol=1e-12, atol=1e-12)


def test_pythons_own():
    def escape(c, limit=2):
        z = 0
        for n in range(30):
            z = z * z + c
            if abs(z) > limit:
                return n
        return -1

    def formula(z, x):
        w = complex(x, -x).conjugate() + z / (x + 2j) - x * z + (x - z) / 2 + 3 / z
        return w, -z * 1j, z**2, z**-3, z**0.5, 2**z, z.real - x.imag, z == x, bool(z), isinstance(z, complex)

    def by_cmath(z):
        return cmath.exp(z), cmath.sqrt(z.real), cmath.log(z, 2), cmath.rect(*cmath.polar(z)), cmath.isnan(z)

    def inverses(z):
        return cmath.asin(z), cmath.acos(3 * z.real), cmath.atan(z), cmath.acosh(z), cmath.atanh(3 * z.real)

    z = waves(300)
    with aw.options(simulate_cuda=False):
        check_elements(inverses, z, rtol=1e-14)
    check_elements(escape, z)
    check_elements(formula, z, sample(300), rtol=1e-14)
    check_elements(by_cmath, z, rtol=1e-14)


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("1 / (z - z)", ZeroDivisionError),
        ("z < 1", TypeError),
        ("float(z)", TypeError),
        ("z // 2", TypeError),
    ],
)
def test_pythons_errors(source, error):
    check_elements(define(f"f = lambda z: {source}"), waves(5), raises=error, message=False)


def test_a_captured_number_does_not_recompile():
    x = waves((9, 4), np.complex64)
    for turn, shift in ((1j, np.complex64(2 - 1j)), (0.5 - 2j, np.complex64(3j))):
        with aw.options(strict=True), aw.explain() as runs:
            got = aw.apply_along_axis(lambda v: v + turn - shift + np.array(table)[:4], 1, x)
        assert_same(got, x + turn - shift + np.array(table)[:4])
    assert runs[0].cache == "memory"


table = [complex(i, -i) for i in range(20)]


@pytest.mark.parametrize("other", ["1j", "0.1j", "np.complex64(x[1])", "complex(x[1], 1)"])
def test_a_result_is_complex_only_if_a_fiber_gives_that(other):
    f = define(f"def f(x, limit):\n    return {other} if x[0] > limit else x[0]")
    for limit in (0, 9):
        with warnings.catch_warnings(action="error"):
            check(f, sample((20, 2), np.float32), params={"limit": limit}, one_fiber=False)


def test_dropping_the_imaginary_part_warns_as_numpy_does():
    x = waves((20, 3))
    with aw.options(strict=True), pytest.warns(np.exceptions.ComplexWarning):
        assert_same(aw.apply_along_axis(lambda v: v.astype(float), 1, x), x.real.copy())
