"""Moving windows of a wide table and of one long column, and neighbourhoods of an image."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import axiswise as aw
from benchmarks import workloads
from benchmarks.answers import assert_is_pythons, sample_indices
from benchmarks.harness import NUMBA, Call, Case, Job, Settings, Suite, fresh_and_at_best, time_case
from benchmarks.report import timing_table
from benchmarks.suites import memory

VALUES = 4_000_000
ROWS = {"wide": 5_000, "long": None}
WIDTHS = (10, 100, 1_000)


def up_days(x):
    count = 0
    for i in range(1, len(x)):
        if x[i] > x[i - 1]:
            count += 1
    return count


def mean_deviation(x):
    return np.abs(x - x.mean()).mean()


def contrast(x):
    return (x.max() - x.min()) / x.mean()


def prices(rows: int | None, settings: Settings) -> pd.DataFrame:
    """Random walks that stay positive."""
    values = max(settings.scaled(VALUES), 5_000)
    walks = np.random.default_rng(0).normal(0, 1e-3, (values // (rows or values), rows or values))
    return pd.DataFrame(np.exp(np.cumsum(walks, 1, out=walks), out=walks).T, copy=False)


def prepare_rolling(func: Callable[..., Any], width: int, rows: int | None, settings: Settings) -> Job:
    frame = prices(rows, settings)

    def check(answer: np.ndarray) -> None:
        column, ends = frame.iloc[:, -1].to_numpy(), sample_indices(len(frame) - width + 1, 100) + width
        expected = np.array([func(column[end - width : end]) for end in ends], float)
        assert_is_pythons(answer[ends - 1, -1], expected, exact=False)

    def peers(answer: np.ndarray) -> dict[str, Call]:
        import bottleneck

        if moving := getattr(bottleneck, f"move_{func.__name__}", None):
            return {"bottleneck": partial(moving, frame.to_numpy(), width, axis=0)}
        engine = {"engine": "numba", "engine_kwargs": {"parallel": True}}
        return {"pandas' Numba engine": lambda: frame.rolling(width).apply(func, raw=True, **engine)}

    return Job(lambda: aw.rolling_apply(func, frame, window=width).to_numpy(), check, peers)


def prepare_filter(func: Callable[..., Any], size: int, settings: Settings) -> Job:
    image = np.random.default_rng(0).random((max(settings.scaled(1_500), 2 * size), 1_500)) + 1

    def check(answer: np.ndarray) -> None:
        from scipy import ndimage

        assert_is_pythons(answer[:2], ndimage.generic_filter(image[: 2 * size], func, size)[:2], exact=False)

    def peers(answer: np.ndarray) -> dict[str, Call]:
        from benchmarks.peers.window_loops import square_filter

        return fresh_and_at_best(NUMBA, partial(square_filter, image, func, size), answer)

    return Job(partial(aw.generic_filter, image, func, size), check, peers)


def rolling(kind: str, func: Callable[..., Any], *widths: int) -> list[Case]:
    return [
        Case(f"{kind}/{func.__name__}/{width}/{shape}", partial(prepare_rolling, func, width, rows))
        for width in widths
        for shape, rows in ROWS.items()
    ]


OWN = [it for func in (workloads.max_drawdown, up_days, mean_deviation) for it in rolling("own", func, 60)]
KNOWN = [
    case
    for func in (np.sum, np.mean, np.var, np.std, np.min, np.max, np.median)
    for case in rolling("known", func, *WIDTHS)
]
FILTERS = [
    Case(f"filter/{func.__name__}/{size}", partial(prepare_filter, func, size))
    for func, size in [(contrast, 3), (contrast, 5), (mean_deviation, 5), (up_days, 9)]
]
SUITE = Suite("windows", "Moving windows and filters", [*OWN, *KNOWN, *FILTERS], time_case, timing_table)

SIZED = [case for func in (up_days, np.std, np.median) for case in rolling("memory", func, 10, 1_000)]
MEMORY = Suite(
    "window_memory",
    "Moving windows: peak memory beyond inputs and result",
    [*SIZED, FILTERS[1]],
    memory.measure,
    memory.tabulate,
)
