"""The front end's entry: from a function and the kinds of its arguments to a kernel."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from operator import getitem
from typing import Any, cast

from axiswise.errors import TooLarge, Unsupported
from axiswise.frontend import arrays, budget, bytecode, masked, numbers, packing, refusals
from axiswise.frontend.builder import Misspeculation
from axiswise.frontend.calls import RUNS_LATER, Inliner
from axiswise.frontend.captures import is_traced
from axiswise.frontend.doubles import ONE_TRACE
from axiswise.frontend.dtypes import storage_type
from axiswise.frontend.float_errors import ENTERED
from axiswise.frontend.interface import MappedArgument, Slot, Trace, TraceRequest, args_and_kwargs
from axiswise.frontend.interpreter import Interpreter
from axiswise.frontend.lifting import SHARED
from axiswise.frontend.lists import PACK, UNROLL
from axiswise.frontend.results import Models, Results, holds_array
from axiswise.frontend.sites import LIBRARIES, Cause, package_of
from axiswise.frontend.tracer import Edge, Label
from axiswise.frontend.values import FLOAT, Array, Closure, Frozen, Tuple, Value
from axiswise.ir import nodes as ir
from axiswise.ir.types import BOOL, I64, PTR
from axiswise.ir.verifier import verify
from axiswise.types import native


def trace(request: TraceRequest, roots: Sequence[object]) -> tuple[Trace, list[Any]]:
    """`roots` are the function and what goes whole to every call. Also gives each source's object."""
    if not request.expectation.has_numpy_types:
        return _trace(request, roots)
    if is_traced(roots[0]) and all(it.dtype == FLOAT for it in request.arguments if it):
        with suppress(Misspeculation):
            return _trace(request, roots, stands_for_numpys=True)
    return _trace_with_numpy_types(request, roots)


def _trace_with_numpy_types(request: TraceRequest, roots: Sequence[object]) -> tuple[Trace, list[Any]]:
    """Traces the function on NumPy's scalars for its dtypes, and then on Python's for its values."""
    on_numpy = tuple(it and replace(it, kind="element") for it in request.arguments)
    typed, typed_objects = _trace(replace(request, arguments=on_numpy), roots)
    if not typed.returns:  # It fails on NumPy's scalars, as NumPy's first call would.
        return typed, typed_objects
    traced, objects = _trace(request, roots, [result.forms for result in typed.results])
    first = len(traced.sources)
    traced.sources += [replace(it, parent=it.parent + first * (it.parent >= 0)) for it in typed.sources]
    traced.module_reads |= typed.module_reads
    return traced, objects + typed_objects


def _trace(
    request: TraceRequest, roots: Sequence[object], models: Models = (), *, stands_for_numpys: bool = False
) -> tuple[Trace, list[Any]]:
    t = Inliner(roots, request.refuted)
    t.trapped, t.stands_for_numpys = request.trapped, stands_for_numpys
    results = Results(t, request.expectation, models)
    declared, symbols = list[Slot](), dict[str, ir.Value]()
    try:
        slots = [_declare(t, slot, declared, symbols) for slot in request.arguments if slot]
        label = t.gather(lambda end: _call(t, request, slots, results, end))
        if not label.edges:
            refusals.refuse_function(t)
        results.store(label)
        hiding = refusals.hiding_a_result(t) if request.expectation.joins_all else None
        if hiding and not any(form.is_computed for result in results.results for form in result.forms):
            raise hiding  # Only its guards compile, which say nothing of a lazy result's dtype.
        t.operands.sort(key=lambda operand: operand.is_result)
        kernel = ir.Kernel(t.operands, t.arguments, frozenset(t.lengths), t.prologue + t.finish(t.out))
        kernel.has_matrices = t.has_matrices
        if t.has_budget:
            budget.check_kernel(kernel)
        packing.require_unchanged(t, kernel)
        verify(kernel)
    except Misspeculation as miss:
        if miss.speculation == ONE_TRACE:
            raise
        wiser = replace(request, refuted=request.refuted | {miss.speculation})
        return _trace(wiser, roots, models, stands_for_numpys=stands_for_numpys)
    except Unsupported as refusal:
        if isinstance(refusal, TooLarge) and request.refuted & {UNROLL, PACK} == {UNROLL}:
            rolled = replace(request, refuted=request.refuted | {PACK})
            return _trace(rolled, roots, models, stands_for_numpys=stands_for_numpys)
        refusal.location, refusal.sources = refusal.location or t.line, t.captures.sources
        raise refusal.with_traceback(None) from None
    except (AssertionError, AttributeError, LookupError, RecursionError) as fault:
        blame = f"this, for a fault in axiswise ({fault!r})"
        construct = "code nested this deeply" if isinstance(fault, RecursionError) else blame
        raise Unsupported(construct, location=t.line) from fault
    traced = Trace(
        kernel=kernel,
        prologue=t.prologue,
        sites=t.sites,
        warnings=t.warnings,
        sources=t.captures.sources,
        watched=t.captures.watched(),
        module_reads=t.captures.module_reads,
        slots=declared,
        scalars=t.captures.scalars,
        captured=t.captures.arrays,
        writes={t.operands.index(operand): line for operand, line in t.writes.items()},
        returned=frozenset(i for i, slot in enumerate(slots) if all(_gives(it, slot) for it in label.edges)),
        results=results.results,
        listed=frozenset(results.listed),
        returns=bool(label.edges),
        hides_results=bool(hiding),
        hides_effects=refusals.hides_effects(t),
        bundle=results.bundle if request.expectation.keeps_tuple_of(len(results.results)) else None,
        speculations=frozenset(t.speculations),
    )
    return traced, t.captures.objects


