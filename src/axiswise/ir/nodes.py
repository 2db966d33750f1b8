"""The IR: structured SSA with block parameters.

A region is a list of statements that ends in a `Jump`, an `Exit` or a `Loop`; only the bodies of `Loop` and
`Fill` run off their end. Scope is lexical, so a value leaves a `Block` only as one of its parameters.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from axiswise.ir.types import BOOL, I64, Type


class Var:
    __slots__ = ("type",)

    def __init__(self, type: Type) -> None:
        self.type = type


class Const:
    __slots__ = ("_key", "type", "value")

    def __init__(self, type: Type, value: Any) -> None:
        self.type = type
        self.value: float = complex(value) if type.is_complex else value  # type: ignore[assignment]
        self._key = (
            type,
            repr(self.value) if type.is_inexact else value,
        )  # Tells -0.0 from 0.0; equates NaNs.

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Const) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


Value = Var | Const
TRUE, FALSE = Const(BOOL, True), Const(BOOL, False)
ZERO, ONE = Const(I64, 0), Const(I64, 1)
FEW_ROUNDS = 16
MOST_SITES = 254  # A byte says where a fiber exited, and has two other meanings.


def zero_of(type: Type) -> Const:
    return Const(type, 0.0 if type.is_float else 0)


@dataclass(eq=False, repr=False, slots=True)
class Op:
    """One primitive of `ir.primitives`. `line` is its place in the user's source, for `explain`."""

    result: Var
    name: str
    args: tuple[Value, ...]
    line: tuple[str, int] | None = None


@dataclass(eq=False, repr=False, slots=True)
class When:
    """Runs `body`, which never comes back, if `condition` holds."""

    condition: Value
    body: "Region"


@dataclass(eq=False, repr=False, slots=True)
class Block:
    """Runs `body` until it jumps to this block's end."""

    params: list[Var] = field(default_factory=list)
    body: "Region" = field(default_factory=list)


@dataclass(eq=False, repr=False, slots=True)
class Loop:
    """Repeats `body` until it jumps out. `index` counts the rounds from 0, and never passes `trips`.

    A `brief` loop visits an array once, so it ends soon without listening for Ctrl-C. Nested loops that
    `sweep` make one pass between them.
    """

    index: Var
    params: list[Var]
    inits: list[Value]
    body: "Region"
    nexts: list[Value]
    trips: Value | None = None
    brief: bool = False
    sweep: bool = False

    @property
    def is_tiny(self) -> bool:
        return isinstance(self.trips, Const) and self.trips.value <= FEW_ROUNDS


@dataclass(eq=False, repr=False, slots=True)
class Fill:
    """Makes `pointer` a new array whose element `index` is `element`, as computed by `body`."""

    pointer: Var
    length: Value
    index: Var
    body: "Region"
    element: Value


@dataclass(eq=False, repr=False, slots=True)
class Jump:
    target: Block
    args: list[Value]


@dataclass(eq=False, repr=False, slots=True)
class Exit:
    """Leaves this fiber to Python. The front end knows what `site` means.

    After one that `is_final`, no later fiber is needed. It may report the `length` of a result.
    """

    site: int
    is_final: bool
    length: Value | None = None


Statement = Op | When | Block | Loop | Fill | Jump | Exit
Region = list[Statement]


@dataclass(eq=False, repr=False, slots=True)
class Operand:
    """Memory that comes from outside. A `shared` operand is the same array for every fiber."""

    pointer: Var
    element: Type
    shared: bool = False
    is_result: bool = False


@dataclass(eq=False, repr=False, slots=True)
class Kernel:
    """The work on one fiber. `lengths` are those `arguments` that count the elements of an array.

    It `has_matrices` if it makes an array of several axes whose shape is constant.
    """

    operands: list[Operand]
    arguments: list[Var]
    lengths: frozenset[Var]
    body: Region
    has_matrices: bool = False


def walk(region: Region) -> Iterator[Statement]:
    """Every statement at any depth, in program order."""
    pending = [iter(region)]
    while pending:
        for statement in pending[-1]:
            yield statement
            if not isinstance(statement, (Op, Jump, Exit)):
                pending.append(iter(statement.body))
                break
        else:
            pending.pop()


def operations(region: Region, *names: str) -> list[Op]:
    """Those at any depth that have one of these names."""
    return [statement for statement in walk(region) if type(statement) is Op and statement.name in names]


def loops_in(region: Region) -> list[Loop]:
    return [statement for statement in walk(region) if type(statement) is Loop]


def is_closed(region: Region) -> bool:
    """Whether control never runs off the end of `region`."""
    return bool(region) and isinstance(region[-1], (Jump, Exit, Loop))


def jumps_to(statement: Statement, block: Block) -> bool:
    return not isinstance(statement, Op) and any(
        isinstance(inner, Jump) and inner.target is block for inner in walk([statement])
    )


def defined_by(statement: Statement) -> list[Var]:
    """The values that `statement` brings into scope for those after it."""
    if isinstance(statement, Op):
        return [statement.result]
    if isinstance(statement, Fill):
        return [statement.pointer]
    return statement.params if isinstance(statement, Block) else []


def defined_within(region: Region) -> set[Value]:
    """The values that `region` defines at any depth, which code after it cannot see."""
    inside: set[Value] = set()
    for statement in walk(region):
        inside.update(
            [statement.index, *statement.params] if isinstance(statement, Loop) else defined_by(statement)
        )
    return inside


def used_by(statement: Statement) -> list[Value]:
    """The values that `statement` itself reads, apart from those in its body."""
    match statement:
        case Op() | Jump():
            return list(statement.args)
        case When():
            return [statement.condition]
        case Loop():
            return [*statement.inits, *statement.nexts, *([statement.trips] if statement.trips else [])]
        case Fill():
            return [statement.length, statement.element]
        case Exit():
            return [statement.length] if statement.length else []
    return []
