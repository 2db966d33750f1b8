"""Hands results back as the caller's kind of array."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from axiswise.frontend.bundles import Bundle, packed
from axiswise.interop.ndarrays import is_masked_array
from axiswise.interop.tensors.array_library import (
    NUMPY,
    ArrayLibrary,
    common_library,
    library_of,
)
from axiswise.runtime import engine
from axiswise.runtime.operands import overrides_numpy
from axiswise.types import Array


def library_among(*arrays: Array | None) -> ArrayLibrary | None:
    """Raises if they are on different devices."""
    return common_library(map(library_of, arrays))


def exported(array: Array, library: ArrayLibrary | None) -> Any:
    if library is None or library is NUMPY or is_masked_array(array) or overrides_numpy(array):
        return array
    ready = np.asarray(array) if library.gpu is None else array
    if not (ready.dtype.isnative and library.can_wrap(ready)):
        ready = engine.copy_of(ready, library)
    return library.wrap(ready)


def returned(out: Any, results: Sequence[Array], library: ArrayLibrary | None, bundle: Bundle | None) -> Any:
    """What a public call gives back: the caller's own objects where it passed any."""
    outs = out if isinstance(out, tuple) else (out,) * len(results)
    values = [exported(it, library) if own is None else own for own, it in zip(outs, results, strict=True)]
    return packed(values, bundle)
