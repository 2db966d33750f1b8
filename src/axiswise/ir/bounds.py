"""Settles the tests whose outcome follows from the integer ranges and from the limits of loops.

Intervals cannot show that `i - 1 < n` in `for i in range(1, n)`. Here the difference is written as a sum of
multiples of values, and the latest of those is replaced by its bound, again and again, until intervals can.
"""

from axiswise.ir.nodes import FALSE, ZERO, Const, Fill, Kernel, Loop, Op, Value, When
from axiswise.ir.primitives import IMPURE
from axiswise.ir.ranges import Ranges
from axiswise.ir.rewriter import Rewriter
from axiswise.ir.types import BOOL, I64, U64

_Sum = dict[Value | None, int]  # Each value's factor. None stands for 1.
_MOST_STEPS = 10


def settle_tests(kernel: Kernel, longest: int) -> Kernel:
    settler = _Settler(Ranges(kernel, longest))
    settled = settler.rewrite(kernel)
    return settled if settler.has_settled_any else kernel


class _Settler(Rewriter):
    def __init__(self, ranges: Ranges) -> None:
        super().__init__()
        self.ranges = ranges
        self.definitions: dict[Value, Op] = {}
        self.age: dict[Value | None, int] = {}
        self.limits: dict[Value, Value] = {}  # A loop's index, and what it is below from here on.
        self.enclosing: list[Loop] = []
        self.has_settled_any = False

    def loop(self, old: Loop) -> None:
        self.age[old.index] = len(self.age)
        self.enclosing.append(old)
        super().loop(old)
        self.enclosing.pop()

    def fill(self, old: Fill) -> None:
        self.age[old.index], self.limits[old.index] = len(self.age), old.length
        super().fill(old)

    def when(self, old: When) -> None:
        super().when(old)
        test, loop = self.definitions.get(old.condition), self.enclosing[-1] if self.enclosing else None
        if test and loop and test.name == "ge" and test.args == (loop.index, loop.trips) and old in loop.body:
            self.limits[loop.index] = test.args[1]

    def op(self, old: Op) -> None:
        self.definitions[old.result], self.age[old.result] = old, len(self.age)
        if (outcome := self.settled(old)) is None:
            super().op(old)
        else:
            self.values[old.result], self.has_settled_any = outcome, True

    def settled(self, op: Op) -> Value | None:
        low, high = self.ranges[op.result]
        if op.result.type is BOOL and low == high and op.name not in IMPURE:
            return Const(BOOL, bool(low))
        for small, large in (op.args, op.args[::-1]) if op.name in ("min", "max") else ():
            if self.ranges[small][1] <= self.ranges[large][0]:
                return self.value(small if op.name == "min" else large)
        return FALSE if self.is_false(op) else None

    def is_false(self, test: Op) -> bool:
        """For the two tests that indexing makes: `index < 0`, and `index >= length` without a sign."""
        if test.name == "lt" and test.args[1] == ZERO:
            return self.is_never_negative(self.expand(test.args[0]))
        if test.name != "ge" or test.args[0].type is not U64:
            return False
        index, length = map(self.signed, test.args)
        if index is None or length is None or not self.is_never_negative(self.expand(index)):
            return False
        return self.is_never_negative(_plus(_plus(self.expand(length), self.expand(index), -1), {None: -1}))

    def signed(self, value: Value) -> Value | None:
        if isinstance(value, Const):
            return Const(I64, I64.wrap(int(value.value)))
        cast = self.definitions.get(value)
        return cast.args[0] if cast and cast.name == "cast" and cast.args[0].type is I64 else None

    def expand(self, value: Value, depth: int = _MOST_STEPS) -> _Sum:
        if isinstance(value, Const):
            return {None: int(value.value)}
        if value not in self.ranges.exact or not depth:
            return {value: 1}
        op = self.definitions[value]
        a, b = op.args
        if op.name != "mul":
            return _plus(self.expand(a, depth - 1), self.expand(b, depth - 1), 1 if op.name == "add" else -1)
        return _plus({}, self.expand(a, depth - 1), int(b.value)) if isinstance(b, Const) else {value: 1}

    def is_never_negative(self, total: _Sum, steps: int = _MOST_STEPS) -> bool:
        if sum(factor * (self.ranges[v][factor < 0] if v else 1) for v, factor in total.items()) >= 0:
            return True
        latest = max(filter(None, total), key=lambda value: self.age.get(value, -1), default=None)
        if latest is None or not steps:
            return False
        factor, op = total[latest], self.definitions.get(latest)

        def holds_with(replacement: _Sum) -> bool:
            return self.is_never_negative(_plus(total | {latest: 0}, replacement, factor), steps - 1)

        if factor < 0 and latest in self.limits:
            return holds_with(_plus(self.expand(self.positive(self.limits[latest])), {None: -1}))
        if op and op.name in ("min", "max"):
            one_is_enough = (op.name == "max") == (factor > 0)
            return (any if one_is_enough else all)(holds_with(self.expand(arg)) for arg in op.args)
        return holds_with({None: self.ranges[latest][factor < 0]})

    def positive(self, count: Value) -> Value:
        """`count`, given that it is above 0."""
        op = self.definitions.get(count)
        return op.args[0] if op and op.name == "max" and op.args[1] == ZERO else count


def _plus(total: _Sum, other: _Sum, factor: int = 1) -> _Sum:
    summed = {value: total.get(value, 0) + factor * other.get(value, 0) for value in total | other}
    return {value: multiple for value, multiple in summed.items() if multiple}
