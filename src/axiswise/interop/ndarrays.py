"""NumPy's own arrays, their subclasses, and anything that `np.asarray` takes."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray


def as_array(data: Any, name: str) -> NDArray[Any]:
    """No copy is made of an array. An unknown subclass is kept."""
    masked = sys.modules.get("numpy.ma")
    if masked and isinstance(data, masked.MaskedArray):
        if masked.is_masked(data):
            raise TypeError(
                f"`{name}` has masked values, which would be read as data; pass `{name}.filled(np.nan)`"
            )
        data = data.data
    return np.asarray(data) if isinstance(data, np.memmap) else np.asanyarray(data)


def is_plain(data: Any) -> bool:
    """Whether it is an array that behaves as a bare ndarray does, once `as_array` has accepted it."""
    masked = sys.modules.get("numpy.ma")
    return type(data) in (np.ndarray, np.memmap) or (masked is not None and type(data) is masked.MaskedArray)
