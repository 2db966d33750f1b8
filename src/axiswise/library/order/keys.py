"""Integer keys that order as NumPy sorts: NaN last. Comparing two is one instruction, with no special case.

A float's key has its width, and gives back its bits. So -0.0 comes before 0.0, although they are equal.
"""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, gang_max, primitive, tabulate
from axiswise.frontend.registry import static, unchecked
from axiswise.library.extremes import flip_negatives
from axiswise.types import is_bool, is_float, is_integer_or_bool, is_time


@static
def key_type(dtype: Any) -> Any:
    if is_float(dtype) or is_time(dtype):
        return np.dtype(f"i{dtype.itemsize}")
    return np.dtype(np.uint8) if is_bool(dtype) else dtype


@static
def least(dtype: Any) -> Number:
    return dtype.type(np.iinfo(dtype).min)


@static
def greatest(dtype: Any) -> Number:
    return dtype.type(np.iinfo(dtype).max)


@static
def _count_of_negative_nans(dtype: Any) -> Number:
    return ~np.array(-np.inf, dtype).view(key_type(dtype))[()]


@unchecked
def bit_length(bits: Number) -> int:
    """As `int.bit_length`, but 64 for a negative number."""
    return 64 - int(primitive("leading_zeros", np.int64(bits)))


def power_of_two(exponent: int) -> Number:
    """`1 << exponent`, without Python's checks."""
    return primitive("shl", 1, exponent)


def to_key(value: Number) -> Number:
    if is_time(value.dtype):
        return np.int64(value) - 1  # NaT is the least int64, and wraps round to the greatest.
    if is_integer_or_bool(value.dtype):
        return key_type(value.dtype).type(value)
    # NaNs with the sign bit lie below -inf, until this subtraction wraps them round to the top.
    return flip_negatives(value.view(key_type(value.dtype))) - _count_of_negative_nans(value.dtype)


def from_key(key: Number, dtype: Any) -> Number:
    if is_time(dtype):
        return dtype.type(key + 1)
    if is_integer_or_bool(dtype):
        return dtype.type(key)
    return flip_negatives(key + _count_of_negative_nans(dtype)).view(dtype)


def to_tying_key(value: Number) -> Number:
    """The same for both zeros, and for all NaNs."""
    if not is_float(value.dtype):
        return to_key(value)
    key, zero = to_key(value), to_key(value.dtype.type(0))
    return greatest(key.dtype) if value != value else zero if value == 0 else key


@unchecked
def padded(count: int, dtype: Any) -> Vector:
    """Room for `count` keys. The greatest key follows, up to the longest lane's count and one more."""
    rows = gang_max(count)
    keys = np.empty(rows + 1, dtype)
    for i in range(rows - gang_max(rows - count), rows + 1):
        keys[i] = greatest(dtype)
    return keys


def leading(array: Vector, count: int) -> Vector:
    """`array[:count]` for a count that is in range, with a length that the compiler knows to be `count`."""
    return tabulate(count, lambda i: element(array, i))


@unchecked
def element(array: Vector, i: int) -> Number:
    return array[i]


@unchecked
def keys_of(x: Vector) -> tuple[Vector, int]:
    """The padded keys, and how many stand for NaN."""
    keys, nans = padded(len(x), key_type(x.dtype)), 0
    for i in range(len(x)):
        value = x[i]
        keys[i] = to_key(value)
        nans += int(value != value)
    return keys, nans
