"""What a benchmark is made of, and how its contenders are checked and timed."""

import math
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

import axiswise as aw
from benchmarks.answers import assert_agrees

OURS = "axiswise"
NUMBA = "Numba"
STREAM = "stream"
# Ends the name of a peer that keeps its result array, and whose loop may be rewritten to suit it.
AT_BEST = " at best"

# A turn repeats a short call, since the first one after a pause also pays for waking the cores.
TURN_SECONDS = 0.1

Call = Callable[[], Any]
Fill = Callable[[np.ndarray], object]  # writes the answer into the array
Seconds = dict[str, float]  # by contender
Results = dict[str, dict[str, Any]]  # by suite, then by case


@dataclass(frozen=True)
class Settings:
    threads: int
    scale: float
    rounds: int
    alone: bool
    explain: bool

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))


@dataclass(frozen=True)
class Job:
    """One piece of work, with its inputs made. Every call returns its result."""

    ours: Call
    # Raises unless our answer is plain Python's.
    check: Callable[[Any], None]
    # Given our answer, for its shape and type, imports the peers and makes their calls.
    peers: Callable[[Any], Mapping[str, Call]] = field(default=lambda answer: {})


@dataclass(frozen=True)
class Case:
    name: str
    prepare: Callable[[Settings], Job]  # Must pickle, to be measured in a fresh process.

    def matches(self, name: str) -> bool:
        return self.name == name or self.name.startswith(name + "/")


@dataclass(frozen=True, eq=False)
class Suite:
    name: str
    title: str
    cases: Sequence[Case]
    measure: Callable[[Case, Settings], Any]
    tabulate: Callable[[dict[str, Any]], str]


def fresh_and_at_best(peer: str, fill: Fill, like: np.ndarray, tuned: Fill | None = None) -> dict[str, Call]:
    """A peer's call with a new result, and with one that it keeps, as axiswise keeps a dead one's memory."""

    def filled(fill: Fill, out: np.ndarray) -> np.ndarray:
        fill(out)
        return out

    empty = partial(
        np.empty, like.shape, like.dtype
    )  # NumPy's allocator asks for huge pages; Numba's does not.
    return {peer: lambda: filled(fill, empty()), peer + AT_BEST: partial(filled, tuned or fill, empty())}


def time_case(case: Case, settings: Settings) -> Seconds:
    with aw.options(threads=settings.threads, strict=True):
        return best_times(checked_calls(case.prepare(settings), settings), settings.rounds, time_turn)


def best_times(calls: Mapping[str, Call], rounds: int, timer: Callable[[Call], float]) -> Seconds:
    """The contenders take turns, so that a busy spell on the machine hits them all."""
    turns = [{name: timer(call) for name, call in calls.items()} for _ in range(rounds)]
    return {name: min(turn[name] for turn in turns) for name in calls}


def checked_calls(job: Job, settings: Settings) -> dict[str, Call]:
    """Run every contender once, which also compiles it, and check what it gives."""
    answer = checked_answer(job, settings)
    peers = {} if settings.alone else job.peers(answer)
    for name, call in peers.items():
        theirs = call()
        if name != STREAM:
            assert_agrees(name, theirs, answer)
    return {OURS: job.ours, **peers}


def checked_answer(job: Job, settings: Settings) -> Any:
    with aw.explain() as kernels:
        answer = job.ours()
    if settings.explain:
        print(kernels, file=sys.stderr)
    job.check(answer)
    return answer


def time_turn(call: Call) -> float:
    wait_until_idle()
    best = math.inf
    deadline = time.perf_counter() + TURN_SECONDS
    while (start := time.perf_counter()) < deadline or best == math.inf:
        result = call()
        best = min(best, time.perf_counter() - start)
        del result  # Freed off the clock.
    return best


def wait_until_idle(pause: float = 0.02, patience: float = 1.0) -> None:
    """Let the last contender's workers fall asleep: OpenMP's spin for a while after a job."""
    for _ in range(round(patience / pause)):
        before = time.process_time()
        time.sleep(pause)
        if time.process_time() - before < pause / 10:
            return
    print("warning: threads are still busy, and may slow the next contender", file=sys.stderr)


def speedup_over_fastest_peer(seconds: Seconds) -> float | None:
    times = [took for name, took in seconds.items() if name not in (OURS, STREAM)]
    return min(times) / seconds[OURS] if times else None


def speedup_over_plain_peers(seconds: Seconds) -> float | None:
    return speedup_over_fastest_peer({name: took for name, took in seconds.items() if AT_BEST not in name})


def speedup_over_numba(seconds: Seconds) -> float | None:
    times = [seconds[name] for name in (NUMBA, NUMBA + AT_BEST) if name in seconds]
    return min(times) / seconds[OURS] if times else None


def speedup_over_plain_numba(seconds: Seconds) -> float | None:
    return seconds[NUMBA] / seconds[OURS] if NUMBA in seconds else None


def time_over_stream(seconds: Seconds) -> float | None:
    return seconds[OURS] / seconds[STREAM] if STREAM in seconds else None
