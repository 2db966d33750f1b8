"""The types of IR values. 16-bit floats are not among them: they are stored as U16.

A complex number is only ever moved, taken apart or put together.
"""

from enum import Enum
from typing import Any

import numpy as np


class Type(Enum):
    BOOL = ("b", 8)
    I8 = ("i", 8)
    I16 = ("i", 16)
    I32 = ("i", 32)
    I64 = ("i", 64)
    U8 = ("u", 8)
    U16 = ("u", 16)
    U32 = ("u", 32)
    U64 = ("u", 64)
    F32 = ("f", 32)
    F64 = ("f", 64)
    C64 = ("c", 64)
    C128 = ("c", 128)
    PTR = ("p", 64)

    def __init__(self, kind: str, bits: int) -> None:
        self.kind = kind
        self.bits = bits
        self.size = bits // 8
        self.dtype: np.dtype[Any] = np.dtype(np.uintp if kind == "p" else f"{kind}{self.size}")
        self.is_integer = kind in "iu"
        self.is_float = kind == "f"
        self.is_complex = kind == "c"
        self.is_inexact = kind in "fc"
        self.low = -(1 << bits - 1) if kind == "i" else 0
        self.high = 1 if kind == "b" else self.low + (1 << bits) - 1

    __hash__ = object.__hash__  # Enum's own is written in Python, and types key every table.

    @property
    def part(self) -> "Type":
        """That of a complex number's parts. Any other type is its own."""
        return (F32 if self.bits == 64 else F64) if self.is_complex else self

    def wrap(self, number: int) -> int:
        return (number - self.low) % (1 << self.bits) + self.low

    def holds(self, other: "Type") -> bool:
        """Whether this integer type has every value of the integer or bool type `other`."""
        return self.is_integer and other.kind in "biu" and self.low <= other.low and other.high <= self.high


BOOL, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64, C64, C128, PTR = Type
