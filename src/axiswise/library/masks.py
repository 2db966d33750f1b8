"""Packing the elements that a mask selects, and spreading values back over them."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Vector, map_elements, primitive, select, tabulate, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.along import flattened
from axiswise.types import Kind


@unchecked
def pack(values: Vector, mask: Vector) -> Vector:
    """`values[mask]`, for a mask that is no longer than `values`.

    Every value is stored, and the next one overwrites it unless it is wanted. So there is no branch to
    mispredict, and a target without scatters needs no test for each lane.
    """
    values, mask = flattened(values), flattened(mask)
    kept = np.empty(len(mask), values.dtype)
    count = 0
    for i in range(len(mask)):
        kept[count] = values[i]
        count += int(mask[i])
    return kept[:count]


@unchecked
def unpack(target: Vector, mask: Vector, values: Vector) -> None:
    """`target[mask] = values`, for a mask that is no longer than `target` and is not a view of it."""
    last = primitive("max", len(values) - 1, 0)
    # Real memory: fused, a value would be computed in every round in which any lane needs one.
    stored = np.empty(last + 1, values.dtype)
    for i in range(len(values)):
        stored[i] = values[i]
    count = 0
    for i in range(len(mask)):
        is_wanted = mask[i]
        # Stopping at the last value broadcasts a single one, and lets the lengths be compared afterwards.
        target[i] = select(is_wanted, stored[primitive("min", count, last)], target[i])
        count += int(is_wanted)
    if (len(values) != count) & (len(values) != 1):
        raise ValueError


@implements(np.flatnonzero, kinds=Kind.NUMBER)
@unchecked
def flatnonzero(a: Any) -> Vector:
    flat = flattened(a)
    return pack(tabulate(len(flat), lambda i: np.intp(i)), np.asarray(flat, bool))


@implements(np.nonzero, np.ndarray.nonzero, kinds=Kind.NUMBER)
def nonzero(a: Any) -> tuple[Vector, ...]:
    array = np.asarray(a)
    if array.ndim == 0:
        unsupported("`np.nonzero` of a number", "test it with `if`")
    positions = flatnonzero(array)
    indices: tuple[Vector, ...] = ()
    for length in array.shape[:0:-1]:
        indices = (_divided("rem", positions, length), *indices)
        positions = _divided("quot", positions, length)
    return (positions, *indices)


def _divided(operation: str, positions: Vector, length: int) -> Vector:
    return map_elements(lambda position: primitive(operation, position, length), positions)


@implements(np.argwhere, kinds=Kind.NUMBER)
def argwhere(a: Any) -> Vector:
    indices = nonzero(a)
    return indices[0][:, None] if len(indices) == 1 else np.stack(indices, axis=1)


@implements(np.trim_zeros)
def trim_zeros(filt: Any, trim: str = "fb") -> Any:
    if not isinstance(filt, np.ndarray) or filt.ndim != 1 or trim not in ("fb", "bf", "f", "b"):
        unsupported("`np.trim_zeros` of anything but a 1-D array, or with this `trim`")
    start, stop = 0, len(filt)
    while "f" in trim and start < stop and filt[start] == 0:
        start += 1
    while "b" in trim and start < stop and filt[stop - 1] == 0:
        stop -= 1
    return filt[start:stop]
