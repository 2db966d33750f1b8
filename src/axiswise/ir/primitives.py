"""The primitive operations: the one table of their signatures and properties, and what each computes.

Pure primitives are total. Integers wrap, a shift takes its count modulo the width, `quot` and `rem` round
toward zero and read a divisor of 0 as 1, and a float that an integer cannot hold casts to some value.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from axiswise.ir.nodes import Const, Op, Region, Value
from axiswise.ir.types import BOOL, Type

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    name: getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")
}
OVERFLOW_TESTS = {"add_overflows": "add", "sub_overflows": "sub", "mul_overflows": "mul"}


class Primitive(NamedTuple):
    """In a `signature`, B is bool, I is int64, N is any integer, Z is complex and P is a pointer.

    T is one type throughout, of one of the `kinds`, U is any number's, and U* is any count of those.
    `cost` is in vector additions.
    """

    signature: str
    kinds: str = ""
    cost: int = 1
    is_pure: bool = True  # Otherwise it touches memory or looks across lanes, and stays where it is.
    has_effect: bool = False  # It is kept even if nothing reads its result.
    is_uniform: bool = False  # It gives all lanes one value, whatever its operands.
    is_evaluated: bool = True  # `evaluate` is sure to compute it.


def _each(names: str, primitive: Primitive) -> dict[str, Primitive]:
    return dict.fromkeys(names.split(), primitive)


_NUMBERS, _INTEGERS, _BITS, _ANY = "iuf", "iu", "biu", "biufcp"
_impure = partial(Primitive, is_pure=False)
_for_back_end = partial(Primitive, is_evaluated=False)

PRIMITIVES: dict[str, Primitive] = {
    **_each("add sub mul", Primitive("T T -> T", _NUMBERS)),
    **_each("neg abs", Primitive("T -> T", _NUMBERS)),
    **_each("lt le gt ge eq ne", Primitive("T T -> B", "biufp")),
    "select": Primitive("B T T -> T", _ANY),
    "cast": Primitive("U -> T", "biuf"),
    "bitcast": _for_back_end("U -> T", _NUMBERS, cost=0),
    "byteswap": _for_back_end("T -> T", "iufc"),
    # Integers
    **_each("quot rem", Primitive("T T -> T", _INTEGERS, cost=20)),
    **_each("shl shr", Primitive("T T -> T", _INTEGERS)),
    **_each("min max and or xor", Primitive("T T -> T", _BITS)),
    "not": Primitive("T -> T", _BITS),
    **_each("add_overflows sub_overflows", Primitive("T T -> B", _INTEGERS)),
    "mul_overflows": Primitive("T T -> B", _INTEGERS, cost=20),
    **_each("popcount leading_zeros", _for_back_end("T -> T", _INTEGERS)),
    # Floats
    "div": Primitive("T T -> T", "f", cost=8),
    "sqrt": Primitive("T -> T", "f", cost=10),
    **_each("floor ceil trunc rint", Primitive("T -> T", "f")),
    "copysign": Primitive("T T -> T", "f"),
    "fma": _for_back_end("T T T -> T", "f"),
    "from_half": _for_back_end("N -> T", "f"),  # From float16's bits, on a GPU.
    "to_half": _for_back_end("T -> N", "f"),
    # Complex numbers
    "complex": Primitive("T T -> Z", "f", cost=0),
    **_each("real imag", Primitive("Z -> T", "f", cost=0)),
    # Memory
    "load": _impure("P N -> U"),
    "store": _impure("P N U -> B", has_effect=True),
    "alloc": _impure("I U -> P", is_uniform=True),  # A length, and a zero of the element type.
    # As `alloc`, but all lanes share it, the next fiber finds it as it was left, and element 0 starts as 0.
    "table": _impure("I U -> P", is_uniform=True),
    "room": _impure("P U -> I"),  # The length that a block really has.
    "once": _impure("P -> P", cost=0),  # The same array, with a promise that each element is read about once.
    "deliver": _impure("P P I -> B", has_effect=True),  # Copies an array of this length into a result.
    "note": _impure("B I -> B", has_effect=True),  # Tells the caller these bits, if any fiber has the flag.
    # A ufunc's C loop. Its operands: where a GPU exits, two addresses, the inputs and a zero of each output.
    "call": _impure("I I I U* -> I", cost=200),
    "sort": _impure("P I I -> B", has_effect=True),  # A lone lane's scratch, by the function at an address.
    "output": _impure("I I -> U"),  # A call's operand at this position, afterwards.
    # Across the fibers that run side by side, and whether any do
    "gang_max": _impure("I -> I", is_uniform=True),
    "gang_any": _impure("B -> B", is_uniform=True),
    **_each("side_by_side on_gpu never", _impure("-> B")),  # The first pass answers these.
    "one_lane": _impure("B -> B", has_effect=True),  # Unless this constant is false, no gang is planned.
    # Among the threads that share a fiber: see `teams`
    "team_member": _impure("-> I"),
    "team_read": _impure("T I -> T", _ANY),  # The value that a member has.
    "team_wait": _impure("-> B"),
}
IMPURE = frozenset(name for name, it in PRIMITIVES.items() if not it.is_pure)
EFFECTS = frozenset(name for name, it in PRIMITIVES.items() if it.has_effect)


def cost(name: str) -> int:
    return PRIMITIVES[name].cost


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
    if name in ("complex", "real", "imag"):
        return Const(result, complex(*values) if name == "complex" else getattr(values[0], name))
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
