"""`group_apply` against the `groupby` of pandas and of xarray."""

import numpy as np
import pytest
from oracle import assert_same, sample

import axiswise as aw

pd, xr = pytest.importorskip("pandas"), pytest.importorskip("xarray")
pytestmark = pytest.mark.usefixtures("strict")
RNG = np.random.default_rng(0)
DAYS = pd.DatetimeIndex(
    np.datetime64("2019-06-01", "ns") + RNG.permutation(np.r_[:300:6, 700:760:6]).astype("m8[D]"), name="day"
)
VALUES = pd.DataFrame(sample((60, 2)), DAYS, ["a", "b"])
WORDS = RNG.choice(["x", "y", "z", None], 60)
CUBE = xr.DataArray(
    sample((4, 60, 5)),
    {"y": range(4), "time": DAYS.sort_values().to_numpy(), "x": range(5), "depth": ("time", RNG.random(60))},
    ("y", "time", "x"),
    name="heat",
)


def spread(x):
    return x.max() - x.min()


def lifted(x):
    return x - x.min()


@pytest.mark.parametrize(
    ("keys", "by"),
    [
        ({"k": WORDS}, "k"),
        ({"k": pd.Categorical(WORDS, ["z", "unused", "x", "y"])}, "k"),
        ({"k": pd.array([None, 2**60, 5] * 20, "Int64")}, "k"),
        ({"k": np.arange(60, dtype=np.int32)[::-1]}, "k"),
        ({"k": DAYS.floor("30D").tz_localize("UTC")}, ["k"]),
        ({"k": WORDS, "j": np.arange(60) % 2}, ["k", "j"]),
        ({"k": DAYS[::-1]}, pd.Grouper(key="k", freq="QS")),
        ({"k": WORDS}, ["k", pd.Grouper(freq="YS")]),
        ({}, pd.Grouper(freq="MS")),
        ({}, "day"),
        ({}, DAYS.month),
        ({}, pd.Series(WORDS, DAYS, name="word")),
        ({}, [3, 1, 2] * 20),
        ({}, [DAYS.year, DAYS.quarter]),
        ({}, lambda day: day.weekday()),
    ],
)
def test_pandas_own_groups(keys, by):
    frame = VALUES.assign(**keys)
    own = frame.groupby(by, observed=True)[["a", "b"]]
    pd.testing.assert_frame_equal(
        aw.group_apply(spread, frame, by=by), (own.max() - own.min()).dropna(), check_freq=False
    )
    pd.testing.assert_frame_equal(
        aw.group_apply(lifted, frame, by=by), VALUES - own.transform("min").loc[DAYS]
    )


