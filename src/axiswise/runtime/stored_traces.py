"""Keeps traces in the disk cache, so that a later process need not even load the compiler.

A stored trace is reused as one in memory is: if all its assumptions hold. They are about objects, so each is
stored as a description that means the same in any process. A trace that assumes something with no such
description, a user's class say, is not stored. Its machine code still is.
"""

import marshal
import pickle
import struct
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, replace
from types import CodeType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from axiswise.backends import cache
from axiswise.frontend import foreign
from axiswise.frontend.captures import MISSING, CaptureSource, form_of, may_change
from axiswise.frontend.interface import Trace, TraceRequest

_MOST_VARIANTS = 8
_IMMUTABLE_TYPE = 1 << 8  # Among a type's flags.


class _Indescribable(Exception):
    pass


class _Variant(NamedTuple):
    sources: list[CaptureSource]  # Each expects a description.
    module_reads: list[tuple[str, str, object]]
    pickled_trace: bytes


def load(request: TraceRequest, roots: Sequence[object]) -> tuple[Trace, list[Any]] | None:
    """A trace whose assumptions hold, and the object at the end of each source."""
    with suppress(_Indescribable):
        for variant in _variants(_key(request, roots)):
            if (objects := _resolve(variant, roots)) is not None:
                trace = pickle.loads(variant.pickled_trace)
                trace.sources = [
                    replace(s, expected=s.assumption(x)) for s, x in zip(variant.sources, objects)
                ]
                return trace, objects
    return None


def store(request: TraceRequest, roots: Sequence[object], trace: Trace) -> None:
    # `pickle` gives up on deeply nested code, and on a class of results that has no name in a module.
    with suppress(_Indescribable, RecursionError, pickle.PicklingError):
        key = _key(request, roots)
        _describe(tuple(source.key for source in trace.sources))
        variant = _Variant(
            [replace(source, expected=_describe(source.expected)) for source in trace.sources],
            [
                (_name_of(module), name, _describe(getattr(module, name, MISSING)))
                for module, name in trace.module_reads
                if not module.__name__.startswith("axiswise.")
            ],
            pickle.dumps(replace(trace, sources=[], module_reads=set())),
        )
        cache.store(key, pickle.dumps([variant, *_variants(key)][:_MOST_VARIANTS]))


def _key(request: TraceRequest, roots: Sequence[object]) -> cache.Key:
    return "traces", _describe(form_of(roots[0])), _describe(astuple(request))


def _variants(key: cache.Key) -> list[_Variant]:
    return pickle.loads(data) if (data := cache.load(key)) else []


def _resolve(variant: _Variant, roots: Sequence[object]) -> list[Any] | None:
    found: list[Any] = []
    for source in variant.sources:
        found.append(source.step(roots if source.parent < 0 else found[source.parent], source.key))
        if _describe(source.assumption(found[-1])) != source.expected:
            return None
    for module, name, expected in variant.module_reads:
        if _describe(getattr(sys.modules.get(module), name, MISSING)) != expected:
            return None
    return found


def _describe(thing: Any) -> object:
    kind = type(thing)
    if kind is tuple:
        return tuple(map(_describe, thing))
    if kind is frozenset:
        return "frozenset", *sorted(map(_describe, thing), key=repr)
    if kind is int:
        return hex(thing)  # `repr` refuses a huge one.
    if kind in (bool, str, bytes, range) or thing is None or thing is Ellipsis:
        return repr(thing)
    if kind is float:
        return "float", struct.pack("d", thing)
    if isinstance(thing, np.number | np.bool_):
        return "number", _describe(thing.dtype), thing.tobytes()
    if isinstance(thing, np.dtype) and thing.names is None:
        return "dtype", thing.str, thing.name
    if kind is slice:
        return "slice", _describe((thing.start, thing.stop, thing.step))
    if kind is CodeType:  # Later formats depend on reference counts, and this one has no slices.
        return marshal.dumps(thing.replace(co_consts=()), 2), _describe(thing.co_consts)
    if isinstance(thing, ModuleType):
        return "module", _name_of(thing), may_change(thing)
    if name := foreign.name_of(thing):
        return name, foreign.version_behind(name), kind.__name__, _file_of(thing)
    return "missing" if thing is MISSING else _describe_by_name(thing)


def _describe_by_name(thing: Any) -> object:
    """A function or class of NumPy's or Python's own, whose versions are part of every key."""
    home = getattr(thing, "__module__", "numpy")  # Before NumPy 2.2 a ufunc has none.
    name = getattr(thing, "__name__", "")
    module = sys.modules.get(home) if isinstance(home, str) and isinstance(name, str) else None
    is_built_in = isinstance(thing, type) and thing.__flags__ & _IMMUTABLE_TYPE
    if module is None or may_change(module) or not (is_built_in or vars(module).get(name) is thing):
        raise _Indescribable
    return home, name, type(thing).__name__, _file_of(thing)


def _file_of(function: object) -> str | None:
    """A wrapper that has been put in a function's place has that function's name, but not its file."""
    return getattr(getattr(function, "__code__", None), "co_filename", None)


def _name_of(module: ModuleType) -> str:
    if sys.modules.get(module.__name__) is not module:
        raise _Indescribable
    return module.__name__
