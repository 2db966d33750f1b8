"""Reductions over any axes, anywhere in an expression."""

import numpy as np
import pytest
from expressions.expression_checks import check_lazy, floats, kernels_of
from oracle import DTYPES, assert_same, define, sample

import axiswise as aw

pytestmark = pytest.mark.usefixtures("strict")

REDUCTIONS = ["sum", "prod", "mean", "var", "std", "min", "max", "argmin", "argmax", "any", "all"]


@pytest.mark.parametrize("name", REDUCTIONS)
@pytest.mark.parametrize("axis", [None, 1, (0, 2)])
def test_each_reduction(name, axis):
    if name.startswith("arg") and axis == (0, 2):
        axis = -1
    operand = (lambda a, b: a > b + 2) if name in ("any", "all") else (lambda a, b: 1 + a * b / 9)
    a, b = floats(2, (5, 6, 19), float)
    check_lazy(lambda a, b: getattr(np, name)(operand(a, b), axis=axis), a, np.asfortranarray(b), rtol=1e-12)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_result_dtypes_and_shapes(dtype):
    x = np.ones((2, 3, 4), dtype)
    for name in REDUCTIONS:
        for how in ({}, {"axis": -2}, {"axis": 0, "keepdims": True}, {"keepdims": True}):
            actual, expected = getattr(aw.lazy(x), name)(**how), getattr(x, name)(**how)
            assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), (name, how)


@pytest.mark.parametrize(
    "text",
    [
        "(a - a.mean(0)) / a.std(0, ddof=1)",
        "np.exp(a - a.max(1, keepdims=True)) / np.exp(a - a.max(1, keepdims=True)).sum(1, keepdims=True)",
        "(a * a).sum(2).max(0)[::-1] + a.min()",
        "a.sum(1).T.reshape(-1)[3:]",
        "a.T.reshape(19, -1).argmax(1)",
        "np.flip(a).argmin()",
        "a.sum(())",
        "np.broadcast_to(a[0, 0], (7, 19)).sum(0)",
        "(a > 0).sum(0, dtype=np.int8)",
        "np.add.reduce(a) + np.maximum.reduce(a, axis=0)",
        "np.linalg.norm(a)",
        "a / np.linalg.norm(a, axis=-1, keepdims=True)",
        "np.linalg.norm(a, axis=(0, 2))",
        "np.linalg.norm(a, 1, axis=0) + np.linalg.norm(a, np.inf, axis=0)",
    ],
)
def test_anywhere_in_an_expression(text):
    check_lazy(define(f"def f(a): return {text}"), sample((5, 6, 19)), rtol=1e-12, atol=1e-13)


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "any", "all"])
def test_over_no_elements(name):
    check_lazy(lambda a: getattr(a, name)(0), np.zeros((0, 4)))


@pytest.mark.parametrize("name", ["min", "argmin", "argmax"])
def test_nan_wins_and_the_first_of_a_tie(name):
    x = np.asfortranarray(sample((700, 900), np.int8).astype(np.float32))
    check_lazy(lambda a: getattr(a, name)(), x)
    x[650, 3] = x[400, 800] = np.nan
    check_lazy(lambda a: getattr(a, name)(), x)


def test_small_integers_add_in_64_bits_and_halves_in_32():
    check_lazy(lambda a: a.sum(), np.full(100_000, 200, np.uint8))
    check_lazy(lambda a: a.mean(), np.full(100_000, 2**62))
    assert_same(aw.lazy(np.ones((5000, 2), np.float16)).sum(0).eval(), np.full(2, 5000, np.float16))


@pytest.mark.parametrize("axis", [None, 0])
def test_long_sums_are_as_accurate_as_pairwise(axis, rng):
    x = rng.random((1_000_000, 2), np.float32) + 1
    assert_same(aw.lazy(x).sum(axis).eval(), x.sum(axis, float).astype(np.float32), ulps=3)


def test_variance_survives_a_large_mean(rng):
    check_lazy(lambda a: a.var(), rng.random(100_000) + 1e9, rtol=1e-6)


@pytest.mark.parametrize(
    ("shape", "name", "axis"),
    [
        ((2001, 2003), "sum", None),
        ((2001, 2003), "std", None),
        ((2001, 2003), "mean", 0),
        ((1_500_001, 3), "sum", 0),
        ((1, 4_000_001), "sum", 1),
        ((2001, 2003), "argmax", None),
    ],
)
@pytest.mark.cpu_only
def test_few_outputs_use_every_thread_and_give_the_same_bits(shape, name, axis):
    a, b = floats(2, shape)
    e = getattr(aw.lazy(a) * b + 1, name)(axis)
    results = []
    for threads in (1, 2, 3):
        with aw.options(threads=threads):
            kernels = kernels_of(lambda: results.append(e.eval()))
        assert min(threads, 2) <= max(kernel.threads for kernel in kernels) <= threads
        assert_same(results[-1], results[0])
    assert_same(results[0], getattr((a * b + 1).astype(float), name)(axis).astype(e.dtype), rtol=1e-6)


def test_more_than_2_to_the_32_elements():
    rows, columns = sample((66_000, 1), np.int8), sample(66_000, np.int8, seed=1)
    assert rows.size * columns.size > 2**32
    e = aw.lazy(rows) <= aw.lazy(columns) + 17  # False only for 9 against -9.
    count = rows.size * columns.size - (rows == 9).sum() * (columns == -9).sum()
    assert e.sum().eval() == count > 2**32
    assert_same(e.reshape(-1)[-500:].eval(), rows[-1] <= columns[-500:] + 17)
