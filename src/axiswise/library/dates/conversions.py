"""Making dates and durations, and converting them between units and to other numbers."""

import re
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import numbers, operators
from axiswise.frontend.dtypes import VARIABLE, constant, known
from axiswise.frontend.float_errors import in_routine, trapped
from axiswise.frontend.primitives import Number, select, unsupported
from axiswise.frontend.registry import STATIC, native, static
from axiswise.frontend.sites import Cause
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import INT, NONE, Scalar, Static, Value, describe, is_none, python_int
from axiswise.library.calendar import DAYS_IN_ERA, civil_from_days, days_from_civil, floored
from axiswise.numpy_release import GENERIC_TIMES_WARN
from axiswise.types import NAT, DType, Kind, is_float, is_integer_or_bool, is_time, is_unitless

STATIC.add(np.datetime_data)
_SECONDS = {"W": 604_800, "D": 86_400, "h": 3600, "m": 60, "s": 1}  # In each unit.
_SECONDS |= {"Y": DAYS_IN_ERA * 86_400 // 400, "M": DAYS_IN_ERA * 86_400 // 4800}
_FRACTIONS = ("s", "ms", "us", "ns", "ps", "fs", "as")
_DAYS, _MONTHS = np.dtype("M8[D]"), np.dtype("M8[M]")
_FAR = 1 << 52  # The calendar's arithmetic does not overflow on this many days or months.
# Not "now" or "today", which change, nor a time zone, which warns.
_CONSTANT_TEXT = re.compile(r"(?i:nat)|-?\d+(-\d\d(-\d\d([T ][\d:.]+)?)?)?")


def _unit(dtype: DType) -> str:
    return np.datetime_data(dtype)[0]


def _seconds(dtype: DType) -> Fraction:
    unit, count = np.datetime_data(dtype)
    return (
        Fraction(count * _SECONDS[unit])
        if unit in _SECONDS
        else Fraction(count, 1000 ** _FRACTIONS.index(unit))
    )


@static
def _ratio(source: DType, target: DType) -> tuple[int, int]:
    """Of the units' lengths. Years and months have their mean length."""
    numerator, denominator = (_seconds(source) / _seconds(target)).as_integer_ratio()
    durations = [np.dtype(it.str.replace("M8", "m8")) for it in (source, target)]
    with suppress(OverflowError):  # For units far apart, NumPy's own ratio overflows.
        if np.array([denominator], durations[0]).astype(durations[1]).view(INT)[0] == numerator:
            return numerator, denominator
    raise Unsupported(f"a conversion from {source} to {target}")


@static
def _follows_calendar(dtype: DType) -> bool:
    return dtype.kind == "M" and _unit(dtype) in ("Y", "M")


def leave_if_overflows(is_wrong: Number) -> None:
    if is_wrong:
        unsupported("a date or a duration that overflows its unit")


def _scaled(ticks: Number, source: Any, target: Any) -> Number:
    numerator, denominator = _ratio(source, target)
    if numerator > 1 or denominator > 1:
        most = (-1 - NAT) // numerator
        leave_if_overflows((ticks > most) | (ticks < (denominator + NAT) // numerator + 1))
    return floored(ticks * numerator, denominator)


def _in_unit(ticks: Number, source: Any, target: Any) -> Number:
    """Rounds down. NaT stays NaT."""
    is_nat = ticks == NAT
    ticks = select(is_nat, 0, ticks)
    if _follows_calendar(source) == _follows_calendar(target):
        return select(is_nat, NAT, _scaled(ticks, source, target))
    ticks = _scaled(ticks, source, _MONTHS if _follows_calendar(source) else _DAYS)
    leave_if_overflows(abs(ticks) > _FAR)
    if _follows_calendar(source):
        years = floored(ticks, 12)
        ticks = _scaled(days_from_civil(1970 + years, ticks - 12 * years + 1, 1), _DAYS, target)
    else:
        year, month, _ = civil_from_days(ticks)
        ticks = _scaled(12 * (year - 1970) + month - 1, _MONTHS, target)
    return select(is_nat, NAT, ticks)


def truncated(number: Number) -> Number:
    """A float as ticks. NaN is NaT, and what C makes of other floats out of range depends on the machine."""
    leave_if_overflows(abs(number) >= 2.0**63)
    return select(number != number, NAT, np.int64(select(number != number, 0, number)))


@native("cast of time", kinds=Kind.ORDERED)
def cast(t: Tracer, value: Scalar, target: Static) -> Value:
    """As `astype`. Any change of kind keeps the ticks."""
    source, dtype = value.dtype, target.object
    ticks = Scalar(value.value, INT) if is_time(source) else value
    if not is_time(dtype):
        return numbers.cast_to(t, ticks, dtype)
    if is_unitless(dtype) and (is_time(source) or dtype.kind == "M"):
        raise Unsupported(f"a conversion to {dtype} with no unit", "name the unit")
    if is_float(source):
        if source.itemsize < 4 or trapped(t):
            raise Unsupported(f"this conversion from {source} to {dtype}")
        ticks = numbers.scalar(t, t.invoke(truncated, numbers.cast_to(t, value, source)))
    elif source.kind == dtype.kind and not is_unitless(source):
        with in_routine(t):
            ticks = numbers.scalar(t, t.invoke(_in_unit, ticks, Static(source), target))
    elif source.kind == "M" and is_unitless(source):
        t.exit_if(t.op("ne", value.value, NAT), Cause.UNSUPPORTED, "a date with no unit")
    return Scalar(numbers.cast_to(t, ticks, INT).value, dtype)


@native("element of time", kinds=Kind.ORDERED)
def element(t: Tracer, value: Value, target: Static) -> Value:
    """As `np.asarray(value, dtype)`, or an assignment to an element. These take less than `astype` does."""
    dtype = target.object
    if is_none(value) or _is_constant_text(value):
        made = operators.evaluate(t, lambda: np.array(known(value), dtype)[()], ())
        return numbers.cast_to(t, numbers.scalar(t, made), dtype)
    number = numbers.scalar(t, value)
    if number.python and not np.can_cast(number.dtype, INT):
        t.fail()
    if is_time(number.dtype) and not (t.in_library or np.can_cast(number.dtype, dtype, "same_kind")):
        raise Unsupported(f"{number.dtype} in place of {dtype}", "use astype")
    return numbers.cast_to(t, number, dtype)


def _is_constant_text(value: Value) -> bool:
    return isinstance(text := known(value), str) and bool(_CONSTANT_TEXT.fullmatch(text))


def _construct(t: Tracer, kind: type, value: Value, unit: Value) -> Value:
    number, units = value if isinstance(value, Scalar) else None, known(t.captures.pin(unit))
    is_integer = number and is_integer_or_bool(number.dtype) and (number.python or kind is np.timedelta64)
    is_alike = number and number.dtype.type is kind
    if units is VARIABLE or not (is_integer or is_alike or is_none(value) or _is_constant_text(value)):
        raise Unsupported(f"`np.{kind.__name__}` of {describe(value)} such as this")
    if units is None and number and is_alike:
        return Scalar(number.value, number.dtype)
    is_nat = is_none(value) or str(known(value)).lower() == "nat"
    if units is None and (is_nat or (number and kind is np.timedelta64)):
        if GENERIC_TIMES_WARN:
            t.warn()
        return Scalar(numbers.assign(t, constant(NAT) if is_nat else value, INT).value, np.dtype(kind))
    if number is None:
        return operators.evaluate(t, kind, [known(value), *filter(None, [units])])
    model = numbers.scalar(t, operators.evaluate(t, kind, [0, *filter(None, [units])]))
    return element(t, numbers.assign(t, value, INT) if is_integer else value, Static(model.dtype))


@native(np.datetime64, kinds=Kind.ORDERED)
def datetime64(t: Tracer, value: Value = NONE, unit: Value = NONE, /) -> Value:
    return _construct(t, np.datetime64, value, unit)


@native(np.timedelta64, kinds=Kind.ORDERED)
def timedelta64(t: Tracer, value: Value, unit: Value = NONE, /) -> Value:
    return _construct(t, np.timedelta64, value, unit)


@native("item of time", kinds=Kind.ORDERED)
def item(t: Tracer, value: Scalar) -> Value:
    """An int, in the units that Python's `datetime` module cannot hold."""
    unit = _unit(value.dtype)
    if unit not in _FRACTIONS[3:] and not (value.dtype.kind == "m" and unit in ("Y", "M", "generic")):
        raise Unsupported(f"Python's own object for a {value.dtype}", "compute on NumPy's, as in a fiber")
    t.exit_if(t.op("eq", value.value, NAT), Cause.UNSUPPORTED, "None in place of NaT")
    return python_int(value.value)
