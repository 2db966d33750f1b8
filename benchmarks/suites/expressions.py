"""Whole-array NumPy functions through `fuse`, beside the other ways to avoid their temporaries."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import axiswise as aw
from benchmarks import workloads
from benchmarks.answers import assert_is_pythons
from benchmarks.harness import STREAM, Call, Case, Job, Settings, Suite, time_case
from benchmarks.report import timing_table


def square(settings: Settings) -> tuple[int, int]:
    side = max(1, math.isqrt(settings.scaled(5000 * 5000)))
    return side, side


def vectors(settings: Settings) -> tuple[int, int]:
    return settings.scaled(8_000_000), 3


def prepare(
    func: Callable[..., Any], shape: Callable[[Settings], tuple[int, int]], exact: bool, settings: Settings
) -> Job:
    rng = np.random.default_rng(0)
    arrays = [rng.random(shape(settings), np.float32) for _ in range(func.__code__.co_argcount)]

    def check(answer: np.ndarray) -> None:
        assert_is_pythons(np.asarray(answer), np.asarray(func(*arrays)), exact)

    def peers(answer: np.ndarray) -> dict[str, Call]:
        from benchmarks.peers import expression_compilers, expression_loops, stream

        return {
            **expression_loops.over(func, arrays, like=answer),
            "NumPy": partial(func, *arrays),
            "numexpr": expression_compilers.with_numexpr(func, arrays, settings.threads),
            **expression_compilers.with_torch(func, arrays, settings.threads, like=answer),
            "jax.jit": expression_compilers.with_jax(func, arrays),
            STREAM: stream.over(arrays, answer),
        }

    return Job(partial(aw.fuse(func), *arrays), check, peers)


def case(func: Callable[..., Any], shape: Callable[[Settings], tuple[int, int]], exact: bool = True) -> Case:
    return Case(func.__name__, partial(prepare, func, shape, exact))


CASES = [
    case(workloads.polynomial, square),
    case(workloads.less, square),
    case(workloads.less_transposed, square),
    case(workloads.flip_blend, square),
    case(workloads.transcendental, square, exact=False),
    case(workloads.count_above, square),
    case(workloads.column_error, square, exact=False),
    case(workloads.cross, vectors),
    case(workloads.unit_normals, vectors, exact=False),
]
SUITE = Suite("expressions", "Whole-array expressions", CASES, time_case, timing_table)
