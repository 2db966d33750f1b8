"""`rolling_apply`"""

import operator
import sys
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, SupportsIndex

import numpy as np

from axiswise.api.driver import carry_out
from axiswise.api.keywords import take, take_axis
from axiswise.containers.wrapping import operand_of
from axiswise.expressions.proxies import without_proxy
from axiswise.interop.containers import is_dataset
from axiswise.interop.ndarrays import refuse_unapplied
from axiswise.moving import spans
from axiswise.moving.rolling import EXPECTATION, WITH_NEW_AXIS, Rolling
from axiswise.runtime.axes import checked_axis, require_callable
from axiswise.runtime.call import FIBER, Call, Convention
from axiswise.runtime.operands import shape_of
from axiswise.types import Array

_CONVENTION = Convention(("arrays",), EXPECTATION)
_WITH_NEW_AXIS = Convention(("arrays",), WITH_NEW_AXIS)


def rolling_apply(
    func: Callable[..., Any],
    *arrays: Any,
    window: SupportsIndex | str | timedelta | np.timedelta64 | None,
    axis: SupportsIndex | str | None = None,
    min_periods: SupportsIndex | None = None,
    center: bool = False,
    step: SupportsIndex = 1,
    **params: Any,
) -> Any:
    """Calls a function on each moving window, as pandas' `rolling(...).apply(func, raw=True)` does.

    Parameters
    ----------
    func
        Called as `func(*windows, **params)`, with a private copy of each array's window. It returns a number,
        or a tuple or a dict of them.
    *arrays
        They have one length along `axis`, and their other axes broadcast. A 1-D array serves for all.
    window
        A count of positions; or a duration such as "30D", along dates; or None, for everything so far.
    axis
        A number, or the name of a dimension. It may be passed as `dim`. For 1-D arrays and pandas it is 0.
    min_periods
        A window gives NaN, without a call, unless so many of its positions are NaN in no array. The default
        is `window` for a count, and otherwise 1.
    center
        Whether a result lies at the middle of its window, and not at the end.
    step
        Only every so many positions get a result.
    **params
        These go whole to every call. With `new_dim`, which is as in `dim_apply`, `func` may return 1-D arrays
        of one length for all windows. They make a new axis after `axis`.

    Returns
    -------
    An array of floats for each result, of the operands' kind.

    Examples
    --------
    >>> aw.rolling_apply(lambda x: x[-1] - x.min(), np.array([3.0, 1.0, 4.0, 2.0, 9.0]), window=3)
    array([nan, nan,  3.,  1.,  7.])
    """
    require_callable(func, "func")
    if not arrays:
        raise TypeError("rolling_apply needs at least one array in `arrays`")
    for position, array in enumerate(arrays):
        refuse_unapplied(array, f"arrays[{position}]")
    if (axis := take_axis(axis, params, func)) is None:
        axis = _default_axis(list(map(without_proxy, arrays)))
    windows = _rolling(arrays, axis, window, min_periods, center, _integer(step, "step", least=1))
    new_dim = take("new_dim", params, func)
    convention = _CONVENTION if new_dim is None else _WITH_NEW_AXIS
    cores = (FIBER,) * len(arrays) + (None,) * len(params)
    arguments = (*arrays, *params.values())
    call = Call(convention, func, arguments, tuple(params), cores, axis, new_dim=new_dim, windows=windows)
    return carry_out(call)


def _default_axis(arrays: Sequence[Any]) -> Any:
    if is_dataset(arrays[0]) and len(arrays[0].dims) == 1:
        return next(iter(arrays[0].dims))
    if any(is_dataset(it) or (len(shape_of(it)) > 1 and not _is_pandas(it)) for it in arrays):
        raise TypeError("rolling_apply needs `axis`, or `dim`, for an array of several dimensions")
    return 0


def _is_pandas(array: Any) -> bool:
    return bool((operand := operand_of(array)) and not operand.labels.model.broadcasts_by_name)


def _integer(value: Any, name: str, *, least: int) -> int:
    if not hasattr(value, "__index__") or isinstance(value, bool):
        raise TypeError(f"`{name}` must be an integer, not {value!r}")
    if (number := operator.index(value)) < least:
        raise ValueError(f"`{name}` must be at least {least}, not {number}")
    return min(number, spans.EVERYTHING)


