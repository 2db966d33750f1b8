"""`for` over anything. A tuple is unrolled; a generator runs with the loop's body inside it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from axiswise.errors import Unsupported
from axiswise.frontend import arrays, budget, classes, dicts, holders, lists, numbers, operators
from axiswise.frontend.dtypes import constant
from axiswise.frontend.merging import Key
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import (
    NONE,
    UNBOUND,
    Array,
    Choice,
    Identity,
    Instance,
    Items,
    Iterator,
    Numbers,
    Range,
    Scalar,
    Static,
    Tuple,
    Value,
    describe,
    is_none,
    options_of,
    python_int,
)
from axiswise.ir import nodes as ir
from axiswise.ir.types import I64

GENERATOR = "generator"
_MOST_SPREAD = 64  # Items that become separate values, each with its own code.
_FRESH, _USED = Static("fresh"), Static("used")


@dataclass(eq=False, repr=False)
class Indexed:
    """An iterable whose length is known before the first round."""

    length: ir.Value
    get: Callable[[ir.Value], Value]
    unrolled: bool = False
    in_memory: bool = True
    sources: tuple[tuple[Value, ir.Value], ...] = ()  # The lists that it reads, and their lengths.
    uneven: ir.Value = ir.FALSE  # Whether a strict `zip` fails at its end.


def new_iterator(t: Tracer, kind: object, *parts: Value) -> Iterator:
    iterator = Iterator(kind, parts, Identity())
    t.state[iterator.identity] = _FRESH
    return iterator


def _consume(t: Tracer, iterator: Iterator) -> None:
    stage = t.state.get(iterator.identity, UNBOUND)  # Unbound on the paths that made another iterator.
    if set(options_of(stage)) - {UNBOUND} != {_FRESH}:
        raise Unsupported("an iterator that is used more than once", "index the sequence instead")
    t.state[iterator.identity] = _USED


def indexed(t: Tracer, iterable: Value) -> Indexed:
    iterable = t.dialect("items", iterable) or iterable
    if holder := holders.held(t, iterable):
        rows = indexed(t, holder.data)
        return replace(rows, get=lambda index: holders.element(t, holder, rows.get(index)))
    match iterable:
        case Array():
            return Indexed(iterable.shape[0], lambda index: arrays.row(t, iterable, index))
        case Range(start, step, length):
            return Indexed(
                length, lambda i: python_int(t.op("add", start, t.op("mul", i, step))), in_memory=False
            )
        case Static(str() as text):
            return indexed(t, constant(tuple(text)))
        case _ if dicts.is_dict(iterable):
            return indexed(t, dicts.view(t, iterable, "keys"))
        case Instance(Static()) if items := classes.call_special(t, iterable, "__iter__"):
            return indexed(t, items)  # The library's have no effects, so it may be called this late.
        case Iterator(kind, parts) if kind is not GENERATOR:
            _consume(t, iterable)
            return _zipped(t, *parts) if kind is zip else _adapted(t, kind, parts)
        case Iterator():
            raise Unsupported("a generator inside `zip` or `reversed`", "make it a list")
    if isinstance(iterable, lists.SEQUENCES):
        contents = lists.contents_of(t, iterable)
        length = lists.length_of(contents)

        def current_item(index: ir.Value) -> Value:
            return lists.item(t, _unresized(t, iterable, length), index)

        return Indexed(length, current_item, isinstance(contents, Items), sources=((iterable, length),))
    if isinstance(iterable, Scalar) or is_none(iterable):
        t.fail()
    raise Unsupported(f"a loop over {describe(iterable)}")


def _unresized(t: Tracer, sequence: Value, length: ir.Value) -> lists.Contents:
    contents = lists.contents_of(t, sequence)
    if lists.length_of(contents) != length:
        raise Unsupported("a loop over a list that it also resizes")
    return contents


def _zipped(t: Tracer, strict: Value, *iterables: Value) -> Indexed:
    sides = [indexed(t, iterable) for iterable in iterables]
    length = reduce(lambda a, b: t.op("min", a, b), [side.length for side in sides] or [ir.ZERO])
    uneven = [t.op("and", operators.truth(t, strict), t.op("ne", side.length, length)) for side in sides]
    return Indexed(
        length,
        lambda index: Tuple(tuple(side.get(index) for side in sides)),
        unrolled=isinstance(length, ir.Const) and any(side.unrolled for side in sides),
        in_memory=any(side.in_memory for side in sides),
        sources=tuple(source for side in sides for source in side.sources),
        uneven=t.any_of([*uneven, *(side.uneven for side in sides)]),
    )


def _adapted(t: Tracer, kind: object, parts: tuple[Value, ...]) -> Indexed:
    inner = indexed(t, parts[0])
    if kind is reversed and inner.length != numbers.as_index(t, parts[1]):
        raise Unsupported("`reversed` of a list that is resized before the loop")

    def get(index: ir.Value) -> Value:
        if kind is reversed:
            return inner.get(t.op("sub", t.op("sub", inner.length, 1), index))
        if kind is enumerate:
            count = operators.binary(t, "+", python_int(index), python_int(numbers.as_index(t, parts[1])))
            return Tuple((count, inner.get(index)))
        return inner.get(index)

    return replace(inner, get=get)


def iterate(
    t: Tracer, iterable: Value, body: Callable[[Value], object], updated: Sequence[Key] = ()
) -> Value:
    """Traces `body` for each item. `updated` are variables that it is likely to change: see `loops`."""
    if isinstance(iterable, Choice):
        return t.dispatch([iterable], lambda option: iterate(t, option, body, updated))
    if items := classes.call_special(t, iterable, "__iter__"):
        if isinstance(items, Instance):
            raise Unsupported("a loop over an object that has `__next__`", "make `__iter__` a generator")
        return iterate(t, items, body, updated)
    if isinstance(iterable, Iterator) and iterable.kind is GENERATOR:
        _consume(t, iterable)
        t.run_generator(iterable, body)
        return NONE
    sequence = indexed(t, iterable)

    def one_round(index: ir.Value) -> None:
        body(sequence.get(index))
        for source, length in sequence.sources:
            _unresized(t, source, length)

    count = t.captures.pin_number(sequence.length) if t.unrolls() else sequence.length
    if isinstance(count, ir.Const) and (sequence.unrolled or (t.unrolls() and count.value <= _MOST_SPREAD)):
        _unroll(t, int(count.value), one_round, may_roll=not sequence.unrolled)
    else:
        t.repeat(sequence.length, one_round, brief=sequence.in_memory or t.unchecked, updated=updated)
    t.fail_if(sequence.uneven)
    return NONE


def _unroll(t: Tracer, count: int, one_round: Callable[[ir.Value], object], *, may_roll: bool) -> None:
    """Unrolling is for the sake of lists. A costly loop that leaves them alone is rolled after one round."""
    steps, before = t.steps, {key: value for key, value in t.state.items() if type(key) is Identity}
    for index in range(count):
        is_costly = index == 1 and may_roll and (t.steps - steps) * count > budget.MOST_STEPS // 4
        if is_costly and all(t.state.get(key) is value for key, value in before.items()):
            t.repeat(ir.Const(I64, count - 1), lambda rest: one_round(t.op("add", rest, 1)), brief=False)
            return
        one_round(ir.Const(I64, index))


def collect(t: Tracer, iterable: Value) -> lists.Contents:
    """The contents of `list(iterable)`, which share no memory with it."""
    if isinstance(iterable, lists.SEQUENCES):
        contents = lists.contents_of(t, iterable)
        if isinstance(contents, Items):
            return contents
        if isinstance(contents, Numbers):
            return lists.picked(t, contents, Range(ir.ZERO, ir.ONE, contents.length))
    if isinstance(iterable, Array) and len(iterable.shape) == 1:
        return Numbers.of(arrays.copy(t, iterable), iterable.shape[0])
    made = lists.new_list(t, Items(()))
    iterate(t, iterable, lambda value: lists.append(t, made, value))
    return lists.contents_of(t, made)


def _exhausted(t: Tracer, iterable: Value) -> Indexed:
    """All of its items at once."""
    if isinstance(iterable, Instance) or (isinstance(iterable, Iterator) and iterable.kind is GENERATOR):
        iterable = lists.new_list(t, collect(t, iterable))
    sequence = indexed(t, iterable)
    t.fail_if(sequence.uneven)
    return sequence


def unpack(t: Tracer, iterable: Value, count: int) -> Tuple:
    sequence = _exhausted(t, iterable)

    t.fail_if(t.op("ne", sequence.length, count))
    return Tuple(tuple(sequence.get(ir.Const(I64, index)) for index in range(count)))


def spread(t: Tracer, iterable: Value, expected: int | None = None) -> tuple[Value, ...]:
    """The items of `*iterable` in a call, whose number must be known at compile time, or be `expected`."""
    sequence = _exhausted(t, iterable)
    length = t.captures.pin_number(sequence.length)
    if expected is not None and not isinstance(length, ir.Const):
        t.fail_if(t.op("ne", length, expected))
        length = ir.Const(I64, expected)
    if not isinstance(length, ir.Const) or length.value > _MOST_SPREAD:
        raise Unsupported(
            "`*` on a sequence whose length is not known when compiling", "index its items instead"
        )
    return tuple(sequence.get(ir.Const(I64, index)) for index in range(int(length.value)))
