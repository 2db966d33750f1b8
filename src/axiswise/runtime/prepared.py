"""Runs a call as an earlier one with the same layouts ran, with no checking or planning.

Only the plain case is prepared: a single run. If anything is amiss, even halfway through the kernel, the call
starts again the long way, which alone knows about exits, overlap and speculation. So a run that overwrites
its inputs is prepared only if no fiber can exit, and repeated only on arrays that overlap in the same way.
"""

import ctypes
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from operator import attrgetter
from types import FunctionType
from typing import Any

from axiswise.frontend.captures import form_of, resolve
from axiswise.frontend.interface import Trace
from axiswise.interop.ndarrays import as_array, as_number
from axiswise.interop.tensors.array_library import foreign_tensor_of, note_write
from axiswise.ir import nodes as ir
from axiswise.runtime import outputs
from axiswise.runtime.binding import Binding, Completed
from axiswise.runtime.devices import cuda_device, uses_cuda
from axiswise.runtime.kernel_call import Input, KernelCall
from axiswise.runtime.options import settings, thread_count
from axiswise.types import Array

_MOST_SIGNATURES = 512
_MOST_VARIANTS = 4  # Of one signature, by what else the function captures.
_word_at = ctypes.c_ssize_t.from_address
_HEADER = object.__basicsize__


class Prepared:
    """One run, ready to be repeated on other arrays. It keeps none of those that it was prepared with."""

    def __init__(self, binding: Binding, completed: Completed, results: Sequence[Array]) -> None:
        trace, (work, report), outs = binding.trace, completed, binding.call.outs or [None] * len(results)
        self.bundle, self._sources = trace.bundle, trace.sources
        self._arguments = list(work.arguments)
        self._scalars = [
            (place, trace.scalars[argument], float if argument.type.is_float else int)
            for place, argument in enumerate(trace.kernel.arguments)
            if argument in trace.scalars
        ]
        fixed = _sizing_arguments(trace) + [
            it for it, _, kind in self._scalars if work.overwritten and kind is int
        ]
        self._sizing = [(place, repr(self._arguments[place])) for place in fixed]
        captured = binding.arrays[len(binding.inputs) :]
        self._captured = [(source, signature_of(it)) for (_, source), it in zip(trace.captured, captured)]
        self._allocators = [
            outputs.allocator_like(it, binding.library) if out is None else None
            for it, out in zip(results, outs)
        ]
        self._extents = [_extent(array) for array in (*binding.arrays, *results)]
        given = [len(binding.arrays) + number for number, out in enumerate(outs) if out is not None]
        self._written = [*trace.writes, *given]
        self._overlaps = self._overlaps_at(work.addresses)
        self._threads = work.threads if report.threads > 1 else None
        self._again, self._work, self._library = report.again, work, binding.library
        self._specialization = binding.specialization
        self._address_of = _address_on_host if binding.library.gpu is None else attrgetter("ctypes.data")
        self._notes, self._has_failed = report.notes, False

    def run(
        self, inputs: Sequence[Array], outs: Sequence[Any], roots: Sequence[object]
    ) -> list[Array] | None:
        """Of each of `inputs` only the address counts, so it may be any view that starts where that does."""
        objects = None if self._has_failed else resolve(self._sources, roots)
        if objects is None or (self._threads and self._threads != thread_count()):
            return None
        arguments = self._arguments.copy()
        for place, source, kind in self._scalars:
            number = objects[source]
            arguments[place] = number if type(number) is kind else kind(as_number(number))
        for place, number in self._sizing:
            if repr(arguments[place]) != number:
                return None
        arrays = list(inputs)
        for source, signature in self._captured:
            arrays.append(as_array(objects[source], "argument"))
            if signature_of(arrays[-1]) != signature:
                return None
        count = len(arrays)
        for allocate in self._allocators:
            arrays.append(allocate() if allocate else outs[len(arrays) - count])
        addresses = list(map(self._address_of, arrays))
        if self._written and self._overlaps_at(addresses) != self._overlaps:
            return None
        for position in self._written:
            note_write(arrays[position])
        again = self._again or partial(self._on_device, arrays)
        notes = again(addresses, arguments)
        if notes == self._notes or (notes is not None and self._specialization.trace.is_as_stored(notes)):
            return arrays[count:]
        if self._work.overwritten:
            raise MemoryError("a fiber needs more memory for its temporary arrays than this machine has")
        self._has_failed = True  # Or data that often exits would be gone through twice every time.
        return None

    def _overlaps_at(self, addresses: Sequence[int]) -> list[tuple[int, int, int]]:
        """Each written array that comes near another, with that one and the distance between them."""
        spans = [(address + low, address + high) for address, (low, high) in zip(addresses, self._extents)]
        return [
            (written, other, addresses[other] - addresses[written])
            for written in self._written
            for other, (low, high) in enumerate(spans)
            if low < spans[written][1] and spans[written][0] < high and other != written
        ]

    def _on_device(self, arrays: list[Array], addresses: list[int], arguments: list[Any]) -> int | None:
        work = replace(self._work, addresses=addresses, arguments=arguments)
        with cuda_device(self._library, arrays) as device:
            report = self._specialization.cuda_executor.run(work, device)
        return None if report.exits else report.notes


