"""Lists and tuples, and arrays made from them.

A list is a row of separate values while its length is known at compile time. It moves into scratch memory
once its length depends on the data. Either way, each item keeps its own type.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

from axiswise.errors import Unsupported
from axiswise.frontend import arrays, complex_parts, list_dtypes, numbers, packing
from axiswise.frontend.builder import Misspeculation
from axiswise.frontend.dtypes import register_type
from axiswise.frontend.sites import Cause
from axiswise.frontend.values import (
    FLOAT,
    INT,
    Array,
    Choice,
    Frozen,
    Identity,
    Items,
    List,
    Numbers,
    Opaque,
    Packed,
    Range,
    Scalar,
    ScalarType,
    Static,
    Tuple,
    Value,
    describe,
    options_of,
    python_int,
)
from axiswise.ir import nodes as ir
from axiswise.ir.types import BOOL, F64, I32, I64
from axiswise.types import DType, is_complex, promoted, real_dtype

if TYPE_CHECKING:
    from axiswise.frontend.tracer import Tracer

Contents = Items | Numbers | Packed
SEQUENCES = (Tuple, List, Frozen)
ARRAY_LIKE = (Array, Range, *SEQUENCES)
UNROLL = "unroll"  # Once refuted, short loops are unrolled, so that their lists may hold anything.
PACK = "pack"  # Refuted next, if a list's length depends on the data even so. See `packing`.
_MOST_REPEATED_ITEMS = 16  # Beyond this, separate values cost more code than memory does.


def new_list(t: "Tracer", contents: Contents) -> List:
    made = List(Identity())
    t.state[made.identity] = contents
    return made


def contents_of(t: "Tracer", sequence: Value) -> Contents:
    if isinstance(sequence, Tuple):
        return Items(sequence.items)
    if isinstance(sequence, Frozen):
        return sequence.contents
    if isinstance(sequence, List) and isinstance(contents := t.state.get(sequence.identity), Contents):
        return contents
    raise Unsupported("a list that one round of a loop shares with the next under two names")


def is_list(sequence: Value) -> bool:
    return isinstance(sequence, List) or (isinstance(sequence, Frozen) and sequence.kind is list)


def like(t: "Tracer", model: Value, contents: Contents) -> Value:
    """A list or a tuple, as `model` is."""
    if is_list(model):
        return new_list(t, contents)
    return Tuple(contents.items) if isinstance(contents, Items) else Frozen(contents, tuple)


def length_of(contents: Contents) -> ir.Value:
    if isinstance(contents, Packed):
        return contents.columns[0].length
    return contents.length if isinstance(contents, Numbers) else ir.Const(I64, len(contents.items))


def buffer_dtype(types: Sequence[ScalarType]) -> DType:
    return INT if len(types) > 1 else types[0][0]


def tags(contents: Numbers) -> Array:
    return replace(contents.buffer, shape=(contents.length,), strides=(ir.Const(I64, contents.width),))


def _load(t: "Tracer", contents: Numbers, index: ir.Value) -> Value:
    if not contents.is_tagged:
        return Scalar(arrays.load(t, contents.buffer, (index,)).value, *contents.types[0])
    tag, *words = (arrays.load(t, contents.buffer, (i,)).value for i in _places(t, contents, index))

    def from_bits(bits: ir.Value, dtype: DType) -> ir.Value:
        register = register_type(dtype)
        wide = t.emit("bitcast", F64, bits) if register.is_float else bits
        return t.op("ne", bits, 0) if register is BOOL else t.emit("cast", register, wide)

    def decoded(type: ScalarType) -> Scalar:
        if not is_complex(dtype := type[0]):
            return Scalar(from_bits(words[0], dtype), *type)
        parts = (from_bits(it, real_dtype(dtype)) for it in words)
        return Scalar(t.emit("complex", register_type(dtype), *parts), *type)

    options = tuple(map(decoded, contents.types))
    return Choice(t.emit("cast", I32, tag), tuple(1 << i for i in range(len(options))), options)


def _store(t: "Tracer", contents: Numbers, index: ir.Value, value: Value) -> None:
    if not contents.is_tagged:
        return arrays.store(t, contents.buffer, (index,), numbers.scalar(t, value))

    def encoded(number: Scalar) -> Value:
        words: list[ir.Value] = [ir.Const(I64, 1 << contents.types.index(number.type))]
        for part in complex_parts.parts(t, number) if is_complex(number.dtype) else [number]:
            wide = t.emit("cast", F64 if part.value.type.is_float else I64, part.value)
            words.append(t.emit("bitcast", I64, wide))
        return Tuple(tuple(Scalar(it, INT) for it in [*words, ir.ZERO][: contents.width]))

    for place, word in zip(_places(t, contents, index), cast(Tuple, t.dispatch([value], encoded)).items):
        arrays.store(t, contents.buffer, (place,), cast(Scalar, word))


def _places(t: "Tracer", contents: Numbers, index: ir.Value) -> list[ir.Value]:
    return [t.op("add", t.op("mul", index, contents.width), i) for i in range(contents.width)]


def tabulate(
    t: "Tracer", length: ir.Value, types: tuple[ScalarType, ...], element: Callable[[ir.Value], Value]
) -> Numbers:
    """A new list of `element(index)`."""
    if len(types) == 1:
        return Numbers(arrays.tabulate(t, (length,), lambda index: element(*index)), length, types)
    made = _allocate(t, length, types)
    t.repeat(length, lambda index: _store(t, made, index, element(index)))
    return made


def _allocate(t: "Tracer", length: ir.Value, types: tuple[ScalarType, ...]) -> Numbers:
    room = t.op("mul", length, Numbers.width_for(types))
    return Numbers(arrays.allocate(t, (room,), buffer_dtype(types)), length, types)


def possible_items(contents: Contents) -> list[Value]:
    """Every option of every item. Stand-ins serve for the numbers in memory."""
    if isinstance(contents, Numbers):
        return [Scalar(ir.Var(I64), *type) for type in contents.types]
    items = contents.items if isinstance(contents, Items) else ()
    return [option for item in items for option in options_of(item)]


def item(t: "Tracer", contents: Contents, index: ir.Value) -> Value:
    """`contents[index]`, for an index that is in range."""
    if isinstance(contents, Packed):
        return packing.item(t, contents, index)
    if isinstance(contents, Numbers):
        return _load(t, contents, index)
    items = contents.items
    if not items:
        t.fail()
    if isinstance(index, ir.Const):
        return items[int(index.value)]
    if isinstance(first := items[0], Scalar) and all(other.form() == first.form() for other in items):
        chosen = first.value
        for number, other in enumerate(items[1:], 1):
            chosen = t.op("select", t.op("eq", index, number), cast(Scalar, other).value, chosen)
        return replace(first, value=chosen)
    options = tuple(Tuple((value,)) for value in items)  # Wrapped, since an item may be a choice itself.
    return t.dispatch([Choice(index, tuple(range(len(items))), options)], lambda chosen: chosen.items[0])


def refusal(items: str) -> Unsupported:
    return Unsupported(f"a list of run-time length that holds {items}", "fill a NumPy array instead")


def _appending(item: Value) -> str:
    """Refuted last. Then only the fibers that append such an item exit, and not all that enter the loop."""
    return f"appending {describe(item)}" if isinstance(item, (Static, Opaque)) else PACK


def item_types(t: "Tracer", parts: list[Contents]) -> tuple[ScalarType, ...]:
    """The types that a list in memory needs to hold all of `parts`."""
    if any(isinstance(part, Packed) for part in parts):
        raise refusal("tuples or arrays, and is changed or combined in this way")
    items = [item for part in parts for item in possible_items(part)]
    if strangers := [item for item in items if not isinstance(item, Scalar)]:
        if untried := [it for it in (UNROLL, PACK, _appending(strangers[0])) if it not in t.refuted]:
            raise Misspeculation(untried[0])
        raise refusal(describe(strangers[0]))
    types = {cast(Scalar, item).type for item in items} or {(FLOAT, True, False)}
    return tuple(sorted(types, key=lambda type: (type[0].num, *type[1:])))


def as_numbers(t: "Tracer", contents: Contents, types: tuple[ScalarType, ...]) -> Numbers:
    """The same items in scratch memory that can hold `types`."""
    assert not isinstance(contents, Packed)
    if isinstance(contents, Numbers):
        is_ready = contents.types == types and not contents.buffer.operand
        return contents if is_ready else tabulate(t, contents.length, types, partial(_load, t, contents))
    made = _allocate(t, length_of(contents), types)
    for index, value in enumerate(contents.items):
        _store(t, made, ir.Const(I64, index), value)
    return made


def picked(t: "Tracer", contents: Items | Numbers, steps: Range) -> Numbers:
    """A new list of the items at these positions."""
    stored = contents if isinstance(contents, Numbers) else as_numbers(t, contents, item_types(t, [contents]))

    def element(index: ir.Value) -> Value:
        return _load(t, stored, t.op("add", steps.start, t.op("mul", index, steps.step)))

    return tabulate(t, steps.length, stored.types, element)


def _mutable(t: "Tracer", target: Value) -> Identity:
    if isinstance(target, List):
        return target.identity
    if is_list(target):
        raise Unsupported("a change to a list from outside the function")
    t.fail()


def replace_contents(t: "Tracer", target: Value, contents: Contents) -> None:
    t.state[_mutable(t, target)] = contents


def append(t: "Tracer", target: Value, value: Value) -> None:
    identity, contents = _mutable(t, target), contents_of(t, target)
    if strangers := [it for it in options_of(value) if _appending(it) in t.refuted - {PACK}]:
        raise refusal(describe(strangers[0]))
    if isinstance(contents, Items):
        t.state[identity] = Items((*contents.items, value))
    elif isinstance(contents, Packed):
        t.state[identity] = packing.appended(t, contents, value)
    else:
        t.state[identity] = appended(t, contents, value)


def appended(t: "Tracer", contents: Numbers, value: Value) -> Numbers:
    stored = _able_to_hold(t, contents, value)
    sizes = (python_int(t.op("mul", count, stored.width)) for count in (stored.length, ir.ONE))
    stored = replace(stored, buffer=cast(Array, t.invoke("make room", stored.buffer, *sizes)))
    _store(t, stored, stored.length, value)
    return replace(stored, length=t.op("add", stored.length, 1))


def _able_to_hold(t: "Tracer", contents: Contents, value: Value) -> Numbers:
    return as_numbers(t, contents, item_types(t, [contents, Items((value,))]))


def set_item(t: "Tracer", target: Value, index: ir.Value, value: Value) -> None:
    """`target[index] = value`, for an index that is in range."""
    identity, contents = _mutable(t, target), contents_of(t, target)
    if isinstance(contents, Items) and isinstance(index, ir.Const):
        place = int(index.value)
        t.state[identity] = Items((*contents.items[:place], value, *contents.items[place + 1 :]))
        return
    t.state[identity] = stored = _able_to_hold(t, contents, value)
    _store(t, stored, index, value)


def concatenate(t: "Tracer", first: Contents, second: Contents) -> Contents:
    if isinstance(first, Items) and isinstance(second, Items):
        return Items(first.items + second.items)
    if isinstance(first, Packed) or isinstance(second, Packed):
        return contents_of(t, t.invoke("join items", Frozen(first, list), Frozen(second, list)))
    made = _allocate(t, t.op("add", length_of(first), length_of(second)), item_types(t, [first, second]))
    start: ir.Value = ir.ZERO
    for part in (first, second):
        size = t.op("mul", length_of(part), made.width)
        source = replace(as_numbers(t, part, made.types).buffer, shape=(size,))
        arrays.overwrite(t, replace(made.buffer, offset=start, shape=(size,)), source)
        start = size
    return made


def repeat(t: "Tracer", contents: Contents, times: ir.Value) -> Contents:
    if isinstance(contents, Items) and isinstance(times, ir.Const):
        count = int(times.value)
        if len(contents.items) * count <= _MOST_REPEATED_ITEMS:
            return Items(contents.items * count)
    types = item_types(t, [contents])
    period, times = length_of(contents), t.op("max", times, 0)
    arrays.require_affordable(t, (period, times))

    def element(index: ir.Value) -> Value:
        return item(t, contents, ir.ZERO if period == ir.ONE else t.op("rem", index, period))

    return tabulate(t, t.op("mul", period, times), types, element)


def as_array(t: "Tracer", value: Value, dtype: DType | None = None) -> Array | Scalar:
    """As `np.asarray`, with a scalar standing for a 0-d array."""
    if isinstance(value, Array):
        return value if dtype is None or dtype == value.dtype else arrays.copy(t, value, dtype)
    if isinstance(value, Range):
        if dtype is None:  # NumPy would give it floats.
            t.exit_if(t.op("eq", value.length, 0), Cause.UNSUPPORTED, "an array from an empty range")
        steps = arrays.tabulate(
            t, (value.length,), lambda i: Scalar(t.op("add", value.start, t.op("mul", *i, value.step)), INT)
        )
        return as_array(t, steps, dtype)
    if not isinstance(value, SEQUENCES):
        if dtype is None and len(dtypes := {it.dtype for it in numbers.possibilities(t, value)}) > 1:
            raise Unsupported("an array from a number whose type depends on the data")
        target = dtypes.pop() if dtype is None else dtype
        return numbers.scalar(t, t.dispatch([value], lambda option: numbers.adopt(t, option, target)))
    contents = contents_of(t, value)
    if dtype is None and isinstance(contents, Numbers) and t.list_dtypes.get(value, FLOAT) is None:
        return arrays.allocate(t, (ir.ZERO,), FLOAT)
    dtype = list_dtypes.dtype_of(t, value) if dtype is None else dtype
    if isinstance(contents, Packed):
        return cast(Array, t.invoke("stack rows", value, Static(dtype)))
    if isinstance(contents, Items):
        return _stack(t, contents.items, dtype)
    target = cast(DType, dtype)
    return arrays.tabulate(t, (contents.length,), lambda i: numbers.assign(t, _load(t, contents, *i), target))


def _stack(t: "Tracer", items: tuple[Value, ...], dtype: DType | None) -> Array:
    def prepare(value: Value) -> Array | Scalar:
        if dtype is None or isinstance(value, ARRAY_LIKE):
            return as_array(t, value, dtype)
        return numbers.assign(t, value, dtype)

    rows = [prepare(value) for value in items]
    shapes = [row.shape if isinstance(row, Array) else () for row in rows] or [()]
    for shape in shapes[1:]:
        if len(shape) != len(shapes[0]):
            t.fail()
        for a, b in zip(shape, shapes[0], strict=True):
            t.fail_if(t.op("ne", a, b))
    if dtype is None:
        dtype = promoted(row.dtype for row in rows)
    stacked = arrays.allocate(t, (ir.Const(I64, len(rows)), *shapes[0]), dtype)
    for number, row in enumerate(rows):
        index = ir.Const(I64, number)
        if isinstance(row, Scalar):
            arrays.store(t, stacked, (index,), numbers.cast_to(t, row, dtype))
        else:
            arrays.overwrite(t, cast(Array, arrays.row(t, stacked, index)), replace(row, shape=shapes[0]))
    return stacked
