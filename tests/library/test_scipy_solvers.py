"""`scipy.optimize` and `scipy.integrate`."""

import math
import warnings

import numpy as np
import pytest
from cases import Case, table
from oracle import check, sample

import axiswise as aw

integrate, optimize = pytest.importorskip("scipy.integrate"), pytest.importorskip("scipy.optimize")

T = np.linspace(0, 10, 30)
FIT = {"rtol": 1e-4, "atol": 1e-9, "one_fiber": False}
ROOT = {"atol": 1e-11, "one_fiber": False}


def uniform(count, *ranges):
    rng = np.random.default_rng(0)
    return np.column_stack([rng.uniform(low, high, count) for low, high in ranges])


def compare(function, rows, **tolerance):
    """Where fibers may exit. Gives the share that did."""
    with warnings.catch_warnings(), np.errstate(all="ignore"), aw.explain() as runs:
        warnings.simplefilter("ignore")
        found, wanted = aw.apply_along_axis(function, 1, rows), np.apply_along_axis(function, 1, rows)
    np.testing.assert_allclose(found, wanted, **tolerance)
    assert runs[-1].target != "python"
    return runs[-1].exits / len(rows)


def decay(t, a, b, c):
    return a * np.exp(-b * t) + c


def decay_slopes(t, a, b, c):
    return np.stack([np.exp(-b * t), -a * t * np.exp(-b * t), np.ones_like(t)], axis=1)


def decays(count=8, dtype="f8"):
    truth = uniform(count, (2, 5), (0.3, 1), (0.5, 1))
    return (decay(T, *truth.T[:, :, None]) + 0.05 * sample((count, len(T)))).astype(dtype)


def flat(fit):
    return fit[0], fit[1].ravel()


FITS = {
    "from the signature": lambda y: optimize.curve_fit(decay, T, y),
    "weights": lambda y: optimize.curve_fit(decay, T, y, [y.max(), 1, 0], 1 + T, True, maxfev=5000),
    "jacobian": lambda y: optimize.curve_fit(decay, T, y, p0=(1, 1, 1), jac=decay_slopes, ftol=1e-10),
    "a parameter with no effect at first": lambda y: optimize.curve_fit(decay, T, y, p0=[0, 0.5, 1]),
    "bounds": lambda y: optimize.curve_fit(decay, T, y, bounds=(0, [np.inf, 0.6, 3]), sigma=1 + T),
    "two variables": lambda y: optimize.curve_fit(
        lambda x, *p: p[0] * x[0] + p[1] * x[1], (T, y), y**2, (1, 2.0)
    ),
}


@pytest.mark.parametrize("name", FITS)
def test_fits(name):
    fit = FITS[name]
    check(lambda y: flat(fit(y)), decays(), **FIT)


def test_a_fit_starts_in_the_precision_of_its_guess():
    def fit(y):
        return optimize.curve_fit(lambda t, a, s, c: a * np.exp(t * (-1 / s)) + c, T, y, p0=y[[0, 5, -1]])[0]

    assert compare(fit, decays(20, "f4"), rtol=1e-5) < 0.5


def test_fits_over_gaps():
    y = decays()
    y[sample(y.shape, seed=1) > 1] = np.nan
    check(lambda y: flat(optimize.curve_fit(decay, T, y, (3.0, 0.5, 1.0), nan_policy="omit")), y, **FIT)


def test_fits_that_scipy_refuses():
    y = decays(4)
    y[2, 3] = np.nan
    check(lambda y: optimize.curve_fit(decay, T, y)[0], y, raises=ValueError, **FIT)
    with pytest.raises(RuntimeError, match="maxfev"), warnings.catch_warnings():
        warnings.simplefilter("ignore", aw.FallbackWarning)
        aw.apply_along_axis(lambda y: optimize.curve_fit(decay, T, y, maxfev=8)[0], 1, y)


@pytest.mark.parametrize("keywords", [{}, {"bounds": ([0, 0, -4], [10, 4, 4])}], ids=["free", "bounded"])
def test_fits_find_the_same_one_of_many_minima(keywords):
    def wave(t, a, rate, phase):
        return a * np.sin(rate * t + phase)

    def fit(row):
        return optimize.curve_fit(wave, T, row[3:], row[:3], **keywords)[0]

    both = uniform(150, *[(1, 5), (0.5, 3), (-3, 3)] * 2)
    y = wave(T, *both.T[:3, :, None]) + 0.3 * sample((150, len(T)))
    y[0], y[1] = 0, 1
    assert compare(fit, np.hstack([both[:, 3:], y]), atol=2e-3) < 0.3


def test_a_parameter_near_zero_has_scipys_digits():
    def fit(y):
        return optimize.curve_fit(decay, T, y, (3.0, 0.5, 1.0))[0]

    y = decay(T, 3, 0.5, 0) + 0.05 * sample((300, len(T)))
    assert 0 < compare(fit, y, rtol=1e-4) < 0.3


def test_a_model_that_counts_its_calls_is_left_to_scipy():
    def count(y):
        calls = []
        optimize.curve_fit(lambda t, a: (calls.append(a), a * t)[1], T, y)
        return len(calls)

    with pytest.warns(aw.FallbackWarning, match="outside itself"):
        np.testing.assert_array_equal(aw.apply_along_axis(count, 1, decays(2)), list(map(count, decays(2))))


