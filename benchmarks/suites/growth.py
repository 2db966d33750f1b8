"""Time and memory as fibers get longer. The number of values stays the same, so the rows compare."""

from functools import partial
from typing import NamedTuple

from benchmarks import workloads
from benchmarks.harness import NUMBA, OURS, Case, Seconds, Settings, Suite, time_case
from benchmarks.peak_memory import extra_megabytes
from benchmarks.peers import ready_made
from benchmarks.report import milliseconds, number, table
from benchmarks.suites.fibers import AXES, Workload, prepare

# Each function, its ready-made peer and its number of values. Numba takes a microsecond for each small sort.
WORK = ((workloads.sort, ready_made.sort, 12_800_000), (workloads.rolling_spread, None, 1_600_000))
LENGTHS = (1_000, 10_000, 100_000)


class Cost(NamedTuple):
    seconds: Seconds
    megabytes: float | None


def measure(case: Case, settings: Settings) -> Cost:
    return Cost(time_case(case, settings), extra_megabytes(case, settings))


def tabulate(measured: dict[str, Cost]) -> str:
    rows = []
    for case, (seconds, megabytes) in measured.items():
        shortest = measured.get(f"{case.rpartition('/')[0]}/{LENGTHS[0]}")
        growth = seconds[OURS] / shortest.seconds[OURS] if shortest else None
        rows.append(
            {
                "case/length": case,
                "axiswise, ms": milliseconds(seconds[OURS]),
                "Numba, ms": milliseconds(seconds.get(NUMBA)),
                "NumPy, ms": milliseconds(seconds.get("NumPy")),
                f"ours / ours at {LENGTHS[0]}": number(growth, "x"),
                "extra memory, MB": number(megabytes),
            }
        )
    return table(rows)


CASES = [
    Case(
        f"{func.__name__}/{label}/{length}",
        partial(prepare, Workload(func, length, grid=(values // length, 1), peer=peer), axis),
    )
    for func, peer, values in WORK
    for label, axis in AXES.items()
    for length in LENGTHS
]
SUITE = Suite("growth", "Longer fibers, and as many times fewer", CASES, measure, tabulate)
