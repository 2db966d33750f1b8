"""`find_peaks`, and the measures of peaks.

It goes by positions and not by a list of peaks, so that all lanes read the same element, and none gathers.
"""

import math
import operator
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, primitive, select, tabulate, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.along import checked_axis
from axiswise.library.order.sorting import taken

_NO_PEAK, _UNDECIDED, _PEAK = 0, 1, 2
_PROMINENCES = ("prominences", "left_bases", "right_bases")
_WIDTHS = ("widths", "width_heights", "left_ips", "right_ips")


def _signal(x: Any) -> Vector:
    values = np.asarray(x, np.float64)
    if values.ndim != 1:
        raise ValueError
    return values


def _reach(wlen: Any, n: int) -> int:
    """How far to either side of a peak its bases may lie."""
    if wlen is None:
        return n
    if not wlen > 1:
        raise ValueError
    return int(primitive("min", math.ceil(wlen) // 2, n))


def _test(interval: Any, n: int) -> Callable[..., Any]:
    """Tests a value at a position against a lower bound or a pair of bounds, which may be arrays."""
    if isinstance(interval, (tuple, list)):
        if len(interval) != 2:
            unsupported("a peak's condition that is a sequence but no pair")
        bounds = interval[0], interval[1]
    elif isinstance(interval, np.ndarray) and n == 2:
        unsupported("a peak's condition that is an array of two")
    else:
        bounds = interval, None
    for bound in bounds:
        if not (bound is None or np.isscalar(bound)) and (
            not isinstance(bound, np.ndarray) or bound.shape != (n,)
        ):
            unsupported("a bound on peaks that is neither a number nor an array like the signal")

    def holds(i: int, value: Number) -> Any:
        low, high = [it if it is None or np.isscalar(it) else it[i] for it in bounds]
        return (low is None or low <= value) and (high is None or value <= high)

    return holds


@implements("scipy.signal.find_peaks")
@unchecked
def find_peaks(
    x: Any,
    height: Any = None,
    threshold: Any = None,
    distance: Any = None,
    prominence: Any = None,
    width: Any = None,
    wlen: Any = None,
    rel_height: Number = 0.5,
    plateau_size: Any = None,
) -> tuple[Vector, dict[str, Vector]]:
    x = _signal(x)
    n = len(x)
    has_plateau, has_height, has_threshold, has_prominence, has_width = [
        _test(it, n) for it in (plateau_size, height, threshold, prominence, width)
    ]
    states, sizes = np.zeros(n, np.int64), np.empty(0 if plateau_size is None else n, np.int64)

    def found(i: int, size: int) -> None:
        if plateau_size is not None:
            sizes[i] = size
        stands_out = has_threshold(i, x[i] - x[i - 1]) and has_threshold(i, x[i] - x[i + 1])
        if has_plateau(i, size) and has_height(i, x[i]) and stands_out:
            states[i] = _PEAK if distance is None else _UNDECIDED

    _find_maxima(x, found)
    if distance is not None:
        if not 1 <= distance < 2.0**62:
            unsupported("a `distance` below 1, or beyond any length")
        _thin_out(x, states, math.ceil(distance))
    is_measured = prominence is not None or width is not None
    if is_measured:
        reach, bases, widths = (
            _reach(wlen, n),
            _prominence_columns(n),
            _width_columns(0 if width is None else n),
        )
        if width is not None and not rel_height >= 0:
            unsupported("a negative `rel_height`")
        for i in range(n):
            if states[i]:
                measures = _store(bases, i, _prominence(x, i, reach))
                if not has_prominence(i, measures[0]) or (
                    width is not None
                    and not has_width(i, _store(widths, i, _width(x, i, rel_height, *measures))[0])
                ):
                    states[i] = _NO_PEAK
    peaks = np.flatnonzero(states)
    properties: dict[str, Vector] = {}
    if plateau_size is not None:
        lengths = taken(sizes, peaks)
        edges = {"left_edges": peaks - ((lengths - 1) >> 1), "right_edges": peaks + (lengths >> 1)}
        properties = {"plateau_sizes": lengths, **edges}
    if height is not None:
        properties = {**properties, "peak_heights": _beside(x, peaks, 0)}
    if threshold is not None:
        left, right = [_beside(x, peaks, 0) - _beside(x, peaks, side) for side in (-1, 1)]
        properties = {**properties, "left_thresholds": left, "right_thresholds": right}
    if is_measured:
        properties = {**properties, **_named(_PROMINENCES, bases, peaks)}
    if width is not None:
        properties = {**properties, **_named(_WIDTHS, widths, peaks)}
    return peaks, properties


@unchecked
def _beside(values: Vector, peaks: Vector, offset: int) -> Vector:
    return tabulate(len(peaks), lambda k: values[peaks[k] + offset])


def _named(names: tuple[str, ...], columns: tuple[Vector, ...], peaks: Vector) -> dict[str, Vector]:
    found: dict[str, Vector] = {}
    for name, column in zip(names, columns):
        found = {**found, name: _beside(column, peaks, 0)}
    return found


@unchecked
def _find_maxima(x: Vector, found: Callable[[int, int], None]) -> None:
    """Calls `found` with the middle and the size of each plateau that is above both of its neighbours."""
    size = np.int64(0)  # Of the plateau at hand, or 0 if the signal did not rise to it.
    for i in range(1, len(x) - 1):
        size = select(x[i] > x[i - 1], 1, select((x[i] == x[i - 1]) & (size > 0), size + 1, 0))
        if (size > 0) & (x[i + 1] < x[i]):
            if size == 1:  # This position is the same in every lane.
                found(i, 1)
            else:
                found(i - int(size >> 1), int(size))


@unchecked
def _thin_out(x: Vector, states: Vector, distance: int) -> None:
    """A peak with no rival as high within `distance` stays, and its rivals go. Sweeps go back and forth.

    If they get stuck, the order of equal peaks decides, and SciPy takes that from an unstable sort.
    """
    n, is_backward = len(x), False
    while True:
        has_settled_any = has_left_any = False
        for step in range(n):
            i = select(is_backward, n - 1 - step, step)
            if states[i] == _UNDECIDED:
                if _has_rival(x, states, i, distance):
                    has_left_any = True
                else:
                    for k in range(primitive("max", i - distance + 1, 0), primitive("min", i + distance, n)):
                        states[k] = _NO_PEAK
                    states[i], has_settled_any = _PEAK, True
        if not has_left_any:
            return
        if not has_settled_any:
            unsupported("equally high peaks within `distance`, of which SciPy's sort picks one")
        is_backward = not is_backward


@unchecked
def _has_rival(x: Vector, states: Vector, i: int, distance: int) -> bool:
    for gap in range(1, primitive("min", distance, len(x))):
        left, right = primitive("max", i - gap, 0), primitive("min", i + gap, len(x) - 1)  # No end is a peak.
        if ((states[left] != _NO_PEAK) & (x[left] >= x[i])) | (
            (states[right] != _NO_PEAK) & (x[right] >= x[i])
        ):
            return True
    return False


def _prominence_columns(n: int) -> tuple[Vector, ...]:
    return np.empty(n), np.empty(n, np.int64), np.empty(n, np.int64)


def _width_columns(n: int) -> tuple[Vector, ...]:
    return np.empty(n), np.empty(n), np.empty(n), np.empty(n)


@unchecked
def _store(columns: tuple[Vector, ...], i: int, values: tuple[Number, ...]) -> tuple[Number, ...]:
    for column, value in zip(columns, values):
        column[i] = value
    return values


@unchecked
def _prominence(x: Vector, peak: int, reach: int) -> tuple[Number, int, int]:
    left, left_base = _lowest(x, peak, -1, primitive("min", reach, peak))
    right, right_base = _lowest(x, peak, 1, primitive("min", reach, len(x) - 1 - peak))
    prominence = x[peak] - select(right > left, right, left)
    if prominence == 0:
        warnings.warn("a peak has no prominence", RuntimeWarning, stacklevel=1)
    return prominence, left_base, right_base


@unchecked
def _lowest(x: Vector, peak: int, direction: int, reach: int) -> tuple[Number, int]:
    """The nearest of the lowest values before the signal rises above the peak, and its position."""
    top = lowest = x[peak]
    base = peak
    for gap in range(1, reach + 1):
        value = x[peak + direction * gap]
        if not value <= top:
            break
        base, lowest = (
            select(value < lowest, peak + direction * gap, base),
            select(value < lowest, value, lowest),
        )
    return lowest, base


@unchecked
def _width(
    x: Vector, peak: int, share: Number, prominence: Number, left: int, right: int
) -> tuple[Number, ...]:
    height = x[peak] - prominence * np.float64(share)
    start, stop = _crossing(x, peak, -1, peak - left, height), _crossing(x, peak, 1, right - peak, height)
    if stop - start == 0:
        warnings.warn("a peak has no width", RuntimeWarning, stacklevel=1)
    return stop - start, height, start, stop


@unchecked
def _crossing(x: Vector, peak: int, direction: int, reach: int, height: Number) -> Number:
    """Where the signal first comes down to `height`, between samples."""
    gap, inner, value = 0, x[peak], x[peak]
    while (gap < reach) & (height < value):
        gap += 1
        inner, value = value, x[peak + direction * gap]
    if (gap == 0) & (value < height):
        unsupported("a negative prominence")
    return (
        peak + direction * gap - direction * select(value < height, (height - value) / (inner - value), 0.0)
    )


def _positions(peaks: Any, n: int) -> Vector:
    places = np.asarray(peaks)
    if places.ndim != 1 or not np.can_cast(places.dtype, np.int64):
        unsupported("peaks that are not a 1-D array of integers")
    if np.any((places < 0) | (places >= n)):
        raise ValueError
    return np.asarray(places, np.int64)


@implements("scipy.signal.peak_prominences")
def peak_prominences(x: Any, peaks: Any, wlen: Any = None) -> tuple[Vector, ...]:
    x = _signal(x)
    places, reach = _positions(peaks, len(x)), _reach(wlen, len(x))
    columns = _prominence_columns(len(places))
    for k in range(len(places)):
        _store(columns, k, _prominence(x, int(places[k]), reach))
    return columns


@implements("scipy.signal.peak_widths")
def peak_widths(
    x: Any, peaks: Any, rel_height: Number = 0.5, prominence_data: Any = None, wlen: Any = None
) -> tuple[Vector, ...]:
    x = _signal(x)
    places = _positions(peaks, len(x))
    prominences, lefts, rights = (
        peak_prominences(x, places, wlen) if prominence_data is None else prominence_data
    )
    are_typed = prominences.dtype == np.float64 and lefts.dtype == np.int64 and rights.dtype == np.int64
    if not (are_typed and rel_height >= 0 and len(prominences) == len(lefts) == len(rights) == len(places)):
        unsupported("`peak_widths` with this `rel_height` or `prominence_data`")
    columns = _width_columns(len(places))
    for k in range(len(places)):
        peak, left, right = int(places[k]), int(lefts[k]), int(rights[k])
        if not 0 <= left <= peak <= right < len(x):
            raise ValueError
        _store(columns, k, _width(x, peak, rel_height, prominences[k], left, right))
    return columns


@implements("scipy.signal.argrelextrema")
def argrelextrema(data: Any, comparator: Any, axis: Any = 0, order: Any = 1, mode: str = "clip") -> Any:
    if operator.index(order) < 1:
        raise ValueError
    if not isinstance(data, np.ndarray) or not isinstance(comparator, np.ufunc):
        unsupported("`argrelextrema` of anything but an array, or with a comparison that is no ufunc")
    places, wins = np.arange(data.shape[checked_axis(axis, data.ndim)]), np.ones(data.shape, bool)
    for shift in range(1, order + 1):
        after, before = data.take(places + shift, axis, mode=mode), data.take(places - shift, axis, mode=mode)
        wins &= comparator(data, after) & comparator(data, before)
    return np.nonzero(wins)


@implements("scipy.signal.argrelmax")
def argrelmax(data: Any, axis: Any = 0, order: Any = 1, mode: str = "clip") -> Any:
    return argrelextrema(data, np.greater, axis, order, mode)


@implements("scipy.signal.argrelmin")
def argrelmin(data: Any, axis: Any = 0, order: Any = 1, mode: str = "clip") -> Any:
    return argrelextrema(data, np.less, axis, order, mode)
