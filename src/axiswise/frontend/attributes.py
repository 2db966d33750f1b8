"""`value.name`"""

import inspect
import types
from enum import Enum
from typing import Any, NoReturn

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import classes, dicts, holders, lists
from axiswise.frontend.captures import (
    DICTS,
    attribute_or_missing,
    has_plain_attribute,
    is_library_class,
    is_library_function,
    is_traced,
    plain_attribute,
)
from axiswise.frontend.dtypes import constant, known, python_type
from axiswise.frontend.operators import evaluate
from axiswise.frontend.registry import IMPLEMENTATIONS, is_implemented
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import (
    UNBOUND,
    Array,
    Box,
    Captured,
    Closure,
    Dict,
    Instance,
    Iterator,
    Keywords,
    LocalClass,
    Opaque,
    Partial,
    Range,
    Record,
    Scalar,
    Slice,
    Static,
    Super,
    Tuple,
    Value,
    describe,
    options_of,
)
from axiswise.frontend.weak_numbers import is_weak
from axiswise.types import is_time

_PLAIN_GETTERS: list[object] = [
    owner.__getattribute__ for owner in (object, type, types.ModuleType, types.SimpleNamespace)
]


def type_of(t: Tracer, value: Value) -> Any:
    match value:
        case Scalar(zero_dimensional=True) if not t.in_library:
            return np.ndarray
        case Scalar():
            return python_type(value.dtype) if value.python else value.dtype.type
        case Array() | Box():
            return np.ndarray
        case Static():
            return type(value.object)
        case Slice():
            return slice
        case Range():
            return range
        case Closure():
            return types.FunctionType
        case Iterator(kind):
            return kind if isinstance(kind, type) else types.GeneratorType
        case Keywords() | Dict():
            return dicts.kind_of(t, value)
        case LocalClass():
            return type
        case Tuple() | Captured() | Opaque():
            return value.kind
        case Instance():
            kind = classes.python_class(t, value.kind)
            return getattr(kind, "REAL", kind) if is_library_class(kind) else kind
    if isinstance(value, lists.SEQUENCES):
        return list if lists.is_list(value) else tuple
    raise Unsupported(f"the type of {describe(value)}")


def get_attribute(t: Tracer, value: Value, name: str) -> Value:
    if answer := t.dialect("attribute", value := t.captures.unpin(value), Static(name)):
        return answer
    if holder := holders.held(t, value, name):
        return holders.attribute(t, holder, name, lambda data: get_attribute(t, data, name))
    if isinstance(value, Super):
        return classes.inherited(t, value.after, value.receiver, name)
    kind = type_of(t, value)
    if isinstance(value, Instance):
        found = classes.read(t, value, name)
        return (
            t.dispatch(
                [found],
                lambda it: _lacks(t, classes.python_class(t, value.kind), name) if it is UNBOUND else it,
            )
            if UNBOUND in options_of(found)
            else found
        )
    is_own_class = isinstance(value, LocalClass) or is_library_class(known(value))
    if (
        is_own_class
        and not name.startswith("__")
        and (found := classes.member(t, value, name)) is not UNBOUND
    ):
        return classes.bind(t, found, None, value)
    if isinstance(value, LocalClass) and name == "__init__":
        return classes.member(t, value, name)
    if isinstance(value, Closure) and (source := source_of(t, value)) is not None:
        found = t.captures.follow(source, attribute_or_missing, name)
        return t.fail() if found is UNBOUND else found
    if isinstance(value, Tuple) and (own := _of_named_tuple(t, value, name)):
        return own
    if isinstance(value, Captured) and kind not in DICTS:
        return _of_object(t, value, name)
    if isinstance(value, Range) and value in t.captures.records and name in ("start", "stop", "step"):
        return t.captures.follow(t.captures.records[value], getattr, name)
    owner = (
        np.ndarray
        if issubclass(kind, np.generic) and hasattr(np.ndarray, name)
        else dict
        if kind in DICTS
        else kind
    )
    member = inspect.getattr_static(owner, name, None)
    member = member if hasattr(member, "__get__") else None  # Anything else may be unhashable.
    if member is not None and member in IMPLEMENTATIONS:
        if inspect.isdatadescriptor(member):
            return t.invoke(member, value)
        return Partial(Static(member), (value,))
    if isinstance(value, Static):
        if name == "type" and t.in_library and isinstance(value.object, np.dtype) and is_time(value.object):
            return Partial(Static("scalar type"), (value,))  # NumPy's own class would lose the unit.
        if isinstance(value.object, types.ModuleType) and not t.in_library:
            if (found := t.captures.module_attribute(value.object, name)) is not UNBOUND:
                return found
        elif isinstance(value.object, types.ModuleType):
            t.captures.module_reads.add((value.object, name))
        found = evaluate(t, getattr, (value.object, name))
        if isinstance(found, Static) and isinstance(found.object, (list, dict, set, np.ndarray)):
            raise Unsupported(f"the attribute `{name}` of {describe(value)}")
        return found
    if member is not None and is_implemented(member):
        return get_attribute(t, value, name)
    if is_weak(value) and not hasattr(kind, name):
        t.fail()
    # Never an AttributeError: an array may stand for a tensor or a masked array, which have more attributes.
    raise Unsupported(f"`.{name}` of {describe(value)}")


