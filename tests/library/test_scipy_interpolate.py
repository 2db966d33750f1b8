"""`scipy.interpolate`"""

import numpy as np
import pytest
from cases import Case, table
from oracle import check, sample

import axiswise as aw

interpolate = pytest.importorskip("scipy.interpolate")

KNOTS = np.cumsum(np.random.default_rng(0).integers(1, 5, 16))
POINTS = np.r_[np.arange(-1, 12, 0.5), KNOTS[:9], KNOTS[-1], 30.3, np.nan]


def row(source, dtypes="f8", shortest=2, **how):
    """`t` are knots for the values `x`, and `q` are points on, between and beyond them."""
    how = {"rtol": 1e-9, "atol": 1e-10, "one_fiber": False, "room": 70} | how
    names = {
        "KNOTS": KNOTS,
        "q": POINTS,
        **{name: getattr(interpolate, name) for name in interpolate.__all__ if name in source},
    }
    return Case(
        f"t = KNOTS[: len(x)]; {source}", dtypes, lengths=(*range(shortest, 6), 9, 16), names=names, **how
    )


def kinds(*names, fill):
    return ", ".join(f"interp1d(t, x, {name!r}, bounds_error=False, fill_value={fill})(q)" for name in names)


STEPS = ("nearest", "nearest-up", "previous", "next")


@table(
    row(kinds("linear", *STEPS, fill="(-1, x[0])"), "f8 f4"),
    row(kinds("linear", *STEPS, fill="'extrapolate'")),
    row("f = interp1d(y, x, fill_value='extrapolate'); f(q), f(x), f.x", "f4", special=False, rtol=1e-6),
    row(
        "x = np.where(np.isinf(x), 0, x); " + kinds("zero", "slinear", "quadratic", 3, fill="'extrapolate'"),
        shortest=4,
    ),
    row(
        "interp1d(t, x, 'quadratic')(2.5 + t[0]), interp1d(t, x, assume_sorted=True)(t)",
        "f4",
        4,
        special=False,
    ),
    row("interp1d(t, x, 'quadratic', bounds_error=False)(q)", shortest=3, special=False),
)
def test_interp1d(case):
    case.check()


@table(
    row(
        "s = CubicSpline(t, x); s(q), s(q, 1), s(q, nu=3), s(q, 4), s(2, extrapolate=False), s.c",
        "f4",
        special=False,
    ),
    row(
        "CubicSpline(t, x, bc_type='natural')(q), CubicSpline(t, x, bc_type=((1, y[0]), 'not-a-knot'))(q), "
        "CubicSpline(t, x, 0, ('clamped', (2, 0.5)), False)(q)",
        special=False,
    ),
    row(
        "x = np.append(x[1:], x[1]); s = CubicSpline(t, x, bc_type='periodic'); s(q), s.derivative()(q)",
        special=False,
    ),
    row(
        "s = PchipInterpolator(t, x); s(q), s.derivative(2)(q), s.antiderivative()(q), s.integrate(9, y[0])",
        "i8",
        special=False,
    ),
    row(
        "Akima1DInterpolator(t, x)(q), Akima1DInterpolator(t, x, method='makima')(q), "
        "CubicHermiteSpline(t, x, y)(q)",
        shortest=3,
        special=False,
    ),
)
def test_splines(case):
    case.check()


def test_bad_input_raises_scipys_errors():
    y = sample((4, 5))
    y[1, 2], y[2, 0] = np.nan, 99
    check(
        lambda y: interpolate.CubicSpline(KNOTS[:5], y)(5.0) + interpolate.interp1d(KNOTS[:5], y)(5 + y[0]),
        y,
        raises=ValueError,
        rtol=1e-9,
        one_fiber=False,
    )
    check(lambda y: interpolate.PchipInterpolator(y, y)(0), y, raises=ValueError, one_fiber=False)


def test_an_interpolator_keeps_its_own_copy():
    def before(y):
        f, s = interpolate.interp1d(KNOTS[:5], y), interpolate.CubicSpline(KNOTS[:5], y)
        y[:] = 0
        return f(5), s(5), isinstance(f(5), np.ndarray)

    check(before, sample((3, 5)), rtol=1e-9, one_fiber=False)


def test_interpolators_from_outside_are_read_at_each_call():
    y = sample(len(KNOTS))
    spline, line = interpolate.CubicSpline(KNOTS, y), interpolate.interp1d(KNOTS, y, fill_value="extrapolate")
    slope = interpolate.PchipInterpolator(KNOTS, y, extrapolate=False).derivative()
    steps = interpolate.interp1d(KNOTS, y, "previous", fill_value="extrapolate")

    def look_up(x):
        return spline(x), slope(x), line(x), steps(x[0])

    for _ in range(2):
        check(look_up, 20 * sample((9, 4)), rtol=1e-12, one_fiber=False)
        spline.c[-1] += 1
        line.y[:] = 2 * line.y


def test_pchip_as_a_function():
    check(lambda y: interpolate.pchip_interpolate(KNOTS, y, KNOTS / 2), sample((5, len(KNOTS))), atol=1e-12)


def test_a_spline_from_outside_is_not_taken_for_lines():
    curve, x = (
        interpolate.interp1d(KNOTS, sample(len(KNOTS)), "quadratic", bounds_error=False),
        sample((3, 4)),
    )
    with pytest.warns(aw.FallbackWarning, match="spline"):
        np.testing.assert_array_equal(aw.apply_along_axis(lambda v: curve(v), 1, x), curve(x))


def test_what_is_not_covered_is_left_to_scipy():
    def first_root(y):
        return interpolate.CubicSpline(KNOTS, y).roots()[0]

    y = sample((2, 16))
    with pytest.warns(aw.FallbackWarning, match="roots"):
        np.testing.assert_array_equal(
            aw.apply_along_axis(first_root, 1, y), np.apply_along_axis(first_root, 1, y)
        )