def _address_on_host(array: Array) -> int:
    """It is the first field of an ndarray. `.ctypes.data` takes five times as long."""
    return _word_at(id(array) + _HEADER).value


def prepare(binding: Binding, results: Sequence[Array]) -> Prepared | None:
    """A way to repeat a call that has just succeeded, if it was a plain one."""
    call, trace, completed = binding.call, binding.trace, binding.completed
    if completed is None or binding.was_rehearsed or binding.counted or not (results or trace.writes):
        return None
    if not (completed.report.again or uses_cuda(binding.library)):
        return None
    if completed.work.overwritten or binding.specialization.executor.writes_inputs:
        if not _is_sure_to_finish(binding, completed):
            return None
    elif call.outs and not all(cause.is_final for cause in binding.causes):  # It may have to be rehearsed.
        return None
    if not trace.is_as_stored(notes := completed.report.notes):
        return None
    if notes and not any(form.bit for it in trace.results for form in it.forms):  # They are for its caller.
        return None
    written = completed.work.addresses[len(binding.arrays) :]
    is_direct = all(
        out is None or (out.ctypes.data, out.shape, out.dtype) == (address, result.shape, result.dtype)
        for out, address, result in zip(call.outs, written, results)
    )
    is_in_place = all(source.array is array for source, array in zip(binding.inputs, binding.arrays))
    return Prepared(binding, completed, results) if is_direct and is_in_place else None


def _is_sure_to_finish(binding: Binding, completed: Completed) -> bool:
    """Whether a run that overwrites its inputs would end as this one has, whatever their values."""
    trace, executor = binding.trace, binding.specialization.executor
    has_forms = any(form.bit for result in trace.results for form in result.forms)
    is_plain = completed.work.overwritten and completed.report.again and not binding.zero_dimensional
    return bool(
        is_plain and not has_forms and executor.always_finishes(completed.work, completed.report.lanes)
    )


def sizing_values(trace: Trace) -> list[ir.Value]:
    """The lengths of each shape that a result may have, and the tests of whether it is feasible."""
    return [value for it in trace.results for shape, test in it.shapes.items() for value in (*shape, test)]


def _sizing_arguments(trace: Trace) -> list[int]:
    """The positions of the numbers on which the results' shapes depend."""
    wanted = set(sizing_values(trace))
    for op in reversed(trace.prologue):
        if isinstance(op, ir.Op) and op.result in wanted:
            wanted.update(op.args)
    return [place for place, it in enumerate(trace.kernel.arguments) if it in wanted and it in trace.scalars]


def _extent(array: Array) -> tuple[int, int]:
    """The bytes that it spans, from its address."""
    reaches = [stride * (length - 1) for stride, length in zip(array.strides, array.shape)]
    return sum(r for r in reaches if r < 0), sum(r for r in reaches if r > 0) + array.itemsize


def signature_of(array: Array) -> tuple[object, ...]:
    foreign = foreign_tensor_of(array)
    return type(array), array.dtype, array.shape, array.strides, array.flags.num, foreign and foreign.library


def name_for(function: object) -> Hashable:
    """Quicker to hash than code. It only narrows the search, since the assumptions are checked as well."""
    return id(function.__code__) if type(function) is FunctionType else form_of(function)


def variants_for(call: KernelCall, refuted: frozenset[str]) -> list[Prepared]:
    arguments = [
        type(a) is Input and (a.kind, a.may_be_written, signature_of(a.array)) for a in call.arguments
    ]
    return cell(
        *settings(),
        name_for(call.function),
        tuple(arguments),
        tuple([None if out is None else signature_of(out) for out in call.outs]),
        (call.keywords, call.shape, call.axis, call.expectation, call.prescribed, call.library, call.private),
        refuted,
    )


@lru_cache(maxsize=_MOST_SIGNATURES, typed=True)
def cell(*signature: Any) -> list[Any]:
    """What has been prepared for calls with this signature, the latest first."""
    return []


def remember(variants: list[Any], variant: object) -> None:
    variants[:] = [variant, *variants[: _MOST_VARIANTS - 1]]
