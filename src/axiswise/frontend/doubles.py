"""Spares `vectorize` its trace on NumPy's scalars, if Python's floats give the function the same types.

They do for float64 elements, until the function meets a narrower type, computes with a bool, or asks a
number for its class.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from axiswise.frontend.bytecode import Instruction
from axiswise.frontend.dtypes import VARIABLE, known
from axiswise.frontend.values import BOOL, FLOAT, INT, Array, Closure, Scalar, Static, Value

if TYPE_CHECKING:
    from axiswise.frontend.tracer import Tracer

ONE_TRACE = "one trace"  # The speculation.
_OPERANDS = {
    "unary": 1,
    "attribute": 1,
    "binary": 2,
    "is": 2,
    "get_item": 2,
    "set_item": 3,
    "call_unpacked": 4,
}
_ASK_FOR_CLASS = (type, isinstance, hasattr, getattr)


def may_differ_on_numpys(t: "Tracer", instruction: Instruction, stack: Sequence[Value]) -> bool:
    """Of an instruction in the user's code that is about to run. Every new value has its turn on top."""
    if any(it.dtype not in (BOOL, INT, FLOAT) for it in _numbers_in(t, stack[-1:])):
        return True
    count = instruction.argument + 3 if instruction.name == "call" else _OPERANDS.get(instruction.name, 0)
    operands = stack[max(len(stack) - count, 0) :]
    if instruction.name == "call" and Closure in map(type, operands[:2]):
        return False
    varying = [it for it in _numbers_in(t, operands) if known(it) is VARIABLE]
    asks = any(type(it) is Static and any(known(it) is f for f in _ASK_FOR_CLASS) for it in operands[:2])
    return any(it.dtype == BOOL for it in varying) or (asks and bool(varying))


def _numbers_in(t: "Tracer", values: Sequence[object]) -> Iterator[Scalar | Array]:
    parts, seen = list(values), set()
    for part in parts:
        if isinstance(part, (Scalar, Array)):
            yield part
        elif isinstance(part, tuple):
            parts += part
        elif isinstance(part, Value) and not isinstance(part, Closure) and part not in seen:
            seen.add(part)
            parts += [getattr(part, name) for name in part.PARTS]
            parts.append(t.state.get(getattr(part, "identity", None)))  # type: ignore[arg-type]
