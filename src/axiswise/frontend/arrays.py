"""Making arrays, reading and writing their elements, and broadcasting them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import reduce
from math import inf
from typing import TYPE_CHECKING, NoReturn

from axiswise.errors import Unsupported
from axiswise.frontend import complex_parts, numbers
from axiswise.frontend.dtypes import storage_type
from axiswise.frontend.sites import Cause
from axiswise.frontend.values import Array, Scalar, Value
from axiswise.frontend.weak_numbers import sole_host
from axiswise.ir import nodes as ir
from axiswise.ir.types import BOOL, F64, I64, PTR
from axiswise.types import DType, complex_dtype

if TYPE_CHECKING:
    from axiswise.frontend.tracer import Tracer

Shape = tuple[ir.Value, ...]
_MOST_ELEMENTS = 1 << 40  # Beyond any machine, yet far from wrapping when counted in bytes.
_MAYBE_A_VIEW = "a write after a `ravel` or `reshape` that may or may not have made a view"
READ_ONLY = "read-only"  # The one reason that is NumPy's error and not a fallback.


def size(t: "Tracer", shape: Shape) -> ir.Value:
    return reduce(lambda a, b: t.op("mul", a, b), shape or (ir.ONE,))


def require_affordable(t: "Tracer", shape: Shape) -> ir.Value:
    """Fails if such an array is beyond any machine, or its size would wrap. Returns that condition."""
    total = reduce(lambda a, b: t.op("mul", a, b), (t.emit("cast", F64, length) for length in shape))
    too_many = t.op("gt", shape[0] if len(shape) == 1 else total, _MOST_ELEMENTS)
    t.fail_if(too_many)
    return too_many


def _checked_size(t: "Tracer", shape: Shape) -> ir.Value:
    if len(shape) > 1:
        require_affordable(t, shape)
        t.has_matrices |= all(isinstance(length, ir.Const) for length in shape)
    return size(t, shape)


def dense_strides(t: "Tracer", shape: Shape) -> Shape:
    return tuple(size(t, shape[axis + 1 :]) for axis in range(len(shape)))


def allocate(t: "Tracer", shape: Shape, dtype: DType) -> Array:
    pointer = t.emit("alloc", PTR, _checked_size(t, shape), ir.zero_of(storage_type(dtype)))
    return Array(dtype, pointer, ir.ZERO, shape, dense_strides(t, shape))


def position(t: "Tracer", array: Array, index: Shape) -> ir.Value:
    steps = (t.op("mul", i, stride) for i, stride in zip(index, array.strides, strict=False))
    return reduce(lambda a, b: t.op("add", a, b), steps, array.offset)


def _whole(view: Array) -> Array:
    return replace(view, dtype=complex_dtype(view.dtype), part="")


def load(t: "Tracer", array: Array, index: Shape) -> Scalar:
    if array.part:
        return complex_parts.part(t, load(t, _whole(array), index), array.part)
    stored = t.emit("load", storage_type(array.dtype), array.pointer, position(t, array, index))
    return numbers.decode(t, t.op("byteswap", stored) if array.swapped else stored, array.dtype)


def store(t: "Tracer", array: Array, index: Shape, value: Scalar) -> None:
    """Writes one element, which already has the array's dtype."""
    if array.part:
        real, imag = complex_parts.parts(t, load(t, array := _whole(view := array), index))
        value = complex_parts.joined(
            t, *((value, imag) if view.part == "real" else (real, value)), array.dtype
        )
    require_writable(t, array)
    stored = numbers.encode(t, value)
    stored = t.op("byteswap", stored) if array.swapped else stored
    t.emit("store", BOOL, array.pointer, position(t, array, index), stored)


def require_writable(t: "Tracer", array: Array) -> None:
    if array.read_only == READ_ONLY:
        t.fail()
    if array.read_only or array.pointer in t.maybe_viewed:
        raise Unsupported(array.read_only or _MAYBE_A_VIEW, "write into a copy")
    if array.operand:
        t.writes.setdefault(array.operand, t.line)


