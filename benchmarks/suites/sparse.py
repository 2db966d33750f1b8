"""Functions of the 20 million stored values of a CSR matrix, whose rows are even or follow a power law."""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
import scipy.sparse as sp

import axiswise as aw
from benchmarks import workloads
from benchmarks.answers import WrongAnswerError, assert_is_pythons, sample_indices
from benchmarks.harness import AT_BEST, NUMBA, OURS, Call, Case, Job, Seconds, Settings, Suite, time_case
from benchmarks.report import timing_table

SCIPY = "SciPy"
ROWS = 200_000
SAMPLED_ROWS = 40
FUNCTIONS = (workloads.log_scale, workloads.bm25, workloads.union_max, workloads.row_softmax)


def even(rows: int, rng: np.random.Generator) -> sp.csr_array:
    return sp.random_array((rows, 20_000), density=0.005, format="csr", dtype=np.float32, rng=rng)


def power_law(rows: int, rng: np.random.Generator) -> sp.csr_array:
    """The first row has a fourteenth of all the values, and the last has about 20."""
    count, columns = 100 * rows, 20 * rows
    places = (
        (rows * rng.random(count) ** 5).astype(np.int32),
        rng.integers(columns, size=count, dtype=np.int32),
    )
    return sp.csr_array((rng.random(count, np.float32), places), shape=(rows, columns))


@lru_cache(maxsize=2)
def matrix(make: Callable[..., sp.csr_array], rows: int, seed: int) -> sp.csr_array:
    return make(rows, np.random.default_rng(seed))


def plain_row(
    func: Callable[..., Any], a: sp.csr_array, others: list[Any], row: int
) -> tuple[list[int], Any]:
    """The columns that a row of the result stores, and their values."""

    def stored(matrix: sp.csr_array) -> dict[int, np.float32]:
        own = slice(*matrix.indptr[row : row + 2])
        return dict(zip(matrix.indices[own].tolist(), matrix.data[own]))

    first, zero = stored(a), np.float32(0)
    if func is workloads.row_softmax:
        return [*first], func(np.array([*first.values()], np.float32))
    if func is workloads.union_max:
        second = stored(others[0])
        columns = sorted(first | second)
        return columns, [func(first.get(column, zero), second.get(column, zero)) for column in columns]
    dense = [np.broadcast_to(other, a.shape)[row] for other in others]
    return [*first], [func(value, *(it[column] for it in dense)) for column, value in first.items()]


def prepare(func: Callable[..., Any], make: Callable[..., sp.csr_array], settings: Settings) -> Job:
    a, rng, others = matrix(make, settings.scaled(ROWS), 0), np.random.default_rng(2), []
    if func is workloads.bm25:
        others = [rng.random((a.shape[0], 1), np.float32), rng.random(a.shape[1], np.float32)]
    elif func is workloads.union_max:
        others = [matrix(make, a.shape[0], 1)]

    def check(answer: sp.csr_array) -> None:
        for row in sample_indices(a.shape[0], SAMPLED_ROWS):
            columns, values = plain_row(func, a, others, row)
            own = slice(*answer.indptr[row : row + 2])
            if answer.indices[own].tolist() != columns:
                raise WrongAnswerError(f"axiswise stores the wrong columns in row {row}")
            exact = func in (workloads.bm25, workloads.union_max)
            assert_is_pythons(answer.data[own], np.array(values, None if columns else np.float32), exact)

    def peers(answer: sp.csr_array) -> dict[str, Call]:
        from benchmarks.peers import sparse_idioms, sparse_loops

        loop = getattr(sparse_loops, func.__name__)
        return {
            NUMBA: partial(loop, np.empty, a, *others),
            NUMBA + AT_BEST: partial(loop, cache(np.empty), a, *others),
            SCIPY: partial(getattr(sparse_idioms, func.__name__), a, *others),
        }

    if func is workloads.row_softmax:
        return Job(partial(aw.sparse.apply_along_axis, func, 1, a), check, peers)
    pattern = "union" if func is workloads.union_max else "first"
    return Job(partial(aw.sparse.apply, func, a, *others, pattern=pattern), check, peers)


def speedup_over_scipy(seconds: Seconds) -> float | None:
    return seconds[SCIPY] / seconds[OURS] if SCIPY in seconds else None


CASES = [
    Case(f"{func.__name__}/{make.__name__}", partial(prepare, func, make))
    for make in (even, power_law)
    for func in FUNCTIONS
]
SUITE = Suite("sparse", "Sparse matrices", CASES, time_case, timing_table)
