"""Calls that no fiber changes, such as a filter's design. The real function runs once, before the kernel.

Its result is a capture like any other, so new numbers among the arguments do not recompile.
"""

from collections.abc import Callable
from functools import partial
from itertools import takewhile

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import arrays, lists
from axiswise.frontend.captures import itself
from axiswise.frontend.dtypes import constant, python_type
from axiswise.frontend.foreign import name_of, named
from axiswise.frontend.primitives import as_primitive
from axiswise.frontend.registry import native
from axiswise.frontend.sites import Cause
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
from axiswise.ir.types import I64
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
    called, *arguments = (
        term_of(t, it) or _checked_guess(t, it) for it in (function, *args, *keywords.values())
    )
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
    if (op := t.producers.get(value)) and (term := _operation(op, partial(_register, t))):
        return term
    ways = t.ways_into(value)
    if not ways or len({is_feasible for is_feasible, _ in ways}) < len(ways):
        return None
    cases = [(_register(t, test), _register(t, given) or ("unknown",)) for test, given in ways]
    return ("join", *cases) if all(test for test, _ in cases) else None


def _operation(op: ir.Op, operand: Callable[[ir.Value], Term | None]) -> Term | None:
    if not (PRIMITIVES[op.name].is_pure and PRIMITIVES[op.name].is_evaluated):
        return None
    args = [*takewhile(bool, map(operand, op.args))]
    return ("operation", op.result.type.name, op.name, *args) if len(args) == len(op.args) else None


def _checked_guess(t: Tracer, value: Value) -> Term | None:
    """For `np.array([low, high]) / rate` and `min(11, len(x))`. A fiber on which the guess is wrong exits.

    So a guess may ignore writes and branches.
    """

    def require_equal(own: Value, guessed: Value) -> None:
        assert isinstance(own, Scalar) and isinstance(guessed, Scalar)
        differ = t.op("ne", own.value, guessed.value)
        t.exit_if(differ, Cause.UNSUPPORTED, "a design that depends on a fiber or its length")

    def computed(term: Term) -> Value:
        return t.captures.follow(-1, result_of, (("constant", "", itself), (), (term,)))

    if isinstance(value, Scalar) and (number := _guess(t, {}, value.value)):
        term = "number", python_type(value.dtype) if value.python else value.dtype, number
        if isinstance(guessed := computed(term), Scalar):
            require_equal(value, guessed)
            return term
    if isinstance(value, Array) and len(value.shape) == 1 and value.dtype.char in "fdlq":
        length, index = _register(t, value.shape[0]), ir.Var(I64)
        with t.into([]):
            loaded = arrays.load(t, value, (index,)).value
        element = length and _guess(t, {index: ("index",)}, loaded)
        if element and isinstance(line := computed(("array", value.dtype, length, element)), Array):
            t.repeat(value.shape[0], lambda i: require_equal(*arrays.elements_at(t, (value, line), (i,))))
            return term_of(t, line)
    return None


def _guess(t: Tracer, known: dict[ir.Value, Term], value: ir.Value) -> Term | None:
    """Follows loads to what was first stored, and a choice to its one option that no fiber changes."""
    if term := known.get(value) or _register(t, value):
        return term
    op, guess = t.producers.get(value), partial(_guess, t, known)
    if op and op.name == "load":
        return _guess_element(t, known, op)
    if op and (term := _operation(op, guess)):
        return term
    options = op.args[-2:] if op and op.name in ("select", "min") else [it for _, it in t.ways_into(value)]
    terms = [term for it in options if (term := _register(t, it))]
    return terms[0] if len(terms) == 1 else None


def _guess_element(t: Tracer, known: dict[ir.Value, Term], load: ir.Op) -> Term | None:
    pointer, position = load.args
    if not (index := _guess(t, known, position)):
        return None
    for array, _ in t.captures.arrays:
        if array.pointer is pointer and len(array.shape) == 1 and (whole := term_of(t, array)):
            return "register", load.result.type.name, ("item", whole, index)
    if fill := t.fills.get(pointer):
        return _guess(t, {fill.index: index}, fill.element)
    stores = [op for op in t.producers.values() if op.name == "store" and op.args[0] is pointer]
    first = {op.args[1]: op.args[2] for op in reversed(stores)}
    items = [(it := first.get(ir.Const(I64, i))) and _register(t, it) for i in range(len(first))]
    return ("item", ("sequence", tuple, *items), index) if items and all(items) else None
