"""Indices as sums of multiples of other values, which shows how a loop walks through an array."""

from typing import NamedTuple

from axiswise.ir.nodes import Const, Loop, Op, Region, Value, defined_within, operations
from axiswise.ir.types import I32, I64


class Form(NamedTuple):
    """`offset`, plus each value times its factor."""

    terms: frozenset[tuple[Value, int]]
    offset: int

    def plus(self, other: "Form", factor: int) -> "Form":
        terms = dict(self.terms)
        for value, multiple in other.terms:
            terms[value] = terms.get(value, 0) + factor * multiple
        return Form(frozenset(term for term in terms.items() if term[1]), self.offset + factor * other.offset)


_ZERO = Form(frozenset(), 0)


class Forms:
    """Unless it is `exact`, it takes 32-bit arithmetic not to overflow.

    If it `predicts`, it also sees through clamps and wraps, which is good enough only to guess by.
    """

    def __init__(self, region: Region, *, exact: bool, predicts: bool = False) -> None:
        self._exact, self._predicts = exact, predicts
        self._forms: dict[Value, Form] = {}
        self._inside: dict[Loop, set[Value]] = {}
        for op in operations(region, "cast", "add", "sub", "neg", "mul", "select", "min", "max"):
            if op.result.type in (I32, I64) and (form := self._of(op)):
                self._forms[op.result] = form

    def __getitem__(self, value: Value) -> Form:
        if isinstance(value, Const):
            return Form(frozenset(), int(value.value))
        return self._forms.get(value) or Form(frozenset([(value, 1)]), 0)

    def _of(self, op: Op) -> Form | None:
        if op.name == "cast":
            return self[op.args[0]] if op.args[0].type in (I32, I64) and not self._exact else None
        if self._exact and op.result.type is not I64:
            return None
        if op.name in ("add", "sub"):
            return self[op.args[0]].plus(self[op.args[1]], 1 if op.name == "add" else -1)
        if op.name == "neg":
            return _ZERO.plus(self[op.args[0]], -1)
        if op.name == "mul" and isinstance(op.args[1], Const):
            return _ZERO.plus(self[op.args[0]], int(op.args[1].value))
        if op.name in ("select", "min", "max") and self._predicts:
            return self[op.args[-1] if op.name == "select" else op.args[0]]
        return None

    def step(self, index: Value, loop: Loop) -> int | None:
        """How far `index` moves in each round, if that is fixed."""
        if loop not in self._inside:
            self._inside[loop] = defined_within([loop])
        steps: dict[Value, int] = {loop.index: 1}
        for param, following in zip(loop.params, loop.nexts, strict=True):
            if param.type in (I32, I64) and not (gain := self[following].plus(self[param], -1)).terms:
                steps[param] = gain.offset
        moving = [(value, factor) for value, factor in self[index].terms if value in self._inside[loop]]
        if any(value not in steps for value, _ in moving):
            return None
        return sum(steps[value] * factor for value, factor in moving)
