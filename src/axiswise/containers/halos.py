"""A call on the windows of Dask arrays has a task for each block, which gets a halo from its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from operator import getitem
from typing import Any

import numpy as np

from axiswise.containers.blocks import BlockTask, Chunks, as_dask, common_chunks, dask_array
from axiswise.errors import Unsupported
from axiswise.frontend.bundles import Bundle, bundle_of, packed, parts_of
from axiswise.graph.handle import outside_scope
from axiswise.interop.containers import is_dask
from axiswise.interop.ndarrays import is_masked_array
from axiswise.runtime import options
from axiswise.runtime.call import Call
from axiswise.runtime.columns import broken_promise
from axiswise.runtime.description import ResultType
from axiswise.runtime.execution import on_arrays
from axiswise.runtime.explain import name_of
from axiswise.runtime.fallback import fall_back
from axiswise.runtime.freezing import frozen
from axiswise.runtime.joining import holds
from axiswise.runtime.operands import as_operand
from axiswise.types import DType, Shape


@dataclass
class _BlockCall:
    """The call on one block, with None at the blocks' `positions`. `depths` are those of the halos before."""

    call: Call
    positions: list[int]
    depths: dict[int, int]
    types: list[ResultType]
    bundle: Bundle | None

    @property
    def is_lone(self) -> bool:
        """Whether a task gives an array, and not a tuple of them."""
        return len(self.types) == 1 and not self.types[0].core

    def core_start(self, rank: int) -> int:
        """A result's own axes come after that of the windows."""
        return int(self.call.axis or 0) % rank + 1

    def with_core(self, axes: Sequence[Any], core: Sequence[Any]) -> tuple[Any, ...]:
        """Something for each axis of a result."""
        after = self.core_start(len(axes)) if core else 0
        return *axes[:after], *core, *axes[after:]

    def run(self, place: tuple[slice, ...], *blocks: Any) -> Any:
        windows, arguments, own = self.call.windows, list(self.call.arguments), {}
        assert windows
        for position, block in zip(self.positions, blocks):
            arguments[position] = block
        for axis, depth in self.depths.items():
            low, high = int(place[axis].start), int(place[axis].stop)
            start = low - depth if windows.wraps else max(low - depth, 0)
            own[axis] = start, slice(low + -low % windows.step - start, high - start, windows.step)
        return on_arrays(self.call._replace(arguments=arguments, windows=windows.within(own)))

    def __call__(self, shape: Shape, place: tuple[slice, ...], *blocks: Any) -> Any:
        if 0 in shape:
            parts = [np.empty(self.with_core(shape, core or ()), dtype) for dtype, core, _ in self.types]
        else:
            value = self.run(place, *blocks)
            if isinstance(value, dict) and self.bundle:
                value = tuple(value[key] for key in self.bundle.keys)
            if self.bundle and not bundle_of(value) and np.isnan(np.ma.getdata(value)).all():
                if value.ndim > len(shape):  # It had no call, so it does not know which results are arrays.
                    value = value.take(0, self.core_start(len(shape)))
                value = (value,) * len(self.types)
            pairs = zip(parts_of(value), self.types, strict=True)
            parts = [self._shaped(_as_promised(part, it.dtype), shape, it.core or ()) for part, it in pairs]
        return parts[0] if self.is_lone else tuple(parts)

    def _shaped(self, block: Any, shape: Shape, core: Shape) -> Any:
        if core and block.ndim == len(shape):  # No window gave an array.
            axis = self.core_start(len(shape))
            block = np.expand_dims(block, axis).repeat(core[0], axis)
        if self.call.new_dim is not None and block.shape != (promised := self.with_core(shape, core)):
            raise ValueError(f"a block of the lazy result has shape {block.shape}, and not {promised}")
        return block


def _as_promised(block: Any, dtype: DType) -> Any:
    block = as_operand(block, "result")
    if not holds(dtype, block.filled(0) if is_masked_array(block) else block):
        raise broken_promise(block.dtype, dtype)
    return block.astype(dtype, copy=False)


