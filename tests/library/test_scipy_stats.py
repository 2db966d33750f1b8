"""`scipy.stats`, against SciPy itself."""

import itertools
import os
import warnings

import numpy as np
import pytest
from cases import observed
from oracle import assert_same, check, check_along, define

import axiswise as aw
from axiswise.ir import pipeline
from axiswise.ir.nodes import loops_in, operations

scipy = pytest.importorskip("scipy")
stats = pytest.importorskip("scipy.stats")

pytestmark = pytest.mark.filterwarnings("ignore")
RELEASE = tuple(map(int, scipy.__version__.split(".")[:2]))
IS_RECENT = RELEASE >= (1, 17)  # Older releases are left their constant and very short samples.
CONSTANT = ("constant", "tenths", "zeros", "both")


def pairs(n, rng):
    """Two samples of each kind."""

    def plain():
        return rng.gamma(3, 2, n) + 1

    def tied():
        return rng.integers(1, 5, n).astype(float)

    def gapped(share):
        return np.where(rng.random(n) < share, np.nan, plain())

    x = plain()
    return {
        "plain": (plain(), plain()),
        "close": (x, x + rng.normal(size=n)),
        "rising": (x, x**1.5),
        "signed": (plain() - 7, plain() - 7),
        "tied": (tied(), tied() + np.arange(n) % 5),
        "constant": (np.full(n, 3.0), plain()),
        "tenths": (np.full(n, 0.1), plain()),
        "zeros": (np.zeros(n), plain()),
        "both": (np.full(n, 3.0), np.full(n, 3.0)),
        "gaps": (gapped(0.2), gapped(0.1)),
        "missing": (gapped(1), plain()),
        "infinite": (np.where(np.arange(n) == 1, np.inf, plain()), plain()),
    }


def ragged(dtype, least, without):
    """Rows of `x`, `y` and their length."""
    rng, rows = np.random.default_rng(0), []
    without += () if dtype[0] == "f" else ("signed", "gaps", "missing", "infinite")
    without += () if IS_RECENT else (*CONSTANT, "gaps", "missing", "infinite")
    for n in (0, 1, 2, 3, 5, 8, 21, 40, 60) if IS_RECENT else (21, 40, 60):
        kept = [pair for kind, pair in pairs(n, rng).items() if kind not in without and n >= least]
        rows += [[np.pad(it, (0, 60 - n), constant_values=77) for it in pair] + [[n]] for pair in kept]
    x, y, n = map(np.array, zip(*rows))
    return x.astype(dtype), y.astype(dtype), n


