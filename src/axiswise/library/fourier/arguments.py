"""What the transforms share: their dtypes, lengths and norms, and their rule for values that are not finite.

Where an FFT puts NaN and infinity depends on its algorithm. But every output depends on one of any two
neighbours, so NaN in both makes it all NaN. Anything else that is not finite exits.
"""

import operator
import os
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend.primitives import Number, Vector, primitive, unsupported
from axiswise.frontend.registry import static, unchecked
from axiswise.library.along import checked_axis
from axiswise.types import is_integer_or_bool

_CORES = os.cpu_count() or 1


@static
def real_type(dtype: Any) -> Any:
    """In which numbers of this dtype are transformed."""
    if is_integer_or_bool(dtype):
        return np.dtype(np.float64)
    if dtype.char not in "fdFD":
        raise Unsupported(f"a transform or a filter of {dtype}", "convert it to float32")
    return np.dtype(dtype.char.lower())


@static
def complex_type(dtype: Any) -> Any:
    return np.result_type(real_type(dtype), np.complex64)


def length_along(a: Vector, axis: Any) -> int:
    length: int = a.shape[checked_axis(axis, a.ndim)]
    return length


def checked_length(n: Any, default: int, least: int = 1) -> int:
    length = default if n is None else operator.index(n)
    if length < least:
        raise ValueError
    return int(primitive("max", length, least))


def scale_for(norm: Any, n: int, dtype: Any, is_inverse: bool) -> Number:
    if norm == "ortho":
        return dtype.type(1 / np.sqrt(np.float64(n)))
    if norm not in (None, "backward", "forward"):
        raise ValueError
    return dtype.type(1 / np.float64(n) if (norm == "forward") != is_inverse else 1)


def check_workers(workers: Any) -> None:
    if workers is not None and (operator.index(workers) == 0 or workers < -_CORES):
        raise ValueError


@static
def _largest_safe(dtype: Any) -> Number:
    """With outputs below this, another algorithm would not have overflowed on its way."""
    return np.finfo(dtype).max / 2**16


def is_moderate(value: Number) -> Any:
    return abs(value) < _largest_safe(value.dtype)


@unchecked
def require_adjacent_nans(x: Vector, n: int) -> None:
    found = False
    for i in range(1, primitive("min", n, len(x))):
        found |= bool(np.isnan(x[i - 1]) & np.isnan(x[i]))
    if not found:
        refuse_values()


def refuse_values() -> None:
    unsupported("a Fourier transform of scattered NaN, or of infinite or huge values", "fill the gaps first")