def _rolling(
    arrays: Sequence[Any], axis: Any, window: Any, min_periods: Any, center: Any, step: int
) -> Rolling:
    if not isinstance(center, bool | np.bool_):
        raise TypeError(f"`center` must be True or False, not {center!r}")
    center, fewest = bool(center), 1 if min_periods is None else _integer(min_periods, "min_periods", least=0)
    if window is None:
        if center:
            raise ValueError("a window of everything so far has no center; pass a count or a duration")
        return Rolling(spans.of_count(spans.EVERYTHING, step, center=False), fewest)
    if isinstance(window, str | timedelta | np.timedelta64) or hasattr(window, "freqstr"):
        return Rolling(
            spans.of_duration(
                *_in_ticks(_dates(list(map(without_proxy, arrays)), axis), window), step, center=center
            ),
            fewest,
        )
    if not hasattr(window, "__index__"):
        raise TypeError(f'`window` must be a count, a duration such as "30D", or None, not {window!r}')
    count = _integer(window, "window", least=1)
    if fewest > count:
        raise ValueError(f"`min_periods` must be at most `window`, which is {count}, not {fewest}")
    return Rolling(spans.of_count(count, step, center=center), count if min_periods is None else fewest)


def _dates(arrays: Sequence[Any], axis: Any) -> Any:
    """The labels along the axis, from the deepest array that has any."""
    indexes = [it.indexes.get(axis) for it in arrays if is_dataset(it)]
    operands = [(it, operand) for it in arrays if not is_dataset(it) and (operand := operand_of(it))]
    for _, (data, labels) in sorted(operands, key=lambda it: -len(it[1].labels.axes)):
        if len(labels.axes) > 1 and hasattr(axis, "__index__"):
            own = labels.axes[checked_axis(axis, data, "arrays")]
        else:
            own = labels.axes[0 if hasattr(axis, "__index__") else labels.position_of(axis, "`arrays`")]
        indexes += [pick.labels for pick in own.picks]
    index: Any = next((it for it in indexes if it is not None), None)
    is_calendar = type(index).__name__ in ("CFTimeIndex", "PeriodIndex")
    if index is None or not (is_calendar or index.dtype.kind in "mM" or index.empty):
        advice = "pass a Series, a DataFrame or a DataArray that has them, or a count as `window`"
        raise ValueError(f"a duration as `window` needs dates along `axis`; {advice}")
    return index


def _in_ticks(dates: Any, window: Any) -> tuple[Array, int]:
    """The dates as numbers that do not fall, and the duration in their unit."""
    pandas = sys.modules["pandas"]
    try:
        duration = pandas.Timedelta(window) if isinstance(window, np.timedelta64) else window
        nanoseconds = pandas.tseries.frequencies.to_offset(duration).nanos
    except (TypeError, ValueError):
        raise ValueError(
            f'`window` must be a duration of fixed length, such as "30D", not {window!r}'
        ) from None
    if nanoseconds <= 0:
        raise ValueError(f"`window` must be positive, not {window!r}")
    if dates.empty:
        return np.empty(0, np.int64), 1
    if dates.hasnans:
        raise ValueError("a duration as `window` needs every date, but some are NaT; drop those first")
    if not (dates.is_monotonic_increasing or dates.is_monotonic_decreasing):
        raise ValueError("a duration as `window` needs sorted dates; pass `.sort_index()`, or `.sortby(dim)`")
    if dates.dtype.kind in "mM" and not hasattr(dates, "asi8"):  # Arrow's.
        dates = (pandas.DatetimeIndex if dates.dtype.kind == "M" else pandas.TimedeltaIndex)(dates)
    return dates.asi8 if dates.is_monotonic_increasing else -dates.asi8, nanoseconds // _tick_of(dates)


def _tick_of(dates: Any) -> int:
    """In nanoseconds. As in pandas, a window spans whole periods."""
    if type(dates).__name__ != "PeriodIndex":
        return int(np.timedelta64(1, getattr(dates, "unit", "us")) // np.timedelta64(1, "ns"))
    try:
        return int(dates.freq.base.nanos)
    except ValueError:
        raise ValueError(
            "a duration as `window` needs periods of fixed length; pass `.to_timestamp()`, or a count"
        ) from None
