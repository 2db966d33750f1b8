"""Memory on a GPU, with an array's views but no way to read it."""

from collections.abc import Callable
from operator import attrgetter
from types import SimpleNamespace
from typing import Any, cast

import numpy as np

from axiswise.errors import UnsupportedError
from axiswise.interop.tensors.array_library import ArrayLibrary, ForeignTensor
from axiswise.interop.versions import require_supported
from axiswise.types import Array

_VIEWS = (np.real, np.imag, np.moveaxis, np.broadcast_to, np.expand_dims)
_QUESTIONS = (np.shares_memory, np.may_share_memory, np.shape, np.ndim)


def at_address(
    address: int, shape: Any, strides: Any, dtype: np.dtype[Any], *, is_writable: bool, owner: object = None
) -> Array:
    """`strides` of None are C order. The array keeps `owner` alive."""
    interface = {
        "version": 3,
        "data": (address or 256, not is_writable),  # NumPy refuses the null address of an empty array.
        "shape": tuple(shape),
        "strides": tuple(strides) if strides else None,
        "typestr": f"V{dtype.itemsize}",
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner)).view(dtype)


def on_device(phantom: Array, library: ArrayLibrary, tensor: Any) -> Array:
    return cast(Array, DeviceArray(phantom, ForeignTensor(library, tensor, phantom)))


def _of_phantom(name: str) -> Any:
    return property(attrgetter(f"_phantom.{name}"))


class DeviceArray:
    """NumPy works out its views on a phantom: an ndarray at the device's address, which is never read."""

    def __init__(self, phantom: Array, foreign: ForeignTensor) -> None:
        self._phantom, self.foreign = phantom, foreign

    shape, strides, dtype, ndim = map(_of_phantom, ("shape", "strides", "dtype", "ndim"))
    size, itemsize, nbytes, flags, ctypes = map(
        _of_phantom, ("size", "itemsize", "nbytes", "flags", "ctypes")
    )

    def __len__(self) -> int:
        return len(self._phantom)

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, device={self.foreign.library.device})"

    def seen_as(self, view: Callable[[Array], Array]) -> Array:
        """`view` must not read its argument."""
        return cast(Array, DeviceArray(view(self._phantom), self.foreign))

    def __getitem__(self, key: Any) -> Array:
        parts = key if isinstance(key, tuple) else (key,)
        if not all(part is None or part is ... or type(part) in (int, slice) for part in parts):
            raise self._refusal("indexing with an array")
        return self.seen_as(lambda phantom: phantom[parts if ... in parts else (*parts, ...)])

    def view(self, *dtype: Any) -> Array:
        return self.seen_as(lambda phantom: phantom.view(*dtype))

    def transpose(self, *axes: Any) -> Array:
        return self.seen_as(lambda phantom: phantom.transpose(*axes))

    def reshape(self, *shape: Any) -> Array:
        """Refuses where NumPy would copy. It is tried on items of no bytes, so such a copy reads nothing."""
        address, is_writable = self.ctypes.data, self.flags.writeable
        empty = at_address(address, self.shape, self.strides, np.dtype([]), is_writable=False).reshape(*shape)
        if self.size and empty.ctypes.data != address:
            raise self._refusal("a reshape that copies")
        phantom = at_address(
            address, empty.shape, empty.strides, self.dtype, is_writable=is_writable, owner=self._phantom
        )
        return self.seen_as(lambda _: phantom)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if function in _VIEWS:
            return self.seen_as(lambda phantom: function(phantom, *args[1:], **kwargs))
        if function in _QUESTIONS:
            return function(*(it._phantom if type(it) is DeviceArray else it for it in args), **kwargs)
        raise self._refusal(f"`{function.__name__}`")

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        raise self._refusal("NumPy")

    def _refusal(self, what: str) -> UnsupportedError:
        return UnsupportedError(
            f"{what} would have to read an array on {self.foreign.library.device} from the host; "
            "move it there first, with `.cpu()` or `.get()`"
        )

    def download(self) -> Array:
        """A copy on the host, for a few values that are close together."""
        low, high = np.lib.array_utils.byte_bounds(self._phantom)
        with self.foreign.library.open() as stream:
            data = stream.read(low, high - low)
        return np.ndarray(self.shape, self.dtype, data, self.ctypes.data - low, self.strides)


def unbroadcast(array: Array) -> Array:
    """A view in which each broadcast axis has length 1."""
    return array[(*(slice(None) if stride else slice(1) for stride in array.strides), ...)]


def upload(array: Array, library: ArrayLibrary) -> Array:
    """A copy on the library's GPU. A broadcast axis stays one."""
    distinct = unbroadcast(array)
    memory = library.empty((distinct.nbytes,), np.dtype(np.uint8))
    with library.open() as stream:
        stream.write(memory.ctypes.data, distinct.tobytes())
    return np.broadcast_to(memory.view(array.dtype).reshape(distinct.shape), array.shape)


def is_on_gpu(array: object) -> bool:
    return type(array) is DeviceArray


def on_host(array: Any) -> Any:
    return array.download() if is_on_gpu(array) else array


def viewed(array: Any, view: Callable[[Array], Array]) -> Array:
    """For a `view` that only NumPy's own arrays have."""
    return array.seen_as(view) if is_on_gpu(array) else view(array)


def dtype_named(name: str) -> np.dtype[Any]:
    if name != "bfloat16":
        return np.dtype(name)
    try:
        from ml_dtypes import bfloat16
    except ImportError:
        raise TypeError("NumPy has no bfloat16 of its own; run `pip install ml_dtypes`") from None
    require_supported("ml_dtypes")
    return cast(np.dtype[Any], np.dtype(bfloat16))
