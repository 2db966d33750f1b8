"""`as_strided`, for strides that are multiples of the array's own; `flags`, and `np.require`."""

import operator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided as numpy_as_strided

from axiswise.errors import Unsupported
from axiswise.frontend import arrays, numbers
from axiswise.frontend.dtypes import constant, known
from axiswise.frontend.primitives import Vector, as_primitive, unsupported
from axiswise.frontend.registry import implements, native, static
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import NONE, Array, Tuple, Value
from axiswise.library.arguments import counting, unrolled
from axiswise.library.creation import checked_shape, lengths_argument
from axiswise.types import STORABLE

_OVERLAPPING = "a write into a view from `as_strided`"


class Stride:
    """A multiple of an axis' stride. Its bytes are unknown, since a kernel has its own layout."""

    def __init__(self, array: Vector, axis: int, times: int = 1) -> None:
        self.array, self.axis, self.times = array, axis, times

    def __mul__(self, factor: int) -> "Stride":
        return Stride(self.array, self.axis, self.times * operator.index(factor))

    __rmul__ = __mul__

    def __bool__(self) -> bool:
        return bool(unsupported("the truth of a stride"))


@implements(np.ndarray.strides, kinds=STORABLE)
def strides_of(a: Vector) -> tuple[Stride, ...]:
    return tuple([Stride(a, axis) for axis in counting(a.ndim)])


@as_primitive
def _restrided(t: Tracer, a: Array, shape: Value, strides: Tuple) -> Value:
    steps = []
    for stride in strides.items:
        owner, axis, times = stride.items  # type: ignore[attr-defined]
        if (owner.pointer, owner.strides) != (a.pointer, a.strides):
            raise Unsupported("`as_strided` with the strides of another array")
        steps.append(t.op("mul", a.strides[known(axis)], numbers.as_index(t, times)))
    return replace(a, shape=lengths_argument(t, shape), strides=tuple(steps), read_only=_OVERLAPPING)


@implements(numpy_as_strided, kinds=STORABLE)
def as_strided(x: Vector, shape: Any, strides: Any, subok: bool = False, writeable: bool = True) -> Vector:
    shape, strides = checked_shape(shape), unrolled(*strides)
    for _, stride in zip(shape, strides, strict=True):
        if not isinstance(stride, Stride):
            unsupported("`as_strided` with strides in bytes", "use multiples of the array's `strides`")
    for axis in counting(x.ndim):
        last = 0
        for length, stride in zip(shape, strides):
            if stride.axis == axis:
                last += max(length - 1, 0) * (stride.times if stride.times >= 0 else x.shape[axis])
        if last >= x.shape[axis]:
            unsupported("`as_strided` beyond the ends of an axis")
    return _restrided(x, shape, tuple([(it.array, it.axis, it.times) for it in strides]))


@native(np.ndarray.setflags, kinds=STORABLE)
def set_flags(t: Tracer, a: Value, write: Value = NONE) -> Value:
    """A write into a view from `as_strided` exits whatever its flag."""
    if not (isinstance(a, Array) and a.read_only == _OVERLAPPING and not known(write)):
        raise Unsupported("`setflags` of this array")
    return NONE


@static
def _initials(requirements: Any) -> str:
    """NumPy checks their names."""
    np.require(np.empty(0), requirements=requirements)
    return "".join(name[0].upper() for name in requirements or ())


@as_primitive
def _is_read_only(t: Tracer, a: Value) -> Value:
    return constant(isinstance(a, Array) and a.read_only == arrays.READ_ONLY)


@as_primitive
def _is_writeable(t: Tracer, a: Value) -> Value:
    if not isinstance(a, Array) or a.read_only not in ("", arrays.READ_ONLY):
        raise Unsupported("the flags of this array")
    return constant(not a.read_only)


class Flags:
    """Only the one that does not depend on the layout."""

    def __init__(self, array: Vector) -> None:
        object.__setattr__(self, "writeable", _is_writeable(array))

    def __setattr__(self, name: str, value: Any) -> None:
        unsupported("a change to an array's flags")


@implements(np.ndarray.flags, kinds=STORABLE)
def flags_of(a: Vector) -> Flags:
    return Flags(a)


@implements(np.require, kinds=STORABLE)
def require(a: Any, dtype: Any = None, requirements: Any = None) -> Any:
    flags = _initials(
        requirements if requirements is None or isinstance(requirements, str) else unrolled(*requirements)
    )
    array = np.asarray(a, dtype)
    if "O" in flags or ("F" in flags and array.ndim > 1):
        unsupported("`np.require` of an array that owns its data, or is in Fortran's order")
    if "W" in flags and _is_read_only(array):
        return array.copy()
    return np.ascontiguousarray(array) if array.ndim and ("C" in flags or "F" in flags) else array
