"""`np.einsum` and `np.linalg.matrix_power`."""

import operator
from typing import Any

import numpy as np

from axiswise.errors import Unsupported
from axiswise.frontend.primitives import (
    Number,
    Vector,
    rarely,
    tabulate,
    unsupported,
)
from axiswise.frontend.registry import implements, static, unchecked
from axiswise.library.arguments import counting
from axiswise.library.creation import checked_shape
from axiswise.library.linalg.systems import square_matrix
from axiswise.library.products import accumulator_type
from axiswise.types import Kind, is_integer_or_bool

Axes = tuple[int, ...]


@static
def _parsed(subscripts: str, ranks: tuple[int, ...]) -> tuple[tuple[Axes, ...], int, int]:
    """Numbers the letters, the result's first. Gives each operand's, the result's count, and the total."""
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    terms, letters = inputs.split(","), inputs.replace(",", "")
    if not arrow:
        output = "".join(sorted(letter for letter in letters if letters.count(letter) == 1))
    is_plain = letters.isascii() and letters.isalpha() and tuple(map(len, terms)) == ranks
    if not is_plain or len(set(output) & set(letters)) != len(output):
        raise Unsupported("`np.einsum` with these subscripts", "name every axis with a letter")
    order = list(dict.fromkeys(output + letters))
    if len(terms) == 1 and len(order) == len(output):
        raise Unsupported("an `np.einsum` that gives a view", "use np.transpose or np.diagonal")
    return tuple(tuple(map(order.index, term)) for term in terms), len(output), len(order)


def _length_of(letter: int, arrays: list[Vector], terms: tuple[Axes, ...]) -> int:
    lengths = [n for a, term in zip(arrays, terms) for n, own in zip(a.shape, term) if own == letter]
    for length in lengths[1:]:
        if length != lengths[0]:
            unsupported("`np.einsum` with one letter for axes of unequal lengths")
    return int(lengths[0])


@implements(np.einsum, kinds=Kind.ARITHMETIC)
@unchecked
def einsum(subscripts: str, /, *operands: Any, optimize: Any = False) -> Any:
    if not isinstance(subscripts, str):
        unsupported("`np.einsum` without a string of subscripts")
    arrays = [np.asarray(operand) for operand in operands]
    terms, kept, count = _parsed(subscripts, tuple([a.ndim for a in arrays]))
    shape = checked_shape([_length_of(letter, arrays, terms) for letter in counting(count)])
    dtype = np.result_type(*arrays)
    if optimize and any([a.dtype != dtype and is_integer_or_bool(a.dtype) for a in arrays]):
        # NumPy then takes the operands in pairs, and a pair may overflow its own type.
        unsupported("`np.einsum` with `optimize` on integers beside another dtype", "convert them first")
    wide = accumulator_type(dtype).type

    def product(*index: int) -> Number:
        total = wide(1)
        for a, term in zip(arrays, terms):
            total *= wide(a[tuple([index[letter] for letter in term])] if term else a)
        return total

    def element(*outer: int) -> Number:
        if kept == count:
            return dtype.type(wide(0) + product(*outer))
        return dtype.type(np.sum(tabulate(shape[kept:], lambda *inner: product(*outer, *inner)), dtype=wide))

    return tabulate(shape[:kept], element) if kept else element()


@implements(np.linalg.matrix_power, kinds=Kind.ARITHMETIC)
def matrix_power(a: Any, n: int) -> Vector:
    """By repeated squaring."""
    matrix, count = square_matrix(a), operator.index(n)
    if rarely("a negative matrix power", count < 0):
        matrix, count = np.linalg.inv(matrix), -count
    if count == 0:
        return np.eye(len(matrix), dtype=matrix.dtype)
    while count & 1 == 0:
        matrix, count = matrix @ matrix, count >> 1
    result = matrix
    while count > 1:
        matrix, count = matrix @ matrix, count >> 1
        if count & 1:
            result = result @ matrix
    return result
