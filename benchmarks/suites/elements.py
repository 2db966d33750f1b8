"""Functions of elements through `vectorize`, with loops whose length depends on the data."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import axiswise as aw
from benchmarks import workloads
from benchmarks.answers import assert_is_pythons, sample_indices
from benchmarks.harness import STREAM, Call, Case, Job, Settings, Suite, time_case
from benchmarks.report import timing_table

SAMPLED_ELEMENTS = 10_000


def make_job(func: Callable[..., Any], *arrays: np.ndarray, exact: bool) -> Job:
    def check(answer: np.ndarray) -> None:
        operands = np.broadcast_arrays(*arrays)
        where = np.unravel_index(sample_indices(operands[0].size, SAMPLED_ELEMENTS), operands[0].shape)
        expected = np.vectorize(func)(*(operand[where] for operand in operands))
        assert_is_pythons(answer[where], expected, exact)

    def peers(answer: np.ndarray) -> dict[str, Call]:
        from benchmarks.peers import jitted, stream

        return jitted.over_elements(func, arrays, like=answer) | {STREAM: stream.over(arrays, answer)}

    return Job(partial(aw.vectorize(func), *arrays), check, peers)


def escape_time(settings: Settings) -> Job:
    re, im = np.linspace(-2, 1, 2000), np.linspace(-1, 1, settings.scaled(1500))
    return make_job(workloads.escape_time, re, im[:, None], exact=True)


def eccentric_anomaly(settings: Settings) -> Job:
    mean, eccentricity = np.random.default_rng(0).random((2, settings.scaled(4_000_000)))
    return make_job(workloads.eccentric_anomaly, mean * 6, eccentricity * 0.7, exact=False)


CASES = [Case(prepare.__name__, prepare) for prepare in (escape_time, eccentric_anomaly)]
SUITE = Suite("elements", "Elements", CASES, time_case, timing_table)
