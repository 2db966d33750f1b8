"""Sorting, ranks, searches and counts, against NumPy."""

from functools import partial

import numpy as np
import pytest
from cases import Case, Direct, table
from oracle import assert_same, bfloat16, check, edge_values, quietly, sample

import axiswise as aw

EDGES = np.array([-1.5, 0.0, 0.0, 1.0, 2.0])
METHODS = """lower higher nearest midpoint inverted_cdf closest_observation averaged_inverted_cdf
    interpolated_inverted_cdf hazen weibull median_unbiased normal_unbiased""".split()

# A sort is slow to compile. Rows that only wrap one leave the lone schedule to the tests of long fibers.
InLanes = partial(Case, one_fiber=False)


@table(
    InLanes("np.sort(x)", "f8 f2 i1 ?"),
    InLanes("z = x.copy(); z[::-2].sort(); z", "u4"),
    InLanes("np.sort(x * 0, kind='stable')", "f4"),
    InLanes("np.argsort(x, kind='stable')", "f8 f2 u4"),
    InLanes("(x * 0).argsort(stable=True)", "f4"),
    InLanes("np.sort(x[: len(x) // 3 * 3].reshape(len(x) // 3, 3), axis=0)", "f4"),
    InLanes("x[np.argpartition(x, [0, -2])][-2:]", raises=ValueError),
    InLanes("z = x.copy(); z.partition(-1); z[-1:]", "i4"),
    InLanes("sorted(x * 0, reverse=True)", special=False),
    InLanes("z = sorted(x.tolist(), key=abs, reverse=True); z, z[0]", "i1", lengths=(1, 2, 21)),
    InLanes("z = [float(v) for v in x] + [0.5]; z.sort(); z.append(-7.0); z, z[0]", "f4", special=False),
    InLanes("z = [x.sum(), y.sum(), x.sum() * 0]; w = z; z.sort(key=lambda v: -v); w, w[1]", "i4"),
    Direct(np.sort),
    Direct(sorted, special=False),
    Direct(np.argsort, kwargs={"kind": "stable"}),
)
def test_sorting(case):
    case.check()


def test_partitions_as_func1d():
    """Only the element at `kth` is specified."""
    x = sample((9, 20))
    with aw.options(strict=True):
        values, order = (aw.apply_along_axis(f, 0, x, 3) for f in (np.partition, np.argpartition))
    for result in (values, np.take_along_axis(x, order, 0)):
        assert_same(result[3], np.partition(x, 3, axis=0)[3])
        assert_same(np.sort(result[:3], axis=0), np.sort(x, axis=0)[:3])


@table(
    Case("np.median(x)", "f4"),
    InLanes("np.median(x)", "f2 i8 ?"),
    InLanes("np.nanmedian(x * -0.0 + np.minimum(y, -0.0))"),
    InLanes("np.median(x[: len(x) // 3 * 3].reshape(len(x) // 3, 3), axis=1, keepdims=True)"),
    InLanes("np.quantile(x, 0.3)", "f4 i1", raises=IndexError, message=False),
    InLanes("np.nanpercentile(x, 100)", "f2"),
    InLanes("np.percentile(x, [0, 2.5, 50, 99])", "f4", raises=IndexError, message=False),
    InLanes("np.nanquantile(x, 1), np.nanpercentile(x, np.float32(33))", "f4"),
    InLanes("np.nanpercentile(x, (10, y[0] * 50))", raises=ValueError, lengths=(1, 5, 21)),
    InLanes("np.nanquantile(x, [0.2, 0.5]).sum()"),
    InLanes("np.percentile(x.reshape(2, 3), [25, 50, 60], axis=1)", lengths=(6,)),
    *(
        InLanes(
            f"np.nanquantile(x, Q, method='{method}')", lengths=range(1, 10), names={"Q": np.arange(17) / 16}
        )
        for method in METHODS
    ),
    Direct(np.median),
    Direct(np.nanmedian),
    Direct(np.quantile, np.array([0.1, 0.5])),
    Direct(np.nanpercentile, [10, 90]),
    Direct(np.percentile, [10, 90], dtypes="u1"),
    Direct(np.nanquantile, kwargs={"q": 0.9}, dtypes="f4"),
)
def test_quantiles(case):
    case.check()


