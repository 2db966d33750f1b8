"""Python's operators, by the kinds of their operands."""

import operator
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, cast

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import (
    arrays,
    boxes,
    budget,
    classes,
    dicts,
    list_dtypes,
    lists,
    numbers,
    texts,
    ufuncs,
)
from axiswise.frontend.dtypes import VARIABLE, constant, known, python_type
from axiswise.frontend.float_errors import in_routine, raising, trapped
from axiswise.frontend.lifting import is_one_of_a_kind
from axiswise.frontend.sites import Cause
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import (
    FLOAT,
    INT,
    Array,
    Box,
    Captured,
    Choice,
    Closure,
    Dict,
    Held,
    Instance,
    Keywords,
    List,
    Opaque,
    Partial,
    Range,
    Scalar,
    Static,
    Tuple,
    Value,
    describe,
    is_none,
    python_bool,
    python_int,
)
from axiswise.frontend.weak_numbers import are_all_weak, is_exact_in, is_weak, sole_host, weak_part
from axiswise.ir import nodes as ir
from axiswise.ir.primitives import COMPARISONS
from axiswise.ir.types import BOOL, F64, I32
from axiswise.numpy_release import EMPTY_TRUTH_RAISES, exponents_that_skip_promotion
from axiswise.types import is_bool, is_complex, is_float

# The operator on constants, its ufunc, and its primitive on Python numbers if it has one.
BINARY: dict[str, tuple[Callable[[Any, Any], Any], np.ufunc, str | None]] = {
    "+": (operator.add, np.add, "add"),
    "-": (operator.sub, np.subtract, "sub"),
    "*": (operator.mul, np.multiply, "mul"),
    "/": (operator.truediv, np.divide, None),
    "//": (operator.floordiv, np.floor_divide, None),
    "%": (operator.mod, np.remainder, None),
    "**": (operator.pow, np.power, None),
    "<<": (operator.lshift, np.left_shift, None),
    ">>": (operator.rshift, np.right_shift, None),
    "&": (operator.and_, np.bitwise_and, "and"),
    "|": (operator.or_, np.bitwise_or, "or"),
    "^": (operator.xor, np.bitwise_xor, "xor"),
    "<": (operator.lt, np.less, "lt"),
    "<=": (operator.le, np.less_equal, "le"),
    ">": (operator.gt, np.greater, "gt"),
    ">=": (operator.ge, np.greater_equal, "ge"),
    "==": (operator.eq, np.equal, "eq"),
    "!=": (operator.ne, np.not_equal, "ne"),
}
UNARY: dict[str, tuple[Callable[[Any], Any], np.ufunc]] = {
    "-": (operator.neg, np.negative),
    "+": (operator.pos, np.positive),
    "~": (operator.invert, np.invert),
}
_METHODS = {symbol: row[0].__name__.rstrip("_") for symbol, row in BINARY.items()} | {"@": "matmul"}
_ITERABLES = (Range, *lists.SEQUENCES)


def evaluate(t: Tracer, function: Callable[..., Any], args: Sequence[Any], **keywords: Any) -> Value:
    """Calls Python on constants. An exception is raised when the kernel gets this far."""
    try:
        with raising(trapped(t)):
            return constant(function(*args, **keywords))
    except FloatingPointError:
        t.exit(Cause.FLOAT_ERROR)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        t.fail()


