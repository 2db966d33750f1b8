"""Medians and quantiles of moving windows.

The window's values are in a *store*: a function that swaps one for another, and one that reads by rank.
Side by side that is a sorted array, which a step rewrites without a branch or a gather. Beyond a fixed width,
for a lone lane or on a GPU, it is two tournament trees, where a step takes logarithmic time.

A store has +inf where it has no value, or a NaN. That changes no rank below the count of the others.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, on_gpu, one_lane_if, primitive, select, side_by_side
from axiswise.frontend.registry import unchecked
from axiswise.library.order.keys import bit_length, power_of_two
from axiswise.library.order.quantiles import ValuesAt, median_of, quantile_of
from axiswise.moving.spans import span_of

Store = tuple[Callable[[int, Number, int, Number], None], ValuesAt]


@unchecked
def ranked(
    x: Vector, spans: Any, count: int, room: int, needs: Any, dtype: Any, is_wide: bool, *quantile: Any
) -> Vector:
    """For `count` windows of at most `room` values. A `quantile` is as for `quantile_of`, or else empty."""
    results = np.empty(count, dtype)
    one_lane_if(is_wide)
    if not is_wide and side_by_side() and not on_gpu():
        _slide(x, spans, needs, quantile, results, _sorted_array(room, dtype))
    if on_gpu() or not side_by_side():
        _slide(x, spans, needs, quantile, results, _tournaments(room, dtype))
    return results


@unchecked
def _slide(x: Vector, spans: Any, needs: Any, quantile: Any, results: Vector, store: Store) -> None:
    (swap, stored_at), dtype = store, results.dtype

    def read(i: int, is_there: bool) -> tuple[Number, int]:
        value = dtype.type(x[select(is_there, i, 0)])
        is_valid = is_there & (value == value)
        return select(is_valid, value + 0, np.inf), int(is_valid)  # The sum leaves one kind of zero.

    def values_at(rank: int) -> tuple[Number, Number]:
        """NumPy interpolates between narrow integers in their own type."""
        low, high = stored_at(primitive("max", rank, 0))
        if x.itemsize == dtype.itemsize:
            return low, high
        return x.dtype.type(low), x.dtype.type(select(high == np.inf, low, high))

    left = entered = span_of(0, spans, len(x), needs)[0]
    valid = 0
    for k in range(len(results)):
        start, stop, fewest = span_of(k, spans, len(x), needs)
        while (left < start) | (entered < stop):
            leaves, enters = (left < start) & (left < entered), entered < stop
            (old, lost), (new, gained) = read(left, leaves), read(entered, enters)
            swap(left, old, entered, new)
            left, entered, valid = left + int(leaves), entered + int(enters), valid + gained - lost
        result = dtype.type(np.nan)
        if valid >= fewest and len(quantile):
            result = dtype.type(quantile_of(values_at, valid, x.dtype, *quantile))
        elif valid >= fewest:
            result = dtype.type(median_of(values_at, valid, dtype))
        results[k] = result


@unchecked
def _sorted_array(room: int, dtype: Any) -> Store:
    values = np.full(room + 1, np.inf, dtype)

    def swap(left: int, old: Number, entered: int, new: Number) -> None:
        below, here = dtype.type(-np.inf), values[0]
        for i in range(room):
            above = values[i + 1]
            kept = select(here < old, here, above)
            lesser = select(kept < new, kept, new)
            values[i], below, here = select(below > lesser, below, lesser), kept, above

    return swap, lambda rank: (values[rank], values[rank + 1])


@unchecked
def _tournaments(room: int, dtype: Any) -> Store:
    """Each position has a leaf in both trees, and its value is in one. A node has the least value below it.

    Tree 0 has the lowest values, negated. The trees' nodes alternate in memory. Infinities are in neither.
    """
    levels = bit_length(room - 1)
    size, absent = power_of_two(levels), dtype.type(np.inf)
    nodes, counts = np.full(4 * size, absent), np.zeros(3, np.intp)  # In each tree, and then of -inf.

    def put(tree: int, leaf: int, value: Number) -> None:
        node = size + leaf
        nodes[2 * node + tree] = value
        for _ in range(levels):
            rival, node = nodes[2 * (node ^ 1) + tree], primitive("shr", node, 1)
            nodes[2 * node + tree] = value = select(rival < value, rival, value)

    def leaf_of(tree: int, value: Number) -> int:
        node = 1
        for _ in range(levels):
            node = 2 * node + int(nodes[4 * node + tree] > value)
        return int(node - size)

    def swap(left: int, old: Number, entered: int, new: Number) -> None:
        counts[2] += int(new == -absent) - int(old == -absent)
        if abs(old) < absent:
            tree = int(nodes[2 * (size + (left & size - 1))] >= absent)
            put(tree, left & size - 1, absent)
            counts[tree] -= 1
        if abs(new) < absent:
            tree = int(new >= nodes[3])
            put(tree, entered & size - 1, new * dtype.type(2 * tree - 1))
            counts[tree] += 1

    def values_at(rank: int) -> tuple[Number, Number]:
        wanted = rank + 1 - int(counts[2])
        possible = primitive("min", primitive("max", wanted, 0), int(counts[0] + counts[1]))
        while counts[0] != possible:
            tree = int(counts[0] < possible)
            leaf = leaf_of(tree, value := nodes[2 + tree])
            put(tree, leaf, absent)
            put(1 - tree, leaf, -value)
            counts[tree] -= 1
            counts[1 - tree] += 1
        return select(wanted > possible, absent, 0 - nodes[2]), select(wanted < 0, -absent, nodes[3])

    return swap, values_at
