"""`generic_filter`"""

import operator
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from axiswise.api.driver import carry_out
from axiswise.containers.wrapping import operand_of
from axiswise.errors import Unsupported
from axiswise.expressions.proxies import without_proxy
from axiswise.interop.containers import class_of, is_dataset
from axiswise.interop.ndarrays import as_number
from axiswise.moving.neighbourhoods import EXPECTATION, MODES, Neighbourhoods
from axiswise.runtime.axes import require_callable
from axiswise.runtime.call import Call, Convention
from axiswise.runtime.fallback import fall_back
from axiswise.runtime.operands import as_operand
from axiswise.types import Array, DType, Kind, Shape, kind_of, native

_CONVENTION = Convention(("input", "extra_arguments"), EXPECTATION, result_cores=((),))


def generic_filter(
    input: Any,  # noqa: A002
    function: Callable[..., Any],
    size: int | Sequence[int] | None = None,
    footprint: Any = None,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int | Sequence[int] = 0,
    extra_arguments: Sequence[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
    *,
    axes: Any = None,
) -> Any:
    """`scipy.ndimage.generic_filter`, compiled: calls a function on the neighbourhood of each element.

    Parameters
    ----------
    input
        Any array of real numbers.
    function
        Called as `function(values, *extra_arguments, **extra_keywords)`, and returns a number. The values are
        a private 1-D array of float64, in C order.
    size, footprint
        The lengths of a box, or an array that is true at each neighbour.
    output
        An array for the result, or its dtype. The default is the dtype of `input`, so integers are cut.
    mode, cval
        What lies beyond the edges: "reflect", "mirror", "nearest", "wrap", or `cval` for "constant".
    origin
        How far the neighbourhood is moved towards lower indices, along all axes or each.
    extra_arguments, extra_keywords
        These go whole to every call.
    axes
        The axes that it spans, as numbers or names. The default is all.

    Returns
    -------
    The same kind of array as `input`.

    Examples
    --------
    >>> aw.generic_filter(np.array([[1, 5, 2], [7, 3, 3]]), lambda x: x.max() - x.min(), size=(1, 3))
    array([[4, 4, 3],
           [4, 4, 0]])
    """
    if type(function).__name__ in ("LowLevelCallable", "PyCapsule"):  # Only SciPy can call these.
        fall_back(function, Unsupported("a function in machine code"))
        given = input, function, size, footprint, output, mode, cval, origin
        return import_module("scipy.ndimage").generic_filter(*given, **{} if axes is None else {"axes": axes})
    require_callable(function, "function")
    if is_dataset(input):
        raise TypeError("`input` is a Dataset; pass one of its variables, or use its `map`")
    labelled, data = operand_of(without_proxy(input)), _with_shape(input)
    if kind_of(data.dtype) not in Kind.REAL:
        raise TypeError(f"`input` must hold real numbers, not {data.dtype}")
    if not isinstance(mode, str) or mode not in MODES:
        raise RuntimeError(f"boundary mode not supported: `mode` must be one of {tuple(MODES)}, not {mode!r}")
    names = [axes] if isinstance(axes, str) or not isinstance(axes, Iterable) else axes
    chosen = [
        labelled.labels.position_of(it, "`input`") if labelled and isinstance(it, str) else it for it in names
    ]
    shifts = _shifts(data.ndim, range(data.ndim) if axes is None else chosen, size, footprint, origin)
    dtype, out = _output(output, data.shape, data.dtype)
    windows = Neighbourhoods(shifts, mode, float(as_number(cval)), dtype, (slice(None),) * len(shifts))
    keywords = extra_keywords or {}
    arguments = (input, *extra_arguments, *keywords.values())
    cores = ((),) + (None,) * (len(arguments) - 1)
    return carry_out(
        Call(_CONVENTION, function, arguments, tuple(keywords), cores, None, out, windows=windows)
    )


def _with_shape(array: Any) -> Any:
    """Something of its shape and NumPy dtype, for which nothing is computed."""
    if labelled := operand_of(array := without_proxy(array)):
        return labelled.data
    return array if class_of(array) else as_operand(array, "input")


def _for_each(value: Any, count: int, name: str) -> list[int]:
    values = list(value) if np.ndim(value) else [value] * count
    if len(values) != count:
        raise RuntimeError(
            f"sequence argument must have length equal to input rank: `{name}` needs {count} items"
        )
    return list(map(operator.index, values))


def _shifts(rank: int, axes: Iterable[Any], size: Any, footprint: Any, origin: Any) -> tuple[Array, ...]:
    """As `Neighbourhoods` has them. The errors are of SciPy's classes, and start with its words."""
    axes = list(map(operator.index, axes))
    if outside := [axis for axis in axes if not -rank <= axis < rank]:
        raise ValueError(f"specified axis: {outside[0]} is out of range")
    if len({axis % rank for axis in axes}) < len(axes):
        raise ValueError("axes must be unique")
    if footprint is None and size is None:
        raise RuntimeError("no footprint or filter size provided")
    if footprint is None:
        footprint = np.ones(_for_each(size, len(axes), "size"), bool)
    elif size is not None:
        warnings.warn("ignoring size because footprint is set", UserWarning, stacklevel=3)
    footprint = np.asarray(as_number(footprint), bool)
    if footprint.ndim != len(axes):
        raise RuntimeError(f"footprint.ndim ({footprint.ndim}) must match len(axes) ({len(axes)})")
    if not footprint.any():
        kind = ValueError if footprint.size else RuntimeError
        raise kind("the footprint is empty; pass a positive `size`, or a `footprint` with a true element")
    origins = _for_each(origin, len(axes), "origin")
    spanned = sorted(
        axis % rank for axis in axes
    )  # Whatever their order, a footprint's axes are the array's.
    moves = dict(zip(spanned if len(axes) == rank else (axis % rank for axis in axes), origins))
    shifts = [np.zeros(np.count_nonzero(footprint), np.intp)] * rank
    for axis, places, length in zip(spanned, np.argwhere(footprint).T, footprint.shape):
        if not 0 <= (centre := length // 2 + moves[axis]) < length:
            raise ValueError(f"invalid origin: {moves[axis]} lies outside a footprint of length {length}")
        shifts[axis] = places - centre
    return tuple(shifts)


def _output(output: Any, shape: Shape, default: DType) -> tuple[DType, Any]:
    """The result's dtype, and the array for it if one is given."""
    is_array = not isinstance(output, type | np.dtype | str | None)
    if is_array and tuple(_with_shape(output).shape) != tuple(shape):
        raise RuntimeError(f"output shape not correct: it must be {tuple(shape)}")
    dtype = _with_shape(output).dtype if is_array else default if output is None else np.dtype(output)
    if kind_of(dtype) not in Kind.REAL:
        raise RuntimeError(f"output must have numeric dtype, of real numbers and not {dtype}")
    return native(dtype), output if is_array else None
