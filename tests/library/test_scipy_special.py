"""The library's versions of `scipy.special`, against SciPy."""

import numpy as np
import pytest
from cases import Case, table
from oracle import assert_same, define, quietly

import axiswise as aw

special = pytest.importorskip("scipy.special")

RNG, COUNT = np.random.default_rng(0), 400
EDGES = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 2, -2, 0.5, -0.5, 1e-310, 1e-200, 1e308, 172])


@pytest.fixture(autouse=True)
def _same_numbers_in_any_order():
    RNG.bit_generator.state = np.random.default_rng(0).bit_generator.state


def spread(least, most):
    return 10 ** RNG.uniform(least, most, COUNT)


def assert_as_scipy(name, *operands, **tolerance):
    parameters = ", ".join("abc"[: len(operands)])
    call = f"{name}({', '.join(f'{it}[0]' for it in 'abc'[: len(operands)])})"
    function = define(f"def f({parameters}): return special.{call}", special=special)
    with quietly(), aw.options(strict=True):
        found = aw.dim_apply(function, *(it[:, None] for it in operands), axis=1)
        assert_same(found, getattr(special, name)(*operands), **tolerance)


@pytest.mark.parametrize(
    "name", "erf erfc erfinv erfcinv ndtr ndtri expit logit log_expit gamma gammaln digamma entr".split()
)
def test_functions_of_one_number(name):
    x = np.r_[EDGES, RNG.normal(0, 3, COUNT), RNG.uniform(-40, 40, COUNT), RNG.random(COUNT)]
    x = np.r_[x, spread(-300, 300), -spread(-300, 2), 1 - spread(-16, 0)]
    # SciPy's own error grows in the far tails, and next to roots and poles.
    near_roots = 1e-13 if name in ("gammaln", "digamma") else 2e-16 if name == "logit" else 1e-305
    if name == "digamma":
        x = x[np.r_[: len(EDGES), np.flatnonzero((x > 0) | (abs(np.modf(x)[0] + 0.5) < 0.49))]]
    assert_as_scipy(name, x, rtol=2e-13, atol=near_roots)
    with quietly():
        single = x.astype("f4")
    assert_as_scipy(name, single, rtol=1e-6, atol=2e-7 if near_roots > 1e-300 else 1e-37)


@pytest.mark.parametrize("name", ["xlogy", "xlog1py", "rel_entr", "boxcox"])
def test_functions_of_two_numbers(name):
    for dtype, rtol in (("f8", 1e-13), ("f4", 1e-5)):
        x, y = (
            np.r_[it.ravel(), RNG.normal(1, 2, COUNT)] for it in np.meshgrid(*[[0, 1, -1, 2, np.nan]] * 2)
        )
        assert_as_scipy(name, x.astype(dtype), y.astype(dtype), rtol=rtol, atol=rtol / 100)


def test_the_incomplete_functions():
    a, b = spread(-0.6, 2.5), np.r_[spread(-0.6, 2.5)[:-1], np.nan]
    near = abs(a + np.sqrt(a) * RNG.normal(0, 3, COUNT))
    for name in ("gammainc", "gammaincc"):
        x = np.r_[near, spread(-6, 3), 0, np.inf, np.nan]
        assert_as_scipy(name, np.r_[a, a, 2, 2, 2], x, rtol=2e-12, atol=1e-300)
    x = np.r_[0, 1, RNG.beta(a, np.nan_to_num(b, nan=1))[2:]]
    assert_as_scipy("betainc", a, b, x, rtol=1e-12)
    assert_as_scipy(
        "stdtr", np.r_[a, a, 3, 3], np.r_[RNG.normal(0, 3, COUNT), -b, 0, np.nan], rtol=1e-11, atol=1e-300
    )
    assert_as_scipy("gammainc", a.astype("f4"), near.astype("f4"), rtol=1e-6, atol=1e-37)


@pytest.mark.cpu_only
@pytest.mark.parametrize("name", ["xlogy", "rel_entr", "boxcox", "gammainc", "gammaincc", "betainc", "stdtr"])
def test_the_edges_of_the_domain(name):
    grid = np.meshgrid(*[EDGES] * getattr(special, name).nin)
    assert_as_scipy(name, *(it.ravel() for it in grid), rtol=1e-12, atol=1e-290)


def test_scipys_error_state_is_honoured():
    compiled = aw.vectorize(lambda v: special.gamma(v))
    assert_same(compiled(np.array([4.0, 0.0])), np.array([6, np.inf]))
    with special.errstate(all="raise"), pytest.raises(special.SpecialFunctionError):
        with pytest.warns(aw.FallbackWarning):
            compiled(np.array([4.0, -1.0]))


def case(source, dtypes="f8", **how):
    defaults = {"lengths": (1, 2, 9), "names": {"special": special}, "one_fiber": False, "rtol": 1e-13}
    return Case(source, dtypes, **defaults | how)


@table(
    case("special.softmax(x), special.log_softmax(x), special.logsumexp(x)", atol=1e-15),
    case("special.softmax(x % 9), special.logsumexp(x % 9)", "i8"),
    case("special.softmax(x), special.log_softmax(x), special.logsumexp(x)", "f4", rtol=1e-5, atol=1e-6),
    case(
        "m = np.stack([x, y]); special.softmax(m, 0), special.logsumexp(m, 1, keepdims=True)",
        atol=1e-15,
    ),
    case("special.logsumexp(x, b=abs(y) + 1), *special.logsumexp(x, b=-2, return_sign=True)", special=False),
    case("n = len(x); special.comb(n, 2, exact=True), special.comb(60, n * 4, exact=True, repetition=n < 3)"),
    case("n = len(x); special.perm(5, n, True), special.factorial(n, exact=True), special.factorial(n)"),
    case("special.factorial(x), special.zeta(abs(x) + 1.5), special.zeta(3, abs(y) + 0.1)", special=False),
    case("special.polygamma(1, abs(x) + 0.1), special.polygamma(np.arange(4), abs(x[0]) + 1)", special=False),
)
def test_python_functions(case):
    case.check()


@pytest.mark.cpu_only
def test_counts_as_floats():
    source = "k = np.arange(-1, 5); special.comb(len(x), k), special.perm(len(x), k), special.comb(x[0], 2)"
    case(source).check()
