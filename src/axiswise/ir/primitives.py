"""The primitive operations: what each computes, and about what it costs.

Pure primitives are total. Integers wrap, a shift takes its count modulo the width, `quot` and `rem` round
toward zero and read a divisor of 0 as 1, and a float that an integer cannot hold casts to some value.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from axiswise.ir.nodes import Const, Op, Region, Value
from axiswise.ir.types import BOOL, Type

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    name: getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")
}
OVERFLOW_TESTS = {"add_overflows": "add", "sub_overflows": "sub", "mul_overflows": "mul"}

# These touch memory or look across lanes, so they stay where they are.
#   load(pointer, index), store(pointer, index, value)
#   alloc(length, zero of the element type), room(pointer, zero): the length that a block really has
#   once(pointer): the same array, with a promise that each element is read about once
#   deliver(result pointer, pointer, length): copies an array into a result
#   gang_max(count), gang_any(flag): over the fibers that run side by side; side_by_side(): whether any do
#   on_gpu(): whether the target is one. It has the pure from_half(bits) and to_half(float32)
#   team_member(), team_read(value, member), team_wait(): among the threads that share a fiber; see `teams`
IMPURE = frozenset(
    {"load", "store", "alloc", "room", "once", "deliver", "gang_max", "gang_any", "side_by_side"}
    | {"team_member", "team_read", "team_wait", "on_gpu"}
)
# `evaluate` may decline these.
BACK_END_ONLY = frozenset({"fma", "byteswap", "popcount", "leading_zeros", "bitcast", "from_half", "to_half"})
EFFECTS = frozenset({"store", "deliver"})

_COSTS = {"div": 8, "sqrt": 10, "quot": 20, "rem": 20, "mul_overflows": 20, "bitcast": 0, "once": 0}


def cost(name: str) -> int:
    """In units of one vector addition."""
    return _COSTS.get(name, 1)


def _quotient(a: int, b: int) -> int:
    return abs(a) // (abs(b) or 1) * (-1 if (a < 0) != (b < 0) else 1)


_ON_INTEGERS: dict[str, Callable[..., int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "quot": _quotient,
    "rem": lambda a, b: a - _quotient(a, b) * (b or 1),
    "neg": operator.neg,
    "abs": abs,
    "min": min,
    "max": max,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "not": operator.invert,
}
_ON_FLOATS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "neg": np.negative,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "rint": np.rint,
    "copysign": np.copysign,
}


def evaluate(name: str, result: Type, args: Sequence[Const]) -> Const | None:
    """The value of a pure primitive on constants, or None for the few that only a back end computes."""
    values: list[Any] = [arg.value for arg in args]
    if name in COMPARISONS:
        return Const(BOOL, COMPARISONS[name](*values))
    if name in OVERFLOW_TESTS:
        exact = _ON_INTEGERS[OVERFLOW_TESTS[name]](*values)
        return Const(BOOL, exact != args[0].type.wrap(exact))
    if name == "select":
        return args[1] if values[0] else args[2]
    if name == "cast" and result.is_integer and not args[0].type.is_float:
        return Const(result, result.wrap(int(values[0])))
    if name in ("cast", "bitcast") or (result.is_float and name in _ON_FLOATS):
        with np.errstate(all="ignore"):
            numbers = [arg.type.dtype.type(arg.value) for arg in args]
            if name == "bitcast":
                number = numbers[0].view(result.dtype)
                return None if np.isnan(number) else Const(result, number.item())  # Keep a NaN's bits.
            number = numbers[0].astype(result.dtype) if name == "cast" else _ON_FLOATS[name](*numbers)
        return Const(result, number.item())
    if name in ("shl", "shr"):
        count = values[1] % result.bits
        return Const(result, result.wrap(values[0] << count if name == "shl" else values[0] >> count))
    if result is BOOL:
        return Const(BOOL, not values[0] if name == "not" else bool(_ON_INTEGERS[name](*values)))
    return Const(result, result.wrap(_ON_INTEGERS[name](*values))) if name in _ON_INTEGERS else None


def evaluate_in(region: Region, arguments: Mapping[Value, Any], wanted: Sequence[Value]) -> dict[Value, Any]:
    """The numbers that `wanted` have in a region of pure operations on `arguments`."""
    known = dict(arguments)
    pending = [value for value in wanted if value not in known]
    producers = {op.result: op for op in region if isinstance(op, Op)} if pending else {}
    while pending:
        value = pending[-1]
        if isinstance(value, Const):
            known[pending.pop()] = value.value
        elif missing := [arg for arg in producers[value].args if arg not in known]:
            pending += missing
        else:
            op = producers[value]
            result = evaluate(op.name, value.type, [Const(arg.type, known[arg]) for arg in op.args])
            assert result is not None
            known[pending.pop()] = result.value
    return known
