"""Python's built-in functions over iterables."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import classes, dicts, indexing, iteration, lists, numbers
from axiswise.frontend.dtypes import constant, known
from axiswise.frontend.primitives import Number, as_primitive, is_constant, unsupported
from axiswise.frontend.registry import implements, native
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import (
    NONE,
    Array,
    Instance,
    Range,
    Scalar,
    Slice,
    Tuple,
    Value,
    describe,
    python_int,
)
from axiswise.ir import nodes as ir
from axiswise.library.arguments import ABSENT
from axiswise.types import Kind

_EMPTY, _ZERO, _FALSE = Tuple(()), constant(0), constant(False)


@native(len, kinds=Kind.NUMBER)
def length(t: Tracer, value: Value) -> Value:
    if isinstance(known(value), str):
        return constant(len(known(value)))
    if isinstance(value, Scalar) or known(value) is None:
        t.fail()
    if count := classes.call_special(t, value, "__len__"):
        t.fail_if(t.op("lt", index := numbers.as_index(t, count), 0))
        return python_int(index)
    if dicts.is_dict(value):
        return constant(len(dicts.entries(t, value).names))
    if not isinstance(value, (Array, Range, *lists.SEQUENCES)):
        raise Unsupported(f"`len` of {describe(value)}")
    return python_int(iteration.indexed(t, value).length)


@native(range)
def make_range(t: Tracer, first: Value, second: Value | None = None, third: Value | None = None) -> Value:
    start, stop = (numbers.as_index(t, v) for v in ((first, second) if second else (_ZERO, first)))
    step = numbers.as_index(t, third) if third else ir.ONE
    t.fail_if(t.op("eq", step, 0))
    if not t.unchecked:
        ends = (start, stop) if isinstance(step, ir.Const) and step.value < 0 else (stop, start)
        numbers.exit_if_huge(t, t.op("sub_overflows", *ends))
        if not isinstance(step, ir.Const):
            numbers.exit_if_huge(t, t.op("sub_overflows", start, stop))
    return Range(start, step, indexing.range_length(t, start, stop, step))


@native(slice)
def make_slice(t: Tracer, first: Value, second: Value | None = None, step: Value = NONE) -> Value:
    return Slice(first, second, step) if second else Slice(NONE, first, NONE)


@native(enumerate, kinds=Kind.NUMBER)
def make_enumerate(t: Tracer, iterable: Value, start: Value = _ZERO) -> Value:
    if getattr(iterable, "kind", None) is iteration.GENERATOR or isinstance(iterable, Instance):
        return t.invoke(_enumerate_lazily, iterable, start)
    return iteration.new_iterator(t, enumerate, iterable, start)


def _enumerate_lazily(iterable: Iterable[Any], count: int) -> Iterator[tuple[int, Any]]:
    for item in iterable:
        yield count, item
        count += 1


@native(zip, kinds=Kind.NUMBER)
def make_zip(t: Tracer, *iterables: Value, strict: Value = _FALSE) -> Value:
    return iteration.new_iterator(t, zip, strict, *iterables)


@native(reversed, kinds=Kind.NUMBER)
def make_reversed(t: Tracer, sequence: Value) -> Value:
    if isinstance(sequence, Scalar):
        t.fail()
    if not isinstance(sequence, (Array, Range, *lists.SEQUENCES)):
        raise Unsupported(f"`reversed` of {describe(sequence)}")
    return iteration.new_iterator(t, reversed, sequence, length(t, sequence))


@native(list, kinds=Kind.NUMBER)
def make_list(t: Tracer, iterable: Value = _EMPTY) -> Value:
    return lists.new_list(t, iteration.collect(t, iterable))


@native(tuple, kinds=Kind.NUMBER)
def make_tuple(t: Tracer, iterable: Value = _EMPTY) -> Value:
    return lists.like(t, _EMPTY, iteration.collect(t, iterable))


@implements(map, kinds=Kind.NUMBER)
def map_(function: Callable[..., Any], iterable: Iterable[Any], *more: Iterable[Any]) -> Iterator[Any]:
    for item in zip(iterable, *more) if more else iterable:
        yield function(*item) if more else function(item)


@implements(filter, kinds=Kind.NUMBER)
def filter_(function: Callable[[Any], Any] | None, iterable: Iterable[Any]) -> Iterator[Any]:
    for item in iterable:
        if item if function is None else function(item):
            yield item


@as_primitive
def _stop_iteration(t: Tracer) -> Value:
    generators = [frame for frame in t.running if frame.on_yield]
    if generators and generators[-1].is_library:  # In Python that quietly ends the iteration.
        raise Unsupported("StopIteration inside `map`, `filter` or `itertools`", "give `next` a default")
    t.fail()


@as_primitive
def _is_instance(t: Tracer, value: Value) -> Value:
    return constant(isinstance(value, Instance))


@implements(next, kinds=Kind.NUMBER)
def next_(iterator: Iterator[Any], default: Any = ABSENT) -> Any:
    if isinstance(iterator, (np.ndarray, list, tuple, range)):
        raise TypeError
    if _is_instance(iterator) and not isinstance(iterator, SequenceIterator):
        unsupported("`next` of an object that the function has made")
    for item in iterator:
        return item
    if default is ABSENT:
        _stop_iteration()
    return default


class SequenceIterator:
    """Unlike a generator, it can be taken up again after `next` or a `break`."""

    def __init__(self, sequence: Any) -> None:
        self._sequence, self._position, self._has_ended = sequence, 0, False

    def __iter__(self) -> Iterator[Any]:
        while not self._has_ended and self._position < len(self._sequence):
            self._position += 1
            yield self._sequence[self._position - 1]
        self._has_ended = True


@implements(iter, kinds=Kind.NUMBER)
def iter_(iterable: Iterable[Any]) -> Any:
    is_long = isinstance(iterable, (np.ndarray, range, list)) and not is_constant(len(iterable))
    return SequenceIterator(iterable) if is_long else _each(iterable)


def _each(iterable: Iterable[Any]) -> Iterator[Any]:
    for item in iterable:  # noqa: UP028
        yield item


@implements(any, kinds=Kind.NUMBER)
def any_(iterable: Iterable[Any]) -> bool:
    for item in iterable:
        if item:
            return True
    return False


@implements(all, kinds=Kind.NUMBER)
def all_(iterable: Iterable[Any]) -> bool:
    for item in iterable:
        if not item:
            return False
    return True


def require_no_nan_pair(a: Any, b: Any) -> None:
    """In a list, a NaN equals itself by its identity, which a compiled number does not have."""
    if isinstance(a, (float, np.generic)) and isinstance(b, (float, np.generic)):
        if (a != a) & (b != b):
            unsupported("matching a NaN with a NaN in a list or tuple", "use np.isnan")


@implements("contains", kinds=Kind.NUMBER)
def contains(container: Iterable[Any], wanted: Any) -> bool:
    for item in container.reshape(-1) if isinstance(container, np.ndarray) else container:
        if not isinstance(container, np.ndarray):
            require_no_nan_pair(item, wanted)
        if item == wanted:
            return True
    return False


def _extreme(
    which: Callable[..., Any], args: tuple[Any, ...], key: Callable[[Any], Any] | None, default: Any
) -> Any:
    best: Any = ABSENT  # Or a rank and its item.
    for item in args[0] if len(args) == 1 else args:
        rank = item if key is None else key(item)
        if best is ABSENT or (rank > best[0] if which is max else rank < best[0]):
            best = rank, item
    if best is not ABSENT:
        return best[0 if key is None else 1]
    if default is ABSENT:
        raise ValueError
    return default


@implements(max, kinds=Kind.NUMBER)
def max_(*args: Any, key: Callable[[Any], Any] | None = None, default: Any = ABSENT) -> Number:
    return _extreme(max, args, key, default)


@implements(min, kinds=Kind.NUMBER)
def min_(*args: Any, key: Callable[[Any], Any] | None = None, default: Any = ABSENT) -> Number:
    return _extreme(min, args, key, default)
