"""What pandas calls for `engine=aw`."""

from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from axiswise.api.apply_along_axis import apply_along_axis
from axiswise.errors import Unsupported
from axiswise.runtime.collectors import Collector, snapshot
from axiswise.runtime.columns import Column
from axiswise.runtime.fallback import fall_back
from axiswise.tabular.encoding import are_distinct_strings
from axiswise.tabular.outcomes import all_objects, assemble
from axiswise.tabular.running import run
from axiswise.tabular.sheet import Sheet
from axiswise.types import Array

_MAPS_NUMPYS_VALUES = pd.__version__.startswith("3.0.")  # Of a nullable Series, so NaN for a missing one.
_NEW_SCALARS = ("future.python_scalars", "future.distinguish_nan_and_na")


class Engine:
    """The two methods of `pandas.api.executors.BaseExecutionEngine`."""

    @staticmethod
    def map(data: Any, func: Any, args: Any, kwargs: Any, decorator: object, skip_na: bool) -> Any:
        in_pandas = partial(data.map, func, "ignore" if skip_na else None, **kwargs)
        if data.empty or isinstance(data.dtype, pd.CategoricalDtype) or are_distinct_strings(data):
            return in_pandas()  # It makes no more calls than there are distinct values.

        if _MAPS_NUMPYS_VALUES and data.dtype.kind in "biuf" and hasattr(data.dtype, "numpy_dtype"):
            values = data.to_numpy()
            data = type(data)(values, data.index, values.dtype, data.name)

        def wrap(results: list[Any], positions: Array) -> Any:
            return data.take(positions).map(_replaying(results))

        sheet = Sheet(data, "element", skips_missing=skip_na)
        return _compiled(sheet, func, args, kwargs, wrap, in_pandas)

    @staticmethod
    def apply(data: Any, func: Any, args: Any, kwargs: Any, decorator: object, axis: Any) -> Any:
        is_by_row = axis in (1, "columns")
        if isinstance(data, np.ndarray):
            return _raw(data, func, int(is_by_row), args, kwargs)
        in_pandas = partial(data.apply, func, axis, args=args, **kwargs)
        if not callable(func) or isinstance(func, np.ufunc):  # These work on whole columns already.
            return in_pandas()
        wrap = partial(_wrapped, data, int(is_by_row))
        if is_by_row or len(set(data.dtypes)) == 1 or type(data) is not pd.DataFrame:
            sheet = Sheet(data, "row" if is_by_row else "column")
            result = _compiled(sheet, func, args, kwargs, wrap, in_pandas)
        else:
            result = wrap([*_by_dtype(data, func, args, kwargs)], np.arange(data.shape[1]))
        return result.__finalize__(data, method="apply")


__pandas_udf__ = Engine


def _require_usual(sheet: Sheet) -> None:
    data = sheet.data
    if type(data) not in (pd.DataFrame, pd.Series):
        raise Unsupported(f"a call on a {type(data).__name__}", "make it a plain DataFrame or Series")
    dtypes = [sheet.dtype] if sheet.is_raw else data.dtypes if data.ndim == 2 else [data.dtype]
    for position, dtype in enumerate(dtypes):
        if isinstance(dtype, pd.SparseDtype) or (isinstance(dtype, np.dtype) and not dtype.isnative):
            raise Unsupported(f"a call on a column of dtype {dtype}")
        is_cast = isinstance(dtype, pd.CategoricalDtype) and sheet.dtype.kind in "biuf"
        if is_cast and data.iloc[:, position].hasnans:  # The dtype of a row then depends on the row.
            raise Unsupported("a call on numbers, some of them categories with missing values")
    for option in _NEW_SCALARS:
        if getattr(pd.options.future, option.partition(".")[2], False):
            raise Unsupported(f"a call under pandas' option `{option}`")


def _compiled(
    sheet: Sheet, func: Any, args: Any, kwargs: Any, wrap: Any, otherwise: Callable[[], Any]
) -> Any:
    try:
        _require_usual(sheet)
        outcome, by_python = run(sheet, func, args, kwargs)
    except Unsupported as refusal:
        fall_back(func, refusal)
    else:
        if wrap is None:
            return all_objects(outcome, by_python, len(sheet.names))
        return assemble(outcome, by_python, sheet, wrap)
    return otherwise()


def _by_dtype(data: Any, func: Any, args: Any, kwargs: Any) -> Iterator[Any]:
    """The result of each column. Neighbours of one dtype share a kernel."""
    start = 0
    for _, alike in groupby(data.dtypes):
        part = data.iloc[:, start : (start := start + len([*alike]))]

        def in_pandas(part: Any = part) -> list[Any]:
            return [func(column, *args, **kwargs) for _, column in part.items()]

        yield from _compiled(Sheet(part, "column"), func, args, kwargs, None, in_pandas)


def _wrapped(data: Any, axis: int, results: list[Any], positions: Array) -> Any:
    """What `apply` gives for these results of the fibers at the `positions`."""
    names = data.axes[1 - axis]
    names = names if len(positions) == len(names) else names.take(positions)
    if pd.api.types.is_scalar(results[0]) or (axis == 1 and not isinstance(results[0], pd.Series)):
        return pd.Series(results).set_axis(names)
    axes = (names, data.columns[:1]) if axis else (data.index, names)
    blank = pd.DataFrame(np.broadcast_to(False, [*map(len, axes)]), *axes, copy=False)
    return blank.apply(_replaying(results), axis)


def _replaying(results: list[Any]) -> Callable[[Any], Any]:
    """A function that gives these in turn, so that pandas puts them together."""
    return partial(next, iter(results))


def _raw(values: Array, func: Any, axis: int, args: Any, kwargs: Any) -> Array:
    """As `np.apply_along_axis`, except that no result is cut to the dtype of the first."""
    if values.dtype.kind not in "biufO" or values.dtype == np.float16:
        return apply_along_axis(func, axis, values, *args, **kwargs)

    def wrap(results: list[Any], _: object = None) -> Any:
        if any(isinstance(it, str) for it in results):
            return pd.Series(results, dtype=object)
        collector = Collector(Column((len(results),)))
        collector.add(np.arange(len(results)), list(map(snapshot, results)))
        joined = collector.finish()
        joined = joined if axis else joined.T
        dtype = None if joined.dtype.kind in "mM" else joined.dtype  # pandas has only some units.
        return (pd.Series if joined.ndim == 1 else pd.DataFrame)(joined, dtype=dtype)

    def in_python() -> Any:
        return wrap([copy(func(it, *args, **kwargs)) for it in (values if axis else values.T)])

    frame = pd.DataFrame(values, dtype=values.dtype, copy=False)
    sheet = Sheet(frame, "row" if axis else "column", raw=values)
    return np.asarray(_compiled(sheet, func, args, kwargs, wrap, in_python))
