"""Takes complex numbers apart, and puts them together."""

from dataclasses import replace
from typing import Any

import numpy as np

from axiswise.frontend import complex_parts, lists, numbers
from axiswise.frontend.primitives import Number, as_primitive
from axiswise.frontend.registry import implements
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Array, Scalar, Static, Value
from axiswise.types import Kind, complex_dtype, is_complex, real_dtype


@as_primitive
def from_parts(t: Tracer, real: Scalar, imag: Value) -> Value:
    """NumPy's complex number whose parts have the type of `real`, which is float32 or float64."""
    return complex_parts.joined(t, real, numbers.assign(t, imag, real.dtype), complex_dtype(real.dtype))


@as_primitive
def _part_of(t: Tracer, value: Value, name: Static) -> Value:
    """Of an array it is a view."""
    whole = value if isinstance(value, Scalar) else lists.as_array(t, value)
    if isinstance(whole, Array):
        return replace(whole, dtype=real_dtype(whole.dtype), part=name.object)
    return complex_parts.part(t, whole, name.object)


@implements(np.iscomplexobj, kinds=Kind.NUMBER)
def has_complex_type(x: Any) -> bool:
    return is_complex(np.asarray(x).dtype)


@implements(np.isrealobj, kinds=Kind.NUMBER)
def has_real_type(x: Any) -> bool:
    return not has_complex_type(x)


@implements(np.real, np.ndarray.real, float.real, int.real, complex.real, kinds=Kind.ARITHMETIC)
def real(val: Any) -> Any:
    if has_complex_type(val):
        return _part_of(val, "real")
    if isinstance(val, bool):
        return int(val)
    return val if np.isscalar(val) else np.asarray(val)


@implements(np.imag, np.ndarray.imag, float.imag, int.imag, complex.imag, kinds=Kind.ARITHMETIC)
def imag(val: Any) -> Any:
    if has_complex_type(val):
        return _part_of(val, "imag")
    if np.isscalar(val):
        return type(real(val))(0)
    return np.broadcast_to(np.zeros_like(val), np.shape(val))  # NumPy's is read-only too.


@implements("assign part", kinds=Kind.ARITHMETIC)
def assign_part(a: Any, name: str, values: Any) -> None:
    """`a.real = values`, or the same of `imag`."""
    if name == "imag" and not has_complex_type(a):
        raise TypeError
    (real(a) if name == "real" else imag(a))[...] = values


@implements(np.ndarray.conj, np.ndarray.conjugate, kinds=Kind.ARITHMETIC)
def conjugate(a: Any) -> Any:
    """Of a real array, the method gives the array itself."""
    return np.conjugate(a) if has_complex_type(a) else a


@implements(np.iscomplex, kinds=Kind.ARITHMETIC)
def has_imaginary_part(x: Any) -> Any:
    return np.not_equal(imag(x), 0)


@implements(np.isreal, kinds=Kind.ARITHMETIC)
def lacks_imaginary_part(x: Any) -> Any:
    return imag(x) == 0


@implements(np.angle, kinds=Kind.ARITHMETIC)
def angle(z: Any, deg: bool = False) -> Any:
    values = np.asarray(z)
    radians = np.arctan2(values.imag if has_complex_type(values) else 0, values.real)
    return radians * (180 / np.pi) if deg else radians


def squared_size(x: Any) -> Number:
    """`abs(x) ** 2` without the root, of real and complex numbers alike."""
    return np.square(x.real) + np.square(x.imag) if is_complex(x.dtype) else np.square(x)
