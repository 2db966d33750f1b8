"""`mann_kendall` through xarray and Dask, on a Zarr store four times the memory of all the workers.

The cluster is on this machine: a process of one thread for each of `--threads`. The store needs 2 GB of disk
for each of them. The workers' `malloc` is told to use huge pages, which speeds up reading for every
contender: by default Zarr's buffers get fresh small pages, and their faults cost more than the function.
"""

import math
import tempfile
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import axiswise as aw
from benchmarks import workloads
from benchmarks.answers import assert_agrees, assert_is_pythons, sample_indices
from benchmarks.harness import NUMBA, OURS, STREAM, Case, Seconds, Settings, Suite, speedup_over_numba
from benchmarks.report import number, table

WORKER_BYTES = 512 << 20
TIMES_THE_MEMORY = 4
YEARS, CELLS_IN_A_CHUNK = 120, 1 << 16
MOST_WORKERS = 4  # The store grows with them.
HUGE_PAGES = {"distributed.nanny.pre-spawn-environ.GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


class Run(NamedTuple):
    seconds: Seconds
    store_bytes: int
    limit_bytes: int


def write_store(path: str, cells: int) -> Any:
    import dask.array
    import xarray

    values = dask.array.random.default_rng(0).random(
        (YEARS, cells), np.float32, chunks=(-1, CELLS_IN_A_CHUNK)
    )
    cube = xarray.DataArray(values, {"time": np.arange(YEARS)}, ("time", "cell"), "tas")
    cube.to_zarr(path, consolidated=False, encoding={"tas": {"compressors": None}})
    return xarray.open_zarr(path, consolidated=False).tas


def with_axiswise(cube: Any) -> Any:
    return aw.apply_along_axis(workloads.mann_kendall, "time", cube)


def score_with_numba(block: np.ndarray) -> np.ndarray:
    """Each worker compiles it once. Numba's loop is quicker on a contiguous copy of the fibers."""
    from benchmarks.peers import jitted

    return jitted.scoring_gufunc(jitted.mann_kendall_without_branches)(np.ascontiguousarray(block))


def with_numba(cube: Any) -> Any:
    import xarray

    core = [["time"]]
    return xarray.apply_ufunc(
        score_with_numba, cube, input_core_dims=core, dask="parallelized", output_dtypes=[int]
    )


def only_reading(cube: Any) -> Any:
    return cube.max("time", skipna=False)


def race(contenders: dict[str, Callable[[Any], Any]], cube: Any) -> Seconds:
    """One turn each, since a turn takes most of a minute."""
    sample = sample_indices(cube.sizes["cell"], 16)
    expected = np.apply_along_axis(workloads.mann_kendall, 0, cube.isel(cell=sample).values)
    for contender in contenders.values():  # So that the workers have compiled.
        contender(cube.isel(cell=slice(4 * MOST_WORKERS * CELLS_IN_A_CHUNK))).compute()
    seconds, answers = {}, {}
    for name, contender in contenders.items():
        start = time.perf_counter()
        answers[name] = contender(cube).values
        seconds[name] = time.perf_counter() - start
        if name != STREAM:
            assert_is_pythons(answers[name][sample], expected, exact=True)
            assert_agrees(name, answers[name], answers[OURS])
    return seconds


def measure(case: Case, settings: Settings) -> Run:
    import dask
    from distributed import Client, LocalCluster

    workers = min(settings.threads, MOST_WORKERS)
    chunks = math.ceil(TIMES_THE_MEMORY * workers * WORKER_BYTES / (4 * YEARS * CELLS_IN_A_CHUNK))
    contenders = {OURS: with_axiswise} | ({} if settings.alone else {NUMBA: with_numba, STREAM: only_reading})
    place = {
        "host": "127.0.0.1",
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with (
        tempfile.TemporaryDirectory(prefix="axiswise-bench-") as folder,
        dask.config.set(HUGE_PAGES),
        LocalCluster(n_workers=workers, threads_per_worker=1, memory_limit=WORKER_BYTES, **place) as cluster,
        Client(cluster) as client,
        aw.options(strict=True),
    ):
        started = set(client.nthreads())
        cube = write_store(f"{folder}/cube.zarr", settings.scaled(chunks) * CELLS_IN_A_CHUNK)
        seconds = race(contenders, cube)
        if set(client.nthreads()) != started:
            raise RuntimeError("a worker ran out of memory, and was restarted")
        return Run(seconds, cube.nbytes, workers * WORKER_BYTES)


def store_over_memory(run: Run) -> float:
    return run.store_bytes / run.limit_bytes


def speedup(run: Run) -> float | None:
    return speedup_over_numba(run.seconds)


def tabulate(measured: dict[str, Run]) -> str:
    rows = [
        {
            "case": case,
            "store, GB": number(run.store_bytes / 1e9),
            "all workers' limit, GB": number(run.limit_bytes / 1e9),
            "axiswise, s": number(run.seconds[OURS]),
            "apply_ufunc and Numba, s": number(run.seconds.get(NUMBA)),
            "only reading, s": number(run.seconds.get(STREAM)),
            "Numba / ours": number(speedup(run), "x"),
        }
        for case, run in measured.items()
    ]
    return table(rows)


SUITE = Suite(
    "cluster", "A Zarr store beyond the memory of a Dask cluster", [Case("zarr", None)], measure, tabulate
)
