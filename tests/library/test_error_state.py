"""`np.errstate` that raises or calls: a fiber exits wherever NumPy would, and seldom elsewhere."""

import itertools
import warnings
from functools import partial

import numpy as np
import pytest
from oracle import assert_same, check, define, edge_values, error_note, sample

import axiswise as aw
from axiswise import library
from axiswise.frontend import registry, ufuncs

FLAGS = ("divide", "invalid", "over", "under")
library.load_all()
COMPILED = {*ufuncs.PRIMITIVES, *registry.ELEMENTWISE}  # With SciPy's, if another test has imported it.
UFUNCS = sorted((it for it in COMPILED if it in vars(np).values()), key=lambda ufunc: ufunc.__name__)


def exits_of(call):
    with aw.explain() as records:
        result = call()
    assert records and all(record.target != "python" for record in records)
    return result, sum(record.exits for record in records)


def handled(run, flag):
    """What NumPy's handler is told, in order."""
    calls = []
    with np.errstate(all="ignore", **{flag: "call"}, call=lambda kind, _: calls.append(kind)):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            run()
    return calls


def assert_no_flag_is_missed(function, rows):
    for flag in FLAGS:
        expected = handled(lambda: [function(row) for row in rows], flag)
        if (
            expected
            and handled(lambda: exits_of(lambda: aw.dim_apply(function, rows, axis=1)), flag) != expected
        ):
            missed = [
                row
                for row in rows
                if handled(lambda: function(row), flag)
                != handled(lambda: aw.dim_apply(function, row, axis=0), flag)
            ]
            pytest.fail(f"{flag} is missed for {missed[:8]}")


def extremes(dtype):
    values = edge_values(dtype)
    if values.dtype.kind != "f":
        return values
    info = np.finfo(dtype)
    sizes = np.array([info.max / 4, info.max**0.4, info.tiny**0.4, info.tiny * 3, 30, 100, 800], dtype)
    signalling = (np.array([np.inf], dtype).view(f"u{values.itemsize}") + 1).view(dtype)
    return np.concatenate([values, sizes, -sizes, signalling])


LOOPS = [
    pytest.param(ufunc, code, id=f"{ufunc.__name__}-{code}")
    for ufunc in UFUNCS
    for code in "dfeb"
    if any(loop.startswith(code) for loop in ufunc.types)
    and (ufunc, code) not in ((np.nextafter, "e"), (np.spacing, "e"), (np.power, "b"))
]


@pytest.mark.parametrize("ufunc, code", LOOPS)
def test_no_flag_of_a_ufunc_is_missed(ufunc, code):
    operands = ", ".join(["x[:1]", "x[1:]"][: ufunc.nin])
    if ufunc is np.ldexp:
        operands = "x[:1], np.where(x[1:] > 1, 2000, -2000)"
    rows = np.array([*itertools.product(extremes(code), repeat=ufunc.nin)], code)
    assert_no_flag_is_missed(define(f"def f(x):\n    g({operands})", g=ufunc), rows)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i8", "u8", "f4"])
@pytest.mark.parametrize(
    "expression",
    [
        "a + b",
        "a - b",
        "a * b",
        "-a",
        "abs(a)",
        "a // b",
        "a % b",
        "divmod(a, b)",
        "a ** 3",
        "a + 1",
        "sum(x)",
    ],
)
def test_no_flag_of_a_scalar_is_missed(expression, dtype):
    rows = np.array([*itertools.product(extremes(dtype), repeat=2)], dtype)
    assert_no_flag_is_missed(define(f"def f(x):\n    a, b = x\n    {expression}"), rows)


@pytest.mark.parametrize(
    "statement, dtype",
    [
        ("x.astype(np.float32)", "f8"),
        ("x.astype(np.float16)", "f8"),
        ("x.astype(np.float16)", "i4"),
        ("x.astype(np.float64)", "f4"),
        ("x.astype(np.int32)", "f4"),
        ("x.astype(np.uint8)", "f8"),
        ("np.float32(float(x[0]))", "f8"),
        ("np.zeros(1, np.float32)[0] = x[0]", "f8"),
        ("x * 1e300", "f4"),
        ("x * 10**40", "f4"),
        ("x[0] > 0 and np.log(0.0)", "f8"),
    ],
)
def test_no_flag_of_a_cast_or_a_constant_is_missed(statement, dtype):
    assert_no_flag_is_missed(define(f"def f(x):\n    {statement}\n"), extremes(dtype)[:, None])


