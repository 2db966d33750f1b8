"""Reads the values of a fiber by rank, for the median and the quantiles."""

from typing import Any

from axiswise.frontend.primitives import Number, Vector, primitive, side_by_side
from axiswise.frontend.registry import unchecked
from axiswise.library.order.bisection import keys_at_rank
from axiswise.library.order.keys import from_key, keys_of
from axiswise.library.order.network import sort_by_network
from axiswise.library.order.sorting import sort_keys

Ranking = tuple[Vector, bool, Any]  # Padded keys, whether they are sorted, and the values' dtype.

# A network takes about log2(n)**2 / 2 operations a key, and a bisection about two for each bit.
_SORTED_ROWS_IN_LANES = 64  # Times the square of a key's bytes.
_SORTED_ROWS_ALONE = 64
_MOST_BISECTIONS_ALONE = 4


@unchecked
def ranking_of(x: Vector, queries: int | None) -> tuple[Ranking, int]:
    """Prepares for that many calls of `values_at_rank`, or for one if None. Also gives the count of NaNs."""
    keys, nans = keys_of(x)
    is_short = len(keys) <= (
        _SORTED_ROWS_IN_LANES * keys.itemsize**2 if side_by_side() else _SORTED_ROWS_ALONE
    )
    if queries is None:
        is_sorted = is_short
        if is_sorted:
            sort_by_network((keys,))
    else:
        is_sorted = is_short or side_by_side() or queries > _MOST_BISECTIONS_ALONE
        if is_sorted:
            sort_keys((keys,))
    return (keys, is_sorted, x.dtype), nans


@unchecked
def values_at_rank(ranking: Ranking, rank: int) -> tuple[Number, Number]:
    """The values that a sort puts at `rank` and after it. Beyond the fiber there is some value."""
    keys, is_sorted, dtype = ranking
    spare = len(keys) - 1
    rank = primitive("min", primitive("max", rank, 0), spare)
    if is_sorted:
        key, following = keys[rank], keys[primitive("min", rank + 1, spare)]
    else:
        key, following = keys_at_rank(keys, rank)
    return from_key(key, dtype), from_key(following, dtype)
