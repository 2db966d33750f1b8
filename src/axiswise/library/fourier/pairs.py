"""Complex arithmetic on pairs of floats, and the roots of unity."""

from typing import Any

import numpy as np

from axiswise.frontend import arrays, numbers
from axiswise.frontend.primitives import Number, Vector, as_primitive, fma, primitive, select
from axiswise.frontend.registry import unchecked
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import NONE, Array, Tuple, Value
from axiswise.ir import nodes as ir
from axiswise.library.reuse import traced_once
from axiswise.library.tables import table
from axiswise.library.transcendental.trigonometric import sine_and_cosine

Pair = tuple[Number, Number]


def _places(t: Tracer, i: Value) -> tuple[ir.Value, ir.Value]:
    first = t.op("mul", numbers.as_index(t, i), 2)
    return first, t.op("add", first, 1)


@as_primitive
def load(t: Tracer, pairs: Array, i: Value) -> Value:
    """This and `store` are native, since they would be a third of the time that tracing an FFT takes."""
    return Tuple(tuple(arrays.load(t, pairs, (place,)) for place in _places(t, i)))


@as_primitive
def store(t: Tracer, pairs: Array, i: Value, real: Value, imag: Value) -> Value:
    for place, part in zip(_places(t, i), (real, imag), strict=True):
        arrays.store(t, pairs, (place,), numbers.assign(t, part, pairs.dtype))
    return NONE


def times(number: Pair, factor: Pair) -> Pair:
    (real, imag), (c, s) = number, factor
    return fma(real, c, -(imag * s)), fma(real, s, imag * c)


@unchecked
def root(k: int, n: int) -> Pair:
    """exp(-2 pi i k / n), for k from 0 up. Quarter turns come off first, so symmetries hold exactly."""
    quarters, period = 4 * np.float64(k), np.float64(n)
    whole = np.rint(quarters / period)
    angle = fma(-whole, period, quarters) / period * (np.pi / 2)
    (s, s_low), (c, c_low) = sine_and_cosine((angle, np.float64(0)))
    quadrant, s, c = np.int32(whole), s + s_low, c + c_low
    s, c = select(quadrant & 1, c, s), select(quadrant & 1, 0 - s, c)
    return select(quadrant & 2, 0 - c, c), select(quadrant & 2, s, 0 - s)


@unchecked
def roots(n: int, count: int, dtype: Any) -> Vector:
    """A table of the first `count` powers of `root(1, n)`. The count must follow from n."""
    return table(n, 2 * count, dtype, lambda pairs: traced_once(_fill_roots, pairs, n))


@unchecked
def _fill_roots(pairs: Vector, n: int) -> None:
    for k in range(primitive("shr", len(pairs), 1)):
        store(pairs, k, *root(k, n))
