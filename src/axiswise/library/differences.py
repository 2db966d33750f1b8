"""Differences between neighbours, and what is built on them: slopes, areas and unwrapped phases."""

from typing import Any

import numpy as np

from axiswise.frontend.primitives import Number, Vector, map_elements, pinned, select, unsupported
from axiswise.frontend.registry import implements
from axiswise.library.along import checked_axis
from axiswise.library.arguments import ABSENT
from axiswise.types import Kind, is_bool, is_integer, is_numpy_inexact, is_unsigned

_MOST_FUSED_ORDERS = 3  # Each doubles the loads of a fused difference.


def _is_last(axis: int, rank: int) -> bool:
    return bool(checked_axis(axis, rank) == rank - 1)


def _turned(a: Vector, axis: int) -> Vector:
    """A view that has `axis` last. Turning it again gives the first order back."""
    if _is_last(axis, a.ndim):
        return a
    if a.ndim > 2:
        unsupported("differences along an inner axis of an array with more than two dimensions")
    return a.T


def _difference(a: Vector) -> Vector:
    after = a[..., 1:]
    before = a[..., : after.shape[-1]]
    return after != before if a.dtype == np.bool_ else after - before


def _as_end(values: Any, a: Vector, axis: int) -> Vector:
    end = np.asarray(values)
    return _turned(end, axis) if end.ndim else np.full((*a.shape[:-1], 1), end)


@implements(np.diff, kinds=Kind.NUMBER)
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = ABSENT, append: Any = ABSENT) -> Any:
    order = pinned(n, "an order of differences")
    if order == 0:
        return a
    if order < 0 or np.ndim(a) == 0:
        raise ValueError
    values = _turned(np.asarray(a), axis)
    before = () if prepend is ABSENT else (_as_end(prepend, values, axis),)
    after = () if append is ABSENT else (_as_end(append, values, axis),)
    if before or after:
        values = np.concatenate((*before, values, *after), axis=-1)
    for _ in (None,) * order if order <= _MOST_FUSED_ORDERS else range(order):
        values = _difference(values)
    return _turned(values, axis)


def _flat_end(values: Any, dtype: Any) -> tuple[Vector, ...]:
    if values is None:
        return ()
    end = np.reshape(values, -1)
    if not np.can_cast(end.dtype, dtype, "same_kind"):
        raise TypeError
    return (end.astype(dtype),)


@implements(np.ediff1d, kinds=Kind.ORDERED)
def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Vector:
    values = np.reshape(ary, -1)
    before, after = _flat_end(to_begin, values.dtype), _flat_end(to_end, values.dtype)
    steps = values[1:] - values[:-1]
    return np.concatenate((*before, steps, *after)) if before or after else steps


@implements(np.gradient, kinds=Kind.ARITHMETIC)
def gradient(f: Any, *varargs: Any, axis: int | None = None, edge_order: int = 1) -> Any:
    values = np.asarray(f)
    if values.ndim not in (1, 2) or isinstance(axis, (tuple, list)):
        unsupported("`np.gradient` along these axes")
    axes = (0, 1)[: values.ndim] if axis is None else (axis,)
    spacings = varargs or (1.0,)
    if len(spacings) == 1 and np.ndim(spacings[0]) == 0:
        spacings = spacings * len(axes)
    if len(spacings) != len(axes):
        raise TypeError
    order = pinned(edge_order, "an `edge_order`")
    if order not in (1, 2):
        unsupported("an `edge_order` other than 1 or 2")
    slopes = [_turned(_slopes(_turned(values, k), step, order), k) for k, step in zip(axes, spacings)]
    return slopes[0] if len(axes) == 1 else tuple(slopes)


def _slopes(values: Vector, spacing: Any, order: int) -> Vector:
    f = values.astype(np.float64) if is_integer(values.dtype) else values
    steps = _steps_between(np.asarray(spacing), f.shape[-1]) if np.ndim(spacing) else None
    first = spacing if steps is None else steps[0]
    if f.shape[-1] <= order:
        raise ValueError
    out = np.empty(f.shape, f.dtype if is_numpy_inexact(f.dtype) else np.float64)
    if steps is None or np.all(steps == first):
        _even_slopes(out, f, first, order)
    else:
        _uneven_slopes(out, f, steps, order)
    return out


