"""`np.bincount` and `np.histogram`."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import (
    Number,
    Vector,
    gang_max,
    map_elements,
    primitive,
    rarely,
    select,
    side_by_side,
    unsupported,
)
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.along import flattened
from axiswise.library.creation import checked_shape
from axiswise.library.order.keys import bit_length, is_float, leading, power_of_two
from axiswise.library.order.searching import insertion_point, sorts_before
from axiswise.library.order.sorting import sorting_order, taken

# In lanes, a pass that gathers and scatters costs about as much as this many that do not.
_MOST_COUNTING_PASSES = 8
_MOST_WEIGHING_PASSES = 16
_MOST_HALF_FLOAT_BINS = 128  # With more, NumPy's 16-bit estimate of a bin may be too rough for it to correct.


@unchecked
def _tally(indices: Vector, weights: Any, length: int) -> Vector:
    """The count or the sum of weights at each index, which must all be from 0 to below `length`."""
    rows = gang_max(length)
    totals = np.empty(rows, np.int64 if weights is None else np.float64)
    if weights is None and side_by_side() and rows <= _MOST_COUNTING_PASSES * _fields_in_word(indices):
        _count_in_fields(indices, totals)
    elif weights is not None and side_by_side() and rows <= _MOST_WEIGHING_PASSES:
        for index in range(rows):
            total = 0.0
            for i in range(len(indices)):
                total = select(np.int32(indices[i]) == np.int32(index), total + float(weights[i]), total)
            totals[index] = total
    else:
        for index in range(rows):
            totals[index] = 0
        for i in range(len(indices)):
            totals[int(np.int64(indices[i]))] += 1 if weights is None else float(weights[i])
    return totals[:length]


@unchecked
def _field_width(indices: Vector) -> int:
    return bit_length(gang_max(len(indices)) | 1)


@unchecked
def _fields_in_word(indices: Vector) -> Number:
    return primitive("quot", 64, _field_width(indices))


@unchecked
def _count_in_fields(indices: Vector, counts: Vector) -> None:
    """A pass counts several indices at once, in fields of one word that are just wide enough."""
    width, fields, first = _field_width(indices), _fields_in_word(indices), 0
    while first < len(counts):
        word = np.uint64(0)
        for i in range(len(indices)):
            field = np.uint32(indices[i]) - np.uint32(first)
            one = primitive("shl", np.uint64(1), np.uint64(field * np.uint32(width)))
            word = select(field < np.uint32(fields), word + one, word)
        for index in range(first, primitive("min", first + fields, len(counts))):
            counts[index] = np.int64(word) & (power_of_two(width) - 1)
            word = primitive("shr", word, np.uint64(width))
        first += fields


@implements(np.bincount)
def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> Vector:
    indices = np.asarray(x)
    if indices.ndim != 1 or (weights is not None and np.ndim(weights) != 1):
        unsupported("`np.bincount` of anything but 1-D arrays")
    if is_float(indices.dtype):
        unsupported("`np.bincount` of floats", "convert them with .astype(int)")
    if not isinstance(minlength, (int, np.integer)):
        unsupported("a `minlength` that is not an integer")
    if minlength < 0:
        raise ValueError("'minlength' must not be negative")
    length = checked_shape(max(_bins_needed(indices), int(minlength)))[0]
    if weights is None:
        return _tally(indices, None, length)
    if len(indices) and len(weights) != len(indices):
        raise ValueError("The weights and list don't have the same length.")
    if rarely("a weighted count of nothing", len(indices) == 0):
        return np.zeros(length, np.int64)  # NumPy ignores the weights then, and their type.
    return _tally(indices, np.asarray(weights), length)


@unchecked
def _bins_needed(indices: Vector) -> int:
    kind = np.int32 if indices.itemsize < 4 or indices.dtype == np.int32 else np.int64
    lowest, highest = kind(0), kind(-1)
    for i in range(len(indices)):
        lowest, highest = (
            primitive("min", lowest, kind(indices[i])),
            primitive("max", highest, kind(indices[i])),
        )
    if lowest < 0:
        raise ValueError("'list' argument must have no negative elements")
    return int(primitive("min", np.int64(highest), 1 << 62)) + 1


@implements(np.histogram)
def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Vector, Vector]:
    x = _as_numbers(a)
    if weights is not None:
        if np.shape(weights) != np.shape(a):
            raise ValueError("weights should have the same shape as a.")
        weights = flattened(weights)
    if isinstance(bins, (int, np.integer)):
        edges, first, last = _equal_edges(x, int(bins), range)
        counts = _equal_bins(x, edges, first, last, weights)
    else:
        edges = _given_edges(bins)
        counts = _given_bins(x, edges) if weights is None else _weigh_given_bins(x, edges, weights)
    if density:
        return counts / (edges[1:] - edges[:-1]).astype(np.float64) / counts.sum(), edges
    return counts, edges


@implements(np.histogram_bin_edges)
def histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None) -> Vector:
    if isinstance(bins, (int, np.integer)):
        return _equal_edges(_as_numbers(a), int(bins), range)[0]
    return _given_edges(bins)


def _as_numbers(a: Any) -> Vector:
    x = flattened(a)
    return x.astype(np.uint8) if x.dtype.kind == "b" else x


def _equal_edges(x: Vector, count: int, limits: Any) -> tuple[Vector, Number, Number]:
    """The edges, and the outer two before they were rounded to the edges' type."""
    if count < 1:
        raise ValueError("`bins` must be positive, when an integer")
    first, last = _extremes(x) if limits is None else _checked_limits(limits)
    dtype = np.result_type(first, last, x)
    dtype = dtype if is_float(dtype) else np.dtype(np.float64)
    is_point, first, last = first == last, first - 0.0, last - 0.0
    if np.result_type(first, last, x) != dtype:
        unsupported("a `range` of small NumPy integers beside small floats")
    if is_point:
        first, last = first - 0.5, last + 0.5
    if limits is None and len(x) == 0:
        edges = np.linspace(0, 1, count + 1, dtype=dtype)
    else:
        edges = np.linspace(first, last, count + 1, dtype=dtype)
    is_crowded = False
    for i in range(count):
        is_crowded |= bool(edges[i] >= edges[i + 1])
    if is_crowded:
        raise ValueError(f"Too many bins for data range. Cannot create {count} finite-sized bins.")
    is_rough = dtype.itemsize == 2 and count > _MOST_HALF_FLOAT_BINS
    if rarely("a histogram that its type cannot hold", is_rough or not np.isfinite(edges[-1] - edges[0])):
        unsupported("a histogram whose type is too narrow for its bins", "convert the data to float64")
    return edges, first, last


