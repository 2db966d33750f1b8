"""Sums, means, variances and extremes of moving windows, at a cost that does not depend on their width.

A window is a suffix of one block, joined to a prefix of the next (van Herk's method). Nothing is ever
subtracted, so a value leaves no trace once it is out of the window. The blocks end wherever a window has
run out of suffixes, which serves windows of any sizes.

A summary is a tuple of numbers of one type, of which the first counts the values that are not NaN.
"""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, select
from axiswise.frontend.registry import unchecked
from axiswise.moving.spans import span_of

Summary = tuple[Number, ...]


@unchecked
def summarised(
    x: Vector, spans: Any, count: int, room: int, needs: Any, dtype: Any, name: str, wide: Any, ddof: Number
) -> Vector:
    """The reduction of this `name` for `count` windows, computed in the `wide` type."""
    results, nothing = np.empty(count, dtype), _of_nothing(name, wide)
    suffixes = np.empty((room + 1, len(_closed(name, nothing))), wide)
    counts_nans = needs[1] or name == "min" or name == "max"  # Arithmetic passes a NaN on by itself.

    def extended(summary: Summary, i: int) -> Summary:
        value = wide.type(x[i])
        return _extended(name, summary, value, value == value if counts_nans else True)

    def keep(size: int, summary: Summary) -> None:
        for column, number in enumerate(_closed(name, summary)):
            if column or counts_nans:
                suffixes[size, column] = number

    keep(0, nothing)
    prefix, done, boundary = nothing, 0, select(room > 0, -1, 0)
    for k in range(count):
        start, stop, fewest = span_of(k, spans, len(x), needs)
        if start > boundary:
            suffix = nothing
            for size in range(1, stop - start + 1):
                suffix = extended(suffix, stop - size)
                keep(size, suffix)
            prefix, done, boundary = nothing, stop, stop
        while done < stop:
            prefix = extended(prefix, done)
            done += 1
        kept = suffixes[boundary - start]
        counted = kept[0] if counts_nans else wide.type(boundary - start)
        valid, value = _joined(name, counted, kept, _closed(name, prefix), ddof)
        results[k] = select(valid >= wide.type(fewest), dtype.type(value), np.nan)
    return results


@unchecked
def _of_nothing(name: str, wide: Any) -> Summary:
    zero = wide.type(0)
    if name == "min" or name == "max":
        return zero, wide.type(np.inf if name == "min" else -np.inf)
    return (zero, zero, zero) if name == "sum" or name == "mean" else (zero, zero, zero, zero, zero, zero)


@unchecked
def _extended(name: str, summary: Summary, value: Number, is_valid: bool) -> Summary:
    """A variance sums the distances from its first value, which is in every window that uses the summary."""
    count = select(is_valid, summary[0] + 1, summary[0])
    if name == "min" or name == "max":
        return count, _extreme(name, value, summary[1])
    if name == "sum" or name == "mean":
        return count, *_added(summary[1], summary[2], select(is_valid, value, 0))
    pivot = select(is_valid & (summary[0] == 0), value, summary[1])
    distance = select(is_valid, value - pivot, 0)
    sums = _added(summary[2], summary[3], distance)
    return count, pivot, *sums, *_added(summary[4], summary[5], distance * distance)


@unchecked
def _extreme(name: str, value: Number, best: Number) -> Number:
    return select(value < best if name == "min" else value > best, value, best)


@unchecked
def _added(total: Number, error: Number, value: Number) -> tuple[Number, Number]:
    """Keeps what the sum rounds away, so that a wide window is as accurate as a pairwise sum."""
    new = total + value
    taken = new - total
    return new, error + ((total - (new - taken)) + (value - taken))


@unchecked
def _closed(name: str, summary: Summary) -> Summary:
    """With each sum's error added to it. After an infinity that is NaN."""

    def corrected(total: Number, error: Number) -> Number:
        return select(error == error, total + error, total)

    if name == "min" or name == "max":
        return summary
    if name == "sum" or name == "mean":
        return summary[0], corrected(summary[1], summary[2])
    return summary[0], summary[1], corrected(summary[2], summary[3]), corrected(summary[4], summary[5])


@unchecked
def _joined(name: str, counted: Number, a: Vector, b: Summary, ddof: Number) -> tuple[Number, Number]:
    """The count and the result of two closed summaries, of which `a` has `counted` values."""
    count = counted + b[0]
    if name == "min" or name == "max":
        return count, _extreme(name, a[1], b[1])
    if name == "sum" or name == "mean":
        return count, a[1] + b[1] if name == "sum" else (a[1] + b[1]) / count
    shift = select((counted > 0) & (b[0] > 0), a[1] - b[1], 0)
    moved = a[2] + counted * shift
    total, squares = moved + b[2], a[3] + shift * (a[2] + moved) + b[3]
    spread = squares - total * (total / count)
    spread = select(np.isfinite(total) & ~np.isfinite(spread), np.inf, select(spread < 0, 0, spread))
    variance = spread / select(count > ddof, count - ddof, 0)
    return count, variance if name == "var" else np.sqrt(variance)
