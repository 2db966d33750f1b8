"""The one path from the description of a public call to its result.

It takes off containers, leaves expressions to their graph, and runs what remains on bare arrays. The first
two need the whole compiler, which a program that finds its kernels on disk should not wait for.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from axiswise.api.advice import advise
from axiswise.containers.detection import BARE_TYPES, any_container
from axiswise.runtime.call import Call
from axiswise.runtime.execution import on_arrays
from axiswise.runtime.operands import StandIn, has_expression
from axiswise.system import LOCK


def carry_out(call: Call) -> Any:
    if type(call.out) in BARE_TYPES and BARE_TYPES.issuperset(map(type, call.arguments)):
        return on_arrays(call) if call.convention.expectation else _on_expressions()(call)
    if any(isinstance(it, StandIn) for it in (*call.arguments, *call.outs)):
        from axiswise.expressions.fused import on_proxies  # `fuse` has imported it.

        return on_proxies(call, carry_out)
    try:
        if any_container(*call.arguments, call.out):
            return _in_containers()(call, _without_containers)
        return _without_containers(call)
    except (AttributeError, IndexError, TypeError) as error:
        advise(error, call)
        raise


def _without_containers(call: Call) -> Any:
    if call.is_formula or has_expression(*call.arguments, call.out):
        return _on_expressions()(call)
    return on_arrays(call)


@cache
def _in_containers() -> Callable[[Call, Callable[[Call], Any]], Any]:
    with LOCK:
        from axiswise.containers.dispatch import in_containers
    return in_containers


@cache
def _on_expressions() -> Callable[[Call], Any]:
    with LOCK:
        from axiswise.expressions.calls import on_expressions
    return on_expressions
