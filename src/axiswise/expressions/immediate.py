"""A public call on expressions that cannot be put off."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from axiswise.expressions.expr import Expr
from axiswise.frontend.bundles import bundle_of, packed, parts_of
from axiswise.graph.eager import call_on_arrays, map_nested
from axiswise.graph.nodes import leaf
from axiswise.graph.writing import writable
from axiswise.interop.ndarrays import as_array, is_tensor


def run_now(function: Callable[..., Any], arguments: Sequence[Any], out: Any) -> Any:
    """`function(*arguments, out=out)` on their arrays. Each result is an expression or the caller's own."""
    outs = out if isinstance(out, tuple) else (out,)
    for target in outs:
        if isinstance(target, Expr):
            writable(target)
    result = map_nested(_as_expression, call_on_arrays(Expr, function, tuple(arguments), {"out": out}))
    if out is None:
        return result
    given = [made if target is None else target for target, made in zip(outs, parts_of(result))]
    return packed(given, bundle_of(result))


def _as_expression(value: Any) -> Any:
    return Expr(leaf(as_array(value, "result"))) if type(value) is np.ndarray or is_tensor(value) else value