def case(source, dtypes="f8", *, least=0, without=(), since=(1, 13), **how):
    """`source` is as in `cases.Case`. It is spared samples shorter than `least`, and some kinds."""
    marks = [pytest.mark.skipif(RELEASE < since, reason="needs a newer SciPy")]
    return pytest.param(source, dtypes, least, without, how, id=source, marks=marks)


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("source", "dtypes", "least", "without", "how"),
    [
        case("skew(x, bias=False, nan_policy='omit'), sem(x), moment(x, 4, center=2.0)", "u1"),
        case("kurtosis(x, fisher=False, nan_policy='raise')", raises=Exception),
        case("zscore(x), zscore(x, ddof=1, nan_policy='omit')", "f4"),
        case("gmean(x), entropy(x), entropy(x, y, base=2)", "f8"),
        case("hmean(x), gmean(x, weights=y)", "i8", least=1),
        case("d = describe(x); d.nobs, *d.minmax, *d[2:]", "f4", least=1),
        case(
            "iqr(x, scale='normal'), median_abs_deviation(x), trim_mean(x, 0.2)", "f4", without=("infinite",)
        ),
        case("*mode(x, keepdims=True), *mode(x, nan_policy='omit')", "f4"),
        case(
            "percentileofscore(x, 3.0), percentileofscore(x, y[:2], 'weak'), scoreatpercentile(x, 30)",
            least=2,
        ),
        case("rankdata(x, 'dense', nan_policy='omit'), rankdata(y, 'max')", "f4"),
        case("rankdata(x, 'min'), rankdata(x, 'ordinal')", "u1"),
        case("r = pearsonr(x, y); r.correlation, r.pvalue", "f4", raises=Exception, without=("rising",)),
        case(
            "r = pearsonr(x, y, alternative='less'); r[1], *r.confidence_interval()", least=2, since=(1, 17)
        ),
        case("spearmanr(x, y)"),
        case("spearmanr(x, y, nan_policy='omit', alternative='less')", "f4", least=8),
        case("kendalltau(x, y, nan_policy='omit', alternative='less', variant='c')", "f4"),
        case("r = linregress(y, x); *r, r.intercept_stderr", "f4", least=3, without=("both",)),
        case(
            "r = linregress(x, y, 'less'); np.array(r[:2]), float(r.pvalue)",
            without=CONSTANT,
            raises=Exception,
        ),
        case("theilslopes(x)", "f4", without=("infinite",)),
        case("np.array(theilslopes(y, x, 0.9, 'joint'))", "u1"),
        case("r = ttest_1samp(x, 5.0); *r, r.df, *r.confidence_interval(), ttest_rel(x, y)[0]"),
        case(
            "r = ttest_ind(x, y[1:], equal_var=False, nan_policy='omit'); *r, r.df, ttest_ind(x, y)[0]",
            "f4",
        ),
        case("*f_oneway(x, y, y[2:] + 1), *kruskal(x, y[1:])", without=("both",)),
        case("mannwhitneyu(x, y)", "f4"),
        case("*mannwhitneyu(x[:7], y, False, 'less', nan_policy='omit'), *ranksums(x, y, 'greater')"),
        case("mannwhitneyu(x[:40], y, True, 'greater', method='exact')", without=(*CONSTANT, "tied")),
        case("wilcoxon(x, y)", least=2, since=(1, 15)),
        case("wilcoxon(x, y, 'pratt', True, 'less', 'approx')", without=("both",)),
        case("wilcoxon(x - 3, zero_method='zsplit', nan_policy='omit')", least=2, since=(1, 15)),
        case("r = ks_2samp(x[1:], y, nan_policy='omit'); *r, r.statistic_location, r.statistic_sign"),
        case("*ks_2samp(x, y), *ks_2samp(x, y[2:], 'less')", "f4"),
        case("*ks_2samp(x, y[3:], method='asymp'), *ks_2samp(x, y, 'greater', 'asymp')"),
        case("r = kstest((x - 7) / 3, 'norm'); *r, r.statistic_location, r.statistic_sign"),
        case("*kstest(x, 'gamma', (3,), alternative='less'), *ks_1samp(x, expon(1, 6).cdf, method='asymp')"),
        case("*normaltest(x), *jarque_bera(x)", without=("tenths",)),
        case("*skewtest(x, alternative='less'), *kurtosistest(x, nan_policy='omit')", "f4"),
        case("shapiro(x)", without=("infinite",)),
        case(
            "*gamma.fit(x, floc=0), *norm.fit(x)",
            "f8 f4",
            least=3,
            without=CONSTANT[:2] + ("both",),
            raises=Exception,
        ),
    ],
)
def test_statistic(source, dtypes, least, without, how):
    check_case(source, dtypes, least, without, how)


@pytest.mark.parametrize(
    ("source", "dtypes", "least", "without", "how"),
    [
        case("skew(x), kurtosis(x, bias=False), variation(x), moment(x, 3)", "f4"),
        case("rankdata(x)", "f8", one_fiber=True),
        case("kendalltau(x, y)", one_fiber=True),
    ],
)
def test_statistic_on_every_target(source, dtypes, least, without, how):
    check_case(source, dtypes, least, without, how)


