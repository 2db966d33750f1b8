"""`np.vectorize`, and this package's `vectorize` and `fuse`, as called by the traced function."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import arrays, iteration, lists, numbers
from axiswise.frontend.dtypes import VARIABLE, constant, known, register_type
from axiswise.frontend.interface import args_and_kwargs
from axiswise.frontend.registry import Native
from axiswise.frontend.results import refuse_none
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import NONE, Array, Captured, Partial, Scalar, Static, Tuple, Value, is_none
from axiswise.ir import nodes as ir
from axiswise.types import DType, is_supported

_Apply = Callable[[Sequence[Value]], Value]


def is_vectorize(kind: object) -> bool:
    return kind is np.vectorize or _is_ours(kind, "vectorize")


def _is_ours(kind: object, name: str) -> bool:
    """By name, since the public classes lie above the front end."""
    return isinstance(kind, type) and kind.__name__ == name and kind.__module__.startswith("axiswise.")


def unwrap(t: Tracer, wrapper: Captured) -> Value | None:
    """What to call in place of an object from outside, if it is one of these wrappers."""
    read = partial(t.captures.follow, wrapper.source, getattr)
    if _is_ours(wrapper.kind, "fuse"):  # It promises the answer of the plain function.
        return read("func")
    if not is_vectorize(wrapper.kind):
        return None
    return vectorize(
        t, read("pyfunc"), read("otypes"), excluded=read("excluded"), signature=read("signature")
    )


def vectorize(
    t: Tracer,
    pyfunc: Value,
    otypes: Value = NONE,
    doc: Value = NONE,
    excluded: Value = NONE,
    cache: Value = NONE,
    signature: Value = NONE,
) -> Value:
    if not is_none(signature):
        raise Unsupported("a call to a `vectorize` object with a signature", "call its `pyfunc`")
    dtypes = tuple(map(np.dtype, _constants(t, otypes, "otypes")))
    if not all(is_supported(dtype) and dtype.isnative for dtype in dtypes):
        raise Unsupported(f"the otypes {[str(dtype) for dtype in dtypes]}")
    return Partial(Static(_CALL), (pyfunc, constant(dtypes), constant(_constants(t, excluded, "excluded"))))


def _constants(t: Tracer, setting: Value, name: str) -> tuple[Any, ...]:
    fixed = known(t.captures.pin(setting))
    if fixed is VARIABLE:
        fixed = known(t.captures.pin(Tuple(iteration.spread(t, setting))))
    if fixed is VARIABLE:
        raise Unsupported(f"`vectorize` with `{name}` that depends on the data")
    return tuple(fixed or ())


def _call(
    t: Tracer, pyfunc: Value, otypes: Value, excluded: Value, /, *args: Value, **keywords: Value
) -> Value:
    """As in the public call, `pyfunc` computes on Python's scalars, but NumPy's decide the results' types."""
    if "out" in keywords:
        raise Unsupported("`out` in a call to a `vectorize` object", "assign its result")
    given: dict[int | str, Value] = dict([*enumerate(args), *keywords.items()])
    whole = {*known(excluded), *(key for key, it in given.items() if isinstance(known(it), str | None))}
    mapped = [key for key in given if key not in whole]
    operands = [lists.as_array(t, given[key]) for key in mapped]
    if not operands:
        raise Unsupported("a call to a `vectorize` object with no array or number among its arguments")

    def apply(elements: Sequence[Value]) -> Value:
        values = given | dict(zip(mapped, elements, strict=True))
        result = t.call(pyfunc, *args_and_kwargs([*values.values()], keywords))
        return t.dispatch([result], lambda it: refuse_none(t) if is_none(it) and not known(otypes) else it)

    results = map_function(t, apply, operands, known(otypes) or _result_types(t, apply, operands))
    return results[0] if len(results) == 1 else Tuple(tuple(results))


_CALL = Native(_call)


def _outputs(result: Value) -> tuple[Value, ...]:
    return result.items if isinstance(result, Tuple) else (result,)


def _result_types(t: Tracer, apply: _Apply, operands: Sequence[Array | Scalar]) -> list[DType]:
    """NumPy takes them from the first element, so every path must give the same ones."""
    samples = [Scalar(ir.Var(register_type(operand.dtype)), operand.dtype) for operand in operands]
    typed = _possible_results(t, lambda: apply(samples))
    computed = _possible_results(t, lambda: apply([numbers.to_python(t, sample) for sample in samples]))
    if not typed or any(len({it.dtype for it in column}) > 1 for column in typed + computed):
        raise Unsupported("a `vectorize` object whose results have no one type", "give it `otypes`")
    return [column[0].dtype for column in typed]


def _possible_results(t: Tracer, call: Callable[[], Value]) -> list[list[Scalar]]:
    """For each output of a call that is traced and thrown away. There are none if their count varies."""
    returns: list[tuple[Value, ...]] = []

    def note(result: Value) -> Value:
        returns.append(_outputs(result))
        return constant(0)

    with t.into([]):
        arrays.tabulate(t, (ir.ZERO,), lambda _: t.dispatch([call()], note))
    columns = zip(*returns) if len(set(map(len, returns))) == 1 else ()
    return [[it for value in column for it in numbers.possibilities(t, value)] for column in columns]


def map_function(t: Tracer, apply: _Apply, operands: Sequence[Value], dtypes: Sequence[DType]) -> list[Value]:
    """A loop and not a `Fill`, since the function may have several results, and side effects."""
    # NumPy reads all the elements first. Fusion drops a copy that turns out to be needless.
    copies = [arrays.copy(t, it) if isinstance(it, Array) else it for it in operands]
    shape, views = arrays.broadcast(t, copies)

    def convert(result: Value) -> Value:
        if len(outputs := _outputs(result)) != len(dtypes):
            raise Unsupported("a `vectorize` object whose `otypes` do not match its results")
        return Tuple(tuple(numbers.assign(t, output, dtype) for output, dtype in zip(outputs, dtypes)))

    def results_at(index: arrays.Shape) -> list[Scalar]:
        elements = [numbers.to_python(t, numbers.scalar(t, it)) for it in arrays.elements_at(t, views, index)]
        return [numbers.scalar(t, it) for it in _outputs(t.dispatch([apply(elements)], convert))]

    if not shape:
        return [replace(number, zero_dimensional=True) for number in results_at(())]
    results = [arrays.allocate(t, shape, dtype) for dtype in dtypes]

    def one_round(flat: ir.Value) -> None:
        index = arrays.unravel(t, flat, shape)
        for array, number in zip(results, results_at(index), strict=True):
            arrays.store(t, array, index, number)

    t.repeat(arrays.size(t, shape), one_round, brief=False)
    return [*results]
