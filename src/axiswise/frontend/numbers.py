"""Conversions between scalar types, under each of the rules that Python and NumPy have for them."""

from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import complex_parts
from axiswise.frontend.dtypes import constant, known, python_type, register_type
from axiswise.frontend.float_errors import check_cast, check_float16, in_routine
from axiswise.frontend.sites import Cause
from axiswise.frontend.values import (
    BOOL,
    FLOAT,
    INT,
    Choice,
    Scalar,
    Static,
    Value,
    describe,
    is_none,
    options_of,
    python_int,
)
from axiswise.frontend.weak_numbers import sole_host
from axiswise.ir import nodes as ir
from axiswise.ir.types import F32, F64, I64, U64, Type
from axiswise.types import (
    DType,
    is_bfloat16,
    is_bool,
    is_complex,
    is_float,
    is_half,
    is_integer,
    is_signed,
    is_time,
    is_unsigned,
    real_dtype,
)

if TYPE_CHECKING:
    from axiswise.frontend.tracer import Tracer

SINGLE, HALF_BITS = np.dtype(np.float32), np.dtype(np.uint16)


def is_huge(value: Value) -> bool:
    """Whether it is a Python int beyond 64 bits."""
    return isinstance(value, Static) and type(value.object) is int


def scalar(t: "Tracer", value: Value) -> Scalar:
    if isinstance(value := t.unboxed(value), Scalar):
        return value
    if is_none(value):
        t.fail()
    raise Unsupported(f"{describe(value)} in place of a number")


def cast_to(t: "Tracer", value: Scalar, dtype: DType) -> Scalar:
    """As `astype`: integers wrap."""
    if value.dtype == dtype:
        return Scalar(value.value, dtype)
    if is_time(value.dtype) or is_time(dtype):
        return scalar(t, t.invoke("cast of time", value, Static(dtype)))
    if is_complex(value.dtype) or is_complex(dtype):
        return _cast_by_parts(t, value, dtype)
    t.require_kinds("a conversion", (value, Scalar(value.value, dtype)))
    if is_bool(dtype):
        return Scalar(t.op("ne", value.value, 0), BOOL)
    check_cast(t, value, dtype)
    if is_half(dtype):
        if isinstance(value.value, ir.Const):
            with np.errstate(all="ignore"):
                return cast(Scalar, constant(np.array(known(value)).astype(dtype)[()]))
        if is_bfloat16(dtype) and value.value.type in (I64, U64):
            value = _convert(t, "fit in float64", Scalar(value.value, value.dtype))
        source = SINGLE if value.value.type is F32 or value.value.type.bits <= 16 else FLOAT
        return Scalar(_convert(t, f"round to {dtype.name}", cast_to(t, value, source)).value, dtype)
    bits = value.value
    if value.python and bits.type.is_integer and is_float(dtype):
        bits = t.emit("cast", F64, bits)  # NumPy takes a Python int by way of a double.
    return Scalar(t.emit("cast", register_type(dtype), bits), dtype)


def _cast_by_parts(t: "Tracer", value: Scalar, dtype: DType) -> Scalar:
    real, imag = complex_parts.parts(t, value) if is_complex(value.dtype) else (value, Scalar(ir.ZERO, INT))
    if is_complex(dtype):
        part = real_dtype(dtype)
        return complex_parts.joined(t, cast_to(t, real, part), cast_to(t, imag, part), dtype)
    if is_bool(dtype):
        return Scalar(t.op("or", t.op("ne", real.value, 0), t.op("ne", imag.value, 0)), BOOL)
    return cast_to(t, _without_imaginary_part(t, value), dtype)


def _without_imaginary_part(t: "Tracer", value: Scalar) -> Scalar:
    """Python refuses to drop it, and NumPy warns."""
    if not is_complex(value.dtype):
        return value
    if value.python:
        t.fail()
    if value.zero_dimensional:
        raise Unsupported("a complex 0-d array in place of a real number")
    t.warn()
    return complex_parts.part(t, value, "real")


def _convert(t: "Tracer", routine: str, value: Scalar) -> Scalar:
    with in_routine(t):
        return scalar(t, t.invoke(routine, value))


def encode(t: "Tracer", value: Scalar) -> ir.Value:
    """The value as memory holds it."""
    if is_half(value.dtype):
        return _convert(t, f"encode {value.dtype.name}", Scalar(value.value, SINGLE)).value
    return t.emit("cast", Type.U8, value.value) if is_bool(value.dtype) else value.value


def decode(t: "Tracer", stored: ir.Value, dtype: DType) -> Scalar:
    if dtype == np.float16:
        check_float16(t, stored)
    if is_half(dtype):
        return Scalar(_convert(t, f"decode {dtype.name}", Scalar(stored, HALF_BITS)).value, dtype)
    return Scalar(t.op("ne", stored, 0) if is_bool(dtype) else stored, dtype)