CALLS = """
    x.sum() ; x.mean() ; x.std() ; x.prod() ; np.cumsum(x) ; np.cumprod(x) ; np.diff(x) ; np.ptp(x) ; x @ x
    np.nanmean(x) ; np.nanstd(x) ; np.median(x) ; np.percentile(x, 30) ; np.nanpercentile(x, [30, 80])
    np.gradient(x) ; np.trapezoid(x) ; np.linalg.norm(x) ; np.polyval(x, x) ; np.round(x, 3) ; np.sinc(x)
    np.average(x, weights=np.arange(len(x))) ; np.corrcoef(x, x[::-1]) ; np.cov(x) ; np.outer(x, x)
    np.linspace(x[0], x[1], 5) ; np.isclose(x, x[0]) ; np.unwrap(x) ; np.cross(x[:3], x[1:]) ; x[x > 9].mean()
    np.convolve(x, x) ; np.interp(x, np.arange(4.0), x) ; np.linalg.det(x.reshape(2, 2)) ; np.sort(x)
    np.histogram(x, 3, (-2, 2)) ; np.polyfit(np.arange(4), x, 1) ; np.nan_to_num(x) ; np.argsort(x)
    np.divide(1, np.floor(x), out=np.zeros(4), where=np.floor(x) != 0)
    math.erf(x[0]) + math.hypot(x[0], x[1]) + math.gamma(3 + math.tanh(x[2]))
"""
CALLS = [call.strip() for line in CALLS.strip().splitlines() for call in line.split(" ; ")]


@pytest.mark.parametrize("call", CALLS)
def test_no_flag_inside_a_function_is_missed(call, rng):
    rows = np.where(rng.random((400, 4)) < 0.5, rng.choice(extremes("f8")[:-1], (400, 4)), sample((400, 4)))
    function = define(f"def f(x):\n    {call}")
    assert_no_flag_is_missed(function, rows)


