"""Gives results to the caller: as new tensors, or in `out`."""

from typing import Any

import numpy as np

from axiswise.plan.overlap import overlap
from axiswise.ragged import memory
from axiswise.runtime import engine, outputs
from axiswise.sparse.adapters import Adapter
from axiswise.sparse.ordering import rearranged
from axiswise.sparse.pattern import Pattern, Stored
from axiswise.types import Array, is_half


def new_tensor(adapter: Adapter, pattern: Pattern, values: Array) -> Any:
    """Where the class has no 16-bit floats, which `np.sqrt` of an int8 gives, float32 holds them exactly."""
    if not adapter.can_hold(values.dtype) and is_half(values.dtype):
        values = memory.cast(values, np.float32)
    require_holdable(adapter, values.dtype)
    return adapter.like(Stored(pattern, values))


def require_holdable(adapter: Adapter, dtype: np.dtype[Any]) -> None:
    if not adapter.can_hold(dtype):
        raise TypeError(f"a {type(adapter.tensor).__name__} cannot hold a result of dtype {dtype}")


class Destination:
    """`values` has been checked, and is where the values of `pattern` go, in that pattern's order."""

    def __init__(self, out: Adapter, pattern: Pattern, own: Stored | None) -> None:
        """If `out` is an operand, `own` is what it holds once that is canonical."""
        given = out.stored
        self.out, self.pattern = out, pattern
        outputs.given_outputs(given.values)
        if any(overlap(given.values, it) for it in (given.pattern.pointers, *given.pattern.indices)):
            raise ValueError("the values of `out` overlap its own index arrays")
        # Sorted values would not fit the old indices, which views of `out` would go on using.
        self.home = own.values if own and own.values.size == pattern.count else given.values
        if self.home.size != pattern.count:
            raise ValueError(f"`out` has {self.home.size} stored values, but the result has {pattern.count}")
        is_in_order = pattern.format == given.pattern.format
        self.values = self.home if is_in_order else memory.empty(self.home.shape, self.home.dtype, self.home)

    def finish(self) -> Any:
        pattern, (values,) = rearranged(self.pattern, self.out.stored.pattern.format, self.values)
        if values is not self.home:
            engine.copy(self.home, values)
        self.out.take(Stored(pattern, self.home))
        return self.out.tensor
