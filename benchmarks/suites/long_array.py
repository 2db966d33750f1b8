"""A single long 1-D array, where there are no other fibers to fill the lanes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import axiswise as aw
from benchmarks import workloads
from benchmarks.answers import assert_is_pythons
from benchmarks.harness import NUMBA, STREAM, Call, Case, Job, Settings, Suite, fresh_and_at_best, time_case
from benchmarks.report import timing_table

LENGTH = 5_000_000


def prepare(func: Callable[..., Any], args: tuple[Any, ...], settings: Settings, *, loops: bool) -> Job:
    # Doubles, since Numba's running sum of this many float32 values is too far off to pass the check.
    x = np.random.default_rng(0).random(max(3, settings.scaled(LENGTH))) + 1

    def check(answer: np.ndarray) -> None:
        assert_is_pythons(np.asarray(answer), np.asarray(func(x, *args)), exact=loops)

    def peers(answer: np.ndarray) -> dict[str, Call]:
        from benchmarks.peers import jitted, stream

        # Numba spreads array operations over threads, but not a `range` loop.
        calls = {NUMBA: partial(jitted.jit(func, parallel=not loops), x, *args)}
        if into := jitted.WRITING_IN_PLACE.get(func):
            loop = jitted.jit(into)
            calls = fresh_and_at_best(NUMBA, lambda out: loop(out, x, *args), answer)
        if not loops:
            calls["NumPy"] = partial(func, x, *args)
        return calls | {STREAM: stream.over([x], like=answer)}

    return Job(partial(aw.apply_along_axis, func, 0, x, *args), check, peers)


def case(func: Callable[..., Any], *args: Any, loops: bool) -> Case:
    return Case(func.__name__, partial(prepare, func, args, loops=loops))


CASES = [
    case(workloads.ewma, 0.1, loops=True),
    case(workloads.max_drawdown, loops=True),
    case(workloads.stencil_loop, loops=True),
    case(workloads.stencil_slices, loops=False),
    case(workloads.zscore, loops=False),
]
SUITE = Suite("long", "One long array of float64", CASES, time_case, timing_table)
