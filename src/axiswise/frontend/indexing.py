"""`x[key]` and `x[key] = value`."""

import operator
from collections.abc import Callable
from dataclasses import replace
from types import GenericAlias
from typing import Any, cast

from axiswise.errors import Unsupported
from axiswise.frontend import arrays, boxes, classes, dicts, holders, lists, numbers, operators
from axiswise.frontend.dtypes import VARIABLE, known
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import (
    INT,
    NONE,
    Array,
    Box,
    Captured,
    Choice,
    Dict,
    Frozen,
    Instance,
    Items,
    Keywords,
    List,
    Opaque,
    Packed,
    Range,
    Scalar,
    Slice,
    Static,
    Tuple,
    Value,
    describe,
    is_none,
    options_of,
    python_int,
)
from axiswise.frontend.weak_numbers import sole_host
from axiswise.ir import nodes as ir
from axiswise.ir.types import PTR, U64
from axiswise.types import is_bool, is_float, is_integer

_JOINERS = {"RClass": "np.r_", "CClass": "np.c_"}


def checked(t: Tracer, index: ir.Value, length: ir.Value) -> ir.Value:
    """`index`, wrapped if negative and checked against `length`."""
    if t.unchecked and not isinstance(index, ir.Const):
        return index
    wrapped = t.op("select", t.op("lt", index, 0), t.op("add", index, length), index)
    if not t.unchecked:
        beyond = t.op("ge", t.emit("cast", U64, wrapped), t.emit("cast", U64, length))
        t.fail_if(beyond)
    return wrapped


def range_length(t: Tracer, start: ir.Value, stop: ir.Value, step: ir.Value) -> ir.Value:
    """`len(range(start, stop, step))`"""
    if isinstance(step, ir.Const):
        span = t.op("sub", stop, start) if step.value > 0 else t.op("sub", start, stop)
        if abs(step.value) == 1:
            return t.op("max", span, 0)
    else:
        span = t.op("select", t.op("gt", step, 0), t.op("sub", stop, start), t.op("sub", start, stop))
    steps = t.op("add", t.op("quot", t.op("sub", t.op("max", span, 1), 1), t.op("abs", step)), 1)
    return t.op("select", t.op("gt", span, 0), t.op("max", steps, 0), 0)


def resolve_slice(t: Tracer, key: Slice, length: ir.Value) -> Range:
    step = ir.ONE if is_none(key.step) else numbers.as_index(t, key.step)
    t.fail_if(t.op("eq", step, 0))
    backward = t.op("lt", step, 0)
    lowest = t.op("select", backward, -1, 0)
    highest = t.op("select", backward, t.op("sub", length, 1), length)

    def bound(value: Value, default: ir.Value, *, is_start: bool) -> ir.Value:
        if is_none(value):
            return default
        index = numbers.as_index(t, value)
        from_end = t.op("max", t.op("add", length, index), lowest)
        # A start past the end already gives no elements, and a constant one makes for simpler addresses.
        from_start = index if is_start and backward == ir.FALSE else t.op("min", index, highest)
        return t.op("select", t.op("lt", index, 0), from_end, t.op("max", from_start, lowest))

    start = bound(key.start, t.op("select", backward, highest, lowest), is_start=True)
    stop = bound(key.stop, t.op("select", backward, lowest, highest), is_start=False)
    if start == ir.ZERO and step == ir.ONE:
        return Range(start, step, stop)
    whole_reversal = is_none(key.start) and is_none(key.stop) and known(key.step) == -1
    return Range(start, step, length if whole_reversal else range_length(t, start, stop, step))


def _parts(key: Value) -> tuple[Value, ...]:
    return key.items if isinstance(key, Tuple) else (key,)


def _keys(t: Tracer, array: Array, key: Value) -> list[Value]:
    """One key for each axis, and None for each new one."""
    keys = list(_parts(key))
    if not any(known(k) is Ellipsis for k in keys):
        keys.append(Static(Ellipsis))
    used = sum(not is_none(k) for k in keys) - 1
    if used > len(array.shape):
        t.fail()
    at = next(i for i, k in enumerate(keys) if known(k) is Ellipsis)
    return keys[:at] + [Slice(NONE, NONE, NONE)] * (len(array.shape) - used) + keys[at + 1 :]


