"""The memory that a call needs beyond its inputs and its result, read from Linux's /proc."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import axiswise as aw
from benchmarks.harness import Case, Settings

PROCESS = Path("/proc/self")
AVAILABLE = (PROCESS / "clear_refs").exists()


def extra_megabytes(case: Case, settings: Settings) -> float | None:
    """Measure a fresh process's first call, which compiles and finds no scratch left by another."""
    if not AVAILABLE:
        return None
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as process:
        return process.submit(measure_here, case, settings).result()


def measure_here(case: Case, settings: Settings) -> float:
    with aw.options(threads=settings.threads, strict=True):
        job = case.prepare(settings)
        (PROCESS / "clear_refs").write_text("5")  # Forgets the peak reached in making the inputs.
        before = read_usage()
        answer = job.ours()
        after = read_usage()
    job.check(answer)
    paged_in_code = after["RssFile"] - before["RssFile"]  # LLVM's own machine code, mapped from its file.
    return max(0, after["VmHWM"] - before["VmRSS"] - paged_in_code - answer.nbytes) / 1e6


def read_usage() -> dict[str, int]:
    lines = (line.split() for line in (PROCESS / "status").read_text().splitlines())
    return {words[0].rstrip(":"): int(words[1]) * 1024 for words in lines if words[-1] == "kB"}
