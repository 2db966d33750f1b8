"""The nodes of an expression. They never change, and know their shape and dtype."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from operator import attrgetter
from typing import Any, ClassVar

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend import bytecode
from axiswise.graph.index_map import IndexMap
from axiswise.graph.operations import CallOnFibers, Elementwise, Reduction
from axiswise.interop.ndarrays import as_array, is_plain
from axiswise.interop.tensors.array_library import ArrayLibrary, common_library, library_of, portable
from axiswise.interop.tensors.device_array import is_on_gpu
from axiswise.runtime.devices import library_for
from axiswise.types import Array, DType, Shape, is_complex, is_supported, native


def _fields(*names: str) -> Any:
    """A property that runs no Python, since every evaluation reads it of every node."""
    return property(attrgetter(*names))


@dataclass(eq=False, repr=False)
class Node:
    shape: Shape
    dtype: DType
    operands: tuple["Node", ...]
    strides: Shape | None = field(default=None, init=False)  # Remembered by `layouts.strides_of`.
    provenance: Any = field(default=None, init=False)  # Remembered by `provenance.provenance_of`.
    library: ArrayLibrary | None = field(default=None, init=False)  # Of the arrays that it is computed from.
    generation: int = field(default=0, init=False)  # Of the first pass to compute it: see `handle.Scope`.
    detail: ClassVar[Any] = None  # What else a kernel depends on.
    argument: ClassVar[Any] = None  # What it gives a kernel without being computed.

    def __post_init__(self) -> None:
        for operand in self.operands:
            if (library := operand.library) and library is not self.library:
                self.library = common_library((self.library, library)) if self.library else library


@dataclass(eq=False, repr=False)
class Leaf(Node):
    """`array` is a private view of `origin`, whose owner could change its shape."""

    array: Array
    origin: Array
    argument = _fields("array")

    def __post_init__(self) -> None:
        self.library = library_of(self.origin)


@dataclass(eq=False, repr=False)
class Whole(Node):
    """An argument that goes whole to every call of a kernel: a NumPy scalar, or a user's function."""

    value: Any
    argument = _fields("value")


@dataclass(eq=False, repr=False)
class View(Node):
    index_map: IndexMap
    detail = _fields("index_map")


@dataclass(eq=False, repr=False)
class ReadOnlyView(View):
    """What `np.broadcast_to` gives."""


@dataclass(eq=False, repr=False)
class Reshape(Node):
    """Its operand's elements in C order."""


@dataclass(eq=False, repr=False)
class Map(Node):
    """`operation` on the elements of the operands, broadcast together."""

    operation: Elementwise
    detail = _fields("operation")


@dataclass(eq=False, repr=False)
class Reduce(Node):
    """Drops one axis, which is not empty."""

    operation: Reduction
    axis: int
    detail = _fields("operation", "axis")


@dataclass(eq=False, repr=False)
class Cross(Node):
    """Both operands have this node's shape and dtype."""

    axis: int
    detail = _fields("axis")


@dataclass(eq=False, repr=False)
class Apply(Node):
    """One result of a user's function. The operands are it and its arguments, with their fibers last."""

    operation: CallOnFibers
    position: int
    detail = _fields("operation", "position")


@dataclass(eq=False, repr=False)
class Join(Node):
    """Its operands one after another along `axis`. No kernel fuses it: each is computed into its place."""

    axis: int
    order: Shape  # Of its axes in memory, outermost first.


def leaf(array: Array) -> Leaf:
    return Leaf(array.shape, array.dtype, (), array.view(), array)


def leaf_beside(array: Array, other: Node) -> Leaf:
    """For an array of our own making. It goes where `other` is, and is handed back as that would be."""
    node = leaf(array)
    node.library = library_for(other.library, [array]) if is_on_gpu(array) else other.library
    return node


def portable_leaf(array: Array) -> Leaf:
    """For a list, or what a fused function captures or makes. It follows the other operands to a GPU."""
    node = leaf(array)
    node.library = portable(node.library)
    return node


def asked_for(node: Node) -> Node:
    """For a new node whose dtype the user has named. That may bear on how its library hands it back."""
    node.library = node.library and node.library.with_dtype(node.dtype)
    return node


def whole(value: Any) -> Whole:
    return Whole((), value.dtype if isinstance(value, np.generic) else np.dtype(object), (), value)


def as_node(operand: Any) -> Node:
    """For an operand that kernels will compute on."""
    if not isinstance(operand, Node):
        array = as_array(operand, "operand")
        if not is_plain(array):
            raise Unsupported(f"an operand of the subclass {type(array).__name__}", "pass np.asarray() of it")
        operand = portable_leaf(array) if isinstance(operand, (list, tuple, range)) else leaf(array)
    require_supported(operand.dtype)
    return operand  # type: ignore[no-any-return]


@cache
def can_compute(dtype: DType) -> bool:
    return bytecode.IS_TESTED and is_supported(native(dtype))


@cache
def require_supported(dtype: DType) -> None:
    if not can_compute(dtype):
        raise Unsupported(f"an expression of dtype {dtype}")


def require_real(dtype: DType, name: str) -> None:
    if is_complex(dtype):
        raise Unsupported(f"`{name}` of a complex expression")


def in_order(roots: Iterable[Node]) -> list[Node]:
    """Each node once, after its operands. A chain may be far deeper than Python's stack."""
    ordered: dict[Node, None] = {}
    parents: list[Node] = []
    unvisited = [iter(roots)]  # Also each parent's operands.
    while True:
        for node in unvisited[-1]:
            if node.operands and node not in ordered:
                parents.append(node)
                unvisited.append(iter(node.operands))
                break
            ordered[node] = None
        else:
            if not parents:
                return list(ordered)
            ordered[parents.pop()] = None
            del unvisited[-1]
