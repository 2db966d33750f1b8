"""`rolling_apply` and `generic_filter` on labelled, chunked and lazy arrays, and on tensors."""

import os
import runpy
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import axiswise as aw

pd, xr, dask, da = map(pytest.importorskip, ("pandas", "xarray", "dask", "dask.array"))
pytestmark = pytest.mark.usefixtures("strict")

RNG = np.random.default_rng(0)
VALUES = np.where(RNG.random((80, 3)) < 0.05, np.nan, RNG.integers(-99, 99, (80, 3)))
DATES = pd.DatetimeIndex(
    np.datetime64("2020-01-01", "s") + 86400 * RNG.choice([0, 1, 1, 2, 9], 80).cumsum(), name="time"
)
FRAME = pd.DataFrame(VALUES, DATES, pd.Index(list("abc"), name="site"))
CUBE = xr.DataArray(FRAME, name="rain")
IMAGE = RNG.normal(size=(20, 30))


def signature(x):
    total = 0.0
    for value in x:
        total = total * 0.5 + (value if value == value else 1)
    return total + len(x)


def never_computed():
    return dask.config.set(scheduler=lambda *_, **__: pytest.fail("a Dask array was computed"))


@pytest.mark.parametrize("how", [{"window": 4}, {"window": 5, "min_periods": 1, "center": True, "step": 3}])
def test_pandas_keeps_its_labels(how):
    expected = FRAME.rolling(**how).apply(signature, raw=True)
    pd.testing.assert_frame_equal(aw.rolling_apply(signature, FRAME, **how), expected)
    pd.testing.assert_frame_equal(aw.rolling_apply(signature, FRAME.T, axis="columns", **how), expected.T)
    pd.testing.assert_series_equal(aw.rolling_apply(signature, FRAME["b"], **how), expected["b"])


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize(
    "window", ["1s", "4D", "172801s", timedelta(hours=60), pd.offsets.Day(9), "90000D"], ids=str
)
def test_a_duration_along_irregular_dates(window, center):
    for frame in (
        FRAME,
        FRAME[::-1],
        FRAME.set_axis(DATES - DATES[9]),
        FRAME.tz_localize("Europe/Oslo"),
        FRAME[:0],
    ):
        for func in signature, np.nansum, np.nanmedian:
            expected = frame.rolling(window, center=center).apply(func, raw=True)
            pd.testing.assert_frame_equal(
                aw.rolling_apply(func, frame, window=window, center=center), expected
            )


@pytest.mark.parametrize("center", [False, True])
def test_the_edges_of_durations_are_found_in_pieces(center):
    seconds = np.random.default_rng(1).choice([0, 1, 2, 5000], 13_000, p=[0.4, 0.3, 0.299, 0.001]).cumsum()
    series = pd.Series(np.arange(13_000.0), seconds.astype("M8[s]"))
    for window in "1s", "7s", "20000s":
        expected = series.rolling(window, center=center).sum()
        pd.testing.assert_series_equal(
            aw.rolling_apply(np.sum, series, window=window, center=center), expected
        )
    ages = pd.Series(1.0, np.array([-(2**63) + 9, 0, 2**63 - 9], "M8[ns]"))
    assert aw.rolling_apply(np.sum, ages, window="1D", center=center).tolist() == [1, 1, 1]


def test_other_kinds_of_date():
    expected = FRAME.rolling("5D", 2).apply(signature, raw=True).to_numpy()
    how = {"window": np.timedelta64(5, "D"), "min_periods": 2}
    assert_array_equal(aw.rolling_apply(signature, FRAME.to_period("D"), **how), expected)
    assert_array_equal(aw.rolling_apply(signature, CUBE.T, dim="time", step=2, **how), expected[::2].T)
    assert_array_equal(aw.rolling_apply(signature, CUBE.to_dataset(), dim="time", **how).rain, expected)
    periods = FRAME.to_period("D")
    pd.testing.assert_frame_equal(
        aw.rolling_apply(signature, periods, window="36h"), periods.rolling("36h").apply(signature, raw=True)
    )
    with pytest.raises(ValueError, match="periods of fixed length"):
        aw.rolling_apply(signature, FRAME.to_period("M"), window="90D")
    pytest.importorskip("cftime")
    calendar = CUBE.convert_calendar("standard", use_cftime=True)
    assert_array_equal(aw.rolling_apply(signature, calendar, dim="time", **how), expected)


