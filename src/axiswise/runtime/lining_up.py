"""Lines up the operands of a call: checks their shapes, moves their cores last and broadcasts the rest."""

from typing import Any, Literal

import numpy as np

from axiswise.runtime.axes import checked_axis, refuse_sparse
from axiswise.runtime.call import Call, Core
from axiswise.runtime.kernel_call import Input, KernelCall
from axiswise.runtime.operands import as_operand
from axiswise.types import Array, Shape


def line_up(call: Call) -> KernelCall:
    """The call as the engine takes it. An operand that is an expression stays one."""
    convention, arguments = call.convention, list(call.arguments)
    assert convention.expectation
    arrays = {position: as_operand(arguments[position], call.name_of(position)) for position in call.operands}
    if convention.result_cores is None:
        _check_ranks(call, {position: it for position, it in arrays.items() if call.cores[position]})
    inputs = {position: _input(call, position, array) for position, array in arrays.items()}
    sizes, shape = _core_sizes(call, inputs), _broadcast(call, inputs, arrays)
    for position, source in inputs.items():
        if not isinstance(arguments[position], str | None):  # These reach the function as they are.
            arguments[position] = source
    has_cores = convention.result_cores is None or any(convention.result_cores)
    return KernelCall(
        call.function,
        arguments,
        call.keywords,
        shape,
        call.core_place(len(shape)) if has_cores else len(shape),
        convention.expectation,
        prescribed=tuple(tuple(map(sizes.get, core)) for core in convention.result_cores or ()),
        private=call.private,
        calls_first_twice=convention.calls_first_twice,
        listed=call.listed,
    )


def _check_ranks(call: Call, arrays: dict[int, Array]) -> None:
    """With no signature, `axis` counts in the deepest operand, and any other has its rank or is one piece."""
    first = max(arrays, key=lambda position: arrays[position].ndim)
    deepest = arrays[first]
    is_block = len(call.cores[first] or ()) > 1
    axes = {
        checked_axis(axis, deepest, call.name_of(first))
        for axis in (call.applied if is_block else [call.axis])
    }
    if len(axes) < len(call.applied):
        raise ValueError(f"`axis` {call.axis} has the same axis twice")
    for position, array in arrays.items():
        if array.ndim not in (len(axes), deepest.ndim):
            refuse_sparse(array, name := call.name_of(position))
            raise ValueError(
                f"`{name}` of shape {array.shape} must be {len(axes)}-D or have the rank of "
                f"`{call.name_of(first)}`, of shape {deepest.shape}"
                f"{'' if array.ndim else '; pass a number as a keyword'}"
            )


def _input(call: Call, position: int, array: Array) -> Input:
    core, name = call.cores[position] or (), call.name_of(position)
    if array.ndim < len(core):
        raise ValueError(
            f"`{name}` of shape {array.shape} does not have enough dimensions for all core dimensions {core}"
        )
    symbols = () if call.convention.result_cores is None else core
    if call.axis is not None and len(symbols) > 1:
        raise TypeError(f"`axis` needs cores of at most one dimension, but `{name}` has {core}")
    if call.axis is not None and core and array.ndim > 1:
        if len(core) == 1:
            checked_axis(call.axis, array, name)
        outer, own = call.split(position, range(array.ndim))
        array = array.transpose((*outer, *own))
    return Input(array, _kind(call, core), call.convention.may_write, len(core), symbols=symbols)


def _kind(call: Call, core: Core) -> Literal["block", "fiber", "element", "python"]:
    if core:
        return "fiber" if len(core) == 1 else "block"
    return "python" if call.convention.result_cores == () else "element"


def _core_sizes(call: Call, inputs: dict[int, Input]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for position, source in inputs.items():
        for symbol, size in zip(source.symbols, source.core_shape):
            if sizes.setdefault(symbol, size) != size:
                raise ValueError(
                    f"inconsistent size for core dimension {symbol!r}: {size} vs {sizes[symbol]} "
                    f"in `{call.name_of(position)}`"
                )
    return sizes


def _broadcast(call: Call, inputs: dict[int, Input], arrays: dict[int, Any]) -> Shape:
    shapes = {source.outer_shape for source in inputs.values()}
    if len(shapes) == 1:
        return shapes.pop()
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        listed = ", ".join(f"`{call.name_of(position)}` {array.shape}" for position, array in arrays.items())
        where = "" if call.axis is None else f" apart from axis {call.axis}"
        raise ValueError(f"operands could not be broadcast together{where}: {listed}") from None
