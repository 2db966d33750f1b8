"""What the filters share. Like SciPy's, each works on a line of doubles that is extended beyond its ends."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend.primitives import Number, Vector, unsupported
from axiswise.frontend.registry import static, unchecked
from axiswise.library.along import checked_axis, map_along
from axiswise.library.arguments import counting, unrolled
from axiswise.library.creation import checked_shape
from axiswise.library.padding import folded
from axiswise.types import is_bool, is_half, is_integer_or_bool

_PADDINGS = {
    "reflect": "symmetric",
    "mirror": "reflect",
    "nearest": "edge",
    "wrap": "wrap",
    "constant": "constant",
}
_PADDINGS |= {"grid-mirror": "symmetric", "grid-wrap": "wrap", "grid-constant": "constant"}


@static
def _padding(mode: Any) -> str:
    """What `np.pad` calls the mode."""
    if mode not in _PADDINGS:
        raise Unsupported("this `mode` of a filter")
    return _PADDINGS[mode]


def reach_before(size: Any, origin: Any) -> int:
    """How many of a window's elements come before its own."""
    before = (operator.index(size) >> 1) + operator.index(origin)
    if not 0 <= before < size:
        raise ValueError
    return before


def filtered(
    routine: Callable[[Vector, int], Vector], input: Any, size: Any, axis: Any, output: Any, edges: Any
) -> Vector:
    """`routine(line, n)` gives the `n` results, the first from `line[:size]`."""
    a, (mode, cval, origin) = np.asarray(input), edges
    before, axis, dtype = reach_before(size, origin), checked_axis(axis, a.ndim), output_dtype(a, output)
    length = checked_shape(a.shape[axis] + operator.index(size) - 1)[0]

    def along(x: Vector) -> Vector:
        return _as_output(
            routine(_extended(x, before, length, _padding(mode), np.float64(cval)), len(x)), dtype
        )

    return map_along(along, a, axis, dtype)


def output_dtype(a: Vector, output: Any) -> Any:
    if isinstance(output, np.ndarray):
        unsupported("an array as a filter's `output`", "assign the result")
    dtype = a.dtype if output is None else np.dtype(output)
    if is_half(a.dtype) or is_half(dtype):
        unsupported("a filter of 16-bit floats")
    return dtype


@unchecked
def _extended(x: Vector, before: int, length: int, padding: str, cval: Number) -> Vector:
    n, line = len(x), np.empty(length, np.float64)
    for i in range(n):
        line[before + i] = x[i]
    for k in range(length - n):
        place = k if k < before else k + n
        is_constant = padding == "constant" or n == 0
        line[place] = cval if is_constant else line[before + folded(place - before, n, padding)]
    return line


@static
def _open_range(dtype: Any) -> tuple[float, float]:
    low, high = (0, 1) if is_bool(dtype) else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return float(low - 1), float(high + 1)


def _as_output(values: Vector, dtype: Any) -> Vector:
    """Integers are truncated."""
    if not is_integer_or_bool(dtype):
        return np.asarray(values, dtype)
    low, high = _open_range(dtype)
    if not np.all((values > low) & (values < high)):
        unsupported("a filter's result that its dtype cannot hold", "pass `output=float`")
    return np.trunc(values).astype(dtype)


def for_axis(setting: Any, position: int, count: int) -> Any:
    """A setting is one value for all of `count` axes, or a sequence with one for each."""
    if not isinstance(setting, (tuple, list, np.ndarray)):
        return setting
    if len(setting) != count:
        raise RuntimeError
    return setting[position]


def axis_by_axis(step: Callable[..., Vector], input: Any, axes: Any, output: Any, *settings: Any) -> Vector:
    """Applies `step(array, axis, dtype, *settings)` in turn. It gives None where an axis is left as it is."""
    result = np.asarray(input)
    dtype = output_dtype(result, output)
    if axes is not None and not (np.isscalar(axes) or len(axes) == 1):
        unsupported("a filter along several `axes` but not all", "filter along one at a time")
    chosen = counting(result.ndim) if axes is None else (axes,) if np.isscalar(axes) else unrolled(*axes)
    if not chosen:
        unsupported("a filter of a scalar")
    for position, axis in enumerate(chosen):
        stepped = step(result, axis, dtype, *[for_axis(it, position, len(chosen)) for it in settings])
        result = _skipped(result, dtype, len(chosen)) if stepped is None else stepped
    return result


def _skipped(a: Vector, dtype: Any, count: int) -> Vector:
    if count > 1 and a.dtype != dtype:
        unsupported("a filter that skips an axis and changes the dtype")
    return a.astype(dtype)


def turned_origin(origin: Any, size: int) -> Any:
    """That of the same window backwards."""
    return (size & 1) - 1 - operator.index(origin)


def require_line(input: Any, size: int) -> None:
    """For SciPy's filters of any rank, which have their own code for edges."""
    if np.ndim(input) != 1 or size > 2 * len(input):
        unsupported("this filter of anything but a 1-D array, or with a window far longer than that")


def by_size(
    along: Callable[..., Vector], input: Any, size: Any, output: Any, edges: Any, axes: Any
) -> Vector:
    """A filter of any rank, from the one `along` an axis."""
    mode, cval, origin = edges

    def step(a: Vector, axis: int, dtype: Any, size: Any, mode: Any, origin: Any) -> Any:
        return along(a, int(size), axis, dtype, mode, cval, origin) if size > 1 else None

    return axis_by_axis(step, input, axes, output, size, mode, origin)
