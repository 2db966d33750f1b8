"""Builds reductions over any axes out of nodes that reduce one axis.

How the work is divided depends on shapes and strides alone, so the thread count never changes a bit.
"""

import operator
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.graph import views
from axiswise.graph.elementwise import cast, constant, copy, ufunc, where
from axiswise.graph.index_map import IndexMap, identity, permutation, remembered, row, stretch_of
from axiswise.graph.layouts import strides_of
from axiswise.graph.nodes import Leaf, Node, Reduce, as_node, leaf_beside, require_real
from axiswise.graph.operations import LONGEST_UNROLLED, Reduction, interned
from axiswise.graph.paths import frontier
from axiswise.graph.provenance import provenance_of
from axiswise.plan.cuts import (
    BLOCK,
    SHORTEST_CUT,
    Cut,
    Reading,
    choose_cut,
    choose_gpu_cut,
    cut_as_one_stream,
    needs_blocks,
)
from axiswise.runtime.devices import uses_cuda
from axiswise.types import DType, Shape, is_half, is_inexact, native

_REORDERABLE = frozenset(
    {np.add, np.multiply, np.maximum, np.minimum, np.fmax, np.fmin, np.logical_and, np.logical_or}
    | {np.logical_xor, np.bitwise_and, np.bitwise_or, np.bitwise_xor}
)
_MOST_IN_TURN = 64  # See `sum_in_chains`.
_reduction = interned(Reduction)


def keeps_order(function: object, dtype: DType) -> bool:
    """Only sums may round otherwise than NumPy's do."""
    return function is np.multiply and is_inexact(dtype)


def reduce(function: np.ufunc, a: Any, axis: Any = 0, dtype: Any = None, *, keepdims: bool = False) -> Node:
    """As `ufunc.reduce`."""
    if function not in _REORDERABLE:
        raise Unsupported(f"`{function.__name__}.reduce` on an expression")
    node = as_node(a)
    axes = () if not node.shape and axis in (0, -1) else views.checked_axes(node, axis)
    if 0 in node.shape:  # NumPy gives the identity, or its error.
        value = function.reduce(np.ones(min(count_along(node, axes), 1), node.dtype), dtype=dtype)
        total = constant(value, _without(node.shape, axes), node)
    else:
        result, working = _dtypes(function, node.dtype, None if dtype is None else np.dtype(dtype))
        total = cast(_over_axes(function, cast(cast(node, result), working), axes, result), result)
    return _with_kept_axes(total, node, axes) if keepdims else total


def place_of_extreme(function: Callable[..., Any], a: Any, axis: Any, keepdims: bool) -> Node:
    """`function` is `np.argmin` or `np.argmax`."""
    require_real((node := as_node(a)).dtype, function.__name__)
    axes = views.checked_axes(node, None if axis is None else operator.index(axis))
    fibers = views.ravel(node) if axis is None else views.moveaxis(node, axis, -1)
    if fibers.shape[-1] == 0:
        raise ValueError(f"attempt to get {function.__name__} of an empty sequence: shape {node.shape}")
    cut = _cut_for_places(fibers)
    place = _place_in_blocks(function, fibers, cut) if cut else _last_axis(function, fibers)
    return _with_kept_axes(place, node, axes) if keepdims else place


def count_along(node: Node, axes: Sequence[int]) -> int:
    return prod(map(node.shape.__getitem__, axes))


@remembered
def _without(shape: Shape, axes: tuple[int, ...]) -> Shape:
    return tuple(length for axis, length in enumerate(shape) if axis not in axes)


def _with_kept_axes(result: Node, source: Node, axes: Sequence[int]) -> Node:
    return views.reshaped(result, tuple([1 if i in axes else n for i, n in enumerate(source.shape)]))


@cache
def _dtypes(function: np.ufunc, given: DType, wanted: DType | None) -> tuple[DType, DType]:
    """The result's, and the one to work in."""
    dtype = function.reduce(np.ones(1, given), dtype=wanted).dtype
    widens = is_half(dtype) and (function is np.add or (function is np.multiply and dtype == np.float16))
    return dtype, np.dtype(np.float32) if widens else dtype


def _over_axes(function: np.ufunc, node: Node, axes: tuple[int, ...], dtype: DType) -> Node:
    """Moves each group of axes to the end as one axis, and reduces those in turn."""
    in_order = keeps_order(function, dtype)
    groups = _groups(node, [axis for axis in axes if node.shape[axis] > 1], as_one=in_order)
    moved, shape = _grouped(node.shape, axes, *map(tuple, groups))
    node = views.reshaped(views.view(node, moved) if moved else node, shape)
    for _ in groups:
        node = _last_axis(function, node) if in_order else _in_blocks(function, node)
    return node if groups else copy(node)


@remembered
def _grouped(shape: Shape, axes: tuple[int, ...], *groups: tuple[int, ...]) -> tuple[IndexMap | None, Shape]:
    """The transpose that puts the groups last, if it takes one, and then the shape that merges each."""
    last = [axis for group in groups for axis in group]
    moved = permutation(shape, (*(axis for axis in range(len(shape)) if axis not in last), *last))
    lengths = [prod(shape[axis] for axis in group) for group in groups]
    return None if moved == identity(shape) else moved, (*_without(shape, axes), *lengths)


def _groups(node: Node, axes: list[int], *, as_one: bool) -> list[list[int]]:
    """Runs of axes that are evenly spaced in every operand. The last is to be reduced first."""
    if len(axes) < 2:
        return [axes] if axes else []
    strides: list[Shape] = []
    for source, (view, *reshaped) in frontier(node):
        if isinstance(source, Leaf) and not reshaped:
            strides.append(view.combine(0, source.array.strides).steps)
        else:
            strides += [row.steps for row in view.rows]
    return _evenly_spaced(node.shape, tuple(axes), as_one, *strides)


