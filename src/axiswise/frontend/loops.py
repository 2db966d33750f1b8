"""Finds a state for the head of a loop that covers both the way in and the way round.

It starts as the state on entry, and widens after each tracing of the body. That takes two or three tracings,
and as many again for each loop around it. So the numbers that a loop updates may be guessed to vary from the
start. If they all do, and keep their types, one tracing is enough. If not, the guess is dropped.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from axiswise.frontend.merging import Key, Merger, State
from axiswise.frontend.values import Identity, Scalar
from axiswise.ir import nodes as ir

if TYPE_CHECKING:
    from axiswise.frontend.tracer import Tracer


class LoopHead:
    def __init__(self, t: "Tracer", updated: Sequence[Key]) -> None:
        self.entry = t.state
        self._start = Identity().serial
        self._merger = Merger(t, t.is_invariant)
        self._carried: State = {
            key: number.with_parts({"value": self._merger.hole(number.value)})
            for key in updated
            if isinstance(number := t.state.get(key), Scalar)
        }
        self._is_guessed = bool(self._carried)

    @property
    def state(self) -> State:
        return self.entry | self._carried

    def covers(self, end: State | None, local: set[ir.Var]) -> bool:
        """Whether the state at the body's `end`, if it has one, fits the head. If not, the head changes.

        `local` are the values that the body defines.
        """
        if self._is_guessed and (end is None or not all(self._varies(key, end) for key in self._carried)):
            self._carried, self._is_guessed = {}, False
            return False
        if end is None:
            return True
        head, self._is_guessed = self.state, False
        self._merger.is_visible = lambda value: value not in local
        for key in head | end:
            if end.get(key) is not head.get(key) and (key in head or self._outlives_a_round(key)):
                self._carried[key] = self._merger.cover(head.get(key), [end.get(key), self.entry.get(key)])
        return all(template is head.get(key) for key, template in self._carried.items())

    def _varies(self, key: Key, end: State) -> bool:
        last, others = end.get(key), (self.entry[key], self._carried[key])
        return isinstance(last, Scalar) and all(
            isinstance(other, Scalar) and last.form() == other.form() and last.value != other.value
            for other in others
        )

    def _outlives_a_round(self, key: Key) -> bool:
        return (key if isinstance(key, Identity) else key[0]).serial < self._start

    def params(self) -> list[ir.Var]:
        return self._merger.params(self._carried.values())

    def arguments(self, state: State) -> list[ir.Value]:
        return self._merger.arguments(self.params(), self._carried, state)
