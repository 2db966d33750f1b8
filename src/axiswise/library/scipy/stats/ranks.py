"""Ranks, and what ties do to the variance of a statistic of ranks."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, primitive, select, unsupported
from axiswise.frontend.registry import implements, static, unchecked
from axiswise.library.along import map_along
from axiswise.library.order.sorting import sorting_order, taken
from axiswise.library.scipy.stats.samples import degenerate, has_nan, one_of, trial


@unchecked
def ranks_and_ties(x: Vector, method: str = "average", dtype: Any = np.float64) -> tuple[Vector, Number]:
    """Ranks from 1, with each NaN last and alone, and the sum of `t**3 - t` over the runs of `t` ties."""
    n, order = len(x), sorting_order(x)
    ordered, starts, ranks = taken(x, order), np.empty(n, np.int64), np.empty(n, dtype)
    start = runs = 0
    for i in range(n):
        is_new = (ordered[i] != ordered[primitive("max", i - 1, 0)]) | (i == 0)
        start, runs = select(is_new, i, start), runs + int(is_new)
        starts[i] = runs if method == "dense" else i + 1 if method == "ordinal" else start + 1
    end, ties = n, np.float64(0)
    for back in range(n):
        i = n - 1 - back
        low = starts[i]
        ranks[order[i]] = (
            np.float64(low + end) / 2 if method == "average" else end if method == "max" else low
        )
        ties += np.square(np.float64(end - low + 1)) - 1
        end = select(low == i + 1, i, end)
    return ranks, ties


@static
def _rank_type(dtype: Any, method: str, with_nan: bool) -> Any:
    return trial("rankdata", (dtype,), with_nan, method).dtype


@implements("scipy.stats.rankdata")
def rankdata(a: Any, method: str = "average", *, axis: Any = None, nan_policy: str = "propagate") -> Vector:
    a, method = np.asarray(a), one_of(method, "average", "min", "max", "dense", "ordinal")
    policy = one_of(nan_policy, "propagate", "omit", "raise")
    if a.size == 0:
        degenerate()
    dtype, beside_nan = _rank_type(a.dtype, method, False), _rank_type(a.dtype, method, True)

    def marked(x: Vector, ranks: Vector) -> Vector:
        if policy == "raise":
            raise ValueError
        return np.where((x != x) | (policy == "propagate"), beside_nan.type(np.nan), ranks.astype(beside_nan))

    def routine(x: Vector) -> Vector:
        ranks = ranks_and_ties(x, method, dtype)[0]
        if has_nan(x):
            if dtype == beside_nan:
                ranks[:] = marked(x, ranks)
            elif a.ndim == 1 or axis is None:
                return marked(x, ranks)
            else:
                unsupported("NaN among the integer ranks of a matrix")
        return ranks

    return map_along(routine, a, axis, dtype)


@unchecked
def earlier_ties(x: Vector) -> Vector:
    """For each value, how many before it are equal. That is for long samples: it sorts."""
    order, counts = sorting_order(x), np.empty(len(x), np.int64)
    count = 0
    for i in range(len(x)):
        count = select((i > 0) & (x[order[i]] == x[order[primitive("max", i - 1, 0)]]), count + 1, 0)
        counts[order[i]] = count
    return counts


@unchecked
def tied_pairs_and_triples(earlier: Vector) -> tuple[Number, Number]:
    """The sums of `t * (t - 1)` and `t * (t - 1) * (t - 2)` over the runs, from `earlier_ties`."""
    pairs = triples = np.float64(0)
    for count in earlier:
        pairs, triples = pairs + 2 * count, triples + 3 * np.float64(count) * (count - 1)
    return pairs, triples
