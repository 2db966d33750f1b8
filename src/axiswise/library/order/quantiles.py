"""Medians, quantiles and percentiles. The arithmetic is NumPy's, step for step, so that the bits are too."""

from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, primitive, rarely, select, unsupported
from axiswise.frontend.registry import implements, static, unchecked
from axiswise.library.along import checked_axis, count_along, flattened, map_along, reduce_along
from axiswise.library.moments import float_dtype
from axiswise.library.order.ranking import ranking_of, values_at_rank
from axiswise.types import NAT, Kind, is_bool, is_float, is_integer_or_bool, is_numpy_float, is_time

ValuesAt = Callable[[int], tuple[Number, Number]]  # Those that a sort puts at a rank, and after it.

# Before 2.4 NumPy rounded a Python `q` to the data's type. Now it rounds only the interpolation's weights.
_Q_TAKES_DATA_TYPE = np.lib.NumpyVersion(np.__version__) < "2.4.0"
_PICKING_METHODS = ("lower", "higher", "nearest", "inverted_cdf", "closest_observation")
_PLOTTING_POSITIONS = {  # Hyndman and Fan's alpha and beta.
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (0.5, 0.5),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}


@unchecked
def _median(x: Vector, skip_nan: bool) -> Number:
    ranking, nans = ranking_of(x, None)
    count, dtype = len(x) - nans, float_dtype(x, None)
    middle = median_of(lambda rank: values_at_rank(ranking, rank), count, dtype)
    missing = dtype.type(NAT) if is_time(dtype) else np.nan
    return dtype.type(select((count == 0) | (nans > 0 and not skip_nan), missing, middle))


@unchecked
def median_of(values_at: ValuesAt, count: int, dtype: Any) -> Number:
    """Of `count` values. A float's is in float32 at least."""
    low, high = values_at((count - 1) >> 1)
    if is_time(dtype):
        return (low + select(count & 1, dtype.type(0), high)) / (2 - (count & 1))
    wide = np.float64 if dtype == np.float64 else np.float32
    total = 0 + wide(low)  # A sum starts from 0, which turns -0.0 into 0.0.
    return select(count & 1, total, (total + wide(high)) / 2)


@static
def _is_known(method: Any) -> bool:
    return method in ("linear", "midpoint", "averaged_inverted_cdf", *_PICKING_METHODS, *_PLOTTING_POSITIONS)


@static
def _picks_a_value(method: str, q_type: Any) -> bool:
    return method in _PICKING_METHODS or (method == "linear" and is_integer_or_bool(q_type))


@static
def _plotting_position(method: str) -> tuple[float, float]:
    alpha, beta = _PLOTTING_POSITIONS[method]
    return alpha, 1 - alpha - beta


@unchecked
def _position(count: int, q: Number, method: str) -> Number:
    """Where quantile `q` lies among `count` sorted values. A method that picks one gives a whole number."""
    if method == "linear":
        return (count - 1) * q
    if method in ("lower", "higher", "nearest", "midpoint"):
        exact = (count - 1) * q
        if method == "midpoint":
            return 0.5 * (np.floor(exact) + np.ceil(exact))
        return (
            np.floor(exact) if method == "lower" else np.ceil(exact) if method == "higher" else np.rint(exact)
        )
    if method == "averaged_inverted_cdf":
        return count * q - 1
    if method == "inverted_cdf":
        return np.ceil(count * q - 1)
    if method == "closest_observation":
        exact = count * q - 1 - 0.5
        below = np.floor(exact)
        return select((exact == below) & (np.int64(below) & 1 == 1), below, below + 1)
    alpha, slope = _plotting_position(method)
    return count * q + (alpha + q * slope) - 1


@unchecked
def _picked(values_at: ValuesAt, count: int, q: Number, method: str) -> Number:
    rank = int(np.int64(_position(count, q, method)))
    return values_at(primitive("min", rank, count - 1))[0]


@unchecked
def _interpolated(values_at: ValuesAt, count: int, q: Number, method: str, is_weak: bool) -> Number:
    position = _position(count, q, method)
    is_above, is_below = position >= count - 1, position < 0
    below = select(is_below, 0, select(is_above, -1, np.floor(position)))
    low, high = values_at(select(below < 0, count - 1, int(np.int64(below))))
    high = low if is_above | is_below else high
    weight = position - below
    if method == "midpoint":
        weight = weight.dtype.type(0 if position == np.floor(position) else 0.5)
    elif method == "averaged_inverted_cdf":
        weight = weight.dtype.type(0.5 if weight == 0 else 1)
    if is_weak:
        weight = float(weight)
    gap = high - low
    return high - gap * (1 - weight) if weight >= 0.5 else low + gap * weight


@unchecked
def _at_share(values_at: ValuesAt, count: int, share: Number, method: str, is_weak: bool) -> Number:
    if _picks_a_value(method, share.dtype):
        return _picked(values_at, count, share if is_float(share.dtype) else np.int64(share), method)
    return _interpolated(values_at, count, share, method, is_weak)


def quantile_of(
    values_at: ValuesAt, count: int, dtype: Any, q: Number, method: str, is_percent: bool
) -> Number:
    """Of `count` values of this dtype, for one `q` and a `method` that NumPy takes."""
    return _at_share(values_at, count, _shares(q, dtype, is_percent), method, _is_weak(q))


