"""Recognises containers. Bare arrays pass at once, and this imports next to nothing."""

import sys
from functools import lru_cache
from types import NoneType
from typing import Any

import numpy as np

from axiswise.interop.containers import class_of, container_class
from axiswise.interop.ndarrays import is_tensor, refuse_unapplied
from axiswise.interop.tensors.array_library import ForeignView
from axiswise.interop.tensors.device_array import DeviceArray
from axiswise.runtime.operands import Lazy, StandIn

BARE_TYPES = frozenset({np.ndarray, NoneType, bool, int, float})
_PROTOCOLS = ("__array_ufunc__", "__array_function__", "__array_priority__")


def any_container(*values: Any) -> bool:
    """Whether any is a container, or is a tuple with one in it, as `out` may be."""
    for value in values:
        if type(value) in BARE_TYPES:
            continue
        if any(map(is_container, value)) if type(value) is tuple else is_container(value):
            return True
    return False


def is_container(value: Any) -> bool:
    """Whether it is of xarray, pandas or Dask, or an expression that says it was made of those."""
    kind: Any = type(value)
    return (
        bool(value._is_container()) if hasattr(kind, "_is_container") else container_class(kind) is not None
    )


@lru_cache(maxsize=256)
def has_own_protocols(kind: type) -> bool:
    """Whether it is a class of arrays that has its own say in NumPy's operations."""
    is_ours = kind in (np.ndarray, np.memmap, ForeignView, DeviceArray) or issubclass(
        kind, (Lazy, np.generic)
    )
    return not is_ours and any(hasattr(kind, name) for name in _PROTOCOLS)


def is_duck(value: Any) -> bool:
    """Whether it is an array with rules that kernels do not know, such as a mask or units."""
    kind: Any = type(value)
    if not has_own_protocols(kind):
        return False
    refuse_unapplied(value, "operand")
    if class_of(value) == "Array":
        return type(sys.modules["dask.array.utils"].meta_from_array(value)) is not np.ndarray
    return not (class_of(value) or is_tensor(value) or issubclass(kind, StandIn))


def is_plain_dask(value: Any) -> bool:
    """Whether it is a Dask array whose chunks are ndarrays of known sizes."""
    return class_of(value) == "Array" and not (is_duck(value) or np.isnan(value.size))


def has_missing(value: Any) -> bool:
    """Whether it is of pandas, and has a nullable column with a missing value."""
    if class_of(value) == "DataFrame":
        return any(
            has_missing(value.iloc[:, i]) for i, it in enumerate(value.dtypes) if not isinstance(it, np.dtype)
        )
    return class_of(value) == "Series" and not isinstance(value.dtype, np.dtype) and value.hasnans
