"""What Dask's tasks have in common."""

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np

from axiswise.graph.handle import outside_scope
from axiswise.interop.ndarrays import is_plain, is_tensor
from axiswise.interop.tensors.device_array import unbroadcast
from axiswise.runtime import options
from axiswise.runtime.call import Place, in_place
from axiswise.types import DType, Shape

Chunks = tuple[int, ...]
Index = Sequence[str]  # A symbol for each axis, as `blockwise` takes them.
_PLACE = re.compile(r"(axiswise: in \w+ )\(([\d, ]*)\)")  # The index in a failure's note.


@dataclass
class BlockTask:
    """Runs `work` on one block of each operand, under the options of the call that built the graph."""

    work: Callable[..., Any]
    settings: dict[str, Any]
    token: str = field(default_factory=lambda: uuid4().hex)

    def __dask_tokenize__(self) -> str:
        """Never the same twice, since a function's globals may have changed in between."""
        return self.token

    def __call__(self, window: tuple[slice, ...], *blocks: Any) -> Any:
        try:
            with options.chosen(self.settings), outside_scope():
                return self.work(tuple(it.stop - it.start for it in window), *map(_only_block, blocks))
        except Exception as error:
            notes = getattr(error, "__notes__", [])
            notes[:] = [_PLACE.sub(lambda found: _in_whole_array(found, window), note) for note in notes]
            raise


def _only_block(block: Any) -> Any:
    """`blockwise` gives a list along each axis that the result lacks. To join those would copy."""
    while type(block) is list:
        (block,) = block
    return block


def _in_whole_array(found: re.Match[str], window: tuple[slice, ...]) -> str:
    index = [int(number) for number in re.findall(r"\d+", found[2])]
    if len(index) != len(window):
        return found[0]
    return f"{found[1]}{tuple(i + int(part.start) for i, part in zip(index, window))}"


def dask_array() -> Any:
    return sys.modules["dask.array"]


def as_dask(array: Any) -> Any:
    """Dask copies an array that it takes in, so it gets only one item along an axis that is broadcast."""
    module = dask_array()
    if isinstance(array, module.Array):
        return array
    can_be_sized = array.size and not array.dtype.hasobject
    chunks = module.core.normalize_chunks("auto" if can_be_sized else -1, array.shape, dtype=array.dtype)
    if not is_plain(array):  # Dask's broadcast would drop a mask.
        return module.from_array(array, chunks, name=False, asarray=False)
    distinct = unbroadcast(array)
    own_chunks = tuple(it if sum(it) == length else (length,) for it, length in zip(chunks, distinct.shape))
    return module.broadcast_to(module.from_array(distinct, own_chunks, name=False), array.shape, chunks)


def empty_meta(rank: int, dtype: DType) -> Any:
    """Without it, Dask calls a task on made-up data to learn its type."""
    return np.empty((0,) * rank, dtype)


def common_chunks(operands: Sequence[tuple[Any, Index]], outer: dict[str, int]) -> dict[str, Chunks]:
    """Those of the largest operand, which then need not move. Of equals, the finest gives most tasks."""
    chunks: dict[str, Chunks] = {}
    for array, index in sorted(operands, key=lambda it: (it[0].nbytes, it[0].npartitions), reverse=True):
        spanned = [symbol for symbol, length in zip(index, array.shape) if outer.get(symbol) == length]
        wanted: dict[str, Chunks] = {symbol: (length,) for symbol, length in zip(index, array.shape)}
        wanted |= {symbol: chunks.get(symbol, array.chunks[index.index(symbol)]) for symbol in spanned}
        wanted = _within_limit(array, wanted, free=set(spanned) - chunks.keys())
        chunks |= {symbol: wanted[symbol] for symbol in spanned}
    return {symbol: tuple(filter(None, chunks[symbol])) or (0,) for symbol in outer}


def _within_limit(array: Any, wanted: dict[str, Chunks], free: set[str]) -> dict[str, Chunks]:
    """The `free` axes are cut finer if the others, once whole, would swell a block beyond Dask's own size."""
    from dask import config, utils

    limit = utils.parse_bytes(config.get("array.chunk-size"))
    size = prod(map(max, wanted.values())) * array.dtype.itemsize
    if size <= limit or tuple(wanted.values()) == array.chunks or array.dtype.hasobject:
        return wanted
    asked = tuple("auto" if symbol in free else chunks for symbol, chunks in wanted.items())
    finer = dask_array().core.normalize_chunks(asked, array.shape, limit, array.dtype, array.chunks)
    return dict(zip(wanted, finer))


class Layer(NamedTuple):
    """What Dask is told of a result. Its `core` axes go at `place`. Its blocks are `like` an array."""

    name: str
    dtype: DType
    core: Shape = ()
    place: Place = 0
    like: Any = None

    def of(self, function: Callable[..., Any], pairs: list[Any], outer: list[str]) -> Any:
        """`pairs` are each argument and its index, as `blockwise` takes them."""
        own = {f"result {i}": length for i, length in enumerate(self.core)}
        index = in_place(outer, list(own), self.place)
        like = empty_meta(1, self.dtype) if self.like is None or is_tensor(self.like) else self.like
        meta = dask_array().utils.meta_from_array(like.reshape(-1), len(index), self.dtype)
        return dask_array().blockwise(
            function, index, *pairs, new_axes=own, align_arrays=False, meta=meta, token=self.name
        )


def map_blocks(
    work: Callable[..., Any],
    operands: Sequence[tuple[Any, Index]],
    outer: dict[str, int],
    layer: Layer,
    *,
    has_warned: bool = False,
) -> Any:
    """`work(shape, *blocks)` for each block of the `outer` axes. The operands' other axes come whole."""
    from dask.layers import ArraySliceDep

    chunks = common_chunks(operands, outer)
    pairs = [ArraySliceDep(tuple(chunks.values())), list(outer)] if outer else [(), None]
    for array, index in operands:
        wanted = [chunks[symbol] if outer.get(symbol) == n else (n,) for symbol, n in zip(index, array.shape)]
        pairs += [array.rechunk(tuple(wanted)), index]
    return layer.of(BlockTask(work, options.for_tasks(has_warned=has_warned)), pairs, list(outer))
