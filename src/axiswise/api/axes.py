"""Checks of axes and shapes, with errors that name the argument."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from axiswise.api.outputs import Array, Shape


def checked_axis(axis: Any, array: Array, name: str) -> int:
    if not hasattr(axis, "__index__"):
        raise TypeError(f"`axis` must be an integer, not {axis!r}")
    if not -array.ndim <= operator.index(axis) < array.ndim:
        raise np.exceptions.AxisError(axis, array.ndim, f"`axis` of `{name}`, whose shape is {array.shape}")
    return operator.index(axis) % array.ndim


def fibers_last(array: Array, axis: int) -> Array:
    return array.transpose(*range(axis), *range(axis + 1, array.ndim), axis)


def broadcast(outer_shapes: list[Shape], arrays: Mapping[str, Array], where: str = "") -> Shape:
    if len(set(outer_shapes)) == 1:
        return outer_shapes[0]
    try:
        return np.broadcast_shapes(*outer_shapes)
    except ValueError:
        shapes = ", ".join(f"`{name}` {array.shape}" for name, array in arrays.items())
        raise ValueError(f"operands could not be broadcast together{where}: {shapes}") from None


def require_callable(function: object, name: str) -> None:
    if not callable(function):
        raise TypeError(f"`{name}` must be callable, not {type(function).__name__}")
