"""What published packages put around their arithmetic."""

import logging
import sys
import types
import typing
import warnings
from collections import Counter, OrderedDict, namedtuple

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray
from oracle import assert_same, check, check_along, define, sample

import axiswise as aw

X = sample((21, 9))
GAPS = np.where(sample((21, 9), seed=1) > 0.8, np.nan, X)
SETTINGS = types.SimpleNamespace(scale=2.0)
TABLE = OrderedDict(a=1.0, b=2.0)


def exits_of(function, x=X):
    """How many fibers ran in Python, for an answer that is Python's."""
    expected = np.array([function(row) for row in x.copy()])
    with aw.explain() as runs, warnings.catch_warnings():
        warnings.simplefilter("ignore", aw.FallbackWarning)
        assert_same(aw.apply_along_axis(function, 1, x.copy()), expected)
    return len(x) if runs[-1].target == "python" else runs[-1].exits


def test_questions_about_attributes():
    def f(x):
        things = x, x[0], 1.5, [1], (1,), {}, None, "a", SETTINGS, np, f, namedtuple("P", "shape")(1)
        answers = [hasattr(it, name) for it in things[:-1] for name in ("shape", "__len__", "scale", "mean")]
        total = getattr(np, "max")(x) + getattr(x, "min")() + getattr(x, "values", x)[0]  # noqa: B009
        return answers, total * getattr(SETTINGS, "scale", 3) + getattr(SETTINGS, "shift", 3)

    check(lambda x: (np.array(f(x)[0]), f(x)[1]), X, one_fiber=False)


def test_a_new_attribute_is_seen(monkeypatch):
    def f(x):
        return x[0] * f.gain + getattr(SETTINGS, "shift", 3)

    f.gain = 2.0
    check_along(f, 1, X, one_fiber=False)
    monkeypatch.setattr(SETTINGS, "shift", 5.0, raising=False)
    check_along(f, 1, X, one_fiber=False)


def test_a_relative_import(monkeypatch):
    monkeypatch.setitem(sys.modules, "parcel", types.ModuleType("parcel"))
    monkeypatch.setitem(sys.modules, "parcel.units", units := types.ModuleType("parcel.units"))
    units.metre = 100.0
    source = "def f(x):\n    from ..units import metre\n    return x[0] * metre"
    check_along(define(source, __package__="parcel.inner"), 1, X, one_fiber=False)


def test_a_module_is_imported_only_if_python_would(tmp_path, monkeypatch):
    for name in ("always_used", "never_used"):
        (tmp_path / f"{name}.py").write_text("gain = 3.0")
    monkeypatch.syspath_prepend(tmp_path)

    def f(x):
        from always_used import gain

        if x[0] > 99:
            import never_used  # noqa: F401
        return x[0] * gain

    with aw.options(strict=True):
        assert_same(aw.apply_along_axis(f, 1, X), X[:, 0] * 3)
    assert sys.modules.pop("always_used") and "never_used" not in sys.modules


def test_a_rare_path_does_not_unroll_the_function_beyond_its_budget():
    def f(x):
        if x[0] > 99:
            return len([[v] for v in range(3)])
        total = x[0]
        for _ in range(60):
            for _ in range(60):
                total = total * 0.5 + x[1]
        return total

    check_along(f, 1, X, one_fiber=False)


def test_changes_to_dicts():
    def inner(x, **options):
        scale = options.pop("scale")
        options.setdefault("shift", x[1])
        options.update(power=2)
        return x[0] * scale + options.pop("absent", 0.5), options

    def f(x):
        value, left = inner(x, scale=3, other=x[2])
        del left["other"]
        ordered = OrderedDict([("z", x[3]), *left.items()], **TABLE)
        ordered[f"lag_{1}"] = value
        keys = "-".join(ordered.copy()).upper().split("-")
        return sum(ordered.values()) + ordered["lag_1"], len(keys), keys[1][:2] == "SH", type(ordered) is dict

    check(f, X, one_fiber=False)


