"""The filters of `scipy.ndimage`, against SciPy. Nearly all have its very bits."""

import numpy as np
import pytest
from cases import Case, fibers, table
from oracle import assert_same, check, define, quietly, sample

import axiswise as aw

ndimage = pytest.importorskip("scipy.ndimage")

MODES = ("reflect", "mirror", "nearest", "wrap", "constant")
NAMES = {"nd": ndimage, "MODES": MODES, "W": np.array([0.1, 0.0, 0.5, 0.3])}


def case(source, dtypes="f8", **how):
    return Case(source, dtypes, **{"lengths": (0, 1, 2, 3, 21), "names": NAMES, "one_fiber": False} | how)


@table(
    case("*[nd.gaussian_filter1d(x, 1.5, mode=mode, cval=2.5) for mode in MODES],"),
    case("nd.gaussian_filter1d(x, 2, order=1, truncate=2.0), nd.gaussian_filter(x, 3, 2, radius=4)", "f4"),
    case("nd.gaussian_filter(x, 0), nd.gaussian_filter(np.stack([x, y]), (1, 2), mode=('wrap', 'mirror'))"),
    case("nd.gaussian_filter1d(x, 0.5 + len(x) / 8, order=3)", special=False, rtol=1e-12, atol=1e-14),
    case("nd.correlate1d(x, W, origin=1), nd.convolve1d(x, W), nd.convolve1d(x, [1, 0, -1])", one_fiber=True),
    case("nd.correlate(x, W, origin=-1), nd.convolve(x, W, mode='constant', cval=1)", lengths=(2, 3, 21)),
    case("nd.uniform_filter1d(x, 4, origin=1), nd.uniform_filter(x), nd.uniform_filter(x, 1)", "f8 f4"),
    case("nd.uniform_filter1d(abs(x // 2), 3), nd.uniform_filter1d(x, 3, output=float)", "i2", special=False),
    case("nd.maximum_filter1d(x, 5, origin=-2), nd.minimum_filter(x, 4, mode='wrap')", "f4 ?", special=False),
    case("*[nd.median_filter(x, 4, mode=mode, cval=1) for mode in MODES],", special=False, lengths=(3, 21)),
    case(
        "nd.rank_filter(x, -2, 5, origin=1), nd.percentile_filter(x, 30, footprint=np.ones(6))",
        "f4 u1",
        special=False,
        lengths=(6, 21),
    ),
    case("*nd.label(x > y), nd.binary_erosion(x, [1, 1]), nd.binary_dilation(x > 0, W)", lengths=(2, 21)),
    case(
        "nd.binary_opening(x > y, iterations=2), nd.binary_closing(x > y, W, origin=-1, border_value=1)",
        lengths=(4, 21),
    ),
)
def test_filters(case):
    case.check()


def test_a_long_fiber_in_one_lane():
    check(lambda x: ndimage.gaussian_filter1d(x, 3.0), sample((2, 1300)))


@pytest.mark.filterwarnings("ignore::axiswise.FallbackWarning")
@pytest.mark.parametrize(
    ("call", "dtype"),
    [
        ("gaussian_filter1d(x, 1.3)", "u1"),
        ("convolve1d(x, [1, -1])", "u1"),
        ("median_filter(x, 3)", "f8"),
        ("maximum_filter1d(x, 3)", "f8"),
        ("median_filter(x, 3)", "i8"),
        ("median_filter(x, 11, origin=5, mode='mirror')", "i2"),
        ("minimum_filter(x, footprint=[1, 0, 1])", "i2"),
    ],
)
def test_what_depends_on_scipys_own_steps(call, dtype):
    """Truncation, wrapping, NaN, huge integers and windows that are longer than the fiber."""
    function, rows = define(f"def f(x): return nd.{call}", **NAMES), fibers(9, dtype)
    with quietly():
        assert_same(aw.apply_along_axis(function, 1, rows), np.apply_along_axis(function, 1, rows))


@pytest.mark.parametrize(
    ("call", "error"), [("uniform_filter1d(x, 0)", RuntimeError), ("correlate1d(x, W, origin=2)", ValueError)]
)
def test_bad_arguments_raise_scipys_errors(call, error):
    with pytest.raises(error), aw.options(strict=True):
        aw.apply_along_axis(define(f"def f(x): return nd.{call}", **NAMES), 1, sample((2, 5)))