def _is_weak(q: Any) -> bool:
    return not _Q_TAKES_DATA_TYPE and (type(q) is int or type(q) is float)


@static
def _quantile_type(dtype: Any, q_type: Any, method: str, is_weak: bool) -> Any:
    if _picks_a_value(method, q_type) or is_time(dtype):
        return dtype
    return (np.zeros(1, dtype) * (0.0 if is_weak else q_type.type(0))).dtype


@unchecked
def _quantiles(x: Vector, q: Any, method: str, is_weak: bool, skip_nan: bool) -> Any:
    """For a `q` that is in range, and a scalar or 1-D."""
    ranking, nans = ranking_of(x, len(q) if q.ndim else None)
    count, dtype = len(x) - nans, _quantile_type(x.dtype, q.dtype, method, is_weak)
    if is_time(dtype) and ((count == 0) | (nans > 0 and not skip_nan)):
        unsupported("a quantile of NaT")  # Its unit differs between NumPy's releases.

    def at(share: Number) -> Number:
        value = _at_share(lambda rank: values_at_rank(ranking, rank), count, share, method, is_weak)
        if is_float(dtype) and ((count == 0) | (nans > 0 and not skip_nan)):
            return dtype.type(np.nan)
        return value

    if not q.ndim:
        return at(q)
    results = np.empty(len(q), dtype)
    for i in range(len(q)):
        results[i] = at(q[i])
    return results


def _shares(q: Any, dtype: Any, is_percent: bool) -> Any:
    """`q` as NumPy values from 0 to 1."""
    if np.ndim(q) > 1:
        unsupported("a 2-D array of quantiles")
    takes_type = _Q_TAKES_DATA_TYPE and is_numpy_float(dtype)
    if is_percent:
        shares = np.true_divide(q, dtype.type(100) if takes_type else 100)
    else:
        shares = np.asarray(q, dtype if takes_type and isinstance(q, (int, float)) else None)
    for share in flattened(shares) if shares.ndim else (shares,):
        if not 0 <= share <= 1:
            raise ValueError
    return shares


def _quantile(
    a: Any,
    q: Any,
    axis: Any,
    *,
    is_percent: bool,
    skip_nan: bool,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: Any = False,
) -> Any:
    a, is_weak = np.asarray(a), _is_weak(q)
    if not _is_known(method):
        unsupported("this `method` of quantile")
    q = _shares(q, a.dtype, is_percent)
    if is_integer_or_bool(q.dtype) and method != "linear":
        unsupported("an integer `q` with this `method`", "write it as a float")
    if is_bool(a.dtype) and not _picks_a_value(method, q.dtype):
        unsupported("interpolating between bools")
    dtype = _quantile_type(a.dtype, q.dtype, method, is_weak)
    if not skip_nan:
        if count_along(a, axis) == 0:
            raise IndexError
    elif (q.ndim or is_integer_or_bool(dtype)) and rarely("a nanquantile of nothing", a.size == 0):
        return np.nanmean(a, axis, keepdims=keepdims)  # Whatever the shape of `q`.
    if not q.ndim:
        return reduce_along(lambda x: _quantiles(x, q, method, is_weak, skip_nan), a, axis, keepdims)
    if keepdims is not False:
        unsupported("`keepdims` with several quantiles")
    results = map_along(lambda x: _quantiles(x, q, method, is_weak, skip_nan), a, axis, dtype, len(q))
    if results.ndim > 2:
        unsupported("several quantiles along an axis of a 3-D array")
    return results.T if results.ndim == 2 and checked_axis(axis, 2) == 1 else results


# `overwrite_input` only permits what these never need.


@implements(np.median, kinds=Kind.ORDERED)
def median(a: Any, axis: Any = None, *, overwrite_input: bool = False, keepdims: Any = False) -> Any:
    return reduce_along(lambda x: _median(x, skip_nan=False), a, axis, keepdims)


@implements(np.nanmedian, kinds=Kind.ORDERED)
def nanmedian(a: Any, axis: Any = None, *, overwrite_input: bool = False, keepdims: Any = False) -> Any:
    return reduce_along(lambda x: _median(x, skip_nan=True), a, axis, keepdims)


@implements(np.quantile, kinds=Kind.ORDERED)
def quantile(a: Any, q: Any, axis: Any = None, **options: Any) -> Any:
    return _quantile(a, q, axis, is_percent=False, skip_nan=False, **options)


@implements(np.percentile, kinds=Kind.ORDERED)
def percentile(a: Any, q: Any, axis: Any = None, **options: Any) -> Any:
    return _quantile(a, q, axis, is_percent=True, skip_nan=False, **options)


@implements(np.nanquantile, kinds=Kind.ORDERED)
def nanquantile(a: Any, q: Any, axis: Any = None, **options: Any) -> Any:
    return _quantile(a, q, axis, is_percent=False, skip_nan=True, **options)


@implements(np.nanpercentile, kinds=Kind.ORDERED)
def nanpercentile(a: Any, q: Any, axis: Any = None, **options: Any) -> Any:
    return _quantile(a, q, axis, is_percent=True, skip_nan=True, **options)