@pytest.mark.parametrize("call", [call for call in CALLS if "x > 9" not in call])
def test_ordinary_data_and_nan_stay_compiled(call):
    function, rows = (
        define(f"def f(x):\n    {call}"),
        np.concatenate([sample((24, 4)), sample((60, 4), int) // 4]),
    )
    if not any(name in call for name in ("det", "histogram", "math")):
        rows[3, 1] = rows[4] = np.nan
    quiet = [row for row in rows if not any(handled(partial(function, row), flag) for flag in FLAGS)]
    with np.errstate(all="raise"):
        assert (
            exits_of(
                lambda: aw.dim_apply(function, np.array(quiet[: 24 if "det" in call else None]), axis=1)
            )[1]
            == 0
        )


def reciprocal(x):
    return 1 / x


def with_a_zero():
    x = abs(sample((40, 3))) + 1
    x[17, 1] = 0
    return x


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("x", [with_a_zero(), np.zeros((40, 3))[17:] + 0])
def test_the_state_around_the_call_is_part_of_every_key(x, strict):
    with aw.options(strict=strict):
        for _ in range(3):
            assert np.isinf(aw.apply_along_axis(reciprocal, 1, x)).any()
        with np.errstate(divide="raise"), pytest.raises(FloatingPointError) as caught:
            aw.apply_along_axis(reciprocal, 1, x)
        assert error_note(caught.value)[1] == (np.argwhere(x == 0)[0, 0],)
        with np.errstate(over="raise", invalid="raise", under="raise"):
            assert exits_of(lambda: aw.apply_along_axis(reciprocal, 1, x))[1] == 0


def test_seterr_is_honoured():
    before = np.seterr(divide="raise")
    try:
        with pytest.raises(FloatingPointError):
            aw.vectorize(np.log)(np.arange(3.0))
    finally:
        np.seterr(**before)


def test_a_state_that_one_fiber_sets_holds_for_later_ones():
    def f(x):
        if x[0] == 7:
            np.seterr(divide="raise")
        return 1 / x

    x = with_a_zero()
    x[5, 0] = 7
    with np.errstate(all="ignore"), pytest.warns(aw.FallbackWarning), pytest.raises(FloatingPointError):
        aw.apply_along_axis(f, 1, x)


def test_a_lazy_result_takes_the_state_of_its_evaluation():
    result = (1 / aw.lazy(with_a_zero())).sum(axis=1)
    assert np.isinf(result.eval()[17])
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        result.eval()


def test_a_state_inside_the_function_lasts_for_its_block():
    def f(x):
        first = 1 / x[0]
        with np.errstate(divide="raise"):
            for v in x[1:3]:
                with np.errstate(all="ignore"):
                    first += 1 / (v - v)
                if v > 5:
                    return first / v
                first = 1 / v
        return first / x[3]

    x = np.ones((24, 4))
    x[3, 0] = x[5, 3] = 0
    x[7, 1] = 6
    check(f, x)
    x[11, 2] = 0
    check(f, x, raises=FloatingPointError)


def test_a_decorator_sets_the_state():
    check(np.errstate(divide="raise")(reciprocal), with_a_zero(), raises=FloatingPointError)
    quiet = np.errstate(divide="ignore")(reciprocal)
    with np.errstate(all="raise"):
        result, exits = exits_of(lambda: aw.apply_along_axis(lambda x: quiet(x) + 1, 1, with_a_zero()))
    assert exits == 0 and result[17, 1] == np.inf


def test_ignoring_costs_nothing():
    def quiet(x):
        with np.errstate(all="ignore"):
            return 1 / x

    sizes = []
    for function, mode in ((reciprocal, "warn"), (quiet, "raise")):
        with np.errstate(all=mode), aw.explain() as records:
            aw.apply_along_axis(function, 1, with_a_zero())
        sizes.append(records[0].assembly.count("\n"))
    assert sizes[0] == sizes[1]


def test_a_handler_is_called_once_for_each_error():
    calls = []

    def f(x):
        with np.errstate(divide="call", call=lambda kind, _: calls.append(kind)):
            return 1 / x

    result, exits = exits_of(lambda: aw.apply_along_axis(f, 1, with_a_zero()))
    assert (calls, exits, result[17, 1]) == (["divide by zero"], 1, np.inf)


def test_many_exits_that_do_not_raise_are_warned_of():
    with (
        np.errstate(divide="call", call=lambda *_: None),
        pytest.warns(aw.FallbackWarning, match="out of range"),
    ):
        aw.apply_along_axis(reciprocal, 1, np.zeros((4, 2)))


def test_a_mode_that_numpy_refuses():
    def f(x):
        with np.errstate(all="shout"):
            return x[0]

    check(f, sample((3, 2)), raises=ValueError)


def test_an_exited_fiber_is_written_once():
    def f(x):
        x += 1
        x[:] = 1 / (x - 1)

    x, expected = with_a_zero(), with_a_zero()
    with np.errstate(divide="call", call=lambda *_: None):
        assert exits_of(lambda: aw.dim_apply(f, x, axis=1))[1] == 1
        f(expected)
    assert_same(x, expected)


def test_dask_takes_the_state_of_the_computation():
    da = pytest.importorskip("dask.array")
    result = aw.apply_along_axis(reciprocal, 1, da.from_array(with_a_zero(), chunks=(10, 3)))
    assert np.isinf(result.compute()[17, 1])
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        result.compute(scheduler="synchronous")


@pytest.mark.parametrize(
    "body",
    [
        "1 / x; return x",
        "y = x + 1; y /= x; return y",
        "y = np.empty_like(x); np.log(x, out=y); return y",
        "return (x * 1e100).astype(np.float32)",
        "return x.astype(np.float32) + 1e100",
        "with np.errstate(divide='ignore'): return 1 / x",
        "with np.errstate(divide='ignore'): y = 1 / x\nreturn y + 1, bool((y > 0).all())",
        "try: return (1 / x).sum(axis=0)\nexcept FloatingPointError: return x.std(axis=1)",
        "y = np.where(x > 9, x, np.nan); return np.nanmean(y, 0), np.nanstd(y, 0)",
        "y = np.where(x > 0, x, np.inf); return np.isclose(y, y)",
        "return np.divide(1, x, out=np.zeros_like(x), where=x != 0)",
    ],
)
@pytest.mark.parametrize("is_inside", [False, True])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_fused_function_raises_where_numpy_does(body, is_inside):
    lines = [f"with np.errstate(all={'raise' if is_inside else None!r}):", *body.split("\n")]
    function = define("def f(x):\n    " + "\n        ".join(lines))

    def outcome(call):
        try:
            with np.errstate(all="warn" if is_inside else "raise"):
                results = call(with_a_zero())
        except FloatingPointError:
            return None
        return tuple(map(np.asarray, results if isinstance(results, tuple) else (results,)))

    assert_same(outcome(aw.fuse(function)), outcome(function), rtol=1e-14)


@pytest.mark.parametrize("library, name", [("pandas", "DataFrame"), ("torch", "tensor")])
def test_a_library_that_ignores_the_state_does_so_inside_fuse(library, name):
    x = getattr(pytest.importorskip(library), name)(with_a_zero())
    with np.errstate(all="raise"):
        assert_same(np.asarray(aw.fuse(reciprocal)(x)), np.asarray(reciprocal(x)))
