"""Carries out a call: finds the results' shapes, gives them memory, and guards what will be overwritten."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from math import gcd, prod
from typing import NamedTuple, TypeVar

import numpy as np

from axiswise.errors import Unsupported, UnsupportedError
from axiswise.frontend.builder import Misspeculation
from axiswise.frontend.bundles import Bundle
from axiswise.frontend.interface import Expectation
from axiswise.frontend.registry import Native
from axiswise.frontend.sites import Cause
from axiswise.interop.tensors.array_library import ArrayLibrary, note_write
from axiswise.interop.tensors.device_array import is_on_gpu
from axiswise.ir.nodes import Const
from axiswise.plan.overlap import overlap
from axiswise.runtime import outputs
from axiswise.runtime.binding import Binding
from axiswise.runtime.captured_state import reaches_its_inputs, reads_variables
from axiswise.runtime.columns import Column, FixedColumn, cannot_hold
from axiswise.runtime.description import fits, refuse_lost_writes, result_types, wrong_core
from axiswise.runtime.exits import ExitedFibers
from axiswise.runtime.explain import is_listening
from axiswise.runtime.finishing import admit, advising, exited_batches
from axiswise.runtime.in_python import Batch, Caller
from axiswise.runtime.kernel_call import Input, KernelCall, storable_dtype
from axiswise.runtime.operands import overrides_numpy
from axiswise.runtime.options import is_strict
from axiswise.runtime.prepared import Prepared, prepare, remember, variants_for
from axiswise.runtime.targets import Targets, find_targets
from axiswise.runtime.transfers import Transfers
from axiswise.runtime.traversal import Traversal
from axiswise.types import Array, Shape, is_supported, native

T = TypeVar("T")
_ALWAYS_REFUTED = frozenset({"broadcast"})  # By any call that overwrites its inputs.
ITSELF = Native(lambda t, element: element)


class RunResult(NamedTuple):
    """`bundle` says how the function returns its results together.

    `prepared` does the same again on arrays of the same layouts, if that takes no more than one plain run.
    """

    arrays: list[Array]
    bundle: Bundle | None
    prepared: Prepared | None = None
    notes: int = 0
    has_exits: bool = False


class FibersExited(Exception):
    """Of a run that was given no way to finish them."""


def run(call: KernelCall, traversal: Traversal | None = None) -> RunResult:
    """Raises `Unsupported` if nothing compiles. Python runs the fibers that exit, by the `traversal`."""
    attempt = partial(run_once, traversal=traversal or Traversal(call))
    if any(source.is_scattered for source in call.inputs):
        return speculating(partial(attempt, call.with_offsets()))._replace(prepared=None)
    return speculating(partial(attempt, call))


def speculating(attempt: Callable[[frozenset[str]], T]) -> T:
    """Calls `attempt` with the speculations that have been refuted so far, until no more are."""
    refuted: frozenset[str] = frozenset()
    while True:
        try:
            return attempt(refuted)
        except Misspeculation as miss:
            refuted |= {miss.speculation}


def run_once(call: KernelCall, refuted: frozenset[str], traversal: Traversal | None) -> RunResult:
    variants = [] if is_listening() else variants_for(call, refuted)
    inputs, roots = [source.array for source in call.inputs], call.roots
    for prepared in variants:
        if (results := prepared.run(inputs, call.outs, roots)) is not None:
            return RunResult(results, prepared.bundle, prepared if refuted <= _ALWAYS_REFUTED else None)
    binding = Binding(call, refuted)
    if is_copied := bool(binding.trace.writes and call.private):
        refuse_lost_writes(binding)
        binding = Binding(_with_private_copies(call, binding.trace.writes), refuted)
    result = _attempt(binding, traversal, refuted)
    if not (result.has_exits or is_copied) and (new := prepare(binding, result.arrays)):
        remember(variants, new)
        return result._replace(prepared=new) if refuted <= _ALWAYS_REFUTED else result
    return result


def _with_private_copies(call: KernelCall, written: Iterable[int]) -> KernelCall:
    """The call with a copy of each private input that is `written`, by its number among the inputs."""
    arguments = list(call.arguments)
    positions = [position for position, argument in enumerate(arguments) if type(argument) is Input]
    for position in {positions[number] for number in written}.intersection(call.private):
        source = arguments[position]
        arguments[position] = replace(source, array=source.array.copy("C" if source.rank > 1 else "K"))
    return replace(call, arguments=arguments, private=())


def copy(target: Array, source: Array) -> None:
    """As `np.copyto`, on whichever device `target` is."""
    if not is_on_gpu(target):
        np.copyto(target, source)
        note_write(target)
    elif target.size:
        if not (is_supported(target.dtype) and is_supported(source.dtype)):
            if target.dtype != source.dtype:
                raise UnsupportedError(f"on a GPU, {source.dtype} cannot be converted to {target.dtype}")
            word = f"u{gcd(target.itemsize, 8)}"
            target, source = target[..., None].view(word), source[..., None].view(word)
        element = Input(np.broadcast_to(source, target.shape), "element", False)
        run(KernelCall(ITSELF, [element], (), target.shape, 0, Expectation("results"), (target,)))


def transfers_for(library: ArrayLibrary | None) -> Transfers | None:
    return None if library is None or library.gpu is None else Transfers(library, copy)


def copy_of(source: Array, library: ArrayLibrary | None) -> Array:
    """In C order, on the library's device."""
    target = outputs.empty_in_order(source.shape, native(source.dtype), range(source.ndim, 0, -1), library)
    copy(target, source)
    return target


