"""Covariance and correlation matrices of a few series."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Vector, gang_max, rarely, tabulate, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.creation import checked_shape
from axiswise.library.products import sum_of_products


def _as_rows(series: Any, rowvar: bool) -> Vector:
    values = np.asarray(series)
    if values.ndim not in (1, 2):
        unsupported("a covariance of other than 1-D and 2-D arrays")
    if values.ndim == 1:
        return values[None, :]
    rows = values if rowvar else values.T
    if rarely("a covariance of a thin matrix", (len(rows) < 2) | (len(values) == 1)):
        unsupported("a covariance of a matrix with a single row or series", "pass 1-D arrays")
    return rows


@unchecked
def _deviations(first: Vector, second: Vector) -> Vector:
    """The rows of both in float64, less their means."""
    count = first.shape[1]
    if second.shape[1] != count:
        raise ValueError(
            "all the input array dimensions except for the concatenation axis must match exactly, but along "
            f"dimension 1, the array at index 0 has size {count} and the array at index 1 has size "
            f"{second.shape[1]}"
        )
    rows = np.empty((len(first) + len(second), gang_max(count)), np.float64)[:, :count]
    for offset, part in ((0, first), (len(first), second)):
        for i in range(len(part)):
            for k in range(count):
                rows[offset + i, k] = part[i, k]
    for row in rows:
        mean = np.sum(row) / count
        for k in range(count):
            row[k] -= mean
    return rows


@implements(np.cov)
@unchecked
def cov(m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: int | None = None) -> Any:
    if ddof is not None and ddof != np.trunc(ddof):
        raise ValueError("ddof must be integer")
    first = _as_rows(m, rowvar)
    rows = _deviations(first, first[:0] if y is None else _as_rows(y, rowvar))
    freedom = np.float64(rows.shape[1]) - ((0 if bias else 1) if ddof is None else ddof)
    factor = 1 / np.maximum(freedom, 0.0)
    out = np.empty(checked_shape((len(rows), len(rows))), np.float64)
    for i in range(len(rows)):
        for j in range(i + 1):
            out[i, j] = out[j, i] = sum_of_products(rows[i], rows[j]) * factor
    return out[0, 0] if y is None and np.ndim(m) == 1 else out


@implements(np.corrcoef)
@unchecked
def corrcoef(x: Any, y: Any = None, rowvar: bool = True) -> Any:
    c = cov(x, y, rowvar)
    if c.ndim == 0:
        return c / c
    return tabulate(
        c.shape, lambda i, j: np.minimum(np.maximum(c[i, j] / np.sqrt(c[i, i]) / np.sqrt(c[j, j]), -1), 1)
    )
