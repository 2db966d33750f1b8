"""Runs any chosen fibers of a call in plain Python, in index order."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import repeat
from math import prod
from operator import itemgetter
from typing import Any, NamedTuple, Self

import numpy as np

from axiswise.frontend.bundles import TUPLE, Bundle, bundle_of, parts_of
from axiswise.frontend.interface import args_and_kwargs
from axiswise.runtime.collectors import (
    CastCollector,
    Collector,
    ElementCollector,
    ScalarCollector,
    constants_of,
    snapshot,
)
from axiswise.runtime.columns import Column
from axiswise.runtime.description import lost_write
from axiswise.runtime.fallback import users_line
from axiswise.runtime.joining import WEAK
from axiswise.runtime.kernel_call import Input
from axiswise.runtime.progress import metered
from axiswise.runtime.python_views import noting_writes
from axiswise.runtime.traversal import Traversal
from axiswise.types import OBJECT, Array, promoted

_MOST_AT_ONCE = 4096  # Results wait as Python's objects, until so many are joined at once.
_BYTES_AT_ONCE = 1 << 20  # Or until their fibers take so much.
_UNEQUAL_COUNTS = "the function returned different numbers of results for different fibers"


Results = tuple[list[Array], Bundle | None]


class Batch(NamedTuple):
    """For each result, its value at each of the `positions`."""

    positions: Array
    results: list[Sequence[Any]]


def in_python(traversal: Traversal) -> Results:
    """The results of all fibers, and how the function bundles them."""
    if not (count := prod(traversal.call.shape)):
        results = traversal.without_fibers()
        return results, TUPLE if len(results) > 1 else None
    with Caller(traversal, count) as caller:
        size = caller.batch_size
        batches = (caller.run(np.arange(start, min(start + size, count))) for start in range(0, count, size))
        return caller.join(batches)


class _Stopped(Exception):
    """Carries the function's own `StopIteration` through generators, which would change it."""


