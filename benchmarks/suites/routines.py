"""Functions that are one call of a routine in which NumPy or BLAS is at its strongest."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import axiswise as aw
from benchmarks.answers import assert_close
from benchmarks.harness import Call, Case, Job, Settings, Suite, fresh_and_at_best, time_case
from benchmarks.report import timing_table


def job(
    func: Callable[..., Any], x: np.ndarray, *shared: Any, peers: Callable[[np.ndarray], dict[str, Call]]
) -> Job:
    def check(answer: np.ndarray) -> None:
        expected = np.apply_along_axis(func, 1, x[:3], *shared)
        assert_close("axiswise", answer[:3], "plain Python", expected, 1e-10)

    return Job(partial(aw.apply_along_axis, func, 1, x, *shared), check, peers)


def random(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).random(shape)


def partition(settings: Settings) -> Job:
    x, k = random(settings.scaled(400), 30_000), 10_000
    return job(
        lambda v: np.partition(v, k)[k], x, peers=lambda _: {"NumPy": lambda: np.partition(x, k)[:, k]}
    )


def long_sort(settings: Settings) -> Job:
    x = random(1, settings.scaled(5_000_000))
    sort = job(np.sort, x, peers=lambda _: {"NumPy": partial(np.sort, x)})

    def on_one_thread() -> np.ndarray:
        with aw.options(threads=1):
            return sort.ours()

    return Job(on_one_thread, sort.check, sort.peers)


def shared_matrix(settings: Settings) -> Job:
    x, weights = random(settings.scaled(50_000), 200), random(150, 200)
    product = partial(np.matmul, x, weights.T)
    return job(lambda v, w: w @ v, x, weights, peers=partial(fresh_and_at_best, "NumPy", product))


def shared_design(settings: Settings) -> Job:
    x, design = random(settings.scaled(100_000), 120), random(120, 4)

    def fit(y: np.ndarray, design: np.ndarray) -> np.ndarray:
        return np.linalg.lstsq(design, y)[0]

    return job(fit, x, design, peers=lambda _: {"NumPy": lambda: fit(x.T, design).T})


def close_pairs(x):
    rows = np.array([x[i : i + 2] for i in range(len(x) - 1)])
    return sum(np.sum(np.abs(rows - row).max(axis=1) <= 0.2) for row in rows)


def row_pairs(settings: Settings) -> Job:
    x = random(settings.scaled(256), 100)
    return job(close_pairs, x, peers=lambda _: {"NumPy": partial(np.apply_along_axis, close_pairs, 1, x)})


CASES = [Case(it.__name__, it) for it in (partition, long_sort, shared_matrix, shared_design, row_pairs)]
SUITE = Suite("routines", "NumPy's own routines", CASES, time_case, timing_table)
