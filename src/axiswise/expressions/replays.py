"""Runs a fused function's kernels again without the function, if it is pure and has looked at no values."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from axiswise.expressions.expr import Expr
from axiswise.expressions.purity import IMMUTABLE, Reference, references_of
from axiswise.graph.evaluation import Recording, can_record
from axiswise.graph.handle import Scope, is_scalar, node_of, owner_of
from axiswise.graph.nodes import Leaf
from axiswise.runtime.prepared import name_for, remember
from axiswise.runtime.shortcuts import shortcuts_for
from axiswise.types import Array


class Replay(NamedTuple):
    function: object
    references: list[Reference]
    recording: Recording
    scalars: list[bool]  # Which results are NumPy's scalars.
    is_tuple: bool


def replays_for(function: object, values: Sequence[Any], keywords: tuple[str, ...]) -> list[Any] | None:
    """Those of calls with equal numbers, and arrays of the same layouts. None if there can be none."""
    arrays: list[Array] = []
    signature: list[Any] = [Replay, name_for(function), keywords]
    positions: dict[int, int] = {}
    for position, value in enumerate(values):
        if type(value) is np.ndarray:
            arrays.append(value)
            signature.append(positions.setdefault(id(value), position))
        elif type(value) in IMMUTABLE and not (type(value) is int and value.bit_length() > 64):
            signature.append((value.dtype, value.tobytes()) if isinstance(value, np.generic) else repr(value))
        else:
            return None
    return shortcuts_for(signature, arrays, None)


def replayed(replays: list[Replay | None], function: object, values: Sequence[Any]) -> Any:
    """What the function would return, or None."""
    for recorded, references, recording, scalars, is_tuple in filter(None, replays):
        if recorded is function and all(step(it, key) is same for step, it, key, same in references):
            with np.errstate(all="ignore"):  # As when it was recorded.
                results = [it[()] if is_one else it for it, is_one in zip(recording.run(values), scalars)]
            return tuple(results) if is_tuple else results[0]
    return None


def record(replays: list[Any], function: object, values: Sequence[Any], scope: Scope, result: Any) -> None:
    """`result` has just been returned, and is yet to be computed."""
    if not replays:  # A number that changes at each call would make it a waste, so wait for a second.
        replays.append(None)
        return
    exprs = result if type(result) is tuple else (result,)
    if scope.has_shown_values or scope.has_fallen_back or not exprs:
        return
    if not all(type(it) is Expr and owner_of(it) is it and type(node_of(it)) is not Leaf for it in exprs):
        return
    roots = list(map(node_of, exprs))
    if (references := references_of(function)) and can_record(roots):
        scalars = list(map(is_scalar, exprs))
        remember(
            replays, Replay(function, references, Recording(roots, values), scalars, type(result) is tuple)
        )
