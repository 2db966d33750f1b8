"""Time axiswise on a GPU beside its peers and a device-to-device copy, and print the results as Markdown."""

import argparse
import sys
import time
import traceback

import cupy
import torch

from benchmarks.answers import assert_agrees
from benchmarks.gpu.cases import GpuJob, cases, on_host
from benchmarks.harness import OURS, Call, Settings, best_times, checked_answer
from benchmarks.report import number, table

COPY = "copy"
CALLS = 10
HEAD_START = 1 << 25  # Cycles for which the GPU is kept busy while the calls are queued.
TARGETS = {"aw.": 85, "ewma/": 60, "max_drawdown/": 60}  # Percent of a copy's speed.


def device_seconds(call: Call) -> float:
    """Python's share is hidden, unless the call waits for the GPU."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.cuda._sleep(HEAD_START)
    start.record()
    for _ in range(CALLS):
        call()
    end.record()
    end.synchronize()
    return start.elapsed_time(end) / 1e3 / CALLS


def wall_seconds(call: Call) -> float:
    """From the call to the finished result."""
    torch.cuda.synchronize()
    start = time.perf_counter()
    call()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def measure(job: GpuJob, settings: Settings) -> dict[str, str]:
    answer = checked_answer(job, settings)
    peers = {} if settings.alone else job.peers(answer)
    for name, call in peers.items():
        if not torch.equal(theirs := torch.as_tensor(call(), device="cuda").to(answer.dtype), answer):
            assert_agrees(name, on_host(theirs), on_host(answer))
    moved = sum(tensor.nbytes for tensor in (*job.inputs, answer))
    # A copy reads and writes, so half as many bytes move as much. Whole 16-byte words are its best case.
    source = torch.randint(256, (moved // 32 * 16,), dtype=torch.uint8, device="cuda")
    best = best_times({OURS: job.ours, COPY: source.clone, **peers}, settings.rounds, device_seconds)
    return {
        "axiswise, us": number(best[OURS] * 1e6),
        "with Python, us": number(min(wall_seconds(job.ours) for _ in range(CALLS)) * 1e6),
        "of a copy's speed": number(100 * best[COPY] / best[OURS], "%"),
        "peers, us": "; ".join(f"{name} {number(best[name] * 1e6)}" for name in peers),
        "fastest peer / ours": number(min(best[name] for name in peers) / best[OURS], "x") if peers else "",
    }


def target_of(name: str) -> str:
    return next((f"{percent}%" for start, percent in TARGETS.items() if name.startswith(start)), "")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("names", nargs="*", help="the starts of cases' names, such as ewma or aw.less")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the amount of input")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each contender gets (default: 3)")
    parser.add_argument("--alone", action="store_true", help="leave out the peers, which are slow to start")
    parser.add_argument("--explain", action="store_true", help="print how axiswise lays out each case")
    args = parser.parse_args()
    settings, rows, failed = Settings(1, args.scale, args.rounds, args.alone, args.explain), [], []
    torch.manual_seed(0)
    for name, prepare in cases():
        if args.names and not name.startswith(tuple(args.names)):
            continue
        try:
            rows.append({"case": name, **measure(prepare(settings), settings), "target": target_of(name)})
            print("...", *rows[-1].values(), file=sys.stderr)
        except Exception:  # One bad case should not cost the rest of a long run.
            traceback.print_exc()
            failed.append(name)
    print(f"# {torch.cuda.get_device_name()}, torch {torch.__version__}, CuPy {cupy.__version__}\n")
    print(table(rows) if rows else "No case ran.")
    if failed:
        sys.exit(f"Failed, and left out of the table: {', '.join(failed)}")


if __name__ == "__main__":
    main()
