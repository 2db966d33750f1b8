"""Lists of run-time length whose items are tuples of numbers, or 1-D arrays.

Tuples lie in one list of numbers for each field. Arrays are copied end to end into one such list, beside a
list of where each ends. Python's list would hold the arrays themselves, which differs only if one is written
afterwards; `require_unchanged` refuses that.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from axiswise.errors import Unsupported
from axiswise.frontend import arrays, boxes, lists, numbers
from axiswise.frontend.builder import Misspeculation
from axiswise.frontend.values import (
    Array,
    Choice,
    Items,
    Numbers,
    Packed,
    Scalar,
    Tuple,
    Value,
    describe,
    python_int,
)
from axiswise.ir import nodes as ir
from axiswise.ir.memory import written_after
from axiswise.ir.types import I64, PTR
from axiswise.types import DType

if TYPE_CHECKING:
    from axiswise.frontend.tracer import Tracer

_UNLIKE = "items of different kinds"
_WRITTEN = "a write into an array that a list of run-time length holds"


def applies(t: "Tracer", parts: Sequence["lists.Contents"]) -> bool:
    if lists.PACK not in t.refuted:
        return False
    items = [item for part in parts for item in lists.possible_items(part)]
    return any(isinstance(value, (Packed, Tuple, Array)) for value in (*parts, *items))


def layout(parts: Sequence["lists.Contents"]) -> tuple[type | DType, int]:
    """The `kind` of all the items, and how many columns they take."""
    found: list[tuple[type | DType, int]] = []
    for part in parts:
        if isinstance(part, Packed):
            found.append((part.kind, len(part.columns)))
        for item in lists.possible_items(part):
            if isinstance(item, Array) and len(item.shape) == 1:
                found.append((item.dtype, 2))
            elif isinstance(item, Tuple) and item.items:
                found.append((item.kind, len(item.items)))
            else:
                raise lists.refusal(_UNLIKE if isinstance(item, Scalar) else describe(item))
    if len(set(found)) > 1:
        raise lists.refusal(_UNLIKE)
    return found[0]


def outlines(contents: "lists.Contents", width: int) -> Sequence[Items | Numbers]:
    """Columns with the right types and number of items, made without any code."""
    if isinstance(contents, Packed):
        return contents.columns
    items = cast(Items, contents).items
    if items and isinstance(first := lists.possible_items(contents)[0], Array):
        return Items((python_int(ir.ZERO),) * len(items)), Numbers.of(first, ir.Var(I64))
    return [Items(tuple(cast(Tuple, item).items[i] for item in items)) for i in range(width)]


def pack(t: "Tracer", contents: "lists.Contents", model: Packed) -> Packed:
    if isinstance(contents, Packed):
        return contents
    empty = (lists.as_numbers(t, Items(()), it.types) for it in model.columns)
    packed = replace(model, columns=tuple(empty))
    for item in cast(Items, contents).items:
        packed = appended(t, packed, item)
    return packed


def appended(t: "Tracer", packed: Packed, item: Value) -> Packed:
    if isinstance(item, Choice):
        return cast(Packed, t.dispatch([item], lambda option: appended(t, packed, option)))
    layout([packed, Items((item,))])
    if isinstance(item, Tuple):
        columns = (lists.appended(t, column, field) for column, field in zip(packed.columns, item.items))
        return replace(packed, columns=tuple(columns))
    assert isinstance(item, Array)
    (ends, data), (length,) = packed.columns, item.shape
    item = replace(item, pointer=t.emit("once", PTR, item.pointer))
    t.copied[item.pointer] = t.line, _WRITTEN
    buffer = cast(Array, t.invoke("make room", data.buffer, python_int(data.length), python_int(length)))
    arrays.overwrite(t, replace(buffer, offset=data.length, shape=item.shape), item)
    end = t.op("add", data.length, length)
    return replace(packed, columns=(lists.appended(t, ends, python_int(end)), Numbers.of(buffer, end)))


def item(t: "Tracer", packed: Packed, index: ir.Value) -> Value:
    if isinstance(packed.kind, type):
        return Tuple(tuple(lists.item(t, column, index) for column in packed.columns), packed.kind)
    ends, data = packed.columns
    before = t.op("max", t.op("sub", index, 1), 0)
    previous, end = (numbers.scalar(t, lists.item(t, ends, i)).value for i in (before, index))
    start = t.op("select", t.op("gt", index, 0), previous, 0)
    return replace(data.buffer, offset=start, shape=(t.op("sub", end, start),), read_only=_WRITTEN)


def require_unchanged(t: "Tracer", kernel: ir.Kernel) -> None:
    """Refuses a write into an array after a copy was made where Python would hold the array or a view."""
    if t.copied and (pointer := written_after(kernel, t.copied)):
        line, construct = t.copied[pointer]
        if construct == boxes.WRITTEN:
            raise Misspeculation(construct)
        raise Unsupported(construct, "take a copy", line)
