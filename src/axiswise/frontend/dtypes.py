"""How NumPy's dtypes map onto the IR's types, and how constants become values."""

from functools import cache
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend.values import (
    BOOL,
    COMPLEX,
    FLOAT,
    INT,
    UINT,
    UNBOUND,
    Scalar,
    Slice,
    Static,
    Tuple,
    Value,
)
from axiswise.ir import nodes as ir
from axiswise.ir.types import C128, F32, I64, PTR, U8, U16, U64, Type
from axiswise.types import (
    DType,
    Kind,
    is_bfloat16,
    is_bool,
    is_complex,
    is_float,
    is_half,
    is_supported,
    is_time,
    kind_of,
    native,
    real_dtype,
)

REGISTER_TYPES = {type.dtype: type for type in Type if type is not PTR}


@cache
def register_type(dtype: DType) -> Type:
    if not is_supported(dtype):
        raise Unsupported(f"values of dtype {dtype}")
    return F32 if is_half(dtype) else I64 if is_time(dtype) else REGISTER_TYPES[native(dtype)]


def storage_type(dtype: DType) -> Type:
    return U8 if is_bool(dtype) else U16 if is_half(dtype) else register_type(dtype)


def constant(thing: Any) -> Value:
    """The value of an object that cannot change."""
    kind = type(thing)
    if kind is int and I64.low <= thing <= I64.high:
        return Scalar(ir.Const(I64, thing), INT, python=True)
    if kind is bool or kind is float or (kind is int and 0 < thing <= U64.high):
        dtype = BOOL if kind is bool else FLOAT if kind is float else UINT
        return Scalar(ir.Const(register_type(dtype), thing), dtype, python=True)
    if kind is complex:
        return Scalar(ir.Const(C128, thing), COMPLEX, python=True)
    if isinstance(thing, np.generic) and is_supported(thing.dtype):
        number = thing.view(INT) if is_time(thing.dtype) else thing
        return Scalar(ir.Const(register_type(thing.dtype), number.item()), thing.dtype)
    if kind is tuple:
        return Tuple(tuple(map(constant, thing)))
    if kind is slice:
        return Slice(constant(thing.start), constant(thing.stop), constant(thing.step))
    return UNBOUND if thing is UNBOUND.object else Static(thing)


VARIABLE = object()


def known(value: Value) -> Any:
    """The Python object that `value` is, or `VARIABLE` if that is not known at compile time."""
    if isinstance(value, Static):
        return value.object
    if isinstance(value, Scalar) and isinstance(value.value, ir.Const):
        return as_object(value, value.value.value)
    if isinstance(value, Tuple):
        items = tuple(map(known, value.items))
        return VARIABLE if any(item is VARIABLE for item in items) else items
    return VARIABLE


def as_object(like: Scalar, number: Any) -> Any:
    if is_time(like.dtype):
        return np.int64(number).view(like.dtype)
    return python_type(like.dtype)(number) if like.python else like.dtype.type(number)


@cache
def python_type(dtype: DType) -> type:
    """The class of `item()`."""
    if kind_of(dtype) not in Kind.ARITHMETIC:
        raise Unsupported(f"a Python number made from {dtype}")
    return bool if is_bool(dtype) else float if is_float(dtype) else complex if is_complex(dtype) else int


@cache
def float_limits(dtype: DType) -> tuple[float, float]:
    """The smallest normal number and the largest finite one."""
    if is_bfloat16(dtype):
        return 2.0**-126, (2 - 2.0**-7) * 2.0**127
    return float(np.finfo(dtype).tiny), float(np.finfo(dtype).max)


def holds(dtype: DType, number: Any) -> bool:
    """Whether a Python scalar can take `dtype` without wrapping, overflowing or underflowing."""
    if is_complex(dtype):
        return holds(real_dtype(dtype), number.real) and holds(real_dtype(dtype), number.imag)
    if isinstance(number, complex) or is_time(dtype):
        return False
    if is_float(dtype):
        tiny, largest = float_limits(dtype)
        return dtype == FLOAT or not (0 < abs(number) < tiny or largest < abs(number) < float("inf"))
    type = register_type(dtype)
    return isinstance(number, bool if is_bool(dtype) else int) and type.low <= number <= type.high