def unravel(t: "Tracer", flat: ir.Value, shape: Shape) -> Shape:
    index = []
    for length in shape[:0:-1]:
        index.append(t.op("rem", flat, length))
        flat = t.op("quot", flat, length)
    return (flat, *index[::-1])


def tabulate(t: "Tracer", shape: Shape, element: Callable[[Shape], Value]) -> Array:
    """A new array of `element(index)`, which must not change the program's state."""
    flat, state, feasible, made = ir.Var(I64), t.state, t.feasible, []
    t.state = dict(state)

    def body(_: object) -> None:
        value = element(unravel(t, flat, shape))
        number = sole_host(value) or numbers.scalar(t, value)
        made.append((number.dtype, numbers.encode(t, number)))

    refusals = len(t.refusals)
    with t.into([]) as region:
        t.gather(body)
    if not made and len(t.refusals) > refusals:  # Even an empty array needs the elements' dtype.
        raise t.refusals[refusals].error
    t.state, t.feasible = state, feasible
    dtype, stored = made[0] if made else (I64.dtype, ir.ZERO)  # Without a type, every element fails.
    fill = ir.Fill(ir.Var(PTR), _checked_size(t, shape), flat, region, stored)
    t.out.append(fill)
    t.fills[fill.pointer] = fill
    return Array(dtype, fill.pointer, ir.ZERO, shape, dense_strides(t, shape))


def copy(t: "Tracer", array: Array, dtype: DType | None = None) -> Array:
    target = array.dtype if dtype is None else dtype
    made = tabulate(t, array.shape, lambda index: numbers.cast_to(t, load(t, array, index), target))
    return _laid_out_like(t, made, [array])


def _laid_out_like(t: "Tracer", made: Array, sources: Sequence[Value]) -> Array:
    """NumPy keeps the order of the sources' axes in memory, which decides whether a `reshape` is a view."""
    if len(made.shape) > 1 and any(isinstance(it, Array) and _is_transposed(t, it) for it in sources):
        t.transposed.add(made.pointer)
    return made


def _is_transposed(t: "Tracer", array: Array) -> bool:
    """Whether its axes are out of C order. A stride that is no constant counts as the larger."""
    steps = [abs(it.value) if isinstance(it, ir.Const) else inf for it in array.strides if it != ir.ZERO]
    return array.pointer in t.transposed or steps != sorted(steps, reverse=True)


def copy_or_view(t: "Tracer", array: Array) -> Array:
    """A copy where NumPy gives a view for some layouts. They differ only once either is written."""
    t.maybe_viewed.add(array.pointer)
    return replace(copy(t, array), read_only=_MAYBE_A_VIEW)


def overwrite(t: "Tracer", target: Array, source: Array | Scalar) -> None:
    """`target[...] = source`, as if `source` were read first."""
    require_writable(t, target)
    if isinstance(source, Array):
        while len(source.shape) > len(target.shape) and source.shape[0] == ir.ONE:
            source = replace(source, shape=source.shape[1:], strides=source.strides[1:])
        source = broadcast_to(t, copy(t, source, target.dtype), target.shape)  # Fusion drops a needless copy.

    def write(flat: ir.Value) -> None:
        index = unravel(t, flat, target.shape)
        store(t, target, index, source if isinstance(source, Scalar) else load(t, source, index))

    t.repeat(size(t, target.shape), write)


def _require_equal(t: "Tracer", pair: Shape, stretchable: ir.Value) -> bool:
    """Fails unless the two lengths are equal or `stretchable`. Returns whether they may differ after all.

    A length that is 1 only at run time is rare, and allowing for it would slow every element.
    """
    differ = t.op("ne", *pair)
    speculates = t.may_speculate("broadcast")

    def leave() -> None:
        t.exit_if(stretchable, Cause.SPECULATION, "broadcast")
        t.fail()

    if speculates and differ != ir.FALSE:
        t.when(differ, leave)
    else:
        t.fail_if(t.op("and", differ, t.op("not", stretchable)))
    return not speculates


