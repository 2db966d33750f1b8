"""NumPy's ufuncs on scalars and arrays. NumPy itself says which loop runs, so promotion is its own."""

from collections.abc import Sequence
from functools import partial
from itertools import chain, product
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import arrays, foreign, lists, numbers, routines
from axiswise.frontend.dtypes import known, python_type
from axiswise.frontend.float_errors import check_ufunc, in_routine, trapped
from axiswise.frontend.loop_calls import call_loop
from axiswise.frontend.registry import ELEMENTWISE, is_implemented
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import BOOL, Array, Choice, Scalar, Static, Tuple, Value, is_none, options_of
from axiswise.frontend.weak_numbers import is_weak, sole_host
from axiswise.ir import nodes as ir
from axiswise.ir.primitives import COMPARISONS
from axiswise.ir.types import I64, U64
from axiswise.numpy_release import POWER_TAKES_ROOTS
from axiswise.types import (
    DType,
    Kind,
    is_bfloat16,
    is_bool,
    is_complex,
    is_float,
    is_half,
    is_integer,
    is_supported,
    is_time,
    kind_of,
)

_COMPARISONS: dict[np.ufunc, str] = {
    np.less: "lt",
    np.less_equal: "le",
    np.greater: "gt",
    np.greater_equal: "ge",
    np.equal: "eq",
    np.not_equal: "ne",
}
# The ufuncs that are one primitive: on bools, on integers, on floats. "" is the identity.
PRIMITIVES: dict[np.ufunc, tuple[str | None, str | None, str | None]] = {
    np.add: ("or", "add", "add"),
    np.subtract: (None, "sub", "sub"),
    np.multiply: ("and", "mul", "mul"),
    np.divide: (None, None, "div"),
    np.negative: (None, "neg", "neg"),
    np.positive: ("", "", ""),
    np.conjugate: (None, "", ""),
    np.absolute: ("", "abs", "abs"),
    np.fabs: (None, None, "abs"),
    np.bitwise_and: ("and", "and", None),
    np.bitwise_or: ("or", "or", None),
    np.bitwise_xor: ("xor", "xor", None),
    np.invert: ("not", "not", None),
    np.maximum: ("or", "max", None),
    np.minimum: ("and", "min", None),
    np.copysign: (None, None, "copysign"),
    np.sqrt: (None, None, "sqrt"),
    np.floor: ("", "", "floor"),
    np.ceil: ("", "", "ceil"),
    np.trunc: ("", "", "trunc"),
    np.rint: (None, None, "rint"),
    **{ufunc: (name, name, name) for ufunc, name in _COMPARISONS.items()},
}
_COLUMNS = {Kind.BOOL: 0, Kind.SIGNED: 1, Kind.UNSIGNED: 1, Kind.FLOAT: 2}
_TAKE_OBJECTS = {np.equal, np.not_equal, np.logical_and, np.logical_or, np.logical_not}
_DEPEND_ON_FORMAT = (np.nextafter, np.spacing)  # These cannot be done in float32 and rounded.


def compare_integers(t: Tracer, name: str, a: Value, b: Value) -> ir.Value:
    """Exact for any two integer types, and for Python ints of any size."""
    if not (isinstance(a, Scalar) and isinstance(b, Scalar)):
        # An int beyond 64 bits is on the same side of any other as it is of 0.
        return _flag(COMPARISONS[name](*(0 if isinstance(v, Scalar) else known(v) for v in (a, b))))
    x, y = a.value, b.value
    for variable, fixed in ((x, y), (y, x)):
        if isinstance(fixed, ir.Const) and variable.type.low <= fixed.value <= variable.type.high:
            return t.op(name, *(t.emit("cast", variable.type, value) for value in (x, y)))
    common = next((type for type in (x.type, y.type, I64) if type.holds(x.type) and type.holds(y.type)), U64)
    outcome = t.op(name, t.emit("cast", common, x), t.emit("cast", common, y))
    for side, value in enumerate((x, y)):
        if not common.holds(value.type):
            when_negative = _flag(COMPARISONS[name](side, 1 - side))
            outcome = t.op("select", t.op("lt", value, 0), when_negative, outcome)
    return outcome


