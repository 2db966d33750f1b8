"""`dict` and its methods."""

from typing import Any

from axiswise.frontend import dicts
from axiswise.frontend.registry import implements, native
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import NONE, Value
from axiswise.types import Kind


@implements(dict, kinds=Kind.NUMBER)
def make_dict(source: Any = None, /, **more: Any) -> dict[Any, Any]:
    if source is None:
        return {**more}
    return {**(source if isinstance(source, dict) else {key: value for key, value in source}), **more}


@implements(dict.copy, kinds=Kind.NUMBER)
def copy(mapping: dict[Any, Any]) -> dict[Any, Any]:
    return {**mapping}


@native(dict.keys, kinds=Kind.NUMBER)
def keys(t: Tracer, mapping: Value) -> Value:
    return dicts.view(t, mapping, "keys")


@native(dict.values, kinds=Kind.NUMBER)
def values(t: Tracer, mapping: Value) -> Value:
    return dicts.view(t, mapping, "values")


@implements(dict.items, kinds=Kind.NUMBER)
def items_of(mapping: dict[Any, Any]) -> tuple[tuple[Any, Any], ...]:
    return tuple(zip(mapping.keys(), mapping.values()))


@native(dict.get, kinds=Kind.NUMBER)
def get(t: Tracer, mapping: Value, key: Value, default: Value = NONE) -> Value:
    return dicts.look_up(t, mapping, key, lambda found: found, lambda: default)
