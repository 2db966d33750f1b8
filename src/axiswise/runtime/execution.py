"""Carries out a call on bare arrays: by a shortcut, in a kernel, or else in Python."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend.bundles import TUPLE
from axiswise.interop.ndarrays import as_array, is_plain, is_tensor
from axiswise.plan.overlap import overlap
from axiswise.runtime import engine, masks, outputs
from axiswise.runtime.call import Call
from axiswise.runtime.description import describe
from axiswise.runtime.engine import RunResult
from axiswise.runtime.exporting import exported, library_among, returned
from axiswise.runtime.fallback import fall_back
from axiswise.runtime.in_python import Caller, Results, in_python
from axiswise.runtime.kernel_call import Input, KernelCall
from axiswise.runtime.lining_up import line_up
from axiswise.runtime.operands import overrides_numpy
from axiswise.runtime.options import options
from axiswise.runtime.prepared import name_for, remember
from axiswise.runtime.python_views import for_python
from axiswise.runtime.shortcuts import Shortcut, shortcuts_for, take
from axiswise.runtime.traversal import Traversal
from axiswise.types import Array


def on_arrays(call: Call) -> Any:
    """What the public call returns."""
    if call.groups:
        return call.groups.apply(call)
    if call.windows:
        return call.windows.apply(call)
    convention, function, arguments, keywords, cores, axis, out, private = call[:8]
    arrays, roots = [], [function]
    for position, argument in enumerate(arguments):
        if cores[position] is None:
            roots.append(argument)
        elif type(argument) is not np.ndarray and is_tensor(argument):
            arrays.append(as_array(argument, call.name_of(position)))
        else:
            arrays.append(argument)
    shortcuts = None
    if axis is None or type(axis) is int:  # Any other object could change in place.
        values = convention, name_for(function), keywords, cores, axis, private
        shortcuts = shortcuts_for(values, arrays, out)
    if shortcuts and (taken := take(shortcuts, arrays, out, roots)):
        (prepared, library, _, _), results = taken
        if prepared.bundle or not results:
            return returned(out, results, library, prepared.bundle)
        return exported(results[0], library) if out is None else out
    lined_up = _with_memory(call)
    if masks.masked_inputs(lined_up):
        result = _on_masked(lined_up)
    else:
        fallback = partial(_in_numpy, call) if _needs_numpy(call, lined_up) else in_python
        if any(source.is_scattered for source in lined_up.inputs):
            result = _on_scattered(lined_up, fallback)._replace(prepared=None)
        else:
            result = execute(Traversal(lined_up), fallback=fallback)
    for given, array in zip(call.outs, result.arrays):
        masks.deliver_mask(given, array)
    if shortcuts is not None and result.prepared:
        remember(shortcuts, Shortcut(result.prepared, lined_up.library))
    return returned(out, result.arrays, lined_up.library, result.bundle)


def _with_memory(call: Call) -> KernelCall:
    """Lined up, with its checked `out` and the library that makes its other results."""
    outs, lined_up = outputs.given_outputs(call.out), line_up(call)
    library = library_among(*(source.array for source in lined_up.inputs), *outs)
    for dtype in lined_up.expectation.dtypes or ():
        library = library and library.with_dtype(dtype)
    lined_up.outs, lined_up.library = outs, library
    return lined_up


def _on_scattered(call: KernelCall, fallback: Callable[[Traversal], Results]) -> RunResult:
    """A kernel cannot write into scattered blocks, so it gets a copy of their array, which then goes back."""
    arguments, copied = list(call.arguments), []
    with suppress(Unsupported):
        binding = describe(call).binding
        others = [*(it for it, _ in binding.captured), *(it for it in call.outs if it is not None)]
        positions = [position for position, it in enumerate(arguments) if type(it) is Input]
        for position in map(positions.__getitem__, binding.trace.writes):
            source, is_private = arguments[position], position in call.private
            is_alone = not (call.is_shared(source) or any(overlap(source.array, it) for it in others))
            if source.is_scattered and (is_private or (is_alone and source.array.flags.writeable)):
                # With its last two axes swapped in memory, a block's `reshape` is still no view.
                copy = engine.copy_of(np.moveaxis(source.array, -1, -2), call.library)
                arguments[position] = replace(source, array=np.moveaxis(copy, -1, -2))
                copied += [] if is_private else [(source.array, arguments[position].array)]
    result = execute(Traversal(replace(call, arguments=arguments)), fallback=fallback)
    for array, copy in copied:
        engine.copy(array, copy)
    return result


def _on_masked(call: KernelCall) -> RunResult:
    """As in `np.vectorize`, a function of elements gets the data, and its results the operands' masks."""
    mask: Any = False
    if any(source.kind == "python" for source in call.inputs):
        mask = np.broadcast_to(masks.masked_fibers(call), call.shape)
        result = execute(Traversal(masks.on_data(call)))
    else:
        result = execute(traversal := Traversal(call), partial(engine.run, masks.for_kernel(call), traversal))
    arrays: list[Array] = [np.ma.MaskedArray(it, np.copy(mask), shrink=False) for it in result.arrays]
    return result._replace(arrays=arrays)


def _needs_numpy(call: Call, lined_up: KernelCall) -> bool:
    """Whether only NumPy's own call knows what to return, as for a subclass or for no array at all."""
    arrays = [source.array for source in lined_up.inputs]
    is_usual = (arrays and all(map(is_plain, arrays))) or any(map(overrides_numpy, arrays))
    return bool(call.convention.numpys and not is_usual and prod(lined_up.shape))


def _in_numpy(call: Call, traversal: Traversal) -> Results:
    assert call.convention.numpys
    with Caller(traversal, prod(traversal.call.shape)) as caller:
        arguments = [it if core is None else for_python(it) for it, core in zip(call.arguments, call.cores)]
        value = call.convention.numpys(call._replace(function=caller.function, arguments=arguments))
    return (list(value), TUPLE) if isinstance(value, tuple) else ([value], None)


def execute(
    traversal: Traversal,
    compiled: Callable[[], RunResult] | None = None,
    fallback: Callable[[Traversal], Results] = in_python,
) -> RunResult:
    """Every call of a user's function ends here, dense or sparse. `compiled` defaults to the engine."""
    call = traversal.call
    try:
        with options(compile=True) if 0 in call.shape else nullcontext():  # Only a trace knows the types.
            return compiled() if compiled else engine.run(call, traversal)
    except Unsupported as refusal:
        fall_back(call.function, refusal, call.library)
    results, bundle = fallback(traversal)
    engine.copy_into(call.outs, results)
    return RunResult(results, bundle, has_exits=True)
