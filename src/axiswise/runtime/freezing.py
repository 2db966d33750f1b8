"""Copies a function with what it reads, so that a lazy result computes with the values of its call."""

import sys
from copy import copy
from enum import Enum
from functools import partial
from types import CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, TypeVar, cast

import numpy as np

from axiswise.frontend.captures import MISSING, cell_contents, global_named, is_traced, may_change
from axiswise.frontend.stand_ins import WithStandIn, position_of, stand_in_at
from axiswise.interop.containers import class_of
from axiswise.interop.ndarrays import is_tensor
from axiswise.runtime.aliases import names_in
from axiswise.runtime.operands import overrides_numpy

T = TypeVar("T")


def frozen(thing: T) -> T:
    """Classes, installed packages' modules and objects, and files mapped to memory are shared."""
    return cast(T, _Copies().of(thing))


def _is_users(thing: ModuleType | type) -> bool:
    module = thing if isinstance(thing, ModuleType) else sys.modules.get(thing.__module__)
    return may_change(thing) and "-packages" not in (getattr(module, "__file__", None) or "")


class _Copies:
    def __init__(self) -> None:
        self._made: dict[int, Any] = {}  # By the `id` of the original.
        self._names: set[str] = set()  # Those that the code so far uses. Of a module, only they are copied.
        self._modules: list[tuple[ModuleType, SimpleNamespace]] = []

    def of(self, thing: Any) -> Any:
        if id(thing) not in self._made:
            self._made[id(thing)] = thing  # Until it has a copy, in case it holds itself.
            self._made[id(thing)] = made = self._copy(thing)
            if not isinstance(thing, type) and (position := position_of(thing)) is not None:
                self._made[id(thing)] = pair = WithStandIn(made, made)
                pair.stand_in = self.of(stand_in_at(None, position))
        return self._made[id(thing)]

    def _copy(self, thing: Any) -> Any:
        kind = type(thing)
        if is_traced(thing):
            return self._function(thing)
        if kind is MethodType:
            return MethodType(self.of(thing.__func__), self.of(thing.__self__))
        if kind is partial:
            return partial(self.of(thing.func), *self.of(thing.args), **self.of(thing.keywords))
        if kind in (list, set, dict) and not thing:  # It is there to be filled, as a log or a cache is.
            return thing
        if kind is dict:
            return {key: self.of(value) for key, value in thing.items()}
        if kind in (list, set, tuple) or hasattr(kind, "_make"):
            return getattr(kind, "_make", kind)(map(self.of, thing))
        if isinstance(thing, ModuleType) and _is_users(thing):
            self._modules.append((thing, members := SimpleNamespace()))
            self._made[id(thing)] = members
            self._copy_members()
            return members
        if is_tensor(thing) or class_of(thing) or overrides_numpy(thing) or isinstance(thing, np.ndarray):
            duplicate = getattr(thing, "clone", None) or getattr(thing, "copy", None)
            return thing if isinstance(thing, np.memmap) or not duplicate else duplicate()
        is_own = kind is SimpleNamespace or hasattr(thing, "pyfunc") or _is_users(kind)
        is_copied = is_own and hasattr(thing, "__dict__") and not hasattr(kind, "__del__")
        if is_copied and not isinstance(thing, (type, Enum)):
            new = copy(thing)  # What pickles by name is its own copy.
            self._made[id(thing)] = new = object.__new__(kind) if new is thing else new
            vars(new).update(self.of(vars(thing)))
            return new
        return thing

    def _function(self, function: FunctionType) -> FunctionType:
        old, code = function.__globals__, function.__code__
        known = {name: old[name] for name in ("__name__", "__package__", "__builtins__") if name in old}
        scope = self._made.setdefault(-id(old), known)  # Functions of one module still share their globals.
        cells = tuple(self._made.setdefault(id(cell), CellType()) for cell in function.__closure__ or ())
        self._made[id(function)] = new = FunctionType(code, scope, function.__name__, None, cells)
        self._names |= (names := names_in(code)[0])
        self._copy_members()
        scope.update({name: self.of(global_named(function, name)) for name in old.keys() & names})
        for position, cell in enumerate(cells):
            if (contents := cell_contents(function, position)) is not MISSING:
                cell.cell_contents = self.of(contents)
        new.__defaults__ = self.of(function.__defaults__)
        new.__kwdefaults__ = self.of(function.__kwdefaults__)
        vars(new).update(self.of(vars(function)))
        return new

    def _copy_members(self) -> None:
        for module, members in self._modules:
            for name in (vars(module).keys() & self._names) - vars(members).keys():
                setattr(members, name, self.of(getattr(module, name)))
