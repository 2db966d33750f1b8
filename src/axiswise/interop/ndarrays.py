"""Turns what a user passes into an array, with no copy of anything that is one."""

import re
import sys
from collections.abc import Callable
from functools import lru_cache
from types import FunctionType, ModuleType, NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from axiswise.interop.tensors.array_library import ForeignView
from axiswise.interop.tensors.device_array import DeviceArray, on_host
from axiswise.interop.versions import require_supported
from axiswise.system import LOCK
from axiswise.types import is_time

ARRAYS: Any = (np.ndarray, DeviceArray)
# Their attributes would be slow to search.
_NO_TENSORS = (np.ndarray, np.generic, FunctionType, ModuleType, NoneType)
_UNAPPLIED = re.compile(r"Rolling|Expanding|Window|Cumulative|(?P<groups>GroupBy|Resampler?$|Coarsen)")
_PLAIN = (np.ndarray, np.memmap, ForeignView, DeviceArray)


def as_array(data: Any, name: str) -> NDArray[Any]:
    """Anything as an array, or as a view of a tensor. An unknown subclass is kept."""
    if type(data) is np.ndarray or type(data) is DeviceArray:
        return data  # type: ignore[return-value]
    if is_tensor(data):
        return _viewer(type(data))(data, name)  # type: ignore[arg-type]
    refuse_unapplied(data, name)
    data = np.asanyarray(data)  # A netCDF4 variable gives a masked array.
    return np.asarray(data) if isinstance(data, np.memmap) else data


def refuse_unapplied(data: Any, name: str) -> None:
    """NumPy would make an array of the items of a groupby or a rolling object."""
    kind = type(data)
    if kind.__module__.startswith(("pandas", "xarray", "dask")) and (
        found := _UNAPPLIED.search(kind.__name__)
    ):
        call = (
            "group_apply(func, array, by=...)"
            if found["groups"]
            else "rolling_apply(func, array, window=...)"
        )
        raise TypeError(f"`{name}` is a {kind.__name__}, not an array; pass the array itself to `aw.{call}`")


def as_number(thing: Any) -> Any:
    """A scalar, or a 0-d array on the host. A date or a duration gives its count of units."""
    if isinstance(thing, (int, float, complex)):
        return thing
    number = thing if isinstance(thing, np.generic) else on_host(as_array(thing, "argument"))
    return number.astype(np.int64) if is_time(number.dtype) else number


def is_tensor(data: Any) -> bool:
    """Whether it is another library's array, which has an address and strides."""
    verdict = _is_tensor_class(type(data))  # type: ignore[arg-type]
    return "__cuda_array_interface__" in getattr(data, "__dict__", ()) if verdict is None else verdict


@lru_cache(maxsize=256)
def _is_tensor_class(kind: type) -> bool | None:
    """None if an instance may have the CUDA array interface as an attribute of its own."""
    if issubclass(kind, _NO_TENSORS):
        return False
    # Without a namespace there is no making one of its kind, so NumPy's conversion serves as well.
    needs_dlpack = hasattr(kind, "__array_namespace__") or not hasattr(kind, "__array__")
    if hasattr(kind, "__cuda_array_interface__") or (hasattr(kind, "__dlpack__") and needs_dlpack):
        return True
    return None if kind.__dictoffset__ else False


@lru_cache(maxsize=256)
def _viewer(kind: type) -> Callable[[Any, str], NDArray[Any]]:
    with LOCK:
        from axiswise.interop.tensors import cuda_interface, cupy_arrays, dlpack, jax_arrays, torch_tensors
    if _derives_from(kind, "torch", "Tensor"):
        require_supported("torch")
        return torch_tensors.view
    if _derives_from(kind, "cupy", "ndarray"):
        require_supported("cupy")
        return cupy_arrays.view
    if _derives_from(kind, "jax", "Array") or _derives_from(kind, "jax.core", "Tracer"):
        require_supported("jax")
        return jax_arrays.view
    prefers_dlpack = hasattr(kind, "__array_namespace__") or not hasattr(kind, "__cuda_array_interface__")
    return dlpack.view if hasattr(kind, "__dlpack__") and prefers_dlpack else cuda_interface.view


def _derives_from(kind: type, module: str, name: str) -> bool:
    return issubclass(kind, getattr(sys.modules.get(module), name, ()))


def is_plain(data: Any) -> bool:
    """Whether it is an array that behaves as a bare ndarray does."""
    return type(data) in _PLAIN


def is_masked_array(data: Any) -> bool:
    return _derives_from(type(data), "numpy.ma", "MaskedArray")


def without_empty_mask(data: Any) -> Any:
    """The bare data of a masked array that has nothing masked. Anything else is left as it is."""
    return data.data if is_masked_array(data) and not np.ma.is_masked(data) else data
