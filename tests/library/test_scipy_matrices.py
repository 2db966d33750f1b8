"""`scipy.linalg` and `scipy.spatial.distance`."""

import numpy as np
import pytest
from cases import Case, observed, table
from oracle import assert_same, check, define, sample

import axiswise as aw

linalg, distance = pytest.importorskip("scipy.linalg"), pytest.importorskip("scipy.spatial.distance")

PRELUDE = """
    def f(x, b):
        tall = x.reshape(-1, len(b))
        a = tall[: len(b)].copy()
        for k in range(len(b)):
            a[k, k] += 5
        return observed(({}), 60)
    """


@pytest.mark.parametrize(
    ("source", "dtypes"),
    [
        ("L.solve(a, b), L.solve(a, tall.T, transposed=True), L.det(a)", "f8"),
        ("L.inv(a), L.det(a)", "f4"),
        (
            "L.solve(a, b, assume_a='pos'), L.cholesky(a), L.cho_solve(L.cho_factor(a, lower=True), tall.T)",
            "f8",
        ),
        (
            "L.solve_triangular(a, b), L.solve_triangular(a, tall.T, 'T'), "
            "L.solve_triangular(a, b, 1, True, True)",
            "f8",
        ),
        ("L.lstsq(tall, x[: len(tall)])", "f4"),
        ("len(L.lstsq(a, b)[1]), L.pinv(tall)", "f8"),
        ("*L.qr(tall), *L.qr(tall, mode='economic'), *L.qr(a, mode='r')", "f8"),
        (
            "abs(L.eigh(a, lower=False)[1]), L.eigvalsh(a, subset_by_index=[0, 0]), "
            "L.svdvals(a), abs(L.svd(tall)[2])",
            "f8",
        ),
        ("L.expm(a), L.expm(-a.T), L.solve_toeplitz(a[0], b), L.solve_toeplitz((a[0], b), tall.T)", "f8"),
        ("L.norm(x), L.norm(b, 1), L.norm(a), L.norm(a, axis=0), L.norm(0 * b)", "f4"),
        (
            "L.toeplitz(b), L.toeplitz(b, x[:2]), L.hankel(b), L.hankel(b, x[:3]), "
            "L.circulant(b), L.block_diag(a, b, 7)",
            "i2",
        ),
    ],
)
def test_small_matrices(source, dtypes):
    function = define(PRELUDE.format(source), L=linalg, observed=observed)
    for dtype in dtypes.split():
        how = {"rtol": 1e-4, "atol": 1e-5} if dtype == "f4" else {"rtol": 1e-10, "atol": 1e-11}
        for size in 1, 4:
            check(
                function,
                sample((5, size * (size + 2)), dtype),
                sample((5, size), dtype, 1),
                one_fiber=False,
                **how,
            )


def test_a_matrix_that_is_not_finite_or_badly_scaled_is_left_to_scipy():
    def solve(x):
        return linalg.solve(x.reshape(2, 2), x[:2])

    check(solve, np.array([[1, 2, 3, 5], [1, np.nan, 0, 1]]), raises=ValueError, atol=1e-14, one_fiber=False)
    with aw.options(strict=True), pytest.raises(aw.UnsupportedError, match="ill-conditioned"):
        aw.apply_along_axis(solve, 1, np.array([[1, 2, 3, 5], [1e-20, 2e-20, 3, 4]]))


def row(source, dtypes="f8 f4", **how):
    how = {
        "rtol": 1e-5,
        "atol": 1e-6,
        "one_fiber": False,
        "lengths": (1, 2, 5, 16),
        "names": {"d": distance},
    } | how
    return Case(f"w = np.arange(len(x)) % 3 / 2 + (len(x) == 1); {source}", dtypes, **how)


def each(names, arguments):
    return ", ".join(f"d.{name}({arguments})" for name in names.split())


def pairwise(*metrics):
    calls = [f"d.pdist(m, {metric})" for metric in metrics] + [f"d.cdist(m[:1], m[1:], {metrics[0]})"]
    return f"m = np.stack((x, y, x * y)) + np.sqrt(np.arange(len(x))); {', '.join(calls)}"


@table(
    row(each("sqeuclidean cityblock chebyshev hamming braycurtis canberra", "x, y")),
    row(
        each("euclidean minkowski", "x, y") + ", d.minkowski(x, y, 3, w), d.seuclidean(x, y, w + 1)",
        "f4",
        raises=ValueError,
    ),
    row(each("cosine correlation", "x, y") + ", d.jensenshannon(abs(x), abs(y), 2) ** 2", "f4"),
    row(
        each("euclidean sqeuclidean cityblock chebyshev hamming braycurtis canberra cosine", "x, y, w"),
        "f8",
        special=False,
    ),
    row(
        "d.correlation(x + w, y - w, w + 1), d.jaccard(x >= 0, y > 1, w + 1), "
        "d.mahalanobis(x, y, np.diag(w))",
        "f8",
        special=False,
        lengths=(5, 16),
    ),
    row(
        pairwise("'euclidean'", "'minkowski', p=3, w=w", "'cosine'", "'correlation'", "lambda u, v: u @ v"),
        "f8",
        special=False,
        lengths=(2, 5),
    ),
    row(
        pairwise("'cityblock'", "'chebyshev'", "'hamming', w=w", "'canberra'", "'braycurtis'"),
        "f4",
        special=False,
        lengths=(2, 5),
    ),
    row(
        "m = d.squareform(x); m, d.squareform(m), d.squareform(m + 1, checks=False)",
        "f4",
        special=False,
        lengths=(0, 1, 3, 10),
    ),
)
def test_distances(case):
    case.check()


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    "call",
    [
        "linalg.solve(a, b, overwrite_a=True, overwrite_b=True)",
        "linalg.cho_factor(a, overwrite_a=True)",
        "linalg.eigh(a, overwrite_a=True)",
        "fft.dct(b, overwrite_x=True)",
        "fftpack.dst(b, overwrite_x=True)",
    ],
)
def test_an_operand_that_may_be_overwritten_holds_what_scipy_leaves(call):
    function = define(
        f"""
        def f(x):
            a, b = (np.outer(x, x) + np.eye(3)).T, x.copy()
            {call}
            return a[0] + b
        """,
        linalg=linalg,
        fft=pytest.importorskip("scipy.fft"),
        fftpack=pytest.importorskip("scipy.fftpack"),
    )
    x = sample((4, 3))
    with aw.options(strict=False), pytest.warns(aw.FallbackWarning, match="overwrite"):
        assert_same(aw.apply_along_axis(function, 1, x), np.apply_along_axis(function, 1, x))