def _flag(truth: bool) -> ir.Value:
    return ir.TRUE if truth else ir.FALSE


def _is_integer(value: Value) -> bool:
    return numbers.is_huge(value) or (isinstance(value, (Scalar, Array)) and is_integer(value.dtype))


def _operand(t: Tracer, value: Value) -> Value:
    if is_none(value):
        t.fail()
    return value if isinstance(value, Scalar) or numbers.is_huge(value) else lists.as_array(t, value)


def _promoted_as(value: Any) -> DType | type:
    if isinstance(value, Static):
        return int
    return python_type(value.dtype) if is_weak(value) and not is_bool(value.dtype) else value.dtype


def resolve(ufunc: np.ufunc, operands: Sequence[Value], dtype: DType | None = None) -> tuple[DType, ...]:
    """The dtypes of the inputs, and then of the outputs."""
    kinds = tuple(map(_promoted_as, operands))
    if all(isinstance(kind, type) for kind in kinds):
        kinds = tuple(map(np.dtype, kinds))
    options: dict[str, Any] = (
        {} if dtype is None else {"signature": (None,) * ufunc.nin + (dtype,) * ufunc.nout}
    )
    return ufunc.resolve_dtypes(kinds + (None,) * ufunc.nout, **options)


def _loop(t: Tracer, ufunc: np.ufunc, operands: list[Value], dtype: DType | None) -> tuple[DType, ...]:
    try:
        loop = resolve(ufunc, operands, dtype)
    except TypeError:
        t.fail()
    if not all(map(is_supported, loop)) or (ufunc in _DEPEND_ON_FORMAT and is_half(loop[0])):
        raise Unsupported(f"`{ufunc.__name__}` on {loop[0]}")
    return loop


def absorbed(
    t: Tracer, ufunc: np.ufunc, args: Sequence[Value], *, is_operator: bool = False
) -> list[Value] | None:
    """The arguments with a NumPy scalar in place of each `Choice`, if all the options run the same loop.

    An operator leaves NumPy out of it where all the operands are Python's.
    """
    options = [*map(options_of, args)]
    if len(args) != ufunc.nin or not all(isinstance(option, (Scalar, Array)) for option in chain(*options)):
        return None
    if any(isinstance(option, Array) for some in options if len(some) > 1 for option in some):
        return None
    if ufunc is np.power and isinstance(args[0], Array):  # NumPy has shortcuts for Python's exponents.
        return None
    cases = [case for case in product(*options) if not (is_operator and all(map(is_weak, case)))]
    try:
        (loop,) = {resolve(ufunc, case) for case in cases}
    except (TypeError, ValueError):
        return None
    hosts = [(sole_host(arg) or arg, dtype) for arg, dtype in zip(args, loop)]
    if any(isinstance(host, Choice) and not is_float(dtype) for host, dtype in hosts):
        return None  # A Python int might not fit.
    return [numbers.assign(t, host, dtype) if isinstance(host, Choice) else host for host, dtype in hosts]


def _special_routine(ufunc: np.ufunc, operands: list[Value], dtype: DType, is_operator: bool) -> str | None:
    """Where NumPy's answer depends on more than the loop's register types."""
    if ufunc is np.power and [isinstance(operand, Array) for operand in operands] == [True, False]:
        return "array power" if is_operator or POWER_TAKES_ROOTS else None
    return "sign of bfloat16" if ufunc is np.sign and is_bfloat16(dtype) else None