def copy_into(outs: Sequence[Array | None], results: Sequence[Array]) -> None:
    """Checks the `outs`, and fills them. Without any, a result may be whatever a function returned."""
    if not outs:
        return
    for out, result in zip(outs, results):
        if out is not None and overrides_numpy(result):
            raise cannot_hold(type(result))
    checked = outputs.check_outputs(outs, [(result.shape, result.dtype) for result in results])
    for out, result in zip(checked, results, strict=False):
        if out is not None:
            copy(out, result)


def _attempt(binding: Binding, traversal: Traversal | None, refuted: frozenset[str]) -> RunResult:
    call, trace = binding.call, binding.trace
    _check_writes(binding)
    cores = _find_cores(binding)
    try:
        targets = find_targets(binding, cores)
    except (TypeError, ValueError):
        if trace.writes or not any(form.bit for result in trace.results for form in result.forms):
            raise
        result = run_once(replace(call, outs=()), refuted, traversal)  # The `return`s taken may suit `out`.
        copy_into(call.outs, result.arrays)
        return result._replace(prepared=None)
    if traversal:
        traversal.transfers = transfers_for(binding.library)
    exited = binding.rehearse(cores) if _must_rehearse(binding, targets.overwritten, refuted) else None
    if exited and traversal and is_strict():
        admit(traversal, exited)
    if exited and exited.final is None and trace.writes and reaches_its_inputs(binding):
        raise Unsupported("writes into an array that exited fibers also reach by a name", "read from a copy")
    if not (exited and targets.overwritten):
        exited = binding.run(cores, targets.arrays, targets.overwritten, None)
        if not exited:
            return _without_exits(binding, traversal or Traversal(call), cores, targets)
        run_rest = None
    else:
        binding.keep_shared(lambda array: array if is_on_gpu(array) else array.copy())
        run_rest = partial(binding.run, cores, targets.arrays, targets.overwritten, exited)
    if traversal is None:
        raise FibersExited
    return _with_exits(binding, traversal, cores, targets, exited, run_rest)


def _must_rehearse(binding: Binding, overwritten: frozenset[int], refuted: frozenset[str]) -> bool:
    """Whether the exits must be known before anything is written.

    Once inputs are overwritten, the kernel cannot run again, and no fiber can be redone in Python.
    """
    if not (overwritten or (binding.call.outs and is_strict())):
        return False
    if overwritten and "broadcast" in binding.trace.speculations - refuted:  # It costs less than a rehearsal.
        raise Misspeculation("broadcast")
    causes = binding.causes
    if overwritten and causes & {Cause.SPECULATION, Cause.WARNING}:
        return True
    goes_on = any(not cause.is_final for cause in causes)
    return goes_on and bool(
        is_strict() or reads_variables(binding) or binding.call.shared_fibers() or reaches_its_inputs(binding)
    )


def _without_exits(binding: Binding, traversal: Traversal, cores: list[Shape], targets: Targets) -> RunResult:
    call, trace = binding.call, binding.trace
    notes = binding.completed.report.notes if binding.completed else 0
    if trace.is_as_stored(notes):
        results = [call.with_core_in_place(array, core) for array, core in zip(targets.arrays, cores)]
    else:
        columns = _columns(binding, traversal, cores, targets)
        results = [call.with_core_in_place(column.finish(), column.core) for column in columns]
    _deliver(targets.outs, results)
    return RunResult(results, trace.bundle, notes=notes)


