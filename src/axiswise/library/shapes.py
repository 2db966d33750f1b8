"""An array's attributes, and views of it in other shapes."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import arrays, lists, numbers
from axiswise.frontend.builder import error
from axiswise.frontend.dtypes import constant
from axiswise.frontend.primitives import Number, Vector
from axiswise.frontend.registry import implements, native
from axiswise.frontend.values import Array, Numbers, Scalar, Static, Tuple, Value, python_int
from axiswise.ir import nodes as ir
from axiswise.library.creation import lengths_argument

if TYPE_CHECKING:
    from axiswise.frontend.tracer import Tracer

_MINUS_ONE = ir.Const(ir.ONE.type, -1)


def _lengths(t: "Tracer", a: Value) -> arrays.Shape:
    array = a if numbers.is_huge(a) else lists.as_array(t, a)
    return array.shape if isinstance(array, Array) else ()


@native(np.shape, np.ndarray.shape)
def shape(t: "Tracer", a: Value) -> Value:
    return Tuple(tuple(map(python_int, _lengths(t, a))))


@native(np.ndim, np.ndarray.ndim)
def ndim(t: "Tracer", a: Value) -> Value:
    return constant(len(_lengths(t, a)))


@native(np.size, np.ndarray.size)
def size(t: "Tracer", a: Value) -> Value:
    return python_int(arrays.size(t, _lengths(t, a)))


@native(np.ndarray.dtype)
def dtype(t: "Tracer", a: Array | Scalar) -> Value:
    return Static(a.dtype)


@implements(np.ndarray.itemsize)
def itemsize(a: Vector) -> Number:
    return a.dtype.itemsize


@native(np.transpose, np.ndarray.transpose, np.ndarray.T)
def transpose(t: "Tracer", a: Value) -> Value:
    array = lists.as_array(t, a)
    return (
        replace(array, shape=array.shape[::-1], strides=array.strides[::-1])
        if isinstance(array, Array)
        else array
    )


@native(np.reshape, np.ndarray.reshape)
def reshape(t: "Tracer", a: Value, shape: Value, *more: Value) -> Value:
    source = lists.as_array(t, a)
    array = source if isinstance(source, Array) else arrays.tabulate(t, (ir.ONE,), lambda _: source)
    lengths, total = (
        lengths_argument(t, Tuple((shape, *more)) if more else shape),
        arrays.size(t, array.shape),
    )
    if not lengths or lengths.count(_MINUS_ONE) > 1:
        raise Unsupported("a reshape to no dimensions, or with two unknown ones")
    given = tuple(length for length in lengths if length != _MINUS_ONE)
    product = arrays.size(t, given)
    unknown = t.op("quot", total, t.op("max", product, 1))
    wrong = t.op("ne", product, total)
    if len(given) < len(lengths):
        wrong = t.op("or", t.op("eq", product, 0), t.op("ne", t.op("mul", unknown, product), total))
    for length in given:
        wrong = t.op(
            "or",
            wrong,
            t.op(
                "or",
                t.op("lt", length, 0),
                t.op("gt", length, t.op("select", t.op("eq", total, 0), 1 << 31, total)),
            ),
        )
    refusal = error(
        ValueError, f"cannot reshape array of size {{}} into shape ({','.join(['{}'] * len(lengths))})"
    )
    t.fail_if(wrong, refusal, total, *lengths)
    lengths = tuple(unknown if length == _MINUS_ONE else t.op("max", length, 0) for length in lengths)
    if len(array.shape) > 1 and not arrays.is_dense(t, array):
        array = replace(
            arrays.copy(t, array), read_only="a write into a reshaped array that may or may not be a view"
        )
    step = array.strides[-1]
    return replace(
        array,
        shape=lengths,
        strides=tuple(t.op("mul", stride, step) for stride in arrays.dense_strides(t, lengths)),
    )


@native(np.ravel, np.ndarray.ravel)
def ravel(t: "Tracer", a: Value) -> Value:
    """NumPy gives a view if the array is contiguous, which an input is only for some layouts."""
    flat = cast(Array, reshape(t, a, constant(-1)))
    if flat.operand is None and flat.strides == (ir.ONE,):
        return flat
    return replace(
        arrays.copy(t, flat), read_only="a write into a raveled array that may or may not be a view"
    )


@implements(np.ndarray.flatten)
def flatten(a: Vector) -> Vector:
    return np.reshape(a, -1).copy()


@implements(np.atleast_1d)
def atleast_1d(a: Any) -> Vector:
    return np.asarray(a) if np.ndim(a) else np.reshape(a, 1)


@native(np.ndarray.item)
def item(t: "Tracer", a: Value) -> Value:
    if isinstance(a, Array):
        refusal = error(ValueError, "can only convert an array of size 1 to a Python scalar")
        t.fail_if(t.op("ne", arrays.size(t, a.shape), 1), refusal)
        a = arrays.load(t, a, (ir.ZERO,) * len(a.shape))
    return numbers.to_python(t, numbers.scalar(t, a))


@native(np.ndarray.tolist)
def tolist(t: "Tracer", a: Value) -> Value:
    if not isinstance(a, Array):
        return item(t, a)
    if len(a.shape) > 1:
        raise Unsupported("`.tolist` of a 2-D array")
    items = arrays.tabulate(t, a.shape, lambda index: numbers.to_python(t, arrays.load(t, a, index)))
    return lists.new_list(t, Numbers(items, a.shape[0], python=True))
