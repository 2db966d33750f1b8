"""What the passes that only gain speed must keep, and what they must leave of a kernel."""

import math
import os

import numpy as np
import pytest
from oracle import check, check_elements, sample

import axiswise as aw
from axiswise.ir import pipeline
from axiswise.ir.nodes import When, loops_in, operations, walk

pytestmark = pytest.mark.usefixtures("strict")


@pytest.fixture
def optimized(monkeypatch):
    """The body of the last kernel that a call optimises for a gang."""
    monkeypatch.setenv("AXISWISE_CACHE_DIR", os.devnull)
    kernels, optimize = [], pipeline.optimize
    monkeypatch.setattr(
        pipeline, "optimize", lambda *a, **k: kernels.append(optimize(*a, **k)) or kernels[-1]
    )

    def body_of(function, *args):
        aw.apply_along_axis(function, 0, sample((12, 70)), *args)
        return kernels[-1].body

    return body_of


@pytest.mark.parametrize("period", [1, 3, 40, -1, -4, 0, -(2**63)])
def test_a_loops_index_is_divided_by_any_number(period):
    def digest(x, period):
        total = np.int64(0)
        for i in range(len(x)):
            if x[i] > 0.5:
                continue
            for j in range(3):
                total = total * 31 + np.int64(i) // period + 7 * (np.int64(i) % period) + np.fmod(j, period)
        return total

    check(digest, sample((70, 23)), params={"period": np.int64(period)})


def test_a_two_dimensional_temporary_may_differ_in_width_from_fiber_to_fiber():
    def closest(x):
        kept = x[x > 0]
        return np.sort((np.abs(x[:, None] - kept) * 2 + 1).ravel())[:1].sum()

    x = sample((70, 5))
    x[3] = -1
    check(closest, x)


def test_what_is_hoisted_out_of_a_loop_or_an_arm_that_never_runs_raises_nothing():
    def f(x, rounds, rate):
        total = 0.0
        for i in range(rounds):
            total += x[i] * math.log(rate) + 1 // int(rate)
        return total if rate <= 0 else total + math.sqrt(rate)

    check(f, sample((70, 5)), params={"rounds": 0, "rate": -0.5})
    check(f, sample((70, 5)), params={"rounds": 2, "rate": -0.5}, raises=ValueError)


def grade(score):
    for rank, limit in enumerate([-1.5, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5]):
        if score < limit:
            return rank
    return 9


def test_a_chain_of_early_returns():
    check_elements(grade, np.r_[np.linspace(-2, 2, 97), np.nan])


@pytest.mark.cpu_only
def test_a_chain_of_early_returns_has_no_branch(optimized):
    body = optimized(lambda x: grade(x[0]))
    assert sum(isinstance(statement, When) for statement in walk(body)) == 1  # The bounds check.


@pytest.mark.cpu_only
def test_a_two_dimensional_temporary_costs_no_division(optimized):
    body = optimized(lambda x: ((x[:, None] - x) ** 2 + 1).max(axis=1))
    assert not [op for loop in loops_in(body) for op in operations(loop.body, "quot", "rem")]


@pytest.mark.cpu_only
def test_a_function_of_the_arguments_leaves_the_loop(optimized):
    def discounted(x, rate):
        total = 0.0
        for value in x:
            total = total * np.exp(-rate) + value
        return total

    (loop,) = loops_in(optimized(discounted, 0.1))
    assert len(operations(loop.body, "mul", "fma")) == 1


@pytest.mark.cpu_only
def test_loops_and_scratch_go_with_the_value_that_nothing_reads(optimized):
    def first_and_median(x):
        return x[0], np.median(x)

    body = optimized(lambda x: first_and_median(x)[0])
    assert not loops_in(body) and not operations(body, "alloc")