def _extremes(x: Vector) -> tuple[Number, Number]:
    if len(x) == 0:
        return x.dtype.type(0), x.dtype.type(1)
    first, last = x.min(), x.max()
    if not (np.isfinite(first) and np.isfinite(last)):
        raise ValueError(f"autodetected range of [{first}, {last}] is not finite")
    return first, last


def _checked_limits(limits: Any) -> tuple[Number, Number]:
    first, last = limits
    if first > last:
        raise ValueError("max must be larger than min in range parameter.")
    if not (np.isfinite(first) and np.isfinite(last)):
        raise ValueError(f"supplied range of [{first}, {last}] is not finite")
    return first, last


@unchecked
def _equal_bins(x: Vector, edges: Vector, first: Number, last: Number, weights: Any) -> Vector:
    """Values outside go to one more bin, which is then dropped."""
    count = len(edges) - 1

    def bin_of(value: Number) -> Number:
        return select((value >= first) & (value <= last), _equal_bin(edges.dtype.type(value), edges), count)

    totals = leading(_tally(map_elements(bin_of, x), weights, count + 1), count)
    return totals if weights is None else totals.astype(weights.dtype)


@unchecked
def _equal_bin(value: Number, edges: Vector) -> Number:
    """Division comes within one of it, and the edges as they were rounded decide."""
    last, start = len(edges) - 2, np.float64(edges[0])
    estimate = (value - start) / (edges[last + 1] - start) * (last + 1)
    index = primitive("min", primitive("max", int(np.int64(estimate)), 0), last)
    is_lower, is_higher = (value < edges[index]) & (index > 0), (value >= edges[index + 1]) & (index < last)
    return index - int(is_lower) + int(is_higher)


@unchecked
def _given_edges(bins: Any) -> Vector:
    if isinstance(bins, str) or np.ndim(bins) != 1:
        unsupported("`bins` that are not a count or a row of edges")
    edges, falls, is_unsorted = np.asarray(bins), False, False
    for i in range(1, len(edges)):
        falls |= bool(edges[i] < edges[i - 1])
        is_unsorted |= bool(sorts_before(edges[i], edges[i - 1]))
    if falls:
        raise ValueError("`bins` must increase monotonically, when an array")
    if rarely("NaN among a histogram's edges", is_unsorted):
        unsupported("a NaN before other edges of a histogram")
    return edges


@unchecked
def _given_bins(x: Vector, edges: Vector) -> Vector:
    """Values outside go to one more bin, which is then dropped."""
    lower, common = edges[:-1], np.result_type(x.dtype, edges.dtype).type
    count = len(lower)
    last = common(edges[count]) if count else common(0)

    def bin_of(value: Number) -> Number:
        index = np.int64(insertion_point(lower, value, True)) - 1
        return select((index < 0) | sorts_before(last, common(value)), count, index)

    return leading(_tally(map_elements(bin_of, x), None, count + 1), count)


@unchecked
def _weigh_given_bins(x: Vector, edges: Vector, weights: Vector) -> Vector:
    """NumPy takes differences of a running sum in sorted order, so one NaN weight spoils all later bins."""
    if weights.dtype.kind != "f" and weights.dtype != np.int64:
        unsupported("given edges with weights that are not floats or int64")
    order = sorting_order(x)
    ascending, running = taken(x, order), np.zeros(len(x) + 1, weights.dtype)
    for i in range(len(x)):
        running[i + 1] = running[i] + weights[order[i]]
    reached = np.empty(len(edges), weights.dtype)
    for i in range(len(edges)):
        reached[i] = running[insertion_point(ascending, edges[i], i == len(edges) - 1)]
    return reached[1:] - reached[:-1]
