"""Wynn's epsilon algorithm, with QUADPACK's estimate of the error."""

import numpy as np

from axiswise.frontend.primitives import Number, Vector, select
from axiswise.frontend.registry import unchecked
from axiswise.library.linalg.rotations import EPSILON

LONGEST = 48  # Terms of a sequence.


def new_table() -> Vector:
    """The last three entries of each even column, and in the last row the last three limits."""
    table = np.empty((LONGEST // 2 + 2, 3))
    table[-1] = np.inf
    return table


@unchecked
def push(table: Vector, column: int, entry: Number) -> None:
    table[column, 0], table[column, 1], table[column, 2] = table[column, 1], table[column, 2], entry


def _is_same(a: Number, b: Number) -> Number:
    return abs(a - b) <= EPSILON * np.maximum(abs(a), abs(b))


@unchecked
def extrapolate(table: Vector, terms: int) -> tuple[int, Number, Number]:
    """Once the last term has been pushed: how many terms remain of use, their limit, and its error."""
    limit, least, kept = table[0, 2], np.float64(np.inf), terms
    for column in range((terms - 1) // 2):
        north, centre, south = table[column, 0], table[column, 1], table[column, 2]
        west = table[column - 1, 0] if column > 0 else np.float64(1.7976931348623157e308)
        if _is_same(north, centre) & _is_same(centre, south):
            return terms, south, 5 * EPSILON * abs(south)
        total = 1 / (centre - west) + 1 / (south - centre) - 1 / (centre - north)
        if (
            _is_same(north, centre)
            | _is_same(centre, south)
            | _is_same(west, centre)
            | (abs(total * centre) <= 1e-4)
        ):
            kept = 2 * column + 1
            break
        east = centre + 1 / total
        push(table, column + 1, east)
        change = abs(south - centre) + abs(east - south) + abs(centre - north)
        limit, least = select(change <= least, east, limit), np.minimum(least, change)
    error = abs(limit - table[-1, 0]) + abs(limit - table[-1, 1]) + abs(limit - table[-1, 2])
    push(table, len(table) - 1, limit)
    return kept, limit, np.maximum(error, 5 * EPSILON * abs(limit))
