"""Shape inference: what a call will return and write, according to its trace. Nothing is run."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple, cast

import numpy as np

from axiswise.errors import Unsupported
from axiswise.interop.ndarrays import is_plain
from axiswise.ir.nodes import Const, Op, Value
from axiswise.ir.primitives import evaluate_in
from axiswise.runtime.binding import Binding
from axiswise.runtime.kernel_call import Input, KernelCall
from axiswise.runtime.operands import Lazy
from axiswise.runtime.prepared import sizing_values
from axiswise.types import Array, DType, Shape


class ResultType(NamedTuple):
    """`core` is the result's own shape, or None if only the data can tell.

    Unless it `is_certain`, that is only the shape of one `return`, and the data may choose another.
    """

    dtype: DType
    core: Shape | None
    is_certain: bool = True


class Description(NamedTuple):
    results: list[ResultType]
    binding: Binding


def describe(call: KernelCall, refuted: frozenset[str] = frozenset()) -> Description:
    """Of each input only the shape and dtype count. Raises `Unsupported` if the function does not compile."""
    arguments = [
        replace(it, array=stand_in(it.array.shape, it.array.dtype)) if _is_stood_in(it) else it
        for it in call.arguments
    ]
    binding = Binding(replace(call, arguments=arguments, outs=(), library=None), refuted)
    return Description(result_types(binding), binding)


def _is_stood_in(argument: object) -> bool:
    """A subclass or a duck array is kept, so that the trace refuses it."""
    return type(argument) is Input and (is_plain(argument.array) or isinstance(argument.array, Lazy))


def stand_in(shape: Shape, dtype: DType) -> Array:
    """An array that takes no memory. It looks writable, so that a write shows up in the trace."""
    return np.ndarray(shape, dtype, np.zeros(1, dtype), strides=(0,) * len(shape))


def result_types(binding: Binding) -> list[ResultType]:
    trace = binding.trace
    known = evaluate_in(trace.prologue, binding.values, sizing_values(trace))

    def first_feasible(shapes: Mapping[tuple[Value, ...], Value]) -> Shape | None:
        feasible = (tuple(int(known[n]) for n in shape) for shape, test in shapes.items() if known[test])
        return next(feasible, None)

    types = [ResultType(it.dtype, first_feasible(it.shapes), not it.length) for it in trace.results]
    for position, lengths in enumerate(binding.call.prescribed if trace.returns else ()):
        (dtype, core, is_certain), result = types[position], trace.results[position]
        if is_certain and lengths not in ((), (None,)) and not fits(core, lengths):
            raise wrong_core(core, lengths)
        if not is_certain and lengths and None not in lengths:
            leading = [int(it.value) if isinstance(it, Const) else None for it in result.leading]
            if any(form.is_array for form in result.forms) and not fits(lengths, (*leading, None)):
                raise Unsupported("a result of another shape than the signature's")
            types[position] = ResultType(dtype, cast(Shape, lengths))
    return types


def fits(core: tuple[int | None, ...] | None, prescribed: tuple[int | None, ...]) -> bool:
    return (
        core is not None
        and len(core) == len(prescribed)
        and all(n in (None, it) for n, it in zip(prescribed, core))
    )


def has_length_of(binding: Binding, number: int, slots: Iterable[int], axis: int) -> bool:
    """Whether a result would still be as long on `axis` as the pieces in these slots, if those were longer.

    Any length that the function compares with theirs grows with them. True if only the data can tell.
    """
    trace, values = binding.trace, binding.values
    longer = {trace.slots[slot].shape[axis] for slot in slots}
    shapes, size = trace.results[number].shapes, max(values[length] for length in longer)
    ends = [shape[axis] for shape in shapes if len(shape) >= -axis]
    if not ends or longer.intersection(ends):
        return True
    tests = _equality_tests(binding)

    def evaluated(lengths: Iterable[Value], new: int) -> Mapping[Value, object]:
        return evaluate_in(trace.prologue, values | dict.fromkeys(lengths, new), [*tests, *ends])

    def changes(lengths: Iterable[Value]) -> int:
        after = evaluated(lengths, 2 * size)
        return sum(after[test] != before[test] for test in tests)

    before = evaluated((), size)
    alike = [it for it in trace.kernel.arguments if it in trace.kernel.lengths and values[it] == size]
    alike = [it for it in alike if it not in longer]
    groups = (group for count in range(min(len(alike), 4) + 1) for group in combinations(alike, count))
    longer.update(min(groups, key=lambda group: changes({*longer, *group})))
    return any(evaluated(longer, new)[end] == new for new in (size + 1, 2 * size) for end in ends)


def needs_length_of(binding: Binding, slots: Iterable[int]) -> bool:
    """Whether the function looks for just the length that these fibers have, as `matrix @ x` does."""
    trace, values = binding.trace, binding.values
    tests = _equality_tests(binding)
    longer = values | {(length := trace.slots[slot].shape[-1]): values[length] + 1 for slot in slots}
    before, after = (evaluate_in(trace.prologue, it, tests) for it in (values, longer))
    return any(before[test] != after[test] for test in tests)


def _equality_tests(binding: Binding) -> list[Value]:
    return [op.result for op in binding.trace.prologue if isinstance(op, Op) and op.name in ("eq", "ne")]


def refuse_lost_writes(binding: Binding) -> None:
    call, trace = binding.call, binding.trace
    positions = [position for position, argument in enumerate(call.arguments) if type(argument) is Input]
    for slot, line in trace.writes.items():
        if call.expectation.returns_writes and positions[slot] in call.private and slot not in trace.returned:
            raise lost_write(" at {}:{}".format(*line) if line else "")


def lost_write(where: str = "") -> ValueError:
    return ValueError(
        f"the function writes into a fiber{where}, which cannot reach pandas' or Dask's data; "
        "return that fiber, or work on its `.copy()`"
    )


def wrong_core(returned: Shape | None, prescribed: tuple[int | None, ...]) -> ValueError:
    problem = f"the function returns shape {returned}, not {prescribed}"
    return ValueError(f"inconsistent size for core dimension: {problem}")