def source_of(t: Tracer, function: Closure) -> int | None:
    """That of a function from outside."""
    origin = function.origin
    is_origin = isinstance(origin, Captured) and t.captures.objects[origin.source].__code__ is function.code
    return origin.source if isinstance(origin, Captured) and is_origin else None


def has_attribute(t: Tracer, value: Value, name: str) -> Value:
    value = t.captures.unpin(value)
    kind, answer = type_of(t, value), None
    match value:
        case Instance() if kind is not classes.python_class(t, value.kind):
            answer = name in dir(kind)
        case Instance() if classes.is_surely_present(t, value, name):
            answer = True
        case Instance() if not is_library_class(kind):
            own = t.state.get(classes.Slot(value.identity, name), UNBOUND)
            return t.dispatch([own], lambda it: constant(it is not UNBOUND))
        case Captured() if kind.__getattribute__ in _PLAIN_GETTERS or kind in DICTS:
            answer = known(t.captures.follow(value.source, has_plain_attribute, name))
        case Closure() if (source := source_of(t, value)) is not None:
            answer = known(t.captures.follow(source, has_plain_attribute, name))
        case Static(types.ModuleType() as module):
            answer = t.captures.module_attribute(module, name) is not UNBOUND
        case Static(thing) if not is_library_class(thing):
            answer = hasattr(thing, name)
        case Scalar() | Array() | Box() if name != "mT":  # That raises another error on a vector.
            answer = hasattr(np.empty(0) if kind is np.ndarray else kind(0), name)
        case Tuple() if kind is not tuple:
            extras = value.attributes.names if isinstance(value, Record) else ()
            answer = name in (*kind._fields, *extras, *dir(tuple)) or None
        case _ if kind in (*DICTS, list, tuple, range, slice, str):
            answer = any(name in vars(base) for base in kind.__mro__)
    if answer is None:
        raise Unsupported(f"a test for `.{name}` of {describe(value)}")
    return constant(answer)


def _lacks(t: Tracer, kind: type, name: str) -> NoReturn:
    if is_library_class(kind) or name.startswith("__"):  # The real class may have more.
        raise Unsupported(f"`.{name}` of a {kind.__name__}")
    t.fail()


def _of_named_tuple(t: Tracer, value: Tuple, name: str) -> Value | None:
    """A field, or something that its class defines."""
    if isinstance(value, Record) and name in value.attributes.names:
        return value.attributes.as_dict()[name]
    kind, fields = classes.class_of(t, value), getattr(value.kind, "_fields", ())
    member = inspect.getattr_static(value.kind, name, None) if kind else None
    if kind and (type(member) is property or is_traced(member) or is_library_function(member)):
        return classes.bind(t, classes.member(t, kind, name), value, kind)
    if fields and name == "_fields":
        return constant(fields)
    if fields and name in ("_asdict", "_replace") and not isinstance(value, Record):
        return Partial(Static(f"named tuple {name}"), (value,))
    return value.items[fields.index(name)] if name in fields else None


def _of_object(t: Tracer, value: Captured, name: str) -> Value:
    if name in ("name", "value") and inspect.getattr_static(value.kind, name, None) is vars(Enum)[name]:
        name = f"_{name}_"
    if value.kind.__getattribute__ in _PLAIN_GETTERS:
        found = t.captures.follow(value.source, plain_attribute, name)
        if not (isinstance(found, Captured) and hasattr(found.kind, "__get__")):
            if found is not UNBOUND:
                return found
        elif found.kind is property and not issubclass(value.kind, type):
            getter = t.captures.follow(found.source, getattr, "fget")
            if not isinstance(getter, Static):
                return t.call(getter, [value], {})
    is_method = callable(inspect.getattr_static(value.kind, name, None))
    raise Unsupported(f"`.{name}` of a {value.kind.__name__}", "" if is_method else "read it before the call")
