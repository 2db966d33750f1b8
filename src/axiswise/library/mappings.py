"""`dict`, `OrderedDict` and their methods."""

from collections import OrderedDict
from dataclasses import replace
from typing import Any

from axiswise.frontend import dicts
from axiswise.frontend.primitives import as_primitive
from axiswise.frontend.registry import implements, native
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import NONE, Static, Value
from axiswise.library.arguments import ABSENT
from axiswise.types import STORABLE


@implements(dict, kinds=STORABLE)
def make_dict(source: Any = None, /, **more: Any) -> dict[Any, Any]:
    if source is None:
        return {**more} if more else {}
    return {**(source if isinstance(source, dict) else {key: value for key, value in source}), **more}


@as_primitive
def _ordered(t: Tracer, mapping: Value) -> Value:
    return dicts.new(t, replace(dicts.entries(t, mapping), kind=OrderedDict))


@implements(OrderedDict, kinds=STORABLE)
def make_ordered(source: Any = None, /, **more: Any) -> Any:
    return _ordered(make_dict(source, **more))


@native(dict.copy, kinds=STORABLE)
def copy(t: Tracer, mapping: Value) -> Value:
    return dicts.new(t, dicts.entries(t, mapping))


class View:
    """A dict's keys, values or items. It is no sequence: NumPy takes it for one object, and `==` exits."""

    def __init__(self, members: Any) -> None:
        self._members = members

    def __iter__(self) -> Any:
        return self._members

    def __len__(self) -> int:
        return len(self._members)

    def __contains__(self, member: Any) -> bool:
        return member in self._members


@native(dict.keys, kinds=STORABLE)
def keys(t: Tracer, mapping: Value) -> Value:
    return t.call(Static(View), [dicts.view(t, mapping, "keys")], {})


@native(dict.values, kinds=STORABLE)
def values(t: Tracer, mapping: Value) -> Value:
    return t.call(Static(View), [dicts.view(t, mapping, "values")], {})


@implements(dict.items, kinds=STORABLE)
def items_of(mapping: dict[Any, Any]) -> View:
    return View(tuple(zip(mapping.keys(), mapping.values())))


@native(dict.get, kinds=STORABLE)
def get(t: Tracer, mapping: Value, key: Value, default: Value = NONE) -> Value:
    return dicts.look_up(t, mapping, key, lambda found: found, lambda: default)


@implements(dict.pop, kinds=STORABLE)
def pop(mapping: dict[Any, Any], key: Any, default: Any = ABSENT, /) -> Any:
    if default is not ABSENT and key not in mapping:
        return default
    value = mapping[key]
    del mapping[key]
    return value


@implements(dict.setdefault, kinds=STORABLE)
def set_default(mapping: dict[Any, Any], key: Any, default: Any = None, /) -> Any:
    if key not in mapping:
        mapping[key] = default
    return mapping[key]


@implements(dict.update, kinds=STORABLE)
def update(mapping: dict[Any, Any], source: Any = None, /, **more: Any) -> None:
    _update(mapping, make_dict(source, **more))


@as_primitive
def _update(t: Tracer, mapping: Value, more: Value) -> Value:
    return dicts.update(t, mapping, dicts.entries(t, more))