@table(
    Case(
        "z = np.sort(x); np.searchsorted(z, y), z.searchsorted(y, side='right')", "f4", lengths=(0, 1, 5, 70)
    ),
    Case("np.searchsorted(x * 0 + 0.1, 0.1, 'right')", "f4", special=False),
    Case("np.digitize(x, E), np.digitize(x, E[::-1], right=True)", "f4 i8", names={"E": EDGES}),
    Case("np.digitize(0.5, x)", raises=ValueError, special=False),
    InLanes("np.isin(x, [1, 2], invert=True)", "u8"),
    InLanes("np.isin(x, y)", "f8", lengths=(0, 1, 70)),
    InLanes("np.unique(x)", "f4"),
    InLanes("np.unique(x, return_counts=True, equal_nan=False)", "f2"),
    Case("np.unique(x, True, True, True)"),
    InLanes("np.unique(x.reshape(2, 3), return_inverse=True)", "i4", lengths=(6,)),
    InLanes("bool(np.isin(x[0], y)), bool(np.isin(1, x, invert=True))", lengths=(1, 70)),
    Direct(np.digitize, EDGES),
    Direct(np.isin, [0, 2]),
    Direct(np.searchsorted, 9.0, special=False),
)
def test_searching(case):
    case.check()


@table(
    Case("np.bincount(x), np.bincount(x > 1)", "u1", special=False, lengths=(0, 1, 7, 8, 255, 256)),
    Case("np.bincount(x, minlength=4)", "i8", special=False, raises=ValueError),
    InLanes("np.bincount(x * 30), np.bincount(x * 9, y / 3)", "u2", special=False, room=300),
    Case("np.bincount(x, weights=y / 3, minlength=12)", "u4", special=False, lengths=(1, 5, 21)),
    Case("np.histogram(x)", "f4", raises=ValueError),
    InLanes("np.histogram(x, 60)", "i1"),
    InLanes("np.histogram(x, bins=7, range=(-1, 2), density=True)", "f2"),
    InLanes("np.histogram(x, 3, (0.1, 1), weights=y)", "f4"),
    Case("*np.histogram(x, E), np.histogram_bin_edges(x, 2, (1, 1))", "f4", names={"E": EDGES}),
    InLanes("np.histogram(x, [0, 1, 1.5], weights=np.arange(len(x)) * 0.5, density=True)"),
    Direct(np.bincount, kwargs={"minlength": 10}, dtypes="u1", special=False),
    Case("np.histogram2d(x, y, 3)", "f4 i1", lengths=(1, 5, 21), special=False, one_fiber=False),
    Case(
        "np.histogram2d(x, y, [2, np.arange(4)], [(-1, 1), None], True, abs(x))",
        lengths=(5, 21),
        special=False,
        rtol=1e-12,
        one_fiber=False,
    ),
)
def test_counting(case):
    case.check()


def test_values_on_and_beside_a_histograms_edges():
    edges = np.linspace(0.1, 0.7, 61).astype(np.float32)
    x = np.stack([edges, np.nextafter(edges, 0), np.nextafter(edges, 1)])
    check(lambda x: np.histogram(x, 60, (0.1, 0.7)), x)


def long_fibers(length, dtype):
    """Orders and spreads that take each algorithm down each of its paths."""
    rng = np.random.default_rng(length)
    spread = (rng.standard_normal(length) * 40).astype(dtype)
    edges = edge_values(dtype)
    extremes = rng.choice(edges[edges != 0], length)  # The order of -0.0 and 0.0 is not specified.
    close = (1 + rng.permutation(length) * 2.0**-45).astype(dtype)
    close[0] = 100  # So that the top bits tell only this one from the others.
    tied = rng.integers(1, 4, length).astype(dtype)
    return np.array(
        [spread, np.sort(spread), np.sort(spread)[::-1], extremes, close, tied, np.ones_like(tied)]
    )


