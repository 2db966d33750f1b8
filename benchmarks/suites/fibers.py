"""Many fibers through `apply_along_axis`, with the axis first and last, both C-contiguous."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import axiswise as aw
from benchmarks import workloads
from benchmarks.answers import assert_is_pythons, sample_indices
from benchmarks.harness import STREAM, Call, Case, Job, Settings, Suite, time_case
from benchmarks.peers import ready_made
from benchmarks.report import timing_table

AXES = {"first": 0, "last": -1}

# Plain Python is slow, so it checks only about this many of the input's values, in whole fibers.
SAMPLED_VALUES = 50_000


def series(rng: np.random.Generator, shape: tuple[int, ...], gaps: float = 0.0) -> np.ndarray:
    x = rng.random(shape, np.float32) + 1
    if gaps:
        x[rng.random(shape, np.float32) < gaps] = np.nan
    return x


def votes(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.integers(0, 10, shape, np.uint8)


@dataclass(frozen=True)
class Workload:
    func: Callable[..., Any]
    length: int
    args: tuple[Any, ...] = ()
    fill: Callable[[np.random.Generator, tuple[int, ...]], np.ndarray] = series
    grid: tuple[int, int] = (240, 480)
    exact: bool = True
    peer: ready_made.Peer | None = None

    def input(self, axis: int, settings: Settings) -> np.ndarray:
        grid = settings.scaled(self.grid[0]), self.grid[1]
        return self.fill(
            np.random.default_rng(0), (self.length, *grid) if axis == 0 else (*grid, self.length)
        )


gappy_series = partial(series, gaps=0.1)
BOXCAR = np.full(7, 1 / 7, np.float32)

WITH_LOOPS = [
    Workload(workloads.ewma, 365, (0.1,)),
    Workload(workloads.max_drawdown, 365),
    Workload(workloads.longest_spell, 365, (1.5,)),
    Workload(workloads.first_crossing, 365, (1.995,)),
    Workload(workloads.diffuse, 75, (0.3,)),
    Workload(workloads.mann_kendall, 70),
]
WITH_NUMPY = [
    Workload(workloads.zscore, 365, exact=False, peer=ready_made.zscore),
    Workload(workloads.softmax, 100, exact=False, peer=ready_made.softmax),
    Workload(workloads.smooth, 365, (BOXCAR,), exact=False, peer=ready_made.smooth),
    Workload(workloads.upper_decile, 120, fill=gappy_series, peer=ready_made.upper_decile),
    Workload(workloads.trend, 120, fill=gappy_series, exact=False, peer=ready_made.trend),
    Workload(workloads.fill_gaps, 120, fill=gappy_series),
    Workload(workloads.majority, 25, fill=votes, grid=(1000, 1000), peer=ready_made.majority),
]


def prepare(workload: Workload, axis: int, settings: Settings) -> Job:
    x = workload.input(axis, settings)

    def peers(answer: np.ndarray) -> dict[str, Call]:
        from benchmarks.peers import jitted, stream

        calls = jitted.over_fibers(workload.func, axis, x, workload.args, like=answer)
        if workload.peer:
            calls |= workload.peer(x, axis, settings.threads, *workload.args)
        return calls | {STREAM: stream.over([x], like=answer)}

    return Job(
        partial(aw.apply_along_axis, workload.func, axis, x, *workload.args),
        partial(check_sample, workload, axis, x),
        peers,
    )


def check_sample(workload: Workload, axis: int, x: np.ndarray, answer: np.ndarray) -> None:
    fibers = np.moveaxis(x, axis, -1)
    grid = fibers.shape[:-1]
    chosen = sample_indices(x.size // workload.length, SAMPLED_VALUES // workload.length)
    where = np.unravel_index(chosen, grid)
    results = [workload.func(fiber, *workload.args) for fiber in fibers[where]]
    if answer.ndim == x.ndim:
        answer = np.moveaxis(answer, axis, -1)
    assert_is_pythons(answer[where], np.array(results, np.result_type(*results)), workload.exact)


def on_both_axes(chosen: Iterable[Workload]) -> list[Case]:
    return [
        Case(f"{workload.func.__name__}/{label}", partial(prepare, workload, axis))
        for workload in chosen
        for label, axis in AXES.items()
    ]


LOOPS = Suite("loops", "Fibers, with explicit loops", on_both_axes(WITH_LOOPS), time_case, timing_table)
NUMPY = Suite("numpy", "Fibers, with NumPy's functions", on_both_axes(WITH_NUMPY), time_case, timing_table)
