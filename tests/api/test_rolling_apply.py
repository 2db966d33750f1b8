"""`rolling_apply` on bare arrays, against pandas' own windows."""

import os
import tracemalloc
from collections import namedtuple
from functools import partial

import numpy as np
import pytest
from oracle import assert_same, quietly
from targets import on_target
from test_guard_pages import PLACES

import axiswise as aw

pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.usefixtures("strict")

WINDOWS = [
    {"window": 1},
    {"window": 7},
    {"window": 6, "min_periods": 2},
    {"window": 6, "min_periods": 0, "center": True},
    {"window": 5, "center": True, "step": 3},
    {"window": 4, "min_periods": 1, "step": 9},
    {"window": 200},
    {"window": 200, "min_periods": 3, "center": True},
    {"window": None},
    {"window": None, "min_periods": 12, "step": 2},
]
Range = namedtuple("Range", "low high")


def gappy(shape, dtype=float, seed=0):
    rng = np.random.default_rng(seed)
    x = (rng.normal(size=shape) * 40).astype(dtype)
    if x.dtype.kind == "f":
        x[rng.random(shape) < 0.05], x[20:28] = np.nan, np.nan
    return x


def expected_of(func, *arrays, window, axis=0, min_periods=None, center=False, step=1, dtype=float, **params):
    """pandas picks the positions, and the function gets the arrays' own values there."""
    arrays = np.broadcast_arrays(*(np.moveaxis(it, axis if it.ndim > 1 else 0, -1) for it in arrays))
    *outer, length = arrays[0].shape
    result = np.empty((*outer, len(range(0, length, step))), dtype)
    for index in np.ndindex(*outer):
        valid = np.all([it[index] == it[index] for it in arrays], 0)
        places = pd.Series(np.where(valid, np.arange(length), np.nan))
        rolling = (
            places.expanding(min_periods or 1)
            if window is None
            else places.rolling(window, min_periods, center)
        )
        is_called = rolling.apply(lambda _: 0, raw=True).notna().to_numpy()[::step]
        windows = [it.index.to_numpy() for it in rolling][::step]
        with quietly():
            result[index] = [
                func(*(it[index][at] for it in arrays), **params) if called else np.nan
                for at, called in zip(windows, is_called)
            ]
    return np.moveaxis(result, -1, axis)


def check(func, *arrays, axis=0, dtype=float, rtol=0.0, atol=0.0, **how):
    result = aw.rolling_apply(func, *map(on_target, arrays), axis=axis, **how)
    expected = expected_of(func, *arrays, axis=axis, dtype=dtype, **how)
    assert_same(result, expected, rtol=rtol, atol=atol, what=f"{func} {how}")


def signature(x):
    """Tells any two windows apart, with or without NaN."""
    total = 0.0
    for i, value in enumerate(x):
        total = total * 0.5 + (value if value == value else i)
    return total + len(x)


@pytest.mark.parametrize("how", WINDOWS, ids=str)
def test_the_windows_are_pandas(how):
    x = gappy((90, 3))
    frame, given = pd.DataFrame(x), dict(how)
    step, window = given.pop("step", 1), given.pop("window")
    rolling = frame.expanding(**given) if window is None else frame.rolling(window, **given)
    expected = rolling.apply(signature, raw=True).to_numpy()[::step]
    assert_same(aw.rolling_apply(signature, on_target(x), axis=0, **how), expected)
    assert_same(aw.rolling_apply(signature, on_target(x.T.copy()), dim=-1, **how), expected.T)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("side", ["start", "end"])
def test_no_window_reads_beyond_its_array(place, side):
    x = PLACES[place](gappy((64, 2)), side)
    for func in signature, np.nanmedian, np.nanmax:
        check(func, x, window=9, min_periods=1, center=True)
        check(func, PLACES[place](x[:, 0].copy(), side), window=9, min_periods=1, center=True)


