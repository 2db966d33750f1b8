"""`df.apply(f, axis=1, engine=aw)` against pandas itself."""

import datetime
import re
import warnings
from collections import namedtuple

import numpy as np
import pytest
from oracle import run_python
from tabular_checks import WORDS, assert_same, check, frame, pd

import axiswise as aw

RATES = {"call": 1.5, "put": 2, "": None}
PAIRS = {word: (number, word[:1]) for number, word in enumerate(WORDS)}
STEPS = {word: lambda v, step=step: v + step for step, word in enumerate(WORDS)}
NAMES = {number: f"n{number}" for number in range(300)}
PRICES = pd.Series(range(len(WORDS)), WORDS)
LIQUID, CUTOFF, WORD, SOME = (
    {"call", "put"},
    pd.Timestamp("2021-03-01"),
    re.compile("([a-z]+) "),
    ["x", "y", "i"],
)
LONG, NANS = [*NAMES.values(), "put"], [np.nan, "put"]
Pair = namedtuple("Pair", "first second")
MIXED = frame(
    **{"x": "float64", "y": "float64?", "i": "int64", "f": "float32", "b": "bool", "s": "str", "t": "str?"},
    **{
        "c": "category?",
        "o": "object?",
        "n": "Int64?",
        "d": "date",
        "e": "date?",
        "z": "zoned?",
        "u": "duration",
    },
)
NUMERIC = frame(x="float64", y="float64?", i="int64", f="float32")


def of_row(source):
    return eval(f"lambda r: {source}", {**globals(), "datetime": datetime})


@pytest.mark.parametrize(
    "source",
    [
        # A tuple stays one, so the type of each of its items is compared.
        "(r.x, r['i'], r.f, r.b, r.t, r.c, r.o, r.n, r.e, r.z, r.u, r.name, r.iloc[2], r.get('no', 3), "
        "'x' in r)",
        "(r.s == 'call', r.t in ('call', 'put'), r.c not in LIQUID, 'l' in r.s, r.s == r.t, r.s < 'd', "
        "r.s or r.x)",
        "(RATES.get(r.t, r.x), {'call': r.x, 'put': r.i}.get(r.s, 0), STEPS[r.s](r.x), PRICES[r.s], "
        "NAMES.get(r.i))",
        "(r.s.upper()[:3], len(r.s.split(' ')), f'{r.s}_{r.t!r:>8}{r.i:02}', '-'.join([r.s, str(r.i)]), "
        "'%s!' % r.s)",
        "(bool(WORD.match(r.s)), re.sub('l+', 'L', r.s), r.s[: r.s.find('l')], "
        "isinstance(r.t, str) and r.t.lower())",
        "(pd.isna(r.t), pd.isnull(r.y), pd.notna(r.n), pd.isna(r.e), r.o is None, r.n is pd.NA, "
        "r.n + r.x, r.n > 0)",
        "(r.d.year, r.e.day_of_week, r.z.hour, r.z.weekday(), r.d > CUTOFF, (r.d - r.e).days, "
        "r.u.total_seconds())",
        "(r.d + pd.Timedelta(days=3), max(r.d, CUTOFF), r.d.strftime('%Y'), "
        "r.d.date() > datetime.date(2021, 1, 1))",
        "(r[['x', 'y', 'i']].sum(), r[SOME].max(), r[['y']].min(), r[SOME].mean(), "
        "sum(r[name] for name in SOME))",
        "(r.t in [np.nan, 'put', None], r.o is np.nan, r.t != r.t, r.s in LONG, (r.s, r.i) in {('put', 2)})",
        "r.x if r.s == 'call' else 0",
        "r.i if r.i < 100 else 0.5",
        "r.i * 2**58 if r.b else 0.5",
        "True if r.b else 0",
        "np.float32(r.x) if r.b else np.nan",
        "np.where(r.b, r.x, 1.0)",
        "'a' if r.x > 0 else 'b' if r.i > 0 else None",
        "'a' if r.x > 0 else np.nan",
        "r.c if r.x > 1 else r.i",
        "r.n + 1",
        "r.z",
        "None",
        "[r.x, 1] if r.x > 0 else {'a': r.s}",
        "pd.Series({'a': r.x, 'b': r.i})",
        "pd.Series({'a': r.x if r.b else 0, 'b': r.t, 'c': r.b})",
        "pd.Series([r.i, None if r.b else 2], index=['p', 'q'])",
        "pd.Series({'a': r.x}) if r.b else pd.Series({'b': r.i})",
        "r",
        "r['no']",
        "r.x / r.i",
        "RATES[r.s]",
        "r.t.lower()",
        "1 if r.n > 0 else 2",
    ],
)
def test_a_row_of_objects(source):
    check(MIXED.apply, of_row(source), axis=1)


@pytest.mark.parametrize(
    "source",
    [
        "(r.i, r.f * 2, r.x / r.i, r.name, len(r), max(r), (r * 2)['x'], r[['x', 'i']].mean(), r.idxmax())",
        "r.max() - r.min()",
        "r - r.min() if r.i > 0 else r",
        "r.values * 2",
    ],
)
def test_a_row_of_numbers_has_one_dtype(source):
    check(NUMERIC.apply, of_row(source), axis=1)


