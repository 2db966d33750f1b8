"""A stable radix sort, least significant digit first, for one long fiber. It takes linear time on any input.

The top bits alone nearly always leave only neighbours out of order. So those are tried first, with an
insertion sort to finish, which gives up once it has cost about as much as the remaining digits would.
"""

import numpy as np

from axiswise.frontend.primitives import Number, Vector, primitive, select
from axiswise.frontend.registry import unchecked
from axiswise.library.order.keys import bit_length, least, power_of_two
from axiswise.library.order.network import Columns, load_row, store_row

_ROWS_FOR_WIDE_DIGITS = 1 << 12  # With fewer, clearing and summing the counters is most of a pass.
_SPARE_BITS = 12  # Beyond those that number the rows: a double's sign and exponent tell few values apart.
_MOVES_PER_ROW = 4


@unchecked
def sort_by_radix(columns: Columns, sorted_bits: int) -> None:
    """Takes what `sort_by_network` takes. Between keys that differ only in their low `sorted_bits`, and
    between equal ones, the order is already right.
    """
    keys = columns[0]
    rows, differing = len(keys) - 1, keys.dtype.type(0)
    for i in range(rows):
        differing |= keys[i] ^ keys[0]
    width = select(rows < _ROWS_FOR_WIDE_DIGITS, 8, 11)
    top = primitive("min", bit_length(differing), 8 * keys.itemsize)
    bottom = top - (bit_length(rows) + _SPARE_BITS + width - 1) // width * width
    spares = tuple([np.empty(rows + 1, column.dtype) for column in columns])
    for attempt in range(2):
        is_final = (attempt == 1) | (bottom <= sorted_bits + width)
        _sort_by_bits(columns, spares, select(is_final, sorted_bits, bottom), top, width, differing)
        if is_final or _finish_by_insertion(columns):
            return


@unchecked
def _sort_by_bits(
    columns: Columns, spares: Columns, bottom: int, top: int, width: int, differing: Number
) -> None:
    rows, digits = len(columns[0]) - 1, power_of_two(width)
    source, target, is_away = columns, spares, False
    places = np.empty(digits, np.int64)
    for shift in range(bottom, top, width):
        if _digit(differing ^ least(differing.dtype), shift, digits) == 0:
            continue
        _find_places(places, source[0], shift)
        for i in range(rows):
            row = load_row(source, i)
            digit = _digit(row[0], shift, digits)
            place = places[digit]
            places[digit] = place + 1
            store_row(target, place, row)
        source, target, is_away = target, source, not is_away
    for i in range(rows if is_away else 0):
        store_row(columns, i, load_row(spares, i))


@unchecked
def _find_places(places: Vector, keys: Vector, shift: int) -> None:
    """Where the first key with each digit goes."""
    for digit in range(len(places)):
        places[digit] = 0
    for i in range(len(keys) - 1):
        places[_digit(keys[i], shift, len(places))] += 1
    total = np.int64(0)
    for digit in range(len(places)):
        places[digit], total = total, total + places[digit]


@unchecked
def _digit(key: Number, shift: int, digits: int) -> int:
    above_least = np.uint64(key) - np.uint64(least(key.dtype))
    return int(np.int64(primitive("shr", above_least, np.uint64(shift)))) & (digits - 1)


@unchecked
def _finish_by_insertion(columns: Columns) -> bool:
    """Whether it got to the end. Equal keys keep their order either way."""
    keys = columns[0]
    moves_left = _MOVES_PER_ROW * len(keys)
    for i in range(1, len(keys) - 1):
        row, place = load_row(columns, i), i
        while place > 0 and row[0] < keys[place - 1]:
            store_row(columns, place, load_row(columns, place - 1))
            place -= 1
        store_row(columns, place, row)
        moves_left -= i - place
        if moves_left < 0:
            return False
    return True
