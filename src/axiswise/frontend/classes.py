"""Classes, and the instances that the function makes. Each attribute of one is a variable of its own.

A class is `Captured` if it is the user's, and `Static` if it is the library's.
"""

import abc
import inspect
import types
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from axiswise.errors import Unsupported
from axiswise.frontend.captures import class_member, entry, is_library_class, takes_any_attribute
from axiswise.frontend.dtypes import constant, known
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import (
    NONE,
    UNBOUND,
    Captured,
    Closure,
    Identity,
    Instance,
    Partial,
    Static,
    Tuple,
    Value,
    describe,
    is_none,
)


class Slot(NamedTuple):
    """An attribute's key in the tracer's state. Unlike a frame's variable, any call may change it."""

    owner: Identity
    name: str


def python_class(t: Tracer, kind: Value) -> Any:
    return t.captures.objects[kind.source] if isinstance(kind, Captured) else known(kind)


def class_of(t: Tracer, value: Value) -> Value | None:
    """That of an instance or a named tuple, if its code can be traced."""
    if isinstance(value, Instance):
        return value.kind
    if isinstance(value, Tuple):
        return (
            Static(value.kind) if is_library_class(value.kind) else t.captures.tuple_classes.get(value.kind)
        )
    return None


def member(t: Tracer, kind: Value, name: str, start: int = 0) -> Value:
    """What a class holds under a name, from `start` in its MRO on. `UNBOUND` if it holds nothing."""
    if isinstance(kind, Captured):
        return t.captures.follow(kind.source, class_member, (name, start))
    return constant(class_member(known(kind), (name, start)))


def _type_of(found: Value) -> type:
    if isinstance(found, Closure):
        return types.FunctionType
    return found.kind if isinstance(found, Captured) else type(known(found))


def _part(t: Tracer, holder: Value, name: str) -> Value:
    if isinstance(holder, Captured):
        return t.captures.follow(holder.source, getattr, name)
    return constant(getattr(known(holder), name))


def bind(t: Tracer, found: Value, receiver: Value | None, kind: Value) -> Value:
    """A class's member as `receiver` sees it, or as the class itself does."""
    descriptor = _type_of(found)
    if descriptor is staticmethod:
        return _part(t, found, "__func__")
    if descriptor is classmethod:
        return Partial(_part(t, found, "__func__"), (kind,))
    if descriptor is property and receiver:
        return t.call(_part(t, found, "fget"), [receiver], {})
    if descriptor in (types.FunctionType, types.WrapperDescriptorType):
        return Partial(found, (receiver,)) if receiver else found
    is_shared = isinstance(known(found), (list, dict, set))  # The library's own, which no source guards.
    if hasattr(descriptor, "__get__") or isinstance(found, Partial) or is_shared:
        raise Unsupported(f"{describe(found)} as an attribute of a class")
    return found


def special(t: Tracer, value: Value, name: str) -> Value | None:
    """The bound method that an operator would call, if an instance's class defines one."""
    if not isinstance(value, Instance):
        return None
    found = member(t, value.kind, name)
    return None if found is UNBOUND or _is_objects(found) else bind(t, found, value, value.kind)


def _is_objects(found: Value) -> bool:
    return getattr(known(found), "__objclass__", None) is object or known(found) is object.__new__


def construct(t: Tracer, kind: Value, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    cls = python_class(t, kind)
    if issubclass(cls, tuple) and "_field_defaults" in vars(cls):  # A subclass may have its own constructor.
        return _named_tuple(t, kind, args, keywords)
    is_plain = type(cls) in (type, abc.ABCMeta) and not inspect.isabstract(cls)
    hooks = (member(t, kind, name) for name in ("__new__", "__del__", "__getattribute__"))
    if not (is_plain and all(it is UNBOUND or _is_objects(it) for it in hooks)):
        raise Unsupported(f"a call to the class `{cls.__name__}`")
    made = Instance(kind, Identity())
    if initialize := special(t, made, "__init__"):
        t.dispatch([t.call(initialize, args, keywords)], lambda it: it if is_none(it) else t.fail())
    elif args or keywords:
        t.fail()
    return made


def _named_tuple(t: Tracer, kind: Value, args: Sequence[Value], keywords: Mapping[str, Value]) -> Tuple:
    cls = python_class(t, kind)
    if isinstance(kind, Captured):
        t.captures.admit_tuple_class(kind)
    try:
        given = inspect.signature(cls).bind(*args, **keywords).arguments
    except TypeError:
        t.fail()

    def default(name: str) -> Value:
        defaults = _part(t, kind, "_field_defaults")
        if isinstance(defaults, Captured):
            return t.captures.follow(defaults.source, entry, name)
        return constant(known(defaults)[name])

    return Tuple(tuple(given.get(name) or default(name) for name in cls._fields), cls)


def read(t: Tracer, instance: Instance, name: str) -> Value:
    """The attribute, or `UNBOUND` on the paths where there is none."""
    found = member(t, instance.kind, name)
    descriptor = _type_of(found)
    if descriptor is not types.MemberDescriptorType and hasattr(descriptor, "__set__"):
        return instance.kind if name == "__class__" else bind(t, found, instance, instance.kind)

    def settle(own: Value) -> Value:
        if own is not UNBOUND:
            return own
        if found is not UNBOUND and descriptor is not types.MemberDescriptorType:
            return bind(t, found, instance, instance.kind)
        fallback = special(t, instance, "__getattr__")
        return t.call(fallback, [constant(name)], {}) if fallback else UNBOUND

    own = t.state.get(Slot(instance.identity, name), UNBOUND)
    return t.dispatch([own], settle) if UNBOUND in getattr(own, "options", (own,)) else own


def assign(t: Tracer, owner: Value, name: str, value: Value) -> Value:
    """`owner.name = value`"""
    if hook := special(t, owner, "__setattr__"):
        return t.call(hook, [constant(name), value], {})
    return store(t, owner, name, value)


def store(t: Tracer, owner: Value, name: str, value: Value) -> Value:
    """`object.__setattr__`"""
    if not isinstance(owner, Instance):
        raise Unsupported(f"an assignment to an attribute of {describe(owner)}")
    found = member(t, owner.kind, name)
    if (descriptor := _type_of(found)) is property:
        return t.call(_part(t, found, "fset"), [owner, value], {})
    if descriptor is not types.MemberDescriptorType:
        if hasattr(descriptor, "__set__") or hasattr(descriptor, "__delete__"):
            raise Unsupported(f"an assignment to `.{name}`, which is {describe(found)}")
        if not takes_any_attribute(python_class(t, owner.kind)):
            t.fail()
    t.state[Slot(owner.identity, name)] = value
    return NONE


def inherited(t: Tracer, after: Value, receiver: Value, name: str) -> Value:
    """`super(after, receiver).name`"""
    if isinstance(receiver, Captured) and not issubclass(receiver.kind, type):
        kind: Value | None = t.captures.follow(receiver.source, getattr, "__class__")
    else:
        kind = class_of(t, receiver)
    if kind is None or python_class(t, after) not in (order := python_class(t, kind).__mro__):
        raise Unsupported(f"`super` of {describe(receiver)}")
    found = member(t, kind, name, order.index(python_class(t, after)) + 1)
    return t.fail() if found is UNBOUND else bind(t, found, receiver, kind)
