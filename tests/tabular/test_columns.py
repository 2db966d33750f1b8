"""`df.apply(f, engine=aw)` on columns, and `series.map(f, engine=aw)`, against pandas itself."""

import numpy as np
import pytest
from tabular_checks import HAS_ARROW, assert_same, check, column, frame, pd

import axiswise as aw


def of_series(source):
    return eval(f"lambda s: {source}")


def three_columns(kind):
    """If they have gaps, the last has nothing else."""
    df = frame(9, a=kind, b=kind, c=kind)
    return df.assign(c=df.c * np.nan) if kind.endswith("?") else df


@pytest.mark.parametrize("kind", ["float64?", "float32?", "int64"])
@pytest.mark.parametrize(
    "source",
    [
        "{0: (s.sum(), s.mean(), s.min(), s.max(), s.count(), s.prod(), s.std(), s.var(ddof=0), s.any(), "
        "s.all())}",
        "{0: (s.median(), s.mean(skipna=False), s.std(skipna=False), s[s > 99].mean(), s[s > 99].min(), "
        "np.std(s))}",
        "s.cumsum() + s.cummax().shift(-2) * s.diff() - s.fillna(0).clip(0, 3)",
        "s.pct_change()",
    ],
)
def test_methods_have_pandas_meaning(source, kind):
    check(three_columns(kind).apply, of_series(source), rtol=1e-6 if "32" in kind else 1e-13)


@pytest.mark.parametrize("use_bottleneck", [False, True])
def test_reductions_give_pandas_types_with_or_without_bottleneck(use_bottleneck):
    df = pd.DataFrame({"a": [1.0, 2.0], "b": [1.0, np.inf], "c": [3.0, 4.0]})
    f = of_series("{0: (s.max(), s.min(), s.median(skipna=False), s.max(skipna=s.iloc[0] > 2))}")
    with pd.option_context("compute.use_bottleneck", use_bottleneck):
        check(df.apply, f)


@pytest.mark.parametrize(
    "source",
    [
        "{0: (s.dropna().iloc[1:].sum(), s.iloc[-1], s[0], s.values[1], s.quantile(0.3), s.nunique(), "
        "s.name)}",
        "(s / s.cummax() - 1).min() + ((s > 0) & (s < 3)).mean() + s.isna().sum() + np.percentile(s, 30)",
        "np.log(s.ffill().abs() + 1).round(1) * np.float32(2)",
        "np.where(s > 0, s, 0)",
        "pd.Series({'low': s.min(), 'high': s.max()})",
        "[s.min(), s.max()]",
        "s.argmax()",
        "1 if s else 0",
    ],
)
def test_results_of_a_column(source):
    check(three_columns("float64?").apply, of_series(source), rtol=1e-13)


@pytest.mark.parametrize(
    "source",
    ["s.dropna()", "s.skew()", "s.clip(upper=2.5)", "(s.iloc[1:] - s.iloc[:-1]).sum()", "s // (s - s)"],
)
def test_anything_else_is_left_to_pandas(source):
    check(three_columns("int64").apply, of_series(source), compiles=False)


def test_a_series_in_a_loop():
    def halved(s):
        while s.max() > 1:
            s = s / 2
        return s

    def shifting(s):
        total, before = 0.0, s
        for start in range(2):
            part = s.iloc[start : start + 3]
            total, before = total + (part - before).sum(), part
        return total

    check(three_columns("float64?").apply, halved)
    check(three_columns("float64?").apply, shifting, compiles=False)


def test_each_column_keeps_its_dtype():
    df = frame(a="int64", b="int64", c="float32?", d="bool")
    check(df.apply, lambda s: s.cumsum())
    check(df.assign(e="text").apply, lambda s: s.max(), compiles=False)


def test_a_subclass_keeps_its_class():
    class Column(pd.Series):
        _constructor = property(lambda self: Column)

    class Table(pd.DataFrame):
        _constructor, _constructor_sliced = property(lambda self: Table), Column

    check(Table(frame(a="int64", b="float64")).apply, lambda s: s.sum(), compiles=False)


def test_no_write_reaches_the_frame():
    def write(s):
        s.values[0] = 5.0

    check(three_columns("float64").apply, write)


@pytest.mark.parametrize("function", ["sum", ["min", "max"], np.abs])
def test_what_works_on_whole_columns_goes_to_pandas(function):
    check(three_columns("float64").apply, function)


@pytest.mark.parametrize("kind", ["float32?", "int8", "Int8?", "Float32?", "boolean?", "int64[pyarrow]?"])
@pytest.mark.parametrize("source", ["s * 100", "s * 2.5 if s > 0 else 'low' if s < -4 else 0"])
def test_map_hands_over_pythons_numbers(source, kind):
    check(frame(a=kind).a.map, of_series(source), na_action="ignore")


@pytest.mark.parametrize("kind", ["str?", "python?", "string?", "object?", "category?"])
def test_map_on_strings(kind):
    series, rates = frame(a=kind).a, {"call": 1.5}
    check(series.map, lambda s, default: rates.get(s, default), default=0)
    check(series.map, lambda s: s.upper(), na_action="ignore")


@pytest.mark.parametrize("kind", ["zoned?", "duration?"])
def test_map_on_dates(kind):
    check(frame(a=kind).a.map, lambda s: s + pd.Timedelta("1h"))


@pytest.mark.filterwarnings("ignore::axiswise.FallbackWarning")
def test_missing_values_are_skipped_in_python_too():
    def counting():
        seen = []
        return lambda s: seen.append(s) or len(seen) if s > 3 else len(seen)

    series = frame(a="float64?").a
    assert_same(series.map(counting(), "ignore", engine=aw), series.map(counting(), "ignore"))


def test_objects_that_are_equal_stay_distinct():
    series = pd.Series([1, 1.0, True, -0.0, 0.0, None, np.nan, "1", np.float32(1), 2**70], dtype=object)
    check(series.map, lambda s: (s, str(s)))


@pytest.mark.cpu_only
@pytest.mark.parametrize("storage", ["python", "pyarrow", "chunks"])
def test_a_long_column_of_strings(storage, rng):
    if storage != "python" and not HAS_ARROW:
        pytest.skip("needs pyarrow")
    words = column("object", rng, 60_000, gaps=True).tolist()
    near = ["iron condor, wild", "iron cOndor, wide", "cal", "call\0", "call ", "put\0a", "put\0b", "z" * 40]
    words[7:-1:997] = rng.choice(np.array(near, object), len(words[7:-1:997]))
    series = pd.Series(
        [*words, "é"], dtype=pd.StringDtype("python" if storage == "python" else "pyarrow", np.nan)
    )
    series = pd.concat([series[:100], series[100:]]) if storage == "chunks" else series[3:]
    with aw.options(strict=True):
        assert series.map(lambda s: s, engine=aw).equals(series.map(lambda s: s))


@pytest.mark.parametrize("kind", ["float64?", "float32", "int64", "int32"])
def test_a_shift_that_fills_and_a_difference(kind):
    for source in ("s.shift(-2, fill_value=0)", "s.diff(2)"):
        check(three_columns(kind).apply, of_series(source))
