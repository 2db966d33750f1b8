"""Finds the keys of two neighbouring ranks without sorting, in linear time on any input.

Each pass counts the keys below three thresholds, which settles two more bits of the answer. A pass only
reads, and in order, so it vectorises along one fiber as well as across many.
"""

from axiswise.frontend.primitives import Number, Vector, primitive, select, side_by_side
from axiswise.frontend.registry import unchecked
from axiswise.library.order.keys import greatest, least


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
    rows, low = len(keys), least(keys.dtype)
    before, through = (
        0,
        rows,
    )  # Of the first `rows` keys, those below the answer's interval, and up to its end.
    for shift in range(8 * keys.itemsize - 2, -1, -2):
        step = primitive("shl", keys.dtype.type(1), shift)
        first, second, third = low + step, low + step + step, low + step + step + step
        a = b = c = 0
        for i in range(rows):
            key = keys[i]
            a, b, c = a + int(key < first), b + int(key < second), c + int(key < third)
        low = select(c <= rank, third, select(b <= rank, second, select(a <= rank, first, low)))
        if not side_by_side():
            before = select(c <= rank, c, select(b <= rank, b, select(a <= rank, a, before)))
            through = select(a > rank, a, select(b > rank, b, select(c > rank, c, through)))
            if 16 * (through - before) < rows:
                rows = through = _move_to_front(keys, rows, low, low + (step - 1))
                rank, before = rank - before, 0
    return low


@unchecked
def _move_to_front(keys: Vector, rows: int, low: Number, high: Number) -> int:
    """The keys from `low` to `high`, of which it gives the count."""
    count = 0
    for i in range(rows):
        key = keys[i]
        if (low <= key) & (key <= high):
            keys[i], keys[count] = keys[count], key
            count += 1
    return count
