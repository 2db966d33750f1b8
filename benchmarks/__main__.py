"""Time axiswise beside its peers, and print the results as Markdown."""

import argparse
import os
import sys
import traceback
from pathlib import Path

from benchmarks import report, summary
from benchmarks.harness import Case, Results, Settings, Suite
from benchmarks.suites.every import SUITES
from benchmarks.targets import TARGETS


def make_parser() -> argparse.ArgumentParser:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        help="cases, such as ewma or ewma/first; without --suite, each from the first suite that has it",
    )
    parser.add_argument("--suite", action="append", choices=SUITES, help="may be repeated (default: all)")
    parser.add_argument("--threads", type=int, default=cores, help="for every contender (default: all cores)")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the amount of input")
    parser.add_argument("--rounds", type=int, default=5, help="turns that each contender gets (default: 5)")
    parser.add_argument("--alone", action="store_true", help="leave out the peers, which are slow to start")
    parser.add_argument("--explain", action="store_true", help="print how axiswise lays out each timed case")
    parser.add_argument(
        "--chart", type=Path, help="a picture to draw, beside one table of the cases with peers"
    )
    parser.add_argument("--list", action="store_true", help="list the chosen cases, and run nothing")
    return parser


def choose_cases(names: list[str], suite_names: list[str] | None) -> dict[Suite, list[Case]]:
    suites = [SUITES[name] for name in suite_names or SUITES]
    if not names:
        return {suite: list(suite.cases) for suite in suites}
    chosen: dict[Suite, list[Case]] = {}
    for name in names:
        holders = [suite for suite in suites if any(case.matches(name) for case in suite.cases)]
        if not holders:
            raise LookupError(f"no case is named {name!r}; --list shows the names")
        for suite in holders if suite_names else holders[:1]:
            cases = chosen.setdefault(suite, [])
            cases += [case for case in suite.cases if case.matches(name) and case not in cases]
    return chosen


def run(chosen: dict[Suite, list[Case]], settings: Settings, chart: Path | None) -> list[str]:
    """Print a table for each suite and one for the targets, and return the cases that failed."""
    print(report.describe_machine(settings))
    results: Results = {}
    failed = []
    for suite, cases in chosen.items():
        measured = results[suite.name] = {}
        for case in cases:
            print(f"... {suite.name}: {case.name}", file=sys.stderr)
            try:
                measured[case.name] = suite.measure(case, settings)
            except Exception:  # One bad case should not cost the rest of a long run.
                traceback.print_exc()
                failed.append(f"{suite.name}: {case.name}")
        if measured:
            print(f"\n## {suite.title}\n\n{suite.tabulate(measured)}", flush=True)
    if targets := report.target_table(TARGETS, results, settings):
        print(f"\n## Targets\n\n{targets}")
    if chart:
        print(f"\n## Summary\n\n{summary.summary_table(results)}")
        summary.draw_chart(results, chart)
    return failed


def main() -> None:
    parser = make_parser()
    args = parser.parse_args()
    if min(args.threads, args.scale, args.rounds) <= 0:
        parser.error("--threads, --scale and --rounds must be positive")
    try:
        chosen = choose_cases(args.names, args.suite)
    except LookupError as error:
        parser.error(str(error))
    if args.list:
        for suite, cases in chosen.items():
            print(f"{suite.name}:", *(case.name for case in cases))
        return
    # Each is read once, when a peer first uses its library.
    os.environ["NUMBA_NUM_THREADS"] = os.environ["PJRT_NPROC"] = str(args.threads)  # The second is JAX's.
    os.environ["THP_MEM_ALLOC_ENABLE"] = "1"  # torch then asks for huge pages, as NumPy does.
    settings = Settings(args.threads, args.scale, args.rounds, args.alone, args.explain)
    failed = run(chosen, settings, args.chart)
    if failed:
        sys.exit("\nFailed, and left out of the tables:\n  " + "\n  ".join(failed))


if __name__ == "__main__":
    main()
