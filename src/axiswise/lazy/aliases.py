"""Finds the arrays that a fused function can reach by a name of its own, and so write without our knowing."""

from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import islice
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from axiswise.api.outputs import Array
from axiswise.frontend.captures import cell_contents, is_traced

_MOST_OBJECTS = 256  # The search runs at every call, so it keeps to what is near.


def reachable_arrays(roots: Iterable[Any]) -> list[Array]:
    """Through globals, closures, defaults, containers and attributes."""
    queue = list(roots)
    seen = set(map(id, queue))
    for thing in queue:
        for part in islice(_parts(thing), max(_MOST_OBJECTS - len(queue), 0)):
            if id(part) not in seen:
                seen.add(id(part))
                queue.append(part)
    return [thing for thing in queue if isinstance(thing, np.ndarray)]


def _parts(thing: Any) -> Iterator[Any]:
    if isinstance(thing, (list, tuple, dict)):
        yield from thing.values() if isinstance(thing, dict) else thing
    elif isinstance(thing, FunctionType):
        if is_traced(thing):
            yield from (thing.__globals__.get(name) for name in _names(thing.__code__))
            yield from (cell_contents(thing, i) for i in range(len(thing.__closure__ or ())))
            yield from (thing.__defaults__, thing.__kwdefaults__)
    elif isinstance(thing, MethodType):
        yield from (thing.__func__, thing.__self__)
    elif isinstance(thing, partial):
        yield from (thing.func, thing.args, thing.keywords)
    elif not isinstance(thing, (ModuleType, type)):
        yield from getattr(thing, "__dict__", {}).values()


@lru_cache(maxsize=256)
def _names(code: CodeType) -> tuple[str, ...]:
    inner = [
        name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)
    ]
    return (*code.co_names, *inner)
