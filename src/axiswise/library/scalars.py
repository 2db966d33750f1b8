"""Conversions between numbers, and questions about types."""

import operator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import attributes, lists, numbers, operators, ufuncs
from axiswise.frontend.captures import is_library_class
from axiswise.frontend.classes import python_class, special
from axiswise.frontend.dtypes import VARIABLE, constant, known, python_type, register_type, storage_type
from axiswise.frontend.float_errors import in_routine
from axiswise.frontend.registry import STATIC, native
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import (
    FLOAT,
    Array,
    Captured,
    Instance,
    LocalClass,
    Partial,
    Scalar,
    Static,
    Tuple,
    Value,
    python_bool,
)
from axiswise.ir.types import I64
from axiswise.types import (
    DType,
    Kind,
    is_bool,
    is_complex,
    is_half,
    is_integer_or_bool,
    is_signed,
    is_unitless,
)

STATIC.update([np.dtype, np.finfo, np.iinfo, np.issubdtype, np.can_cast, np.promote_types])
_ZERO = constant(0)


def dtype_argument(value: Value) -> DType:
    if (thing := known(value)) is VARIABLE:
        raise Unsupported("a dtype that is not a constant")
    try:
        dtype: DType = np.dtype(thing)
    except TypeError:
        raise Unsupported(f"the dtype {thing!r}") from None
    if not dtype.isnative:
        raise Unsupported(f"the dtype {dtype}")
    register_type(dtype)
    return dtype


@native(int, kinds=Kind.NUMBER)
def to_int(t: Tracer, value: Value = _ZERO) -> Value:
    if known(value) is not VARIABLE:
        return operators.evaluate(t, int, [known(value)])
    return numbers.truncate(t, numbers.scalar(t, value))


@native(float, kinds=Kind.ARITHMETIC)
def to_float(t: Tracer, value: Value = _ZERO) -> Value:
    if known(value) is not VARIABLE:
        return operators.evaluate(t, float, [known(value)])
    return Scalar(numbers.cast_to(t, numbers.scalar(t, value), FLOAT).value, FLOAT, python=True)


@native(bool, kinds=Kind.NUMBER)
def to_bool(t: Tracer, value: Value = _ZERO) -> Value:
    return python_bool(operators.truth(t, value))


@native("scalar type", kinds=Kind.NUMBER)
def to_numpy_scalar(t: Tracer, dtype: Value, value: Value = _ZERO) -> Value:
    if isinstance(known(value), str):
        return operators.evaluate(t, known(dtype).type, [known(value)])
    return lists.as_array(t, value, known(dtype))


@native(abs, operator.abs, kinds=Kind.NUMBER)
def absolute(t: Tracer, value: Value) -> Value:
    if known(value) is not VARIABLE:
        return operators.evaluate(t, abs, [known(value)])
    if isinstance(value, lists.SEQUENCES):
        t.fail()
    if not (isinstance(value, Scalar) and value.python):
        return ufuncs.apply(t, np.absolute, [value], is_operator=True)
    if is_complex(value.dtype):
        with in_routine(t):
            return t.invoke("complex abs", value)
    if is_integer_or_bool(value.dtype):
        value = numbers.truncate(t, value)
        if is_signed(value.dtype):
            numbers.exit_if_huge(t, t.op("eq", value.value, -(1 << 63)))
    return Scalar(t.op("abs", value.value), value.dtype, python=True)


@native(np.ndarray.view, kinds=Kind.ORDERED)
def view(t: Tracer, value: Value, dtype: Value) -> Value:
    target = dtype_argument(dtype)
    if is_unitless(target):
        raise Unsupported(f"a view as {target} with no unit")
    if (
        isinstance(value, Array)
        and storage_type(value.dtype) is storage_type(target) is I64
        and not value.swapped
    ):
        return replace(value, dtype=target)
    if not isinstance(value, Scalar) or value.dtype.itemsize != target.itemsize:
        raise Unsupported("`.view` of an array, or as a type of another size")
    stored = numbers.encode(t, value)
    if not is_bool(target) and not is_half(target):
        return Scalar(t.emit("bitcast", register_type(target), stored), target)
    return numbers.decode(t, t.emit("bitcast", storage_type(target), stored), target)


@native(type, kinds=Kind.NUMBER)
def type_of(t: Tracer, value: Value) -> Value:
    if is_library_class(kind := attributes.type_of(t, value)) and not t.in_library:
        raise Unsupported(f"the type of a {kind.__name__}")
    if isinstance(value, Instance):
        return value.kind if kind is python_class(t, value.kind) else Static(kind)
    source = value.source if isinstance(value, Captured) else t.captures.records.get(value)
    if source is None and isinstance(value, Tuple) and value.kind is not tuple:
        raise Unsupported("the type of this named tuple", "use `isinstance`")
    if source is None:
        return Static(kind)
    return t.captures.follow(source, getattr, "__class__")  # A user's class may change.


@native(isinstance, kinds=Kind.NUMBER)
def is_instance(t: Tracer, value: Value, kinds: Value) -> Value:
    def classes(kind: Value) -> Any:
        if isinstance(kind, Tuple):
            return tuple(map(classes, kind.items))
        if isinstance(kind, Captured) and isinstance(t.captures.objects[kind.source], type):
            return t.captures.objects[kind.source]
        if isinstance(kind, LocalClass):
            return kind.outline
        if not isinstance(kind, Static):
            raise Unsupported("`isinstance` with this second argument")
        return kind.object

    kind = attributes.type_of(t, value)
    if is_library_class(kind) and not t.in_library:  # The class that it stands for has other bases.
        names = kinds.items if isinstance(kinds, Tuple) else (kinds,)
        if any(
            getattr(classes(it), "__module__", "") not in ("builtins", "numpy") or known(it) is int
            for it in names
        ):
            raise Unsupported(f"`isinstance` of a {kind.__name__}")
    if kind in t.classes and _asks_for_methods(classes(kinds)):
        raise Unsupported("`isinstance` with an abstract class")
    return constant(issubclass(kind, classes(kinds)))


def _asks_for_methods(kinds: Any) -> bool:
    """The outline of a class that the function defines has none."""
    return any(map(_asks_for_methods, kinds)) if isinstance(kinds, tuple) else type(kinds) is not type


@native(callable, kinds=Kind.NUMBER)
def is_callable(t: Tracer, value: Value) -> Value:
    if isinstance(value, Instance):
        return constant(special(t, value, "__call__") is not None)
    kind = partial if isinstance(value, Partial) else attributes.type_of(t, value)
    return constant(any("__call__" in vars(base) for base in kind.__mro__))


@native(np.isscalar, kinds=Kind.NUMBER)
def is_scalar(t: Tracer, value: Value) -> Value:
    return constant(issubclass(attributes.type_of(t, value), (np.generic, int, float, complex, str)))


@native(np.result_type, kinds=Kind.NUMBER)
def result_type(t: Tracer, *values: Value) -> Value:
    def example(value: Value) -> Any:
        if isinstance(value, Scalar) and value.python:
            return python_type(value.dtype)()
        return value.dtype if isinstance(value, (Scalar, Array)) else dtype_argument(value)

    return operators.evaluate(t, np.result_type, [example(value) for value in values])