@pytest.mark.parametrize(
    "kinds",
    [
        ("Int64?", "float64?"),
        ("Int8", "uint8"),
        ("int64[pyarrow]?", "double[pyarrow]?"),
        ("int64[pyarrow]?", "string[pyarrow]"),
        ("str?", "str"),
        ("date?", "date"),
        ("int64", "uint64"),
        ("bool", "int8"),
    ],
)
def test_cells_are_converted_to_the_dtype_of_their_row(kinds):
    check(frame(a=kinds[0], b=kinds[1]).apply, lambda r: (r.a, r.b, r.name, pd.isna(r.a)), axis=1)


@pytest.mark.parametrize(
    "source",
    [
        "r.x if r.i else r.to_dict()['s']",
        "r.s.split(' ')",
        "r.t in [float('nan')] or r.t in NANS",
        "pd.Series({'a': r.x, 'b': r.i if r.i else len(r.to_dict())})",
        "pd.Series({'a': r.x}) if r.i else r.drop('x')",
        "(type(r).__name__, str(r.dtype), r.name, r.to_dict()['f']) if r.i > 6 else 1",
        "r.s if r.i else r.to_dict()['i']",
        "pd.Timestamp('now').year > r.i",
    ],
)
def test_anything_else_is_left_to_pandas(source):
    check(MIXED.apply, of_row(source), axis=1, compiles=False)


@pytest.mark.parametrize(
    "make",
    [
        lambda: pd.Categorical.from_codes([-1, 0, 1, 0], [5, 6]),
        lambda: pd.Categorical([5, 6, 5, 7]),
        lambda: pd.arrays.ArrowExtensionArray(
            pytest.importorskip("pyarrow").array([np.nan, 1.0, None, -0.0])
        ),
        lambda: pd.arrays.SparseArray([0, 1, 0, 2]),
        lambda: pd.period_range("2020", periods=4, freq="D"),
        lambda: np.arange(4, dtype=">i4"),
        lambda: np.arange(4) * 1j,
        lambda: [[1], [2], (3,), {4: 5}],
    ],
)
def test_rarer_columns(make):
    df = pd.DataFrame({"x": range(4), "a": make()})
    check(df.apply, lambda r: (r.x, r.a), axis=1, compiles=False)
    check(df.a.map, lambda it: it, compiles=False)


def extended(row):
    row["double"] = row.x * 2
    if row.i > 2:
        row["x"] += row.i
    return row


def tagged(row):
    row = row.copy()
    number, initial = PAIRS[row.s]
    row["tag"] = initial if number > 1 else "low"
    if row.x > 0:
        row["root"] = np.sqrt(row.x)
    return row


def accumulated(row):
    total = 0
    for step in range(row.i):
        before = row.copy()
        row["x"] += step
        total += before.x
    return Pair(total, row.x)


@pytest.mark.parametrize(
    ("df", "function"), [(MIXED, extended), (NUMERIC, extended), (MIXED, tagged), (MIXED, accumulated)]
)
def test_a_row_may_be_assigned_to_and_returned(df, function):
    before = df.copy()
    check(df.apply, function, axis=1)
    assert_same(df, before)


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2020", periods=40, name="day"),
        pd.Index(list("ab") * 20),
        pd.Index(np.arange(40, dtype=np.int16)),
        pd.Index(np.arange(40) / 2),
    ],
    ids=lambda index: str(index.dtype),
)
def test_the_index_and_the_attributes_are_kept(index):
    df = NUMERIC.set_axis(index)
    df.attrs["unit"] = "m"
    assert check(df.apply, lambda r: (r.name, r.x), axis="columns").attrs == df.attrs


def test_labels_of_any_kind():
    df = NUMERIC.set_axis([3, 2, 1, 0], axis=1)
    check(df.apply, lambda r: r[0] + r[3], axis=1)
    df = NUMERIC.set_axis(pd.MultiIndex.from_product([["a", "b"], ["p", "q"]]), axis=1)
    check(df.apply, lambda r: r["b", "p"], axis=1)
    check(df.apply, lambda r: r["b"].sum(), axis=1, compiles=False)
    df = NUMERIC.set_axis(["a", "a", "size", "name"], axis=1)
    check(df.apply, lambda r: (r.size, r["size"], r.name), axis=1)
    check(df.apply, lambda r: r["a"].sum(), axis=1, compiles=False)


def test_arguments_and_keywords():
    def scaled(row, name, factor, *, kinds):
        return row[name] * factor if row.s in kinds else 0.0

    for factor, kinds in [(2.0, ["call"]), (3.0, ["put"])]:
        check(MIXED.apply, scaled, axis=1, args=("x", factor), kinds=kinds)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(
    "source", ["r[0] + r[2]", "r * 2", "'up' if r[0] > 0 else 'down'", "r[0] if r[2] else print"]
)
def test_raw_numbers(source, axis):
    df = NUMERIC.assign(i=1) if "print" in source else NUMERIC
    check(df.apply, of_row(source), axis=axis, raw=True, compiles="print" not in source)


