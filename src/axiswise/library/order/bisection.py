"""Finds the keys of two neighbouring ranks without sorting, in linear time on any input.

Each pass counts the keys below three thresholds, which settles two more bits of the answer. A pass only
reads, and in order, so it vectorises along one fiber as well as across many.
"""

from axiswise.frontend.primitives import Number, Vector, gang_max, primitive, select, side_by_side
from axiswise.frontend.registry import unchecked
from axiswise.library.order.keys import greatest, least

# Later passes read only the candidates once those are this much fewer than the rows. Moving one is a scatter.
_THINNING_IN_LANES = 64
_THINNING_ALONE = 16


@unchecked
def keys_at_rank(keys: Vector, rank: int) -> tuple[Number, Number]:
    """What sorting the padded `keys` would put at `rank`, and after it. Their order may change."""
    found = _key_at_rank(keys, rank)
    reached, following = 0, greatest(keys.dtype)
    for i in range(len(keys)):
        reached += int(keys[i] <= found)
        following = primitive("min", following, select(keys[i] > found, keys[i], greatest(keys.dtype)))
    return found, select(reached > rank + 1, found, following)


@unchecked
def _key_at_rank(keys: Vector, rank: int) -> Number:
    """The answer is among the first `rows` keys, and within four steps of `low`."""
    rows, low = len(keys), least(keys.dtype)
    before, through = 0, rows  # How many of those keys are below that interval, and how many not above it.
    for shift in range(8 * keys.itemsize - 2, -1, -2):
        step = primitive("shl", keys.dtype.type(1), shift)
        first, second, third = low + step, low + step + step, low + step + step + step
        a = b = c = 0
        for i in range(rows):
            key = keys[i]
            a, b, c = a + int(key < first), b + int(key < second), c + int(key < third)
        low = select(c <= rank, third, select(b <= rank, second, select(a <= rank, first, low)))
        before = select(c <= rank, c, select(b <= rank, b, select(a <= rank, a, before)))
        through = select(a > rank, a, select(b > rank, b, select(c > rank, c, through)))
        candidates = through - before
        kept = gang_max(candidates)
        if kept * (_THINNING_IN_LANES if side_by_side() else _THINNING_ALONE) < rows:
            _move_to_front(keys, rows, low, low + (step - 1))
            rows, rank, before = kept, rank - before, 0
            for i in range(rows):  # A lane with fewer candidates keeps some other keys too.
                before += int(keys[i] < low)
            rank, through = rank + before, before + candidates
    return low


@unchecked
def _move_to_front(keys: Vector, rows: int, low: Number, high: Number) -> None:
    """It compares once, by wrapping: LLVM would branch on each of two bounds, and mispredict the first."""
    count, offset = 0, least(keys.dtype) - low
    for i in range(rows):
        key = keys[i]
        if key + offset <= high + offset:
            keys[i], keys[count] = keys[count], key
            count += 1