def _steps_between(coordinates: Vector, count: int) -> Vector:
    if coordinates.ndim != 1 or len(coordinates) != count:
        raise ValueError
    return _difference(coordinates.astype(np.float64) if is_integer(coordinates.dtype) else coordinates)


def _weighted(f: Vector, start: int, a: Number, b: Number, c: Number) -> Any:
    return a * f[..., start] + b * f[..., start + 1] + c * f[..., start + 2]


def _one_sided_ends(out: Vector, f: Vector, first_step: Number, last_step: Number) -> None:
    out[..., 0] = (f[..., 1] - f[..., 0]) / first_step
    out[..., -1] = (f[..., -1] - f[..., -2]) / last_step


def _even_slopes(out: Vector, f: Vector, step: Number, order: int) -> None:
    after = f[..., 2:]
    count = after.shape[-1]
    out[..., 1:-1] = (after - f[..., :count]) / (2.0 * step)
    if order == 1:
        _one_sided_ends(out, f, step, step)
    else:
        out[..., 0] = _weighted(f, 0, -1.5 / step, 2.0 / step, -0.5 / step)
        out[..., -1] = _weighted(f, -3, 0.5 / step, -2.0 / step, 1.5 / step)


def _uneven_slopes(out: Vector, f: Vector, steps: Vector, order: int) -> None:
    """The slope of the parabola through three neighbours, whose two steps are `g` and `h`."""

    def middle(g: Number, h: Number, left: Number, here: Number, right: Number) -> Number:
        return -h / (g * (g + h)) * left + (h - g) / (g * h) * here + g / (h * (g + h)) * right

    out[..., 1:-1] = map_elements(middle, steps[:-1], steps[1:], f[..., :-2], f[..., 1:-1], f[..., 2:])
    if order == 1:
        _one_sided_ends(out, f, steps[0], steps[-1])
        return
    g, h = steps[0], steps[1]
    out[..., 0] = _weighted(f, 0, -(2.0 * g + h) / (g * (g + h)), (g + h) / (g * h), -g / (h * (g + h)))
    g, h = steps[-2], steps[-1]
    out[..., -1] = _weighted(f, -3, h / (g * (g + h)), -(g + h) / (g * h), (2.0 * h + g) / (h * (g + h)))


@implements(np.trapezoid, kinds=Kind.ARITHMETIC)
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    heights = _turned(np.asarray(y), axis)
    if x is not None:
        widths = np.diff(x) if np.ndim(x) == 1 else _difference(_turned(np.asarray(x), axis))
    elif np.ndim(dx) and not _is_last(axis, heights.ndim):
        unsupported("an array as `dx` along the first axis", "pass `x`")
    else:
        widths = dx
    after = heights[..., 1:]
    return np.sum(widths * (after + heights[..., : after.shape[-1]]) / 2.0, axis=-1)


@implements(np.unwrap)
def unwrap(p: Any, discont: Number = None, axis: int = -1, *, period: Number = 2 * np.pi) -> Vector:
    phases = _turned(np.asarray(p), axis)
    dtype = np.result_type(phases, period)
    is_whole = is_integer(dtype)
    half = period // 2 if is_whole else period / 2
    least = period / 2 if discont is None else discont

    def correction(step: Number) -> Number:
        wrapped = np.mod(step + half, period) - half
        is_tied = (wrapped == -half) & (step > 0) & (not is_whole or period % 2 == 0)
        return select(abs(step) < least, 0, select(is_tied, wrapped.dtype.type(half), wrapped) - step)

    if (is_bool(phases.dtype) or is_unsigned(phases.dtype)) and is_whole:
        unsupported("`np.unwrap` of unsigned integers with a whole period")
    out = phases.astype(dtype)
    out[..., 1:] += np.cumsum(map_elements(correction, _difference(phases)), axis=-1)
    return _turned(out, axis)
