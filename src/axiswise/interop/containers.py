"""Recognises the arrays of xarray, pandas and Dask, without importing those."""

import sys
from functools import lru_cache
from typing import Any

import numpy as np

from axiswise.interop.ndarrays import as_array, is_masked_array
from axiswise.interop.versions import require_supported

_MODULES = {
    "DataArray": "xarray",
    "Variable": "xarray",
    "Dataset": "xarray",
    "Series": "pandas",
    "DataFrame": "pandas",
    "Array": "dask.array",
}
_HOLDERS = [
    ("pandas", "pandas", "Series"),
    ("xarray", "xarray", "DataArray"),
    ("masked", "numpy.ma", "MaskedArray"),
]


@lru_cache(maxsize=256)
def container_class(kind: type) -> str | None:
    """The name of the class that `kind` is, or derives from."""
    for name, module in _MODULES.items():
        if issubclass(kind, getattr(sys.modules.get(module), name, ())):
            require_supported(module)
            return name
    return None


def holder_of(kind: type) -> str | None:
    """The library of an array whose methods or operators are not an ndarray's."""
    for library, module, name in _HOLDERS:
        if kind is getattr(sys.modules.get(module), name, None):
            return library
    return "torch" if issubclass(kind, getattr(sys.modules.get("torch"), "Tensor", ())) else None


def bare_data(holder: Any, _: None = None) -> Any:
    """Its numbers as an array, unless that would lose a mask, missing values, units or a time zone."""
    if is_masked_array(holder):
        return None if np.ma.is_masked(holder) else holder.data
    if (name := class_of(holder)) is None:
        return as_array(holder, "argument")
    data = holder.values if name == "Series" else holder.data
    kinds = "biufMm" if isinstance(holder.dtype, np.dtype) else "biuf"
    return data if type(data) is np.ndarray and data.dtype.kind in kinds else None


def class_of(value: object) -> str | None:
    return container_class(type(value))  # type: ignore[arg-type]


def is_dask(value: object) -> bool:
    return class_of(value) == "Array"


def is_xarray(value: object) -> bool:
    return class_of(value) in ("DataArray", "Variable", "Dataset")


def is_dataset(value: object) -> bool:
    return class_of(value) == "Dataset"
