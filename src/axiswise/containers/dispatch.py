"""Takes the containers off a call's arguments, from the outermost in."""

from collections.abc import Callable
from functools import partial
from typing import Any

from axiswise.containers import chunked, datasets, labelled, naming
from axiswise.containers.lone_operands import on_lone_operand
from axiswise.graph.handle import is_chunked
from axiswise.interop.containers import is_dask, is_dataset
from axiswise.runtime.call import Call

Continuation = Callable[[Call], Any]  # Carries out a call that has lost a layer.


def in_containers(call: Call, then: Continuation) -> Any:
    results = _layer_by_layer(call, then)
    return naming.gathered(results) if type(results) is dict and call.out is None else results


def _layer_by_layer(call: Call, then: Continuation) -> Any:
    if (results := on_lone_operand(call, then)) is not NotImplemented:
        return results
    if any(map(is_dataset, call.arguments)) and datasets.positions_in(call):
        return datasets.over_variables(call, partial(_layer_by_layer, then=then))
    return labelled.without_labels(call, partial(_without_labels, then))


def _without_labels(then: Continuation, call: Call) -> Any:
    if any(is_dask(it) or is_chunked(it) or chunked.labels_dask(it) for it in (*call.arguments, *call.outs)):
        return chunked.in_blocks(call, then)
    return then(call)
