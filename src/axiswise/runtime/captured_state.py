"""Tells whether the fibers that run in Python have changed anything that the kernel read."""

from types import ModuleType
from typing import Any

import numpy as np

from axiswise.frontend.captures import cell_contents, exactly, may_change
from axiswise.frontend.interface import trapped_flags
from axiswise.interop.ndarrays import ARRAYS, as_array
from axiswise.interop.tensors.array_library import geometry
from axiswise.plan.overlap import overlap
from axiswise.runtime.aliases import reachable_arrays
from axiswise.runtime.binding import Binding
from axiswise.runtime.python_views import checksum

_BYTES_PER_FIBER = 4096  # Python runs a fiber in about the time that it takes to check so much.


def reads_variables(binding: Binding) -> bool:
    """Whether the kernel reads any data that other code might rebind or write."""
    sources, objects = binding.trace.sources, binding.objects

    def is_variable(number: int) -> bool:
        source, thing = sources[number], objects[number]
        if source.step is cell_contents or isinstance(thing, (*ARRAYS, list, dict)):
            return True
        if source.parent < 0 or callable(thing) or isinstance(thing, ModuleType):
            return False
        return not isinstance(owner := objects[source.parent], ModuleType) or may_change(owner)

    return any(map(is_variable, binding.trace.watched))


def reaches_its_inputs(binding: Binding) -> bool:
    """Whether the function has another name for an input's memory, through which Python could write it."""
    inputs = [source.array for source in binding.inputs if isinstance(source.array, np.ndarray)]
    reachable = [it for it in reachable_arrays(binding.call.roots) or () if it.flags.writeable]
    return any(overlap(array, other) for array in inputs for other in reachable)


class CapturedState:
    def __init__(self, binding: Binding) -> None:
        trace, self._roots = binding.trace, binding.call.roots
        self._sources = [(number, trace.sources[number]) for number in sorted(trace.watched)]
        self._numbers = trace.watched.intersection(trace.scalars.values())
        self._arrays = trace.watched.intersection(source for _, source in trace.captured)
        self._size = sum(as_array(binding.objects[number], "argument").nbytes for number in self._arrays)
        self._before = self._values()

    def is_dearer_to_check(self, checks: int, fibers: int) -> bool:
        """Whether it is quicker to run so many more `fibers` in Python, where nothing needs checking."""
        return checks * self._size > fibers * _BYTES_PER_FIBER

    def has_changed(self) -> bool:
        return self._values() != self._before

    def _values(self) -> list[object] | None:
        """None if an assumption of the kernel's fails."""
        found: dict[int, Any] = {-1: self._roots}
        for number, source in self._sources:
            found[number] = thing = source.step(found[source.parent], source.key)
            if thing is not source.same and source.assumption(thing) != source.expected:
                return None
        numbers = [exactly(found[it]) for it in self._numbers]
        return [trapped_flags(), *numbers, *(_contents(found[it]) for it in self._arrays)]


def _contents(thing: Any) -> object:
    array = as_array(thing, "argument")
    return (array.shape, checksum(array)) if isinstance(array, np.ndarray) else geometry(array)