class Caller:
    """Inside `with`, calls the function on `count` fibers, a batch at a time, and joins what it returns."""

    def __init__(self, traversal: Traversal, count: int) -> None:
        call = self._call = traversal.call
        self.traversal, self._count, self._wanted = traversal, count, call.expectation
        self.arguments = [
            it if type(it) is Input else traversal.whole(i, it) for i, it in enumerate(call.arguments)
        ]
        self._may_probe = self._wanted.has_numpy_types and count == prod(call.shape)  # As in `np.vectorize`.
        self._first: list[Any] = []  # What the first element gave on NumPy's scalars.
        self.bundle: Bundle | None = None
        self._has_parts = self._wanted.tuples == "results" or call.listed is not None
        size = sum(it.array.nbytes // prod(it.outer_shape) for it in self._call.inputs)
        self.batch_size = min(max(_BYTES_AT_ONCE // (size or 1), 1), _MOST_AT_ONCE)
        if traversal.transfers and call.shared_fibers():  # A write must be back before the next fiber leaves.
            self.batch_size = 1
        self.watched: Sequence[int] = ()  # The arguments for which `has_written` is kept.
        self.has_written = False

    def __enter__(self) -> Self:
        self._contexts = ExitStack()
        given = [it.array if type(it) is Input else it for it in self._call.arguments]
        self.function = self._contexts.enter_context(metered(self._call.function, self._count))
        self._contexts.enter_context(noting_writes(*given))
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._contexts.close()
        if isinstance(error, _Stopped):
            raise error.args[0] from None

    def run(self, positions: Array, stops: Callable[[int], bool] | None = None) -> Batch:
        """It ends early after a fiber if `stops`, given that one's place among the `positions`."""
        values = []
        if self._may_probe and not self._first:
            self._first = [self._probe(positions[0])]
            values = [] if self._call.calls_first_twice else [*self._first]
        self._extend(values, positions, self.arguments, stops)
        return Batch(positions[: len(values)], self._results(values))

    def _extend(
        self, values: list[Any], positions: Array, arguments: list[Any], stops: Callable[[int], bool] | None
    ) -> None:
        """Extends `values` to one for each position. Those of fibers are taken apart and copied at once."""
        rest, pieces, keywords = positions[len(values) :], self.traversal.pieces, self._call.keywords
        streams = [pieces(i, it, rest) if type(it) is Input else repeat(it) for i, it in enumerate(arguments)]
        function = partial(_with_keywords, self.function, keywords) if keywords else self.function
        take = None if self._wanted.has_scalar_results else self._snapshots if self._has_parts else snapshot
        if self._wanted.returns_writes and self._call.private:
            function = partial(_losing_no_write, function, self._call.private)
        if self.watched:
            function = partial(self._seeing_writes, function)
        try:
            for row in zip(*streams):
                values.append(take(function(*row)) if take else function(*row))
                if stops and stops(len(values) - 1):
                    return
        except Exception as error:
            self._blame(error, positions[len(values)])
            raise
        finally:
            if self.traversal.transfers:
                self.traversal.transfers.take_back()

    def _blame(self, error: Exception, position: int) -> None:
        error.add_note(self._call.note(position, users_line(error)))
        if isinstance(error, StopIteration):
            raise _Stopped(error) from None

    def _seeing_writes(self, function: Callable[..., Any], *arguments: Any) -> Any:
        before = [arguments[i].tobytes() for i in self.watched]
        value = function(*arguments)
        self.has_written |= before != [arguments[i].tobytes() for i in self.watched]
        return value

    def _probe(self, position: int) -> Any:
        """What the function gives on NumPy's scalars."""
        arguments = [replace(it, kind="element") if type(it) is Input else it for it in self.arguments]
        self._extend(values := list[Any](), np.array([position]), arguments, None)
        return values[0]

    def _parts(self, value: Any) -> Sequence[Any]:
        wanted = self._wanted
        kinds = (tuple, dict) if wanted.keeps_names else tuple
        if not isinstance(value, kinds) or wanted.tuples != "results" or wanted.dtypes == (OBJECT,):
            return () if value is None and wanted.allows_none else (value,)
        own = (bundle_of(value) if wanted.keeps_names else None) or TUPLE
        if own == self.bundle:
            return parts_of(value)
        if not (joined := (self.bundle or own).joined(own)):
            raise ValueError(f"the function returned different keys: {(self.bundle or own).keys}, {own.keys}")
        self.bundle = joined
        return joined.ordered(parts_of(value), own)

    def _snapshots(self, value: Any) -> list[Any]:
        parts = self._parts(value)
        if self._call.listed is not None:
            self._call.listed.update(i for i, part in enumerate(parts) if isinstance(part, list | tuple))
        return list(map(snapshot, parts))

    def _results(self, values: list[Any]) -> list[Sequence[Any]]:
        if not self._has_parts:
            return [values]
        rows = None if self._wanted.has_scalar_results else values
        if rows is None and any(issubclass(kind, tuple | dict) for kind in set(map(type, values))):
            rows = list(map(self._parts, values))
        count, *others = {1} if rows is None else set(map(len, rows))
        if others:
            raise ValueError(_UNEQUAL_COUNTS)
        if count != (expected := self._wanted.count or count):
            raise ValueError(f"wrong number of outputs from pyfunc: expected {expected}, got {count}")
        return [values] if rows is None else [list(map(itemgetter(i), rows)) for i in range(count)]

    def _put(self, collector: Collector, positions: Array, values: Sequence[Any]) -> None:
        """If a value cannot be stored, the exception's note says which."""
        try:
            collector.add(positions, values)
        except (OverflowError, TypeError, ValueError) as error:
            if len(positions) == 1:
                error.add_note(self._call.note(positions[0], None))
                raise
        else:
            return
        for place in range(len(positions)):
            self._put(collector, positions[place : place + 1], values[place : place + 1])

    def join(self, batches: Iterable[Batch], columns: list[Column] | None = None) -> Results:
        """The results, and their bundle. `columns` have what a kernel gave for other fibers."""
        collectors = None if columns is None else list(map(self._collector, range(len(columns)), columns))
        for positions, results in batches:
            if collectors is None:
                collectors = [self._collector(i, self.traversal.column(i)) for i in range(len(results))]
            if len(results) != len(collectors):
                raise ValueError(_UNEQUAL_COUNTS)
            for collector, values in zip(collectors, results):
                self._put(collector, positions, values)
        arrays = [self.traversal.result(i, it.finish(), it.column) for i, it in enumerate(collectors or ())]
        return arrays, self.bundle if self._wanted.keeps_tuple_of(len(arrays)) else None

    def _collector(self, number: int, column: Column) -> Collector:
        wanted = self._wanted
        column.keeps_integers = bool(self._call.private) and any(
            it.array.dtype == OBJECT for it in self._call.inputs
        )
        if wanted.dtypes:
            return CastCollector(
                column, wanted.dtypes[number], has_core=bool(wanted.ranks and wanted.ranks[number])
            )
        if not wanted.has_numpy_types:
            return ScalarCollector(column) if wanted.ranks and not wanted.ranks[number] else Collector(column)

        has_narrow = any(source.array.dtype not in WEAK.values() for source in self._call.inputs)

        def probe(position: int) -> Any:
            return self._parts(self._probe(position))[number] if has_narrow and self._may_probe else None

        collector = ElementCollector(column, constants_of(self._call.roots), probe, has_narrow=has_narrow)
        if strong := [it for it in column.types if isinstance(it, np.dtype)]:
            collector.model = promoted(strong)
        for first in self._first:
            collector.learn(first[number] if isinstance(first, tuple) else first)
        return collector


def _losing_no_write(function: Callable[..., Any], private: Sequence[int], *arguments: Any) -> Any:
    before = [(it, it.tobytes()) for i in private if isinstance(it := arguments[i], np.ndarray)]
    value = function(*arguments)
    arrays = [part for part in parts_of(value) if isinstance(part, np.ndarray)]
    if any(it.tobytes() != old and not any(np.may_share_memory(it, a) for a in arrays) for it, old in before):
        raise lost_write()
    return value


def _with_keywords(function: Callable[..., Any], keywords: Sequence[str], *arguments: Any) -> Any:
    args, kwargs = args_and_kwargs(arguments, keywords)
    return function(*args, **kwargs)