def with_halos(call: Call, on_stand_ins: Call) -> Any:
    """The lazy results. `on_stand_ins` is the same call on arrays that take no memory."""
    from dask.layers import ArraySliceDep

    windows, described = call.windows, None
    assert windows
    try:
        with options.options(compile=True):  # The option must change no result's type.
            described = windows.describe(on_stand_ins)
    except Unsupported as refusal:
        fall_back(call.function, refusal)
    operands, chunks, depths = _overlapped(call)
    constants = [None if position in operands else it for position, it in enumerate(call.arguments)]
    function, constants = frozen((call.function, constants))
    shipped = call._replace(function=function, arguments=constants, out=None)
    work = _BlockCall(shipped, list(operands), depths, *described or ([], None))
    if call.new_length is not None:
        work.types = [
            it if it.core == () else it._replace(core=it.core or (call.new_length,)) for it in work.types
        ]
    if not described or any(it.core is None for it in work.types):
        _learn_types(work, operands, chunks)
    steps = [windows.step if axis in depths else 1 for axis in range(len(chunks))]
    made = tuple(map(_stepped, chunks, steps))
    index = list(range(len(chunks)))
    pairs = [
        ArraySliceDep(made),
        index,
        ArraySliceDep(chunks),
        index,
        *(x for it in operands.values() for x in it),
    ]
    like = next(
        (it for it in on_stand_ins.arguments[: len(call.operands)] if is_masked_array(it)), np.empty(0)
    )
    metas = [
        np.empty_like(like, it.dtype, shape=(0,) * (len(index) + len(it.core or ()))) for it in work.types
    ]
    blockwise, name = dask_array().blockwise, name_of(call.function).strip("<>")
    task = BlockTask(work, options.for_tasks(has_warned=not described))
    meta = metas[0] if work.is_lone else np.empty((0,) * len(index), object)  # Each block is then a tuple.
    array = blockwise(
        task, index, *pairs, adjust_chunks=dict(enumerate(made)), align_arrays=False, meta=meta, token=name
    )
    if work.is_lone:
        return packed([array], work.bundle)
    parts = []
    for number, (meta, (_, core, _)) in enumerate(zip(metas, work.types)):
        new = dict(enumerate(core or (), len(index)))
        own = work.with_core(index, [*new])
        parts.append(blockwise(getitem, own, array, index, number, None, new_axes=new, meta=meta, token=name))
    return packed(parts, work.bundle)


def _stepped(chunks: Chunks, step: int) -> Chunks:
    ends = (-(-end // step) for end in accumulate(chunks, initial=0))
    return tuple(high - low for low, high in pairwise(ends))


def _overlapped(call: Call) -> tuple[dict[int, tuple[Any, list[Any]]], tuple[Chunks, ...], dict[int, int]]:
    """The arguments that come in blocks, with their indices; the chunks without halos; and the halos before.

    Chunks that a halo would span are merged. An axis that it would cover comes whole, and so does any of an
    argument that is no operand. Those have negative indices.
    """
    from dask.array.overlap import ensure_minimum_chunksize, overlap

    assert call.windows
    arrays = {
        i: as_dask(it if is_dask(it) else as_operand(it, call.name_of(i)))
        for i, it in enumerate(call.arguments)
        if i in call.operands
    }
    rank = max(it.ndim for it in arrays.values())
    along = None if call.axis is None else call.axis % rank
    operands: dict[int, tuple[Any, list[Any]]] = {
        i: (it, list(range(rank)) if it.ndim == rank else [along]) for i, it in arrays.items()
    }
    shape = np.broadcast_shapes(*(it.shape for it in arrays.values() if it.ndim == rank))
    halos = call.windows.halos(along)
    whole = {axis for axis, depths in halos.items() if max(depths) >= shape[axis]}
    outer: Any = {axis: length for axis, length in enumerate(shape) if axis not in whole}
    chunks: Any = {axis: (shape[axis],) for axis in whole} | common_chunks(list(operands.values()), outer)
    for axis in halos.keys() - whole:
        chunks[axis] = ensure_minimum_chunksize(max(halos[axis]), chunks[axis])
    halos = {axis: it if len(chunks[axis]) > 1 else (0, 0) for axis, it in halos.items()}
    for position, (array, index) in operands.items():
        array = array.rechunk(
            tuple(chunks[it] if n == shape[it] else (n,) for it, n in zip(index, array.shape))
        )
        depths = {
            own: halos[it][0] if call.windows.wraps else halos[it]
            for own, it in enumerate(index)
            if it in halos
        }
        operands[position] = overlap(array, depths, "periodic" if call.windows.wraps else "none"), index
    for position, argument in enumerate(call.arguments):
        if position not in operands and is_dask(argument):
            operands[position] = (
                argument.rechunk(-1),
                [-64 * position - axis for axis in range(argument.ndim)],
            )
    return operands, tuple(chunks[axis] for axis in range(rank)), {axis: it[0] for axis, it in halos.items()}


def _learn_types(
    work: _BlockCall, operands: dict[int, tuple[Any, list[Any]]], chunks: tuple[Chunks, ...]
) -> None:
    """Where the compiler cannot tell them, the first block of the first real fiber decides."""
    from dask.base import compute

    firsts = [
        array.blocks[(0,) * array.ndim][
            tuple(slice(1 if it >= 0 and it not in work.depths else None) for it in index)
        ]
        for array, index in operands.values()
    ]
    with options.chosen(options.for_tasks(has_warned=True)), outside_scope():
        first = work.run(tuple(slice(0, it[0]) for it in chunks), *compute(*firsts))
    parts, after = ([as_operand(it, "result") for it in parts_of(first)], work.core_start(len(chunks)))
    work.types = [ResultType(it.dtype, it.shape[after:][: it.ndim - len(chunks)]) for it in parts]
    work.bundle = bundle_of(first)