def _gives(edge: Edge, slot: Array) -> bool:
    return any(isinstance(it, Array) and it.operand is slot.operand for it in cast(Tuple, edge.value).items)


def _declare(t: Inliner, slot: MappedArgument, declared: list[Slot], symbols: dict[str, ir.Value]) -> Array:
    dtype = native(slot.dtype)
    operand = ir.Operand(ir.Var(PTR), storage_type(dtype), slot.shared)
    t.operands.append(operand)
    shape: arrays.Shape = ()
    size = t.argument(I64, is_length=True) if slot.kind in ("fiber", "block") else ir.ONE
    for axis in slot.core:
        if isinstance(axis, str) and axis not in symbols:
            symbols[axis] = t.argument(I64, is_length=True)
        shape += (symbols[axis] if isinstance(axis, str) else ir.Const(I64, axis),)
    if slot.kind == "block" and not slot.order:
        strides: arrays.Shape = tuple(t.argument(I64) for _ in shape)
        declared.append(Slot(size, shape, strides))
    else:
        shape, order = (shape or (size,)) * (slot.kind in ("fiber", "block")), slot.order or (0,)
        dense = arrays.dense_strides(t, tuple(shape[axis] for axis in order[: len(shape)]))
        strides = tuple(dense[order.index(axis)] for axis in range(len(shape)))
        declared.append(Slot(size, shape))
    read_only = arrays.READ_ONLY if not slot.writable else SHARED if slot.shared else ""
    return Array(dtype, operand.pointer, ir.ZERO, shape, strides, operand, not slot.dtype.isnative, read_only)


def _call(t: Inliner, request: TraceRequest, slots: list[Array], results: Results, end: Label) -> None:
    function = t.captures.follow(-1, getitem, 0)
    if isinstance(function, Closure) and package_of(function.code.co_filename) not in LIBRARIES:
        t.line = (function.code.co_filename, function.code.co_firstlineno)
    arrays_left, whole = iter(slots), iter(range(1, len(request.arguments) + 1))
    args: list[Value] = []
    offset: ir.Value = ir.ZERO
    t.has_masks = any(slot and slot.mask and slot.kind in ("fiber", "block") for slot in request.arguments)
    for slot in request.arguments:
        if slot is None:
            args.append(t.captures.follow(-1, getitem, next(whole)))
        elif slot.kind in ("fiber", "block"):
            args.append(replace(next(arrays_left), offset=offset, mask=slot.mask or "plain" * t.has_masks))
            offset = ir.ZERO
        elif slot.kind == "offset":
            offset = arrays.load(t, next(arrays_left), ()).value
        elif slot.kind == "is masked":
            t.exit_if(arrays.load(t, next(arrays_left), ()).value, Cause.UNSUPPORTED, *masked.MASKED_VALUE)
        else:
            element = arrays.load(t, next(arrays_left), ())
            args.append(numbers.to_python(t, element) if slot.kind == "python" else element)

    def leave(value: Value) -> Value:
        if ENTERED in t.state:  # An `np.seterr` outlives the call, and one fiber in Python does it for all.
            if not isinstance(t.state[ENTERED], Tuple):
                raise Unsupported("an `np.seterr` that only some paths leave in force")
            t.warn()
        return results.leave(end, value)

    if enter := request.expectation.enter:
        leave(enter(t, function, *args_and_kwargs(args, request.keywords)))
        return
    if not (request.expectation.joins_all and isinstance(function, Closure)):
        call_and_leave(t, function, args, request.keywords, leave)
        return
    state, start = dict(t.state), len(t.out)
    t.gather(lambda _: call_and_leave(t, function, args, request.keywords, leave))
    with t.into([]) as hidden:
        t.state = state
        _trace_hidden_returns(t, function, leave)
    t.out[start:start] = hidden


def _trace_hidden_returns(t: Inliner, function: Closure, leave: Callable[[Value], object]) -> None:
    """A lazy result also joins the constants that are returned behind an exit, or by a handler."""
    if all(site.cause.is_final for site in t.sites):
        return
    traced = {it.line for it in t.begun if it.name == "return"}
    for it in bytecode.constant_returns(function.code):
        if it.line not in traced and it.argument != (("constant", None),):
            t.when(t.emit("never", BOOL), partial(Interpreter(t, function, leave).run_constant_return, it))


def call_and_leave(
    t: Inliner, function: Value, args: Sequence[Value], names: Sequence[str], leave: Callable[[Value], object]
) -> None:
    """The last few `args` have `names`. What the function returns goes to `leave`, which must jump."""
    args, keywords = args_and_kwargs(args, names)
    if not isinstance(function, Closure) or function.code.co_flags & RUNS_LATER or t.stand_in_for(function):
        leave(t.call(function, args, keywords))
        return

    # Arrays leave from their own `return`, since joining them would give each lane its own address.
    def body(joined: Label) -> None:
        def on_return(value: Value) -> object:
            return leave(value) if holds_array(value) else t.jump(joined, value)

        frame, variables = Interpreter(t, function, on_return), t.bind(function, args, keywords)
        for name, value in variables.items():  # A log that only exited fibers use is nothing to the others.
            if isinstance(value, Frozen) and not t.frames and name not in function.code.co_cellvars:
                frame.unread[name] = t.captures.take_back(value)
        frame.run(variables)

    leave(t.block(body))