def test_a_rolling_beta():
    def beta(x, market):
        deviations = market - market.mean()
        return {"beta": (x * deviations).sum() / (deviations**2).sum(), "count": len(x)}

    frame, market = FRAME.reset_index(drop=True), pd.Series(RNG.normal(size=80))
    expected = frame.rolling(10).cov(market).div(market.rolling(10).var(), axis=0)
    pd.testing.assert_frame_equal(aw.rolling_apply(beta, frame, market, window=10)["beta"], expected)
    with pytest.raises(ValueError, match="unequal labels"):
        aw.rolling_apply(beta, frame, market[::-1], window=10)


@pytest.mark.parametrize("name", ["mean", "max", "std", "median"])
def test_xarrays_own_windows(name):
    with xr.set_options(use_numbagg=False):  # It takes many seconds to compile.
        expected = getattr(CUBE.rolling(time=5, min_periods=2, center=True), name)()
    result = aw.rolling_apply(
        getattr(np, f"nan{name}"), CUBE, dim="time", window=5, min_periods=2, center=True
    )
    xr.testing.assert_allclose(result, expected, rtol=1e-12)
    assert result.name == "rain"


@pytest.mark.parametrize(
    ("array", "window", "kind", "words"),
    [
        (FRAME.iloc[[0, 9, 4]], "3D", ValueError, "sorted dates.*sort_index"),
        (FRAME.set_axis(DATES.where(DATES > DATES[0])), "3D", ValueError, "NaT"),
        (FRAME.reset_index(drop=True), "3D", ValueError, "needs dates"),
        (FRAME, "0D", ValueError, "must be positive"),
        (FRAME, "2MS", ValueError, "fixed length"),
        (FRAME.rolling(3), 3, TypeError, "pass the array itself"),
        (FRAME.groupby("a"), 3, TypeError, "pass the array itself"),
        (CUBE.rolling(time=3), 3, TypeError, "pass the array itself"),
        (CUBE, 3, TypeError, "needs `axis`"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_bad_input(array, window, kind, words):
    with pytest.raises(kind, match=words):
        aw.rolling_apply(np.sum, array, window=window)


@pytest.mark.parametrize("func", [signature, np.nansum])
@pytest.mark.parametrize(
    "how",
    [
        {"window": 3},
        {"window": 25, "min_periods": 2, "center": True},
        {"window": 2, "step": 11},
        {"window": 100, "min_periods": 1},
        {"window": None},
        {"window": "12D", "center": True, "step": 2},
    ],
    ids=str,
)
def test_a_halo_may_span_several_chunks(func, how):
    with never_computed():
        lazy = aw.rolling_apply(func, CUBE.chunk(time=7, site=2), dim="time", **how)
    xr.testing.assert_identical(lazy.compute(), aw.rolling_apply(func, CUBE, dim="time", **how))
    assert len(lazy.chunks[0]) > 1 or how["window"] in (100, None)


def test_several_lazy_arrays_and_results():
    def f(x, y, weights):
        return x[0] * y[-1], x @ weights

    x, y, weights = VALUES.T.astype("f4"), np.arange(80.0), np.ones(4, "f4")
    with never_computed():
        lazy = aw.rolling_apply(
            f, da.from_array(x, (2, 9)), y, axis=1, window=4, weights=da.from_array(weights, 2)
        )
    assert [it.dtype for it in lazy] == ["f8", "f4"]
    for result, expected in zip(
        dask.compute(*lazy), aw.rolling_apply(f, x, y, axis=1, window=4, weights=weights)
    ):
        assert_array_equal(result, expected, strict=True)


def test_a_lazy_fallback_and_a_lazy_exception():
    x = np.arange(40.0)
    x[18:31] = np.nan
    with aw.options(strict=False), pytest.warns(aw.FallbackWarning):
        first, _ = aw.rolling_apply(lambda x: (os.getpid() and x[0], 1), da.from_array(x, 10), window=2)
    assert_array_equal(first.compute(), aw.rolling_apply(np.min, x, window=2))
    with pytest.raises(ZeroDivisionError) as caught:
        aw.rolling_apply(lambda x: 1 // int(x[-1] - 35), da.from_array(x, 10), window=2).compute()
    assert "in window (35,)" in caught.value.__notes__[0]


def test_masked_chunks():
    x = np.ma.masked_invalid(VALUES)
    result = aw.rolling_apply(np.max, da.from_array(x, 9, asarray=False), axis=0, window=3).compute()
    assert_array_equal(result.filled(-1000), FRAME.rolling(3).max().fillna(-1000))


@pytest.mark.parametrize("mode", ["reflect", "constant", "nearest", "mirror", "wrap"])
@pytest.mark.parametrize(
    "how", [{"size": (3, 4)}, {"size": (11, 2), "origin": (5, -1)}, {"size": (45, 1)}], ids=str
)
def test_a_filter_on_chunks(mode, how):
    with never_computed():
        lazy = aw.generic_filter(da.from_array(IMAGE, (2, 8)), signature, mode=mode, **how)
    assert_array_equal(lazy.compute(), aw.generic_filter(IMAGE, signature, mode=mode, **how), strict=True)


def test_a_filter_keeps_labels():
    expected = aw.generic_filter(VALUES, signature, (3, 1))
    xr.testing.assert_identical(aw.generic_filter(CUBE, signature, 3, axes="time"), CUBE.copy(data=expected))
    result = aw.generic_filter(FRAME, signature, (3, 1))
    pd.testing.assert_frame_equal(result, pd.DataFrame(expected, *FRAME.axes))


CALLS = [
    lambda x: aw.rolling_apply(signature, x, axis=0, window=3),
    lambda x: aw.rolling_apply(np.max, x, axis=1, window=3),
    lambda x: aw.generic_filter(x, signature, 3),
]


@pytest.mark.parametrize("call", CALLS)
def test_expressions(call):
    assert_array_equal(call(aw.lazy(IMAGE) * 2).eval(), call(IMAGE * 2))
    assert_array_equal(call(aw.lazy(da.from_array(IMAGE, 8)) * 2).eval(), call(IMAGE * 2))
    assert_array_equal(aw.fuse(lambda x: call(x * 2) + 1)(IMAGE), call(IMAGE * 2) + 1)
    pd.testing.assert_frame_equal(aw.fuse(lambda x: call(x * 2) + 1)(FRAME), call(FRAME * 2) + 1)
    xr.testing.assert_identical(aw.fuse(lambda x: call(x * 2) + 1)(CUBE), call(CUBE * 2) + 1)


@pytest.mark.parametrize("call", CALLS)
def test_tensors(call):
    torch = pytest.importorskip("torch")
    for result in call(torch.tensor(IMAGE).T), aw.fuse(call)(torch.tensor(IMAGE).T):
        assert type(result) is torch.Tensor
        assert_array_equal(result.numpy(), call(IMAGE.T))


def test_the_example_agrees_with_pandas_and_scipy(capsys):
    for library in "iris_sample_data", "netCDF4", "scipy":
        pytest.importorskip(library)
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "el_nino.py"), run_name="__main__")
    assert capsys.readouterr().out.count(" agrees, ") == 2
