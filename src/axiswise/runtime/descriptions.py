"""Describes the objects that a trace assumes, in terms that mean the same in any process."""

import marshal
import struct
import sys
from contextlib import suppress
from enum import Enum
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from axiswise.frontend import foreign
from axiswise.frontend.captures import MISSING, may_change
from axiswise.runtime.named_kernels import NamedKernel

_IMMUTABLE_TYPE = 1 << 8  # Among a type's flags.
_PLAIN = (bool, int, float, str, bytes, tuple)


class Indescribable(Exception):
    pass


class Describer:
    """A user's class or a sentinel has a number too, so that two which look alike stay two."""

    def __init__(self) -> None:
        self._met: dict[int, tuple[int, object]] = {}

    def __call__(self, thing: Any) -> object:
        kind = type(thing)
        if kind is tuple:
            return tuple(map(self, thing))
        if kind is NamedKernel:
            return "kernel", describe(thing.kernel), Describer()(thing.form)
        if isinstance(thing, Enum) and thing is kind.__members__.get(thing._name_):
            return self(kind), thing._name_
        is_users = isinstance(thing, type) and not foreign.name_of(thing) and may_change(thing)
        if not (is_users or (kind is object and thing is not MISSING)):
            return describe(thing)
        if id(thing) in self._met:
            return "met", self._met[id(thing)][0]
        self._met[id(thing)] = len(self._met), thing
        return (
            ("class", _is_found_by_name(thing), *map(self._outline, thing.__mro__))
            if is_users
            else "sentinel"
        )

    def _outline(self, kind: type) -> object:
        """What a trace takes for granted of a class. The code of a method that it calls is a source."""
        if not may_change(kind):
            return kind.__module__, kind.__qualname__
        members = [(name, _glance_at(it)) for name, it in vars(kind).items() if name not in _INCIDENTAL]
        version = vars(sys.modules.get(kind.__module__.partition(".")[0], sys)).get("__version__")
        return kind.__module__, kind.__qualname__, type(kind).__name__, str(version), *members


_INCIDENTAL = ("__doc__", "__firstlineno__", "__slotnames__")  # `pickle` and `copy` add the last.


def _glance_at(member: object) -> object:
    with suppress(Indescribable):
        if type(member) in _PLAIN:
            return describe(member)
        if isinstance(member, Enum):
            return describe(member._value_)
    return type(member).__name__


def _is_found_by_name(kind: type) -> bool:
    return vars(sys.modules.get(kind.__module__, sys)).get(kind.__qualname__) is kind


def describe(thing: Any) -> object:
    """Of a value, or of what a library has under a name."""
    kind = type(thing)
    if kind is tuple:
        return tuple(map(describe, thing))
    if kind is frozenset:
        return "frozenset", *sorted(map(describe, thing), key=repr)
    if kind is int:
        return hex(thing)  # `repr` refuses a huge one.
    if kind in (bool, str, bytes, range) or thing is None or thing is Ellipsis:
        return repr(thing)
    if kind is float:
        return "float", struct.pack("d", thing)
    if isinstance(thing, np.number | np.bool_):
        return "number", describe(thing.dtype), thing.tobytes()
    if isinstance(thing, np.dtype) and thing.names is None:
        return "dtype", thing.str, thing.name
    if kind is slice:
        return "slice", describe((thing.start, thing.stop, thing.step))
    if kind is CodeType:  # Later formats depend on reference counts, and this one has no slices.
        return marshal.dumps(thing.replace(co_consts=()), 2), describe(thing.co_consts)
    if isinstance(thing, ModuleType):
        return "module", module_name(thing), may_change(thing)
    if name := foreign.name_of(thing):
        return name, foreign.version_behind(name), kind.__name__, _file_of(thing)
    return "missing" if thing is MISSING else _by_name(thing)


def _by_name(thing: Any) -> object:
    """A function or class of NumPy's or Python's own, whose versions are part of every key."""
    home = getattr(thing, "__module__", "numpy")  # Before NumPy 2.2 a ufunc has none.
    name = getattr(thing, "__name__", "")
    module = sys.modules.get(home) if isinstance(home, str) and isinstance(name, str) else None
    is_built_in = isinstance(thing, type) and thing.__flags__ & _IMMUTABLE_TYPE
    if module is None or may_change(module) or not (is_built_in or vars(module).get(name) is thing):
        raise Indescribable
    return home, name, type(thing).__name__, _file_of(thing)


def _file_of(function: object) -> str | None:
    """A wrapper that has been put in a function's place has that function's name, but not its file."""
    return getattr(getattr(function, "__code__", None), "co_filename", None)


def module_name(module: ModuleType) -> str:
    if sys.modules.get(module.__name__) is not module:
        raise Indescribable
    return module.__name__
