"""`sort`, `argsort` and `lexsort`."""

from typing import Any

import numpy as np

from axiswise.frontend.dtypes import constant
from axiswise.frontend.foreign import sort_of
from axiswise.frontend.primitives import (
    Vector,
    as_primitive,
    map_elements,
    on_gpu,
    side_by_side,
    unsupported,
)
from axiswise.frontend.registry import implements, static, unchecked
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Array, Scalar, Value
from axiswise.ir.types import BOOL
from axiswise.library.along import checked_axis, map_along
from axiswise.library.order.keys import from_key, key_type, keys_of, leading, padded, to_tying_key
from axiswise.library.order.network import Columns, sort_by_network
from axiswise.library.order.radix import sort_by_radix
from axiswise.types import Kind, is_float

_POSITION_BITS = 32
_NETWORK_ROWS_PER_BYTE = 32  # In one lane, a network beats a radix sort up to this many keys for each byte.


def sort_keys(columns: Columns, sorted_bits: int = 0) -> None:
    keys = columns[0]
    if side_by_side() or len(keys) <= _NETWORK_ROWS_PER_BYTE * keys.itemsize:
        sort_by_network(columns)
    elif on_gpu() or len(columns) > 1 or keys.itemsize < 4 or not _sorted_by_numpy(keys):
        sort_by_radix(columns, sorted_bits)


@as_primitive
def _sorted_by_numpy(t: Tracer, keys: Array) -> Value:
    """Its sort of one array is written in vectors for each processor, and beats a radix sort threefold."""
    function = t.captures.follow(-1, sort_of, keys.dtype)
    if isinstance(function, Scalar):
        t.emit("sort", BOOL, keys.pointer, t.op("sub", keys.shape[0], 1), function.value)
    return constant(isinstance(function, Scalar))


def sorted_values(x: Vector) -> Vector:
    keys, dtype = keys_of(x)[0], x.dtype
    sort_keys((keys,))
    return map_elements(lambda key: from_key(key, dtype), leading(keys, len(x)))


@unchecked
def stably_sorted_values(x: Vector) -> Vector:
    """Only zeros can be equal and yet differ, so they alone are put back in the order they came in."""
    result = sorted_values(x)
    if is_float(x.dtype):
        place, has_negative_zero = 0, False
        for i in range(len(x)):
            place += int(x[i] < 0)
            has_negative_zero |= bool((x[i] == 0) & np.signbit(x[i]))
        if has_negative_zero:
            for i in range(len(x)):
                if x[i] == 0:
                    result[place] = x[i]
                    place += 1
    return result


@unchecked
def sorting_order(x: Vector) -> Vector:
    """Ties go by position, which shares a word with the key if there is room."""
    count = len(x)
    keys = padded(count, key_type(x.dtype) if x.itemsize == 8 else np.dtype(np.int64))
    if x.itemsize == 8:
        positions = padded(count, np.dtype(np.int64))
        for i in range(count):
            keys[i], positions[i] = to_tying_key(x[i]), i
        sort_keys((keys, positions))
        return leading(positions, count)
    if count >= 1 << _POSITION_BITS:
        unsupported("an argsort of 2**32 values or more")
    for i in range(count):
        key = to_tying_key(x[i])
        signed = np.int64(key) - (1 << 31) if key.dtype == np.uint32 else np.int64(key)
        keys[i] = signed * (1 << _POSITION_BITS) + i
    sort_keys((keys,), _POSITION_BITS)
    return leading(keys, count) & ((1 << _POSITION_BITS) - 1)


@static
def _is_stable(kind: Any) -> bool | None:
    """None for a kind that is not known here."""
    return {None: False, "quicksort": False, "heapsort": False, "mergesort": True, "stable": True}.get(kind)


def _wants_stability(kind: Any, stable: Any) -> Any:
    if _is_stable(kind) is None or (kind is not None and stable is not None):
        unsupported("this `kind` of sort")
    return _is_stable(kind) or stable


def _complex_order(z: Vector) -> Vector:
    """By the real parts, and then by the imaginary ones."""
    if np.any(np.isnan(z)):
        unsupported("a sort of complex numbers with NaN")
    return lexsort((z.imag, z.real))


@implements(np.sort, kinds=Kind.NUMBER)
def sort(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Vector:
    is_stable = _wants_stability(kind, stable)
    if np.iscomplexobj(a):
        return map_along(lambda z: taken(z, _complex_order(z)), a, axis)
    if is_stable:
        return map_along(stably_sorted_values, a, axis)
    return map_along(sorted_values, a, axis)


@implements(np.ndarray.sort, kinds=Kind.NUMBER)
def sort_in_place(a: Vector, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> None:
    a[...] = sort(a, checked_axis(axis, a.ndim), kind, stable=stable)


@implements(np.argsort, np.ndarray.argsort, kinds=Kind.NUMBER)
def argsort(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Vector:
    _wants_stability(kind, stable)
    return map_along(_complex_order if np.iscomplexobj(a) else sorting_order, a, axis, np.dtype(np.int64))


@implements(np.lexsort, kinds=Kind.ORDERED)
def lexsort(keys: Any) -> Vector:
    """Stable sorts, from the least significant key to the most."""
    if not isinstance(keys, (tuple, list)) or not keys or any(np.ndim(key) != 1 for key in keys):
        unsupported("`np.lexsort` of anything but a tuple of 1-D keys")
    order = sorting_order(np.asarray(keys[0]))
    for key in keys[1:]:
        if len(key) != len(order):
            raise ValueError
        order = taken(order, sorting_order(taken(np.asarray(key), order)))
    return order


@unchecked
def taken(x: Vector, order: Vector) -> Vector:
    """`x[order]`, for positions that are in range."""
    result = np.empty(len(order), x.dtype)
    for i in range(len(order)):
        result[i] = x[order[i]]
    return result
