"""An array's attributes, and views of it in other shapes."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import arrays, lists, numbers
from axiswise.frontend.dtypes import constant, known
from axiswise.frontend.primitives import Number, Vector
from axiswise.frontend.registry import implements, native
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import NONE, Array, Numbers, Scalar, Static, Tuple, Value, is_none, python_int
from axiswise.ir import nodes as ir
from axiswise.library.along import count_along
from axiswise.library.creation import lengths_argument, require_row_major
from axiswise.types import Kind


def _lengths(t: Tracer, a: Value) -> arrays.Shape:
    array = a if numbers.is_huge(a) else lists.as_array(t, a)
    return array.shape if isinstance(array, Array) else ()


@native(np.shape, np.ndarray.shape, kinds=Kind.NUMBER)
def shape(t: Tracer, a: Value) -> Value:
    return Tuple(tuple(map(python_int, _lengths(t, a))))


@native(np.ndim, np.ndarray.ndim, kinds=Kind.NUMBER)
def ndim(t: Tracer, a: Value) -> Value:
    return constant(len(_lengths(t, a)))


@native(np.size, np.ndarray.size, kinds=Kind.NUMBER)
def size(t: Tracer, a: Value, axis: Value = NONE) -> Value:
    if not is_none(axis):
        return t.invoke(count_along, lists.as_array(t, a), axis)
    return python_int(arrays.size(t, _lengths(t, a)))


@native(np.ndarray.dtype, kinds=Kind.NUMBER)
def dtype(t: Tracer, a: Array | Scalar) -> Value:
    return Static(a.dtype)


@implements(np.ndarray.itemsize, kinds=Kind.NUMBER)
def itemsize(a: Vector) -> Number:
    return a.dtype.itemsize


@native(np.ndarray.T, kinds=Kind.NUMBER)
def transpose(t: Tracer, a: Value) -> Value:
    array = lists.as_array(t, a)
    if not isinstance(array, Array):
        return array
    return replace(array, shape=array.shape[::-1], strides=array.strides[::-1])


def _fitted_lengths(t: Tracer, lengths: arrays.Shape, total: ir.Value) -> arrays.Shape:
    """The lengths of a shape that holds `total` elements. A negative one stands for what is left."""
    are_open = [t.rarely("an unknown length at run time", t.op("lt", n, 0)) for n in lengths]
    given = tuple(t.op("select", is_open, 1, n) for is_open, n in zip(are_open, lengths, strict=True))
    has_open: ir.Value = ir.FALSE
    for is_open in are_open:
        t.fail_if(t.op("and", has_open, is_open))
        has_open = t.op("or", has_open, is_open)
    product = arrays.size(t, given)
    rest = t.op("quot", total, t.op("max", product, 1))
    is_uneven = t.op("or", t.op("eq", product, 0), t.op("ne", t.op("mul", rest, product), total))
    wrong = t.op("select", has_open, is_uneven, t.op("ne", product, total))
    longest = t.op("select", t.op("eq", total, 0), 1 << 31, total)
    for length in given:
        wrong = t.op("or", wrong, t.op("gt", length, longest))
    t.fail_if(wrong)
    return tuple(
        t.op("select", is_open, rest, t.op("max", n, 0)) for is_open, n in zip(are_open, lengths, strict=True)
    )


@native(np.reshape, np.ndarray.reshape, kinds=Kind.NUMBER)
def reshape(t: Tracer, a: Value, shape: Value, *more: Value, order: Value = NONE) -> Value:
    lengths = lengths_argument(t, Tuple((shape, *more)) if more else shape)
    if known(order) == "F":
        return transpose(t, reshape(t, transpose(t, a), Tuple(tuple(map(python_int, lengths[::-1])))))
    require_row_major(t, order)
    source = lists.as_array(t, a)
    array = source if isinstance(source, Array) else arrays.tabulate(t, (ir.ONE,), lambda _: source)
    if not lengths:
        raise Unsupported("a reshape to no dimensions")
    lengths = _fitted_lengths(t, lengths, arrays.size(t, array.shape))
    may_be_copied = array.pointer in t.transposed and not t.in_library
    if len(array.shape) > 1 and (may_be_copied or not arrays.is_dense(t, array)):
        array = arrays.copy_or_view(t, array)
    step = array.strides[-1]
    return replace(
        array,
        shape=lengths,
        strides=tuple(t.op("mul", stride, step) for stride in arrays.dense_strides(t, lengths)),
    )


@native(np.ravel, np.ndarray.ravel, kinds=Kind.NUMBER)
def ravel(t: Tracer, a: Value, order: Value = NONE) -> Value:
    """NumPy gives a view if the array is contiguous, which an input is only for some layouts."""
    flat = cast(Array, reshape(t, a, constant(-1), order=order))
    if flat.operand is None and not flat.part and flat.strides == (ir.ONE,):
        return flat
    return arrays.copy_or_view(t, flat)


@implements(np.ndarray.flatten, kinds=Kind.NUMBER)
def flatten(a: Vector, order: Any = None) -> Vector:
    return np.reshape(a, -1, order=order).copy()


@implements(np.atleast_1d, kinds=Kind.NUMBER)
def atleast_1d(a: Any) -> Vector:
    return np.asarray(a) if np.ndim(a) else np.reshape(a, 1)


@native(np.ndarray.item, kinds=Kind.NUMBER)
def item(t: Tracer, a: Value) -> Value:
    if isinstance(a, Array):
        t.fail_if(t.op("ne", arrays.size(t, a.shape), 1))
        a = arrays.load(t, a, (ir.ZERO,) * len(a.shape))
    return numbers.to_python(t, numbers.scalar(t, a))


@native(np.ndarray.tolist, kinds=Kind.NUMBER)
def tolist(t: Tracer, a: Value) -> Value:
    if not isinstance(a, Array):
        return item(t, a)
    if len(a.shape) > 1:
        raise Unsupported("`.tolist` of a 2-D array")
    items = arrays.tabulate(t, a.shape, lambda index: numbers.to_python(t, arrays.load(t, a, index)))
    return lists.new_list(t, Numbers.of(items, a.shape[0], python=True))
