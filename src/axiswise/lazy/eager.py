"""Where an expression cannot stay lazy: to NumPy's arrays, and back."""

from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.api.outputs import Array
from axiswise.lazy.evaluation import evaluate
from axiswise.lazy.graph import Node, leaf
from axiswise.lazy.handle import Handle, current_scope, memory_of, node_of


def map_nested(function: Callable[[Any], Any], value: Any) -> Any:
    """`function` of everything inside tuples, lists and dicts. One that does not change is not rebuilt."""
    if type(value) is dict:
        items = list(value.values())
    elif type(value) is list or isinstance(value, tuple):
        items = list(value)
    else:
        return function(value)
    mapped = [map_nested(function, item) for item in items]
    if all(new is old for new, old in zip(mapped, items)):
        return value
    return dict(zip(value, mapped)) if type(value) is dict else getattr(value, "_make", type(value))(mapped)


def array_of(handle: Handle) -> Array:
    """Its memory if it has any, or inside `fuse`; otherwise a new array."""
    if scope := current_scope():
        return scope.memory_for(handle)
    array = memory_of(handle)
    return evaluate([node_of(handle)])[0] if array is None else array


def call_on_arrays(
    wrap: Callable[[Node], Handle], function: Callable[..., Any], args: Any, kwargs: dict[str, Any]
) -> Any:
    """`function` may write into any argument. Inside `fuse` its arrays come back wrapped, to be watched."""
    scope = current_scope()
    originals: dict[int, Any] = {}
    arrays: list[Array] = []

    def unwrap(value: Any) -> Any:
        array = array_of(value) if isinstance(value, Handle) else value
        if isinstance(array, np.ndarray):
            arrays.append(array)
            originals[id(array)] = value
        return array

    def rewrap(value: Any) -> Any:
        if scope is None or type(value) is not np.ndarray:
            return value
        if id(value) in originals:
            return originals[id(value)]
        if any(np.may_share_memory(value, it) for it in originals.values() if isinstance(it, np.ndarray)):
            return value
        return wrap(leaf(value))

    args, kwargs = map_nested(unwrap, (args, kwargs))
    if scope:
        for array in arrays:
            scope.settle(array)
    return map_nested(rewrap, function(*args, **kwargs))
