"""What library code may call beyond Python and NumPy. Most exist only inside compiled functions."""

from collections.abc import Callable
from dataclasses import replace
from operator import rshift
from typing import Any

from axiswise.errors import Unsupported
from axiswise.frontend import arrays, numbers, operators
from axiswise.frontend.dtypes import VARIABLE, constant, known, storage_type
from axiswise.frontend.float_errors import trapped
from axiswise.frontend.loop_calls import call_loop
from axiswise.frontend.registry import native
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Array, Keywords, Record, Scalar, Tuple, Value, python_bool, python_int
from axiswise.ir.nodes import zero_of
from axiswise.ir.types import BOOL, I64, PTR
from axiswise.types import Kind, promoted

Number = Any  # A NumPy or Python scalar.
Vector = Any  # A NumPy array.


def as_primitive(function: Callable[..., Value]) -> Callable[..., Any]:
    """Makes a native function that library code calls by its own name, without the tracer."""
    return native(function, kinds=Kind.NUMBER)(function)  # Its caller has said which kinds it takes.


def _common(t: Tracer, values: tuple[Value, ...]) -> list[Scalar]:
    """NumPy scalars of one type, which Python's adopt."""
    scalars = [numbers.scalar(t, value) for value in values]
    strong = [s.dtype for s in scalars if not s.python]
    assert len(set(strong)) <= 1, "a primitive's operands differ in type"
    dtype = strong[0] if strong else promoted(s.dtype for s in scalars)
    return [Scalar(numbers.cast_to(t, s, dtype).value, dtype, python=not strong) for s in scalars]


def primitive(name: str, *operands: Number) -> Any:
    """An operation of `ir.primitives`. The few that sparse kernels use also run in Python."""
    in_python: dict[str, Callable[..., Number]] = {"min": min, "max": max, "shr": rshift}
    return in_python[name](*operands)


@native(primitive)
def _primitive(t: Tracer, name: Value, *operands: Value) -> Value:
    scalars = _common(t, operands)
    result = t.op(known(name), *(scalar.value for scalar in scalars))
    return python_bool(result) if result.type is BOOL else replace(scalars[0], value=result)


@as_primitive
def fma(t: Tracer, a: Value, b: Value, c: Value) -> Value:
    """`a * b + c`, rounded once."""
    scalars = _common(t, (a, b, c))
    return replace(scalars[0], value=t.op("fma", *(scalar.value for scalar in scalars)))


def select(condition: Number, yes: Number, no: Number) -> Any:
    """A choice without a branch, since both are already computed."""
    return yes if condition else no


@native(select, kinds=Kind.NUMBER)
def _select(t: Tracer, condition: Value, yes: Value, no: Value) -> Value:
    a, b = _common(t, (yes, no))
    return replace(a, value=t.op("select", operators.truth(t, condition), a.value, b.value))


@as_primitive
def tabulate(t: Tracer, shape: Value, element: Value) -> Value:
    """A new array of `element(*index)`, which fuses into what reads it. No length may be negative."""
    lengths = tuple(numbers.as_index(t, n) for n in (shape.items if isinstance(shape, Tuple) else (shape,)))
    return arrays.tabulate(t, lengths, lambda index: t.call(element, [*map(python_int, index)], {}))


@as_primitive
def map_elements(t: Tracer, function: Value, *operands: Value) -> Value:
    """`function` of each element of the arrays among `operands`, broadcast together."""
    return arrays.map_elements(t, operands, lambda *values: t.call(function, values, {}))


@as_primitive
def once(t: Tracer, array: Array) -> Value:
    """The same array, with a promise that the loops to come read each element about once, so it may fuse."""
    return replace(array, pointer=t.emit("once", PTR, array.pointer))


@as_primitive
def with_all_room(t: Tracer, array: Array) -> Value:
    """A new 1-D array, lengthened to all of the block that it was given."""
    return replace(array, shape=(t.emit("room", I64, array.pointer, zero_of(storage_type(array.dtype))),))


@as_primitive
def side_by_side(t: Tracer) -> Value:
    """Whether fibers run in SIMD lanes. Only the branch that this selects is compiled to machine code."""
    return python_bool(t.emit("side_by_side", BOOL))


@as_primitive
def one_lane_if(t: Tracer, flag: Value) -> Value:
    """Has fibers run one at a time, for an algorithm that would be all gathers and scatters side by side."""
    return python_bool(t.emit("one_lane", BOOL, operators.truth(t, flag)))


@as_primitive
def on_gpu(t: Tracer) -> Value:
    """Only the branch that this selects is compiled. A GPU has `convert_half`."""
    return python_bool(t.emit("on_gpu", BOOL))


@as_primitive
def convert_half(t: Tracer, value: Scalar) -> Value:
    """A float32 to the bits of the nearest float16, or back. A NaN may lose its sign."""
    is_float = value.value.type.is_float
    name, dtype = ("to_half", numbers.HALF_BITS) if is_float else ("from_half", numbers.SINGLE)
    return Scalar(t.emit(name, storage_type(dtype), value.value), dtype)


@as_primitive
def gang_max(t: Tracer, count: Value) -> Value:
    """At least `count` and 0, and the same in every lane, so that indices made from it are uniform."""
    return python_int(t.emit("gang_max", I64, numbers.as_index(t, count)))


@as_primitive
def gang_any(t: Tracer, flag: Value) -> Value:
    """True in every lane if `flag` is true in any."""
    return python_bool(t.emit("gang_any", BOOL, operators.truth(t, flag)))


@as_primitive
def pinned(t: Tracer, value: Value, what: Value) -> Value:
    """`value` as a compile-time constant. One that depends on the data is refused, by the name `what`."""
    value = t.captures.pin(value)
    if known(value) is VARIABLE:
        raise Unsupported(f"{known(what)} that depends on the data")
    return value


@as_primitive
def is_constant(t: Tracer, value: Value) -> Value:
    return constant(known(value) is not VARIABLE)


@as_primitive
def with_attributes(t: Tracer, result: Tuple, **attributes: Value) -> Value:
    """A named tuple with further attributes, which are not among its items."""
    return Record(result.items, result.kind, attributes=Keywords.of(attributes))


@as_primitive
def is_checked(t: Tracer) -> Value:
    """Whether a floating-point flag is trapped here. Only NumPy's operations are checked for those."""
    return constant(bool(trapped(t)))


@as_primitive
def unsupported(t: Tracer, construct: Value, advice: Value | None = None) -> Value:
    """Leaves the fibers that get here to Python."""
    raise Unsupported(known(construct), known(advice) if advice else "")


@as_primitive
def rarely(t: Tracer, speculation: Value, condition: Value) -> Value:
    """`condition`, for a case that would change a type or fall back, and is compiled once it comes up."""
    return python_bool(t.rarely(known(speculation), operators.truth(t, condition)))


@as_primitive
def own_loop(t: Tracer, ufunc: Value, *operands: Scalar) -> Value:
    """What the ufunc's C loop gives, for the cases that the library's version leaves out. A GPU exits."""
    called = known(ufunc)
    loop = called.resolve_dtypes((*(it.dtype for it in operands), *[None] * called.nout))
    inputs = [numbers.cast_to(t, it, dtype) for it, dtype in zip(operands, loop)]
    return call_loop(t, called, inputs, loop[called.nin :])
