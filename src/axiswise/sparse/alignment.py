"""Checks the operands of `apply`, and finds the pattern of its result."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from axiswise.errors import UnsupportedError
from axiswise.expressions.expr import Expr
from axiswise.graph.eager import array_of
from axiswise.graph.handle import memory_of, node_of, read
from axiswise.interop.tensors.array_library import ArrayLibrary, common_library, library_of
from axiswise.sparse.adapters import Adapter, adapter_of
from axiswise.sparse.calling import bare
from axiswise.sparse.checking import canonical
from axiswise.sparse.merging import merge
from axiswise.sparse.operands import Aligned, Merged, Operand, dense_operand
from axiswise.sparse.ordering import coordinates_of, rearranged
from axiswise.sparse.pattern import Pattern, Stored
from axiswise.sparse.sampling import is_cheaper_whole, sample
from axiswise.types import Array, Shape


def align(
    first: Adapter, others: Sequence[Any], kept: str, out: Adapter | None
) -> tuple[Pattern, list[Operand], Stored | None]:
    """The result's pattern, all the operands, and the canonical form of `out` if it is one of them.

    The pattern has arrays of its own, unless they are those of `out`.
    """
    given = [first, *(_checked(other, f"others[{i}]", first.shape) for i, other in enumerate(others))]
    adapters = [it for it in given if isinstance(it, Adapter)]
    library = common_library(map(_library_of, (*given, out)))
    if library and library.gpu is not None and len(adapters) > 1:
        raise UnsupportedError(
            f"several sparse operands cannot be merged on {library.device}; move them to the CPU"
        )
    # The check copies a pattern at little cost, but only where it is sure to be the result's is that of use.
    needs_copy, is_sure = out is not first, len(adapters) == 1 or kept == "first"
    stored = [
        canonical(it.stored, it.name, copies_pattern=it is first and needs_copy and is_sure)
        for it in adapters
    ]
    own = next((one for one, it in zip(stored, adapters) if out and it.tensor is out.tensor), None)
    pattern, sparse = _in_one_pattern(stored, kept)
    if pattern is stored[0].pattern and needs_copy and not is_sure:
        pattern = canonical(stored[0], first.name, copies_pattern=True).pattern
    remaining = iter(sparse)
    return pattern, [next(remaining) if isinstance(it, Adapter) else _dense(it, pattern) for it in given], own


def _in_one_pattern(stored: Sequence[Stored], kept: str) -> tuple[Pattern, list[Operand]]:
    """The `kept` pattern in the first operand's format, and each operand's values in it."""
    first = stored[0].pattern
    patterns, columns = zip(*(rearranged(it.pattern, first.format, it.values) for it in stored))
    if all(_are_equal(first, other) for other in patterns[1:]):
        return first, [Aligned(values) for (values,) in columns]
    merged = merge(patterns, kept)
    operands: list[Operand] = [Merged(values, merged, i) for i, (values,) in enumerate(columns)]
    if kept == "first":
        operands[0] = Aligned(stored[0].values)
    return merged.pattern, operands


def _checked(other: Any, name: str, shape: Shape) -> Adapter | Expr | Array:
    if adapter := adapter_of(other, name):
        if adapter.shape != shape:
            raise ValueError(f"`{name}` has shape {adapter.shape}, but `a` has shape {shape}")
        return adapter
    dense = other if isinstance(other, Expr) else bare(other, name)
    if dense.ndim > len(shape) or any(n not in (1, m) for n, m in zip(dense.shape[::-1], shape[::-1])):
        raise ValueError(f"`{name}` of shape {dense.shape} does not broadcast to the shape of `a`, {shape}")
    return dense


def _library_of(operand: Any) -> ArrayLibrary | None:
    if isinstance(operand, Adapter):
        return operand.library
    return node_of(operand).library if isinstance(operand, Expr) else library_of(operand)


def _are_equal(a: Pattern, b: Pattern) -> bool:
    return all(np.array_equal(x, y) for x, y in zip((a.pointers, *a.indices), (b.pointers, *b.indices)))


def _dense(operand: Any, pattern: Pattern) -> Operand:
    if isinstance(operand, Expr):
        if not pattern.count:
            return Aligned(np.empty(0, operand.dtype))
        if memory_of(operand) is None and not is_cheaper_whole(node := read(operand), pattern.count):
            return Aligned(sample(node, coordinates_of(pattern)))
        operand = array_of(operand)
    return dense_operand(operand, pattern.format.shape)