@pytest.mark.parametrize("shape", [(0,), (1,), (0, 3), (4, 0), (3, 30, 2)])
def test_any_shape(shape):
    for func in signature, np.sum:
        check(func, np.arange(np.prod(shape), dtype=">f8").reshape(shape), axis=len(shape) // 3, window=2)


@pytest.mark.parametrize(
    ("func", "given", "made"),
    [
        (lambda x: x[0] + x[-1], "f4", "f4"),
        (lambda x: x[0] if x[0] > 0 else 0, "f4", "f4"),
        (lambda x: float(x[0]), "f4", "f8"),
        (len, "f4", "f8"),
        (lambda x: x[0] // 3, "i1", "f8"),
        (lambda x: x[0] > x[1], "i8", "f8"),
    ],
)
def test_results_are_floats(func, given, made):
    check(func, gappy(50, given), window=3, dtype=made)
    with aw.options(compile=False):
        assert aw.rolling_apply(func, gappy(50, given), window=3).dtype == made


def test_complex_numbers():
    check(lambda x: x.cumsum()[-1], gappy(50) * (1 + 2j), window=3, dtype=complex)


@pytest.mark.parametrize("compile", [True, False])
def test_a_missing_date_is_nat(compile):
    days = np.array([0, 2, "NaT", 8, 18], "m8[D]") + np.datetime64("2020-01-01")
    with aw.options(compile=compile):
        spans = aw.rolling_apply(lambda x: x[-1] - x[0], days, window=2)
    np.testing.assert_array_equal(spans, np.array(["NaT", 2, "NaT", "NaT", 10], "m8[D]"), strict=True)


def test_several_arrays_keep_their_dtypes_and_infinities():
    def f(x, counts, scale):
        return x.max() * scale + (counts[-1] >> 1)

    x = gappy((60, 5))
    x[40] = np.inf
    check(f, x, gappy(60, int), window=4, min_periods=2, scale=3)
    check(lambda x, y: np.nansum(x * y), x, gappy((60, 1), seed=1), window=5, min_periods=4)


@pytest.mark.parametrize("compile", [True, False])
def test_several_results(compile):
    x = gappy(40)
    low, high = (expected_of(it, x, window=3) for it in (np.min, np.max))
    with aw.options(compile=compile):
        plain = aw.rolling_apply(lambda x: (x.min(), x.max()), x, window=3)
        named = aw.rolling_apply(lambda x: Range(x.min(), x.max()), x, window=3)
        keyed = aw.rolling_apply(lambda x: {"low": x.min(), "high": x.max()}, x, window=3)
    for result in plain, (named.low, named.high), (keyed["low"], keyed["high"]):
        assert_same(result, (low, high))


def test_a_window_is_a_private_copy():
    def f(x):
        x -= x[0]
        x.sort()
        return x[1]

    x = gappy(80)
    check(f, given := x.copy(), window=4)
    assert_same(given, x)


def test_only_the_windows_that_exit_run_in_python():
    seen = []

    def f(x):
        if x[-1] > 70:
            seen.append(os.getpid() and x[-1])
            x[:] = 0
        return x[0], len(x)

    x = gappy((300, 2))
    with aw.options(strict=False), aw.explain() as runs:
        first, _ = aw.rolling_apply(f, on_target(x), axis=0, window=3)
    ours, seen[:] = seen[:], []
    assert_same(first, expected_of(lambda x: f(x)[0], x, window=3))
    assert ours == seen and sum(it.exits for it in runs) == len(seen)


def test_an_exit_that_changes_a_variable():
    state = {"offset": 0.0}

    def f(x):
        if x[-1] == 100:
            state["offset"] += os.getpid() and 1.0
        return x[0] + state["offset"], 1

    x = gappy(60)
    x[50], x[55] = 100, np.nan
    with aw.options(strict=False), pytest.warns(aw.FallbackWarning):
        result, _ = aw.rolling_apply(f, x, window=2)
    state["offset"] = 0.0
    assert_same(result, expected_of(lambda x: f(x)[0], x, window=2))


def test_an_exception_names_its_window():
    def f(x):
        return 1 // int(x[-1])

    x = np.ones((30, 3))
    x[0], x[17, 1], x[5, 2] = 0, 0, 0
    with pytest.raises(ZeroDivisionError) as caught:
        aw.rolling_apply(f, on_target(x), axis=0, window=2)
    assert "in window (17, 1)" in caught.value.__notes__[0]


def test_a_function_that_only_raises_is_harmless_without_a_call():
    assert np.isnan(aw.rolling_apply(lambda x: x[len(x)], np.ones(3), window=4)).all()


def test_a_fallback():
    def f(x):
        return os.getpid() and x[0], 2

    x = gappy(40)
    with pytest.raises(aw.UnsupportedError, match="getpid"):
        aw.rolling_apply(f, x, window=3)
    with (
        aw.options(strict=False),
        pytest.warns(aw.FallbackWarning, match="getpid.*`f` runs in plain Python.$"),
    ):
        first, _ = aw.rolling_apply(f, x, window=3)
    assert_same(first, expected_of(lambda x: x[0], x, window=3))


@pytest.mark.parametrize("func", [np.sum, lambda x: x[0] * x[1]])
def test_an_error_state_is_honoured(func):
    with np.errstate(over="raise"), pytest.raises(FloatingPointError):
        aw.rolling_apply(func, np.full(5, 1e308), window=2)


@pytest.mark.cpu_only
def test_a_masked_value_is_missing():
    def f(x):
        return x.sum() / len(x)

    x = np.ma.masked_array(np.arange(100.0), np.isin(np.arange(100), [30, 31]))
    with aw.options(strict=False), aw.explain() as runs:
        result = aw.rolling_apply(f, x, window=3, min_periods=2)
    expected = pd.Series(x.filled(np.nan)).rolling(3, 2).apply(lambda x: np.nansum(x) / len(x), raw=True)
    assert_same(result.filled(-1), expected.fillna(-1).to_numpy())
    assert runs[-1].exits == 2
    assert aw.rolling_apply(np.max, x, window=3).mask.sum() == 6


TOTALS = [
    getattr(np, nan + name) for name in ("sum", "mean", "var", "std", "min", "max") for nan in ("", "nan")
]
RANKS = [
    np.median,
    np.nanmedian,
    partial(np.nanquantile, q=0.3),
    partial(np.percentile, q=100, method="lower"),
]


def name_of(func):
    return getattr(func, "func", func).__name__


@pytest.mark.parametrize(
    "func", [*TOTALS, partial(np.nanstd, ddof=2), partial(np.var, ddof=1), *RANKS], ids=name_of
)
def test_a_known_reduction(func):
    x = gappy((45, 2)).round(-1)
    x[[3, 33], 0], x[[35, 36], 1] = np.inf, -np.inf
    for how in WINDOWS:
        with aw.explain() as runs:
            check(func, x, rtol=0 if func in RANKS else 1e-13, **how)
        assert {it.function for it in runs} <= {"summarised", "ranked"}


@pytest.mark.parametrize("func", [np.nanmean, np.nanmedian])
@pytest.mark.parametrize(("length", "window", "step"), [(1700, 5, 1), (1900, 30, 7), (5000, 400, 13)])
def test_a_long_column_is_cut_into_stretches(func, length, window, step):
    check(func, gappy(length), window=window, min_periods=2, center=True, step=step, atol=1e-13)


def test_infinities_in_a_wide_quantile():
    x = np.random.default_rng(0).choice([-np.inf, -1.0, 0.0, 2.0, np.inf, np.nan], 500)
    for q in 0.0, 0.2, 0.5, 0.8, 1.0:
        check(np.nanquantile, x, window=390, min_periods=1, step=3, q=q)


@pytest.mark.parametrize(
    ("func", "dtype"),
    [(np.sum, "i8"), (np.mean, "?"), (np.std, "f4"), (np.median, "f4"), (partial(np.quantile, q=0.4), "i1")],
)
def test_a_known_reduction_of_another_dtype(func, dtype):
    x = gappy(60, dtype)
    x[::2] += x.dtype.type(2**62 if dtype == "i8" else 0)
    check(func, x, window=4, dtype="f4" if dtype == "f4" else float, rtol=1e-6 * (func is np.std))


def test_a_value_that_has_left_leaves_no_residue():
    assert aw.rolling_apply(np.mean, np.array([1e17, 1, 0, 0]), window=2).tolist()[2:] == [0.5, 0]
    x = np.array([1e200, np.inf, 1e9 + 0.1, 1e9 + 0.1, 1e9 + 0.1, 1e9 + 0.1, 1e9 + 1.1, -1e200])
    assert aw.rolling_apply(np.var, x, window=3).tolist()[4:] == [
        0,
        0,
        pytest.approx(2 / 9, rel=1e-14),
        np.inf,
    ]


@pytest.mark.cpu_only
def test_a_wide_sum_is_as_accurate_as_a_pairwise_one():
    assert aw.rolling_apply(np.sum, np.full(100_000, 0.1), window=None)[-1] == pytest.approx(1e4, rel=4e-16)


@pytest.mark.cpu_only
@pytest.mark.parametrize("step", [1, 2, 7])
def test_the_places_along_a_long_axis_are_counted(step):
    def f(x):
        return x[-1] - x[0] / 2 if x[-1] != 69_993 else os.getpid() and -1.0

    column = np.arange(70_001.0)
    for x in column, np.stack([column, -column], 1), np.stack([column, -column]).T:
        expected = np.where(x == 69_993, -1, x - x[np.maximum(np.arange(len(x)) - 2, 0)] / 2)
        with aw.options(strict=False):
            assert_same(aw.rolling_apply(f, x, axis=0, window=3, min_periods=1, step=step), expected[::step])
    for _ in range(3):  # The later calls may be prepared.
        assert_same(aw.rolling_apply(lambda x: x[0], column, window=1, step=step), column[::step])


@pytest.mark.cpu_only
@pytest.mark.parametrize("func", [np.mean, lambda x: x[0] - x[-1]])
def test_windows_are_not_copied_out(func):
    x = np.ones(1_000_000)
    aw.rolling_apply(func, x, window=500)
    tracemalloc.start()
    aw.rolling_apply(func, x, window=500)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * x.nbytes


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("how", "kind", "words"),
    [
        ({"window": 0}, ValueError, "`window` must be at least 1"),
        ({"window": -3}, ValueError, "`window` must be at least 1"),
        ({"window": 2.5}, TypeError, "a count, a duration"),
        ({"window": "3D"}, ValueError, "needs dates"),
        ({"window": 2, "min_periods": 3}, ValueError, "at most `window`"),
        ({"window": 2, "min_periods": -1}, ValueError, "`min_periods` must be at least 0"),
        ({"window": 2, "step": 0}, ValueError, "`step` must be at least 1"),
        ({"window": 2, "center": "yes"}, TypeError, "`center`"),
        ({"window": None, "center": True}, ValueError, "no center"),
        ({"window": 2, "axis": 1}, np.exceptions.AxisError, "axis"),
    ],
)
def test_a_bad_window(how, kind, words):
    with pytest.raises(kind, match=words):
        aw.rolling_apply(np.sum, np.ones(5), **how)


@pytest.mark.cpu_only
@pytest.mark.filterwarnings("ignore::axiswise.FallbackWarning")
def test_bad_arrays_and_results():
    with pytest.raises(TypeError, match="needs `axis`"):
        aw.rolling_apply(np.sum, np.ones((3, 3)), window=2)
    with pytest.raises(ValueError, match="one length along `axis`"):
        aw.rolling_apply(np.dot, np.ones(3), np.ones(4), window=2)
    for func, words in (
        (np.sort, "not an array"),
        (lambda x: None, "real number"),
        (lambda x: "1", "real number"),
    ):
        with aw.options(strict=False), pytest.raises(TypeError, match=words):
            aw.rolling_apply(func, np.ones(3), window=2)
