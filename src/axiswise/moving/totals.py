"""Sums, means, variances and extremes of moving windows, at a cost that does not depend on their width.

A window is a suffix of one block, joined to a prefix of the next (van Herk's method). Nothing is ever
subtracted, so a value leaves no trace once it is out of the window. The blocks end wherever a window has
run out of suffixes, which serves windows of any sizes.

A summary is a tuple of numbers of one type, of which the first counts the values that are not NaN.
Each sum in it has two parts: a total, and the last few values.
"""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, primitive, select
from axiswise.frontend.registry import unchecked
from axiswise.moving.spans import plain_slides, span_of

Summary = tuple[Number, ...]
_CHAIN = 16  # A pairwise sum adds so many values in a row too.


@unchecked
def summarised(
    x: Vector, spans: Any, count: int, room: int, needs: Any, dtype: Any, name: str, wide: Any, ddof: Number
) -> Vector:
    """The reduction of this `name` for `count` windows, computed in the `wide` type."""
    results, nothing = np.empty(count, dtype), _of_nothing(name, wide)
    counts_nans = needs[1] or _is_extreme(name)  # Arithmetic passes a NaN on by itself.
    first_kept = 0 if counts_nans else 1
    suffixes = np.empty((room + 1, len(_closed(name, nothing)) - first_kept), wide)

    def extended(summary: Summary, first: int, size: int, step: int, after_each: Any) -> Summary:
        for chain in range(0, size, _CHAIN):
            for i in range(chain, primitive("min", chain + _CHAIN, size)):
                value = wide.type(x[first + i * step])
                summary = _extended(name, summary, value, value == value if counts_nans else True)
                after_each(i + 1, summary)
            summary = _carried(name, summary)
        return summary

    def keep(size: int, summary: Summary) -> None:
        for column, number in enumerate(_closed(name, summary)[first_kept:]):
            suffixes[size, column] = number

    def finish(slid: int, prefix: Summary) -> None:
        """The window that is so far beyond window `k`."""
        size = boundary - start - slid
        kept = suffixes[size]
        counted = kept[0] if counts_nans else wide.type(size)
        valid, value = _joined(name, counted, kept[1 - first_kept :], _closed(name, prefix), ddof)
        results[k + slid] = select(valid >= wide.type(fewest), dtype.type(value), np.nan)

    keep(0, nothing)
    k, prefix, done, boundary = 0, nothing, 0, select(room > 0, -1, 0)
    while k < count:
        start, stop, fewest = span_of(k, spans, len(x), needs)
        if start > boundary:
            extended(nothing, stop - 1, stop - start, -1, keep)
            prefix, done, boundary = nothing, stop, stop
        prefix = extended(prefix, done, stop - done, 1, lambda *_: None)
        finish(0, prefix)
        slides = primitive("min", plain_slides(spans, start, stop, len(x)), count - 1 - k)
        slides = primitive("min", slides, boundary - start)
        prefix = extended(prefix, stop, slides, 1, finish)
        k, done = k + 1 + slides, stop + slides
    return results


@unchecked
def _is_extreme(name: str) -> bool:
    return name == "min" or name == "max"


@unchecked
def _of_nothing(name: str, wide: Any) -> Summary:
    zero = wide.type(0)
    if _is_extreme(name):
        return zero, wide.type(np.inf if name == "min" else -np.inf)
    return (zero, zero, zero) if name == "sum" or name == "mean" else (zero, zero, zero, zero, zero, zero)


@unchecked
def _extended(name: str, summary: Summary, value: Number, is_valid: bool) -> Summary:
    """A variance sums the distances from its first value, which is in every window that uses the summary."""
    count = select(is_valid, summary[0] + 1, summary[0])
    if _is_extreme(name):
        return count, _extreme(name, value, summary[1])
    if name == "sum" or name == "mean":
        return count, summary[1], select(is_valid, summary[2] + value, summary[2])
    pivot = select(is_valid & (summary[0] == 0), value, summary[1])
    distance = select(is_valid, value - pivot, 0)
    return count, pivot, summary[2], summary[3] + distance, summary[4], summary[5] + distance * distance


@unchecked
def _extreme(name: str, value: Number, best: Number) -> Number:
    return select(value < best if name == "min" else value > best, value, best)


@unchecked
def _carried(name: str, summary: Summary) -> Summary:
    """Moves the last few values into each total, but for what that rounds away. So errors do not pile up."""

    def carried(total: Number, last: Number) -> tuple[Number, Number]:
        new = total + last
        taken = new - total
        error = (total - (new - taken)) + (last - taken)
        return new, select(error == error, error, 0)

    if _is_extreme(name):
        return summary
    if name == "sum" or name == "mean":
        return summary[0], *carried(summary[1], summary[2])
    return summary[0], summary[1], *carried(summary[2], summary[3]), *carried(summary[4], summary[5])


@unchecked
def _closed(name: str, summary: Summary) -> Summary:
    """With one number for each sum."""
    if _is_extreme(name):
        return summary
    if name == "sum" or name == "mean":
        return summary[0], summary[1] + summary[2]
    return summary[0], summary[1], summary[2] + summary[3], summary[4] + summary[5]


@unchecked
def _joined(name: str, counted: Number, a: Vector, b: Summary, ddof: Number) -> tuple[Number, Number]:
    """The count and the result of two closed summaries. The first is `counted`, and then `a`."""
    count = counted + b[0]
    if _is_extreme(name):
        return count, _extreme(name, a[0], b[1])
    if name == "sum" or name == "mean":
        return count, a[0] + b[1] if name == "sum" else (a[0] + b[1]) / count
    shift = select((counted > 0) & (b[0] > 0), a[0] - b[1], 0)
    moved = a[1] + counted * shift
    total, squares = moved + b[2], a[2] + shift * (a[1] + moved) + b[3]
    spread = squares - total * (total / count)
    spread = select(np.isfinite(total) & ~np.isfinite(spread), np.inf, select(spread < 0, 0, spread))
    variance = spread / select(count > ddof, count - ddof, 0)
    return count, variance if name == "var" else np.sqrt(variance)
