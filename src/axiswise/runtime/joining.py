"""The dtype in which the results of many fibers join, so that none is cut.

It is NumPy's promotion of them all. A Python number is *weak*: it takes the type of its neighbours only if
that holds it exactly. Here a Python type stands for weak numbers, and a dtype for any others.
"""

from collections.abc import Iterable

import numpy as np

from axiswise.types import OBJECT, Array, DType, is_integer_or_bool, is_unitless, promoted

WEAK: dict[type, DType] = {kind: np.dtype(kind) for kind in (bool, int, float, complex)}


def holds(dtype: DType, values: Array) -> bool:
    """Whether all the `values` survive a cast to `dtype`."""
    if values.dtype == dtype or dtype.hasobject:
        return True
    try:
        with np.errstate(all="ignore"):
            cast = _cast(values, dtype)
            same = (_cast(cast, values.dtype) == values) & (cast == values)
    except (OverflowError, TypeError, ValueError):
        return False
    return bool(np.all(same | (cast != cast) & (values != values)))  # noqa: PLR0124


def _cast(values: Array, dtype: DType) -> Array:
    is_part = values.dtype.kind == "c" and dtype.kind in "biuf"
    return (values.real if is_part else values).astype(dtype, copy=is_part)


def lossless(stored: DType, values: Array) -> DType:
    """A dtype for what is `stored` and the new `values`, until it is known what they all join in."""
    dtype = promoted([stored, values.dtype])
    are_rounded = is_integer_or_bool(values.dtype) and not is_integer_or_bool(dtype)
    return OBJECT if are_rounded and (is_integer_or_bool(stored) or not holds(dtype, values)) else dtype


def settled(array: Array, given: Iterable[DType | type]) -> Array:
    """`array` holds values of the `given` types without loss. This casts it to the type that they join in."""
    dtype = promoted(given := list(given))
    if not any(isinstance(it, type) for it in given):
        return array.view(dtype) if is_unitless(dtype) else _cast(array, dtype)
    wider = [WEAK[int], np.dtype(np.uint64)] if is_integer_or_bool(dtype) else [WEAK[float]]
    candidates = dtype, promoted([dtype, wider[0]]), wider[-1]
    if (exact := next((it for it in candidates if holds(it, array)), None)) is not None:
        return _cast(array, exact)
    is_huge = array.dtype.hasobject and any(type(it) is int and it.bit_length() > 64 for it in array.flat)
    return array if is_huge or is_integer_or_bool(dtype) else _cast(array, candidates[1])