@pytest.mark.parametrize("labels", [WORDS, pd.Categorical(WORDS, ["z", "x", "y"]), -np.arange(60) // 7])
def test_a_column_is_left_out_and_sorted_however_it_is_given(labels):
    frame = VALUES.assign(k=labels)
    for by in frame["k"], [frame["k"]], pd.Grouper(key="k"):
        pd.testing.assert_frame_equal(
            aw.group_apply(np.max, frame, by=by), frame.groupby("k", observed=True).max()
        )
    assert "a" in aw.group_apply(np.max, VALUES, by=VALUES["a"].round())
    with pytest.raises(KeyError, match="typo"):
        aw.group_apply(np.max, frame, by=["k", "typo"])


def test_several_series_give_a_frame_of_named_results():
    result = aw.group_apply(lambda a, b: {"dot": a @ b, "n": len(a)}, VALUES.a, VALUES.b, by=DAYS.year)
    own = (VALUES.a * VALUES.b).groupby(DAYS.year)
    pd.testing.assert_frame_equal(result, own.agg(dot="sum", n="size"))


def test_each_column_keeps_its_dtype():
    frame = VALUES.assign(k=WORDS, n=np.arange(60) + 2**60, c=VALUES.a.astype(np.float32), d=VALUES.b)
    scalars, arrays = aw.group_apply(lambda x: (x.max(), x[::-1]), frame.dropna(), by="k")
    pd.testing.assert_frame_equal(scalars, frame.groupby("k").max())
    pd.testing.assert_frame_equal(arrays, frame.dropna().groupby("k").transform(lambda x: x.to_numpy()[::-1]))


def test_several_keys_have_a_dimension_each():
    result = aw.group_apply(np.max, CUBE, by=["time.year", "time.season"])
    keys = {"year": CUBE.time.dt.year, "season": CUBE.time.dt.season}
    expected = CUBE.assign_coords(keys).groupby(list(keys)).max()
    xr.testing.assert_equal(result, expected.transpose(*result.dims))


def test_columns_in_groups_and_a_new_axis():
    result = aw.group_apply(spread, VALUES.T, by=DAYS.year, axis="columns")
    pd.testing.assert_frame_equal(result, VALUES.groupby(DAYS.year).agg(spread).T)
    ends = aw.group_apply(lambda x: np.quantile(x, [0, 1]), VALUES.a, by=WORDS, new_dim={"q": [0.0, 1.0]})
    expected = VALUES.a.groupby(WORDS).quantile([0, 1]).unstack().rename_axis(columns="q")
    pd.testing.assert_frame_equal(ends, expected)


@pytest.mark.parametrize(
    "by",
    [
        "time.month",
        "time.season",
        "time",
        (CUBE.depth > 0.5).rename("is_deep"),
        {"time": xr.groupers.TimeResampler("QS")},
        {"depth": xr.groupers.BinGrouper([0.2, 0.5, 0.9])},
    ],
)
@pytest.mark.parametrize("is_lazy", [False, True])
def test_xarrays_own_groups(by, is_lazy):
    cube = CUBE.chunk(time=25, y=2) if is_lazy and pytest.importorskip("dask") else CUBE
    scalars, arrays = aw.group_apply(lambda x: (spread(x), lifted(x)), cube, by=by)
    assert bool(scalars.chunks) == bool(arrays.chunks) == is_lazy
    own = CUBE.groupby(by)
    expected = own.max("time") - own.min("time")
    expected = expected.reset_coords(drop=True).assign_coords(y=CUBE.y)  # Old resamplers lose that.
    (dim,) = set(expected.dims) - {"x", "y"}
    xr.testing.assert_identical(scalars.compute(), expected.dropna(dim).transpose("y", dim, "x"))
    expected = CUBE.copy(data=np.full(CUBE.shape, np.nan))
    for _, group in own:
        expected.loc[{"time": group.time}] = group - group.min("time")
    xr.testing.assert_identical(arrays.compute(), expected)


def test_a_dataset_grouped_by_its_own_variable():
    dataset = xr.Dataset({"heat": CUBE, "kind": ("time", np.arange(60) % 3), "height": CUBE.x * 2})
    result = aw.group_apply(np.max, dataset, by="kind")
    xr.testing.assert_identical(
        result.heat, dataset.set_coords("kind").groupby("kind").max().heat.transpose("y", "kind", "x")
    )
    assert list(result) == ["heat", "height"]


def test_a_resampler_along_a_dimension_with_named_results():
    def summary(x):
        return {"top": x.max(), "ends": [x[0], x[-1]]}

    result = aw.group_apply(
        summary, CUBE.chunk(y=1), by=xr.groupers.TimeResampler("YS"), dim="time", new_dim="end"
    )
    own = CUBE.resample(time="YS")
    xr.testing.assert_equal(result.top.compute(), own.max())
    assert result.ends.dims == ("y", "time", "end", "x")
    assert_same(result.ends[:, :, 1].values, own.last().transpose(*CUBE.dims).values)


def test_tensors_expressions_and_fused_functions():
    expected = aw.group_apply(spread, CUBE, by="time.month")
    xr.testing.assert_identical(aw.group_apply(spread, aw.lazy(CUBE) * 1, by="time.month").eval(), expected)
    fused = aw.fuse(lambda cube: aw.group_apply(spread, cube * 1, by="time.month") + 0)
    xr.testing.assert_identical(fused(CUBE), expected)
    fused = aw.fuse(lambda frame: aw.group_apply(spread, frame * 1, by=frame.a > 0))
    pd.testing.assert_frame_equal(fused(VALUES), VALUES.groupby(VALUES.a > 0).agg(spread))
    keyed = VALUES.assign(k=np.arange(60.0) % 3)
    pd.testing.assert_frame_equal(
        aw.group_apply(np.max, aw.lazy(keyed), by="k").eval(), keyed.groupby("k").max()
    )
    torch = pytest.importorskip("torch")
    months = torch.tensor(CUBE.time.dt.month.values)
    assert torch.equal(
        aw.group_apply(spread, torch.tensor(CUBE.values), by=months, axis=1), torch.tensor(expected.values)
    )


def test_units_fall_back():
    metres = pytest.importorskip("pint").Quantity(np.array([1.0, 5.0, 4.0]), "m")
    with aw.options(strict=False), pytest.warns(aw.FallbackWarning):
        scalars, arrays = aw.group_apply(lambda x: (spread(x), lifted(x)), metres, by=[1, 0, 1])
    assert (scalars.m_as("m").tolist(), arrays.m_as("m").tolist()) == ([0, 3], [0, 0, 3])


@pytest.mark.parametrize(
    ("array", "keywords", "message"),
    [
        (VALUES, {"by": VALUES.a[::-1] > 0}, "unequal labels"),
        (VALUES, {"by": [1, 2, 3]}, "`by` has 3 labels"),
        (VALUES, {"by": "nothing"}, "nothing"),
        (CUBE, {"by": "time.month", "dim": "x"}, "`by` lies along 'time', but `axis` is 'x'"),
        (CUBE, {"by": CUBE.depth[:9]}, "`by` has 9 labels"),
        (CUBE, {"by": CUBE > 0}, "must be a 1-D array"),
    ],
)
def test_bad_labels(array, keywords, message):
    with pytest.raises((KeyError, ValueError), match=message):
        aw.group_apply(spread, array, **keywords)


@pytest.mark.parametrize(
    ("thing", "call"),
    [
        (VALUES.groupby(DAYS.year), "group_apply"),
        (VALUES.a.resample("YS"), "group_apply"),
        (CUBE.groupby("time.month"), "group_apply"),
        (CUBE.resample(time="YS"), "group_apply"),
        (VALUES.rolling(3), "rolling_apply"),
        (CUBE.rolling(time=3), "rolling_apply"),
    ],
)
def test_a_groupby_or_a_rolling_object_is_no_array(thing, call):
    for attempt in (
        lambda: aw.group_apply(spread, thing, by=DAYS.year),
        lambda: aw.apply_along_axis(spread, 0, thing),
        lambda: aw.dim_apply(np.dot, CUBE, thing, axis="time"),
        lambda: aw.vectorize(abs)(thing),
        lambda: aw.less(thing, 0),
        lambda: aw.lazy(thing),
    ):
        with pytest.raises(TypeError, match=f"not an array; pass the array itself to `aw.{call}"):
            attempt()


@pytest.mark.parametrize(
    "func", [lambda x: [x.max(), x.mean(), x.min()], lambda x: np.quantile(x, [0, 0.5, 1])]
)
def test_a_fixed_length_that_is_every_groups_by_chance_gets_no_labels(func):
    months = pd.Series(np.arange(12.0) ** 2, pd.date_range("2020", periods=12, freq="MS"))
    cube, quarters = xr.DataArray(months.rename_axis("time")), months.index.quarter
    for data, by in [(months, quarters), (cube, "time.quarter"), (cube.chunk(), "time.quarter")]:
        with pytest.raises(ValueError, match="fixed length; .* `new_dim`"):
            aw.group_apply(func, data, by=by)
    assert aw.group_apply(func, months, by=quarters, new_dim="k").loc[1].size == 3


@pytest.mark.parametrize(
    "func",
    [
        lambda x: [v * 2 for v in x],
        lambda x: np.concatenate([[0.0], np.diff(x)]),
        lambda x: np.tri(3) @ x,
        lambda x: x * np.array([1.0, 2.0, 3.0]),
    ],
)
def test_a_length_that_follows_groups_of_one_size_goes_back(func):
    values, by = pd.Series(np.arange(12.0) ** 2), np.arange(12) % 4
    expected = values.groupby(by).transform(lambda x: func(x.to_numpy()))
    pd.testing.assert_series_equal(aw.group_apply(func, values, by=by), expected)
