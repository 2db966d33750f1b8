"""Binds a call's arrays and numbers to a kernel, and runs it."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from math import prod
from typing import Any, NamedTuple

import numpy as np

from axiswise.backends.work import Exits, Report, Work
from axiswise.frontend.builder import Misspeculation
from axiswise.frontend.sites import Cause
from axiswise.frontend.values import Array as Symbolic
from axiswise.interop.ndarrays import as_array, as_number
from axiswise.interop.tensors.array_library import note_write
from axiswise.interop.tensors.device_array import is_on_gpu
from axiswise.ir import nodes as ir
from axiswise.plan.space import Layout, arrange
from axiswise.runtime import explain
from axiswise.runtime.blocks import copy_with_strides, unit_of
from axiswise.runtime.devices import cuda_device, library_for, placed, uses_cuda
from axiswise.runtime.exits import ExitedFibers
from axiswise.runtime.kernel_call import KernelCall
from axiswise.runtime.options import thread_count
from axiswise.runtime.specializations import specialize
from axiswise.types import Array, Shape

Cores = Sequence[Shape | None]  # Each result's own shape, or None while that is unknown.


class Completed(NamedTuple):
    work: Work
    report: Report


class Binding:
    """`arrays` are the inputs and then the captured arrays. `values` are the kernel's arguments."""

    def __init__(self, call: KernelCall, refuted: frozenset[str]) -> None:
        specialization, objects = specialize(call.request(refuted), call.roots)
        self.objects = objects  # At the end of each of the trace's sources.
        self.call, self.trace, self.specialization = call, specialization.trace, specialization
        self.inputs = call.inputs
        given = [source.array for source in self.inputs]
        self.captured = [(as_array(objects[source], "argument"), source) for _, source in self.trace.captured]
        self.library = library_for(call.library, (*given, *(it for it, _ in self.captured)), call.outs)
        self.arrays = [placed(array, self.library) for array in given]
        self.layouts = [call.layout(array, source.rank) for array, source in zip(self.arrays, self.inputs)]
        self.counted: dict[int, int] = {}  # The address that each such input is said to have.
        for position, it in enumerate(self.inputs):
            if it.numbers is not None:
                self._count(position, it.array, it.numbers)
        self.values: dict[ir.Value, Any] = {}
        for slot, given_as, layout in zip(self.trace.slots, self.inputs, self.layouts):
            if given_as.rank:
                self.values.update(zip((slot.size, *slot.shape), (layout.rows, *given_as.core_shape)))
            if slot.strides:
                steps = given_as.array.strides[-given_as.rank :]
                self.values.update(zip(slot.strides, (step // layout.row_stride for step in steps)))
        for argument, source in self.trace.scalars.items():
            self.values[argument] = (float if argument.type.is_float else int)(as_number(objects[source]))
        self.values.update(dict.fromkeys(self.trace.warnings.values(), 1))
        self._bind_captured(lambda array: array)
        self.zero_dimensional = [
            objects[i] for i in self.trace.scalars.values() if type(objects[i]) is np.ndarray
        ]
        self._origin = "memory"
        self.was_rehearsed = False
        self._warned: dict[int, int] = {}  # The mark of each fiber that is the first to reach a warning.
        self.completed: Completed | None = None  # The last run.

    def _count(self, position: int, like: Array, numbers: range) -> None:
        if uses_cuda(self.library):
            line = np.arange(numbers.start, numbers.stop, numbers.step, dtype=like.dtype)
            self.arrays[position] = placed(line.reshape(like.shape), self.library)
        else:
            self.counted[position] = numbers.start * like.itemsize
        strides = [0] * len(self.call.shape)
        strides[-like.ndim] = like.itemsize * (numbers.step if position in self.counted else 1)
        self.layouts[position] = self.layouts[position]._replace(strides=tuple(strides))

    def keep_shared(self, copy: Callable[[Array], Array]) -> None:
        """Gives the kernel a `copy` of each array that Python could change for other fibers."""
        self._bind_captured(copy)
        shared = [self.call.arguments[position] for position in self.call.shared_fibers()]
        for slot, source in enumerate(self.inputs):
            if any(source is it for it in shared) and source.kind == "block":
                self.arrays[slot] = (
                    source.array if is_on_gpu(source.array) else copy_with_strides(source.array)
                )
            elif any(source is it for it in shared):
                self.arrays[slot] = placed(copy(source.array), self.library)
                self.layouts[slot] = self.call.layout(self.arrays[slot], 1)

    def _bind_captured(self, prepare: Callable[[Array], Array]) -> None:
        """Gives the kernel `prepare(array)` for each array that the function captures."""
        del self.arrays[len(self.inputs) :], self.layouts[len(self.inputs) :]
        for (symbolic, _), (array, _) in zip(self.trace.captured, self.captured):
            self._capture(symbolic, placed(prepare(array), self.library))

    @property
    def causes(self) -> set[Cause]:
        """Of the exits that a fiber might take."""
        longest = max([self.values[length] for length in self.trace.kernel.lengths], default=0)
        sites = self.specialization.executor.sites(longest) if self.trace.sites else ()
        return {self.trace.sites[site].cause for site in sites}

    def _capture(self, symbolic: Symbolic, array: Array) -> None:
        self.arrays.append(array)
        if len(symbolic.shape) < array.ndim:  # Each fiber has a part of its own.
            self.values.update(zip(symbolic.shape, array.shape[1:]))
            self.layouts.append(self.call.layout(array, len(symbolic.shape)))
            return
        self.values.update(zip(symbolic.shape, array.shape))
        if array.ndim > 1:
            self.values.update(zip(symbolic.strides, (stride // unit_of(array) for stride in array.strides)))
        self.layouts.append(self.call.whole_layout(array))

    def run(
        self, cores: Cores, targets: list[Array], overwritten: frozenset[int], left_out: ExitedFibers | None
    ) -> ExitedFibers | None:
        layouts = [self.call.layout(target, bool(core)) for target, core in zip(targets, cores)]
        work = self._work(cores, layouts, [target.ctypes.data for target in targets])
        work.overwritten, work.marks = overwritten, left_out.marks if left_out else None
        for array in (*targets, *(self.arrays[position] for position in self.trace.writes)):
            note_write(array)
        return self._execute(work, targets)

    def rehearse(self, cores: Cores) -> ExitedFibers | None:
        """Runs without writing anything, to find the fibers that exit."""
        nowhere = (0,) * len(self.call.shape)
        sizes = [result.operand.element.size for result in self.trace.results]
        layouts = [Layout(nowhere, prod(core or ()), size, size) for core, size in zip(cores, sizes)]
        work = self._work(cores, layouts, [0] * len(cores))
        work.dry = self.was_rehearsed = True
        return self._execute(work, [])

    def _work(self, cores: Cores, layouts: list[Layout], addresses: list[int]) -> Work:
        kernel = self.trace.kernel
        for result, core in zip(self.trace.results, cores):
            if result.length:
                self.values[result.length] = -1 if core is None else prod(core)
                for length, known in zip_longest(result.leading, (core or ())[: len(result.leading)]):
                    self.values[length] = self.values.get(length, -1) if known is None else known
        return Work(
            shape=self.call.shape,
            addresses=[self.counted.get(i, it.ctypes.data) for i, it in enumerate(self.arrays)] + addresses,
            layouts=(*self.layouts, *layouts),
            arguments=[self.values[argument] for argument in kernel.arguments],
            longest=max([self.values[length] for length in kernel.lengths], default=0),
            threads=thread_count(),
            counted=frozenset(self.counted),
        )

    def _execute(self, work: Work, targets: list[Array]) -> ExitedFibers | None:
        """It starts again when it finds the first fiber to reach a warning, and no other exits there."""
        if 0 in work.shape:
            return None
        while True:
            report = self._launch(work, targets)
            exited = self._exited(report)
            if not exited or exited.final is None or exited.final_cause is not Cause.WARNING:
                break
            mark = self._warned[exited.final] = int(exited.marks[exited.final])
            self.values[self.trace.warnings[mark - 1]] = 0
            work.arguments = [self.values[argument] for argument in self.trace.kernel.arguments]
        self.completed = Completed(work, report)
        if explain.is_listening() and not work.dry:
            explain.publish(record := self._record(report, exited))
            if exited:
                exited.record = record
        if exited and exited.final is not None and exited.final_cause is Cause.SPECULATION:
            raise Misspeculation(exited.site_at(exited.final).reason)
        return exited

    def _launch(self, work: Work, targets: list[Array]) -> Report:
        if uses_cuda(self.library):
            with cuda_device(self.library, [*self.arrays, *targets]) as device:
                report = self.specialization.cuda_executor.run(work, device)
        else:
            report = self.specialization.executor.run(work)
        if report.origin != "memory":  # A rehearsal has no record, and may be the run that compiles.
            self._origin = report.origin
        return report

    def _exited(self, report: Report) -> ExitedFibers | None:
        exits, shape = report.exits, self.call.shape
        if exits is None and self._warned:
            exits = Exits(arrange(shape, (), c_order=True), np.zeros(prod(shape), np.uint8))
        if exits is None:
            return None
        exited = ExitedFibers(exits, self.trace.sites)
        for position, mark in self._warned.items():
            exited.marks[position] = exited.marks[position] or mark
        return exited if exited.marks.any() else None

    def _record(self, report: Report, exited: ExitedFibers | None) -> explain.Record:
        names = [f"input {i}" for i in range(len(self.arrays))]
        names += [f"result {i}" for i in range(len(self.trace.results))]
        count = prod(self.call.shape)
        notes = [
            f"{count} call{'s' * (count != 1)} over shape {self.call.shape}",
            *filter(None, [report.method]),
        ]
        if report.staged:
            notes.append(
                f"rearranged through tiles in the cache: {', '.join(names[i] for i in report.staged)}"
            )
        notes += [f"slow: {file}:{line}: {why}" for (file, line), why in report.slow_lines().items()]
        tally = exited.tally() if exited else {}
        for site, (exits, first) in tally.items():
            notes.append(f"exits: {exits}, from {self.call.name_of(first)}: {site}")
        name, how = explain.name_of(self.call.function), (report.target, report.lanes, report.threads)
        exits = sum(count for count, _ in tally.values())
        return explain.Record(name, *how, self._origin, notes, report.program.assembly, exits)
