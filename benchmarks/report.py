"""Results as Markdown."""

import os
import platform
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from benchmarks.harness import (
    AT_BEST,
    NUMBA,
    OURS,
    STREAM,
    Results,
    Seconds,
    Settings,
    speedup_over_fastest_peer,
    speedup_over_numba,
    time_over_stream,
)

PACKAGES = "numpy llvmlite bottleneck jax dask numba numbagg numexpr pandas scipy torch xarray"


@dataclass(frozen=True)
class Target:
    """A bound on a summary, such as the minimum, of one figure taken from each of some cases."""

    description: str
    cases: Sequence[tuple[str, str]]  # suite and case
    figure: Callable[[Any], float | None]
    summary: Callable[[list[float]], float]
    bound: float
    unit: str = "x"
    higher_is_better: bool = True


def table(rows: Sequence[dict[str, str]]) -> str:
    """Columns that are empty all the way down are left out. All but the first are aligned right."""
    columns = [name for name in rows[0] if any(row[name] for row in rows)]
    lines = [columns, *([row[name] for name in columns] for row in rows)]
    first, *rest = (max(4, *map(len, cells)) for cells in zip(*lines))
    lines.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in rest)])
    return "\n".join(
        "| " + " | ".join([line[0].ljust(first), *map(str.rjust, line[1:], rest)]) + " |" for line in lines
    )


def number(value: float | None, unit: str = "") -> str:
    if value is None:
        return ""
    decimals = 0 if value >= 100 else 1 if value >= 10 else 2
    return f"{value:,.{decimals}f}{unit}"


def milliseconds(seconds: float | None) -> str:
    return "" if seconds is None else number(seconds * 1e3)


def timing_table(measured: dict[str, Seconds]) -> str:
    rows = []
    for case, seconds in measured.items():
        others = [name for name in seconds if name not in (OURS, NUMBA, NUMBA + AT_BEST, STREAM)]
        rows.append(
            {
                "case": case,
                "axiswise, ms": milliseconds(seconds[OURS]),
                "Numba, ms": milliseconds(seconds.get(NUMBA)),
                "Numba at best, ms": milliseconds(seconds.get(NUMBA + AT_BEST)),
                "others, ms": "; ".join(f"{name} {milliseconds(seconds[name])}" for name in others),
                "stream, ms": milliseconds(seconds.get(STREAM)),
                "Numba / ours": number(speedup_over_numba(seconds), "x"),
                "fastest peer / ours": number(speedup_over_fastest_peer(seconds), "x") if others else "",
                "ours / stream": number(time_over_stream(seconds), "x"),
            }
        )
    return table(rows)


def target_table(targets: Iterable[Target], results: Results, settings: Settings) -> str:
    """A target is judged only on all of its cases at full size; a partial run just shows its figure."""
    rows = []
    for target in targets:
        ran = [results[suite][case] for suite, case in target.cases if case in results.get(suite, {})]
        figures = [figure for figure in map(target.figure, ran) if figure is not None]
        if not figures:
            continue
        value = target.summary(figures)
        met = value >= target.bound if target.higher_is_better else value < target.bound
        complete = len(figures) == len(target.cases) and settings.scale == 1
        rows.append(
            {
                "figure": target.description,
                "cases": f"{len(figures)} of {len(target.cases)}",
                "measured": number(value, target.unit),
                "target": f"{'>=' if target.higher_is_better else '<'} {target.bound:g}{target.unit}",
                "verdict": ("met" if met else "MISSED") if complete else "partial run",
            }
        )
    return table(rows) if rows else ""


def describe_machine(settings: Settings) -> str:
    from llvmlite import binding

    installed = {
        package: next(iter(metadata.distributions(name=package)), None) for package in PACKAGES.split()
    }
    versions = ", ".join(f"{package} {found.version}" for package, found in installed.items() if found)
    processor = f"{processor_name()} ({platform.machine()}, {binding.get_host_cpu_name()})"
    if code_for := os.environ.get("AXISWISE_CPU"):
        processor += f", with axiswise's code made for {code_for}"
    return (
        f"# Benchmarks\n\n"
        f"- Hardware: {processor}, {os.cpu_count()} logical cores\n"
        f"- Software: {platform.system()}, Python {platform.python_version()}, {versions}\n"
        f"- Threads: {settings.threads} (NumPy and SciPy use one, and their BLAS every core). "
        f"Scale: {settings.scale:g}. Best of {settings.rounds} rounds.\n"
        f'- A peer "at best" writes into a result that it keeps. The others allocate on the clock. '
        f"Ratios are to the faster.\n"
        f'- "stream" only reads the inputs once and writes a result: about the limit that memory sets.'
    )


def processor_name() -> str:
    info = Path("/proc/cpuinfo")
    for line in info.read_text().splitlines() if info.exists() else ():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or "unnamed processor"
