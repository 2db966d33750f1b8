"""The methods of lists, tuples and dicts."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from axiswise.frontend import indexing, iteration, lists
from axiswise.frontend.primitives import Vector, gang_any, gang_max, with_all_room
from axiswise.frontend.registry import implements, native, unchecked
from axiswise.frontend.values import NONE, UNBOUND, Value

if TYPE_CHECKING:
    from axiswise.frontend.tracer import Tracer


@implements("make room")
@unchecked
def make_room(buffer: Vector, length: int) -> Vector:
    """A list's buffer, with room for one more. Lanes move together, so that they keep one address."""
    if not gang_any(length == len(buffer)):
        return buffer
    larger = with_all_room(np.empty(2 * gang_max(length) + 32, buffer.dtype))
    for i in range(length):
        larger[i] = buffer[i]
    return larger


@native(list.append)
def append(t: "Tracer", target: Value, value: Value) -> Value:
    lists.append(t, target, value)
    return NONE


@native(list.extend)
def extend(t: "Tracer", target: Value, iterable: Value) -> Value:
    more = lists.new_list(t, iteration.collect(t, iterable))
    iteration.iterate(t, more, lambda value: lists.append(t, target, value))
    return NONE


@native(dict.get)
def get(t: "Tracer", mapping: Value, key: Value, default: Value = NONE) -> Value:
    found = indexing.look_up(t, mapping, key)
    return default if found is UNBOUND else found


@implements("compare sequences")
def compare_sequences(compare: Callable[[Any, Any], Any], first: Sequence[Any], second: Sequence[Any]) -> Any:
    for a, b in zip(first, second):
        if a != b:
            return compare is operator.ne or (compare is not operator.eq and compare(a, b))
    return compare(len(first), len(second))


@implements("unpack starred")
def unpack_starred(
    iterable: Iterable[Any], before: tuple[None, ...], after: tuple[None, ...]
) -> tuple[Any, ...]:
    """`before` and `after` have an item for each plain name."""
    items, least = list(iterable), len(before) + len(after)
    if len(items) < least:
        raise ValueError(f"not enough values to unpack (expected at least {least}, got {len(items)})")
    first = [items[i] for i, _ in enumerate(before)]
    last = [items[i - len(after)] for i, _ in enumerate(after)]
    return (*first, items[len(before) : len(items) - len(after)], *last)