def test_raw_objects():
    def describe(row):
        x, count, kind = row
        return kind.upper() if x * row[1] > 0 else "none"

    df = MIXED[["x", "i", "s"]]
    check(df.apply, describe, axis=1, raw=True)
    check(df.apply, lambda r: r.tolist()[0] if r[1] else r[0], axis=1, raw=True, compiles=False)


def test_some_raw_rows_may_write_into_the_copy_that_pandas_has_made():
    def bump(row):
        if row[0] > 1:
            row[1] += 5
        return row.sum()

    df = pd.DataFrame({"a": [1, 2, 0], "b": [1.5, 2.0, 4.0]})
    with aw.options(strict=False), warnings.catch_warnings(action="ignore"):
        assert_same(df.apply(bump, axis=1, raw=True, engine=aw), df.apply(bump, axis=1, raw=True))


def test_raw_results_may_be_days():
    check(NUMERIC.apply, lambda r: np.datetime64(int(r[0] > 0), "D"), axis=1, raw=True, compiles=False)


def test_no_raw_result_is_cut():
    df = pd.DataFrame({"a": [1.0, 2.5]})
    assert df.apply(lambda r: r[0] if r[0] > 1 else 0, axis=1, raw=True, engine=aw).tolist() == [0, 2.5]


def test_other_strings_and_lengths_need_no_other_kernel():
    def is_call(row):
        return row.x * (row.s == "call")

    MIXED.apply(is_call, axis=1, engine=aw)
    other = pd.DataFrame({"x": [1.0, 2.0, 3.0], "s": ["cap", "floor", "call"]})
    with aw.explain() as runs:
        check(other.apply, is_call, axis=1)
    assert [run.cache for run in runs] == ["memory"]


def test_a_column_that_is_not_used_is_not_touched():
    class Untouchable:
        def __getattribute__(self, name):
            raise AssertionError

    df = NUMERIC.assign(
        other=pd.Series(np.fromiter((Untouchable() for _ in range(40)), object), dtype=object)
    )
    with aw.options(strict=True):
        assert_same(df.apply(lambda r: r.x, axis=1, engine=aw), NUMERIC.x.rename(None))


def test_exited_rows_run_once_and_in_order():
    seen = []

    def noting(row):
        if row.i > 7:
            seen.append(row.name)
        return row.x

    with aw.explain() as runs:
        MIXED.apply(noting, axis=1, engine=aw)
    assert seen == MIXED.index[MIXED.i > 7].tolist()
    assert runs[0].exits == len(seen) > 0


@pytest.mark.filterwarnings("ignore::axiswise.FallbackWarning")
def test_later_rows_see_what_an_exited_one_has_changed():
    def remembering():
        first = dict.fromkeys(WORDS, "nobody")

        def function(row):
            if row.i > 5:
                first[row.s] = f"row {row.name}"
            return first[row.s]

        return function

    assert_same(MIXED.apply(remembering(), axis=1, engine=aw), MIXED.apply(remembering(), axis=1))


def test_an_error_names_its_row():
    with pytest.raises(ZeroDivisionError) as caught:
        pd.DataFrame({"a": [1, 0], "b": ["x", "y"]}, ["p", "q"]).apply(lambda r: 1 / r.a, axis=1, engine=aw)
    assert "in row 'q'" in caught.value.__notes__[0]


def test_the_users_own_objects_are_never_called_early():
    class Loud:
        calls = 0

        def __eq__(self, other):
            Loud.calls += 1
            return True

    df = pd.DataFrame({"a": [Loud()] * 3 + ["x"] * 37, "b": range(40)})
    assert df.apply(lambda r: r.b > 0 and r.a == "y", axis=1, engine=aw).sum() == Loud.calls == 2


def test_a_function_that_does_not_compile_warns_once():
    with pytest.warns(aw.FallbackWarning, match=r"test_rows.py.*`\.to_dict` of a Series") as caught:
        MIXED.apply(lambda r: len(r.to_dict()), axis=1, engine=aw)
    assert len(caught) == 1


@pytest.mark.cpu_only
@pytest.mark.heavy
def test_a_later_process_finds_the_kernel_on_disk(tmp_path):
    source = """
import sys, axiswise as aw
assert "pandas" not in sys.modules
import pandas as pd
df = pd.DataFrame({"a": [1.0, 2.0], "b": [%r, "y"]})
with aw.explain() as runs:
    print(df.apply(lambda r: r.b.upper() if r.b == "x" else r.a, axis=1, engine=aw).tolist(), runs[0].cache)
"""
    assert run_python(source % "x", AXISWISE_CACHE_DIR=str(tmp_path)).strip() == "['X', 2.0] miss"
    assert run_python(source % "z", AXISWISE_CACHE_DIR=str(tmp_path)).strip() == "[1.0, 2.0] disk"
