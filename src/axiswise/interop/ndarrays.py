"""NumPy's own arrays, their subclasses, and anything that `np.asarray` takes."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from axiswise.errors import Unsupported
from axiswise.frontend.dtypes import is_supported, native


def as_array(data: Any, name: str) -> NDArray[Any]:
    """No copy is made of an array. An unknown subclass is kept, for `require_plain` to refuse."""
    masked = sys.modules.get("numpy.ma")
    if masked and isinstance(data, masked.MaskedArray):
        if masked.is_masked(data):
            raise TypeError(
                f"`{name}` has masked values, which would be read as data; pass `{name}.filled(np.nan)`"
            )
        data = data.data
    return np.asarray(data) if isinstance(data, np.memmap) else np.asanyarray(data)


def require_plain(array: NDArray[Any]) -> None:
    if type(array) is not np.ndarray:
        raise Unsupported(f"a call on the array subclass {type(array).__name__}", "pass np.asarray() of it")
    if not is_supported(native(array.dtype)):
        raise Unsupported(f"a call on an array of dtype {array.dtype}")
