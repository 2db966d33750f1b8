"""Calls on tiny arrays, where all that counts is the cost of the call itself."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import axiswise as aw
from benchmarks import workloads
from benchmarks.answers import assert_is_pythons
from benchmarks.harness import OURS, Case, Job, Seconds, Settings, Suite, speedup_over_fastest_peer, time_case
from benchmarks.report import number, table

Function = Callable[..., Any]
SQUARE = (10, 10)


def prepare(ours: Function, numpys: Function, shapes: list[tuple[int, ...]], settings: Settings) -> Job:
    rng = np.random.default_rng(0)
    arrays = [rng.random(shape) for shape in shapes]
    call, expected = partial(ours, *arrays), numpys(*arrays)

    def check(first: np.ndarray) -> None:
        for answer in (first, call(), call()):  # A repeated call takes another path.
            assert_is_pythons(answer, expected, exact=expected.dtype == bool)

    return Job(call, check, lambda answer: {"NumPy": partial(numpys, *arrays)})


def case(name: str, ours: Function, numpys: Function, *shapes: tuple[int, ...]) -> Case:
    return Case(name, partial(prepare, ours, numpys, list(shapes)))


def along(func: Function, *args: Any) -> Case:
    ours, numpys = (lambda x, f=library.apply_along_axis: f(func, 0, x, *args) for library in (aw, np))
    return case(f"along/{func.__name__}", ours, numpys, SQUARE)


def larger(a: float, b: float) -> float:
    return a if a > b else b


def clip_in_place(x: np.ndarray) -> np.ndarray:
    x[x > 0.5] = 0.5
    return x


def tabulate(measured: dict[str, Seconds]) -> str:
    rows = [
        {"case": name}
        | {f"{who}, µs": number(seconds[who] * 1e6) if who in seconds else "" for who in (OURS, "NumPy")}
        | {"NumPy / ours": number(speedup_over_fastest_peer(seconds), "x")}
        for name, seconds in measured.items()
    ]
    return table(rows)


ALONG = [along(workloads.zscore), along(workloads.ewma, 0.1), along(np.sum)]
CROSS = case("cross/vectors", aw.cross, np.cross, (3,), (3,))
CASES = [
    *ALONG,
    CROSS,
    case("vectorize/larger", aw.vectorize(larger), np.vectorize(larger), SQUARE, SQUARE),
    case("less/small", aw.less, np.less, SQUARE, SQUARE),
    case("fuse/polynomial", aw.fuse(workloads.polynomial), workloads.polynomial, SQUARE, SQUARE, SQUARE),
    case("fuse/in_place", aw.fuse(clip_in_place), clip_in_place, SQUARE),
    replace(along(clip_in_place), name="along/in_place"),
]
SUITE = Suite("small_calls", "Warm calls on 10 x 10 arrays, and on two 3-vectors", CASES, time_case, tabulate)
