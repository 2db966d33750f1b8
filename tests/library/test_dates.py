"""datetime64 and timedelta64: in fibers, expressions and holders."""

import datetime
import itertools
import warnings

import numpy as np
import pytest
from cases import Case, Direct, fibers, table
from oracle import assert_same, check, check_elements, define, quietly

import axiswise as aw
from axiswise.library import calendar
from axiswise.numpy_release import GENERIC_TIMES_WARN

pytestmark = pytest.mark.filterwarnings("ignore:.*generic.*:DeprecationWarning")

DAY, START = np.timedelta64(1, "D"), np.datetime64("1990-03-01T12")
NAMES = {"DAY": DAY, "START": START}
DATES, HOURS = fibers(9, "M8[D]"), fibers(9, "m8[h]", seed=1)
UNITS = ["Y", "3M", "M", "W", "D", "5h", "m", "s", "ms", "ns"]


def case(source, dtypes="M8[D]", **how):
    return Case(source, dtypes, **{"lengths": (0, 1, 2, 5, 9), "names": NAMES, "one_fiber": False} | how)


@table(
    case("x - y, x + DAY, np.timedelta64(3, 'h') + x, x - 2, x - START, x - np.datetime64('2020-01')"),
    case("x < y, x <= y, x > START, x >= y, x == y, x != y, np.isnat(x), np.isfinite(x), np.isinf(x)"),
    case("np.maximum(x, y), np.minimum(x, y), np.fmax(x, y), np.fmin(x, START), np.clip(x, y, START)"),
    case("x + y, x - DAY, -x, abs(x), np.sign(x), x * 3, 0.37 * x, x / 7, x // -7, x / 0.3, x > 0", "m8[h]"),
    case("x / y, x // y, x % y, *divmod(x, DAY), x / 0, x * np.nan, x / np.inf, x / 0.0", "m8[h]"),
    case("x.astype(np.int64), x.astype('f4'), x.astype(bool), x.view('i8'), x.astype('m8[s]')"),
    case("(x / DAY).astype('m8[W]'), x.astype(int).astype('M8[s]'), np.logical_and(x, y)", "m8[h]"),
    case(
        "x.min(), x.max(), np.ptp(x), x.argmin(), x.argmax(), np.nanmax(x), np.nanmin(x)", raises=ValueError
    ),
    case("x.sum(), x.mean(), np.median(x), np.nanmedian(x), x.cumsum(), np.count_nonzero(x)", "m8[s]"),
    case("np.percentile(x, 30), np.quantile(x, [0.5, 0.9])", "M8[D] m8[s]", special=False, lengths=(1, 2, 9)),
    case("np.diff(x), np.diff(x, prepend=START), np.maximum.accumulate(x), np.roll(x, 1), x[x > y]"),
    case("np.sort(x), np.argsort(x, kind='stable'), *np.unique(x, return_counts=True)", one_fiber=True),
    case("np.searchsorted(np.sort(x), y), np.sort(x).searchsorted(START, 'right'), np.isin(x, y)"),
    case("np.where(x > y, x, np.datetime64('NaT')), np.concatenate([x, [START]]), np.full_like(x, 'NaT')"),
    case("z = x.copy(); z[::2] = START; z[1::4] = None; z[3::4] = '2001-02-03'; z, np.zeros(2, 'm8[s]')"),
    case("[b - a for a, b in zip(x, y)] + [DAY], max(x, default=START), sum(x - y, DAY)"),
    case(
        "np.timedelta64(len(x), 'W'), np.datetime64(len(x), 'Y'), np.datetime64(x.max(), 'M')", lengths=(2,)
    ),
    case("x[0].item(), int(x[0] - y[0]), bool(x[0])", "M8[ns]", special=False, lengths=(1,)),
    Direct(np.argmin, dtypes="m8[ms]", length=2500, one_fiber=True),
    Direct(np.median, dtypes="m8[ms]", length=300, one_fiber=True),
)
def test_functions_of_fibers(case):
    case.check()