def kepler(x, e, mean):
    return x - e * np.sin(x) - mean


def kepler_slope(x, e, mean):
    return 1 - e * np.cos(x)


def kepler_bend(x, e, mean):
    return e * math.sin(x)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_roots(dtype):
    def roots(row):
        args = (row[0], row[1])
        found = (
            optimize.brentq(kepler, 0, 4, args),
            optimize.bisect(kepler, 4.0, 0.0, args=args, xtol=1e-4),
            optimize.newton(kepler, 1, args=args),
            optimize.newton(kepler, 2.0, kepler_slope, args, fprime2=kepler_bend),
            optimize.root_scalar(kepler, args, bracket=[0, 4]).root,
            optimize.root_scalar(kepler, args, x0=1.0, fprime=kepler_slope).root,
        )
        return np.array(found), np.array([isinstance(root, np.generic) for root in found])

    check(
        roots,
        uniform(9, (0, 0.7), (0.5, 3)).astype(dtype),
        **ROOT | {"atol": 1e-6 if dtype == "f4" else 1e-11},
    )


def test_roots_take_scipys_steps():
    def counts(row):
        def cubic(x):
            return (x * x - row[0]) * x - row[1]

        searches = (
            optimize.brentq(cubic, -9, 8, full_output=True)[1],
            optimize.bisect(cubic, -9, 8, full_output=True)[1],
            optimize.newton(cubic, 5.0, x1=4.0, full_output=True)[1],
        )
        return np.array([(s.root, s.iterations, s.function_calls, s.converged) for s in searches]).ravel()

    check(counts, uniform(20, (1, 9), (0, 2)), one_fiber=False)


def test_brackets_that_fail_or_end_at_a_root():
    def root(row):
        return optimize.brentq(lambda x, c: x * x * x - c, 0, 1, args=row[0], maxiter=int(row[1]))

    rows = np.array([[0, 50], [1, 50], [0.3, 50], [2, 50], [np.nan, 50], [0.3, 3]])
    check(root, rows, raises=(ValueError, RuntimeError))


def test_a_search_that_wanders_ends_where_scipys_does():
    def root(row):
        return optimize.newton(kepler, row[2], kepler_slope, (row[0], row[1]), disp=False)

    assert 0 < compare(root, uniform(300, (0, 12), (-8, 8), (0, 12)), rtol=1e-9) < 0.5


def test_minima_within_bounds():
    def least(row):
        found = optimize.minimize_scalar(
            kepler, bounds=(-9, row[2]), args=(row[0], row[1]), options={"xatol": 1e-4}
        )
        return found["x"], found.fun, found.nfev, found.success

    check(least, uniform(30, (0, 12), (-8, 8), (0, 12)), **ROOT)


def test_quadrature_and_its_error():
    def peak(t, width, centre):
        return width / (width * width + (t - centre) ** 2) + math.exp(-t * t)

    limits = [(-3, 5), (5, -3), (1, 1), (0, np.inf), (-np.inf, 2), (np.inf, -np.inf), (0, 0.01)]
    rows = np.array([(*ends, width, 0.7) for ends in limits for width in (0.05, 1, 3)])

    def integral(row):
        area, error = integrate.quad(peak, row[0], row[1], (row[2], row[3]))
        return area, 1 + error

    check(integral, rows, rtol=1e-14, one_fiber=False)


def test_quadrature_of_rough_functions():
    def integral(row):
        return integrate.quad(lambda t: abs(t - row[1]) ** row[0], -2, row[2], epsabs=1e-5, limit=30)

    rows = uniform(100, (-0.5, 3), (-2.5, 2), (0, 9))
    rows[:20], rows[20, 0] = np.round(rows[:20] + 0.5), np.nan
    assert 0 < compare(integral, rows, rtol=1e-6, atol=1e-12) < 0.5


SAMPLES = {"names": {"i": integrate}, "lengths": (1, 2, 3, 4, 9, 16), "atol": 1e-12, "one_fiber": False}


@table(
    Case(
        "i.trapezoid(x), i.trapezoid(x, y), i.cumulative_trapezoid(x, y), "
        "i.cumulative_trapezoid(x, dx=0.5, initial=0)",
        "f8 f4",
        **SAMPLES,
    ),
    Case("i.trapezoid(x + 1j * y), i.trapezoid(1j * x, y)", special=False, **SAMPLES),
    Case(
        "i.simpson(x), i.simpson(x, dx=0.3), i.simpson(x, x=y)",
        "f8",
        special=False,
        **SAMPLES | {"rtol": 1e-12},
    ),
    Case("i.simpson(x), i.simpson(x, x=np.arange(len(x)) ** 2)", "f8 f4", **SAMPLES | {"rtol": 1e-6}),
    Case(
        "i.cumulative_simpson(x, dx=0.3), i.cumulative_simpson(x, x=np.arange(len(x)) ** 2, initial=2)",
        **SAMPLES | {"lengths": (3, 4, 9, 16)},
    ),
)
def test_integrals_of_samples(case):
    case.check()
