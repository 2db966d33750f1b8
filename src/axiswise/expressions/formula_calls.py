"""The public calls that are expressions of their operands: `cross` and the comparisons."""

from collections.abc import Callable, Sequence
from types import NoneType
from typing import Any, NamedTuple

import numpy as np

from axiswise.containers.detection import is_duck
from axiswise.errors import Unsupported
from axiswise.expressions.expr import Expr
from axiswise.expressions.immediate import run_now
from axiswise.frontend.interface import args_and_kwargs
from axiswise.graph.eager import library_within
from axiswise.graph.evaluation import evaluate_for_shortcut
from axiswise.graph.handle import current_scope, read
from axiswise.graph.nodes import Node
from axiswise.graph.writing import deliver
from axiswise.interop.ndarrays import is_tensor
from axiswise.runtime import outputs
from axiswise.runtime.call import Call
from axiswise.runtime.description import stand_in
from axiswise.runtime.engine import copy_into
from axiswise.runtime.exporting import exported, library_among
from axiswise.runtime.fallback import fall_back
from axiswise.runtime.operands import Lazy, as_operand, has_expression
from axiswise.runtime.options import require_compiling
from axiswise.runtime.prepared import remember
from axiswise.runtime.python_views import for_python
from axiswise.runtime.shortcuts import shortcuts_for, take
from axiswise.types import WEAK_TYPES

# Only these may count by their value in a shortcut. Anything else could change in place.
_IMMUTABLE = (*WEAK_TYPES, str, type, NoneType, np.generic, np.dtype)


class Formula(NamedTuple):
    """What the `function` of such a call gives, once it has checked `(*operands, axis, **keywords)`.

    `on_nodes` builds the result's node, and `on_arrays` is the fallback. Both take the operands.
    """

    public: Callable[..., Any]
    on_nodes: Callable[..., Node]
    on_arrays: Callable[..., Any]
    has_warned: bool = False


def evaluate_formula(call: Call) -> Any:
    """The result stays lazy if an operand is, and there is no `out` to fill."""
    arrays, values = [], [call.function, call.axis, call.cores]
    for position, argument in enumerate(call.arguments):
        if isinstance(argument, _IMMUTABLE):
            values += position, type(argument), argument
        else:
            is_bare = type(argument) is np.ndarray or not is_tensor(argument) or is_duck(argument)
            arrays.append(argument if is_bare else as_operand(argument, call.name_of(position)))
    may_repeat = isinstance(call.axis, _IMMUTABLE) and not current_scope()
    shortcuts = shortcuts_for(values, arrays, call.out) if may_repeat else None
    if shortcuts and (taken := take(shortcuts, arrays, call.out)):
        return exported(taken[1][0], taken[0].library) if call.out is None else call.out
    if any(map(is_duck, (*call.arguments, call.out))):
        return _on_ducks(call)
    args, kwargs = args_and_kwargs(call.arguments, call.keywords)
    operands = [
        it if type(it) in WEAK_TYPES else as_operand(it, call.name_of(i)) for i, it in enumerate(args)
    ]
    formula: Formula = call.function(*operands, call.axis, **kwargs)
    try:
        require_compiling()
        node = formula.on_nodes(*map(read, operands))
        may_learn = shortcuts is not None and not formula.has_warned
        if may_learn and (result := _learning(shortcuts, node, arrays, call.out)) is not None:
            return exported(result, node.library) if call.out is None else call.out
        is_lazy = has_expression(*operands)
        return deliver(Expr, node, call.out) if is_lazy or call.out is not None else Expr(node).eval()
    except Unsupported as refusal:
        fall_back(formula.public, refusal, library_within(operands))
    return _in_numpy(formula, operands, call.out)


def _on_ducks(call: Call) -> Any:
    """Their own operations keep their masks or units."""
    args, kwargs = args_and_kwargs(call.arguments, call.keywords)
    operands = [np.asarray(it) if isinstance(it, (Lazy, list, tuple)) else it for it in args]
    formula: Formula = call.function(*operands, call.axis, **kwargs)
    duck = next(filter(is_duck, (*args, call.out)))
    fall_back(formula.public, Unsupported(f"a call on an array of the class {type(duck).__name__}"))
    result = formula.on_arrays(*operands)
    if call.out is None:
        return result
    if is_duck(result) and type(call.out) is not type(result):
        raise TypeError(f"`out` must be of the class {type(result).__name__}, as the result is")
    outputs.check_outputs([stand_in(call.out.shape, call.out.dtype)], [(result.shape, result.dtype)])
    call.out[...] = result
    return call.out


def _learning(shortcuts: Any, node: Node, arrays: Sequence[Any], out: Any) -> Any:
    """The values of `node`, if they can be computed in a way that later calls may repeat."""
    (checked,) = outputs.check_outputs(outputs.given_outputs(out), [(node.shape, node.dtype)]) or [None]
    result, shortcut = evaluate_for_shortcut(node, arrays, checked) or (None, None)
    if shortcut:
        remember(shortcuts, shortcut)
    return result


def _in_numpy(formula: Formula, operands: Sequence[Any], out: Any) -> Any:
    def compute(*arrays: Any, out: Any = None) -> Any:
        outs, result = outputs.given_outputs(out), formula.on_arrays(*map(for_python, arrays))
        copy_into(outs, [np.asarray(result)])
        return exported(result, library_among(*arrays)) if out is None else out

    if has_expression(*operands, out):
        return run_now(compute, operands, out)
    return compute(*operands, out=out)
