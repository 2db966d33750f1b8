"""`rolling_apply` with `new_dim`."""

import numpy as np
import pytest

import axiswise as aw

LEVELS = [0.1, 0.5, 0.9]
DATA = np.random.default_rng(0).random((2, 9, 3))
DATA[0, 4, 1] = np.nan


def levels(x):
    return np.quantile(x, LEVELS)


def summary(x):
    return {"ends": [x.argmin(), x.argmax(), len(x)], "top": x.max()}


def by_hand(function, data, window):
    """Along axis 1."""
    expected = np.full((2, 9, 3, 3), np.nan)
    for i, end, j in np.ndindex(data.shape):
        values = data[i, max(end + 1 - window, 0) : end + 1, j]
        if np.count_nonzero(values == values) == window:
            expected[i, end, :, j] = function(values)
    return expected


@pytest.mark.parametrize("compiles", [True, False])
@pytest.mark.parametrize("window", [3, 20])
def test_arrays_make_an_axis_after_the_windows(compiles, window):
    with aw.options(compile=compiles, strict=compiles):
        result = aw.rolling_apply(levels, DATA, window=window, axis=1, new_dim={"level": LEVELS})
    np.testing.assert_allclose(result, by_hand(levels, DATA, window), rtol=1e-15, strict=True)


def test_a_series_gives_a_frame():
    pd = pytest.importorskip("pandas")
    series = pd.Series(DATA[0, :, 1], pd.date_range("2020", periods=9))
    result = aw.rolling_apply(np.quantile, series, window="3D", q=LEVELS, new_dim={"level": LEVELS})
    expected = {q: series.rolling("3D").apply(np.quantile, raw=True, args=(q,)) for q in LEVELS}
    pd.testing.assert_frame_equal(result, pd.DataFrame(expected).rename_axis(columns="level"))


@pytest.mark.parametrize("compiles", [True, False])
@pytest.mark.parametrize("chunks", [None, 3])
@pytest.mark.parametrize("new_dim", ["part", {"part": ["low", "high", "count"]}], ids=["name", "labels"])
def test_a_dict_gives_a_dataset(compiles, chunks, new_dim):
    xr = pytest.importorskip("xarray")
    data = DATA.copy()
    data[:, :4] = np.nan  # No window of the first block gets a call.
    cube = xr.DataArray(data, {"time": np.arange(9)}, ("x", "time", "y"))
    if chunks:
        pytest.importorskip("dask")
        cube = cube.chunk(time=chunks)
    with aw.options(compile=compiles, strict=compiles):
        result = aw.rolling_apply(summary, cube, window=3, dim="time", new_dim=new_dim)
    assert bool(result.ends.chunks) == bool(chunks)
    ends = by_hand(lambda x: summary(x)["ends"], data, 3)
    expected = xr.Dataset(
        {"ends": (("x", "time", "part", "y"), ends), "top": cube.compute().rolling(time=3).max()},
        None if new_dim == "part" else new_dim,
    )
    xr.testing.assert_identical(result.compute(), expected)


def test_a_length_that_the_data_tells():
    da = pytest.importorskip("dask.array")
    data = np.array([3.0, 1, 2, 7, 5, 4])
    expected = [[np.nan] * 2, [1, 3], [1, 2], [2, 7], [5, 7], [4, 5]]
    for given in (data, da.from_array(data, 3)):
        np.testing.assert_array_equal(aw.rolling_apply(np.unique, given, window=2, new_dim="n"), expected)


def test_arrays_need_a_new_axis_and_one_length():
    with pytest.raises(TypeError, match="pass `new_dim`"), aw.options(compile=False):
        aw.rolling_apply(levels, DATA, window=3, axis=1)
    with pytest.raises(ValueError, match=r"length|shape"):
        aw.rolling_apply(np.sort, DATA, window=3, min_periods=1, axis=1, new_dim="rank")


def test_the_function_may_have_the_parameter():
    result = aw.rolling_apply(lambda x, new_dim: x[0] + new_dim, np.arange(3.0), window=1, new_dim=2)
    assert result.tolist() == [2, 3, 4]


def test_a_window_without_a_call_is_masked_along_the_new_axis():
    masked = np.ma.masked_equal([2.0, 1, 9, 4, 3], 9)
    result = aw.rolling_apply(lambda x: [x.min(), x.max()], masked, window=2, new_dim="end")
    assert result.tolist() == [[None, None], [1, 2], [None, None], [None, None], [3, 4]]
