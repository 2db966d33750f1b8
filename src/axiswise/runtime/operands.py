"""Operands as the runtime sees them: arrays, or expressions that are only recognised here."""

from typing import Any

import numpy as np

from axiswise.interop.containers import class_of
from axiswise.interop.ndarrays import as_array, is_plain, is_tensor

_NDARRAYS = np.ndarray.__array_function__


class Lazy:
    """The base of `Expr`."""

    __slots__ = ()


class StandIn:
    """The base of what stands for another library's array inside `fuse`."""

    __slots__ = ()


def has_expression(*values: Any) -> bool:
    """Whether any is an expression, or is a tuple with one in it, as `out` may be."""
    return any(
        isinstance(it, Lazy) or (type(it) is tuple and any(isinstance(x, Lazy) for x in it)) for it in values
    )


def overrides_numpy(value: Any) -> bool:
    """Whether it has its own meaning for NumPy's functions, as an array with units does."""
    own = getattr(type(value), "__array_function__", _NDARRAYS)
    if own is _NDARRAYS or is_plain(value):
        return False
    return not (isinstance(value, Lazy) or class_of(value) or is_tensor(value))


def as_operand(data: Any, name: str) -> Any:
    """An `Expr` or a duck array as it is, and anything else as an array."""
    if overrides_numpy(data):
        return data if np.ndim(data) else np.reshape(data, ())  # A lone number may have no `dtype` yet.
    return data if isinstance(data, Lazy) else as_array(data, name)


def shape_of(value: Any) -> tuple[int, ...]:
    return tuple(value.shape) if hasattr(value, "shape") else np.shape(as_array(value, "an operand"))