def binary(t: Tracer, symbol: str, a: Value, b: Value) -> Value:
    """Applies the operator with this `symbol`, which may be an in-place one."""
    if own := t.dialect("binary", a, b, Static(symbol)):
        return own
    if isinstance(a, Choice) or isinstance(b, Choice):
        return _on_choices(t, symbol, a, b)
    if isinstance(a, Instance) or isinstance(b, Instance):
        return classes.operate(t, _METHODS.get(symbol) or f"i{_METHODS[symbol[:-1]]}", a, b)
    if symbol == "@":
        return t.invoke(np.matmul, a, b)
    in_place = symbol not in BINARY
    if (symbol := symbol[:-1] if in_place else symbol) not in BINARY:
        raise Unsupported(f"the operator `{symbol}=`")
    if in_place and boxes.has_no_axes(a) and not t.in_library:
        binary(t, f"{symbol}=", boxes.memory_of(t, a), numbers.scalar(t, b))
        return a
    a, b = t.unboxed(a), t.unboxed(b)
    function, ufunc, primitive = BINARY[symbol]
    if primitive in ("eq", "ne"):
        a, b = _pinned(t, a), _pinned(t, b)
    x, y = known(a), known(b)
    if x is not VARIABLE and y is not VARIABLE and budget.may_fold(function, (x, y)):
        return evaluate(t, function, (x, y))
    if (isinstance(x, str) and symbol == "%") or (_is_text(a) and _is_text(b) and symbol == "+"):
        return texts.make(t, function, (a, b))
    if primitive in ("eq", "ne") and any(is_none(v) or isinstance(k, str) for v, k in ((a, x), (b, y))):
        if all(isinstance(v, (Scalar, Static, *lists.SEQUENCES)) for v in (a, b)):
            return constant(primitive == "ne")
        raise Unsupported(f"a comparison of {describe(a)} with {describe(b)}")
    if _is_python_number(a) and _is_python_number(b):
        with in_routine(t):
            return _on_python_numbers(t, symbol, a, b)
    if in_place and symbol == "+" and lists.is_list(a) and not isinstance(b, (Array, Scalar)):
        t.invoke(list.extend, a, b)
        return a
    if result := _on_sequences(t, symbol, a, b):
        if not (in_place and lists.is_list(a)):
            return result
        lists.replace_contents(t, a, lists.contents_of(t, result))
        return a
    operands = [a, b]
    if isinstance(a, Array) and symbol == "**" and type(y) is int and y == 2:
        ufunc, operands = np.square, [a]  # As NumPy does, which gives bools another dtype.
    elif isinstance(a, Array) and symbol == "**" and is_complex(a.dtype) and isinstance(b, Scalar):
        return t.invoke("complex array **", a, b, constant(in_place))
    elif isinstance(a, Array) and symbol == "**" and isinstance(b, Scalar) and not in_place:
        for number in exponents_that_skip_promotion(
            a.dtype, python_type(b.dtype) if b.python else b.dtype.type
        ):
            if type(number) is not int and a.mask in ("", "plain"):  # A masked array always promotes.
                is_it = truth(t, binary(t, "==", b, constant(number)))
                t.exit_if(is_it, Cause.UNSUPPORTED, "`**` with an exponent that NumPy does not promote")
    if in_place and isinstance(a, Array):
        return list_dtypes.dispatch(
            t, operands, lambda: ufuncs.apply_into(t, ufunc, operands, a, is_operator=True)
        )
    return list_dtypes.dispatch(t, operands, lambda: ufuncs.apply(t, ufunc, operands, is_operator=True))


def _on_choices(t: Tracer, symbol: str, a: Value, b: Value) -> Value:
    """Python's numbers matter only where both operands are Python's. See `weak_numbers`."""
    _, ufunc, primitive = BINARY.get(symbol) or BINARY.get(symbol[:-1]) or (None, None, None)
    hosts = ufuncs.absorbed(t, ufunc, (a, b), is_operator=True) if ufunc else None
    if not hosts:
        return t.dispatch([a, b], partial(binary, t, symbol))
    are_weak, on_hosts = are_all_weak(t, (a, b)), partial(binary, t, symbol, *hosts)
    if are_weak == ir.FALSE:
        return on_hosts()
    if primitive in ("add", "sub", "mul", *COMPARISONS) and _are_doubles(t, a, b):
        result = numbers.scalar(t, on_hosts())
        tag = t.op("select", are_weak, ir.Const(I32, 0), 1)
        return Choice(tag, (0, 1), (replace(result, python=True), result))
    return t.branch(
        are_weak, lambda: t.dispatch([weak_part(a), weak_part(b)], partial(binary, t, symbol)), on_hosts
    )


def _are_doubles(t: Tracer, *operands: Value) -> bool:
    """Whether Python and NumPy both compute in float64, on the same values."""
    sides = [numbers.possibilities(t, operand) for operand in operands]
    are_exact = all(it.dtype == FLOAT or (it.python and is_exact_in(FLOAT, it)) for it in chain(*sides))
    return are_exact and any(all(it.dtype == FLOAT for it in side) for side in sides)


def _pinned(t: Tracer, value: Value) -> Value:
    """For comparing objects from outside, such as an enum's members. Numbers stay variable."""
    return t.captures.pin(value) if isinstance(value, Captured) else value


def _is_text(value: Value) -> bool:
    return value.form() == Opaque(str).form() or isinstance(known(value), str)


def _is_python_number(value: Value) -> bool:
    return is_weak(value) or numbers.is_huge(value)


