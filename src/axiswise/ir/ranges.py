"""Bounds every integer, so that checks which cannot fire are dropped and counters are narrowed.

Plain intervals lose a counter, which grows each round. So a value is also described as one of several
`base + interval`, where a base is a parameter of an enclosing loop. If no parameter gains more than `d` in
a round, it gains no more than `d * trips` in all.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import reduce

from axiswise.ir.nodes import Block, Const, Exit, Fill, Jump, Kernel, Loop, Op, Region, Value, Var
from axiswise.ir.primitives import COMPARISONS, OVERFLOW_TESTS
from axiswise.ir.types import BOOL, I64

Interval = tuple[int, int]
_Offsets = dict[Var | None, Interval]  # The base None is zero.

_ENDLESS_TRIPS = 1 << 56  # Years of work, so that a `while` loop's counter needs no overflow check.
_ROUNDS = 3  # A counter may bound a loop that bounds another counter.


class Ranges:
    """The interval of each integer and bool, given the `longest` array and the `known` arguments."""

    def __init__(self, kernel: Kernel, longest: int, known: Mapping[Value, int] | None = None) -> None:
        self._intervals: dict[Value, Interval] = dict.fromkeys(kernel.lengths, (0, longest))
        self._intervals.update((argument, (number, number)) for argument, number in (known or {}).items())
        self.exact: set[Value] = set()  # Sums, differences and products that cannot wrap.
        for _ in range(_ROUNDS):
            self._offsets: dict[Value, _Offsets] = {}
            self._solved: dict[Var, _Offsets] = {}
            self._arrivals: dict[Var, list[Value]] = defaultdict(list)
            self._visit(kernel.body)
            bounds = {param: _clamp(self._eliminate({param: (0, 0)})[None], param) for param in self._solved}
            if all(self[param] == interval for param, interval in bounds.items()):
                break
            self._intervals.update(bounds.items())

    def __getitem__(self, value: Value) -> Interval:
        if isinstance(value, Const) and not value.type.is_inexact:
            return int(value.value), int(value.value)
        return self._intervals.get(value) or (value.type.low, value.type.high)

    def _describe(self, value: Value) -> _Offsets:
        return self._offsets.get(value) or {None: self[value]}

    def _visit(self, region: Region) -> None:
        for statement in region:
            if isinstance(statement, Op):
                if statement.result.type.kind in "biu":
                    self._visit_op(statement)
            elif isinstance(statement, Jump):
                for param, arg in zip(statement.target.params, statement.args, strict=True):
                    self._arrivals[param].append(arg)
            elif isinstance(statement, Loop):
                self._visit_loop(statement)
            elif not isinstance(statement, Exit):
                if isinstance(statement, Fill):
                    self._intervals[statement.index] = (0, max(self[statement.length][1], 0))
                self._visit(statement.body)
                if isinstance(statement, Block):
                    self._join(statement.params)

    def _join(self, params: list[Var]) -> None:
        for param in params:
            if param.type.kind in "biu" and (args := self._arrivals[param]):
                self._intervals[param] = reduce(_hull, (self[arg] for arg in args))
                self._relate(param, _union(*(self._eliminate(self._describe(arg)) for arg in args)))

    def _relate(self, value: Var, offsets: _Offsets) -> None:
        if value.type is I64 and list(offsets) != [None]:
            self._offsets[value] = offsets

    def _visit_op(self, op: Op) -> None:
        found = None if any(arg.type.kind in "fcp" for arg in op.args) else self._interval_of(op)
        if found:
            self._intervals[op.result] = _clamp(found, op.result)
            if op.name in ("add", "sub", "mul") and self._intervals[op.result] == found:
                self.exact.add(op.result)
        if self._offsets.keys().isdisjoint(op.args):
            return
        if op.name in ("select", "min", "max"):
            self._relate(op.result, _union(*map(self._describe, op.args[-2:])))
        elif op.name in ("add", "sub"):
            a, b = op.args if op.name == "sub" or op.args[0] in self._offsets else op.args[::-1]
            low, high = self[b]
            self._relate(
                op.result, _shift(self._describe(a), (low, high) if op.name == "add" else (-high, -low))
            )

    def _interval_of(self, op: Op) -> Interval | None:
        args = [self[arg] for arg in op.args]
        if op.name in OVERFLOW_TESTS:
            exact = _arithmetic(OVERFLOW_TESTS[op.name], *args)
            return (0, 0) if exact and _clamp(exact, op.args[0]) == exact else None
        if op.name in COMPARISONS:
            return _compare(op.name, *args)
        if op.name == "gang_max":
            return _hull(args[0], (0, 0))
        if op.name == "cast":
            return None if op.result.type is BOOL else args[0]
        if op.name == "select":
            return _hull(args[2 - args[0][0]], args[2 - args[0][1]])
        if op.name == "not":
            return (1 - args[0][1], 1 - args[0][0]) if op.result.type is BOOL else None
        if op.name in ("neg", "abs"):
            low, high = args[0]
            return (-high, -low) if op.name == "neg" else (max(low, -high, 0), max(high, -low))
        return _arithmetic(op.name, *args) if len(args) == 2 else None

    def _visit_loop(self, loop: Loop) -> None:
        trips = _ENDLESS_TRIPS if loop.trips is None else max(self[loop.trips][1], 0)
        self._intervals[loop.index] = (0, trips)
        counters = {
            p: (i, n) for p, i, n in zip(loop.params, loop.inits, loop.nexts, strict=True) if p.type is I64
        }
        for param in counters:
            self._offsets[param] = {param: (0, 0)}
        self._visit(loop.body)
        for param in counters:
            reached, starts, gain = [param], [], (0, 0)
            for current in reached:
                init, following = counters[current]
                starts.append(self._describe(init))
                for base, offset in self._describe(following).items():
                    if base is not None and base in counters:
                        gain = _hull(gain, offset)
                        reached += [] if base in reached else [base]
                    else:
                        starts.append({base: offset})
            self._solved[param] = _shift(_union(*starts), (gain[0] * trips, gain[1] * trips))

    def _eliminate(self, offsets: _Offsets) -> _Offsets:
        """The same description, in terms of the loops that are not solved yet."""
        return _union(
            *(
                _shift(self._eliminate(self._solved[base]), offset)
                if base in self._solved
                else {base: offset}
                for base, offset in offsets.items()
            )
        )


def _clamp(interval: Interval, value: Value) -> Interval:
    type = value.type
    return interval if type.low <= interval[0] and interval[1] <= type.high else (type.low, type.high)


def _hull(a: Interval, b: Interval) -> Interval:
    return a if a == b else (min(a[0], b[0]), max(a[1], b[1]))


def _union(*descriptions: _Offsets) -> _Offsets:
    merged: _Offsets = {}
    for offsets in descriptions:
        for base, offset in offsets.items():
            merged[base] = _hull(merged.get(base, offset), offset)
    return merged


def _shift(offsets: _Offsets, by: Interval) -> _Offsets:
    return {base: (low + by[0], high + by[1]) for base, (low, high) in offsets.items()}


def _compare(name: str, a: Interval, b: Interval) -> Interval | None:
    if name in ("eq", "ne") and len({*a, *b}) > 1:
        return (name == "ne", name == "ne") if a[1] < b[0] or b[1] < a[0] else None
    outcomes = [int(COMPARISONS[name](x, y)) for x in a for y in b]
    return min(outcomes), max(outcomes)


def _arithmetic(name: str, a: Interval, b: Interval) -> Interval | None:
    match name:
        case "add":
            return a[0] + b[0], a[1] + b[1]
        case "sub":
            return a[0] - b[1], a[1] - b[0]
        case "mul":
            products = [x * y for x in a for y in b]
            return min(products), max(products)
        case "min":
            return min(a[0], b[0]), min(a[1], b[1])
        case "max":
            return max(a[0], b[0]), max(a[1], b[1])
        case "quot" | "rem":
            largest = max(-a[0], a[1]) if name == "quot" else min(max(-a[0], a[1]), max(-b[0], b[1]))
            return (0 if a[0] >= 0 and (name == "rem" or b[0] >= 0) else -largest), largest
        case "and" if max(a[0], b[0]) >= 0:
            return 0, min(high for low, high in (a, b) if low >= 0)
        case "or" | "xor" if min(a[0], b[0]) >= 0:
            return 0, (1 << max(a[1], b[1]).bit_length()) - 1
        case "shr":
            return _hull(a, (0, 0))
    return None
