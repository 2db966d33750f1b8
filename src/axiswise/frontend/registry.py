"""The table of what compiles. `axiswise.library` fills it.

A key is the function that users call (`np.median`), the method or attribute as its class holds it
(`np.ndarray.sum`, `list.append`), or a string that names a routine which the front end itself needs.
Another library's function is given by its qualified name, and becomes a key once the user has imported it.
Each says which `kinds` of number it takes and gives. The front end refuses any other.
"""

import importlib
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from axiswise import types
from axiswise.frontend import foreign
from axiswise.system import LOCK
from axiswise.types import Kind

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Native:
    """Runs at compile time, as `function(tracer, *values, **values)`. It is never given a `Choice`."""

    function: Callable[..., Any]


IMPLEMENTATIONS: dict[Any, Callable[..., Any] | Native] = {}
ELEMENTWISE: dict[np.ufunc, Callable[..., Any]] = {}
KINDS: dict[Any, Kind] = {}
UNCHECKED: set[Any] = set()
STATIC: set[Any] = {
    it for name, it in vars(types).items() if name.startswith("is_") or name.endswith("_dtype")
}
library_modules: Callable[[object], Sequence[str]] = lambda key: ()  # noqa: E731  (the library sets it)
_NOT_IMPORTED: dict[tuple[str, int], tuple[dict[Any, Any], object, Kind]] = {}


def is_implemented(key: object, table: Container[Any] = IMPLEMENTATIONS) -> bool:
    """Imports more of the library until `table` has `key`. Ask only when the alternative is to refuse."""
    if key in table:
        return True
    with LOCK:
        for name in library_modules(key):
            importlib.import_module(name)
            if key in table:
                return True
        for (name, _), (own_table, entry, kinds) in list(_NOT_IMPORTED.items()):
            _register(own_table, name, entry, kinds)
    return key in table


def _register(table: dict[Any, Any], key: Any, entry: object, kinds: Kind) -> None:
    if foreign.is_qualified_name(key):
        waiting = key, id(table)
        if (key := foreign.named(key)) is None:
            _NOT_IMPORTED[waiting] = table, entry, kinds
            return
        _NOT_IMPORTED.pop(waiting, None)
    # After Ctrl-C during an import, the same definition comes again.
    assert _code(table.get(key, entry)) == _code(entry), f"{key} is implemented twice"
    table[key], KINDS[key] = entry, kinds


def _registrar(
    table: dict[Any, Any], keys: tuple[Any, ...], kinds: Kind, wrap: Callable[[Any], object] | None = None
) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        entry = wrap(function) if wrap else function
        for key in keys:
            _register(table, key, entry, kinds)
        return function

    return decorate


def _code(implementation: Any) -> object:
    function = implementation.function if isinstance(implementation, Native) else implementation
    return getattr(function, "__code__", None)


def implements(*keys: Any, kinds: Kind = Kind.REAL) -> Callable[[F], F]:
    """Compiles calls of `keys` as calls of this function, which is written in the compiled subset."""
    return _registrar(IMPLEMENTATIONS, keys, kinds)


def native(*keys: Any, kinds: Kind = Kind.REAL) -> Callable[[F], F]:
    """For what the subset cannot say. See `Native`."""
    return _registrar(IMPLEMENTATIONS, keys, kinds, Native)


def elementwise(*ufuncs: np.ufunc | str, kinds: Kind = Kind.REAL) -> Callable[[F], F]:
    """A ufunc on scalars that already have its loop's types. 16-bit floats arrive as float32."""
    return _registrar(ELEMENTWISE, ufuncs, kinds)


def complex_elementwise(ufunc: np.ufunc) -> Callable[[F], F]:
    """The same for its complex loops. Without one, a kernel calls NumPy's."""
    return implements(f"complex {ufunc.__name__}", kinds=Kind.ARITHMETIC)


def unchecked(function: F) -> F:
    """Drops this function's bounds checks, its wrapping of variable indices, and its overflow checks.

    Outside `axiswise.library`, it also marks the function as library code.
    """
    UNCHECKED.add(function)
    return function


def static(function: F) -> F:
    """Runs this function in Python at compile time, on constants such as dtypes and strings."""
    STATIC.add(function)
    return function