def _on_python_numbers(t: Tracer, symbol: str, a: Value, b: Value) -> Value:
    primitive = BINARY[symbol][2]
    if any(isinstance(value, Scalar) and is_complex(value.dtype) for value in (a, b)):
        if symbol not in ("+", "-", "*", "/", "**", "==", "!="):
            t.fail()
        return t.invoke(f"complex {symbol}", a, b)
    floats = [isinstance(value, Scalar) and is_float(value.dtype) for value in (a, b)]
    if not any(floats):
        return _on_python_ints(t, symbol, a, b)
    if symbol in ("<<", ">>", "&", "|", "^"):
        t.fail()
    if primitive in COMPARISONS and not all(floats):
        a, b = _comparable(t, b, a)[::-1] if floats[0] else _comparable(t, a, b)
    x, y = (numbers.adopt(t, value, FLOAT).value for value in (a, b))
    if primitive is None:
        return t.invoke(f"float {symbol}", Scalar(x, FLOAT), Scalar(y, FLOAT))
    result = t.op(primitive, x, y)
    return Scalar(result, result.type.dtype, python=True)


def _comparable(t: Tracer, integer: Value, real: Value) -> tuple[Value, ...]:
    """Two numbers that compare as floats in the way that these compare exactly."""
    if not numbers.is_huge(integer):
        return cast(Tuple, t.invoke("comparable floats", integer, real)).items
    nearest = float(min(max(known(integer), -sys.float_info.max), sys.float_info.max))
    number = numbers.scalar(t, real).value
    is_tie, excess = t.op("eq", number, nearest), (known(integer) > nearest) - (known(integer) < nearest)
    pair = t.op("select", is_tie, ir.Const(F64, float(excess)), nearest), t.op("select", is_tie, 0, number)
    return tuple(Scalar(it, FLOAT, python=True) for it in pair)


def _on_python_ints(t: Tracer, symbol: str, a: Value, b: Value) -> Value:
    primitive = BINARY[symbol][2]
    if primitive in COMPARISONS:
        return python_bool(ufuncs.compare_integers(t, primitive, a, b))
    first, second = numbers.scalar(t, a), numbers.scalar(t, b)
    if primitive in ("and", "or", "xor") and is_bool(first.dtype) and is_bool(second.dtype):
        return python_bool(t.op(primitive, first.value, second.value))
    x, y = numbers.to_int64(t, first), numbers.to_int64(t, second)
    if primitive is None:
        return t.invoke(f"int {symbol}", Scalar(x, INT), Scalar(y, INT))
    if primitive in ("add", "sub", "mul") and not t.unchecked:
        numbers.exit_if_huge(t, t.op(f"{primitive}_overflows", x, y))
    return python_int(t.op(primitive, x, y))


def _on_sequences(t: Tracer, symbol: str, a: Value, b: Value) -> Value | None:
    """None if there is no sequence, or if NumPy takes over because the other operand is its own."""
    sequence, other = (a, b) if isinstance(a, _ITERABLES) else (b, a)
    if not isinstance(sequence, _ITERABLES) or isinstance(other, Array):
        return None
    if symbol == "*" and isinstance(other, Scalar) and not isinstance(sequence, Range):
        repeated = lists.repeat(t, lists.contents_of(t, sequence), numbers.as_index(t, other))
        return lists.like(t, sequence, repeated)
    if isinstance(other, Scalar) and not other.python:
        return None
    if all(isinstance(v, lists.SEQUENCES) for v in (a, b)) and lists.is_list(a) == lists.is_list(b):
        if symbol == "+":
            return lists.like(t, a, lists.concatenate(t, lists.contents_of(t, a), lists.contents_of(t, b)))
        if BINARY[symbol][2] in COMPARISONS:
            return t.invoke("compare sequences", Static(BINARY[symbol][0]), a, b)
    raise Unsupported(f"`{symbol}` between {describe(a)} and {describe(b)}")


def unary(t: Tracer, symbol: str, value: Value) -> Value:
    if isinstance(value, Choice):
        return t.dispatch([value], lambda option: unary(t, symbol, option))
    if own := t.dialect("unary", value, Static(symbol)):
        return own
    function, ufunc = UNARY[symbol]
    if own := classes.call_special(t, value := t.unboxed(value), f"__{function.__name__}__"):
        return own
    if symbol == "~" and is_weak(value) and is_bool(value.dtype) and sys.version_info >= (3, 12):
        t.warn()  # It is deprecated.
        value = numbers.truncate(t, value)
    if (number := known(value)) is not VARIABLE:
        return evaluate(t, function, [number])
    if isinstance(value, _ITERABLES):
        t.fail()
    if not (isinstance(value, Scalar) and value.python):
        return ufuncs.apply(t, ufunc, [value], is_operator=True)
    if value.value.type.is_inexact:
        with in_routine(t):
            return replace(numbers.scalar(t, ufuncs.apply(t, ufunc, [value])), python=True)
    return binary(t, "^", constant(-1), value) if symbol == "~" else binary(t, symbol, constant(0), value)


