"""A matrix times a vector, a few rows at a time so that each of the vector's values is loaded less often.

As in a BLAS, products are added as they are formed, with one rounding. Short blocks keep the sums accurate.
"""

import numpy as np

from axiswise.frontend.primitives import Vector, fma, is_checked, is_constant, primitive, rarely
from axiswise.frontend.registry import unchecked

_ROWS = 3  # Their sums fit AVX2's registers, in a gang of four vectors.
_BLOCK = 32
_LONGEST = 1024  # Beyond this, adding the blocks in turn would be less accurate than pairwise.


def suits_row_blocks(matrix: Vector, vector: Vector) -> bool:
    """A product of constant size is unrolled instead."""
    if (
        is_constant(len(vector))
        or is_checked()
        or np.result_type(matrix, vector) not in (np.float32, np.float64)
    ):
        return False
    return not rarely("a long matrix product", len(vector) > _LONGEST)


@unchecked
def multiply_into(out: Vector, matrix: Vector, vector: Vector) -> None:
    """The last rows are computed again where the matrix has run out."""
    number, last = out.dtype.type, len(out) - 1
    for first in range(0, len(out), _ROWS):
        rows = [primitive("min", first + k, last) for k in (0, 1, 2)]
        totals = [number(0)] * _ROWS
        for start in range(0, len(vector), _BLOCK):
            sums = [number(0)] * _ROWS
            for j in range(start, primitive("min", start + _BLOCK, len(vector))):
                value = number(vector[j])
                sums = [fma(number(matrix[row, j]), value, it) for row, it in zip(rows, sums)]
            totals = [total + it for total, it in zip(totals, sums)]
        for row, total in zip(rows, totals):
            out[row] = total
