"""`x[key]` and `x[key] = value`, where the key holds masks or arrays of indices."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import arrays, indexing, numbers
from axiswise.frontend.arrays import Shape
from axiswise.frontend.dtypes import known
from axiswise.frontend.primitives import as_primitive
from axiswise.frontend.registry import native
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import INT, NONE, Array, Scalar, Slice, Tuple, Value, is_none
from axiswise.ir import nodes as ir
from axiswise.library.masks import pack, unpack
from axiswise.types import Kind, is_bool, is_integer

_WHOLE = Slice(NONE, NONE, NONE)


@native("fancy read", kinds=Kind.NUMBER)
def read(t: Tracer, array: Array, keys: Tuple) -> Value:
    if mask := _sole_mask(t, array, keys):
        return t.invoke(pack, array, mask)
    selection = _select(t, array, keys.items)
    selection.check_bounds(t)
    return arrays.tabulate(
        t, selection.shape, lambda index: arrays.load(t, selection.view, selection.locate(t, index))
    )


@native("fancy write", kinds=Kind.NUMBER)
def write(t: Tracer, array: Array, keys: Tuple, value: Array | Scalar) -> Value:
    """The keys and the value are copied, since they may be views of `array`. Fusion drops a needless copy."""
    if mask := _sole_mask(t, array, keys):
        is_itself = (mask.offset, mask.strides) == (array.offset, array.strides)
        if _share_memory(value, array) or (_share_memory(mask, array) and not is_itself):
            # Here NumPy reads as it writes, in runs that depend on the layout.
            raise Unsupported("a write through a mask, from another view of the same array", "copy it first")
        if isinstance(value, Scalar):
            return t.invoke(write_where, replace(array, shape=mask.shape), mask, value)
        if len(value.shape) > 1:
            t.fail()
        if len(mask.shape) == 1:
            return t.invoke(unpack, array, arrays.copy(t, mask), value)
    selection = _select(t, array, tuple(arrays.copy(t, k) if isinstance(k, Array) else k for k in keys.items))
    source = _broadcast_copy(t, value, selection.shape)
    selection.check_bounds(t)

    def store(index: Shape) -> None:
        arrays.store(t, selection.view, selection.locate(t, index), _element(t, source, index))

    _for_each(t, selection.shape, store)
    return NONE


def _broadcast_copy(t: Tracer, part: Array | Scalar, shape: Shape) -> Array | Scalar:
    return arrays.broadcast_to(t, arrays.copy(t, part), shape) if isinstance(part, Array) else part


def _share_memory(part: Array | Scalar, array: Array) -> bool:
    return isinstance(part, Array) and part.pointer is array.pointer


@as_primitive
def write_where(t: Tracer, target: Array, mask: Array | Scalar, value: Array | Scalar) -> Value:
    """Broadcasts `value`, which has the target's dtype, and writes it where `mask` holds."""
    flags, source = _broadcast_copy(t, mask, target.shape), _broadcast_copy(t, value, target.shape)

    def store(index: Shape) -> None:
        flag, new, old = (_element(t, part, index).value for part in (flags, source, target))
        arrays.store(t, target, index, Scalar(t.op("select", flag, new, old), target.dtype))

    _for_each(t, target.shape, store)
    return NONE


@dataclass
class _Selection:
    """The key's slices give `view`, and each of `indices` then picks along one of its axes."""

    view: Array
    indices: dict[int, Array | Scalar]  # By the view's axis.
    common: Shape  # What the indices broadcast to.
    start: int  # Where `common` comes in the result's shape.

    @property
    def shape(self) -> Shape:
        rest = tuple(length for axis, length in enumerate(self.view.shape) if axis not in self.indices)
        return rest[: self.start] + self.common + rest[self.start :]

    def check_bounds(self, t: Tracer) -> None:
        """In a pass of its own, so that the selection cannot fail and may fuse."""
        for axis, indices in () if t.unchecked else self.indices.items():
            _check_each(t, indices, self.view.shape[axis])

    def locate(self, t: Tracer, index: Shape) -> Shape:
        """The view's index for one of the result's."""
        stop = self.start + len(self.common)
        located = list(index[: self.start] + index[stop:])
        for axis, indices in self.indices.items():
            position = _position(t, indices, index[self.start : stop])
            wrapped = t.op("add", position, self.view.shape[axis])
            located.insert(axis, t.op("select", t.op("lt", position, 0), wrapped, position))
        return tuple(located)


