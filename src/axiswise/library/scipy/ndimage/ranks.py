"""The filters that pick a window's value by its rank. With a NaN, SciPy's choice depends on its algorithm."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, primitive, select, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.scipy.ndimage.lines import by_size, filtered, for_axis, require_line
from axiswise.library.transcendental.floats import INF, at_least, at_most
from axiswise.types import is_integer


def _require_ordered(line: Vector) -> None:
    if np.any(line != line):
        unsupported("a filter by rank of NaN", "fill the gaps first")


@unchecked
def _running_extreme(choose: Callable[[Number, Number], Number], size: int, line: Vector, n: int) -> Vector:
    """By van Herk's method: a window is the end of one block of `size` and the start of the next."""
    _require_ordered(line)
    out = np.empty(n, np.float64)
    for start in range(0, n, size):
        best = line[start + size - 1]
        for i in range(start + size - 1, start - 1, -1):
            best = choose(best, line[i])
            if i < n:
                out[i] = best
        best = line[start + size - 1]
        for i in range(start + 1, primitive("min", start + size, n)):
            best = choose(best, line[i + size - 1])
            out[i] = choose(out[i], best)
    return out


@unchecked
def running_rank(rank: int, size: int, line: Vector, n: int) -> Vector:
    """The window stays sorted. One pass with no branch takes a value out and puts another in."""
    _require_ordered(line)
    window, out = np.full(size + 1, INF), np.empty(n, np.float64)
    for i in range(n + size - 1):
        new, old = line[i], line[i - size] if i >= size else np.float64(INF)
        below, here = np.float64(-INF), window[0]
        for k in range(primitive("min", i + 1, size)):
            above = window[k + 1]
            stays = select(here < old, here, above)
            window[k] = at_least(at_most(stays, new), below)
            below, here = stays, above
        if i >= size - 1:
            out[i - size + 1] = window[rank]
    return out


def _extreme_along(
    choose: Callable[[Number, Number], Number],
    input: Any,
    size: Any,
    axis: Any = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
) -> Vector:
    routine = partial(_running_extreme, choose, operator.index(size))
    return filtered(routine, input, size, axis, output, (mode, cval, origin))


@implements("scipy.ndimage.maximum_filter1d")
def maximum_filter1d(*args: Any, **options: Any) -> Vector:
    return _extreme_along(at_least, *args, **options)


@implements("scipy.ndimage.minimum_filter1d")
def minimum_filter1d(*args: Any, **options: Any) -> Vector:
    return _extreme_along(at_most, *args, **options)


def _size_of(size: Any, footprint: Any) -> Any:
    if footprint is None and size is not None:
        return size
    if size is not None or footprint is None or not np.all(np.asarray(footprint, bool)):
        unsupported("a `footprint` with gaps, or beside a `size`")
    return np.shape(footprint)


def _extreme(
    along: Callable[..., Vector],
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Vector:
    return by_size(along, input, _size_of(size, footprint), output, (mode, cval, origin), axes)


@implements("scipy.ndimage.maximum_filter")
def maximum_filter(*args: Any, **options: Any) -> Vector:
    return _extreme(maximum_filter1d, *args, **options)


@implements("scipy.ndimage.minimum_filter")
def minimum_filter(*args: Any, **options: Any) -> Vector:
    return _extreme(minimum_filter1d, *args, **options)


def _ranked(
    rank_among: Callable[[int], int],
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
) -> Vector:
    x, width = np.asarray(input), operator.index(for_axis(_size_of(size, footprint), 0, 1))
    origin = for_axis(origin, 0, 1)
    require_line(x, 2 * width if origin else width + 1)
    if not -width <= (rank := rank_among(width)) < width:
        raise RuntimeError
    if output is not None and np.dtype(output) != x.dtype:
        unsupported("a filter by rank with another dtype as `output`", "use astype")
    if is_integer(x.dtype) and (
        (x.itemsize == 8 and np.any(abs(x.astype(float)) >= 2.0**53)) or cval != x.dtype.type(cval)
    ):
        unsupported("a filter by rank of integers that a double does not hold, or whose `cval` is none")
    routine = partial(running_rank, rank + width if rank < 0 else rank, width)
    return filtered(routine, x, width, 0, output, (mode, cval, origin))


@implements("scipy.ndimage.rank_filter")
def rank_filter(input: Any, rank: Any, *args: Any, **options: Any) -> Vector:
    return _ranked(lambda _: operator.index(rank), input, *args, **options)


@implements("scipy.ndimage.median_filter")
def median_filter(*args: Any, **options: Any) -> Vector:
    return _ranked(lambda size: size >> 1, *args, **options)


@implements("scipy.ndimage.percentile_filter")
def percentile_filter(input: Any, percentile: Any, *args: Any, **options: Any) -> Vector:
    share = percentile + 100.0 if percentile < 0 else percentile
    if not 0 <= share <= 100:
        raise RuntimeError
    return _ranked(
        lambda size: -1 if share == 100 else int(float(size) * share / 100.0), input, *args, **options
    )