def common_shape(t: "Tracer", first: Shape, second: Shape) -> Shape:
    rank = max(len(first), len(second))

    def common_length(a: ir.Value, b: ir.Value) -> ir.Value:
        if ir.ONE in (a, b) or a == b:
            return b if a == ir.ONE else a
        stretchable = t.op("or", t.op("eq", a, 1), t.op("eq", b, 1))
        if _require_equal(t, (a, b), stretchable):
            return t.op("select", t.op("eq", a, 1), b, a)
        return b if t.is_invariant(b) and not t.is_invariant(a) else a

    return tuple(map(common_length, *((ir.ONE,) * (rank - len(shape)) + shape for shape in (first, second))))


def stretch(t: "Tracer", array: Array, shape: Shape) -> Array:
    """A view of `array` in a shape that it is known to broadcast to."""
    extra = len(shape) - len(array.shape)
    strides: list[ir.Value] = [ir.ZERO] * extra
    for have, want, stride in zip(array.shape, shape[extra:], array.strides, strict=True):
        may_stretch = have != want and (have == ir.ONE or "broadcast" in t.refuted)
        strides.append(t.op("select", t.op("eq", have, 1), 0, stride) if may_stretch else stride)
    return replace(array, shape=shape, strides=tuple(strides))


def broadcast_to(t: "Tracer", array: Array, shape: Shape) -> Array:
    if len(array.shape) > len(shape):
        raise Unsupported(f"an assignment of a {len(array.shape)}-D array to a {len(shape)}-D one")
    for have, want in zip(array.shape[::-1], shape[::-1], strict=False):
        if have not in (want, ir.ONE):
            _require_equal(t, (have, want), t.op("eq", have, 1))
    return stretch(t, array, shape)


def broadcast(t: "Tracer", operands: Sequence[Value]) -> tuple[Shape, list[Value]]:
    """The common shape of the arrays among `operands`, and `operands` with those stretched to it."""
    shapes = [operand.shape for operand in operands if isinstance(operand, Array)]
    if not shapes:
        return (), [*operands]
    shape = reduce(lambda a, b: common_shape(t, a, b), shapes)
    return shape, [stretch(t, it, shape) if isinstance(it, Array) else it for it in operands]


def map_elements(t: "Tracer", operands: Sequence[Value], function: Callable[..., Value]) -> Value:
    """`function` of each element of the operands, broadcast together. Whatever is not an array goes whole."""
    shape, views = broadcast(t, operands)
    if not shape:
        return function(*operands)
    made = tabulate(t, shape, lambda index: function(*elements_at(t, views, index)))
    return _laid_out_like(t, made, views)


def elements_at(t: "Tracer", operands: Iterable[Value], index: Shape) -> list[Value]:
    return [load(t, operand, index) if isinstance(operand, Array) else operand for operand in operands]


def row(t: "Tracer", array: Array, index: ir.Value) -> Value:
    """`array[index]`, for an index that is in range."""
    if len(array.shape) == 1:
        return load(t, array, (index,))
    offset = position(t, array, (index,))
    return replace(array, offset=offset, shape=array.shape[1:], strides=array.strides[1:])


def refuse_as_element(t: "Tracer", array: Array) -> NoReturn:
    """What NumPy does with an array of one element here depends on its version."""
    is_single = t.op("eq", size(t, array.shape), 1)
    t.exit_if(is_single, Cause.UNSUPPORTED, "an array in place of one element", "take its item instead")
    t.fail()


def is_dense(t: "Tracer", array: Array) -> bool:
    return not array.part and array.strides == dense_strides(t, array.shape)