def _view(t: Tracer, array: Array, keys: list[Value]) -> Array:
    """Basic indexing. The result has no dimensions if it is one element."""
    offset, axis = array.offset, 0
    shape: list[ir.Value] = []
    strides: list[ir.Value] = []
    for key in keys:
        if is_none(key):
            shape.append(ir.ONE)
            strides.append(ir.ZERO)
            continue
        length, stride = array.shape[axis], array.strides[axis]
        if isinstance(key, Slice):
            steps = resolve_slice(t, key, length)
            start = steps.start
            shape.append(steps.length)
            strides.append(t.op("mul", stride, steps.step))
        else:
            if isinstance(key, Scalar) and is_bool(key.dtype):
                raise Unsupported("a bool as an array's index", "use int() of it")
            if isinstance(key, Scalar) and is_float(key.dtype):
                t.fail()
            start = checked(t, numbers.as_index(t, key), length)
        offset = t.op("add", offset, t.op("mul", start, stride))
        axis += 1
    return replace(array, offset=offset, shape=tuple(shape), strides=tuple(strides))


def _fancy(t: Tracer, array: Array, key: Value) -> tuple[Value, Value] | None:
    """The arguments for the library's routines, if `key` has an array among its parts."""
    if not any(isinstance(part, lists.ARRAY_LIKE) for part in _parts(key)):
        return None

    def as_key(part: Value) -> Value:
        if isinstance(part, lists.SEQUENCES) and lists.length_of(lists.contents_of(t, part)) == ir.ZERO:
            return lists.as_array(t, part, INT)
        return lists.as_array(t, part) if isinstance(part, lists.ARRAY_LIKE) else part

    return array, Tuple(tuple(map(as_key, _parts(key))))


def _settled(t: Tracer, container: Value, key: Value, then: Callable[[Value], Value]) -> Value:
    """`then(key)`, once for each option of any `Choice` inside the key."""
    host = None if dicts.is_dict(container) else sole_host(key)
    if host and all(is_integer(number.dtype) for number in numbers.possibilities(t, key)):
        return then(host)
    if isinstance(key, Choice):
        return t.dispatch([key], lambda option: _settled(t, container, option, then))
    if isinstance(key, Slice):
        bounds = Tuple((key.start, key.stop, key.step))
        return _settled(t, container, bounds, lambda settled: then(Slice(*cast(Tuple, settled).items)))
    if not (isinstance(key, Tuple) and key.items):
        return then(key)

    def with_first(first: Value) -> Value:
        rest = Tuple(key.items[1:])
        return _settled(t, container, rest, lambda it: then(Tuple((first, *cast(Tuple, it).items))))

    return _settled(t, container, key.items[0], with_first)


def get_item(t: Tracer, container: Value, key: Value) -> Value:
    return _settled(t, container, key, lambda settled: _get_item(t, container, settled))


def set_item(t: Tracer, container: Value, key: Value, value: Value) -> Value:
    return _settled(t, container, key, lambda settled: _set_item(t, container, settled, value))


def _get_item(t: Tracer, container: Value, key: Value) -> Value:
    if own := t.dialect("item", container, key):
        return own
    if holder := holders.held(t, container):
        return holders.item(t, holder, key, lambda data: _get_item(t, data, key))
    match container:
        case Array():
            return _read_array(t, container, key)
        case Tuple() | List() | Frozen():
            return _read_sequence(t, container, key)
        case Range():
            return _read_range(t, container, key)
        case Box() if known(key) is Ellipsis:
            return container
        case Box() if is_none(key):
            return container.memory
        case Box():
            return _get_item(t, t.unboxed(container), key)
        case Scalar(python=False) if is_none(key) and not t.in_library:
            if container.zero_dimensional and boxes.WRITTEN not in t.refuted:
                return boxes.memory_of(t, container)
            return replace(
                arrays.tabulate(t, (ir.ONE,), lambda _: container),
                read_only="a write into this 0-d array" * container.zero_dimensional,
            )
        case Static(str() as text) if (index := _constant_key(t, key)) is not VARIABLE:
            return operators.evaluate(t, operator.getitem, (text, index))
        case Instance() if found := classes.call_special(t, container, "__getitem__", key):
            return found
        case Scalar(python=False) if known(key) is Ellipsis or (isinstance(key, Tuple) and not key.items):
            return replace(container, zero_dimensional=known(key) is Ellipsis and not t.in_library)
        case Static(None):
            t.fail()
        case Static(thing) if isinstance(thing, type) or type(thing).__module__ == "typing":
            return container  # An annotation such as `list[float]`.
        case Captured() if container.kind.__module__ == "typing" or container.kind is GenericAlias:
            return Opaque(container.kind)  # One such as `Literal["a"]`.
        case Static(thing) if joiner := _JOINERS.get(type(thing).__name__):
            return t.invoke(joiner, *_parts(key))
    return dicts.look_up(t, container, key, lambda found: found, t.fail)


def _constant_key(t: Tracer, key: Value) -> Any:
    bounds = known(t.captures.pin(Tuple((key.start, key.stop, key.step)) if isinstance(key, Slice) else key))
    return slice(*bounds) if isinstance(key, Slice) and bounds is not VARIABLE else bounds


