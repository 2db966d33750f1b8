"""One table and one chart of every case that is timed beside peers."""

from pathlib import Path

from benchmarks.harness import (
    NUMBA,
    OURS,
    STREAM,
    Results,
    Seconds,
    speedup_over_fastest_peer,
    time_over_stream,
)
from benchmarks.report import milliseconds, number, table

GROUPS = {
    "loops": "Fibers, with loops",
    "numpy": "Fibers, with NumPy's functions",
    "elements": "Elements",
    "expressions": "Expressions",
    "routines": "NumPy's own routines",
    "sparse": "Sparse",
    "long": "One long array",
}


def _cases(results: Results) -> list[tuple[str, str, Seconds, float]]:
    return [
        (suite, name, seconds, speedup)
        for suite in GROUPS
        for name, seconds in results.get(suite, {}).items()
        if (speedup := speedup_over_fastest_peer(seconds))
    ]


def summary_table(results: Results) -> str:
    rows = []
    for suite, name, seconds, speedup in _cases(results):
        peers = sorted((took, peer) for peer, took in seconds.items() if peer not in (OURS, STREAM))
        shown = (peers[0][1], NUMBA)
        rows.append(
            {
                "case": f"{suite}: {name}",
                "axiswise, ms": milliseconds(seconds[OURS]),
                "fastest peer / ours": number(speedup, "x"),
                "ours / stream": number(time_over_stream(seconds), "x"),
                "fastest peer, and plain Numba, ms": "; ".join(
                    f"{peer} {milliseconds(took)}" for took, peer in peers if peer in shown
                ),
            }
        )
    return table(rows) if rows else ""


def draw_chart(results: Results, path: Path) -> None:
    """Bars start at 1x, so a loss points left."""
    from matplotlib.figure import Figure

    cases = _cases(results)
    figure = Figure(figsize=(8, 1 + 0.17 * len(cases)), layout="constrained")
    axes = figure.subplots()
    for suite, title in GROUPS.items():
        if own := [(place, speedup) for place, (group, _, _, speedup) in enumerate(cases) if group == suite]:
            places, speedups = zip(*own)
            bars = axes.barh(places, [speedup - 1 for speedup in speedups], left=1, label=title)
            axes.bar_label(bars, [number(speedup, "x") for speedup in speedups], fontsize=7, padding=2)
    axes.set_yticks(range(len(cases)), [name for _, name, _, _ in cases], fontsize=8)
    axes.set(xscale="log", xlim=(0.25, 512), ylim=(len(cases), -1), xlabel="speed over the fastest peer")
    axes.set_xticks(ticks := [0.5, 1, 2, 4, 8, 16, 32, 64, 128, 256], [f"{tick:g}x" for tick in ticks])
    axes.minorticks_off()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.legend(loc="lower right", fontsize=8)
    figure.savefig(path, dpi=110)