def _with_exits(
    binding: Binding,
    traversal: Traversal,
    cores: list[Shape],
    targets: Targets,
    exited: ExitedFibers,
    run_rest: Callable[[], object] | None,
) -> RunResult:
    """If the kernel has yet to `run_rest`, Python goes first, since it may leave the kernel fewer fibers."""
    admit(traversal, exited)
    count, watched = int(np.count_nonzero(exited.marks)), traversal.watched(binding)
    with advising(watched), Caller(traversal, count) as caller:
        caller.bundle = watched.trace.bundle if count < len(exited.marks) else None
        may_redo = run_rest is not None or not targets.overwritten
        batches: Iterable[Batch] = exited_batches(watched, caller, exited, may_redo=may_redo)
        has_no_part = count == len(exited.marks) and not binding.call.expectation.joins_all
        if has_no_part or not binding.trace.returns:
            results, bundle = caller.join(batches)
            copy_into(traversal.call.outs, results)
            return RunResult(results, bundle, has_exits=True)
        if run_rest:
            batches = list(batches)
            run_rest()
        assert binding.completed
        columns = _columns(binding, traversal, cores, targets)
        results, bundle = caller.join(
            batches, traversal.kernels_columns(columns, binding.completed.report.notes)
        )
    _deliver(targets.outs, results)
    return RunResult(results, bundle, has_exits=True)


def _columns(binding: Binding, traversal: Traversal, cores: list[Shape], targets: Targets) -> list[Column]:
    """The kernel's results, ready to take Python's and to settle their types."""
    call, columns = binding.call, []
    assert binding.completed
    for result, core, out, array in zip(binding.trace.results, cores, targets.outs, targets.arrays):
        is_out = storable_dtype(out) is not None
        is_fixed = is_out or call.expectation.joins_all
        column = FixedColumn(call.shape, is_out=is_out) if is_fixed else Column(call.shape)
        column.start_with(array.reshape(call.shape + core), result.taken(binding.completed.report.notes))
        column.has_arrays |= bool(core and call.prescribed)
        column.transfers = traversal.transfers
        columns.append(column)
    return columns


def _deliver(outs: list[Array | None], results: list[Array]) -> None:
    for out, result in zip(outs, results):
        if out is not None and not np.may_share_memory(out, result):
            copy_into([out], [result])
        elif out is not None and not out.dtype.isnative:
            _swap_bytes(out)


def _swap_bytes(array: Array) -> None:
    if is_on_gpu(array):
        octets = array[..., None].view(np.uint8)
        copy(octets, octets[..., ::-1])
    else:
        array.byteswap(inplace=True)


def _check_writes(binding: Binding) -> None:
    for position, line in binding.trace.writes.items():
        source = binding.inputs[position]
        captured = [*binding.arrays[len(binding.inputs) :], *binding.zero_dimensional]
        if binding.call.is_shared(source) or any(overlap(source.array, it) for it in captured):
            construct = "a write into an array that fibers share or that overlaps"
            raise Unsupported(construct, "pass a copy of it", line)


def _find_cores(binding: Binding) -> list[Shape]:
    """Each result's own shape. One that depends on the data is that of the first fiber to give an array."""
    trace, types = binding.trace, result_types(binding)
    cores = [it.core if it.is_certain else None for it in types]
    while None in cores:
        exited = binding.rehearse(cores)
        if not (exited and exited.found and exited.final_cause is Cause.LENGTH):
            break
        number = int(trace.sites[exited.found.site].reason)
        if cores[number] is not None:  # Python will say that the lengths are unequal.
            break
        axes = trace.results[number].leading
        leading = [int(it.value) if isinstance(it, Const) else binding.values[it] for it in axes]
        if -1 in leading:
            binding.values[axes[leading.index(-1)]] = exited.found.length
            continue
        core = cores[number] = (*leading, exited.found.length // prod(leading))
        if binding.call.prescribed and not fits(core, lengths := binding.call.prescribed[number]):
            raise wrong_core(core, lengths)
    is_empty = 0 in binding.call.shape
    without_arrays = [
        it.core or (0,) * is_empty if is_empty or binding.call.expectation.joins_all else () for it in types
    ]
    return [default if core is None else core for core, default in zip(cores, without_arrays)]
