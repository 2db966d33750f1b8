"""Classes, and the instances that the function makes. Each attribute of one is a variable of its own.

A class is `Captured` if it is the user's, `Static` if it is the library's, or else a `LocalClass`.
One of the library's may name as `REAL` the class that its instances pass for.
"""

import abc
import inspect
import types
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

from axiswise.errors import Unsupported
from axiswise.frontend import dicts
from axiswise.frontend.captures import class_member, entry, is_library_class, own_member, takes_any_attribute
from axiswise.frontend.dtypes import constant, known
from axiswise.frontend.registry import IMPLEMENTATIONS
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import (
    NONE,
    UNBOUND,
    Array,
    Captured,
    Cell,
    Choice,
    Closure,
    Dict,
    Identity,
    Instance,
    LocalClass,
    Partial,
    Scalar,
    Static,
    Tuple,
    Value,
    describe,
    is_none,
    options_of,
)
from axiswise.frontend.weak_numbers import is_weak

_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}


class Slot(NamedTuple):
    """An attribute's key in the tracer's state. Unlike a frame's variable, any call may change it."""

    owner: Identity
    name: str


def python_class(t: Tracer, kind: Value) -> Any:
    if isinstance(kind, LocalClass):
        return kind.outline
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
    if not isinstance(kind, LocalClass):
        return constant(class_member(known(kind), (name, start)))
    for base in kind.outline.__mro__[start:]:
        match t.classes.get(base):
            case LocalClass(_, namespace):
                found = dicts.entries(t, namespace).as_dict().get(name, UNBOUND)
            case Captured(source):
                found = t.captures.follow(source, own_member, name)
            case _:
                found = constant(own_member(base, name))
        if found is not UNBOUND:
            return found
    return UNBOUND


def define(t: Tracer, name: str, bases: Sequence[Value], namespace: Dict) -> LocalClass:
    """What a `class` statement makes of the names that its body has bound."""
    members, parents = dicts.entries(t, namespace).as_dict(), tuple(python_class(t, it) for it in bases)
    are_plain = all(type(it) is type and inspect.isbuiltin(it.__init_subclass__) for it in parents)
    if not are_plain or "__slots__" in members or any(isinstance(it, Choice) for it in members.values()):
        raise Unsupported(f"the class `{name}`, which is not a plain one")
    if any(
        hasattr(_type_of(t, it), "__set_name__") for it in members.values() if _type_of(t, it) is not property
    ):
        raise Unsupported(f"a descriptor in the class `{name}`")
    try:
        made = LocalClass(type(name, parents, {}), namespace)
    except TypeError:
        t.fail()
    t.classes[made.outline] = made
    for base in bases:
        if isinstance(base, Captured):
            order = cast(Tuple, t.captures.follow(base.source, getattr, "__mro__")).items
            t.classes.update({python_class(t, it): it for it in order})
    if isinstance(cell := members.get("__classcell__"), Cell):
        t.state[cell.identity] = made
    return made


def stands_for(kind: object, real: object) -> bool:
    return IMPLEMENTATIONS.get(real) is kind


def _type_of(t: Tracer, found: Value) -> type:
    if isinstance(found, Instance):
        kind = python_class(t, found.kind)
        if member(t, found.kind, "__get__") is not UNBOUND or member(t, found.kind, "__set__") is not UNBOUND:
            raise Unsupported("a descriptor that the function makes")
        return next((it for it in (property, staticmethod, classmethod) if stands_for(kind, it)), kind)
    if isinstance(found, Closure):
        return types.FunctionType
    return found.kind if isinstance(found, Captured) else type(known(found))


def _part(t: Tracer, holder: Value, name: str) -> Value:
    if isinstance(holder, Captured):
        return t.captures.follow(holder.source, getattr, name)
    if isinstance(holder, Instance):
        return read(t, holder, name)
    return constant(getattr(known(holder), name))


def bind(t: Tracer, found: Value, receiver: Value | None, kind: Value) -> Value:
    """A class's member as `receiver` sees it, or as the class itself does."""
    if isinstance(found, Choice):
        return t.dispatch([found], lambda option: bind(t, option, receiver, kind))
    descriptor = _type_of(t, found)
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


def call_special(t: Tracer, value: Value, name: str, *args: Value) -> Value | None:
    method = special(t, value, name)
    return method and t.call(method, args, {})


def operate(t: Tracer, name: str, a: Value, b: Value) -> Value:
    """A binary operator beside an instance. `name` is that of its method, without the underscores."""
    plain = name[1:] if name.startswith("i") else name
    mirrored = _MIRRORED.get(plain, f"r{plain}")
    kinds: list[Any] = [python_class(t, it.kind) if isinstance(it, Instance) else None for it in (a, b)]
    # Python asks a subclass on the right first. NumPy would make an array of objects.
    is_left_first = isinstance(a, Instance) and (
        kinds[1] in (None, kinds[0]) or not issubclass(kinds[1], kinds[0])
    )
    is_right_first = is_weak(a) or (isinstance(a, (Scalar, Array)) and is_library_class(kinds[1]))
    if is_left_first:
        result = call_special(t, a, f"__{name}__", b) or call_special(t, a, f"__{plain}__", b)
    else:
        result = call_special(t, b, f"__{mirrored}__", a) if is_right_first else None
    if result is None or any(_type_of(t, it) is types.NotImplementedType for it in options_of(result)):
        raise Unsupported(f"`__{name}__` between {describe(a)} and {describe(b)}")
    return result


def is_surely_present(t: Tracer, instance: Instance, name: str) -> bool:
    """Whether its class provides it. A property or a hook, which might raise, is refused."""
    found = member(t, instance.kind, name)
    descriptor = _type_of(t, found)
    is_computed = descriptor is property and not is_library_class(python_class(t, instance.kind))
    if is_computed or special(t, instance, "__getattr__"):
        raise Unsupported(f"a test for `.{name}`, which its class computes")
    return found is not UNBOUND and descriptor is not types.MemberDescriptorType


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
    descriptor = _type_of(t, found)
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
    if isinstance(owner, LocalClass):
        return dicts.assign(t, owner.namespace, constant(name), value)
    if isinstance(owner, Array) and name in ("real", "imag") and not t.has_masks:
        return t.invoke("assign part", owner, constant(name), value)
    if not isinstance(owner, Instance):
        raise Unsupported(f"an assignment to an attribute of {describe(owner)}")
    found = member(t, owner.kind, name)
    if (descriptor := _type_of(t, found)) is property:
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
