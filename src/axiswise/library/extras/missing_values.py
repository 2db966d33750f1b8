"""pandas' tests for missing values, and bottleneck's reductions that skip them."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Vector, unsupported
from axiswise.frontend.registry import implements
from axiswise.types import Kind


@implements("pandas.isna", "pandas.isnull", kinds=Kind.ORDERED)
def is_missing(obj: Any) -> Any:
    if obj is None or isinstance(obj, str):
        return obj is None
    if np.isscalar(obj):
        return bool(obj != obj)
    if not isinstance(obj, (np.ndarray, list)):
        unsupported("`pd.isna` of anything but a number, an array or a list")
    return np.isnan(obj) if np.ndim(obj) else unsupported("`pd.isna` of a 0-d array")


@implements("pandas.notna", "pandas.notnull", kinds=Kind.ORDERED)
def is_present(obj: Any) -> Any:
    missing = is_missing(obj)
    return not missing if isinstance(missing, bool) else ~missing


def _reduced(reduction: Any, a: Any, axis: Any, **keywords: Any) -> Any:
    """bottleneck gives Python's numbers, and leaves other dtypes to NumPy."""
    a = np.asarray(a)
    if a.ndim == 0 or a.dtype not in (np.float64, np.float32, np.int64):
        unsupported("bottleneck on a number, or on this dtype")
    result = reduction(a, axis=axis, **keywords)
    return result if np.ndim(result) else result.item()


@implements("bottleneck.nansum")
def nansum(a: Any, axis: Any = None) -> Any:
    return _reduced(np.nansum, a, axis)


@implements("bottleneck.nanmean")
def nanmean(a: Any, axis: Any = None) -> Any:
    return _reduced(np.nanmean, a, axis)


@implements("bottleneck.nanvar")
def nanvar(a: Any, axis: Any = None, ddof: int = 0) -> Any:
    return _reduced(_spread, a, axis, of=np.nanvar, ddof=ddof)


@implements("bottleneck.nanstd")
def nanstd(a: Any, axis: Any = None, ddof: int = 0) -> Any:
    return _reduced(_spread, a, axis, of=np.nanstd, ddof=ddof)


def _spread(a: Vector, axis: Any, of: Any, ddof: int) -> Any:
    if not isinstance(ddof, int) or ddof < 0 or (a.dtype == np.int64 and np.size(a, axis) <= ddof):
        unsupported("bottleneck with this `ddof`")
    return of(a, axis=axis, ddof=ddof)


@implements("bottleneck.nanmin")
def nanmin(a: Any, axis: Any = None) -> Any:
    return _reduced(np.nanmin, a, axis)


@implements("bottleneck.nanmax")
def nanmax(a: Any, axis: Any = None) -> Any:
    return _reduced(np.nanmax, a, axis)


@implements("bottleneck.nanmedian")
def nanmedian(a: Any, axis: Any = None) -> Any:
    return _reduced(np.nanmedian, a, axis)


@implements("bottleneck.nanargmin")
def nanargmin(a: Any, axis: Any = None) -> Any:
    return _reduced(_position, a, axis, of=np.nanargmin)


@implements("bottleneck.nanargmax")
def nanargmax(a: Any, axis: Any = None) -> Any:
    return _reduced(_position, a, axis, of=np.nanargmax)


def _position(a: Vector, axis: Any, of: Any) -> Any:
    if np.isinf(a).any():  # NumPy may then choose a NaN.
        unsupported("the position of an extreme among infinities")
    return of(a, axis=axis)
