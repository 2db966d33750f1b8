"""The methods of lists and tuples."""

import operator
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from axiswise.frontend import iteration, lists
from axiswise.frontend.primitives import (
    Vector,
    as_primitive,
    gang_any,
    gang_max,
    is_constant,
    primitive,
    rarely,
    select,
    unsupported,
    with_all_room,
)
from axiswise.frontend.registry import implements, native, unchecked
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import NONE, Items, Numbers, Value
from axiswise.library.iterables import require_no_nan_pair
from axiswise.types import Kind


@implements("make room", kinds=Kind.NUMBER)
@unchecked
def make_room(buffer: Vector, length: int, more: int = 1) -> Vector:
    """A list's buffer, with room for `more`. Lanes move together, so that they keep one address."""
    if not gang_any(length + more > len(buffer)):
        return buffer
    larger = with_all_room(np.empty(2 * gang_max(length + more) + 30, buffer.dtype))
    for i in range(length):
        larger[i] = buffer[i]
    return larger


@native(list.append, kinds=Kind.NUMBER)
def append(t: Tracer, target: Value, value: Value) -> Value:
    lists.append(t, target, value)
    return NONE


@native(list.extend, kinds=Kind.NUMBER)
def extend(t: Tracer, target: Value, iterable: Value) -> Value:
    more = lists.new_list(t, iteration.collect(t, iterable))
    iteration.iterate(t, more, lambda value: lists.append(t, target, value))
    return NONE


@as_primitive
def become(t: Tracer, target: Value, source: Value) -> Value:
    """`target[:] = source`, for a `source` that nothing else holds."""
    lists.replace_contents(t, target, lists.contents_of(t, source))
    return NONE


@as_primitive
def _drop_last(t: Tracer, target: Value) -> Value:
    contents = lists.contents_of(t, target)
    if isinstance(contents, Items):
        lists.replace_contents(t, target, Items(contents.items[:-1]))
    elif isinstance(contents, Numbers):
        lists.replace_contents(t, target, _shorter(t, contents))
    elif isinstance(contents.kind, type):
        columns = tuple(_shorter(t, column) for column in contents.columns)
        lists.replace_contents(t, target, replace(contents, columns=columns))
    else:  # The next array to be appended would overwrite the one that was taken.
        raise lists.refusal("arrays, and loses one")
    return NONE


def _shorter(t: Tracer, contents: Numbers) -> Numbers:
    return replace(contents, length=t.op("sub", contents.length, 1))


def _is_fixed(items: list[Any], position: int) -> bool:
    """Whether the list can change at `position` while it stays a row of separate values."""
    return bool(is_constant(len(items)) and is_constant(position))


@unchecked
def _delete(items: list[Any], position: int) -> None:
    if _is_fixed(items, position):
        become(items, items[:position] + items[position + 1 :])
        return
    for i in range(position, len(items) - 1):
        items[i] = items[i + 1]
    _drop_last(items)


@implements(list.pop, kinds=Kind.NUMBER)
def pop(items: list[Any], index: int = -1, /) -> Any:
    position = operator.index(index)
    item = items[position]
    if is_constant(position) and position == -1:
        _drop_last(items)
    else:
        _delete(items, _clipped(position, len(items)))
    return item


@unchecked
def _clipped(index: int, length: int) -> int:
    """An index as the bound of a slice: wrapped if negative, and then kept within the length."""
    return int(select(index < 0, primitive("max", index + length, 0), primitive("min", index, length)))


@implements("delete item", kinds=Kind.NUMBER)
def delete_item(items: Any, key: Any) -> None:
    if not isinstance(items, list):
        unsupported("`del` of an item of anything but a list")
    if not isinstance(key, slice):
        pop(items, key)
        return
    doomed = range(len(items))[key]
    if len(doomed):
        first, last = min(doomed[0], doomed[-1]), max(doomed[0], doomed[-1])
        if last - first >= len(doomed):
            unsupported("`del` of a slice with a step")
        become(items, items[:first] + items[last + 1 :])


@implements("slice items", kinds=Kind.NUMBER)
def slice_items(items: Sequence[Any], key: slice) -> list[Any]:
    return [items[i] for i in range(len(items))[key]]


@implements("join items", kinds=Kind.NUMBER)
def join_items(first: Sequence[Any], second: Sequence[Any]) -> list[Any]:
    return [*first, *second]


@implements("stack rows", kinds=Kind.NUMBER)
def stack_rows(rows: Sequence[Any], dtype: Any) -> Vector:
    """`np.array` of a list of run-time length that holds tuples or arrays."""
    if len(rows) == 0:
        unsupported("an array from a list of rows that is empty", "test for that first")
    first = np.asarray(rows[0], dtype)
    width = gang_max(len(first))  # An index that is made from it needs no gather.
    if rarely("rows whose length differs between fibers", len(first) != width):
        width = len(first)
    stacked = np.empty((len(rows), width), first.dtype)
    for i, row in enumerate(rows):
        if len(row) != width:
            raise ValueError
        stacked[i] = np.asarray(row, dtype)
    return stacked


@implements(list.insert, kinds=Kind.NUMBER)
def insert(items: list[Any], index: int, item: Any, /) -> None:
    position = _clipped(operator.index(index), len(items))
    if _is_fixed(items, position):
        become(items, items[:position] + [item] + items[position:])
        return
    items.append(item)
    for i in range(len(items) - 1, position, -1):
        items[i] = items[i - 1]
    items[position] = item


@implements(list.index, tuple.index, kinds=Kind.NUMBER)
def index(items: Sequence[Any], value: Any, start: int = 0, stop: int = sys.maxsize, /) -> int:
    first, last = _clipped(operator.index(start), len(items)), _clipped(operator.index(stop), len(items))
    for i, item in enumerate(items):
        require_no_nan_pair(item, value)
        if first <= i < last and item == value:
            return i
    raise ValueError


@implements(list.remove, kinds=Kind.NUMBER)
def remove(items: list[Any], value: Any, /) -> None:
    _delete(items, index(items, value))


@implements(list.count, tuple.count, kinds=Kind.NUMBER)
def count(items: Sequence[Any], value: Any, /) -> int:
    matches = 0
    for item in items:
        require_no_nan_pair(item, value)
        matches += bool(item == value)
    return matches


@implements(list.reverse, kinds=Kind.NUMBER)
def reverse(items: list[Any]) -> None:
    become(items, items[::-1])


@implements(list.copy, kinds=Kind.NUMBER)
def copy(items: list[Any]) -> list[Any]:
    return list(items)


@implements(list.clear, kinds=Kind.NUMBER)
def clear(items: list[Any]) -> None:
    become(items, [])


@implements("compare sequences", kinds=Kind.NUMBER)
def compare_sequences(compare: Callable[[Any, Any], Any], first: Sequence[Any], second: Sequence[Any]) -> Any:
    for a, b in zip(first, second):
        require_no_nan_pair(a, b)
        if a != b:
            return compare is operator.ne or (compare is not operator.eq and compare(a, b))
    return compare(len(first), len(second))


@implements("unpack starred", kinds=Kind.NUMBER)
def unpack_starred(
    iterable: Iterable[Any], before: tuple[None, ...], after: tuple[None, ...]
) -> tuple[Any, ...]:
    """`before` and `after` have an item for each plain name."""
    items, least = list(iterable), len(before) + len(after)
    if len(items) < least:
        raise ValueError
    first = [items[i] for i, _ in enumerate(before)]
    last = [items[i - len(after)] for i, _ in enumerate(after)]
    return (*first, items[len(before) : len(items) - len(after)], *last)