def check_case(source, dtypes, least, without, how):
    statements, _, expression = source.rpartition(";")
    function = define(
        f"""
        def f(x, y, n):
            x, y = x[: n[0]], y[: n[0]]
            {statements or "pass"}
            return observed(({expression}), 60)
        """,
        observed=observed,
        **{name: getattr(stats, name) for name in stats.__all__ if name in source and name != "f"},
    )
    for dtype in dtypes.split():
        rtol = 2e-4 if dtype == "f4" else 1e-10
        check(
            function, *ragged(dtype, least, without), rtol=rtol, atol=rtol / 10, **{"one_fiber": False} | how
        )


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    "name", "norm t gamma chi2 f beta uniform lognorm expon weibull_min genextreme gumbel_r pearson3".split()
)
def test_distribution(name):
    family = getattr(stats, name)
    values = [-np.inf, -3, 0, 1e-12, 0.3, 0.5, 0.9, 1, 2, 60, np.inf, np.nan]
    shapes = [[-1, 0, 0.3, 1, 7.5, np.nan]] * family.numargs
    rows = np.array(
        [(*it, *place) for it in itertools.product(values, *shapes) for place in [(0, 1), (1, 2), (0, 0)]]
    )
    given = ", ".join(f"row[{i}]" for i in range(1, 1 + family.numargs))
    function = define(
        f"""
        def f(row):
            x, frozen = row[0], family({given}{"," * bool(given)} loc=row[-2], scale=row[-1])
            densities = frozen.pdf(x), family.logpdf(x, {given}{"," * bool(given)} row[-2], scale=row[-1])
            return *densities, frozen.cdf(x), frozen.sf(x), frozen.ppf(x), frozen.isf(q=x)
        """,
        family=family,
    )
    methods = family.pdf, family.logpdf, family.cdf, family.sf, family.ppf, family.isf
    with aw.options(strict=True):
        actual = aw.dim_apply(function, rows, axis=1)
    assert_same(actual, tuple(method(*rows.T) for method in methods), rtol=1e-11, atol=1e-14)


@pytest.mark.cpu_only
def test_distributions_broadcast_and_may_be_frozen_outside():
    def f(x, frozen):
        low, high = stats.t.interval(0.9, len(x) - 1, loc=x.mean(), scale=x.std())
        return frozen.cdf(x) + stats.norm.logcdf(x, x[::-1], high - low) + stats.norm.ppf(q=[0.1], scale=x)

    x = np.random.default_rng(0).gamma(3, size=(9, 6)).astype(np.float32)
    for frozen in stats.gamma(2, scale=3), stats.gamma(5, scale=0.5), stats.lognorm(0.5):
        check(f, x, params={"frozen": frozen}, rtol=1e-5, atol=1e-6, one_fiber=False)


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    "function",
    [
        lambda x: stats.kstest(x, "norm"),
        lambda x: stats.ks_2samp(x[:900], x[900:] - x[0] / 9),
        lambda x: stats.kendalltau(np.round(x, 1), np.round(x[::-1] + x / 9, 1)),
    ],
    ids=["kstest", "ks_2samp", "kendalltau"],
)
def test_long_samples_take_other_methods(function):
    quantiles = stats.norm.ppf((np.random.default_rng(0).permutation(2000) + 0.5) / 2000)
    x = quantiles + np.array([0.001, 0.005, 0.015, 0.03, 0.07, 0.1, 0.5, 2])[:, None]
    check_along(function, 1, x, rtol=1e-9, one_fiber=False)


@pytest.mark.cpu_only
def test_a_summary_goes_along_any_axis_of_a_matrix():
    def f(x):
        block = x.reshape(4, 5)
        return (
            stats.skew(block),
            stats.sem(block, axis=1),
            stats.zscore(block, axis=1)[1],
            stats.gmean(block, None),
        )

    check(f, np.random.default_rng(0).gamma(3, size=(9, 20)), rtol=1e-12, one_fiber=False)


@pytest.mark.cpu_only
def test_a_constant_sample_has_scipys_answer_where_sums_would_round_otherwise():
    x = np.full((3, 200), 0.1)
    x[:, [150, 190, 199]] = np.where(np.eye(3), np.nan, 0.1)
    x[0, 150:] = np.nan
    expected = np.apply_along_axis(stats.kurtosis, 1, x, nan_policy="omit")
    assert_same(aw.apply_along_axis(stats.kurtosis, 1, x, nan_policy="omit"), expected)


@pytest.mark.cpu_only
@pytest.mark.skipif(not IS_RECENT, reason="older releases answer for constant samples themselves")
def test_scipy_warns_once_or_raises_for_each_fiber_as_the_filters_say():
    x, time = np.ones((20, 9)), np.arange(9.0)

    def correlation(x):
        try:
            return stats.pearsonr(x, time).statistic
        except stats.ConstantInputWarning:
            return 0.0

    with pytest.warns(stats.ConstantInputWarning) as caught, aw.options(strict=True):
        assert np.isnan(aw.apply_along_axis(lambda x: stats.pearsonr(x, time)[0], 1, x)).all()
    assert len(caught) == 1
    with warnings.catch_warnings():
        warnings.simplefilter("error", stats.ConstantInputWarning)
        assert_same(aw.apply_along_axis(correlation, 1, x), np.zeros(20))


