"""`value.name`"""

import inspect
import types
from typing import TYPE_CHECKING, Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import lists
from axiswise.frontend.captures import plain_attribute
from axiswise.frontend.dtypes import python_type
from axiswise.frontend.operators import evaluate
from axiswise.frontend.registry import IMPLEMENTATIONS, is_implemented
from axiswise.frontend.values import (
    UNBOUND,
    Array,
    Captured,
    Dict,
    Function,
    Iterator,
    Keywords,
    Partial,
    Range,
    Scalar,
    Slice,
    Static,
    Tuple,
    Value,
    describe,
)

if TYPE_CHECKING:
    from axiswise.frontend.tracer import Tracer


def type_of(t: "Tracer", value: Value) -> Any:
    match value:
        case Scalar() if value in t.zero_dimensional and not t.in_library:
            return np.ndarray
        case Scalar():
            return python_type(value.dtype) if value.python else value.dtype.type
        case Array():
            return np.ndarray
        case Static():
            return type(value.object)
        case Captured():
            return type(t.captures.objects[value.source])
        case Slice():
            return slice
        case Range():
            return range
        case Function():
            return types.FunctionType
        case Iterator(kind):
            return kind if isinstance(kind, type) else types.GeneratorType
        case Keywords() | Dict():
            return dict
        case Tuple():
            return value.kind
    if isinstance(value, lists.SEQUENCES):
        return list if lists.is_list(value) else tuple
    raise Unsupported(f"the type of {describe(value)}")


def get_attribute(t: "Tracer", value: Value, name: str) -> Value:
    kind = type_of(t, value)
    if isinstance(value, Tuple) and name in getattr(kind, "_fields", ()):
        return value.items[list(kind._fields).index(name)]
    if isinstance(value, Captured) and kind is not dict:
        return _of_object(t, value, name)
    owner = np.ndarray if issubclass(kind, np.generic) and hasattr(np.ndarray, name) else kind
    member = inspect.getattr_static(owner, name, None)
    if member is not None and member in IMPLEMENTATIONS:
        if inspect.isdatadescriptor(member):
            return t.invoke(member, value)
        return Partial(Static(member), (value,))
    if isinstance(value, Static):
        if isinstance(value.object, types.ModuleType):
            t.captures.module_reads.add((value.object, name))
        found = evaluate(t, getattr, (value.object, name))
        if isinstance(found, Static) and isinstance(found.object, (list, dict, set, np.ndarray)):
            raise Unsupported(f"the attribute `{name}` of {describe(value)}")
        return found
    if not hasattr(kind, name):
        return evaluate(t, getattr, (kind, name))
    if member is not None and is_implemented(member):
        return get_attribute(t, value, name)
    raise Unsupported(f"`.{name}` of {describe(value)}")


_PLAIN_OWNERS = (object, type, types.ModuleType, types.SimpleNamespace)


def _of_object(t: "Tracer", value: Captured, name: str) -> Value:
    thing = t.captures.objects[value.source]
    if any(type_of(t, value).__getattribute__ is owner.__getattribute__ for owner in _PLAIN_OWNERS):
        found = t.captures.follow(value.source, plain_attribute, name)
        if not (isinstance(found, Captured) and hasattr(type_of(t, found), "__get__")):
            if found is not UNBOUND:
                return found
        elif type_of(t, found) is property and not isinstance(thing, type):
            return t.call(t.captures.follow(found.source, getattr, "fget"), [value], {})
    raise Unsupported(f"`.{name}` of a {type(thing).__name__}", "pass the value as an argument")
