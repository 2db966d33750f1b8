"""The exact ufuncs that no operator spells, and NumPy's rounding."""

import numpy as np
import pytest
from cases import Case, Direct, table
from oracle import assert_same, define, edge_values, quietly, run_python

import axiswise as aw
import axiswise.library
from axiswise.frontend.registry import ELEMENTWISE, IMPLEMENTATIONS
from axiswise.frontend.ufuncs import PRIMITIVES


def test_no_ufunc_on_real_numbers_is_missing():
    ufuncs = {thing for thing in vars(np).values() if isinstance(thing, np.ufunc)}
    axiswise.library.load_all()
    assert ufuncs - {*ELEMENTWISE, *PRIMITIVES, *IMPLEMENTATIONS} == set()


def values_of(dtype):
    """Edge values, and random bit patterns."""
    noise = np.frombuffer(np.random.default_rng(0).bytes(40 * dtype.itemsize), dtype)
    return np.concatenate([edge_values(dtype), noise[noise == noise]])


@pytest.mark.parametrize(
    ("source", "dtypes"),
    [
        ("np.sign(x), np.reciprocal(x), np.fmax(x, y) + 0, np.fmin(x, y) + 0", "f8 f4 f2 i1 u2 i8"),
        ("np.deg2rad(x), np.radians(x), np.rad2deg(x), np.degrees(x), np.heaviside(x, y)", "f8 f4 f2 i2"),
        ("*np.frexp(x), *np.modf(x), np.isposinf(x), np.isneginf(x), np.fix(x), np.real(x)", "f8 f4 f2"),
        (
            "np.ldexp(x, np.frexp(y)[1]), np.ldexp(x, 2**31 - 1), np.ldexp(x, -1074), np.ldexp(x, -149)",
            "f8 f4 f2",
        ),
        ("np.nextafter(x, y), np.spacing(x)", "f8 f4"),
        ("np.gcd(x, y), np.lcm(x, y), np.bitwise_count(x)", "i1 u1 i2 i4 u4 i8 u8"),
        ("np.round(x), x.round(2), np.around(x, -1), np.round(x, 30), np.round(x, 400)", "f8 f4 f2"),
    ],
)
@pytest.mark.filterwarnings("ignore:numpy.fix is deprecated")
def test_on_every_pair_of_values(source, dtypes):
    function = define(f"def f(x, y): return {source}")
    for dtype in map(np.dtype, dtypes.split()):
        x, y = (grid.copy() for grid in np.meshgrid(values_of(dtype), values_of(dtype)))
        with quietly():
            expected = function(x, y)
        with aw.options(strict=True):
            assert_same(aw.dim_apply(function, x, y, axis=0), expected)


@table(
    Case("np.fmax(x, y), np.fmin(x, y), np.isposinf(x)", "?"),
    Case("np.round(x, 1), np.round(x * 5, -1), np.round(x, len(x) % 3 - 1)", "f4 i2", special=False),
    Case("np.round(len(x) / 4), np.round(len(x)), np.round([0.25, len(x) / 8], 1), x.real"),
    Case("np.sinc(x)", "f8 f4 i1", ulps=4),
    Direct(np.sign),
    Direct(np.round, 2),
)
def test_on_fibers(case):
    case.check()


def test_a_first_call_imports_only_as_much_of_the_library_as_it_needs(tmp_path):
    source = """
        import sys, numpy as np, axiswise as aw
        x = np.arange(12.0).reshape(3, 4)
        for f in lambda v: (v - v.mean()) / v.std(), lambda v: v.argsort(), np.sin, lambda v: np.kron(v, v):
            np.testing.assert_allclose(aw.apply_along_axis(f, 0, x), np.apply_along_axis(f, 0, x))
            print([f"axiswise.library.{name}" in sys.modules for name in ("order", "extras.power_series")])
        """
    printed = run_python(source, AXISWISE_STRICT="1", AXISWISE_CACHE_DIR=str(tmp_path)).splitlines()
    assert printed == ["[False, False]", *["[True, False]"] * 3]
