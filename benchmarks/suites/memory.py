"""Peak memory beyond inputs and result, which must not grow with the number of fibers."""

from dataclasses import replace

from benchmarks.harness import Case, Settings, Suite
from benchmarks.peak_memory import extra_megabytes
from benchmarks.report import number, table
from benchmarks.suites.fibers import LOOPS, NUMPY

Megabytes = dict[int, float | None]  # by multiple of the usual number of fibers


def measure(case: Case, settings: Settings) -> Megabytes:
    return {
        times: extra_megabytes(case, replace(settings, scale=settings.scale * times)) for times in (1, 10)
    }


def larger(megabytes: Megabytes) -> float | None:
    return max((size for size in megabytes.values() if size is not None), default=None)


def tabulate(measured: dict[str, Megabytes]) -> str:
    rows = [
        {"case": case} | {f"{times}x the fibers, MB": number(size) or "n/a" for times, size in sizes.items()}
        for case, sizes in measured.items()
    ]
    return table(rows)


TITLE = "Peak memory beyond inputs and result, in a fresh process's first call"
SUITE = Suite("memory", TITLE, [*LOOPS.cases, *NUMPY.cases], measure, tabulate)
