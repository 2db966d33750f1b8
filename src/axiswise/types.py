"""The kinds of number, and which dtypes a kernel can hold.

Ask what a dtype is, never what it is not: a dtype that is no float need not be an integer.
"""

from collections.abc import Iterable
from enum import Flag, auto
from functools import cache, reduce
from typing import Any

import numpy as np

DType = np.dtype[Any]
Array = np.ndarray[tuple[Any, ...], DType]  # Or a `DeviceArray`, which has the same views.
Shape = tuple[int, ...]
OBJECT = np.dtype(object)
WEAK_TYPES = (int, float, complex)  # Python's numbers that take the dtype of NumPy's beside them.


class Kind(Flag):
    """A kind of number, or a set of them."""

    BOOL = auto()
    SIGNED = auto()
    UNSIGNED = auto()
    FLOAT = auto()
    COMPLEX = auto()
    DATETIME = auto()
    TIMEDELTA = auto()
    OTHER = auto()  # Strings, records and objects.
    INTEGER = SIGNED | UNSIGNED
    REAL = BOOL | INTEGER | FLOAT
    ARITHMETIC = REAL | COMPLEX
    TIME = DATETIME | TIMEDELTA
    ORDERED = REAL | TIME
    NUMBER = REAL | COMPLEX | TIME  # For what only moves values.


STORABLE = Kind.NUMBER
NAT = -(1 << 63)  # As the int64 that holds a date or a duration.
_BY_LETTER = dict(zip("biufcMm", Kind, strict=False))


@cache
def kind_of(dtype: DType) -> Kind:
    return Kind.FLOAT if is_bfloat16(dtype) else _BY_LETTER.get(dtype.kind, Kind.OTHER)


@cache
def is_supported(dtype: DType) -> bool:
    """Whether a kernel can hold it, in either byte order."""
    return kind_of(dtype) in STORABLE and (2 if is_float(dtype) else 1) <= real_dtype(dtype).itemsize <= 8


def is_bool(dtype: DType) -> bool:
    return dtype.kind == "b"


def is_signed(dtype: DType) -> bool:
    return dtype.kind == "i"


def is_unsigned(dtype: DType) -> bool:
    return dtype.kind == "u"


def is_integer(dtype: DType) -> bool:
    return dtype.kind in "iu"


def is_integer_or_bool(dtype: DType) -> bool:
    return dtype.kind in "biu"


def is_float(dtype: DType) -> bool:
    return dtype.kind == "f" or is_bfloat16(dtype)


def is_complex(dtype: DType) -> bool:
    return dtype.kind == "c"


def is_inexact(dtype: DType) -> bool:
    return is_float(dtype) or is_complex(dtype)


def is_numpy_inexact(dtype: DType) -> bool:
    """Whether NumPy's own functions look for NaN in it."""
    return dtype.kind in "fc"


def real_dtype(dtype: DType) -> DType:
    """That of a complex number's parts. Any other dtype is its own."""
    return np.dtype(dtype.char.lower()) if is_complex(dtype) else dtype


def complex_dtype(part: DType) -> DType:
    return np.promote_types(part, np.complex64)


def is_numpy_float(dtype: DType) -> bool:
    """Whether NumPy's own functions take it for a float, which they do not bfloat16."""
    return dtype.kind == "f"


def is_time(dtype: DType) -> bool:
    """Whether it is a datetime64 or a timedelta64."""
    return dtype.kind in "Mm"


def is_unitless(dtype: DType) -> bool:
    """Whether it is a time of NumPy's generic unit. A cast to that keeps the unit that there is."""
    return is_time(dtype) and np.datetime_data(dtype)[0] == "generic"


@cache
def is_bfloat16(dtype: DType) -> bool:
    return dtype.name == "bfloat16"


def is_half(dtype: DType) -> bool:
    """Whether it is float16 or bfloat16."""
    return dtype.itemsize == 2 and is_float(dtype)


def native(dtype: DType) -> DType:
    """The same type in this machine's byte order."""
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def promoted(types: Iterable[DType | type]) -> DType:
    """NumPy's promotion, in which a Python type stands for weak numbers.

    Where that would fail, or make text of numbers, it is object.
    """
    ordered = sorted(types, key=lambda it: isinstance(it, type))
    first = np.dtype(ordered[0]) if ordered else np.dtype(float)
    return native(reduce(_both, ordered[1:], first))


def _both(dtype: DType, other: DType | type) -> DType:
    if (dtype.kind in "SUT") != (isinstance(other, np.dtype) and other.kind in "SUT"):
        return OBJECT
    try:
        return np.result_type(dtype, other() if isinstance(other, type) else other)
    except TypeError:  # bfloat16 meets some types only in a ufunc.
        are_numbers = all(is_supported(it) and not is_time(it) for it in (dtype, np.dtype(other)))
        return np.add.resolve_dtypes((dtype, np.dtype(other), None))[2] if are_numbers else OBJECT
