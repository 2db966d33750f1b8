"""Outer products, and sums of products, as a broadcast multiplication and a reduction.

A product of two matrices is left to NumPy, whose BLAS reuses what is in the cache far better.
"""

from functools import reduce as fold
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.graph import views
from axiswise.graph.elementwise import cast, ufunc
from axiswise.graph.nodes import Node, as_node
from axiswise.graph.reductions import reduce
from axiswise.numpy_release import OUTER_KEEPS_SCALARS_WEAK
from axiswise.types import WEAK_TYPES, is_bfloat16, is_complex, is_half, native


def _nodes(*values: Any) -> list[Node]:
    nodes = list(map(as_node, values))
    if any(is_bfloat16(node.dtype) for node in nodes):  # Each of NumPy's products has its own rule for it.
        raise Unsupported("this product of bfloat16", "multiply, and sum along an axis")
    return nodes


def _sum_of_products(factors: list[Node], axes: Any) -> Node:
    dtype = native(np.result_type(*(factor.dtype for factor in factors)))
    working = np.dtype(np.float32) if is_half(dtype) else dtype
    product = fold(lambda a, b: ufunc(np.multiply, a, b), [cast(factor, working) for factor in factors])
    return cast(reduce(np.add, product, axes, working), dtype)


def ufunc_outer(function: np.ufunc, a: Any, b: Any) -> Node:
    if OUTER_KEEPS_SCALARS_WEAK and {type(a), type(b)} & {*WEAK_TYPES}:
        return ufunc(function, *(it if type(it) in WEAK_TYPES else _nodes(it)[0] for it in (a, b)))
    a, b = _nodes(a, b)
    return ufunc(function, views.reshaped(a, a.shape + (1,) * len(b.shape)), b)


def outer(a: Any, b: Any) -> Node:
    return ufunc_outer(np.multiply, *map(views.ravel, _nodes(a, b)))


def vecdot(x1: Any, x2: Any, /, *, axis: int = -1) -> Node:
    a, b = _nodes(x1, x2)
    return _along(ufunc(np.conjugate, a) if is_complex(a.dtype) else a, b, axis)


def _along(a: Node, b: Node, axis: int) -> Node:
    u, v = views.moveaxis(a, axis, -1), views.moveaxis(b, axis, -1)
    if u.shape[-1] != v.shape[-1]:
        raise ValueError(f"shapes {a.shape} and {b.shape} are not aligned: {u.shape[-1]} != {v.shape[-1]}")
    return _sum_of_products([u, v], -1)


def dot(a: Any, b: Any) -> Node:
    """Also `matmul`, which is the same if one operand is a vector."""
    a, b = _nodes(a, b)
    if min(len(a.shape), len(b.shape)) != 1:
        raise Unsupported("a matrix product of expressions, unless one is a vector")
    return _along(a, views.swapaxes(b, -1, -2) if len(b.shape) > 1 else b, -1)


def einsum(subscripts: Any, /, *operands: Any) -> Node:
    """With an explicit result, and one letter for each axis."""
    inputs, arrow, kept = str(subscripts).replace(" ", "").partition("->")
    terms, nodes = inputs.split(","), _nodes(*operands)
    if not (arrow and inputs.replace(",", "").isalpha() and all(len(set(it)) == len(it) for it in terms)):
        raise Unsupported(f"`np.einsum` with the subscripts {subscripts!r} on an expression")
    np.einsum(subscripts, *(np.ones((1,) * len(node.shape)) for node in nodes))  # For its errors.
    letters = [*kept, *(letter for letter in dict.fromkeys("".join(terms)) if letter not in kept)]
    if len(letters) == len(kept) and len(nodes) == 1:
        raise Unsupported("`np.einsum` that gives a view", "use np.transpose")
    if len(letters) > max(len(kept), *map(len, terms)):
        raise Unsupported("`np.einsum` that multiplies matrices, on an expression")
    factors = []
    for term, node in zip(terms, nodes):
        moved = views.transpose(node, [term.index(letter) for letter in letters if letter in term])
        factors.append(views.index(moved, tuple(slice(None) if it in term else None for it in letters)))
    return _sum_of_products(factors, tuple(range(len(kept), len(letters))))
