"""Traces each of the library's numerical routines once for a kernel, and copies its IR to every use.

`sin` is 2,000 bytecode instructions but 200 statements, and the body of a loop is traced several times.
"""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from typing import Any, cast

from axiswise.frontend.builder import PathEnded
from axiswise.frontend.float_errors import trapped
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Array, Scalar, Value
from axiswise.ir import nodes as ir
from axiswise.ir.rewriter import Rewriter


@dataclass(eq=False, repr=False)
class TracedRoutine:
    """The IR of one call, in terms of `parameters`."""

    parameters: list[ir.Value]
    body: ir.Region
    result: Value


def invoke(t: Tracer, key: object, args: Sequence[Scalar]) -> Value:
    """As `Tracer.invoke`, for a function whose only effect is the numbers that it returns."""
    if not all(arg.value.type.is_inexact for arg in args) or all(t.is_invariant(arg.value) for arg in args):
        return t.invoke(key, *args)
    return copy_of_call(t, key, args, {arg.value for arg in args if t.is_invariant(arg.value)})


def copy_of_call(t: Tracer, key: object, args: Sequence[Array | Scalar], fixed: Set[ir.Value]) -> Value:
    """Traces a call once for all arguments of these forms that have the `fixed` values in the same places."""
    leaves = [leaf for arg in args for leaf in leaves_of(arg)]
    kept = [leaf if leaf in fixed else None for leaf in leaves]
    signature = (key, trapped(t), *(arg.form() for arg in args), *kept)
    here = (signature, t.line, t.is_guarded)  # An exit names its line, and knows whether it may be caught.
    routine = t.routines.get(signature) or t.routines.get(here)
    if routine is None:
        parameters = [leaf if leaf in fixed else ir.Var(leaf.type) for leaf in leaves]
        exits, remaining, state = t.exit_count, iter(parameters), t.state
        try:
            with t.into([]) as body:
                result = t.invoke(key, *(_renamed(arg, lambda _: next(remaining)) for arg in args))
        except PathEnded:  # It always exits, and its exits belong in the kernel.
            t.state = state
            return t.invoke(key, *args)
        routine = TracedRoutine(parameters, t.finish(body), result)
        t.state = state  # Its joins have renamed some variables, but only a copy of them joins the kernel.
        t.routines[signature if t.exit_count == exits else here] = routine
    t.count_steps(sum(1 for _ in ir.walk(routine.body)) // 4)
    t.exit_count += here in t.routines
    copier = _Copier(t)
    copier.values.update(zip(routine.parameters, leaves, strict=True))
    copier.inline(routine.body)
    return cast(Value, _renamed(routine.result, copier.value))


def leaves_of(arg: Array | Scalar) -> tuple[ir.Value, ...]:
    """Its IR values, in the order of its `PARTS`."""
    return (arg.pointer, arg.offset, *arg.shape, *arg.strides) if isinstance(arg, Array) else (arg.value,)


def _renamed(part: Any, rename: Callable[[ir.Value], ir.Value]) -> Any:
    if isinstance(part, tuple):
        return tuple(_renamed(item, rename) for item in part)
    if isinstance(part, Value):
        return part.with_parts({name: _renamed(getattr(part, name), rename) for name in part.PARTS})
    return rename(part)


class _Copier(Rewriter):
    """Appends a copy to the kernel being traced, as part of the user's current line."""

    def __init__(self, t: Tracer) -> None:
        super().__init__()
        self.out, self.producers, self.users_line = t.out, t.producers, t.line

    def op(self, old: ir.Op) -> None:
        self.line = self.users_line
        super().op(old)