@pytest.mark.parametrize("kind", "Mm")
@pytest.mark.parametrize("unit", ["Y", "M", "W", "D", "5h", "s"])
def test_casts_between_units(kind, unit):
    ticks = fibers(40, f"{kind}8[{unit}]")
    ticks = (ticks.view("i8") // np.where(np.isnat(ticks), 1, 200)).view(ticks.dtype)
    casts = ", ".join(f"x.astype('{kind}8[{target}]')" for target in UNITS)
    check(define(f"def f(x): return {casts}"), ticks, one_fiber=False)


def test_the_calendar_over_several_eras():
    def fields(days):
        year, month, day = calendar.civil_from_days(days)
        return year, month, day, calendar.day_of_week(days), calendar.day_of_year(days)

    days = np.arange(-719_162, 2_900_000, 37)
    with aw.options(strict=True):
        found = aw.dim_apply(lambda x: fields(x[0]), days[:, None], axis=1)
    expected = [datetime.date.timetuple(it) for it in days.astype("M8[D]").tolist()]
    np.testing.assert_array_equal(np.transpose(found), np.array(expected)[:, [0, 1, 2, 6, 7]])


def test_a_loop_over_dates_with_nat_as_a_result():
    def first_long_gap(dates, longest):
        for before, after in itertools.pairwise(dates):
            if after - before > longest:
                return after
        return np.datetime64("NaT")

    for longest in (np.timedelta64(9000, "D"), np.timedelta64(9000, "h"), np.array(9000, ">m8[W]")):
        check(first_long_gap, DATES, params={"longest": longest}, one_fiber=False)


def test_captured_times_are_read_at_each_call():
    for limits in ([START, np.datetime64("1980")], [START, START + DAY], DATES[0], DATES[1].astype(">M8[s]")):
        check(lambda x, limits: x[0] < limits[1], DATES, params={"limits": limits}, one_fiber=False)


@pytest.mark.parametrize(
    "expression",
    [
        "x[0] == 0",
        "x.astype('M8')",
        "x.astype('M8[M]').astype('m8').astype(int)",
        "np.datetime64('today') > x[0]",
        "np.array(x[0] == x[0].item())",
        "x[0] if x[0] > START else np.nan",
        "(x + 10**6).astype('M8[ns]')",
        "(x - x[0]).astype('m8[3M]').astype('m8[ns]')",
        "(x - START) * 2**62",
        "(x - START) * 1e300",
        "np.concatenate([x, x - START])",
        "np.array([x[0] - START], int)",
        "x + x",
        "x.mean()",
        "np.std(x - START)",
        "np.asarray(1.5, 'm8[s]') + x",
        "x[x[0] - x[0]]",
    ],
)
def test_what_cannot_be_exact_is_left_to_python(expression):
    function = define(f"def f(x): return {expression}", **NAMES)
    with quietly(), warnings.catch_warnings():
        warnings.simplefilter("ignore", aw.FallbackWarning)
        try:
            expected = [function(row) for row in DATES]
        except (TypeError, ValueError, IndexError, OverflowError) as error:
            with pytest.raises(type(error)):
                aw.apply_along_axis(function, 1, DATES)
        else:
            assert aw.apply_along_axis(function, 1, DATES).astype(str).tolist() == [
                np.asarray(it).astype(str).tolist() for it in expected
            ]


def test_an_error_state_that_raises_is_honoured():
    with np.errstate(all="raise"), pytest.raises(FloatingPointError):
        aw.apply_along_axis(lambda x: x // x, 1, HOURS)


@pytest.mark.skipif(not GENERIC_TIMES_WARN, reason="this NumPy does not warn")
def test_an_integer_in_place_of_a_duration_warns():
    with pytest.warns(DeprecationWarning, match="generic"), aw.options(strict=True):
        aw.apply_along_axis(lambda x: x + 1, 1, DATES)


def test_vectorize_hands_over_ints_for_the_finest_units():
    known = DATES[:3].astype("M8[ns]")
    check_elements(lambda a, b: a > b, known, known[::-1])
    check_elements(lambda a: a // 10**9, known, otypes=["M8[s]"])
    check_elements(lambda days: START + np.timedelta64(days, "D"), np.arange(5))


@pytest.mark.filterwarnings("ignore::axiswise.FallbackWarning")
@pytest.mark.parametrize("dtype", ["M8[D]", "M8[s]", "m8[h]", "m8[ns]"])
def test_vectorize_hands_over_pythons_objects(dtype):
    values = fibers(4, dtype)
    for function, otypes in ((lambda v: v, None), (lambda v: v is None, [bool]), (repr, [object])):
        expected = np.vectorize(function, otypes)(values)
        assert aw.vectorize(function, otypes)(values).astype(str).tolist() == expected.astype(str).tolist()


@pytest.mark.parametrize(
    "expression",
    [
        "(d + h - START) / DAY * 2",
        "np.where(np.isnat(d) | (d < START), START, d + 1).astype('M8[M]')",
        "d.max(0) - np.nanmin(d, 0) + h.sum(0) - h.mean(0) + np.ptp(h[:5])",
        "d.argmax(1) + np.count_nonzero(h, 1)",
        "np.diff(d).cumsum(1) + np.median(h, 1, keepdims=True)",
        "np.clip(np.concatenate([d, d[::-1] + h]), START, None).T.astype(np.int64)",
        "h[:, :3].sum(1) + h.max(1, initial=DAY, where=h > DAY) - np.timedelta64(1)",
    ],
)
def test_expressions_and_fuse(expression):
    function = define(f"def f(d, h): return {expression}", **NAMES)
    with quietly(), aw.options(strict=True):
        assert_same(function(aw.lazy(DATES), aw.lazy(HOURS)).eval(), function(DATES, HOURS))
        assert_same(aw.fuse(function)(DATES, HOURS), function(DATES, HOURS))


@pytest.mark.filterwarnings("ignore::axiswise.FallbackWarning")
@pytest.mark.parametrize("function", [np.std, np.linalg.norm, lambda h: h @ np.ones(9), np.prod])
def test_an_expression_refuses_what_numpy_refuses(function):
    try:
        expected = function(HOURS)
    except TypeError:
        with pytest.raises(TypeError):
            function(aw.lazy(HOURS))
    else:
        assert_same(np.asarray(function(aw.lazy(HOURS)))[()], expected)


def test_comparisons():
    with pytest.warns(aw.FallbackWarning):
        assert_same(aw.fuse(lambda d: d != 0)(DATES), DATES != 0)
    with aw.options(strict=True):
        for limit in (START, np.datetime64("1990"), DATES[::-1]):
            assert_same(aw.less(DATES, limit), DATES < limit)
        for limit in (np.timedelta64(5, "h"), np.timedelta64(5, "W"), np.timedelta64(5, "h")):
            assert_same(aw.greater_equal(HOURS, limit), HOURS >= limit)
        assert_same(aw.not_equal(DATES, DATES, dtype=np.uint8), np.isnat(DATES).view(np.uint8))


def span(dates):
    return dates.max() - dates.min()


def test_xarray_and_dask():
    xarray, dask = pytest.importorskip("xarray"), pytest.importorskip("dask.array")
    seconds = DATES.astype("M8[ns]")
    dates = xarray.DataArray(seconds, dims=("x", "t"), coords={"x": np.arange(8)})
    with aw.options(strict=True):
        for held in (dates, dates.chunk(x=3)):
            found = aw.apply_along_axis(span, "t", held)
            xarray.testing.assert_identical(found.compute(), dates[:, 0].copy(data=np.ptp(seconds, 1)))
        found = (aw.lazy(dask.from_array(DATES, 4)) - START).max(1).eval()
        assert_same(found.compute(), (DATES - START).max(1))
    for function in (
        lambda d: (d - START) / DAY,
        lambda d: d.max("t") - d.mean("t"),
        lambda d: d.where(d > START),
    ):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            xarray.testing.assert_identical(aw.fuse(function)(dates), function(dates))


@pytest.mark.filterwarnings("ignore::axiswise.FallbackWarning")
def test_pandas():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(DATES.astype("M8[s]"))
    with aw.options(strict=True):
        pandas.testing.assert_series_equal(aw.apply_along_axis(span, 0, frame), frame.apply(span, raw=True))
        pandas.testing.assert_frame_equal(aw.less(frame, START), frame < START)
        pandas.testing.assert_series_equal((aw.lazy(frame[0]) + DAY).eval(), frame[0] + DAY)
    pandas.testing.assert_series_equal(aw.fuse(lambda f: f.max() - f.min())(frame), frame.max() - frame.min())


@pytest.mark.filterwarnings("ignore::axiswise.FallbackWarning")
def test_a_time_zone_is_kept():
    pandas = pytest.importorskip("pandas")
    local = pandas.Series(pandas.date_range("2024-03-30", periods=4, tz="Europe/Paris"))
    day = pandas.Timedelta(days=1)
    shifted = (
        aw.apply_along_axis(lambda x: x + day, 0, local),
        aw.vectorize(lambda v: v + day)(local),
        aw.fuse(lambda s: s + day)(local),
        aw.dim_apply(lambda x: x + day, local.to_frame(), axis=0)[0],
    )
    for found in shifted:
        assert found.dt.tz == local.dt.tz
        assert found.tolist() == (local + day).tolist()
    with pytest.warns(aw.FallbackWarning):
        latest = aw.apply_along_axis(lambda x, when: when.to_numpy()[x.argmax()], 1, np.eye(4), local)
    assert latest.tolist() == local.tolist()


def test_a_whole_argument_of_dates_compiles_as_its_values():
    pandas, xarray = pytest.importorskip("pandas"), pytest.importorskip("xarray")
    dates, rows = DATES[6].astype("M8[ns]"), fibers(9, "f8", special=False)

    def peak_date(x, when):
        return when.values[x.argmax()], pandas.isna(np.asarray(when)[x.argmin()])

    for when in (pandas.Series(dates), xarray.DataArray(dates)):
        check(peak_date, rows, params={"when": when}, one_fiber=False)
    with pytest.warns(aw.FallbackWarning):  # pandas skips NaT.
        latest = aw.apply_along_axis(lambda x, when: when.max().to_numpy(), 1, rows, pandas.Series(dates))
    assert (latest == np.nanmax(dates)).all()


def test_groups_of_dates():
    with aw.options(strict=True):
        found = aw.group_apply(span, DATES, by=np.arange(9) % 2, axis=1)
    assert_same(found, np.stack([np.ptp(DATES[:, ::2], 1), np.ptp(DATES[:, 1::2], 1)], 1))
