"""SciPy's functions on each fiber, against SciPy's own `axis=` form, or its loop where it has none."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import fft, ndimage, optimize, signal, stats

import axiswise as aw
from benchmarks.answers import assert_close, sample_indices
from benchmarks.harness import Case, Job, Settings, Suite, time_case
from benchmarks.report import number, table, timing_table
from benchmarks.suites.fibers import AXES

SAMPLED_FIBERS = 40
LOW_PASS = signal.butter(4, 0.2, output="sos")
TREND = np.arange(120.0)
TIMES = np.linspace(0, 4, 40)


def fft_power(x: np.ndarray, axis: int = -1) -> Any:
    return np.abs(fft.rfft(x, axis=axis)) ** 2


def welch(x: np.ndarray, axis: int = -1) -> Any:
    return signal.welch(x, nperseg=128, axis=axis)[1]


def sosfiltfilt(x: np.ndarray, axis: int = -1) -> Any:
    return signal.sosfiltfilt(LOW_PASS, x, axis=axis)


def gaussian_filter(x: np.ndarray, axis: int = -1) -> Any:
    return ndimage.gaussian_filter1d(x, 2.0, axis=axis)


def kurtosis(x: np.ndarray, axis: int = -1) -> Any:
    return stats.kurtosis(x, axis=axis)


def pearsonr(x: np.ndarray) -> Any:
    return stats.pearsonr(x, TREND).pvalue


def pearsonr_along(x: np.ndarray, axis: int) -> Any:
    return stats.pearsonr(x, TREND[:, None] if axis == 0 else TREND, axis=axis).pvalue


def rankdata(x: np.ndarray, axis: int = -1) -> Any:
    return stats.rankdata(x, axis=axis)


def decay(t: np.ndarray, height: float, rate: float) -> Any:
    return height * np.exp(-rate * t)


def curve_fit(x: np.ndarray) -> Any:
    return optimize.curve_fit(decay, TIMES, x, p0=(1.0, 1.0))[0]


def noise(rng: np.random.Generator, count: int, length: int) -> np.ndarray:
    return rng.standard_normal((count, length))


def decays(rng: np.random.Generator, count: int, length: int) -> np.ndarray:
    return decay(TIMES, *rng.uniform(0.5, 2, (2, count, 1))) + 0.02 * noise(rng, count, length)


@dataclass(frozen=True)
class Workload:
    """SciPy's form is `whole(x, axis)`, or else `func` itself. `tolerance` is of the largest result."""

    func: Callable[..., Any]
    length: int
    count: int = 40_000
    whole: Callable[..., Any] | None = None
    fill: Callable[[np.random.Generator, int, int], np.ndarray] = noise
    tolerance: float = 1e-11


def prepare(workload: Workload, axis: int, settings: Settings) -> Job:
    rows = workload.fill(np.random.default_rng(0), settings.scaled(workload.count), workload.length)
    x = np.ascontiguousarray(np.moveaxis(rows, -1, axis))

    def check(answer: np.ndarray) -> None:
        chosen = sample_indices(len(rows), SAMPLED_FIBERS)
        ours, expected = (answer.T if axis == 0 else answer)[chosen], [*map(workload.func, rows[chosen])]
        assert_close("axiswise", ours, "plain Python", np.array(expected), workload.tolerance)

    def scipys() -> Any:
        with fft.set_workers(settings.threads):  # Only its FFTs have threads.
            return (workload.whole or workload.func)(x, axis)

    return Job(partial(aw.apply_along_axis, workload.func, axis, x), check, lambda answer: {"SciPy": scipys})


def curve_fit_in_loop(x: np.ndarray, axis: int) -> Any:
    return np.apply_along_axis(curve_fit, axis, x)


WITH_AXIS = [
    Workload(fft_power, 360),
    Workload(welch, 1024, 10_000),
    Workload(sosfiltfilt, 365),
    Workload(gaussian_filter, 365),
    Workload(kurtosis, 365),
    Workload(pearsonr, len(TREND), 100_000, pearsonr_along),
    Workload(rankdata, 120, 100_000),
]
FIT = Workload(curve_fit, len(TIMES), 10_000, curve_fit_in_loop, decays, tolerance=1e-6)
WORKLOADS = {it.func.__name__: it for it in (*WITH_AXIS, FIT)}


def cases(*chosen: Workload) -> list[Case]:
    return [
        Case(f"{it.func.__name__}/{label}", partial(prepare, it, axis))
        for it in chosen
        for label, axis in AXES.items()
    ]


AGAINST_AXIS, AGAINST_LOOP = cases(*WITH_AXIS), cases(FIT)
SUITE = Suite("scipy", "SciPy's functions", AGAINST_AXIS + AGAINST_LOOP, time_case, timing_table)


def time_first_call(case: Case, settings: Settings) -> float:
    """In a fresh process with an empty cache, once SciPy and axiswise have been imported."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"AXISWISE_CACHE_DIR": cache, "AXISWISE_THREADS": str(settings.threads)}
        command = [sys.executable, "-m", __name__, case.name]
        return float(subprocess.check_output(command, cwd=Path(__file__).parents[2], env=environment))


FIRST_CALLS = Suite(
    "scipy_first_call",
    "A first call with SciPy's functions",
    [Case(name, partial(prepare, it, 0)) for name, it in WORKLOADS.items()],
    time_first_call,
    lambda measured: table([{"case": name, "seconds": number(took)} for name, took in measured.items()]),
)

if __name__ == "__main__":
    job = prepare(WORKLOADS[sys.argv[1]], 0, Settings(1, scale=0.01, rounds=1, alone=True, explain=False))
    with aw.options(strict=True):
        start = time.perf_counter()
        answer = job.ours()
        print(time.perf_counter() - start)
    job.check(answer)
