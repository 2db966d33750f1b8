"""`np.pad`"""

import operator
from typing import Any

import numpy as np

from axiswise.frontend.primitives import Vector, primitive, select, unsupported
from axiswise.frontend.registry import implements, static, unchecked
from axiswise.library.arguments import counting, replaced
from axiswise.library.rearranging import remapped, wrapped
from axiswise.library.views import section
from axiswise.types import Kind, is_integer, is_numpy_float, is_signed

_MIRRORS = ("reflect", "symmetric")
_STATISTICS = {"maximum": np.max, "minimum": np.min, "mean": np.mean, "median": np.median}


@static
def _statistic_of(mode: str) -> Any:
    return _STATISTICS.get(mode)


@implements(np.pad, kinds=Kind.ARITHMETIC)
def pad(
    array: Any,
    pad_width: Any,
    mode: Any = "constant",
    *,
    constant_values: Any = None,
    reflect_type: Any = None,
) -> Vector:
    is_known = mode in ("constant", "edge", "wrap", *_MIRRORS) or _statistic_of(mode) is not None
    if not is_known or np.ndim(array) == 0:
        unsupported("`np.pad` of a scalar, or with this mode", "use np.concatenate")
    if mode != "constant" and constant_values is not None:
        unsupported("`constant_values` with a mode that has no use for them", "leave them out")
    if mode not in _MIRRORS and reflect_type is not None:
        unsupported("a `reflect_type` with a mode that has no use for it", "leave it out")
    result = np.asarray(array)
    for axis in counting(result.ndim):
        before, after = _pair(pad_width, axis, result.ndim)
        if not is_signed(np.asarray(before).dtype) or not is_signed(np.asarray(after).dtype):
            unsupported("a `pad_width` that is not of signed integers", "use int() of it")
        fills = _pair(0 if constant_values is None else constant_values, axis, result.ndim)
        result = _padded(
            result, axis, operator.index(before), operator.index(after), mode, fills, reflect_type == "odd"
        )
    return result


def _pair(values: Any, axis: int, rank: int) -> tuple[Any, Any]:
    """Broadcasts to a pair for each axis. Unlike `np.asarray`, it keeps the numbers out of memory."""
    if np.isscalar(values):
        return values, values
    is_nested = np.ndim(values) == 2
    if np.ndim(values) > 2 or (is_nested and (len(values) != 1) & (len(values) != rank)):
        unsupported("`np.pad` with other than one pair for each axis")
    pair = values[select(len(values) == 1, 0, axis)] if is_nested else values
    if (len(pair) != 1) & (len(pair) != 2):
        unsupported("`np.pad` with other than one pair for each axis")
    return pair[0], pair[-1]


def _padded(
    a: Vector, axis: int, before: int, after: int, mode: str, fills: tuple[Any, Any], is_odd: bool
) -> Vector:
    length = a.shape[axis]
    if (before < 0) | (after < 0) or (mode != "constant" and (length == 0) & ((before > 0) | (after > 0))):
        raise ValueError
    result = np.empty(replaced(a.shape, axis, before + length + after), a.dtype)
    section(result, axis, before, length)[...] = a
    statistic = _statistic_of(mode)
    if statistic is not None and length > 0:
        value = statistic(a, axis, keepdims=True)
        fills = (np.rint(value) if is_integer(a.dtype) and is_numpy_float(value.dtype) else value,) * 2
    for start, width, fill, end in zip((0, before + length), (before, after), fills, (0, length - 1)):
        if mode == "constant" or statistic is not None:
            margin = np.asarray(fill)
        else:
            margin = _margin(a, axis, start - before, width, mode)
        if is_odd and width > 0:
            if width >= length:
                unsupported("an odd reflection that is as wide as the array")
            margin = 2 * section(a, axis, end, 1) - margin
        section(result, axis, start, width)[...] = margin
    return result


@unchecked
def _margin(a: Vector, axis: int, start: int, width: int, mode: str) -> Vector:
    return remapped(a, axis, primitive("max", width, 0), lambda i: folded(start + i, a.shape[axis], mode))


@unchecked
def folded(position: int, length: int, mode: str) -> Any:
    """The element that `mode` puts at a position outside the array."""
    if mode == "edge":
        return select(position < 0, 0, length - 1)
    if mode == "wrap":
        return wrapped(position, length)
    mirrored = 2 * length - (2 if mode == "reflect" else 1)  # What a position and its image add up to.
    phase = wrapped(position, mirrored if mode == "reflect" else mirrored + 1)
    return select(phase < length, phase, mirrored - phase)
