"""NumPy's ufuncs on dates and durations. NumPy picks the loop, and so the unit that operands are cast to."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import arrays, lists, numbers, ufuncs
from axiswise.frontend.float_errors import in_routine, trapped
from axiswise.frontend.primitives import Number, primitive, select
from axiswise.frontend.registry import elementwise, native
from axiswise.frontend.sites import Cause
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Array, Scalar, Static, Tuple, Value
from axiswise.library.dates.conversions import leave_if_overflows, truncated
from axiswise.numpy_release import GENERIC_TIMES_WARN, SIGN_OF_TIME_IS_FLOAT, TIME_OVERFLOW_RAISES
from axiswise.types import NAT, Kind, is_float, is_time


@elementwise(np.isnat, kinds=Kind.TIME | Kind.BOOL)
def isnat(x: Number) -> Number:
    """False of any other number, such as the factor of a duration."""
    return np.int64(x) == NAT if is_time(x.dtype) else np.False_


def _exactly(operation: str, overflows: str, a: Number, b: Number) -> Number:
    is_nat, result = isnat(a) | isnat(b), primitive(operation, np.int64(a), np.int64(b))
    if TIME_OVERFLOW_RAISES:
        leave_if_overflows(~is_nat & (primitive(overflows, np.int64(a), np.int64(b)) | (result == NAT)))
    return select(is_nat, NAT, result)


def _add(a: Number, b: Number) -> Number:
    return _exactly("add", "add_overflows", a, b)


def _subtract(a: Number, b: Number) -> Number:
    return _exactly("sub", "sub_overflows", a, b)


def _from_float(is_nat: Number, ticks: Number) -> Number:
    return truncated(select(is_nat | (abs(ticks) == np.inf), np.nan, ticks))


def _multiply(a: Number, b: Number) -> Number:
    if not (is_float(a.dtype) or is_float(b.dtype)):
        return _exactly("mul", "mul_overflows", a, b)
    ticks = select(isnat(a) | isnat(b), np.nan, np.float64(a) * np.float64(b))
    return truncated(ticks) if TIME_OVERFLOW_RAISES else _from_float(np.False_, ticks)


def _divide(a: Number, b: Number) -> Number:
    """A duration over a number rounds toward zero, also with `//`."""
    if is_time(b.dtype):
        return select(isnat(a) | isnat(b), np.nan, np.float64(a) / np.float64(b))
    if is_float(b.dtype):
        return _from_float(isnat(a), np.float64(a) / b)
    return select(isnat(a) | (b == 0), NAT, primitive("quot", np.int64(a), b))


def _divmod(a: Number, b: Number) -> tuple[Number, Number]:
    is_undefined = isnat(a) | isnat(b) | (np.int64(b) == 0)
    quotient, rest = np.divmod(np.int64(a), np.int64(b))
    return select(is_undefined, 0, quotient), select(is_undefined, NAT, rest)


def _floor_divide(a: Number, b: Number) -> Number:
    return _divmod(a, b)[0] if is_time(b.dtype) else _divide(a, b)


def _compare(compare: Callable[[Number, Number], Number], a: Number, b: Number) -> Number:
    return compare(np.int64(a), np.int64(b)) & ~(isnat(a) | isnat(b))


def _with_nat_last(choose: str, a: Number, b: Number) -> Number:
    """NaT is the least of the ticks. Taking 1 off wraps it round to the greatest."""
    return primitive(choose, np.int64(a) - 1, np.int64(b) - 1) + 1


def _sign(x: Number) -> Number:
    sign = np.sign(np.int64(x))
    return select(isnat(x), np.nan, np.float64(sign)) if SIGN_OF_TIME_IS_FLOAT else sign


# Each gives ticks in place of a time. Those of NaT are their own negative, since they wrap.
_ROUTINES: dict[np.ufunc, Callable[..., Any]] = {
    np.add: _add,
    np.subtract: _subtract,
    np.multiply: _multiply,
    np.divide: _divide,
    np.floor_divide: _floor_divide,
    np.remainder: lambda a, b: _divmod(a, b)[1],
    np.divmod: _divmod,
    np.negative: lambda x: -np.int64(x),
    np.positive: lambda x: x,
    np.absolute: lambda x: abs(np.int64(x)),
    np.sign: _sign,
    np.maximum: lambda a, b: _with_nat_last("max", a, b),
    np.minimum: lambda a, b: primitive("min", np.int64(a), np.int64(b)),
    np.fmax: lambda a, b: primitive("max", np.int64(a), np.int64(b)),
    np.fmin: lambda a, b: _with_nat_last("min", a, b),
    np.less: lambda a, b: _compare(operator.lt, a, b),
    np.less_equal: lambda a, b: _compare(operator.le, a, b),
    np.greater: lambda a, b: _compare(operator.gt, a, b),
    np.greater_equal: lambda a, b: _compare(operator.ge, a, b),
    np.equal: lambda a, b: _compare(operator.eq, a, b),
    np.not_equal: lambda a, b: ~_compare(operator.eq, a, b),
    np.isnat: isnat,
    np.isnan: isnat,
    np.isfinite: lambda x: ~isnat(x),
    np.isinf: lambda x: np.False_,
}
_SCALINGS = (np.multiply, np.divide, np.floor_divide, np.remainder, np.divmod)  # Only these raise flags.


@native("ufunc of times", kinds=Kind.ORDERED)
def apply(t: Tracer, function: Static, *args: Value) -> Value:
    ufunc = function.object
    if not all(isinstance(arg, (Scalar, *lists.ARRAY_LIKE)) for arg in args):
        raise Unsupported(f"`{ufunc.__name__}` of a time and something that is no NumPy number")
    operands = [arg if isinstance(arg, Scalar) else lists.as_array(t, arg) for arg in args]
    try:
        loop = ufuncs.resolve(ufunc, operands)
    except (TypeError, OverflowError):  # The operators `==` and `!=` give an answer even so.
        raise Unsupported(f"`{ufunc.__name__}` of {' and '.join(str(it.dtype) for it in operands)}") from None
    inputs, outputs = loop[: ufunc.nin], loop[ufunc.nin :]
    if GENERIC_TIMES_WARN and any(is_time(to) and not is_time(it.dtype) for it, to in zip(operands, inputs)):
        t.warn()
    cast = [it if isinstance(it, Array) else numbers.cast_to(t, it, to) for it, to in zip(operands, inputs)]

    def element(position: int, *values: Scalar) -> Value:
        given = [numbers.cast_to(t, value, to) for value, to in zip(values, inputs)]
        if not any(map(is_time, inputs)):
            return ufuncs.apply(t, ufunc, given)
        if ufunc not in _ROUTINES:
            raise Unsupported(f"`{ufunc.__name__}` on {inputs[0]}")
        with in_routine(t):
            results = t.invoke(_ROUTINES[ufunc], *given)
        result = numbers.scalar(t, results.items[position] if isinstance(results, Tuple) else results)
        result = Scalar(result.value, outputs[position])
        if ufunc in _SCALINGS and trapped(t):
            risks = [t.op("eq", it.value, NAT) for it in (*given, result) if is_time(it.dtype)]
            t.exit_if(t.any_of([*risks, t.op("eq", given[1].value, 0)]), Cause.FLOAT_ERROR)
        return result

    results = [arrays.map_elements(t, cast, partial(element, position)) for position in range(ufunc.nout)]
    return results[0] if ufunc.nout == 1 else Tuple(tuple(results))
