"""Tells whether a function only computes with NumPy and assigns to items, so that kernels do it all."""

import builtins
from collections.abc import Callable
from functools import lru_cache
from types import CodeType, FunctionType, NoneType
from typing import Any, NamedTuple

import numpy as np

from axiswise.frontend import bytecode
from axiswise.frontend.captures import cell_contents, is_traced
from axiswise.graph.functions import COMPUTED, LIKE, VIEWS
from axiswise.types import WEAK_TYPES

IMMUTABLE = frozenset({*WEAK_TYPES, bool, str, NoneType, *np.sctypeDict.values()} - {np.void, np.object_})
_HARMLESS_STEPS = {"load", "store", "constant", "global", "load_cell", "attribute", "null", "call", "return"}
_HARMLESS_STEPS |= {"binary", "unary", "not", "is", "tuple", "list", "slice", "get_item", "unpack"}
_HARMLESS_STEPS |= {"set_item", "branch", "for", "pop", "copy", "swap"}
_FUNCTIONS = {
    *COMPUTED,
    *VIEWS,
    *LIKE,
    np.copyto,
    *(it for it in vars(np).values() if isinstance(it, np.ufunc)),
}
_FUNCTIONS |= {np.bool_, np.int32, np.int64, np.float32, np.float64, np.complex64, np.complex128}
_ATTRIBUTES = {it.__name__ for it in _FUNCTIONS}
_ATTRIBUTES |= {"abs", "linalg", "pi", "e", "inf", "nan", "newaxis", "T", "shape", "size", "ndim", "dtype"}
_FUNCTIONS |= {getattr(builtins, name) for name in ("abs", "len", "range", "bool", "int", "float")}


class Reference(NamedTuple):
    """`step(owner, key)` gave this very `thing`."""

    step: Callable[[Any, Any], Any]
    owner: object
    key: object
    thing: object


def references_of(function: Any, depth: int = 0) -> list[Reference] | None:
    """All that it takes from outside, or None if it might do more than compute."""
    if not (is_traced(function) and depth < 4 and (names := _names_in(function.__code__))):
        return None
    if _has_numpys_names(function, None):
        return None
    paths: list[tuple[Callable[[Any, Any], Any], object, object]] = [
        *((getattr, function, name) for name in ("__code__", "__defaults__", "__kwdefaults__")),
        (_has_numpys_names, function, None),
        *((_global, function, name) for name in names[0]),
        *((cell_contents, function, position) for position in range(len(function.__closure__ or ()))),
        *((getattr, np, name) for name in names[1] if name in vars(np)),
    ]
    found = [Reference(step, owner, key, step(owner, key)) for step, owner, key in paths]
    for thing in [it.thing for it in found[1:]]:
        if type(thing) is FunctionType and thing not in _FUNCTIONS:
            if (inner := references_of(thing, depth + 1)) is None:
                return None
            found += inner
        elif not (_is_immutable(thing) or thing is np or thing is np.linalg or _is_listed(thing)):
            return None
    return found


def _global(function: Any, name: str) -> Any:
    return function.__globals__.get(name, function.__builtins__.get(name))


def _has_numpys_names(function: Any, _: None) -> bool:
    """Among its own attributes. Code that reads those would pass for code that calls NumPy."""
    return not _ATTRIBUTES.isdisjoint(vars(function))


def _is_immutable(thing: object) -> bool:
    return all(map(_is_immutable, thing)) if type(thing) is tuple else type(thing) in IMMUTABLE


def _is_listed(thing: object) -> bool:
    return type(thing) in (np.ufunc, type, type(np.sum), type(abs)) and thing in _FUNCTIONS


@lru_cache(maxsize=256)
def _names_in(code: CodeType) -> tuple[set[str], set[str]] | None:
    """Its globals and its attributes."""
    if not bytecode.IS_TESTED or code.co_exceptiontable:
        return None
    steps = bytecode.steps_in(code)
    used = {kind: {argument for name, argument in steps if name == kind} for kind in ("global", "attribute")}
    is_harmless = all(name in _HARMLESS_STEPS for name, _ in steps) and used["attribute"] <= _ATTRIBUTES
    return (used["global"], used["attribute"]) if is_harmless else None