def test_a_key_that_only_some_paths_add():
    def f(x):
        features = {"first": x[0]}
        if x[1] > 0:
            features["second"] = x[1]
        return features["first"] + features.get("second", 2.0) + ("second" in features)

    check_along(f, 1, X, one_fiber=False)


def test_named_tuples_and_classes_made_inside():
    def f(x):
        result = namedtuple("Result", ["low", "high", "n"], defaults=[3])
        offset = x[0]

        class Base:
            count: int = 0
            shift = offset * 2

            def __init__(self, values):
                self.values = values
                Base.count += 1

            def __len__(self):
                return len(self.values)

            def __getitem__(self, i):
                return self.values[i] + self.shift

            def __iter__(self):
                for v in self.values:
                    yield v * 2

            def __add__(self, other):
                return Base(self.values + other.values)

            def __rmul__(self, k):
                return Base(k * self.values)

            @property
            def first(self):
                return self[0] + offset

            @staticmethod
            def unit():
                return 1

        class Reversed(Base):
            def __init__(self, values):
                super().__init__(values[::-1])

            @classmethod
            def of(cls, values):
                return cls(values)

        both = 2 * (Base(x) + Base(x[::-1]))
        r = result(both.first, high=max(both))._replace(n=len(both))
        flipped = Reversed.of(x)
        return (*r, r._asdict()["high"], flipped[1] + flipped.unit(), Base.count, isinstance(flipped, Base))

    check(f, X)


def test_written_arrays_of_no_axes():
    def mean_into(x, out=None):
        out = np.empty(x.shape[1:]) if out is None else out
        np.nanmax(x, axis=0, out=out)
        return np.multiply(np.sqrt(abs(out), out), 2, out=out)

    def f(x):
        pair, total = np.zeros(2), np.array(0.0)
        alias, before = np.asarray(total), np.array(total)
        mean_into(x, pair[..., 1])
        first = pair[..., 0]
        for v in x:
            total += v
            first -= v
        chosen = np.where(x[0] > 0, x[1], x[2])
        chosen[chosen < 0] = 0
        other = np.full((), 2.0)
        other[None][0] *= x[3]
        filled = np.zeros_like(x[0])
        filled.fill(x[4])
        return mean_into(x).item(), pair, alias, before, float(chosen), other + 1, filled[()]

    check(f, X)


def stale_view(x):
    total = np.zeros(())
    view = np.atleast_1d(total)
    total[()] = x[0]
    return view[0]


def write_through_a_view(x):
    total = np.zeros(())
    total += 1
    total.reshape(1)[0] = x[0]
    return total + 0


def out_of_another_dtype(x):
    return np.sum(x, out=np.zeros((), np.float32))[()]


def past_the_end(x):
    return as_strided(x[:4], (3, 3), x.strides * 2)[2, 2]


@pytest.mark.parametrize("function", [stale_view, write_through_a_view, out_of_another_dtype, past_the_end])
def test_what_a_copy_would_get_wrong(function):
    exits_of(function)


def test_views_and_small_functions():
    def f(x):
        (step,) = x.strides
        windows = as_strided(x, (3, 4), (2 * step, step), writeable=False)
        rounded = np.round(np.require(x, float, ["C", "A"]))
        np.require(x.copy(), requirements="W")[0] = 1
        counts, everything = np.unique_counts(rounded), np.unique_all(rounded)
        return (
            windows.max(axis=0),
            counts.counts.max() + len(np.unique_values(rounded)) + everything.indices[0],
            np.unique_inverse(np.nan_to_num(rounded)).inverse_indices,
            np.apply_along_axis(np.cumsum, 0, x),
            (x.flags.writeable, np.broadcast_to(x, (2, 9)).flags.writeable)[int(x[0] > 0)],
            np.sort(x, kind=None, order=None, stable=None),
        )

    check(f, GAPS, one_fiber=False)


