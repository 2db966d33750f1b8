"""Gets a call compiled and run: binds arrays to a kernel, makes the results, and raises its exceptions."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import gcd, inf, prod
from typing import Any, Literal

import numpy as np

from axiswise.api import explain, outputs
from axiswise.api.options import thread_count
from axiswise.api.outputs import Array, Shape
from axiswise.api.specializations import specialize
from axiswise.backends.cpu.executor import Failure, Report, Work
from axiswise.errors import Unsupported
from axiswise.frontend.builder import WrongGuess
from axiswise.frontend.dtypes import is_supported, native
from axiswise.frontend.results import Expectation, WrongLength
from axiswise.frontend.tracing import Request, Slot
from axiswise.interop.ndarrays import is_plain
from axiswise.ir import nodes as ir
from axiswise.ir.primitives import evaluate_in
from axiswise.plan.overlap import overlap, overlaps_itself
from axiswise.plan.space import Layout


@dataclass
class Input:
    """An array whose fibers, which lie along its last axis, or whose elements go to the function one by one."""

    array: Array
    kind: Literal["fiber", "element", "python"]
    may_be_written: bool = True

    @property
    def outer_shape(self) -> Shape:
        return self.array.shape[:-1] if self.kind == "fiber" else self.array.shape


@dataclass
class Call:
    """`shape` is that of the inputs broadcast together, less their fibers. A result's own axes go at `axis`.

    Any argument that is not an `Input` goes whole to every call. `lengths` are those that the results must have.
    """

    function: Any
    arguments: Sequence[Any]
    keywords: tuple[str, ...]
    shape: Shape
    axis: int
    expectation: Expectation
    outs: Sequence[Array | None] = ()
    lengths: Sequence[int | None] = ()

    @property
    def roots(self) -> list[Any]:
        return [self.function, *(argument for argument in self.arguments if not isinstance(argument, Input))]

    def request(self, doubts: frozenset[str]) -> Request:
        slots = tuple(
            self._slot(argument) if isinstance(argument, Input) else None for argument in self.arguments
        )
        stored_as = tuple(native(out.dtype) if _is_storable(out) else None for out in self.outs)  # type: ignore[union-attr]
        return Request(
            slots,
            self.keywords,
            replace(self.expectation, stored_as=stored_as) if stored_as else self.expectation,
            doubts,
        )

    def _slot(self, source: Input) -> Slot:
        if not is_plain(source.array):
            raise Unsupported(f"a call on the subclass {type(source.array).__name__}", "pass np.asarray() of it")
        if not is_supported(native(source.array.dtype)):
            raise Unsupported(f"a call on an array of dtype {source.array.dtype}")
        is_shared = source.outer_shape != self.shape and prod(source.outer_shape) == 1 < prod(self.shape)
        is_writable = source.kind == "fiber" and source.may_be_written and source.array.flags.writeable
        return Slot(source.kind, source.array.dtype, is_shared, is_writable)


def _is_storable(out: Array | None) -> bool:
    return out is not None and is_supported(native(out.dtype))


def run(call: Call) -> tuple[list[Array], bool]:
    """The results, and whether the function returns them as a tuple."""
    doubts: frozenset[str] = frozenset()
    while True:
        try:
            return _Binding(call, doubts).run()
        except WrongGuess as guess:
            if guess.doubt == "width" and call.expectation.dtypes_are_guessed:
                raise
            doubts |= {guess.doubt}


class _Binding:
    def __init__(self, call: Call, doubts: frozenset[str]) -> None:
        self.call, self.doubts = call, doubts
        self.specialization, objects = specialize(call.request(doubts), call.roots)
        self.trace = trace = self.specialization.trace
        self.inputs = [argument for argument in call.arguments if isinstance(argument, Input)]
        self.arrays = [source.array for source in self.inputs]
        self.layouts = [self.layout(source.array, is_fiber=source.kind == "fiber") for source in self.inputs]
        self.values: dict[ir.Value, Any] = {
            length: array.shape[-1]
            for length, array in zip(trace.lengths, self.arrays, strict=True)
            if length
        }
        for argument, source in trace.scalars.items():
            self.values[argument] = (float if argument.type.is_float else int)(objects[source])
        for symbolic, source in trace.captured:
            array = np.asarray(objects[source])
            unit = array.strides[0] if array.ndim == 1 else gcd(*array.strides) or 1
            self.values.update(zip(symbolic.shape, array.shape, strict=True))
            self.values.update(
                zip(symbolic.strides, (stride // unit for stride in array.strides), strict=True)
                if array.ndim > 1
                else ()
            )
            self.arrays.append(array)
            self.layouts.append(Layout((0,) * len(call.shape), array.size, unit, array.itemsize))
        self.longest = max((self.values[length] for length in trace.kernel.lengths), default=0)
        self.is_new = False

    def layout(self, array: Array, *, is_fiber: bool) -> Layout:
        rank = array.ndim - is_fiber
        strides = [
            stride if length > 1 else 0
            for length, stride in zip(array.shape[:rank], array.strides, strict=False)
        ]
        rows, row_stride = (array.shape[-1], array.strides[-1]) if is_fiber else (1, array.itemsize)
        return Layout((0,) * (len(self.call.shape) - rank) + tuple(strides), rows, row_stride, array.itemsize)

    def run(self) -> tuple[list[Array], bool]:
        call, trace = self.call, self.trace
        self.check_writes()
        cores = self.find_cores()
        shapes = [call.shape[: call.axis] + core + call.shape[call.axis :] for core in cores]
        if trace.returns:
            outputs.check_outputs(
                call.outs,
                [(shape, result.dtype) for shape, result in zip(shapes, trace.results, strict=True)],
            )
        overwritten = set(trace.writes)
        outs = [*call.outs, *[None] * len(cores)] if trace.returns else [None] * len(cores)
        targets = [
            self.target(position, outs[position], core, overwritten) for position, core in enumerate(cores)
        ]
        if overwritten and "broadcast" in trace.guesses - self.doubts:  # There will be no second chance.
            raise WrongGuess("broadcast")
        if overwritten and trace.guesses - self.doubts:
            self.dry_run(cores)
        if prod(call.shape):
            layouts = [
                self.layout(target, is_fiber=bool(core)) for target, core in zip(targets, cores, strict=True)
            ]
            report = self.execute(layouts, [target.ctypes.data for target in targets], frozenset(overwritten))
            self.publish(report)
            if report.failure:
                raise self.exception(report.failure)
        results = [self.placed(target, core) for target, core in zip(targets, cores, strict=True)]
        for out, result in zip(outs, results, strict=False):
            if out is not None and not np.may_share_memory(out, result):
                np.copyto(out, result)
            elif out is not None and not out.dtype.isnative:
                out.byteswap(inplace=True)
        return results, trace.returns_tuple

    def check_writes(self) -> None:
        for position, line in self.trace.writes.items():
            source, others = self.inputs[position], self.arrays[:position] + self.arrays[position + 1 :]
            is_broadcast = prod(source.outer_shape) < prod(self.call.shape)
            if (
                is_broadcast
                or overlaps_itself(source.array)
                or any(overlap(source.array, other) for other in others)
            ):
                refusal = Unsupported(
                    "a write into an array that fibers share or that overlaps another", "pass a copy of it"
                )
                refusal.location = line
                raise refusal

    def find_cores(self) -> list[Shape]:
        """Each result's own shape. One that depends on the data is that of the first fiber to give an array."""
        results, wanted = self.trace.results, self.call.lengths
        known = evaluate_in(
            self.trace.prologue, self.values, [length for r in results for length in r.shape or ()]
        )
        cores: list[Shape | None] = [
            None if r.length else tuple(known[n] for n in r.shape or ()) for r in results
        ]
        for position, length in enumerate(wanted if self.trace.returns else ()):
            if length is not None and cores[position] not in (None, (length,)):
                raise ValueError(
                    f"inconsistent size for core dimension: the function returns shape {cores[position]}, not ({length},)"
                )
            cores[position] = cores[position] if length is None else (length,)
        while None in cores and prod(self.call.shape):
            try:
                self.dry_run(cores)
                break
            except WrongLength as found:
                cores[found.result] = (found.returned,)
        for position, result in enumerate(results):
            if cores[position] is None:
                cores[position] = (
                    tuple(known[n] for n in result.shape)
                    if result.shape
                    else ()
                    if prod(self.call.shape)
                    else (0,)
                )
        self.set_lengths(cores)
        return [core or () for core in cores]

    def set_lengths(self, cores: Sequence[Shape | None]) -> None:
        for result, core in zip(self.trace.results, cores, strict=True):
            if result.length:
                self.values[result.length] = -1 if core is None else prod(core)

    def dry_run(self, cores: Sequence[Shape | None]) -> None:
        self.set_lengths(cores)
        sizes = [result.operand.element.size for result in self.trace.results]
        layouts = [
            Layout((0,) * len(self.call.shape), prod(core or ()), size, size)
            for core, size in zip(cores, sizes, strict=True)
        ]
        if prod(self.call.shape) and (failure := self.execute(layouts, [0] * len(cores), None).failure):
            raise self.exception(failure)

    def target(self, position: int, out: Array | None, core: Shape, overwritten: set[int]) -> Array:
        """Where the kernel puts a result, with its own axes flattened into the last."""
        call, dtype = self.call, self.trace.results[position].dtype
        if out is not None and _is_storable(out):
            dtype = native(out.dtype)
            view = np.moveaxis(out.view(dtype), call.axis, -1) if core else out.view(dtype)
            clashes = [i for i, array in enumerate(self.arrays) if overlap(view, array)]
            layout = self.layout(view, is_fiber=bool(core))
            # A result may lie exactly over an input, since each fiber is read before it is written.
            if all(
                self.layouts[i] == layout and self.arrays[i].ctypes.data == view.ctypes.data for i in clashes
            ):
                if not overwritten.intersection(clashes) and max(clashes, default=-1) < len(self.inputs):
                    overwritten.update([len(self.arrays) + position] if clashes else [])
                    return view
        model = max(
            self.layouts[: len(self.inputs)], key=lambda layout: (sum(map(bool, layout.strides)), layout.rows)
        )
        strides: list[float] = [stride or inf for stride in model.strides]
        if not all(model.strides[axis] or length == 1 for axis, length in enumerate(call.shape)):
            strides = [inf] * len(call.shape)
        if not core:
            return outputs.empty_in_order(call.shape, dtype, strides)
        return outputs.empty_in_order(
            (*call.shape, prod(core)), dtype, [*strides, model.row_stride if model.rows > 1 else 0]
        )

    def placed(self, target: Array, core: Shape) -> Array:
        if not core:
            return target
        rank, axis = len(self.call.shape), self.call.axis
        return target.reshape(self.call.shape + core).transpose(
            *range(axis), *range(rank, rank + len(core)), *range(axis, rank)
        )

    def execute(
        self, layouts: list[Layout], addresses: list[int], overwritten: frozenset[int] | None
    ) -> Report:
        """`overwritten` is None for a dry run."""
        work = Work(
            shape=self.call.shape,
            addresses=[array.ctypes.data for array in self.arrays] + addresses,
            layouts=(*self.layouts, *layouts),
            arguments=[self.values[argument] for argument in self.trace.kernel.arguments],
            longest=self.longest,
            threads=thread_count(),
            overwritten=overwritten or frozenset(),
            dry=overwritten is None,
        )
        report = self.specialization.executor.run(work)
        self.is_new |= report.is_new
        return report

    def exception(self, failure: Failure) -> BaseException:
        site = self.trace.sites[failure.site]
        formats = "".join("d" if type.is_float else "q" if type.kind == "i" else "Q" for type in site.payload)
        exception = site.exception(*struct.unpack_from(formats, failure.payload))
        if isinstance(exception, WrongLength) and exception.expected >= 0:
            exception = ValueError(
                f"results of unequal length: the function returned {exception.returned} values here and {exception.expected} elsewhere"
            )
        unit = "element" if any(source.kind == "python" for source in self.inputs) else "fiber"
        exception.add_note(
            f"axiswise: in {unit} {failure.index}" + (", at {}:{}".format(*site.line) if site.line else "")
        )
        return exception

    def publish(self, report: Report) -> None:
        if not explain.LISTENERS.get():
            return
        notes = [f"{prod(self.call.shape)} calls over shape {self.call.shape}"]
        names = [f"input {i}" for i in range(len(self.arrays))] + [
            f"result {i}" for i in range(len(self.trace.results))
        ]
        notes += [f"through tiles: {', '.join(names[i] for i in report.staged)}"] if report.staged else []
        notes += [f"slow: {file}:{line}: {why}" for (file, line), why in report.slow_lines.items()]
        name, cache = explain.name_of(self.call.function), "miss" if self.is_new else "memory"
        explain.publish(
            explain.Record(name, "cpu", report.lanes, report.threads, cache, notes, report.program.assembly)
        )
