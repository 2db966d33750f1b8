"""`functools.reduce`, the common parts of `itertools`, and NumPy's loops over indices and fibers."""

import functools
import itertools
import operator
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import lists
from axiswise.frontend.primitives import as_primitive, pinned, unsupported
from axiswise.frontend.registry import Native, implements
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import Static, Value
from axiswise.library.along import checked_axis
from axiswise.library.arguments import ABSENT
from axiswise.library.creation import checked_shape
from axiswise.types import Kind

_MOST_NESTED_LOOPS = 4


@implements(functools.reduce, kinds=Kind.NUMBER)
def reduce(function: Callable[[Any, Any], Any], iterable: Iterable[Any], initial: Any = ABSENT, /) -> Any:
    total = initial
    for item in iterable:
        total = item if total is ABSENT else function(total, item)
    if total is ABSENT:
        raise TypeError
    return total


@implements(itertools.accumulate, kinds=Kind.NUMBER)
def accumulate(
    iterable: Iterable[Any], func: Callable[[Any, Any], Any] | None = None, *, initial: Any = None
) -> Iterator[Any]:
    total = ABSENT if initial is None else initial
    if initial is not None:
        yield initial
    for item in iterable:
        total = item if total is ABSENT else total + item if func is None else func(total, item)
        yield total


@implements(itertools.pairwise, kinds=Kind.NUMBER)
def pairwise(iterable: Iterable[Any], /) -> Iterator[tuple[Any, Any]]:
    previous = ABSENT
    for item in iterable:
        if previous is not ABSENT:
            yield previous, item
        previous = item


@implements(itertools.chain, kinds=Kind.NUMBER)
def chain(*iterables: Iterable[Any]) -> Iterator[Any]:
    for iterable in iterables:
        for item in iterable:  # noqa: UP028
            yield item


@implements(itertools.takewhile, kinds=Kind.NUMBER)
def takewhile(predicate: Callable[[Any], Any], iterable: Iterable[Any], /) -> Iterator[Any]:
    for item in iterable:
        if not predicate(item):
            return
        yield item


@implements(itertools.dropwhile, kinds=Kind.NUMBER)
def dropwhile(predicate: Callable[[Any], Any], iterable: Iterable[Any], /) -> Iterator[Any]:
    has_begun = False
    for item in iterable:
        has_begun = has_begun or not predicate(item)
        if has_begun:
            yield item


@implements(itertools.islice, kinds=Kind.NUMBER)
def islice(iterable: Iterable[Any], /, *bounds: int | None) -> Iterator[Any]:
    if not 1 <= len(bounds) <= 3:
        unsupported("this call to `itertools.islice`")
    start, stop, step = (None, *bounds, None) if len(bounds) == 1 else (*bounds, None)[:3]
    first, last = operator.index(start or 0), sys.maxsize if stop is None else operator.index(stop)
    every = 1 if step is None else operator.index(step)
    if first < 0 or last < 0 or every < 1:
        raise ValueError
    return _sliced(iterable, first, last, every)


def _sliced(iterable: Iterable[Any], start: int, stop: int, step: int) -> Iterator[Any]:
    """Takes no more items than Python's does, since taking one may fail."""
    if start == stop == 0:
        return
    for i, item in enumerate(iterable):
        if start <= i < stop and (i - start) % step == 0:
            yield item
        if i + 1 >= max(start, stop):
            return


@implements(itertools.count, kinds=Kind.NUMBER)
def count(start: Any = 0, step: Any = 1) -> Iterator[Any]:
    while True:
        yield start
        start = start + step


@implements(itertools.repeat, kinds=Kind.NUMBER)
def repeat(object: Any, times: int | None = None) -> Iterator[Any]:
    for _ in count() if times is None else range(times):
        yield object


@implements(itertools.starmap, kinds=Kind.NUMBER)
def starmap(function: Callable[..., Any], iterable: Iterable[Any], /) -> Iterator[Any]:
    for item in iterable:
        yield function(*item)


@as_primitive
def _keeping_one_dtype(t: Tracer) -> Value:
    """A function that passes results on. If they differ, NumPy would cast them to the first one's dtype."""
    dtypes = set()

    def check(t: Tracer, result: Value) -> Value:
        dtypes.add((array := lists.as_array(t, result)).dtype)
        if len(dtypes) > 1:
            raise Unsupported("`np.apply_along_axis` inside a function, with results of several types")
        return array

    return Static(Native(check))


@implements(np.apply_along_axis, kinds=Kind.NUMBER)
def apply_along_axis(func1d: Callable[..., Any], axis: int, arr: Any, *args: Any, **kwargs: Any) -> Any:
    a = np.asarray(arr)
    if a.ndim == 1:
        checked_axis(axis, 1)
        return np.array(func1d(a, *args, **kwargs))
    if a.ndim != 2 or a.size == 0:
        unsupported(
            "`np.apply_along_axis` inside a function, on anything but a vector or a matrix with elements"
        )
    is_down = checked_axis(axis, 2) == 0
    checked = _keeping_one_dtype()
    results = np.array([checked(func1d(fiber, *args, **kwargs)) for fiber in (a.T if is_down else a)])
    if results.ndim > 2:
        unsupported("`np.apply_along_axis` inside a function, with 2-D results")
    return results.T if is_down else results


@implements(np.ndindex)
def ndindex(*shape: Any) -> Iterator[tuple[int, ...]]:
    lengths = checked_shape(shape[0] if len(shape) == 1 else shape)
    return _product(tuple([range(length) for length in lengths]))


@implements(np.ndenumerate, kinds=Kind.NUMBER)
def ndenumerate(arr: Any) -> Iterator[tuple[tuple[int, ...], Any]]:
    a = np.asarray(arr)
    for index in _product(tuple([range(length) for length in a.shape])):
        yield index, a[index]


def _pool(iterable: Any) -> Sequence[Any]:
    """The items as they are now. Those of a range, and the row views of a matrix, cannot change."""
    is_fixed = isinstance(iterable, range) or (isinstance(iterable, np.ndarray) and iterable.ndim > 1)
    return iterable if is_fixed else tuple(iterable)


def _loop_count(count: int) -> int:
    loops: int = pinned(count, "a size of combinations")
    if not 0 <= loops <= _MOST_NESTED_LOOPS:
        unsupported("combinations or products of this many items", "write the loops out")
    return loops


@implements(itertools.combinations, kinds=Kind.NUMBER)
def combinations(iterable: Iterable[Any], r: int) -> Iterator[tuple[Any, ...]]:
    return _combinations(_pool(iterable), _loop_count(r), 0)


def _combinations(pool: Sequence[Any], size: int, start: int) -> Iterator[tuple[Any, ...]]:
    if size == 0:
        yield ()
        return
    for i in range(start, len(pool)):
        for rest in _combinations(pool, size - 1, i + 1):
            yield (pool[i], *rest)


@implements(itertools.product, kinds=Kind.NUMBER)
def product(*iterables: Iterable[Any], repeat: int = 1) -> Iterator[tuple[Any, ...]]:
    return _product(tuple([_pool(iterable) for iterable in iterables]) * _loop_count(repeat))


def _product(pools: tuple[Sequence[Any], ...]) -> Iterator[tuple[Any, ...]]:
    if not pools:
        yield ()
        return
    for item in pools[0]:
        for rest in _product(pools[1:]):
            yield (item, *rest)
