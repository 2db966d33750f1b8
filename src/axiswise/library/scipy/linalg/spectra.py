"""Orthogonal factors, eigenvalues, singular values and the exponential."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Vector, pinned, tabulate, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.linalg.systems import square_matrix
from axiswise.library.scipy.inputs import refuse_overwriting
from axiswise.library.scipy.linalg.operands import checked_type, one_norm, require_conditioned

_TAYLOR_TERMS = 18  # Enough for a norm of 1.
_MOST_SQUARINGS = 12  # Each may double the error.


@implements("scipy.linalg.qr")
def qr(
    a: Any,
    overwrite_a: bool = False,
    lwork: None = None,
    mode: str = "full",
    pivoting: bool = False,
    check_finite: bool = True,
) -> Any:
    refuse_overwriting(overwrite_a)
    if pivoting or lwork is not None or mode not in ("full", "economic", "r"):
        unsupported("`scipy.linalg.qr` with these keywords")
    checked_type(check_finite, a)
    q, r = np.linalg.qr(a, "reduced" if mode == "economic" else "complete")
    return (r,) if mode == "r" else (q, r)


@implements("scipy.linalg.eigvalsh")
def eigvalsh(
    a: Any,
    *,
    lower: bool = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
    subset_by_index: Any = None,
) -> Vector:
    refuse_overwriting(overwrite_a)
    checked_type(check_finite, a)
    return np.linalg.eigvalsh(a if lower else np.transpose(a))[_subset(subset_by_index, len(a))]


@implements("scipy.linalg.eigh")
def eigh(
    a: Any,
    *,
    lower: bool = True,
    eigvals_only: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    subset_by_index: Any = None,
) -> Any:
    refuse_overwriting(overwrite_a)
    if pinned(eigvals_only, "`eigvals_only`"):
        return eigvalsh(a, lower=lower, check_finite=check_finite, subset_by_index=subset_by_index)
    checked_type(check_finite, a)
    (values, vectors), wanted = (
        np.linalg.eigh(a if lower else np.transpose(a)),
        _subset(subset_by_index, len(a)),
    )
    if not np.any(values):
        unsupported("the eigenvectors of a matrix of zeros", "return early for such data")
    return values[wanted], vectors[:, wanted]


def _subset(ends: Any, count: int) -> slice:
    if ends is None:
        return slice(None)
    low, high = ends
    if not 0 <= low <= high < count:
        raise ValueError
    return slice(low, high + 1)


@implements("scipy.linalg.svdvals")
def svdvals(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> Vector:
    refuse_overwriting(overwrite_a)
    checked_type(check_finite, a)
    return np.linalg.svdvals(a)


@implements("scipy.linalg.svd")
def svd(
    a: Any,
    full_matrices: bool = True,
    compute_uv: Any = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
    lapack_driver: str = "gesdd",
) -> Any:
    refuse_overwriting(overwrite_a)
    if lapack_driver not in ("gesdd", "gesvd"):
        raise ValueError
    checked_type(check_finite, a)
    found = np.linalg.svd(a, full_matrices, compute_uv)
    return (found[0], found[1], found[2]) if isinstance(found, tuple) else found


@implements("scipy.linalg.expm")
@unchecked
def expm(A: Any) -> Vector:
    """Taylor's series of the matrix halved to a norm of at most 1, squared as often."""
    dtype, matrix = checked_type(False, A), square_matrix(np.array(A, np.float64))
    size, squarings = one_norm(matrix), 0
    if size > 2.0**_MOST_SQUARINGS:
        unsupported("the exponential of a matrix of so large a norm")
    while size > 1:
        size, squarings = size / 2, squarings + 1
        matrix *= 0.5
    result, product, growth = np.eye(len(matrix)), np.empty(matrix.shape), np.float64(1)
    for term in range(_TAYLOR_TERMS, 0, -1):
        _multiply(matrix, result, product)
        result[:] = tabulate(matrix.shape, lambda i, j: product[i, j] * (1 / term) + (i == j))  # noqa: B023
    for _ in range(squarings):
        _multiply(result, result, product)
        growth = np.fmax(growth, one_norm(result) ** 2 / one_norm(product))
        result[:] = product
    require_conditioned(growth**2 * 2.0**squarings, dtype)
    return result.astype(dtype)


@unchecked
def _multiply(a: Vector, b: Vector, product: Vector) -> None:
    for i in range(len(a)):
        for j in range(len(a)):
            total = np.float64(0)
            for k in range(len(a)):
                total += a[i, k] * b[k, j]
            product[i, j] = total