def _read_array(t: Tracer, array: Array, key: Value) -> Value:
    if fancy := _fancy(t, array, key):
        found = t.invoke("fancy read", *fancy)
        return replace(found, mask=array.mask) if isinstance(found, Array) else found
    view = _view(t, array, _keys(t, array, key))
    if view.shape:
        return view
    element = arrays.load(t, view, ())
    if not t.in_library and any(known(part) is Ellipsis for part in _parts(key)):
        if boxes.WRITTEN in t.refuted:
            return boxes.element_of(view)
        t.copied[t.emit("once", PTR, array.pointer)] = t.line, boxes.WRITTEN
        return replace(element, zero_dimensional=True)
    return element


def _read_range(t: Tracer, steps: Range, key: Value) -> Value:
    def at(index: ir.Value) -> ir.Value:
        return t.op("add", steps.start, t.op("mul", index, steps.step))

    if isinstance(key, Slice):
        part = resolve_slice(t, key, steps.length)
        return Range(at(part.start), t.op("mul", part.step, steps.step), part.length)
    return python_int(at(checked(t, numbers.as_index(t, key), steps.length)))


def _read_sequence(t: Tracer, sequence: Value, key: Value) -> Value:
    contents = lists.contents_of(t, sequence)
    if isinstance(key, Slice):
        return lists.like(t, sequence, _slice_of(t, sequence, contents, key))
    return lists.item(t, contents, checked(t, numbers.as_index(t, key), lists.length_of(contents)))


def _slice_of(t: Tracer, sequence: Value, contents: lists.Contents, key: Slice) -> lists.Contents:
    if isinstance(contents, Packed):
        return lists.contents_of(t, t.invoke("slice items", sequence, key))
    if isinstance(contents, Items):
        bounds = [known(bound) for bound in (key.start, key.stop, key.step)]
        if all(isinstance(bound, int | None) for bound in bounds) and bounds[2] != 0:
            return Items(contents.items[slice(*bounds)])
    return lists.picked(t, contents, resolve_slice(t, key, lists.length_of(contents)))


def _set_item(t: Tracer, container: Value, key: Value, value: Value) -> Value:
    if t.dialect("assign", container, key, Tuple((value,))):
        return NONE
    if isinstance(container, lists.SEQUENCES) and not isinstance(key, Slice):
        length = lists.length_of(lists.contents_of(t, container))
        lists.set_item(t, container, checked(t, numbers.as_index(t, key), length), value)
        return NONE
    if isinstance(container, (Keywords, Dict)):
        return dicts.assign(t, container, key, value)
    if classes.call_special(t, container, "__setitem__", key, value):
        return NONE
    if boxes.has_no_axes(container) and not t.in_library:
        return _set_only_item(t, boxes.memory_of(t, container), t.unboxed(key), value)
    if not isinstance(container, Array):
        raise Unsupported(f"an assignment into {'a slice of ' * isinstance(key, Slice)}{describe(container)}")
    arrays.require_writable(t, container)
    if fancy := _fancy(t, container, key):
        dtype = container.dtype
        return t.dispatch([value], lambda it: t.invoke("fancy write", *fancy, lists.as_array(t, it, dtype)))
    view = _view(t, container, _keys(t, container, key))
    if all(isinstance(option, Scalar) for option in options_of(value)):
        return _write(t, view, value)
    return t.dispatch([value], lambda option: _write(t, view, option))


def _set_only_item(t: Tracer, memory: Array, key: Value, value: Value) -> Value:
    """Of a 0-d array."""
    is_mask = isinstance(key, Scalar) and is_bool(key.dtype)
    if not (is_mask or known(key) is Ellipsis or not _parts(key)):
        raise Unsupported("this index into a 0-d array")
    number = numbers.assign(t, value, memory.dtype)
    if is_mask:
        old = arrays.load(t, memory, (ir.ZERO,))
        number = replace(number, value=t.op("select", cast(Scalar, key).value, number.value, old.value))
    arrays.store(t, memory, (ir.ZERO,), number)
    return NONE


def _write(t: Tracer, view: Array, value: Value) -> Value:
    if not isinstance(value, lists.ARRAY_LIKE):
        number = numbers.assign(t, value, view.dtype)
        if view.shape:
            arrays.overwrite(t, view, number)
        else:
            arrays.store(t, view, (), number)
    elif view.shape:
        arrays.overwrite(t, view, value if isinstance(value, Array) else lists.as_array(t, value, view.dtype))
    else:
        arrays.refuse_as_element(t, cast(Array, lists.as_array(t, value)))
    return NONE
