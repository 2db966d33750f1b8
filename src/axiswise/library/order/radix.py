"""A stable radix sort, least significant byte first, for one long fiber. It takes linear time on any input."""

import numpy as np

from axiswise.frontend.primitives import Number, primitive
from axiswise.frontend.registry import unchecked
from axiswise.library.order.keys import least
from axiswise.library.order.network import Columns, load_row, store_row


@unchecked
def sort_by_radix(columns: Columns, sorted_bits: int) -> None:
    """Takes what `sort_by_network` takes. The keys' low `sorted_bits`, and a second column, already ascend."""
    keys = columns[0]
    rows, differing = len(keys) - 1, keys.dtype.type(0)
    for i in range(rows):
        differing |= keys[i] ^ keys[0]
    source, target = columns, tuple([np.empty(rows + 1, column.dtype) for column in columns])
    places, is_away = np.empty(256, np.int64), False
    for shift in range(sorted_bits, 8 * keys.itemsize, 8):
        if _byte(differing, shift) == 0:
            continue
        for digit in range(256):
            places[digit] = 0
        for i in range(rows):
            places[_digit(source[0][i], shift)] += 1
        total = np.int64(0)
        for digit in range(256):
            places[digit], total = total, total + places[digit]
        for i in range(rows):
            row = load_row(source, i)
            digit = _digit(row[0], shift)
            place = places[digit]
            places[digit] = place + 1
            store_row(target, place, row)
        source, target, is_away = target, source, not is_away
    for i in range(rows if is_away else 0):
        store_row(columns, i, load_row(source, i))


def _digit(key: Number, shift: int) -> int:
    return _byte(key ^ least(key.dtype), shift)


def _byte(bits: Number, shift: int) -> int:
    return int(np.uint8(primitive("shr", bits, shift)))
