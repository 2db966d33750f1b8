"""Labelling the runs of a 1-D mask, and its erosions and dilations."""

import operator
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Vector, unsupported
from axiswise.frontend.registry import implements, unchecked
from axiswise.library.scipy.ndimage.lines import (
    for_axis,
    output_dtype,
    reach_before,
    require_line,
    turned_origin,
)


def _mask(input: Any) -> Vector:
    output_dtype(np.asarray(input), None)
    return np.asarray(input) != 0


@implements("scipy.ndimage.label")
def label(input: Any, structure: Any = None) -> tuple[Vector, int]:
    mask = _mask(input)
    is_usual = structure is None or (np.shape(structure) == (3,) and np.all(structure))
    if mask.ndim != 1 or len(mask) >= 2**31 - 2 or not is_usual:
        unsupported("`label` of anything but a 1-D array, or with this `structure`")
    labels, count, was_inside = np.empty(len(mask), np.int32), np.int32(0), np.False_
    for i, is_inside in enumerate(mask):
        count += is_inside & ~was_inside
        labels[i], was_inside = count * is_inside, is_inside
    return labels, int(count)


@unchecked
def _eroded(mask: Vector, structure: Vector, before: int, border: bool) -> Vector:
    n, out = len(mask), np.ones(len(mask), bool)
    for j in range(len(structure)):
        for i in range(n if structure[j] else 0):
            out[i] &= mask[i + j - before] if 0 <= i + j - before < n else np.bool_(border)
    return out


def _morphed(
    dilates: bool, input: Any, structure: Any, iterations: Any, border_value: Any, origin: Any
) -> Vector:
    """A dilation erodes the background, with the structure backwards."""
    mask, shape = _mask(input), np.ones(3, bool) if structure is None else np.asarray(structure, bool)
    if shape.ndim != 1 or operator.index(iterations) < 1 or not shape.any():
        unsupported("this `structure` or number of `iterations`")
    require_line(mask, 2 * len(shape) if iterations > 1 else len(shape))
    origin = for_axis(origin, 0, 1)
    before = reach_before(len(shape), turned_origin(origin, len(shape)) if dilates else origin)
    mask = mask != dilates
    for _ in range(iterations):
        mask = _eroded(
            mask, shape[::-1] if dilates else shape, before, bool(operator.index(border_value)) != dilates
        )
    return mask != dilates


@implements("scipy.ndimage.binary_erosion")
def binary_erosion(
    input: Any, structure: Any = None, iterations: Any = 1, *, border_value: Any = 0, origin: Any = 0
) -> Vector:
    return _morphed(False, input, structure, iterations, border_value, origin)


@implements("scipy.ndimage.binary_dilation")
def binary_dilation(
    input: Any, structure: Any = None, iterations: Any = 1, *, border_value: Any = 0, origin: Any = 0
) -> Vector:
    return _morphed(True, input, structure, iterations, border_value, origin)


@implements("scipy.ndimage.binary_opening")
def binary_opening(input: Any, *args: Any, **options: Any) -> Vector:
    return binary_dilation(binary_erosion(input, *args, **options), *args, **options)


@implements("scipy.ndimage.binary_closing")
def binary_closing(input: Any, *args: Any, **options: Any) -> Vector:
    return binary_erosion(binary_dilation(input, *args, **options), *args, **options)
