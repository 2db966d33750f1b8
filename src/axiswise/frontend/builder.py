"""Appends IR to a kernel under construction."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any, NoReturn

from axiswise.errors import TooLarge
from axiswise.frontend.sites import Cause, Line, Site
from axiswise.ir import nodes as ir
from axiswise.ir.folding import fold
from axiswise.ir.primitives import PRIMITIVES
from axiswise.ir.types import BOOL, I64, Type

_MOST_NAMED_SITES = 200
_TESTS = frozenset(name for name, it in PRIMITIVES.items() if it.signature == "T T -> B")
_IR_VALUES = (ir.Var, ir.Const)


class PathEnded(Exception):
    """The code being traced has jumped or exited, so nothing after it runs on this path."""


class Builder:
    """Operations on the kernel's arguments alone go to `prologue`, once each.

    So lengths that are computed alike are the same value, and can be worked out before the kernel runs.
    """

    def __init__(self) -> None:
        self.prologue: ir.Region = []
        self.out: ir.Region = []
        self.depth = 0  # How many regions lie around `out`.
        self.sites: list[Site] = []
        self.line: Line | None = None
        self.exit_count = 0
        self.warnings: dict[int, ir.Var] = {}  # By site, the argument that says whether fibers exit there.
        self.producers: dict[ir.Value, ir.Op] = {}
        self.fills: dict[ir.Value, ir.Fill] = {}  # By pointer.
        self.arguments: list[ir.Var] = []
        self.lengths: set[ir.Var] = set()
        self.operands: list[ir.Operand] = []
        self.maybe_viewed: set[object] = set()  # See `arrays.copy_or_view`. And `dicts.view`.
        self.transposed: set[ir.Value] = set()  # Arrays in C order that NumPy would lay out otherwise.
        self.has_matrices = False  # See `Kernel`.
        self._invariant: set[ir.Value] = set()
        self._hoisted: dict[tuple[Any, ...], ir.Value] = {}

    @property
    def failure(self) -> Cause:
        """Why a fiber exits where Python would raise."""
        return Cause.EXCEPTION

    @property
    def is_guarded(self) -> bool:
        """Whether an exception here might not end the call."""
        return self.failure is not Cause.EXCEPTION

    def argument(self, type: Type, *, is_length: bool = False) -> ir.Var:
        argument = ir.Var(type)
        self.arguments.append(argument)
        self._invariant.add(argument)
        if is_length:
            self.lengths.add(argument)
        return argument

    def is_invariant(self, value: ir.Value) -> bool:
        return isinstance(value, ir.Const) or value in self._invariant

    def emit(self, name: str, result: Type, *args: ir.Value) -> ir.Value:
        folded = fold(name, result, args, self.producers)
        if folded is not None:
            return self.emit(folded[0], result, *folded[1]) if isinstance(folded, tuple) else folded
        op = ir.Op(ir.Var(result), name, args, self.line)
        primitive = PRIMITIVES[name]
        if not (primitive.is_pure and primitive.is_evaluated and all(map(self.is_invariant, args))):
            self.out.append(op)
        elif (earlier := self._hoisted.setdefault((name, result, args), op.result)) is op.result:
            self.prologue.append(op)
            self._invariant.add(op.result)
        else:
            return earlier
        self.producers[op.result] = op
        return op.result

    def op(self, name: str, *args: ir.Value | float) -> ir.Value:
        """`emit` for operations on one type, which plain numbers adopt."""
        kind = I64
        for arg in args[1:] if name == "select" else args:
            if isinstance(arg, _IR_VALUES):
                kind = arg.type
                break
        values = [arg if isinstance(arg, _IR_VALUES) else _number(kind, arg) for arg in args]
        return self.emit(name, BOOL if name in _TESTS else kind, *values)

    def any_of(self, flags: Iterable[ir.Value]) -> ir.Value:
        return reduce(lambda a, b: self.op("or", a, b), dict.fromkeys([ir.FALSE, *flags]))

    @contextmanager
    def into(self, region: ir.Region) -> Iterator[ir.Region]:
        outer, self.out, self.depth = self.out, region, self.depth + 1
        try:
            yield region
        finally:
            self.out, self.depth = outer, self.depth - 1

    def exit(self, cause: Cause, reason: str = "", advice: str = "") -> NoReturn:
        """Leaves the fibers on this path to Python."""
        self.out.append(self.exit_statement(cause, reason, advice))
        raise PathEnded

    def exit_if(self, condition: ir.Value, cause: Cause, reason: str = "", advice: str = "") -> None:
        if not isinstance(condition, ir.Const):
            self.out.append(ir.When(condition, [self.exit_statement(cause, reason, advice)]))
        elif condition.value:
            self.exit(cause, reason, advice)

    def fail(self) -> NoReturn:
        """Here Python raises."""
        self.exit(self.failure)

    def fail_if(self, condition: ir.Value) -> None:
        self.exit_if(condition, self.failure)

    def warn(self) -> None:
        """Here Python warns. Fibers exit only until the runtime finds the first, and clears an argument."""
        site = self.exit_statement(Cause.WARNING).site
        if self.sites[site].cause is not Cause.WARNING:
            self.exit(Cause.UNSUPPORTED)
        if site not in self.warnings:
            self.warnings[site] = self.argument(I64)
        self.exit_if(self.op("ne", self.warnings[site], 0), Cause.WARNING)

    def exit_statement(self, cause: Cause, reason: str = "", advice: str = "") -> ir.Exit:
        """Equal sites share a number. Only the runtime's own keep theirs once numbers run short."""
        is_for_user = cause is Cause.WARNING or not cause.is_final
        site = Site(cause, self.line if is_for_user else None, reason, advice)
        if is_for_user and site not in self.sites and len(self.sites) >= _MOST_NAMED_SITES:
            site = Site(Cause.UNSUPPORTED if cause is Cause.WARNING else cause)
        if site not in self.sites:
            self.sites.append(site)
        if len(self.sites) > ir.MOST_SITES:
            raise TooLarge("a function with this many results")
        self.exit_count += 1
        return ir.Exit(self.sites.index(site), site.cause.is_final)


def _number(type: Type, number: float) -> ir.Const:
    return ir.Const(type, type.dtype.type(number).item() if type.is_inexact else int(number))


class Misspeculation(Exception):
    """A kernel met a rare case that it was compiled to leave out. It is compiled again with that case."""

    def __init__(self, speculation: str) -> None:
        self.speculation = speculation