def truth(t: Tracer, value: Value) -> ir.Value:
    t.require_kinds(bool, (value := t.dialect("truth", value) or t.unboxed(value),))
    match value:
        case Scalar():
            if is_complex(value.dtype):
                return numbers.cast_to(t, value, BOOL.dtype).value
            return value.value if value.value.type is BOOL else t.op("ne", value.value, 0)
        case Choice():
            return truth(t, sole_host(value) or t.dispatch([value], lambda it: python_bool(truth(t, it))))
        case Array():
            size = arrays.size(t, value.shape)
            if not EMPTY_TRUTH_RAISES:
                t.exit_if(t.op("eq", size, 0), Cause.UNSUPPORTED, "the truth of an empty array")
            t.fail_if(t.op("ne", size, 1))
            return truth(t, arrays.load(t, value, (ir.ZERO,) * len(value.shape)))
        case Range():
            return t.op("gt", value.length, 0)
        case Static() | Keywords():
            return ir.Const(BOOL, bool(value.object if isinstance(value, Static) else value.names))
        case Dict() | Captured() if dicts.is_dict(value):
            return truth(t, dicts.entries(t, value))
        case Instance() if own := classes.call_special(t, value, "__bool__"):
            return truth(
                t, t.dispatch([own], lambda it: it if is_weak(it) and is_bool(it.dtype) else t.fail())
            )
        case Instance() if classes.special(t, value, "__len__"):
            return truth(t, t.invoke(len, value))
        case Closure() | Partial() | Instance():
            return ir.TRUE
    if isinstance(value, lists.SEQUENCES):
        return t.op("gt", lists.length_of(lists.contents_of(t, value)), 0)
    raise Unsupported(f"the truth of {describe(value)}")


def contains(t: Tracer, item: Value, container: Value) -> Value:
    if own := t.dialect("contains", container, item) or classes.call_special(
        t, container, "__contains__", item
    ):
        return own
    item, container = _pinned(t, item), _pinned(t, container)
    if known(container) is not VARIABLE and known(item) is not VARIABLE:
        return evaluate(t, operator.contains, (known(container), known(item)))
    if isinstance(container, (Captured, Held, Keywords, Dict)):
        return dicts.look_up(t, container, item, lambda _: constant(True), lambda: constant(False))
    if isinstance(members := known(container), frozenset):
        if isinstance(item, Array):
            t.fail()  # An array has no hash.
        if len(members) > dicts.MOST_COMPARED:
            raise Unsupported("a look-up in a set this large", "use np.isin")
        container, item = constant(tuple(sorted(members, key=repr))), dicts.as_key(t, item)
    return t.invoke("contains", container, item)


def identical(t: Tracer, a: Value, b: Value) -> ir.Value:
    """`a is b`, where one of them is a constant such as None."""
    if own := t.dialect("identical", a, b):
        return truth(t, own)
    if isinstance(b, Choice) or (isinstance(a, Static) and not isinstance(b, Static)):
        a, b = b, a
    if isinstance(a, Choice) and not isinstance(b, Choice):
        cases = zip(a.numbers, a.options, strict=True)
        return t.any_of(t.op("and", t.op("eq", a.tag, n), identical(t, option, b)) for n, option in cases)
    if not isinstance(a, Choice) and (isinstance(a, Instance) or isinstance(b, Instance)):
        return ir.Const(BOOL, a.form() is b.form())
    for outer, other in ((a, b), (b, a)):
        is_sentinel = isinstance(outer, Captured) and is_one_of_a_kind(outer.kind)
        if is_sentinel and isinstance(other, (Scalar, Array, Box, Dict, Keywords, *lists.SEQUENCES)):
            return ir.FALSE
    if isinstance(a, Captured) and (isinstance(b, Captured) or type(known(b)) is a.kind):
        a, b = _pinned(t, a), _pinned(t, b)
        if isinstance(a, Static) and isinstance(b, Static) and is_one_of_a_kind(type(a.object)):
            return ir.Const(BOOL, a.object is b.object)
    elif isinstance(b, Static) and not (isinstance(a, Opaque) and a.kind is type(b.object)):
        return ir.Const(BOOL, isinstance(a, Static) and a.object is b.object)
    for fixed, other in ((known(a), b), (known(b), a)):
        if isinstance(other, Scalar) and other.python:
            if isinstance(fixed, bool):
                return t.op("eq", other.value, fixed) if is_bool(other.dtype) else ir.FALSE
        elif type(fixed) in (bool, float) and isinstance(other, (Scalar, Array, Tuple, List)):
            return ir.FALSE
    raise Unsupported(f"`is` between {describe(a)} and {describe(b)}", "compare with `==`")