def sort_and_rank(x, n):
    part = x[: n[0]]
    result = np.zeros_like(x)
    result[: n[0]] = np.sort(part)
    return result, np.nanmedian(part)


def order_of(x, n):
    result = np.zeros(len(x), np.int64)
    result[: n[0]] = np.argsort(x[: n[0]], kind="stable")
    return result


def quartiles(x, n):
    return np.nanpercentile(x[: n[0]], [25, 75], method="lower")


@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        (sort_and_rank, "f4"),
        (sort_and_rank, "f8"),
        (sort_and_rank, "i2"),
        (order_of, "f4"),
        (order_of, "f8"),
        (quartiles, "i8"),
    ],
)
def test_long_fibers(function, dtype):
    for length in (17, 128, 129, 300, 1025, 4500, 9000):
        with quietly():
            x = long_fibers(length, dtype)
        lengths = np.repeat([length, length * 2 // 3, 1], len(x))[:, None]
        check(function, np.tile(x, (3, 1)), lengths)
        check(
            function, sample((21, length)).cumsum(1).astype(dtype), lengths.clip(length - 9), one_fiber=False
        )


def test_the_network_sorts_every_length():
    """Which rows it compares depends on the length, and on nothing else."""
    for length in (*range(1, 280), 511, 513, 640, 897):
        x = sample((length, 32), "f4", seed=length)
        with aw.options(strict=True):
            assert_same(aw.apply_along_axis(np.sort, 0, x), np.sort(x, axis=0))


@pytest.mark.parametrize("dtype", [np.float32, *filter(None, [bfloat16])])
def test_nans_of_either_sign_go_last(dtype):
    x = np.array([[-np.nan, np.inf, np.nan, -np.inf, 1]] * 2, dtype)
    with aw.options(strict=True):
        assert_same(aw.apply_along_axis(np.sort, 1, x), x[:, [3, 4, 1, 0, 2]])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: sorted(x),
        lambda x: sorted([(x[0], 1), (x[1], 2)])[0][1],
        lambda x: np.histogram(x[:1], "doane")[0],
        lambda x: np.unique(x.reshape(2, 2), axis=0).size,
    ],
)
def test_what_is_not_covered_falls_back(function):
    x = np.array([[3, np.nan, 1, 2], [4, 3, 2, 1]])
    with pytest.warns(aw.FallbackWarning):
        result = aw.apply_along_axis(function, 1, x)
    assert_same(result, np.apply_along_axis(function, 1, x))


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.3.0", reason="the rules have changed")
@table(
    Case("np.histogram(x, 'auto')", "f4 i1", special=False, one_fiber=False),
    Case("np.histogram_bin_edges(x, 'scott', (-1, 2))", special=False, one_fiber=False),
)
def test_rules_for_bins(case):
    case.check()


@pytest.mark.parametrize("shape", [(600, 17), (600,)])
def test_long_fibers_are_partitioned_without_sorting(shape):
    x = np.round(sample(shape, np.float32), 1)
    x[::50] = np.nan
    for kth in (0, 37, -20, -1):
        with aw.options(strict=True):
            values, order = aw.dim_apply(lambda v: (np.partition(v, kth), v.argpartition(kth)), x, axis=0)
        assert (np.sort(order, 0).T == np.arange(600)).all()
        for result in (values, np.take_along_axis(x, order, 0)):
            pieces = np.sort(result[:kth], 0), result[[kth]], np.sort(result[kth:][1:], 0)
            np.testing.assert_array_equal(np.concatenate(pieces), np.sort(x, 0))


@pytest.mark.parametrize("dtype", ["f8", "M8[s]", "?"])
@pytest.mark.parametrize("length", [5, 600])
def test_the_kth_value_alone(dtype, length):
    x = (sample((9, length)) * 100).astype(int).astype(dtype)
    with aw.options(strict=True):
        for k in (0, 3, -2):
            kth = aw.apply_along_axis(lambda v, k: np.partition(v, k)[k], 1, x, k)
            np.testing.assert_array_equal(kth, np.sort(x)[:, k], strict=True)