def outside(t: "Tracer", value: ir.Value, target: Type) -> ir.Value:
    """Whether an integer is beyond the range of the integer type `target`."""
    low = t.op("lt", value, target.low) if value.type.low < target.low else ir.FALSE
    return t.op("or", low, t.op("gt", value, target.high) if value.type.high > target.high else ir.FALSE)


def exit_if_huge(t: "Tracer", condition: ir.Value) -> None:
    """For where a Python int would pass the 64 bits that a kernel gives it."""
    t.exit_if(condition, Cause.UNSUPPORTED, "an int beyond 64 bits")


def to_int64(t: "Tracer", value: Scalar) -> ir.Value:
    exit_if_huge(t, outside(t, value.value, I64) if value.value.type is U64 else ir.FALSE)
    return t.emit("cast", I64, value.value)


def to_python(t: "Tracer", value: Scalar) -> Scalar:
    """As `item`. A uint64 that is too large for an int64 keeps its type until arithmetic needs one."""
    if is_time(value.dtype):
        return scalar(t, t.invoke("item of time", value))
    dtype = np.dtype(python_type(value.dtype))
    if value.value.type is U64 and t.rarely("large int", outside(t, value.value, I64)) != ir.FALSE:
        dtype = value.dtype
    if is_complex(dtype):
        return replace(cast_to(t, value, dtype), python=True)
    return Scalar(t.emit("cast", register_type(dtype), value.value), dtype, python=True)


def truncate(t: "Tracer", value: Scalar) -> Scalar:
    """As `int`."""
    if is_time(value.dtype):
        return to_python(t, value)
    number = value.value
    number = _without_imaginary_part(t, value).value

    def leave() -> None:
        exit_if_huge(t, t.op("lt", t.op("abs", number), np.inf))
        t.fail()

    if number.type.is_float and not t.unchecked:
        t.when(_float_outside(t, number, I64), leave)
    return to_python(t, value) if number.type is U64 else python_int(t.emit("cast", I64, number))


def _float_outside(t: "Tracer", number: ir.Value, target: Type) -> ir.Value:
    """Whether it is NaN, or its whole part is beyond the 64-bit type `target`."""
    above = t.op("gt", number, -1) if target is U64 else t.op("ge", number, target.low)
    return t.op("not", t.op("and", above, t.op("lt", number, target.high + 1)))


def as_index(t: "Tracer", value: Value) -> ir.Value:
    """As `operator.index`."""
    if isinstance(value, Choice):
        return scalar(t, t.dispatch([value], lambda option: Scalar(as_index(t, option), INT))).value
    number = scalar(t, value)
    t.require_kinds("an index", (number,))
    if not (is_integer(number.dtype) or (is_bool(number.dtype) and number.python)):
        t.fail()
    return to_int64(t, number)


def adopt(t: "Tracer", value: Value, dtype: DType) -> Scalar:
    """As an operand of a ufunc's loop, or `np.int8(value)`: a Python number must fit an integer type."""
    if is_time(dtype):
        return scalar(t, t.invoke("element of time", value, Static(dtype)))
    if is_none(value) and not is_integer(dtype):
        value = constant(
            False if is_bool(dtype) else complex(np.nan, np.nan) if is_complex(dtype) else np.nan
        )
    if is_huge(value):
        if is_integer(dtype):
            t.fail()
        try:
            value = constant(bool(known(value)) if is_bool(dtype) else float(known(value)))
        except OverflowError:
            t.fail()
    number = scalar(t, value)
    return assign(t, number, dtype) if number.python else cast_to(t, number, dtype)


def assign(t: "Tracer", value: Value, dtype: DType) -> Scalar:
    """As `array[i] = value`, where NumPy checks its own scalars too if the array is signed."""
    if (host := sole_host(value)) and (host.dtype == dtype or (is_float(host.dtype) and is_float(dtype))):
        value = host
    if isinstance(value, Choice):
        return scalar(t, t.dispatch([value], lambda option: assign(t, option, dtype)))
    if is_huge(value) or is_none(value) or is_time(dtype):
        return adopt(t, value, dtype)
    number = scalar(t, value)
    if is_time(number.dtype):
        raise Unsupported(f"{number.dtype} in place of {dtype}", "use astype")
    number = _without_imaginary_part(t, number) if is_integer(dtype) else number
    if (is_signed(dtype) or (is_unsigned(dtype) and number.python)) and not t.unchecked:
        target = register_type(dtype)
        if is_float(number.dtype):
            t.fail_if(_float_outside(t, number.value, wide := U64 if target is U64 else I64))
            number = Scalar(t.emit("cast", wide, number.value), wide.dtype)
        t.fail_if(outside(t, number.value, target))
    return cast_to(t, number, dtype)


def possibilities(t: "Tracer", value: Value) -> list[Scalar]:
    """The numbers that `value` may be."""
    if any(map(is_none, options_of(value))):
        raise Unsupported("a value that may be None in place of a number")
    return [scalar(t, option) for option in options_of(value)]
