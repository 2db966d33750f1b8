"""The sparse workloads as parallel Numba loops, which check nothing.

Each thread gets rows with an equal share of the values, and copies their indices as it goes. Positions are
unsigned, so that Numba does not test them for wrapping around. `empty` allocates the result's arrays.
"""

from functools import partial

import numba
import numpy as np
import scipy.sparse as sp
from numba import float32, prange, uint64

from benchmarks.peers.jitted import jit

parallel = partial(jit, parallel=True)


def shares(indptr):
    wanted = np.linspace(0, indptr[-1], numba.get_num_threads() + 1).astype(indptr.dtype)
    return np.r_[np.searchsorted(indptr, wanted[:-1]), len(indptr) - 1]


def filled(loop, empty, a, *dense):
    values, indices = empty(a.nnz, a.dtype), empty(a.nnz, a.indices.dtype)
    loop(values, indices, shares(a.indptr), a.data, a.indices, a.indptr, *dense)
    return sp.csr_array((values, indices, a.indptr.copy()), a.shape)


@parallel
def log_scale_into(values, columns, rows, data, indices, indptr):
    for k in prange(len(data)):
        values[k], columns[k] = np.log1p(data[k]) * float32(2) + float32(1), indices[k]


@parallel
def bm25_into(values, columns, rows, data, indices, indptr, length, rarity):
    for share in prange(len(rows) - 1):
        for row in range(rows[share], rows[share + 1]):
            damping = float32(1.2) * (float32(0.25) + float32(0.75) * length[row, 0])
            for k in range(uint64(indptr[row]), uint64(indptr[row + 1])):
                columns[k] = column = indices[k]
                values[k] = rarity[uint64(column)] * data[k] * float32(2.2) / (data[k] + damping)


@parallel
def softmax_into(values, columns, rows, data, indices, indptr):
    for share in prange(len(rows) - 1):
        for row in range(rows[share], rows[share + 1]):
            start, stop = uint64(indptr[row]), uint64(indptr[row + 1])
            peak, total = float32(-np.inf), 0.0
            for k in range(start, stop):
                peak, columns[k] = max(peak, data[k]), indices[k]
            for k in range(start, stop):
                values[k] = np.exp(data[k] - peak)
                total += values[k]
            for k in range(start, stop):
                values[k] /= float32(total)


@parallel
def count_union(counts, rows, left, left_rows, right, right_rows):
    for share in prange(len(rows) - 1):
        for row in range(rows[share], rows[share + 1]):
            i, i_stop = uint64(left_rows[row]), uint64(left_rows[row + 1])
            j, j_stop = uint64(right_rows[row]), uint64(right_rows[row + 1])
            count = uint64(0)
            while i < i_stop and j < j_stop:  # Without a branch on the columns, which would be a coin toss.
                i, j, count = (
                    i + uint64(left[i] <= right[j]),
                    j + uint64(right[j] <= left[i]),
                    count + uint64(1),
                )
            counts[row + 1] = count + (i_stop - i) + (j_stop - j)


@parallel
def fill_union(values, columns, indptr, rows, a, left, left_rows, b, right, right_rows):
    one = uint64(1)
    for share in prange(len(rows) - 1):
        for row in range(rows[share], rows[share + 1]):
            i, i_stop = uint64(left_rows[row]), uint64(left_rows[row + 1])
            j, j_stop = uint64(right_rows[row]), uint64(right_rows[row + 1])
            k = uint64(indptr[row])
            while i < i_stop and j < j_stop:
                in_a, in_b = left[i] <= right[j], right[j] <= left[i]
                values[k] = max(a[i] * float32(in_a), b[j] * float32(in_b))
                columns[k] = min(left[i], right[j])
                i, j, k = i + uint64(in_a), j + uint64(in_b), k + one
            for rest in range(i, i_stop):
                values[k], columns[k] = max(a[rest], float32(0)), left[rest]
                k += one
            for rest in range(j, j_stop):
                values[k], columns[k] = max(float32(0), b[rest]), right[rest]
                k += one


def union_max(empty, a, b):
    rows, indptr = shares(a.indptr + b.indptr), np.zeros_like(a.indptr)
    count_union(indptr, rows, a.indices, a.indptr, b.indices, b.indptr)
    np.cumsum(indptr, out=indptr)
    values, columns = empty(indptr[-1], a.dtype), empty(indptr[-1], a.indices.dtype)
    fill_union(values, columns, indptr, rows, a.data, a.indices, a.indptr, b.data, b.indices, b.indptr)
    return sp.csr_array((values, columns, indptr), a.shape)


log_scale = partial(filled, log_scale_into)
bm25 = partial(filled, bm25_into)
row_softmax = partial(filled, softmax_into)
