"""Evaluates an expression at stored positions alone.

Its graph is rewritten into one over those positions, in which the arrays are gathered from. That graph is
planned and fused like any other.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from math import prod
from typing import Any, NamedTuple, cast

import numpy as np

from axiswise.frontend import arrays
from axiswise.frontend.tracer import Tracer
from axiswise.frontend.values import INT, Scalar, Value
from axiswise.frontend.values import Array as Symbolic
from axiswise.graph import views
from axiswise.graph.elementwise import mapped
from axiswise.graph.evaluation import evaluate
from axiswise.graph.nodes import (
    Apply,
    Cross,
    Leaf,
    Map,
    Node,
    Reduce,
    Reshape,
    View,
    Whole,
    can_compute,
    in_order,
    leaf,
    whole,
)
from axiswise.graph.operations import (
    CallOnElements,
    Cast,
    Determinant,
    Elementwise,
    Function,
    factors_of,
)
from axiswise.ragged import memory
from axiswise.types import Array, Shape


def is_cheaper_whole(node: Node, count: int) -> bool:
    """A user's function could fail where no value is stored, so it never runs there."""
    has_user_code = any(
        isinstance(it, Map) and isinstance(it.operation, CallOnElements) for it in in_order([node])
    )
    return not can_compute(node.dtype) or (prod(node.shape) <= count and not has_user_code)


def sample(node: Node, coordinates: Sequence[Array]) -> Array:
    """`node` broadcasts to the shape that the `coordinates` index."""
    shape = coordinates[0].shape
    index = tuple(_variable(mapped(Cast(INT), INT, leaf(column))) for column in coordinates)
    sampled = _Sampler(coordinates[0]).rewrite(_broadcast(node, index, shape))
    return evaluate([views.stretched(sampled, shape)])[0]


class _Sum(NamedTuple):
    """An index along one axis. Views that add up to the same one share their work."""

    start: int
    terms: frozenset[tuple[Node, int]] = frozenset()


class _Visit(NamedTuple):
    """`node` at an index whose parts broadcast to `shape`."""

    node: Node
    at: tuple[_Sum, ...]
    shape: Shape


@dataclass(frozen=True)
class _Gather(Elementwise):
    """The first operand is a whole array, and the others are an index that is in bounds."""

    def trace(self, t: Tracer, *values: Value) -> Value:
        return _Load(cast(Symbolic, values[0])).trace(t, *values[1:])

    def in_python(self, *values: Any) -> Any:
        return values[0][values[1:]]


@dataclass(frozen=True)
class _Load(Elementwise):
    array: Symbolic

    def on_scalars(self, t: Tracer, *values: Value) -> Value:
        return arrays.load(t, self.array, tuple(cast(Scalar, value).value for value in values))


def _variable(node: Node) -> _Sum:
    return _Sum(0, frozenset({(node, 1)}))


def _combined(start: int, weights: Sequence[int], index: Sequence[_Sum]) -> _Sum:
    terms = Counter[Node]()
    for weight, part in zip(weights, index):
        start += weight * part.start
        terms.update({node: weight * factor for node, factor in part.terms})
    return _Sum(start, frozenset(term for term in terms.items() if term[1]))


def _broadcast(node: Node, index: tuple[_Sum, ...], shape: Shape) -> _Visit:
    own = index[len(index) - len(node.shape) :]
    return _Visit(node, tuple(_Sum(0) if n == 1 else part for n, part in zip(node.shape, own)), shape)


_Recipe = tuple[list[_Visit], Callable[..., Node]]  # The visits that one needs, and its node from theirs.


