"""Square systems, least squares and diagonals."""

import numpy as np
import pytest
from cases import Case, table
from oracle import assert_same, check, check_along, sample

import axiswise as aw

CLOSE = {"rtol": 1e-9, "atol": 1e-11}


def square_results(x, y):
    a = x.reshape(len(y), len(y))
    return np.linalg.solve(a, y), np.linalg.inv(a).ravel(), np.linalg.det(a)


@pytest.mark.parametrize(("dtype", "sizes"), [("f8", (0, 1, 2, 6)), ("f4", (6,)), ("i2", (6,))])
def test_square_systems(dtype, sizes):
    for size in sizes:
        x, y = (sample((9, n), seed=n) * 1000 for n in (size * size, size))
        if size > 1:
            x[0, 0] = 0  # No solution without a swap of rows.
        if dtype != "i2":
            x[1], y[2, :1] = np.nan, np.nan
        how = {"rtol": 1e-6 if dtype == "f4" else 1e-9, "one_fiber": dtype == "f8" and size == 6}
        check(square_results, x.astype(dtype), y.astype(dtype), **how)


def test_several_right_hand_sides():
    def solve(x):
        return np.linalg.solve(x[:9].reshape(3, 3).T, x[9:].reshape(3, 2)).ravel()

    check(solve, sample((9, 15)), **CLOSE)


def test_a_badly_scaled_matrix_is_not_singular():
    x = np.array([[1e-150, 0, 0, 1e150], [1e-20, 2e-20, 3, 4]])
    check(square_results, x, sample((2, 2)), rtol=1e-12, one_fiber=False)


@pytest.mark.parametrize("values", [[1, 2, 2, 4], [0, 0, 0, 0], [0.1, 0.2, 0.3, 0.6], [1, np.nan, 0, 1]])
def test_a_singular_matrix_is_left_to_numpy(values):
    def determinant(x):
        return np.linalg.det(x.reshape(2, 2))

    x = np.array([[1.0, 0, 0, 1], values])
    with np.errstate(invalid="ignore"), pytest.warns(aw.FallbackWarning, match="singular"):
        np.testing.assert_array_equal(aw.apply_along_axis(determinant, 1, x), [1, determinant(x[1])])


def test_shapes_that_do_not_fit():
    x = sample((3, 6))
    check(lambda x: np.linalg.inv(x.reshape(2, 3))[0], x, raises=np.linalg.LinAlgError)
    check(lambda x: np.linalg.solve(x[:4].reshape(2, 2), x), x, raises=ValueError)
    check(lambda x: np.linalg.lstsq(x.reshape(3, 2), x)[0], x, raises=np.linalg.LinAlgError)


def fit(x, y, terms, rcond=None):
    solution, residuals, rank, singular = np.linalg.lstsq(x.reshape(len(y), terms), y, rcond=rcond)
    return solution, residuals.sum(), len(residuals), rank, singular


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
def test_least_squares_of_every_shape(dtype):
    for count, terms in [(1, 1), (20, 1), (20, 3), (4, 4), (2, 5), (30, 8)] if dtype == "f8" else [(20, 3)]:
        a, y = sample((8, count, terms), dtype), sample((8, count), dtype, seed=1)
        if dtype != "i2":
            y[4, -1] = np.nan
        how = {"rtol": 1e-6, "atol": 1e-6} if dtype == "f4" else CLOSE
        check(fit, a.reshape(8, -1), y, params={"terms": terms}, one_fiber=dtype == "f8", **how)


@pytest.mark.parametrize("rcond", [-1, 0.7])
def test_least_squares_with_a_cutoff(rcond):
    check(fit, sample((8, 30)), sample((8, 10), seed=1), params={"terms": 3, "rcond": rcond}, **CLOSE)


def test_least_squares_over_gaps_and_calendar_years():
    def trend(y):
        ok = ~np.isnan(y)
        return np.linalg.lstsq(np.vander(np.arange(1990, 2020)[ok], 2), y[ok])[0]

    y = sample((30, 12))
    y[sample(y.shape, seed=1) > 0.8] = np.nan
    check_along(trend, 0, y, rtol=1e-9)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200, 1e-200])
def test_least_squares_out_of_range_is_left_to_numpy(value):
    with aw.options(strict=True), pytest.raises(aw.UnsupportedError, match="lstsq"):
        aw.dim_apply(fit, np.full((2, 6), value), np.ones((2, 3)), axis=1, terms=2)


@table(
    Case("np.diag(x, 2), np.diag(x, k=-1)", "f4", lengths=(0, 1, 4), room=36),
    Case("m = np.outer(x, y[1:]); np.diag(m), m.diagonal(1), np.diagonal(m.T, -2), np.diag(m, 30)"),
    Case("m = np.outer(x, y); np.trace(m), m.trace(-1)", "i1"),
    Case("m = np.outer(x, y); d = np.diag(m); m[:] = 3; d"),
    Case("np.vander(x, 3), np.vander(x, increasing=True)", "f4 i1", lengths=(0, 1, 5)),
)
def test_diagonals_and_powers(case):
    case.check()


def test_a_diagonal_cannot_be_written():
    def overwrite(x):
        np.diag(np.outer(x, x))[0] = 1
        return x

    check(overwrite, sample((2, 3)), raises=ValueError)


def spectra(x, y):
    a = x.reshape(len(y), -1)
    return np.linalg.pinv(a).ravel(), np.linalg.svd(a, compute_uv=False), np.linalg.norm(a, 2)