def test_missing_values():
    pd = pytest.importorskip("pandas")

    def f(x):
        return pd.isna(x), pd.notnull(x[0]), type(pd.isnull(x[0])) is bool, pd.isna(None), pd.notna([x[1], 2])

    check(f, GAPS, one_fiber=False)


def test_settings_that_outlive_the_call():
    def f(x):
        np.seterr(divide="ignore")
        former = np.seterr(all="ignore")
        warnings.filterwarnings("ignore", "a message of no test")
        np.seterr(**former)
        return x[0] / 0

    with np.errstate(all="warn"), warnings.catch_warnings(), aw.options(strict=True):
        assert np.isinf(aw.apply_along_axis(f, 1, X)).all()
        assert np.geterr() == {"divide": "ignore", "over": "warn", "under": "warn", "invalid": "warn"}
        assert warnings.filters[0][1].pattern == "a message of no test"


def test_errors_that_are_raised_for_a_while():
    def f(x):
        former = np.geterr()
        np.seterr(all="raise")
        try:
            root = np.sqrt(x[0] + 1.5)
        except FloatingPointError:
            root = 0.0
        np.seterr(**former)
        return root + np.nan_to_num(np.sqrt(x[1]))

    with np.errstate(all="ignore"):
        assert exits_of(f) == np.sum(X[:, 0] < -1.5) > 0


def test_a_logger_exits_only_if_it_listens(caplog):
    logger = logging.getLogger("glue")

    def f(x):
        logger.debug("the first is %s", x[0])
        return x[0]

    assert exits_of(f) == 0
    with caplog.at_level(logging.DEBUG, "glue"):
        assert exits_of(f) == len(X)
    assert len(caplog.records) == 2 * len(X)


def test_sets_in_braces():
    param = [{"part": "real"}, {"part": "abs"}, {"part": "real"}]

    source = """
    def f(x):
        assert {it["part"] for it in param} <= {"real", "imag", "abs"}
        signs = {int(np.sign(v)) for v in x[:3]}
        return len({it["part"] for it in param}), signs <= {1, "a"}, signs >= {-1, 1}, len(signs)
    """
    f = define(source, param=param)
    assert exits_of(f) == 0
    param[1]["part"] = "angle"
    with pytest.raises(AssertionError):
        aw.apply_along_axis(f, 1, X)


def test_annotations_of_a_nested_function():
    def f(x):
        def pick(v: NDArray[np.float64], end: typing.Literal["a", "b"]) -> typing.SupportsAbs[float]:
            return v[0] if end == "a" else v[-1]

        return pick(x, "b")

    assert exits_of(f) == 0


@pytest.mark.parametrize("make", ["{0: x[0], 1: x[1]}", "Counter(np.sign(x))"])
def test_a_dicts_views(make):
    loops = "sum(d.values()), max(d.keys()), len(d.values()), 1 in d.keys(), sorted(d.values())[0]"
    more = "sum(k * v for k, v in zip(d.keys(), d.values())), np.fromiter(d.values(), float)[0]"
    assert exits_of(define(f"def f(x):\n    d = {make}\n    return {loops}, {more}", Counter=Counter)) == 0
    for use in ("d.values() == d.values()", "np.ndim(d.values())", "isinstance(d.keys(), (list, tuple))"):
        exits_of(define(f"def f(x):\n    d = {make}\n    return {use}", Counter=Counter))


def test_keys_are_equal_in_any_order():
    exits_of(lambda x: {"a": x[0], "b": 1}.keys() == {"b": x[1], "a": 2}.keys())


@pytest.mark.parametrize("counts", [(2**60, 2**60 + 1), (np.nan, 2.0)])
def test_the_most_common_of_counts_that_doubles_cannot_order(counts):
    def f(x):
        seen = Counter()
        seen[x[0]], seen[9.0] = counts
        return seen.most_common()[0][0]

    exits_of(f)