def apply(
    t: Tracer,
    ufunc: np.ufunc,
    args: Sequence[Value],
    dtype: DType | None = None,
    *,
    is_operator: bool = False,
) -> Value:
    if any(isinstance(arg, (Scalar, Array)) and is_time(arg.dtype) for arg in args):
        if dtype is not None:
            raise Unsupported(f"`{ufunc.__name__}` of dates or durations with a `dtype`")
        return t.invoke("ufunc of times", Static(ufunc), *args)
    if ufunc.signature:
        raise Unsupported(f"a call to the ufunc `{ufunc.__name__}`")
    is_foreign = ufunc not in PRIMITIVES and not is_implemented(ufunc, ELEMENTWISE)
    is_scipys = not is_foreign and foreign.name_of(ufunc)
    if is_scipys and known(t.captures.follow(-1, foreign.reports_errors, None)):
        raise Unsupported(f"`{ufunc.__name__}` where SciPy reports errors")
    if ufunc in _TAKE_OBJECTS and any(map(is_none, args)):
        raise Unsupported(f"`{ufunc.__name__}` of None")
    operands = [_operand(t, arg) for arg in args]
    if ufunc in _COMPARISONS and all(map(_is_integer, operands)):
        name = _COMPARISONS[ufunc]
        return arrays.map_elements(t, operands, lambda a, b: Scalar(compare_integers(t, name, a, b), BOOL))
    loop = _loop(t, ufunc, operands, dtype)
    inputs, outputs = loop[: ufunc.nin], loop[ufunc.nin :]
    operands = [v if isinstance(v, Array) else numbers.adopt(t, v, kind) for v, kind in zip(operands, inputs)]
    routine = _special_routine(ufunc, operands, inputs[0], is_operator)
    if any(map(is_complex, inputs)):
        routine = f"complex {ufunc.__name__}"
        is_foreign = getattr(np, ufunc.__name__, None) is not ufunc or not is_implemented(routine)

    def element(position: int, *values: Scalar) -> Value:
        cast = [numbers.cast_to(t, v, kind) for v, kind in zip(values, inputs, strict=True)]
        if is_foreign or (is_complex(inputs[0]) and trapped(t)):
            found = call_loop(t, ufunc, cast, outputs)
            return found.items[position] if isinstance(found, Tuple) else found
        cast = [Scalar(it.value, numbers.SINGLE) if is_half(it.dtype) else it for it in cast]
        with in_routine(t):
            result = routines.invoke(t, routine, cast) if routine else _on_scalars(t, ufunc, cast)

        def finish(number: Scalar) -> Scalar:
            check_ufunc(t, ufunc, cast, number, may_wrap=not is_operator or Array in map(type, operands))
            if is_half(outputs[position]) and ufunc in (np.negative, np.absolute):  # These need no rounding.
                return Scalar(number.value, outputs[position])
            return numbers.cast_to(t, number, outputs[position])

        return t.dispatch([result.items[position] if isinstance(result, Tuple) else result], finish)

    results = [arrays.map_elements(t, operands, partial(element, position)) for position in range(ufunc.nout)]
    return results[0] if ufunc.nout == 1 else Tuple(tuple(results))


def _on_scalars(t: Tracer, ufunc: np.ufunc, values: list[Scalar]) -> Value:
    column = _COLUMNS.get(kind_of(values[0].dtype))
    name = PRIMITIVES[ufunc][column] if ufunc in PRIMITIVES and column is not None else None
    if name is None:
        return routines.invoke(t, ELEMENTWISE[ufunc], values)
    result = t.op(name, *(value.value for value in values)) if name else values[0].value
    return Scalar(result, result.type.dtype)


def apply_into(
    t: Tracer,
    ufunc: np.ufunc,
    args: Sequence[Value],
    out: Array,
    dtype: DType | None = None,
    *,
    is_operator: bool = False,
) -> Array:
    result = apply(t, ufunc, args, dtype, is_operator=is_operator)
    if not isinstance(result, (Array, Scalar)):
        raise Unsupported(f"`out` with the two results of `{ufunc.__name__}`")
    if not np.can_cast(result.dtype, out.dtype, "same_kind"):
        t.fail()
    arrays.overwrite(t, out, result if isinstance(result, Array) else numbers.cast_to(t, result, out.dtype))
    return out
