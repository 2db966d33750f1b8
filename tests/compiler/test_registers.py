"""Small matrices become separate values, which must behave as the arrays did, aliases included."""

import os
import random

import numpy as np
import pytest
from oracle import check, define, sample

import axiswise as aw
from axiswise.ir import pipeline
from axiswise.ir.nodes import loops_in, operations

pytestmark = pytest.mark.usefixtures("strict")
STATEMENTS = [
    *["{a} = {b} @ {c} % 7", "{a} = {b}.T - {c}", "{a} = {b}.copy()", "{a} = {b} + x[{k}]"] * 2,
    *["{a} = {b}", "{a}, {b} = {b}, {a}", "{a} = {b} if x[{k}] > 0 else {c}"],
    *["{a}[{i}, {j}] += {b}[{j}, 0]", "{a} -= {b}", "{a}[x[{k}] % 2, 0] = 3", "{a}[{i}] = {b}[:, {j}] + 1"],
]
HEADS = ["if x[{k}] > {a}[0, {i}] % 3:", "for i in range(3):", "for v in x[: x[{k}] % 4]:"]


def random_lines(rng, count, depth, in_loop=False):
    for _ in range(count):
        names = dict(zip("abc", rng.choices("PQR", k=3)), i=rng.randrange(2), j=rng.randrange(2))
        names["k"] = rng.randrange(6)
        if depth and rng.random() < 0.45:
            yield (head := rng.choice(HEADS)).format(**names)
            body = random_lines(rng, rng.randint(1, 3), depth - 1, in_loop or head.startswith("for"))
            yield from (f"    {line}" for line in body)
        elif in_loop and rng.random() < 0.15:
            yield f"if x[{names['k']}] > 1: {rng.choice(['break', 'continue'])}"
        else:
            yield rng.choice(STATEMENTS).format(**names)


@pytest.mark.parametrize("seed", range(10))
def test_random_programs_of_matrices(seed):
    lines = [
        "P, Q, R = np.eye(2, dtype=int), np.full((2, 2), x[0]), x[1:5].copy().reshape(2, 2)",
        *random_lines(random.Random(seed), 4, 2),
        "return (P + 10 * Q + 100 * R).copy().reshape(4)",
    ]
    check(define("def f(x):\n" + "\n".join(f"    {line}" for line in lines)), sample((40, 6), np.int64))


@pytest.mark.cpu_only
def test_a_kalman_filter_has_no_scratch_and_one_loop(monkeypatch):
    def kalman(z, F, H):
        x, P = np.zeros(len(F)), np.eye(len(F))
        for seen in z:
            x, P = F @ x, F @ P @ F.T
            if np.isnan(seen).any():
                continue
            gain = P @ H.T @ np.linalg.inv(H @ P @ H.T + np.eye(len(H)))
            x += gain @ (seen - H @ x)
            P = P - gain @ H @ P
        return x

    monkeypatch.setenv("AXISWISE_CACHE_DIR", os.devnull)
    kernels, optimize = [], pipeline.optimize
    monkeypatch.setattr(
        pipeline, "optimize", lambda *a, **k: kernels.append(optimize(*a, **k)) or kernels[-1]
    )
    arrays, signature = (sample((20, 9, 2)), sample((3, 3)) / 3, sample((2, 3))), "(t,m),(n,n),(m,n)->(n)"
    arrays[0][::3, 4] = np.nan
    result = aw.vectorize(kalman, signature=signature)(*arrays)
    np.testing.assert_allclose(result, np.vectorize(kalman, signature=signature)(*arrays), 1e-9)
    assert not operations(kernels[-1].body, "alloc")
    assert len(loops_in(kernels[-1].body)) == 1
