"""What does not compile runs in Python with one warning, or under `strict=True` does not run at all."""

import fractions
import warnings

import numpy as np
import pytest
from oracle import assert_same, define, sample

import axiswise as aw


def fall_back(call):
    """The call's result, and its only warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = call()
    assert [w.category for w in caught] == [aw.FallbackWarning]
    with aw.options(strict=True), pytest.raises(aw.UnsupportedError):
        call()
    return result, caught[0]


# Each body's third line is at fault. The message must hold one of the words.
CONSTRUCTS = {
    "library call": ("return float(Fraction(v).limit_denominator(9))", "Fraction"),
    "string": ("return len(str(v))", "str"),
    "print": ("print(v); return v", "print"),
    "recursion": ("return v if len(x) == 1 else f(x[1:]) + v", "recurs"),
    "set": ("return len(frozenset([v, x[1]]))", "set"),
    "global": ("global seen; seen = v; return v", "global|seen"),
}


@pytest.mark.parametrize("name", CONSTRUCTS)
def test_the_warning_names_the_file_the_line_and_the_construct(name):
    line, words = CONSTRUCTS[name]
    f = define(f"def f(x):\n    v = x[0]\n    {line}\n", Fraction=fractions.Fraction)
    x = sample((3, 6, 2))
    result, warning = fall_back(lambda: aw.apply_along_axis(f, 1, x))
    assert_same(result, np.apply_along_axis(f, 1, x))
    with aw.options(strict=True), pytest.raises(aw.UnsupportedError) as caught:
        aw.apply_along_axis(f, 1, x)
    for message in (str(warning.message), str(caught.value)):
        assert f"{f.__code__.co_filename}:3" in message
        assert any(word in message.lower() for word in words.lower().split("|"))


def digits(v):
    return len(repr(float(v)))


def test_the_line_may_be_in_a_helper():
    _, warning = fall_back(lambda: aw.apply_along_axis(lambda x: digits(x[0]), 1, sample((3, 2))))
    assert f"test_fallback.py:{digits.__code__.co_firstlineno + 1}" in str(warning.message)


def test_a_scipy_call():
    stats = pytest.importorskip("scipy.stats")
    x = sample((3, 9))
    result, warning = fall_back(lambda: aw.apply_along_axis(lambda x: stats.kstatvar(x), 1, x))
    assert_same(result, np.apply_along_axis(stats.kstatvar, 1, x))
    assert "kstatvar" in str(warning.message)


# The call, and the warning's words for it.
NAMES = {
    "rice.cdf(x[0], 1)": "a call to `rice.cdf`",
    "stats.rice.sf(x[0], 1)": "a call to `stats.rice.sf`",
    "pd.to_numeric(x)[0]": "a call to `pd.to_numeric`",
    "frame.loc[0, 0] + x[0]": "`.loc` of a DataFrame; read it before the call",
    "np.random.normal(x[0], 0)": "a call to `np.random.normal`",
    "rng.normal(x[0], 0)": "`.normal` of a Generator",
}


@pytest.mark.parametrize("call", NAMES)
def test_the_warning_has_the_users_own_line_and_words(call, rng):
    stats, pd = pytest.importorskip("scipy.stats"), pytest.importorskip("pandas")
    names = {"stats": stats, "rice": stats.rice, "pd": pd, "frame": pd.DataFrame([[1.0]]), "rng": rng}
    f, x = define(f"def f(x):\n    return {call}", **names), sample((3, 4))
    result, warning = fall_back(lambda: aw.apply_along_axis(f, 1, x))
    assert_same(result, np.apply_along_axis(f, 1, x))
    assert str(warning.message).startswith(f"{f.__code__.co_filename}:2: cannot compile {NAMES[call]}. ")


def test_a_librarys_own_function_is_reported_at_the_call():
    pd = pytest.importorskip("pandas")
    _, warning = fall_back(lambda: aw.apply_along_axis(pd.unique, 1, sample((3, 4))))
    assert str(warning.message).startswith(f"{__file__}:{warning.lineno}: cannot compile a call to `pandas.")


def test_the_advice_for_a_numba_function_works():
    doubled = pytest.importorskip("numba").njit(lambda v: 2 * v, fastmath=True)
    x = sample((3, 4))
    _, warning = fall_back(lambda: aw.apply_along_axis(lambda x: doubled(x[0]), 1, x))
    assert "the option `fastmath` in a Numba function; call its `py_func`" in str(warning.message)
    with aw.options(strict=True):
        assert_same(aw.apply_along_axis(lambda x: doubled.py_func(x[0]), 1, x), 2 * x[:, 0])


def test_an_exception_handler_is_never_ignored():
    def f(x):
        try:
            return x[x[0]]
        except IndexError:
            return x[0] * 0

    x = sample((21, 4), int)
    assert_same(fall_back(lambda: aw.apply_along_axis(f, 1, x))[0], np.apply_along_axis(f, 1, x))


def test_side_effects_happen_once_for_each_fiber_in_order():
    seen = []

    def f(x):
        seen.append(x[0])
        return len(x)

    x = sample((3, 2, 4))
    fall_back(lambda: aw.apply_along_axis(f, 1, x))
    assert seen == x[:, 0].ravel().tolist()


@pytest.mark.parametrize("dtype", [object, "U3"])
def test_arrays_of_other_types(dtype):
    x = np.arange(12).reshape(3, 4).astype(dtype)
    result, _ = fall_back(lambda: aw.apply_along_axis(lambda x: x[1:], 1, x))
    assert result.dtype == x.dtype
    assert result.tolist() == x[:, 1:].tolist()


def test_an_unknown_subclass_keeps_its_behaviour():
    class Doubling(np.ndarray):
        def __getitem__(self, key):
            item = super().__getitem__(key)
            return item * 2 if np.isscalar(item) else item

    x = sample((3, 4)).view(Doubling)
    result, _ = fall_back(lambda: aw.apply_along_axis(lambda x: x[0], 1, x))
    assert_same(np.asarray(result), np.asarray(x)[:, 0] * 2)


def test_vectorize():
    x = sample((3, 4))
    assert_same(fall_back(lambda: aw.vectorize(digits)(x))[0], np.vectorize(digits)(x))
    words = np.array(["a", "bc"])
    assert fall_back(lambda: aw.vectorize(lambda s: s.upper())(words))[0].tolist() == ["A", "BC"]


def write_then_print(x, y):
    x[0] = y[0]
    print(end="")
    return x[0] + 1, y[1:]


def test_dim_apply_keeps_its_meaning():
    x, y, outs = np.zeros((4, 3)), sample((5, 1)), (np.zeros(3), np.zeros((4, 3)))
    result, _ = fall_back(lambda: aw.dim_apply(write_then_print, x, y, axis=0, out=outs))
    assert result[0] is outs[0]
    assert_same(outs, (np.full(3, y[0, 0] + 1), np.tile(y[1:], 3)))
    assert_same(x[0], np.full(3, y[0, 0]))


def test_strict_writes_nothing():
    x, outs = np.zeros((4, 3)), (np.zeros(3), np.zeros((3, 3)))
    with aw.options(strict=True), pytest.raises(aw.UnsupportedError):
        aw.dim_apply(write_then_print, x, np.ones((4, 3)), axis=0, out=outs)
    assert not (x.any() or outs[0].any() or outs[1].any())


def test_an_exception_passes_through():
    with pytest.warns(aw.FallbackWarning), pytest.raises(ValueError, match="invalid literal"):
        aw.apply_along_axis(lambda x: int(str(x[0])), 1, sample((3, 2)))


def test_a_branch_that_a_constant_rules_out_does_not_fall_back():
    def f(x, verbose=False):
        if verbose:
            print(x)
        return x[0]

    x = sample((3, 2))
    with aw.options(strict=True):
        assert_same(aw.apply_along_axis(f, 1, x), x[:, 0])
    assert_same(fall_back(lambda: aw.apply_along_axis(f, 1, x, True))[0], x[:, 0])


def test_a_refusal_lasts_only_while_its_cause_does(target):
    func, x = define("def f(x):\n    return abs(x[0] * scale)"), sample((3, 9))
    third = fractions.Fraction(1, 3)
    for scale, expected in [(third, "python"), (third, "python"), (2.0, target), (third, "python")]:
        func.__globals__["scale"] = scale
        with warnings.catch_warnings(record=True, action="always") as warned, aw.explain() as runs:
            assert_same(aw.apply_along_axis(func, 0, x), np.apply_along_axis(func, 0, x))
        assert [run.target for run in runs] == [expected]
        assert [":2: cannot compile" in str(w.message) for w in warned] == [True] * (expected == "python")
