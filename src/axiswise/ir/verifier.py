"""Checks the rules of `ir.nodes`, so that a faulty pass stops here and not in generated code."""

from axiswise.ir.nodes import (
    Block,
    Const,
    Exit,
    Fill,
    Jump,
    Kernel,
    Loop,
    Op,
    Region,
    Value,
    When,
    defined_by,
    is_closed,
    used_by,
    walk,
)
from axiswise.ir.primitives import PRIMITIVES
from axiswise.ir.types import BOOL, I64

_KINDS = {"B": "b", "I": "i", "N": "iu", "P": "p", "U": "biufc", "Z": "c"}  # By the letters of a signature.


def verify(kernel: Kernel) -> None:
    """Checks scopes and control flow. The kernel's own body ends by running off its end."""
    _verify(kernel.body, {*kernel.arguments, *(operand.pointer for operand in kernel.operands)}, [])


def verify_types(kernel: Kernel) -> None:
    """Checks every operation against its signature, and every condition."""
    for statement in walk(kernel.body):
        if isinstance(statement, When):
            assert statement.condition.type is BOOL, "a condition is no bool"
        elif isinstance(statement, Op) and not _fits_signature(statement):
            given = ", ".join(arg.type.name for arg in statement.args)
            raise AssertionError(f"no primitive is {statement.name}({given}) -> {statement.result.type.name}")


def _fits_signature(op: Op) -> bool:
    if not (primitive := PRIMITIVES.get(op.name)):
        return False
    signature, types = primitive.signature.replace("->", ""), [it.type for it in (*op.args, op.result)]
    letters = signature.replace("U*", "U " * (len(types) + 1 - len(signature.split()))).split()
    pairs = list(zip(letters, types))
    return (
        len(letters) == len(types)
        and len({type for letter, type in pairs if letter == "T"}) <= 1
        and all(type is I64 for letter, type in pairs if letter == "I")
        and all(type.kind in _KINDS.get(letter, primitive.kinds) for letter, type in pairs)
    )


def _verify(region: Region, scope: set[Value | Block], leaving: list[Value]) -> None:
    added: list[Value | Block] = []
    for position, statement in enumerate(region):
        assert position + 1 == len(region) or not is_closed([statement]), "a statement is unreachable"
        inner: list[Value | Block] = []
        uses, results = used_by(statement), []
        if isinstance(statement, Jump):
            assert statement.target in scope, "a jump leaves for a block that does not enclose it"
            assert [v.type for v in uses] == [p.type for p in statement.target.params], (
                "a jump's types differ"
            )
        elif isinstance(statement, Loop):
            types = [param.type for param in statement.params]
            assert [v.type for v in statement.inits + statement.nexts] == types * 2, "a loop's types differ"
            uses, inner, results = statement.inits, [statement.index, *statement.params], statement.nexts
        elif isinstance(statement, Fill):
            uses, inner, results = [statement.length], [statement.index], [statement.element]
        elif isinstance(statement, (When, Block)):
            assert is_closed(statement.body), "control runs off the end of a block or a branch"
            inner = [statement] if isinstance(statement, Block) else []
        assert all(isinstance(v, Const) or v in scope for v in uses), "a value is used outside its scope"
        if not isinstance(statement, (Op, Jump, Exit)):
            scope.update(inner)
            _verify(statement.body, scope, results)
            scope.difference_update(inner)
        scope.update(defined_by(statement))
        added += defined_by(statement)
    assert is_closed(region) or all(isinstance(v, Const) or v in scope for v in leaving), (
        "a result is not in scope"
    )
    scope.difference_update(added)
