"""Numbers that are Python's on some paths and NumPy's on others, such as a total that starts at `0.0`.

Such a number is a `Choice`, which is exact but has to be traced once for each option. So a NumPy option
*hosts* each Python option that it can hold exactly: its IR value is that number too, whenever that option is
the chosen one. An operation that cannot tell the two apart reads the host alone, and the tag is dead code.
"""

from collections.abc import Sequence
from math import isnan
from typing import TYPE_CHECKING, TypeGuard

from axiswise.frontend.dtypes import holds
from axiswise.frontend.values import Choice, Scalar, Value, options_of
from axiswise.ir import nodes as ir
from axiswise.types import DType

if TYPE_CHECKING:
    from axiswise.frontend.tracer import Tracer


def is_weak(value: Value) -> TypeGuard[Scalar]:
    """Whether it is one of Python's numbers."""
    return isinstance(value, Scalar) and value.python


def is_exact_in(dtype: DType, number: Scalar) -> bool:
    """Whether `dtype` is sure to hold this Python number."""
    if number.dtype == dtype:
        return True
    if not (isinstance(number.value, ir.Const) and holds(dtype, constant := number.value.value)):
        return False
    return bool(dtype.type(constant).item() == constant or (isinstance(constant, float) and isnan(constant)))


def hosts_of(guest: Value, options: Sequence[Value]) -> list[Scalar]:
    if not is_weak(guest):
        return []
    strong = (it for it in options if isinstance(it, Scalar) and not (it.python or it.zero_dimensional))
    return [option for option in strong if is_exact_in(option.dtype, guest)]


def sole_host(value: Value) -> Scalar | None:
    """The option of a `Choice` that hosts all the others."""
    if not isinstance(value, Choice):
        return None
    strong = [option for option in value.options if not is_weak(option)]
    found = [hosts_of(option, strong) for option in value.options if is_weak(option)]
    return found[0][0] if len(strong) == 1 and found and all(found) else None


def weak_part(value: Value) -> Value:
    """`value`, where it is known to be Python's."""
    return value.narrowed(lambda _, option: is_weak(option)) if isinstance(value, Choice) else value


def are_all_weak(t: "Tracer", values: Sequence[Value]) -> ir.Value:
    """Whether all of them are Python's numbers."""
    if not all(any(map(is_weak, options_of(value))) for value in values):
        return ir.FALSE
    strong = [
        t.op("eq", value.tag, number)
        for value in values
        if isinstance(value, Choice)
        for number, option in zip(value.numbers, value.options, strict=True)
        if not is_weak(option)
    ]
    return t.op("not", t.any_of(strong))