def _select(t: Tracer, array: Array, keys: tuple[Value, ...]) -> _Selection:
    used = sum(map(_axes_taken, keys))
    if used > len(array.shape) or sum(known(key) is Ellipsis for key in keys) > 1:
        t.fail()
    basic: list[Value] = []
    indices: dict[int, Array | Scalar] = {}
    for key in keys:
        axis = sum(not is_none(part) for part in basic)
        if known(key) is Ellipsis:
            basic += [_WHOLE] * (len(array.shape) - used)
        elif _is_basic(key):
            basic.append(key)
        else:
            for part in _as_indices(t, key, array, axis):
                indices[len(basic)] = part
                basic.append(_WHOLE)
    common, stretched = arrays.broadcast(t, [*indices.values()])
    indices = dict(zip(indices, cast(list[Array | Scalar], stretched)))
    # The indices' axes stay in place if nothing comes between them in the key, and otherwise go first.
    places = [place for place, key in enumerate(keys) if not _is_basic(key)]
    start = min(indices) if places[-1] - places[0] < len(places) else 0
    return _Selection(cast(Array, indexing.get_item(t, array, Tuple(tuple(basic)))), indices, common, start)


def _is_mask(key: Value) -> bool:
    return isinstance(key, Array) and is_bool(key.dtype)


def _is_basic(key: Value) -> bool:
    return isinstance(key, Slice) or is_none(key) or known(key) is Ellipsis


def _axes_taken(key: Value) -> int:
    if _is_mask(key):
        return len(cast(Array, key).shape)
    return int(isinstance(key, Slice) or not _is_basic(key))


def _sole_mask(t: Tracer, array: Array, keys: Tuple) -> Array | None:
    """The key, if it is one mask over all of the axes."""
    mask = cast(Array, keys.items[0])
    if len(keys.items) > 1 or not _is_mask(mask) or len(mask.shape) != len(array.shape):
        return None
    _check_mask(t, mask, array, 0)
    return mask


def _check_mask(t: Tracer, mask: Array, array: Array, first_axis: int) -> None:
    """NumPy lets an empty mask fit any axis."""
    for axis, length in enumerate(mask.shape, first_axis):
        wrong = t.op("and", t.op("ne", length, array.shape[axis]), t.op("ne", length, 0))
        t.fail_if(wrong)


def _as_indices(t: Tracer, key: Value, array: Array, axis: int) -> tuple[Array | Scalar, ...]:
    if not isinstance(key, Array):
        if any(not is_integer(option.dtype) for option in numbers.possibilities(t, key)):
            raise Unsupported("a bool or a float as an array's index", "use int() of it")
        return (Scalar(numbers.as_index(t, key), INT),)
    if _is_mask(key):
        _check_mask(t, key, array, axis)
        return cast(tuple[Array, ...], cast(Tuple, t.invoke(np.nonzero, key)).items)
    t.require_kinds("an index", (key,))
    if not is_integer(key.dtype):
        t.fail()
    return (key,)


def _check_each(t: Tracer, indices: Array | Scalar, length: ir.Value) -> None:
    if isinstance(indices, Scalar):
        indexing.checked(t, indices.value, length)
    else:
        _for_each(t, indices.shape, lambda i: indexing.checked(t, _position(t, indices, i), length))


def _element(t: Tracer, source: Array | Scalar, index: Shape) -> Scalar:
    return arrays.load(t, source, index) if isinstance(source, Array) else source


def _position(t: Tracer, indices: Array | Scalar, index: Shape) -> ir.Value:
    return numbers.cast_to(t, _element(t, indices, index), INT).value


def _for_each(t: Tracer, shape: Shape, body: Callable[[Shape], object]) -> None:
    t.repeat(arrays.size(t, shape), lambda flat: body(arrays.unravel(t, flat, shape)))
