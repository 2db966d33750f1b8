"""The methods of pandas' Series, on its numbers. NaN is a missing value, and reductions skip it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, map_elements, select, tabulate, unsupported
from axiswise.types import is_bool, is_float

Method = Callable[..., Any]
REDUCING: dict[str, Method] = {}  # These give a number,
MAPPING: dict[str, Method] = {}  # these a Series with the same labels,
PICKING: dict[str, Method] = {}  # and these one with some of them.
OF_OBJECTS: dict[str, Method] = {}  # Reductions of a tuple of Python's numbers, in a Series of dtype object.


def _method(table: dict[str, Method], *names: str) -> Callable[[Method], Method]:
    def register(function: Method) -> Method:
        table.update(dict.fromkeys(names, function))
        return function

    return register


def _require_numbers(x: Vector) -> None:
    if is_bool(x.dtype):
        unsupported("this method of a Series of bools", "use `.astype(float)`")


def _require_number(value: Any) -> None:
    if isinstance(value, (bool, np.bool_)) or not isinstance(value, (int, float, np.number)):
        unsupported("this method of a Series with anything but a number")


def _filled(x: Vector, value: Number) -> Vector:
    return map_elements(lambda v: select(v != v, value, v), x) if is_float(x.dtype) else x


def _unless_any_is_missing(x: Vector, result: Number, skipna: bool) -> Number:
    return result if skipna or not np.any(x != x) else type(result)(np.nan)


@_method(REDUCING, "count")
def count(x: Vector) -> Number:
    return np.sum(x == x)


@_method(REDUCING, "sum")
def total(x: Vector, *, skipna: bool = True) -> Number:
    return np.nansum(x) if skipna else np.sum(x)


@_method(REDUCING, "prod", "product")
def product(x: Vector, *, skipna: bool = True) -> Number:
    return np.nanprod(x) if skipna else np.prod(x)


@_method(REDUCING, "mean")
def mean(x: Vector, *, skipna: bool = True) -> Number:
    dtype = x.dtype if is_float(x.dtype) else np.dtype(np.float64)
    present = dtype.type(count(x) if skipna else len(x))
    return np.sum(_filled(x, 0.0) if skipna else x, None, dtype) / present if present > 0 else np.nan


@_method(REDUCING, "var")
def var(x: Vector, *, skipna: bool = True, ddof: int = 1) -> Number:
    if len(x) == 0:
        return np.nan
    present = np.float64(count(x))
    center = np.sum(_filled(x, 0.0), None, np.float64) / select(present > ddof, present, np.nan)
    squares = map_elements(lambda v: select(v != v, 0.0, np.square(center - np.float64(v))), x)
    result = np.sum(squares) / select(present > ddof, present - ddof, np.nan)
    return _unless_any_is_missing(x, x.dtype.type(result) if is_float(x.dtype) else result, skipna)


@_method(REDUCING, "std")
def std(x: Vector, *, skipna: bool = True, ddof: int = 1) -> Number:
    return np.sqrt(var(x, skipna=skipna, ddof=ddof)) if len(x) else np.nan


@_method(REDUCING, "min")
def least(x: Vector, *, skipna: bool = True) -> Number:
    return np.nan if len(x) == 0 else np.nanmin(x) if skipna else np.min(x)


@_method(REDUCING, "max")
def greatest(x: Vector, *, skipna: bool = True) -> Number:
    return np.nan if len(x) == 0 else np.nanmax(x) if skipna else np.max(x)


@_method(REDUCING, "median")
def median(x: Vector, *, skipna: bool = True) -> Number:
    x = x if is_float(x.dtype) else x.astype(np.float64)
    return np.nan if len(x) == 0 else np.nanmedian(x) if skipna else np.median(x)


@_method(REDUCING, "quantile")
def quantile(x: Vector, q: float = 0.5) -> Number:
    _require_numbers(x)
    _require_number(q)
    if x.itemsize < 8 or len(x) == 0:
        unsupported("`quantile` of an empty Series, or of fewer than 64 bits")
    return np.nanquantile(x, np.float64(q))


@_method(REDUCING, "any")
def is_any(x: Vector) -> Number:
    return np.any(_filled(x, 0.0))


@_method(REDUCING, "all")
def are_all(x: Vector) -> Number:
    return np.all(x)


@_method(REDUCING, "argmax")
def argmax(x: Vector) -> Number:
    return np.nanargmax(x)


@_method(REDUCING, "argmin")
def argmin(x: Vector) -> Number:
    return np.nanargmin(x)


@_method(REDUCING, "nunique")
def nunique(x: Vector) -> Number:
    return len(np.unique(dropna(x)))


def _running(ufunc: np.ufunc, x: Vector, neutral: float) -> Vector:
    results = ufunc.accumulate(_filled(x, neutral))
    return (
        map_elements(lambda v, it: select(v != v, np.nan, it), x, results) if is_float(x.dtype) else results
    )


@_method(MAPPING, "cumsum")
def cumsum(x: Vector) -> Vector:
    return _running(np.add, x, 0.0)


@_method(MAPPING, "cumprod")
def cumprod(x: Vector) -> Vector:
    return _running(np.multiply, x, 1.0)


@_method(MAPPING, "cummax")
def cummax(x: Vector) -> Vector:
    return _running(np.maximum, x, -np.inf)


@_method(MAPPING, "cummin")
def cummin(x: Vector) -> Vector:
    return _running(np.minimum, x, np.inf)


def _lagged(x: Vector, periods: int, element: Callable[[int, int], Number], gap: Number = np.nan) -> Vector:
    """`element` of each position and the one so many `periods` before it, or the `gap` if there is none."""
    _require_numbers(x)
    if not isinstance(periods, (int, np.integer)) or periods == 0:
        unsupported("this number of `periods`")

    def at(i: int) -> Number:
        earlier = i - int(periods)
        return select(0 <= earlier < len(x), element(i, min(max(earlier, 0), len(x) - 1)), gap)

    return tabulate(len(x), at)


@_method(MAPPING, "shift")
def shift(x: Vector, periods: int = 1, *, fill_value: Any = None) -> Vector:
    if len(x) == 0:
        unsupported("`shift` of an empty Series")
    if fill_value is not None:
        return _lagged(x, periods, lambda _, j: x[j], _fitting(x, fill_value))
    return _lagged(x, periods, lambda _, j: x[j] if is_float(x.dtype) else np.float64(x[j]))


@_method(MAPPING, "diff")
def diff(x: Vector, periods: int = 1) -> Vector:
    if not is_float(x.dtype) and x.dtype not in (np.int32, np.int64):
        unsupported("`diff` of a Series of this dtype", "use `.astype(float)`")
    return _lagged(x, periods, lambda i, j: x[i] - x[j] if is_float(x.dtype) else np.float64(x[i] - x[j]))


@_method(MAPPING, "pct_change")
def pct_change(x: Vector, periods: int = 1, fill_method: None = None) -> Vector:
    if fill_method is not None:
        raise ValueError
    return x / shift(x, periods) - 1


def _fitting(x: Vector, value: Any) -> Number:
    """A number that pandas can put into the Series without changing its dtype."""
    _require_numbers(x)
    _require_number(value)
    own = np.float64(value).astype(x.dtype)
    is_rounded = not is_float(x.dtype) and abs(float(value)) >= 2.0**53
    if is_rounded or (np.float64(own) != np.float64(value) and (value == value or not is_float(x.dtype))):
        unsupported("a number that does not fit the dtype of its Series")
    return own


@_method(MAPPING, "fillna")
def fillna(x: Vector, value: Number) -> Vector:
    _require_number(value)
    return _filled(x, _fitting(x, value)) if is_float(x.dtype) else x


@_method(MAPPING, "ffill")
def ffill(x: Vector) -> Vector:
    results = x.copy()
    for i in range(1, len(x)):
        results[i] = select(x[i] != x[i], results[i - 1], x[i])
    return results


@_method(MAPPING, "clip")
def clip(x: Vector, lower: Any = None, upper: Any = None) -> Vector:
    if lower is not None and upper is not None and _fitting(x, lower) > _fitting(x, upper):
        lower, upper = upper, lower
    if lower is not None:
        low = _fitting(x, lower)
        x = map_elements(lambda v: select(v < low, low, v), x)
    if upper is not None:
        high = _fitting(x, upper)
        x = map_elements(lambda v: select(v > high, high, v), x)
    return x


@_method(MAPPING, "abs")
def absolute(x: Vector) -> Vector:
    return np.abs(x)


@_method(MAPPING, "round")
def rounded(x: Vector, decimals: int = 0) -> Vector:
    _require_numbers(x)
    return np.round(x, decimals)


@_method(MAPPING, "isna", "isnull")
def isna(x: Vector) -> Vector:
    return x != x


@_method(MAPPING, "notna", "notnull")
def notna(x: Vector) -> Vector:
    return x == x


@_method(MAPPING, "astype")
def astype(x: Vector, dtype: Any) -> Vector:
    if np.dtype(dtype) != np.float64 and not (is_bool(x.dtype) and np.dtype(dtype) == np.int64):
        unsupported("`astype` of a Series to this dtype")
    return x.astype(dtype)


@_method(MAPPING, "copy")
def copy(x: Vector) -> Vector:
    return x  # No compiled code writes into a Series.


@_method(PICKING, "dropna")
def dropna(x: Vector) -> Vector:
    return x[x == x] if is_float(x.dtype) else x


@_method(PICKING, "head")
def head(x: Vector, n: int = 5) -> Vector:
    return x[:n]


@_method(PICKING, "tail")
def tail(x: Vector, n: int = 5) -> Vector:
    return x[len(x) if n == 0 else -n :]


@_method(OF_OBJECTS, "sum")
def total_of_objects(items: tuple[Number, ...]) -> Number:
    result = items[0] if items[0] == items[0] else 0
    for item in items[1:]:
        result = result + (item if item == item else 0)
    return result


def _extreme_object(which: Callable[..., Any], items: tuple[Number, ...]) -> Number:
    result = items[0]
    for item in items[1:]:
        result = item if result != result else which(result, item)
    return result


@_method(OF_OBJECTS, "max")
def greatest_object(items: tuple[Number, ...]) -> Number:
    return _extreme_object(max, items)


@_method(OF_OBJECTS, "min")
def least_object(items: tuple[Number, ...]) -> Number:
    return _extreme_object(min, items)


def as_floats(items: tuple[Number, ...]) -> Vector:
    return np.array([float(item) for item in items])
