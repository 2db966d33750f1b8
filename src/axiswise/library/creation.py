"""Making arrays, and converting to them."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import arrays, iteration, lists, numbers
from axiswise.frontend.dtypes import constant, known
from axiswise.frontend.primitives import Number, Vector, as_primitive, tabulate, unsupported
from axiswise.frontend.registry import implements, native, unchecked
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import FLOAT, NONE, Array, Scalar, Tuple, Value, is_none, python_int
from axiswise.library.arguments import counting
from axiswise.library.scalars import dtype_argument
from axiswise.numpy_release import FILLS_CHECK_PYTHON_INTS
from axiswise.types import Kind

_TRUE = constant(True)


def lengths_argument(t: Tracer, shape: Value) -> arrays.Shape:
    values = (shape,) if isinstance(shape, Scalar) else iteration.spread(t, shape)
    return tuple(numbers.as_index(t, value) for value in values)


@as_primitive
def checked_shape(t: Tracer, shape: Value) -> Value:
    """A shape from the user, as a tuple of lengths that are safe to allocate."""
    lengths = lengths_argument(t, shape)
    if not lengths:
        raise Unsupported("a 0-d array", "use a plain variable")
    if len(lengths) == 1 and lengths[0] in t.lengths:
        return Tuple((python_int(lengths[0]),))
    for length in lengths:
        t.fail_if(t.op("lt", length, 0))
    too_many = arrays.require_affordable(t, lengths)
    # The same lengths, in a form whose bounds the compiler and the caller can rely on.
    return Tuple(tuple(python_int(t.op("select", too_many, 0, t.op("max", length, 0))) for length in lengths))


def _is_empty(shape: Value) -> bool:
    return isinstance(shape, Tuple) and not shape.items


@as_primitive
def _new_shape(t: Tracer, shape: Value) -> Value:
    """As `checked_shape`, where a scalar will stand for a 0-d array."""
    return shape if _is_empty(shape) else checked_shape(t, shape)


@as_primitive
def as_element(t: Tracer, value: Value, dtype: Value) -> Value:
    """What `array[i] = value` stores."""
    return numbers.assign(t, value, np.dtype(known(dtype)))


@as_primitive
def require_row_major(t: Tracer, order: Value) -> Value:
    """A layout decides whether a later `ravel` is a view, and every new array here is in C order."""
    if known(order) not in ("C", None):
        raise Unsupported('an `order` other than "C"', "transpose instead")
    return NONE


@native(np.empty, kinds=Kind.NUMBER)
def empty(t: Tracer, shape: Value, dtype: Value = NONE, order: Value = NONE) -> Value:
    require_row_major(t, order)
    if _is_empty(shape):
        return t.invoke(zeros, shape, dtype)
    lengths = lengths_argument(t, shape if t.unchecked else checked_shape(t, shape))
    return arrays.allocate(t, lengths, FLOAT if is_none(dtype) else dtype_argument(dtype))


@unchecked
def _filled(shape: tuple[int, ...], value: Any, dtype: Any) -> Vector:
    if not isinstance(value, str) and np.ndim(value):
        if not shape:
            unsupported("an array as the value of a 0-d array")
        result = np.empty(shape, dtype)
        result[...] = value
        return result
    number = _fill_value(value, dtype)
    return tabulate(shape, lambda *_: number) if shape else number


def _fill_value(value: Number, dtype: Any) -> Number:
    """NumPy may check the range of a Python int here, but casts a float whatever it is."""
    if type(value) is int and not FILLS_CHECK_PYTHON_INTS:
        value = np.int64(value)
    return np.asarray(np.float64(value) if isinstance(value, float) else value, dtype)


@implements(np.full, kinds=Kind.NUMBER)
def full(shape: Any, fill_value: Any, dtype: Any = None) -> Vector:
    return _filled(_new_shape(shape), fill_value, np.asarray(fill_value).dtype if dtype is None else dtype)


@implements(np.zeros, kinds=Kind.NUMBER)
def zeros(shape: Any, dtype: Any = None, order: Any = None) -> Vector:
    require_row_major(order)
    return np.full(shape, 0, np.dtype(dtype))


@implements(np.ones, kinds=Kind.NUMBER)
def ones(shape: Any, dtype: Any = None, order: Any = None) -> Vector:
    require_row_major(order)
    return np.full(shape, 1, np.dtype(dtype))


@implements(np.empty_like, kinds=Kind.NUMBER)
@unchecked
def empty_like(prototype: Any, dtype: Any = None, *, shape: Any = None) -> Vector:
    model = np.asarray(prototype)
    return np.empty(_shape_like(model, shape), model.dtype if dtype is None else dtype)


@implements(np.full_like, kinds=Kind.NUMBER)
def full_like(a: Any, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Vector:
    model = np.asarray(a)
    return _filled(_shape_like(model, shape), fill_value, model.dtype if dtype is None else dtype)


def _shape_like(model: Vector, shape: Any) -> Any:
    return model.shape if shape is None else _new_shape(shape)


@implements(np.zeros_like, kinds=Kind.NUMBER)
def zeros_like(a: Any, dtype: Any = None, *, shape: Any = None) -> Vector:
    return np.full_like(a, 0, dtype, shape=shape)


@implements(np.ones_like, kinds=Kind.NUMBER)
def ones_like(a: Any, dtype: Any = None, *, shape: Any = None) -> Vector:
    return np.full_like(a, 1, dtype, shape=shape)


@native(np.asarray, np.asanyarray, kinds=Kind.NUMBER)
def asarray(t: Tracer, a: Value, dtype: Value = NONE) -> Value:
    return lists.as_array(t, a, None if is_none(dtype) else dtype_argument(dtype))


@native(np.array, kinds=Kind.NUMBER)
def array(
    t: Tracer,
    object: Value,
    dtype: Value = NONE,
    *,
    copy: Value = _TRUE,
    order: Value = NONE,
    ndmin: Value = NONE,
) -> Value:
    if known(copy) not in (True, None) or not (known(copy) or is_none(order)):
        raise Unsupported("`np.array` with this `copy`", "use np.asarray")
    require_row_major(t, order)
    made = asarray(t, object, dtype)
    if made is object and isinstance(made, Array) and known(copy):
        made = arrays.copy(t, made)
    return made if is_none(ndmin) else t.invoke(_with_rank, made, ndmin)


def _with_rank(a: Any, least: int) -> Any:
    missing = counting(least - np.ndim(a))
    return np.expand_dims(a, missing) if missing else a


@implements(np.copy, kinds=Kind.NUMBER)
def copy(a: Any, order: Any = None) -> Vector:
    return np.array(a, order=order)


@native(np.ndarray.copy, kinds=Kind.NUMBER)
def copy_in_c_order(t: Tracer, a: Value, order: Value = NONE) -> Value:
    made = t.invoke(copy, a, order)
    if isinstance(made, Array) and known(order) in (None, "C"):
        t.transposed.discard(made.pointer)
    return made


@implements(np.astype, np.ndarray.astype, kinds=Kind.NUMBER)
def astype(x: Vector, dtype: Any, *, copy: bool = True) -> Vector:
    return np.array(x, np.dtype(dtype)) if copy else np.asarray(x, np.dtype(dtype))


@implements(np.ndarray.fill, kinds=Kind.NUMBER)
def fill(a: Vector, value: Number) -> None:
    a[...] = value


@implements(np.fromiter, kinds=Kind.NUMBER)
def fromiter(iter: Iterable[Any], dtype: Any, count: int = -1) -> Vector:
    items = []
    if operator.index(count) != 0:
        for item in iter:
            items.append(as_element(item, np.dtype(dtype)))
            if len(items) == count:
                break
    if len(items) < count:
        raise ValueError
    return np.array(items, np.dtype(dtype))
