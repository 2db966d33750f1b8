"""Algebraic identities, applied wherever an operation is made. None of them changes a bit of a result."""

from collections.abc import Mapping
from typing import cast

from axiswise.ir.nodes import FALSE, TRUE, Const, Op, Value
from axiswise.ir.primitives import COMPARISONS, IMPURE, OVERFLOW_TESTS, evaluate
from axiswise.ir.types import BOOL, F32, F64, Type

Replacement = Value | tuple[str, tuple[Value, ...]] | None
_COMMUTATIVE = frozenset({"add", "mul", "and", "or", "xor", "min", "max", "add_overflows", "mul_overflows"})


def fold(name: str, result: Type, args: tuple[Value, ...], producers: Mapping[Value, Op]) -> Replacement:
    """An equal value, a simpler operation, or None."""
    if name in IMPURE:
        return None
    if name == "cast" and args[0].type is result:
        return args[0]
    if all(isinstance(arg, Const) for arg in args):
        return evaluate(name, result, cast(tuple[Const, ...], args))
    if name in ("cast", "bitcast"):
        return _fold_cast(name, result, args[0], producers.get(args[0]))
    if name == "select":
        for side in (1, 2):  # An arm that tests the same condition again.
            if (arm := producers.get(args[side])) and arm.name == name and arm.args[0] is args[0]:
                return name, (*args[:side], arm.args[side], *args[side + 1 :])
        return _fold_select(args[0], args[1], args[2], producers.get(args[0]))
    if name in ("real", "imag"):
        inner = producers.get(args[0])
        return inner.args[name == "imag"] if inner and inner.name == "complex" else None
    if name == "not":
        inner = producers.get(args[0])
        return inner.args[0] if inner and inner.name == "not" else None
    if len(args) != 2:
        return None
    a, b = args
    if a.type.is_float:
        return _fold_float_comparison(name, a, b, producers) if name in COMPARISONS else None
    if name == "or" and a.type is BOOL and _is_negation(producers.get(b), a):
        return TRUE
    if isinstance(a, Const) and name in _COMMUTATIVE:
        return name, (b, a)
    if isinstance(b, Const):
        return _fold_with_constant(name, a, b, producers.get(a))
    if a is not b:
        return None
    if name in COMPARISONS:
        return Const(BOOL, COMPARISONS[name](0, 0))
    return a if name in ("and", "or", "min", "max") else Const(result, 0) if name == "sub" else None


def _is_negation(op: Op | None, value: Value) -> bool:
    return op is not None and op.name == "not" and op.args[0] is value


def _fold_cast(name: str, result: Type, value: Value, inner: Op | None) -> Replacement:
    if value.type is result:
        return value
    if inner is None or inner.name != name:
        return None
    source = inner.args[0]
    lossless = (
        name == "bitcast" or value.type.holds(source.type) or (value.type is F64 and source.type.bits <= 32)
    )
    return (name, (source,)) if lossless else None


def _fold_select(condition: Value, yes: Value, no: Value, test: Op | None) -> Replacement:
    if isinstance(condition, Const):
        return yes if condition.value else no
    if yes == no:
        return yes
    if yes == TRUE or yes is condition:
        return "or", (condition, no)
    if no == FALSE or no is condition:
        return "and", (condition, yes)
    if (yes, no) == (FALSE, TRUE):
        return "not", (condition,)
    return ("select", (test.args[0], no, yes)) if test and test.name == "not" else None


def _fold_with_constant(name: str, a: Value, b: Const, inner: Op | None) -> Replacement:
    if a.type is BOOL and name in ("and", "or"):
        return a if b.value == (name == "and") else b
    if b.value == 0:
        if name in ("add", "sub", "or", "xor", "shl", "shr"):
            return a
        if name in ("mul", "and"):
            return b
        if name in OVERFLOW_TESTS:
            return FALSE
    if b.value == 1 and name in ("mul", "quot", "mul_overflows"):
        return FALSE if name == "mul_overflows" else a
    if name == "sub":
        return "add", (a, Const(a.type, a.type.wrap(-int(b.value))))
    if inner is None:
        return None
    if name == inner.name == "add" and isinstance(inner.args[1], Const):
        return name, (inner.args[0], Const(a.type, a.type.wrap(int(inner.args[1].value + b.value))))
    if name == "eq" and inner.name == "select" and all(isinstance(arg, Const) for arg in inner.args[1:]):
        return "select", (inner.args[0], *(Const(BOOL, arg == b) for arg in inner.args[1:]))
    if name == "ne" and b.value == 0 and inner.name == "cast" and inner.args[0].type is BOOL:
        return inner.args[0]
    return None


def _fold_float_comparison(name: str, a: Value, b: Value, producers: Mapping[Value, Op]) -> Replacement:
    """Two widened floats compare as they did before."""
    casts = [op for op in (producers.get(a), producers.get(b)) if op and op.name == "cast"]
    narrow = tuple(op.args[0] for op in casts if op.args[0].type is F32)
    return (name, narrow) if len(narrow) == 2 else None
