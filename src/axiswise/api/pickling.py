"""Pickling of the decorators, `vectorize` and `fuse`."""

import sys
from types import FunctionType
from typing import Any


def by_name_or_value(wrapper: object, function: Any, *settings: Any) -> str | tuple[Any, ...]:
    """A decorator takes its function's name, so `pickle` can find the function only through it.

    A cluster's workers have no such name in their own `__main__`, so from there the function goes by value.
    """
    module, name = wrapper.__module__, getattr(wrapper, "__qualname__", "")
    found: Any = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    if found is not wrapper:
        return type(wrapper), (function, *settings)
    if module != "__main__" or not isinstance(function, FunctionType):
        return name
    # `pickle` then refers to it by that name, while `cloudpickle` copies all that comes from `__main__`.
    function.__qualname__ = f"{name}.__wrapped__"
    return type(wrapper), (function, *settings)
