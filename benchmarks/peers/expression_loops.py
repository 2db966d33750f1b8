"""The whole-array workloads as parallel Numba loops, each in one pass and in float32 throughout."""

from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from numba import float32, prange

from benchmarks.harness import NUMBA, Call, fresh_and_at_best
from benchmarks.peers.jitted import jit

TILE = 64


def polynomial(out, a, b, c):
    for i in prange(len(a)):
        for j in range(a.shape[1]):
            out[i, j] = float32(2) * a[i, j] + float32(3) * b[i, j] * c[i, j] - a[i, j] * c[i, j]


def less(out, a, b):
    for i in prange(len(a)):
        for j in range(a.shape[1]):
            out[i, j] = a[i, j] < b[i, j]


def less_transposed(out, a, b):
    rows, columns = a.shape
    for band in prange(-(-rows // TILE)):
        for left in range(0, columns, TILE):
            for i in range(band * TILE, min(rows, (band + 1) * TILE)):
                # Slices, because an index that counts from 0 needs no test for wrapping around.
                into, row, column = (
                    out[i, left : left + TILE],
                    a[i, left : left + TILE],
                    b[left : left + TILE],
                )
                for j in range(len(into)):
                    into[j] = row[j] < column[j, i]


def flip_blend(out, a, b):
    rows, columns = a.shape
    for i in prange(rows):
        opposite = a[rows - 1 - i]
        for j in range(columns):
            kept, doubled = opposite[j], b[i, j] * float32(2)
            out[i, j] = kept if a[i, np.uint64(columns - 1 - j)] > b[i, j] else doubled


def transcendental(out, a, b):
    for i in prange(len(a)):
        for j in range(a.shape[1]):
            out[i, j] = np.exp(-a[i, j] * a[i, j]) * np.sin(b[i, j]) + np.log1p(a[i, j])


def count_above(out, a, b):
    count = 0
    for i in prange(len(a)):
        in_row = 0
        for j in range(a.shape[1]):
            in_row += a[i, j] > b[i, j]
        count += in_row
    out[()] = count


def column_error(out, a, b):
    rows, columns = a.shape
    parts = numba.get_num_threads()
    sums = np.empty((parts, columns), np.float32)
    for part in prange(parts):
        total = sums[part]
        total[:] = 0
        for i in range(rows * part // parts, rows * (part + 1) // parts):
            for j in range(columns):
                error = a[i, j] - b[i, j]
                total[j] += error * error
    for j in range(columns):
        whole = float32(0)
        for part in range(parts):  # Not `sum`, which would start a parallel loop for each column.
            whole += sums[part, j]
        out[j] = whole / rows


@numba.njit(inline="always")
def cross_at(a, b, i):
    """The arrays are flat, so that the compiler knows that the step is 3 and can use shuffles."""
    ax, ay, az = a[3 * i], a[3 * i + 1], a[3 * i + 2]
    bx, by, bz = b[3 * i], b[3 * i + 1], b[3 * i + 2]
    return ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx


def cross(out, a, b):
    flat, left, right = out.reshape(-1), a.reshape(-1), b.reshape(-1)
    for i in prange(len(a)):
        flat[3 * i], flat[3 * i + 1], flat[3 * i + 2] = cross_at(left, right, i)


def unit_normals(out, a, b):
    flat, left, right = out.reshape(-1), a.reshape(-1), b.reshape(-1)
    for i in prange(len(a)):
        x, y, z = cross_at(left, right, i)
        length = np.sqrt(x * x + y * y + z * z)
        flat[3 * i], flat[3 * i + 1], flat[3 * i + 2] = x / length, y / length, z / length


def over(func: Callable[..., Any], arrays: Sequence[np.ndarray], like: np.ndarray) -> dict[str, Call]:
    loop = jit(globals()[func.__name__], parallel=True)
    return fresh_and_at_best(NUMBA, lambda out: loop(out, *arrays), like)
