"""Functions of groups, beside the `groupby` of pandas and of xarray. Finding the groups is on the clock."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

import axiswise as aw
from benchmarks.answers import assert_is_pythons, sample_indices
from benchmarks.harness import NUMBA, OURS, Call, Case, Job, Seconds, Settings, Suite, time_case
from benchmarks.harness import speedup_over_fastest_peer as over_peer
from benchmarks.peak_memory import extra_megabytes
from benchmarks.report import milliseconds, number, table

GROUP_SIZE = 200
DAYS, GRID = 10_950, (60, 120)


def drawdown(values, index):
    """pandas' Numba engine insists on these parameters."""
    peak, worst = values[0], 0.0
    for value in values:
        peak = max(peak, value)
        worst = max(worst, 1 - value / peak)
    return worst


def shuffled(groups: int, spacing: int, settings: Settings) -> Job:
    import pandas as pd

    rng, count = np.random.default_rng(0), settings.scaled(groups)
    labels = rng.integers(count, size=count * GROUP_SIZE) * spacing
    frame = pd.DataFrame({"key": labels, "price": 1 + rng.random(len(labels))}, copy=False)

    def check(answer: Any) -> None:
        keys = answer.index[sample_indices(len(answer), 8)]
        expected = [drawdown(frame.price.to_numpy()[labels == key], None) for key in keys]
        assert_is_pythons(answer[keys].to_numpy(), np.array(expected), exact=True)

    def peers(_: Any) -> dict[str, Call]:
        engine = {"engine": "numba", "engine_kwargs": {"parallel": True}}
        return {NUMBA: lambda: frame.groupby("key").price.agg(drawdown, **engine)}

    return Job(partial(aw.group_apply, drawdown, frame.price, by=frame.key, index=None), check, peers)


def climatology(settings: Settings) -> Job:
    import xarray as xr

    values = np.random.default_rng(0).random((DAYS, settings.scaled(GRID[0]), GRID[1]), np.float32)
    days = np.datetime64("1990-01-01", "ns") + np.arange(DAYS).astype("m8[D]")
    cube = xr.DataArray(values, {"time": days}, ("time", "y", "x"))

    def check(answer: Any) -> None:
        for day in (1, 60, 366):
            own = np.ascontiguousarray(values[cube.time.dt.dayofyear == day, 0].T)
            assert_is_pythons(answer.sel(dayofyear=day).values[0], np.nanmean(own, 1), exact=False)

    def peers(_: Any) -> dict[str, Call]:
        return {"xarray": lambda: cube.groupby("time.dayofyear").mean()}

    return Job(partial(aw.group_apply, np.nanmean, cube, by="time.dayofyear"), check, peers)


class Cost(NamedTuple):
    """`copies` is the extra memory over that of the labels and values."""

    seconds: Seconds
    copies: float | None


def measure(case: Case, settings: Settings) -> Cost:
    megabytes, size = extra_megabytes(case, settings), MEGABYTES[case] * settings.scale
    return Cost(time_case(case, settings), None if megabytes is None else megabytes / size)


def speedup(cost: Cost) -> float | None:
    return over_peer(cost.seconds)


def tabulate(measured: dict[str, Cost]) -> str:
    rows = [
        {
            "case": case,
            "axiswise, ms": milliseconds(cost.seconds[OURS]),
            "pandas' Numba engine, ms": milliseconds(cost.seconds.get(NUMBA)),
            "xarray, ms": milliseconds(cost.seconds.get("xarray")),
            "peer / ours": number(speedup(cost), "x"),
            "extra memory / inputs": number(cost.copies, "x"),
        }
        for case, cost in measured.items()
    ]
    return table(rows)


SHUFFLED = Case("shuffled/20000", partial(shuffled, 20_000, 1))
SCATTERED = Case("shuffled/20000_large_labels", partial(shuffled, 20_000, 2**45))
TENFOLD = Case("shuffled/200000", partial(shuffled, 200_000, 1))
CLIMATOLOGY = Case("climatology", climatology)
MEGABYTES = {SHUFFLED: 64, SCATTERED: 64, TENFOLD: 640, CLIMATOLOGY: 4e-6 * DAYS * GRID[0] * GRID[1]}
SUITE = Suite("groups", "Groups", list(MEGABYTES), measure, tabulate)
