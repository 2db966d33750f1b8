"""Results that have names: dicts, named tuples, `new_dim` and `dim`."""

import os
from collections import namedtuple

import numpy as np
import pytest
from oracle import assert_same, sample

import axiswise as aw

pd, xr = pytest.importorskip("pandas"), pytest.importorskip("xarray")
Extent = namedtuple("Extent", "low high")
X = sample((30, 5))
LABELLED = xr.DataArray(X, {"site": np.arange(30), "time": [2, 4, 6, 8, 10]})


def summary(x):
    if x[0] > x[1]:
        return {"high": x.max(), "low": x.min()}
    return {"low": x.min(), "high": x.max()}


def extent(x):
    return Extent(x.min(), x.max())


def ends(x):
    return np.array([x[0], x[-1]])


@pytest.mark.parametrize("compiles", [True, False])
@pytest.mark.parametrize("wrap", [np.asarray, aw.lazy])
def test_a_dict_and_a_named_tuple_stay_what_they_are(compiles, wrap):
    with aw.options(strict=True, compile=compiles):
        for _ in range(2):
            by_key, by_field = aw.dim_apply(summary, wrap(X), axis=1), aw.dim_apply(extent, wrap(X), dim=1)
            assert (type(by_key), type(by_field)) == (dict, Extent)
            assert_same(np.array([by_key["low"], by_key["high"]]), np.array([X.min(1), X.max(1)]))
            assert_same(np.array(by_field), np.array([X.min(1), X.max(1)]))


def test_an_exited_fiber_gives_its_keys_in_any_order_but_no_others():
    def mostly(x, key):
        if x[0] > 50:
            os.getpid()
            return {key: x[1], "a": x[0]}
        found = {"a": x[0]}
        found["b"] = x[1]
        return found

    x = X.copy()
    x[3, 0] = 100
    result = aw.dim_apply(mostly, x, axis=1, key="b")
    assert_same(np.c_[result["a"], result["b"]], x[:, :2])
    with pytest.raises(ValueError, match="different keys"):
        aw.dim_apply(mostly, x, axis=1, key="c")


def test_numpys_own_calls_give_no_names():
    assert type(aw.vectorize(extent, signature="(n)->(),()")(X)) is tuple
    assert_same(aw.apply_along_axis(extent, 1, X), np.apply_along_axis(extent, 1, X))


@pytest.mark.usefixtures("strict")
def test_a_dict_becomes_a_dataset_or_a_frame():
    expected = xr.Dataset({"low": LABELLED.min("time"), "high": LABELLED.max("time")})
    xr.testing.assert_identical(aw.dim_apply(summary, LABELLED, dim="time"), expected)
    pytest.importorskip("dask")
    lazy = aw.dim_apply(summary, LABELLED.chunk(site=7), dim="time")
    assert lazy.low.chunks
    xr.testing.assert_identical(lazy.compute(), expected)
    frame = aw.dim_apply(summary, LABELLED.to_pandas(), axis=1)
    pd.testing.assert_frame_equal(frame, expected.to_dataframe(), check_like=True)


@pytest.mark.usefixtures("strict")
def test_a_new_axis_beside_the_old_one():
    def both(x):
        return {"total": np.cumsum(x), "ends": ends(x), "first": x[0]}

    unnamed = aw.dim_apply(both, LABELLED, dim="time")
    assert [it.dims[1:] for it in unnamed.values()] == [("time",), ("time_ends",), ()]
    named = aw.dim_apply(both, LABELLED, dim="time", new_dim={"end": ["start", "stop"]})
    xr.testing.assert_equal(named.total, LABELLED.cumsum("time").assign_coords(time=LABELLED.time))
    assert_same(named.ends.sel(end="stop").values, X[:, -1])


@pytest.mark.usefixtures("strict")
def test_new_dim_in_each_call_and_holder():
    new_dim = {"end": [0, -1]}
    expected = xr.DataArray(X[:, [0, -1]], {"site": LABELLED.site, **new_dim})
    gufunc = aw.vectorize(ends, signature="(n)->(m)")
    xr.testing.assert_identical(aw.apply_along_axis(ends, "time", LABELLED, new_dim=new_dim), expected)
    xr.testing.assert_identical(gufunc(LABELLED, dim="time", new_dim=new_dim), expected)
    lazy = aw.dim_apply(ends, aw.lazy(LABELLED), dim="time", new_dim=new_dim)
    xr.testing.assert_identical(lazy.eval(), expected)
    dataset = aw.dim_apply(ends, LABELLED.to_dataset(name="v"), dim="time", new_dim=new_dim)
    xr.testing.assert_identical(dataset, expected.to_dataset(name="v"))
    frame = aw.dim_apply(ends, LABELLED.to_pandas(), axis=1, new_dim=new_dim)
    pd.testing.assert_frame_equal(frame, expected.to_pandas())
    assert aw.dim_apply(np.cumsum, LABELLED, dim="time", new_dim="step").dims == ("site", "step")


@pytest.mark.parametrize(
    ("function", "keywords", "message"),
    [
        (ends, {"new_dim": {"end": [1, 2, 3]}}, "3 labels for 'end', whose length is 2"),
        (ends, {"new_dim": "site"}, "another dimension"),
        (ends, {"new_dim": ("a", "b")}, "names 2 axes"),
        (extent, {"new_dim": "end"}, "returns no array"),
        (ends, {"axis": 1}, "only one of them"),
    ],
)
def test_bad_names(function, keywords, message):
    with pytest.raises((TypeError, ValueError), match=message):
        aw.dim_apply(function, LABELLED, dim="time", **keywords)


@pytest.mark.usefixtures("strict")
def test_a_parameter_of_the_function_keeps_its_name():
    assert_same(aw.dim_apply(lambda x, dim, new_dim: x[dim + new_dim], X, axis=1, dim=1, new_dim=2), X[:, 3])
    assert_same(aw.dim_apply(lambda x, axis: x[axis], X, dim=1, axis=2), X[:, 2])
    assert_same(aw.dim_apply(lambda x, **more: x[more["dim"]], X, axis=1, dim=2), X[:, 2])


def test_flip_and_cross_take_dim():
    xr.testing.assert_identical(aw.flip(LABELLED, dim="time").eval(), LABELLED[:, ::-1])
    assert_same(aw.cross(X[:3, :3], X[3:6, :3], dim=1), np.cross(X[:3, :3], X[3:6, :3]))