class _Sampler:
    """Remembers each array and each index that it has made, so that the new graph shares them."""

    def __init__(self, like: Array) -> None:
        self.like = like  # It has an element for each stored value.
        self.arrays: dict[Node, Array] = {}
        self.numbers: dict[tuple[np.ufunc, Node, Node | int], Node] = {}

    def rewrite(self, root: _Visit) -> Node:
        """A chain may be far deeper than Python's stack."""
        recipes: dict[_Visit, _Recipe] = {}
        done: dict[_Visit, Node] = {}
        stack = [root]
        while stack:
            if stack[-1] not in recipes:
                recipes[stack[-1]] = self.recipe(*stack[-1])
            needed, build = recipes[stack[-1]]
            if waiting := [visit for visit in needed if visit not in done]:
                stack += waiting
            elif (visit := stack.pop()) not in done:
                done[visit] = build(*(done[it] for it in needed))
        return done[root]

    def recipe(self, node: Node, index: tuple[_Sum, ...], shape: Shape) -> _Recipe:
        if isinstance(node, Whole):
            return [], lambda: node
        if isinstance(node, Map):
            operation = Cast(node.dtype) if isinstance(node.operation, Cast) else node.operation
            visits = [_broadcast(operand, index, shape) for operand in node.operands]
            return visits, lambda *operands: mapped(operation, node.dtype, *operands)
        if isinstance(node, View):
            inner = tuple(_combined(start, steps, index) for start, steps in node.index_map.rows)
            return [_Visit(node.operands[0], inner, shape)], lambda operand: operand
        if isinstance(node, Reshape):
            return [_Visit(node.operands[0], self.reshaped(node, index), shape)], lambda operand: operand
        if isinstance(node, Cross):
            return self.cross(node, index, shape)
        is_large = prod(node.shape) > self.like.size  # A smaller one is cheaper computed whole.
        if isinstance(node, Reduce) and is_large:
            visit = self.with_axis(node.operands[0], node.axis, index, shape)
            return [visit], lambda it: Reduce(
                shape, node.dtype, (views.stretched(it, visit.shape),), node.operation, 0
            )
        if isinstance(node, Apply) and is_large and node.shape == node.operation.shape:
            return self.call(node, index, shape)
        return [], lambda: self.gather(node, index)

    def with_axis(self, node: Node, axis: int, index: tuple[_Sum, ...], shape: Shape) -> _Visit:
        """A visit to all of one axis, which comes first so that the other indices still broadcast."""
        steps = memory.numbers(node.shape[axis], INT, self.like).reshape(-1, *(1 for _ in shape))
        whole_axis = (*index[:axis], _variable(leaf(steps)), *index[axis:])
        return _Visit(node, whole_axis, (len(steps), *shape))

    def gather(self, node: Node, index: tuple[_Sum, ...]) -> Node:
        if node not in self.arrays:
            self.arrays[node] = node.array if isinstance(node, Leaf) else evaluate([node])[0]
        array = self.arrays[node]
        if not any(part.terms for part in index):
            element: Any = (*(part.start for part in index), ...)
            return leaf(array[element])
        return mapped(_Gather(), node.dtype, whole(array), *map(self.number, index))

    def reshaped(self, node: Reshape, index: tuple[_Sum, ...]) -> tuple[_Sum, ...]:
        """The same element's index before the reshape."""
        source = node.operands[0].shape
        flat = self.number(_combined(0, [prod(node.shape[i + 1 :]) for i in range(len(index))], index))
        quotients = (self.integer(np.floor_divide, flat, prod(source[i + 1 :])) for i in range(len(source)))
        return tuple(_variable(self.integer(np.remainder, it, n)) for it, n in zip(quotients, source))

    def cross(self, node: Cross, index: tuple[_Sum, ...], shape: Shape) -> _Recipe:
        """Every component has the formula of the first, with the vectors turned by its index."""
        axis, visits = node.axis, []
        for side, shift in factors_of(0):
            turned = self.integer(np.remainder, self.integer(np.add, self.number(index[axis]), shift), 3)
            visits.append(
                _Visit(node.operands[side], (*index[:axis], _variable(turned), *index[axis + 1 :]), shape)
            )
        return visits, lambda *factors: mapped(Determinant(), node.dtype, *factors)

    def call(self, node: Apply, index: tuple[_Sum, ...], shape: Shape) -> _Recipe:
        """A function of fibers that returns scalars, on the one fiber that each stored value needs."""
        kinds, visits = node.operation.kinds, []
        for operand, kind in zip(node.operands, kinds):
            if kind == "fiber":
                outer = _broadcast(Node(operand.shape[:-1], operand.dtype, ()), index, shape).at
                visits.append(self.with_axis(operand, len(outer), outer, shape))
            else:
                visits.append(_broadcast(operand, index, shape))

        def build(*operands: Node) -> Node:
            last = (*range(1, len(shape) + 1), 0)
            given = tuple(
                views.transpose(views.stretched(operand, visit.shape), last) if kind == "fiber" else operand
                for operand, visit, kind in zip(operands, visits, kinds)
            )
            return Apply(
                shape, node.dtype, given, replace(node.operation, shape=shape, axis=len(shape)), node.position
            )

        return visits, build

    def number(self, part: _Sum) -> Node:
        """The terms are sorted so that the same graph comes out at every call, and finds its kernel."""
        terms = sorted(part.terms, key=lambda term: (term[1], term[0].shape))
        products = [
            node if factor == 1 else self.integer(np.multiply, node, factor) for node, factor in terms
        ]
        if not products:
            return whole(np.int64(part.start))
        total = reduce(lambda a, b: self.integer(np.add, a, b), products)
        return self.integer(np.add, total, part.start) if part.start else total

    def integer(self, ufunc: np.ufunc, a: Node, b: Node | int) -> Node:
        if (ufunc, a, b) not in self.numbers:
            operand = b if isinstance(b, Node) else whole(np.int64(b))
            self.numbers[ufunc, a, b] = mapped(Function(ufunc), INT, a, operand)
        return self.numbers[ufunc, a, b]
