"""A complex number and its two parts. All arithmetic on them is in `library.complex`."""

from typing import TYPE_CHECKING

from axiswise.frontend.dtypes import register_type
from axiswise.frontend.values import Scalar
from axiswise.types import DType, real_dtype

if TYPE_CHECKING:
    from axiswise.frontend.builder import Builder


def part(t: "Builder", number: Scalar, name: str) -> Scalar:
    """`name` is "real" or "imag"."""
    return Scalar(t.emit(name, number.value.type.part, number.value), real_dtype(number.dtype), number.python)


def parts(t: "Builder", number: Scalar) -> tuple[Scalar, Scalar]:
    return part(t, number, "real"), part(t, number, "imag")


def joined(t: "Builder", real: Scalar, imag: Scalar, dtype: DType) -> Scalar:
    """The parts already have the type of those of `dtype`."""
    return Scalar(t.emit("complex", register_type(dtype), real.value, imag.value), dtype)
