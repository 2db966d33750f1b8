"""Rounding to decimals. NumPy scales, rounds and scales back; Python rounds the float's exact value."""

import inspect
import operator
import warnings
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, fma, is_constant, map_elements, select, unsupported
from axiswise.frontend.registry import implements, static
from axiswise.library.complex.parts import from_parts
from axiswise.numpy_release import FIX_WARNS, ROUND_COPIES_INTEGERS
from axiswise.types import Kind, is_bfloat16, is_bool, is_complex, is_float, is_integer

_MOST_EXACT_DIGITS = 22  # Floats hold the powers of ten up to this one.
_OVERFLOWING_DIGITS = 309
_MOST_INTEGER_DIGITS = 18


def _multiply_tens(count: int) -> float:
    """As NumPy does, with a rounding in each round once the power is no longer exact."""
    power = 1.0
    for _ in range(min(count, _OVERFLOWING_DIGITS)):
        power *= 10.0
    return power


@static
def _known_power_of_ten(count: int) -> float:
    return _multiply_tens(count)


def _power_of_ten(count: int) -> float:
    return _known_power_of_ten(count) if is_constant(count) else _multiply_tens(count)


@implements(np.round, np.around, np.ndarray.round, kinds=Kind.ARITHMETIC)
def round_array(a: Any, decimals: int = 0) -> Any:
    values, digits = np.asarray(a), operator.index(decimals)
    if is_bool(values.dtype) or is_bfloat16(values.dtype):
        unsupported("`np.round` of bools or bfloat16")
    if is_complex(values.dtype):
        return map_elements(from_parts, round_array(values.real, digits), round_array(values.imag, digits))
    if is_integer(values.dtype) and digits >= 0:
        return values.copy() if ROUND_COPIES_INTEGERS else values
    if is_constant(digits) and digits == 0:
        return np.rint(values)
    scale = _power_of_ten(abs(digits))
    rounded = np.rint(values * scale) / scale if digits >= 0 else np.rint(values / scale) * scale
    return rounded.astype(values.dtype, copy=False)


@implements(np.fix)
def fix(x: Any) -> Any:
    if FIX_WARNS:
        warnings.warn("np.fix is deprecated", DeprecationWarning, 2)
    return np.trunc(x)


@implements(round)
def round_number(number: Number, ndigits: int | None = None) -> Number:
    if not np.isscalar(number) or isinstance(number, np.bool_):
        unsupported("`round` of this value", "use np.round")
    has_fraction = is_float(np.asarray(number).dtype)
    if ndigits is None:
        return int(np.rint(number) if has_fraction else number)
    if isinstance(number, np.generic):
        return np.round(number, ndigits)
    digits = operator.index(ndigits)
    return _round_float(np.float64(number), digits) if has_fraction else _round_int(int(number), digits)


def _round_float(x: Number, digits: int) -> float:
    """Scaling errs only where it lands on a tie, and there its exact error says which way to go."""
    if abs(digits) > _MOST_EXACT_DIGITS:
        unsupported("`round` to more than 22 digits")
    scale = _power_of_ten(abs(digits))
    scaled = x * scale if digits >= 0 else x / scale
    error = fma(x, scale, -scaled) if digits >= 0 else fma(-scaled, scale, x)
    whole = np.rint(scaled)
    whole = select((abs(scaled - whole) == 0.5) & (error != 0), scaled + np.copysign(0.5, error), whole)
    rounded = np.copysign(whole / scale if digits >= 0 else whole * scale, x)
    return float(select(abs(scaled) <= 2.0**53, rounded, x))  # Beyond that, `x` has no such digit.


def _round_int(x: int, digits: int) -> int:
    if digits >= 0:
        return x
    if digits < -_MOST_INTEGER_DIGITS:
        unsupported("`round` of an int to more than 18 digits")
    unit = int(_power_of_ten(-digits))
    quotient, rest = divmod(x, unit)
    return (quotient + (2 * rest + (quotient & 1) > unit)) * unit


_TYPES = (float, int, *(np.dtype(code).type for code in np.typecodes["AllInteger"] + "efd"))


@implements(*filter(None, (inspect.getattr_static(kind, "is_integer", None) for kind in _TYPES)))
def is_whole(x: Number) -> bool:
    return bool(np.isfinite(x) & (np.trunc(x) == x))
