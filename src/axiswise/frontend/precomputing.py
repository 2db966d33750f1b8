"""Calls that no fiber changes, such as a filter's design. The real function runs once, before the kernel.

Its result is a capture like any other, so new numbers among the arguments do not recompile.
"""

from functools import partial
from itertools import takewhile

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import lists
from axiswise.frontend.dtypes import constant, python_type
from axiswise.frontend.foreign import name_of, named
from axiswise.frontend.primitives import as_primitive
from axiswise.frontend.registry import native
from axiswise.frontend.terms import Term, length_along, result_of
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import (
    NONE,
    UNBOUND,
    Array,
    Captured,
    Items,
    Numbers,
    Scalar,
    Static,
    Value,
    describe,
    is_none,
)
from axiswise.ir import nodes as ir
from axiswise.ir.primitives import PRIMITIVES
from axiswise.types import STORABLE


def precomputes(*names: str) -> None:
    """Registers functions, by qualified name, that have no effects and are rarely given a fiber's data."""
    for name in names:
        native(name, kinds=STORABLE)(partial(_call_by_name, name))


def _call_by_name(name: str, t: Tracer, /, *args: Value, **keywords: Value) -> Value:
    return precomputed(t, Static(named(name)), *args, **keywords)  # type: ignore[no-any-return]


@as_primitive
def precomputed(t: Tracer, function: Value, /, *args: Value, **keywords: Value) -> Value:
    """`function(*args, **keywords)`. Its arrays are shared by all fibers, so a write into one exits."""
    called, *arguments = (term_of(t, it) for it in (function, *args, *keywords.values()))
    call = called, tuple(keywords), tuple(arguments)
    result = t.captures.follow(-1, result_of, call) if called and all(arguments) else NONE
    if is_none(result):
        raise Unsupported(f"a call to {describe(function)} on values that the function computes")
    if result is UNBOUND:
        t.fail()
    return result


@as_primitive
def is_precomputable(t: Tracer, *values: Value) -> Value:
    """Whether they are constants, captures, numbers that follow from those, or sequences of such."""
    return constant(all(term_of(t, value) for value in values))


def term_of(t: Tracer, value: Value) -> Term | None:
    """None unless the value is the same for every fiber."""
    match value:
        case Static(thing):
            return ("named", name) if (name := name_of(thing)) else ("constant", repr(type(thing)), thing)
        case Captured():
            return _path(t, value.source)
        case Scalar() if number := _register(t, value.value):
            return "number", python_type(value.dtype) if value.python else value.dtype, number
        case Array():
            whole = (source for it, source in t.captures.arrays if _parts(it) == _parts(value))
            on_host = (it for it in whole if t.captures.assume(it, type) in (np.ndarray, list, tuple))
            return next((_path(t, source) for source in on_host), None)
    if not isinstance(value, lists.SEQUENCES):
        return None
    contents = lists.contents_of(t, value)
    if isinstance(contents, Numbers) and contents.length == contents.buffer.shape[0]:
        return term_of(t, contents.buffer)
    if isinstance(contents, Items) and all(items := [term_of(t, item) for item in contents.items]):
        return "sequence", list if lists.is_list(value) else tuple, *items
    return None


def _parts(array: Array) -> tuple[object, ...]:
    return array.dtype, array.pointer, array.offset, array.shape, array.strides


def _path(t: Tracer, number: int) -> Term:
    source = t.captures.sources[number]
    return "step", _path(t, source.parent) if source.parent >= 0 else None, source.step, source.key


def _register(t: Tracer, value: ir.Value) -> Term | None:
    if isinstance(value, ir.Const):
        return "register", value.type.name, ("constant", repr(value.value), value.value)
    if value in t.captures.scalars:
        return "register", value.type.name, _path(t, t.captures.scalars[value])
    for array, source in t.captures.arrays:
        if value in array.shape:
            shape = "step", _path(t, source), length_along, array.shape.index(value)
            return "register", value.type.name, shape
    if (op := t.producers.get(value)) and PRIMITIVES[op.name].is_pure and PRIMITIVES[op.name].is_evaluated:
        args = [*takewhile(bool, (_register(t, arg) for arg in op.args))]
        return ("operation", value.type.name, op.name, *args) if len(args) == len(op.args) else None
    ways = t.ways_into(value)
    if not ways or len({is_feasible for is_feasible, _ in ways}) < len(ways):
        return None
    cases = [(_register(t, test), _register(t, given) or ("unknown",)) for test, given in ways]
    return ("join", *cases) if all(test for test, _ in cases) else None