@pytest.mark.cpu_only
@pytest.mark.parametrize("name", ["linregress", "kendalltau"])
def test_a_pvalue_that_is_not_read_is_not_computed(name, monkeypatch):
    monkeypatch.setenv("AXISWISE_CACHE_DIR", os.devnull)
    kernels, optimize, test = [], pipeline.optimize, getattr(stats, name)
    monkeypatch.setattr(
        pipeline, "optimize", lambda *a, **k: kernels.append(optimize(*a, **k)) or kernels[-1]
    )
    x = np.random.default_rng(0).random((20, 70))
    aw.apply_along_axis(lambda x: test(x[:10], x[10:])[0], 0, x)
    aw.apply_along_axis(lambda x: test(x[:10], x[10:]).pvalue, 0, x)
    unread, read = (kernel.body for kernel in kernels)
    assert len(loops_in(unread)) < len(loops_in(read))
    assert not operations(unread, "call", "fma")


@pytest.mark.cpu_only
def test_a_dtype_that_scipy_refuses_is_refused():
    with pytest.raises(TypeError, match="numeric"):
        aw.apply_along_axis(stats.mode, 1, np.ones((3, 4), bool))


def assert_like_scipy(function, x, rtol):
    """Fibers may exit, but the call must compile."""
    with aw.options(strict=False), aw.explain() as runs:
        got = aw.apply_along_axis(function, 1, x)
    assert runs[-1].target != "python"
    assert_same(got, np.apply_along_axis(function, 1, x), rtol=rtol)


@pytest.mark.cpu_only
@pytest.mark.parametrize(("dtype", "rtol"), [("f8", 1e-9), ("f4", 1e-4)])
def test_groups_that_are_alike_or_far_apart_have_scipys_answers(dtype, rtol):
    def f(x):
        a, b = x[: len(x) // 2], x[len(x) // 2 :]
        return np.array([*stats.f_oneway(a, b), *stats.kruskal(a, b)])

    rng = np.random.default_rng(0)
    for n in (7, 11, 33):
        a = rng.integers(0, 50, (30, n)) / 10
        x = np.hstack([a, rng.permuted(a, axis=1)])
        x[0, n:] += 2
        x[1, n:] += 1e10
        x[2, 0] = 1e36
        assert_like_scipy(f, x.astype(dtype), rtol)


@pytest.mark.cpu_only
def test_an_exact_ks_pvalue_that_rounds_to_over_one_is_given_up_as_in_scipy():
    def f(row):
        x = np.arange(row[0])
        return stats.ks_2samp(x, x + row[1]).pvalue

    rows = np.array(list(itertools.product(range(1, 70), (0.5, 1.5, 4.5))))
    assert_like_scipy(f, rows, 1e-12)
    with pytest.warns(RuntimeWarning, match="Exact calculation unsuccessful"), aw.options(strict=True):
        aw.apply_along_axis(f, 1, rows)


@pytest.mark.cpu_only
def test_spearmans_correlation_omits_infinities_where_it_omits_nans():
    x = np.random.default_rng(0).random((4, 24))
    x[:2, 3], x[1:3, 17] = np.inf, np.nan
    assert_like_scipy(lambda x: stats.spearmanr(x[:12], x[12:], nan_policy="omit")[0], x, 1e-12)


@pytest.mark.cpu_only
def test_a_regression_in_single_precision_overflows_where_scipys_does():
    x = np.random.default_rng(0).random((3, 24), np.float32) * np.float32([[1], [1e12], [1e-13]])
    assert_like_scipy(lambda x: stats.linregress(x[:12], x[12:]).rvalue, x, 1e-4)


@pytest.mark.cpu_only
def test_a_geometric_mean_of_bytes_has_scipys_precision():
    x = np.random.default_rng(0).integers(1, 256, (9, 40), np.uint8)
    with aw.options(strict=False):
        assert_same(
            aw.apply_along_axis(stats.gmean, 1, x), np.apply_along_axis(stats.gmean, 1, x), rtol=1e-12
        )
