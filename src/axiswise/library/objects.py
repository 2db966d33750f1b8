"""Python's built-in functions on objects and their attributes, and classes that the function defines."""

import builtins
import collections
from functools import cache
from typing import Any

from axiswise.errors import Unsupported
from axiswise.frontend import attributes, classes, dicts, iteration
from axiswise.frontend.bytecode import NAMESPACE
from axiswise.frontend.dtypes import VARIABLE, known
from axiswise.frontend.registry import implements, native
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import NONE, Closure, Keywords, Static, Super, Tuple, Value, is_none
from axiswise.types import STORABLE


def _name(value: Value) -> str:
    if not isinstance(name := known(value), str):
        raise Unsupported("an attribute whose name depends on the data")
    return name


@native(hasattr, kinds=STORABLE)
def has_attribute(t: Tracer, value: Value, name: Value, /) -> Value:
    return attributes.has_attribute(t, value, _name(name))


@native(getattr, kinds=STORABLE)
def get_attribute(t: Tracer, value: Value, name: Value, default: Value | None = None, /) -> Value:
    if default:
        return t.invoke(_attribute_or, value, name, default)
    return attributes.get_attribute(t, value, _name(name))


def _attribute_or(value: Any, name: str, default: Any) -> Any:
    return getattr(value, name) if hasattr(value, name) else default


@native(setattr, kinds=STORABLE)
def set_attribute(t: Tracer, instance: Value, name: Value, value: Value, /) -> Value:
    classes.assign(t, instance, _name(name), value)
    return NONE


@native(object.__setattr__, kinds=STORABLE)
def store(t: Tracer, instance: Value, name: Value, value: Value, /) -> Value:
    return classes.store(t, instance, _name(name), value)


@native(object.__init__)
def initialize(t: Tracer, instance: Value, /) -> Value:
    return NONE


@native(super)
def make_super(t: Tracer, after: Value, receiver: Value, /) -> Value:
    return Super(after, receiver)


@native(builtins.__build_class__, kinds=STORABLE)
def build_class(t: Tracer, body: Closure, name: Value, /, *bases: Value) -> Value:
    namespace = dicts.changeable(t, Keywords())
    t.run(body, {NAMESPACE: namespace})
    return classes.define(t, known(name), bases, namespace)


@implements(property)
class Property:
    def __init__(self, fget: Any = None, fset: Any = None) -> None:
        self.fget, self.fset = fget, fset

    def setter(self, fset: Any) -> "Property":
        return Property(self.fget, fset)


@implements(staticmethod)
class StaticMethod:
    def __init__(self, function: Any, /) -> None:
        self.__func__ = function


@implements(classmethod)
class ClassMethod(StaticMethod):
    pass


@native(collections.namedtuple)
def named_tuple(t: Tracer, typename: Value, field_names: Value, *, defaults: Value = NONE) -> Value:
    if not isinstance(known(field_names), str):
        field_names = Tuple(iteration.spread(t, field_names))
    defaults = Tuple(() if is_none(defaults) else iteration.spread(t, defaults))
    if (settings := known(t.captures.pin(Tuple((typename, field_names, defaults))))) is VARIABLE:
        raise Unsupported("a `namedtuple` whose fields depend on the data")
    try:
        return Static(_tuple_class(repr(settings), *settings))
    except (TypeError, ValueError):
        t.fail()


@cache
def _tuple_class(_: str, name: str, fields: Any, defaults: Any) -> type:
    """The same class each time, so that a loop that makes one settles. The key tells 1 from 1.0."""
    return collections.namedtuple(name, fields, defaults=defaults, module=__name__)


@implements("named tuple _asdict", kinds=STORABLE)
def as_dict(record: Any) -> dict[str, Any]:
    return dict(zip(record._fields, record))


@native("named tuple _replace", kinds=STORABLE)
def replaced(t: Tracer, record: Tuple, /, **changes: Value) -> Value:
    fields = record.kind._fields  # type: ignore[attr-defined]
    if not changes.keys() <= set(fields):
        t.fail()
    return Tuple(tuple(changes.get(name, item) for name, item in zip(fields, record.items)), record.kind)