@remembered
def _evenly_spaced(shape: Shape, axes: tuple[int, ...], as_one: bool, *strides: Shape) -> list[list[int]]:
    widest_first = sorted(axes, key=lambda axis: (-sum(abs(steps[axis]) for steps in strides), axis))
    groups = [widest_first[:1]]
    for outer, inner in pairwise(widest_first):
        if as_one or all(steps[outer] == steps[inner] * shape[inner] for steps in strides):
            groups[-1].append(inner)
        else:
            groups.append([inner])

    def urgency(group: list[int]) -> tuple[bool, int]:
        """A short run fuses into the next, and the longest leaves the least to store."""
        length = prod(shape[axis] for axis in group)
        return length <= LONGEST_UNROLLED, length

    return sorted(groups, key=urgency)


def _last_axis(function: Callable[..., Any], node: Node, *, in_turn: bool = False) -> Node:
    dtype = native(node.dtype) if isinstance(function, np.ufunc) else np.dtype(np.intp)
    return Reduce(node.shape[:-1], dtype, (node,), _reduction(function, in_turn), len(node.shape) - 1)


def _cut(node: Node, cut: Cut) -> tuple[Node, Node | None]:
    """The last axis as whole blocks of (`columns`, `rows`), filled row by row; and what is left over."""
    blocks, tail = _blocks(node.shape, *cut)
    return views.view(node, blocks), views.view(node, tail) if tail else None


@remembered
def _blocks(source: Shape, rows: int, columns: int) -> tuple[IndexMap, IndexMap | None]:
    *outer, length = source
    count, rest = divmod(length, rows * columns)
    shape, axis = (*outer, count, columns, rows), len(outer)
    steps = [*({i: 1} for i in range(axis)), {axis: rows * columns, axis + 1: 1, axis + 2: columns}]
    blocks = IndexMap(shape, tuple(row(shape, some) for some in steps))
    return blocks, stretch_of(source, axis, length - rest, rest) if rest else None


def _in_blocks(function: np.ufunc, node: Node, reading: Reading | None = None) -> Node:
    """`reading` is given for the partial results of an earlier cut."""
    if (
        node.shape[-1] < SHORTEST_CUT or provenance_of(node).is_chunked
    ):  # Dask's chunks are cut when they run.
        return _last_axis(function, node)
    fibers, length, is_first = prod(node.shape[:-1]), node.shape[-1], reading is None
    reading = reading or _reading(node)
    if uses_cuda(node.library):
        cut = choose_gpu_cut(fibers, length, reading)
    else:
        cut = choose_cut(fibers, length, reading, node.dtype.itemsize, is_first=is_first)
    if cut is None:
        return _last_axis(function, node)
    blocks, tail = _cut(node, cut)
    partial = _of_columns(function, blocks, in_turn=cut.rows <= _MOST_IN_TURN)
    total = _in_blocks(function, partial, Reading(min(reading.spacing, fibers), (node.dtype.itemsize,)))
    return ufunc(function, total, _last_axis(function, tail)) if tail else total


def _of_columns(function: Callable[..., Any], blocks: Node, *, in_turn: bool = False) -> Node:
    """A result for each column of each block, along one axis."""
    *outer, count, columns, _ = blocks.shape
    return views.reshaped(_last_axis(function, blocks, in_turn=in_turn), (*outer, count * columns))


def _reading(node: Node) -> Reading:
    spacings, sizes = [1], []
    for source, (view, *reshaped) in frontier(node):
        if view.uses(-1):
            sizes.append(source.dtype.itemsize)
            if not reshaped:
                spacings.append(abs(view.combine(0, strides_of(source)).steps[-1]) // sizes[-1])
    return Reading(max(spacings), tuple(sizes))


def _cut_for_places(node: Node) -> Cut | None:
    if provenance_of(node).is_chunked:
        return None
    fibers, length = prod(node.shape[:-1]), node.shape[-1]
    if uses_cuda(node.library) and (cut := choose_gpu_cut(fibers, length, _reading(node))):
        return Cut(cut.rows, 1)
    if needs_blocks(fibers, length):
        return cut_as_one_stream(fibers, length, _reading(node)) or Cut(BLOCK, 1)
    return None


def _place_in_blocks(function: Callable[..., Any], node: Node, cut: Cut) -> Node:
    """The first of the columns' own places whose value is the extreme of all. A NaN is one."""
    extreme = np.maximum if function is np.argmax else np.minimum
    blocks, tail = _cut(node, cut)
    count, block = blocks.shape[-3], cut.rows * cut.columns
    starts = np.add.outer(np.arange(count, dtype=np.intp) * block, np.arange(cut.columns)).ravel()
    values, rows = _of_columns(extreme, blocks), _of_columns(function, blocks)
    partial = Reading(1, (values.dtype.itemsize,))
    best = _in_blocks(extreme, values, partial)
    if tail:
        best = ufunc(extreme, best, _last_axis(extreme, tail))
    is_best = ufunc(np.equal, values, views.expand_dims(best, -1))
    is_best = ufunc(np.logical_or, is_best, ufunc(np.not_equal, values, values))
    places = ufunc(np.add, ufunc(np.multiply, rows, cut.columns), leaf_beside(starts, node))
    place = _in_blocks(np.minimum, where(is_best, places, node.shape[-1]), partial)
    if not tail:
        return place
    return ufunc(np.minimum, place, ufunc(np.add, _last_axis(function, tail), count * block))
