"""A call whose operands have been lined up, as the engine and the Python fallback take it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Literal

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend.interface import Expectation, MappedArgument, Mask, TraceRequest, trapped_flags
from axiswise.interop.ndarrays import is_plain
from axiswise.interop.tensors.array_library import ArrayLibrary
from axiswise.plan.overlap import overlap, overlaps_itself
from axiswise.plan.space import Layout
from axiswise.runtime.blocks import offsets_of, order_in_memory, unit_of
from axiswise.runtime.call import Core, Place, in_place
from axiswise.types import Array, DType, Shape, is_supported, native

# Each result's own shape as far as a signature gives it, with None for a length that it does not.
Prescribed = tuple[tuple[int | None, ...], ...]
_LONGEST_FIXED = 6  # In a call with blocks. The state of a body in space has so many numbers.


@dataclass
class Input:
    """An array that the function gets piece by piece, with the axes of a piece last.

    A piece is a block of `block_rank` axes, a fiber, or an element as NumPy's scalar or as Python's. Axes
    with the same one of a signature's `symbols` have one length. With `numbers`, the array is a stand-in
    for those along its first axis, which take no memory on the CPU. They do not fall.
    """

    array: Array
    kind: Literal["block", "fiber", "element", "python", "is masked", "offset"]
    may_be_written: bool = True
    block_rank: int = 0
    mask: Mask = None
    symbols: Core = ()
    numbers: range | None = None

    @property
    def rank(self) -> int:
        return 1 if self.kind == "fiber" else self.block_rank

    @property
    def outer_shape(self) -> Shape:
        return self.array.shape[: self.array.ndim - self.rank]

    @property
    def core_shape(self) -> Shape:
        return self.array.shape[self.array.ndim - self.rank :]

    @property
    def is_scattered(self) -> bool:
        return self.kind == "block" and is_plain(self.array) and not order_in_memory(self.array, self.rank)


@dataclass
class KernelCall:
    """Any of `arguments` that is not an `Input` goes whole to every call. The last few are `keywords`.

    shape: that of the inputs broadcast together, less their pieces' axes. A result's own axes go at `axis`.
    item, name_item: words for a fiber, and for a position that is no index into the caller's arrays.
    library: whose device the results are made on. Without one, it is that of the arrays.
    private, calls_first_twice, listed: as in `Call` and its `Convention`.
    fixes_lengths: whether the kernel of a call with blocks is for their very lengths, where those are small.
    """

    function: Any
    arguments: Sequence[Any]
    keywords: tuple[str, ...]
    shape: Shape
    axis: Place
    expectation: Expectation
    outs: Sequence[Array | None] = ()
    prescribed: Prescribed = ()
    name_item: Callable[..., str] | None = None
    library: ArrayLibrary | None = None
    private: tuple[int, ...] = ()
    calls_first_twice: bool = True
    listed: set[int] | None = None
    fixes_lengths: bool = True
    item: str = ""

    @property
    def inputs(self) -> list[Input]:
        return [argument for argument in self.arguments if type(argument) is Input]

    @property
    def roots(self) -> list[Any]:
        """The objects from which the function can reach whatever it captures."""
        return [self.function, *(argument for argument in self.arguments if type(argument) is not Input)]

    def is_shared(self, source: Input) -> bool:
        """Whether a write into one of its pieces may change what another fiber, or argument, reads."""
        others = (it.array for it in self.inputs if it is not source)
        is_broadcast, array = prod(source.outer_shape) < prod(self.shape), source.array
        return is_broadcast or overlaps_itself(array) or any(overlap(array, it) for it in others)

    def shared_fibers(self) -> list[int]:
        """The positions of the arguments through which Python could write what other fibers read."""
        fibers = ((i, it) for i, it in enumerate(self.arguments) if type(it) is Input and it.rank)
        writable = ((i, it) for i, it in fibers if it.may_be_written and it.array.flags.writeable)
        return [i for i, it in writable if i not in self.private and self.is_shared(it)]

    def request(self, refuted: frozenset[str]) -> TraceRequest:
        """Raises `Unsupported` for a call that no kernel could take, whatever its function."""
        wanted = self.expectation
        if not self.inputs:
            raise Unsupported("a call with no array or number among its arguments")
        if refused := [str(it) for it in wanted.dtypes or () if not (is_supported(it) and it.isnative)]:
            raise Unsupported(f"a result of dtype {refused[0]}")
        if self.outs:
            wanted = replace(wanted, stored_as=tuple(map(storable_dtype, self.outs)))
        mapped = [self._mapped(i, it) if type(it) is Input else None for i, it in enumerate(self.arguments)]
        return TraceRequest(tuple(mapped), self.keywords, wanted, refuted, trapped_flags())

    def _mapped(self, position: int, source: Input) -> MappedArgument:
        array = source.array
        if not is_plain(array):
            raise Unsupported(f"a call on a {type(array).__name__}", "pass its bare numbers")
        if not is_supported(array.dtype):
            raise Unsupported(f"a call on an array of dtype {array.dtype}")
        is_shared = prod(source.outer_shape) == 1 < prod(self.shape)
        is_writable = source.may_be_written and (array.flags.writeable or position in self.private)
        is_writable &= bool(source.rank)
        mapped = MappedArgument(source.kind, array.dtype, is_shared, is_writable, source.mask)
        if not (source.rank and self._has_blocks):
            return mapped
        longest = _LONGEST_FIXED if self.fixes_lengths else 0
        symbols = source.symbols or [f"{position} {axis}" for axis in range(source.rank)]
        core = tuple(n if 0 < n <= longest else symbol for n, symbol in zip(source.core_shape, symbols))
        order = order_in_memory(array, source.rank)
        assert order or self.arguments[position - 1].kind == "offset"
        return replace(mapped, core=core, order=order, shared=is_shared or order is None)

    @property
    def _has_blocks(self) -> bool:
        return any(it.kind == "block" for it in self.inputs) or max(self.expectation.ranks or (0,)) > 1

    def with_offsets(self) -> "KernelCall":
        """With an input that the function does not get before each scattered block."""
        arguments, moved = list[Any](), []
        for it in self.arguments:
            if type(it) is Input and it.is_scattered:
                arguments.append(Input(offsets_of(it.array, it.rank), "offset"))
            moved.append(len(arguments))
            arguments.append(it)
        return replace(self, arguments=arguments, private=tuple(moved[position] for position in self.private))

    def layout(self, array: Array, core_rank: int) -> Layout:
        """How `array` lies along this call's shape. Its last axes are those of a fiber or a block."""
        rank = array.ndim - core_rank
        strides = [stride * (length > 1) for length, stride in zip(array.shape[:rank], array.strides)]
        rows, row_stride = (array.shape[-1], array.strides[-1]) if core_rank else (1, array.itemsize)
        if core_rank > 1:
            if not order_in_memory(array, core_rank):
                return self.whole_layout(array)
            steps = [stride for length, stride in zip(array.shape[rank:], array.strides[rank:]) if length > 1]
            rows, row_stride = prod(array.shape[rank:]), min(steps, key=abs, default=array.itemsize)
        return Layout((0,) * (len(self.shape) - rank) + tuple(strides), rows, row_stride, array.itemsize)

    def whole_layout(self, array: Array) -> Layout:
        return Layout((0,) * len(self.shape), array.size, unit_of(array), array.itemsize)

    def with_core_in_place(self, result: Array, core: Shape) -> Array:
        """`result` has this call's shape and then its own axes, which may be flattened into one."""
        if not core:
            return result
        rank = len(self.shape)
        order = in_place(range(rank), range(rank, rank + len(core)), self.axis)
        return result.reshape(self.shape + core).transpose(order)

    @property
    def unit(self) -> str:
        """What the function gets in one call."""
        has_fibers = self.expectation.ranks or any(it.kind in ("block", "fiber") for it in self.inputs)
        return self.item or ("fiber" if has_fibers else "element")

    def name_of(self, position: int) -> str:
        """Of the fiber at a `position` in C order."""
        if self.name_item:
            return self.name_item(int(position))
        return f"{self.unit} {tuple(map(int, np.unravel_index(position, self.shape)))}"

    def note(self, position: int, line: tuple[str, int] | None) -> str:
        """For a fiber's exception."""
        return f"axiswise: in {self.name_of(position)}" + (", at {}:{}".format(*line) if line else "")


def storable_dtype(out: Array | None) -> DType | None:
    """The type that a kernel stores into `out`, if it can."""
    return native(out.dtype) if out is not None and is_supported(native(out.dtype)) else None
