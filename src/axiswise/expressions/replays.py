"""Runs a fused function's kernels again without the function, if they are all that it does."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from axiswise.expressions.expr import Expr
from axiswise.expressions.purity import IMMUTABLE, Reference, references_of
from axiswise.frontend.interface import trapped_flags
from axiswise.graph.handle import Scope, is_scalar, node_of
from axiswise.graph.nodes import Leaf
from axiswise.graph.recording import Recording
from axiswise.runtime.prepared import name_for, remember
from axiswise.runtime.shortcuts import shortcuts_for
from axiswise.types import Array


class Replay(NamedTuple):
    function: object
    references: list[Reference]
    recording: Recording
    scalars: list[bool]  # Which results are NumPy's scalars.
    is_tuple: bool

    def suits(self, function: object, values: Sequence[Any]) -> bool:
        is_unchanged = (step(owner, key) is same for step, owner, key, same in self.references)
        return self.function is function and all(is_unchanged) and self.recording.suits(values)

    def run(self, values: Sequence[Any]) -> Any:
        results = [it[()] if is_one else it for it, is_one in zip(self.recording.run(values), self.scalars)]
        return tuple(results) if self.is_tuple else results[0] if results else None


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


def replay_among(replays: list[Replay | None], function: object, values: Sequence[Any]) -> Replay | None:
    return next((it for it in replays if it and it.suits(function, values)), None)


def start_recording(replays: list[Any], scope: Scope) -> None:
    if not replays:  # A number that changes at each call would make it a waste, so wait for a second.
        replays.append(None)
    elif not trapped_flags():
        scope.passes = []


def record(replays: list[Any], function: object, values: Sequence[Any], scope: Scope, result: Any) -> None:
    """`result` is what the function has returned. Its expressions have been computed since."""
    exprs = () if result is None else result if type(result) is tuple else (result,)
    if scope.passes is None or scope.has_fallen_back:
        return
    leaves = [node for it in exprs if type(it) is Expr and type(node := node_of(it)) is Leaf]
    references = len(leaves) == len(exprs) and references_of(function)
    if references and (recording := Recording.of(scope.passes, values, leaves)):
        scalars = list(map(is_scalar, exprs))
        remember(replays, Replay(function, references, recording, scalars, type(result) is tuple))