def test_singular_values_and_pseudo_inverses():
    for rows, columns in (1, 1), (2, 7), (4, 4), (9, 3):
        x = sample((6, rows * columns), seed=rows)
        check(spectra, x, np.ones((6, rows)), one_fiber=False, **CLOSE)


def test_singular_values_of_any_rank():
    x = np.array([[1.0, 2, 3, 2, 4, 6], [0, 0, 0, 4, 5, 6], [0] * 6])
    check(lambda v: np.linalg.svdvals(v.reshape(2, 3)), x, one_fiber=False, **CLOSE)


def with_shapes(*arrays):
    return tuple([part for a in arrays for part in (a.ravel(), len(a))])


def test_several_sets_of_targets():
    def fits(x, y):
        solution, residuals, _, _ = np.linalg.lstsq(x.reshape(len(y) // 3, -1), y.reshape(-1, 3))
        return with_shapes(solution, residuals)

    for count, terms in (7, 2), (2, 2), (2, 4):
        check(fits, sample((5, count * terms)), sample((5, count * 3), seed=1), one_fiber=False, **CLOSE)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_qr_factors_have_lapacks_signs(dtype):
    def factors(x, y):
        a = x.reshape(len(y), -1)
        return with_shapes(*np.linalg.qr(a), np.linalg.qr(a, "complete").Q, np.linalg.qr(a, mode="r"))

    for rows, columns in (1, 1), (1, 3), (3, 5), (4, 4), (9, 3):
        x = sample((6, rows * columns), dtype, seed=rows)
        x[0], x[1], x[2, 0] = 0, np.triu(x[1].reshape(rows, -1)).ravel(), -0.0
        how = CLOSE if dtype == "f8" else {"atol": 1e-6}
        check(factors, x, np.ones((6, rows)), one_fiber=False, **how)


def test_eigenvectors_and_singular_vectors():
    def vectors(x, y):
        a = x.reshape(len(y), -1)
        (u, s, vh), thin = np.linalg.svd(a), np.linalg.svd(a, full_matrices=False)
        size = len(s)
        w, v = np.linalg.eigh(a[:size, :size], "U")
        whole = (u.T @ u, vh @ vh.T, (u[:, :size] * s) @ vh[:size], (v * w) @ v.T)
        return with_shapes(s, w, abs(v), abs(thin.U), abs(thin.Vh), *whole)

    for rows, columns in (1, 1), (2, 5), (4, 4), (7, 3):
        check(vectors, sample((6, rows * columns), seed=rows), np.ones((6, rows)), one_fiber=False, **CLOSE)


@pytest.mark.parametrize("call", [np.linalg.qr, np.linalg.eigh, np.linalg.svd])
def test_vectors_that_rounding_picks_are_left_to_numpy(call):
    with aw.options(strict=True), pytest.raises(aw.UnsupportedError, match=r"rounding|repeated|rank"):
        aw.apply_along_axis(lambda x: call(x.reshape(3, 3))[1][0], 1, np.ones((2, 9)))


def test_rank():
    x = np.array([[1, 2, 3, 2, 4, 6], [1, 2, 3, 4, 5, 6], [0] * 6])
    check(lambda v: np.linalg.matrix_rank(v.reshape(2, 3)), x[1:], one_fiber=False)
    check(lambda v: np.linalg.matrix_rank(v.reshape(2, 3), 1e-9), x, one_fiber=False)


def test_symmetric_matrices():
    def factors(x, y):
        a = x.reshape(len(y), len(y))
        found, definite = np.linalg.slogdet(a + np.pi * np.eye(len(y))), a @ a.T + np.eye(len(y))
        return (
            np.linalg.eigvalsh(a),
            np.linalg.cholesky(definite).ravel(),
            found.sign,
            found.logabsdet,
            np.linalg.cond(definite),
        )

    for size in 1, 3, 8:
        x = sample((6, size * size), seed=size)
        x[0], x[1] = 0, 1
        check(factors, x, np.ones((6, size)), one_fiber=False, **CLOSE)


@pytest.mark.parametrize(
    "func", [lambda x: np.poly1d(x).deriv()(1.0), lambda x: np.linalg.qr(x.reshape(2, 2), "raw")[1]]
)
def test_what_is_not_covered_falls_back(func):
    x = sample((3, 4))
    with pytest.warns(aw.FallbackWarning):
        np.testing.assert_array_equal(aw.apply_along_axis(func, 1, x), np.apply_along_axis(func, 1, x))


@pytest.mark.parametrize("length", [1, 33, 1100])
def test_products_with_a_shared_matrix(length):
    w = sample((7, length), seed=1)
    check(
        lambda v: (w @ v, v @ w[:2].T, (w @ np.column_stack((v, -v)))[:, 1]), sample((19, length)), atol=1e-12
    )


@pytest.mark.parametrize("rcond", [None, 0.9])
def test_a_shared_design_is_factored_once(rcond):
    design, x = np.vander(np.linspace(0, 1, 30), 3), sample((19, 30), np.float32)
    x[4, 2] = np.nan
    for _ in range(2):
        check(lambda v: np.linalg.lstsq(design, v, rcond=rcond), x, atol=1e-11, one_fiber=False)
        design[:, 0] **= 2


@pytest.mark.parametrize("design", [np.ones((6, 2)), 1e-310 * np.eye(6, 2)], ids=["deficient", "tiny"])
def test_a_shared_design_with_no_inverse_is_left_to_numpy(design):
    x = 1e-100 * sample((5, 6))
    f = lambda v: np.linalg.lstsq(design, v)[0]
    with aw.options(strict=False), pytest.warns(aw.FallbackWarning):
        assert_same(aw.apply_along_axis(f, 1, x), np.apply_along_axis(f, 1, x))
