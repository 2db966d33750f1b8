"""Public calls on expressions. A user's function is put off if its trace gives its results' types."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from axiswise.errors import Unsupported
from axiswise.expressions.expr import Expr
from axiswise.expressions.formula_calls import evaluate_formula
from axiswise.expressions.immediate import run_now
from axiswise.frontend.bundles import packed
from axiswise.graph.elementwise import mapped
from axiswise.graph.handle import current_scope, read
from axiswise.graph.nodes import Apply, Leaf, Node, Reshape, View, as_node, asked_for, whole
from axiswise.graph.operations import CallOnElements, CallOnFibers
from axiswise.graph.writing import deliver
from axiswise.runtime.call import Call
from axiswise.runtime.captured_state import reads_variables
from axiswise.runtime.description import ResultType, describe
from axiswise.runtime.execution import on_arrays
from axiswise.runtime.freezing import frozen
from axiswise.runtime.kernel_call import Input, KernelCall
from axiswise.runtime.lining_up import line_up
from axiswise.runtime.operands import has_expression


def on_expressions(call: Call) -> Any:
    """What a public call returns if it is a formula, or has expressions among its arguments."""
    if call.is_formula:
        return evaluate_formula(call)
    with suppress(Unsupported):
        if not (call.groups or call.windows):
            return _deferred(line_up(call.promising()), call.out)

    def on_their_arrays(*arguments: Any, out: Any) -> Any:
        return on_arrays(call._replace(arguments=arguments, out=out))

    return run_now(on_their_arrays, call.arguments, call.out)


def _deferred(call: KernelCall, out: Any) -> Any:
    """Raises `Unsupported` for a call that has to run now."""
    inputs = [as_node(read(source.array)) for source in call.inputs]
    if has_expression(*call.arguments) or any(0 in node.shape for node in inputs):
        raise Unsupported("an empty expression, or one that goes whole to every call")
    if not isinstance(call.axis, int) or any(source.kind == "block" for source in call.inputs):
        raise Unsupported("a function of blocks")
    types, binding = describe(call)
    trace = binding.trace
    if trace.writes or not trace.results or not trace.returns:
        raise Unsupported("a function with effects")
    if trace.hides_results:
        raise Unsupported("a result whose type only Python can tell")
    if not all(it.is_certain and it.core is not None and 0 not in it.core for it in types):
        raise Unsupported("a result whose length depends on the data")
    if current_scope() and reads_variables(binding):
        raise Unsupported("a function that reads variables, which inside `fuse` are not worth copying")
    if current_scope() and (trace.hides_effects or any(it.is_widened for it in trace.results)):
        raise Unsupported("a function whose effects or dtype would differ from those outside `fuse`")
    if out is not None and (trace.bundle or isinstance(out, tuple)):
        raise Unsupported("several arrays in `out`")
    nodes = _results(call, types, inputs, may_repeat=not trace.hides_effects)
    if call.expectation.dtypes:
        nodes = list(map(asked_for, nodes))
    return packed(list(map(Expr, nodes)), trace.bundle) if trace.bundle else deliver(Expr, nodes[0], out)


def _is_view(node: Node) -> bool:
    return _is_view(node.operands[0]) if isinstance(node, View | Reshape) else isinstance(node, Leaf)


def _results(
    call: KernelCall, types: list[ResultType], inputs: list[Node], *, may_repeat: bool
) -> list[Node]:
    """A pure function of elements with one result fuses both ways. Any other takes in only its producers."""
    arguments, remaining = frozen((call.function, *call.arguments)), iter(inputs)
    operands = tuple(next(remaining) if isinstance(it, Input) else whole(it) for it in arguments)
    kinds = tuple(it.kind if isinstance(it, Input) else None for it in arguments)
    wanted = call.expectation
    assert isinstance(call.axis, int)
    if "python" in kinds and len(types) == 1 and may_repeat:
        on_elements = CallOnElements(
            tuple(map(bool, kinds)), call.keywords, types[0].dtype, bool(wanted.dtypes)
        )
        return [mapped(on_elements, on_elements.dtype, *operands)]
    if wanted.has_numpy_types:
        wanted = replace(wanted, has_numpy_types=False, dtypes=tuple(it.dtype for it in types))
    views = tuple(i for i, it in enumerate(operands) if kinds[i] == "fiber" and _is_view(it))
    layout = call.shape, call.axis, wanted, call.prescribed, len(types)
    operation = CallOnFibers(kinds, call.keywords, *layout, views)
    before, after = call.shape[: call.axis], call.shape[call.axis :]
    return [
        Apply(before + (core or ()) + after, dtype, operands, operation, position)
        for position, (dtype, core, _) in enumerate(types)
    ]
