"""That fusion happens: one kernel, and no temporary of an operand's size."""

import numpy as np
import pytest
from expressions.expression_checks import check_fused, floats, kernels_of, peak_bytes
from oracle import assert_same, define, sample

import axiswise as aw

pytestmark = pytest.mark.usefixtures("strict")

SQUARE, VECTORS = (1500, 1500), (750_000, 3)


def assert_fused(call, expected, operand, kernels=1, **tolerance):
    assert_same(call(), expected, **tolerance)
    assert 1 <= len(kernels_of(call)) <= kernels
    assert peak_bytes(call) < expected.nbytes + operand.nbytes / 5


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("2 * a + 3 * b * a - a * b", SQUARE),
        ("np.where(np.flip(a, 1) > b, np.flip(a, 0), b * 2)", SQUARE),
        ("np.cross(a + 1, b) * 2", VECTORS),
        ("(n := np.cross(a, b)) / np.sqrt((n * n).sum(axis=-1, keepdims=True))", VECTORS),
    ],
)
def test_one_kernel(text, shape):
    func, (a, b) = define(f"def f(a, b): return {text}"), floats(2, shape)
    assert_fused(lambda: aw.fuse(func)(a, b), func(a, b), a, ulps=2)


@pytest.mark.parametrize("text", ["a < b.T", "(a + b).T.reshape(900, -1)[::-1] * 2"])
def test_awkward_strides_are_one_pass_in_windows(text):
    func, (a, b) = define(f"def f(a, b): return {text}"), floats(2, SQUARE)
    assert_fused(lambda: aw.fuse(func)(a, b), func(a, b), a, kernels=20)


@pytest.mark.parametrize(
    "text",
    [
        "a.T.reshape(1573, -1).max(axis=0)",
        "a.T.reshape(1573, -1).T.reshape(1001, -1) * 2",
        "a.T.reshape(1573, -1) + b.T.reshape(-1, 1573).T",
    ],
)
def test_no_reshape_is_copied_whole(text):
    func, (a, b) = define(f"def f(a, b): return {text}"), floats(2, (1859, 1694))
    assert_fused(lambda: aw.fuse(func)(a, b), func(a, b), a, kernels=200)


@pytest.mark.parametrize(
    ("text", "kernels"), [("(a > b).sum()", 3), ("((a - b) ** 2).mean(axis=0)", 2), ("a - (a * b).max()", 4)]
)
def test_a_reduction_reads_its_operands_directly(text, kernels):
    # A reduction that is cut into blocks takes tiny kernels for the leftover and to join the parts.
    func, (a, b) = define(f"def f(a, b): return {text}"), floats(2, (2500, 2500))
    assert_fused(lambda: aw.fuse(func)(a, b), func(a, b), a, kernels, rtol=1e-5)


@pytest.mark.parametrize(
    ("text", "kernels", "is_stored"),
    [
        ("(e := a * b) / e.max()", 3, False),
        ("(e := dear(a)) / e.max()", 4, True),
        ("(e := dear(a)), e.max()", 3, True),
        ("(e := dear(a))[1:] - e[:-1] + e[:0:-1]", 2, True),
        ("dear(a[0]) * b", 2, False),
        ("(a[0] * 2) * b", 1, False),
        ("(1 + dear(a) / 1e6).prod()", 2, True),
    ],
)
def test_what_is_computed_repeatedly_is_stored_if_that_is_cheaper(text, kernels, is_stored):
    func = define(f"def f(a, b): return {text}", dear=lambda x: np.exp(np.sin(np.cos(np.tanh(x)))))
    a, b = floats(2, SQUARE, float)
    expected = func(a, b)
    assert_same(aw.fuse(func)(a, b), expected, rtol=1e-9, atol=1e-14)
    assert len(kernels_of(lambda: aw.fuse(func)(a, b))) == kernels
    extra = peak_bytes(lambda: aw.fuse(func)(a, b)) - getattr(expected, "nbytes", 0)
    assert round(extra / a.nbytes) == is_stored


def test_an_expression_is_not_held_to_a_functions_budget(monkeypatch):
    monkeypatch.setattr("axiswise.frontend.budget.MOST_STEPS", 100)
    monkeypatch.setattr("axiswise.frontend.budget._MOST_STATEMENTS", 100)
    a = sample(9)
    assert_same(np.sin(np.tan(aw.lazy(a) / 9)).eval(), np.sin(np.tan(a / 9)), ulps=4)


def test_an_update_in_place_needs_no_copy():
    y, b = floats(2, SQUARE)

    def update():
        aw.flip(y, 1)[...] += aw.lazy(b) * 2

    assert peak_bytes(update) < y.nbytes / 5
    assert len(kernels_of(update)) == 1


def test_the_result_takes_the_operands_order():
    a, b = map(np.asfortranarray, floats(2, (30, 40)))
    assert (aw.lazy(a) + b).eval().flags.f_contiguous


def largest_step(x):
    worst = x[0] - x[0]
    for i in range(1, len(x)):
        worst = max(worst, abs(x[i] - x[i - 1]))
    return worst


@pytest.mark.parametrize("axis", [0, 1])
def test_a_producer_fuses_into_apply_along_axis(axis):
    a, b = floats(2, SQUARE)
    e = aw.apply_along_axis(largest_step, axis, aw.lazy(a) * 2 - aw.flip(b))
    assert isinstance(e, aw.Expr)
    assert_fused(e.eval, abs(np.diff(a * 2 - np.flip(b), axis=axis)).max(axis), a)


def test_a_producer_fuses_into_vectorize():
    a, b = floats(2, SQUARE, float)
    e = aw.vectorize(lambda x, y: x if x > y else y * 2)(aw.lazy(a) + 1, b)
    assert isinstance(e, aw.Expr)
    assert_fused(e.eval, np.where(a + 1 > b, a + 1, b * 2), a)


def test_dim_apply_takes_and_gives_expressions():
    a, b = floats(2, (9, 21))
    running, top = aw.dim_apply(lambda x, y: (np.cumsum(x * y), x.max()), aw.lazy(a) + 1, b, axis=1)
    assert (running.shape, running.dtype, top.shape) == ((9, 21), np.float32, (9,))
    a *= 2  # Nothing has been read yet.
    assert_same((running.T - top).eval(), np.cumsum((a + 1) * b, 1).T - (a + 1).max(1))


def test_a_fiber_result_of_another_length():
    a = sample((9, 21))
    e = aw.apply_along_axis(lambda x, k: x[k:] - x[:-k], 0, aw.lazy(a) * 2, 2)
    assert e.shape == (7, 21)
    assert_same(np.flip(e).eval(), np.flip(a[2:] * 2 - a[:-2] * 2))


def test_a_write_into_a_computed_fiber_leaves_its_operands_alone():
    def smallest(x):
        x.sort()
        return x[0]

    a = sample((9, 21))
    assert_same(aw.apply_along_axis(smallest, 1, aw.lazy(a) * 1).eval(), a.min(1))
    assert_same(a, sample((9, 21)))


def test_fiber_calls_inside_fuse():
    a, b = floats(2, (9, 21))
    fused = aw.fuse(lambda a, b: a / aw.apply_along_axis(largest_step, 0, a - b))
    assert_same(fused(a, b), a / np.apply_along_axis(largest_step, 0, a - b))


LOOPS = {
    "a test": "if abs(u).max() < 0: break",
    "a write": "log[i] = u.max()",
    "a join": "u = u + np.roll(u, 1) / 9",
}


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_does_not_start_each_round_from_the_first(name):
    loop = f"for i in range(len(log)):\n        u = u / 2 + 1\n        {LOOPS[name]}"
    func = define(f"def f(u, log):\n    {loop}\n    return u")
    check_fused(func, sample(50), np.zeros(12))
    kernels = kernels_of(lambda: aw.fuse(func)(sample(50), np.zeros(30)))
    assert sum(kernel.cache != "memory" for kernel in kernels) <= 2


@pytest.mark.parametrize("rows", [4_000, 16_000])
def test_a_reduction_holds_no_more_as_the_rows_grow(rows):
    a, b = floats(2, (rows, 1_000))
    count = lambda a, b: (np.flip(a * b, 1) > a + b).sum()  # noqa: E731
    assert aw.fuse(count)(a, b) == count(a, b)
    assert peak_bytes(lambda: aw.fuse(count)(a, b)) < 3 << 20


def test_passes_that_only_share_a_subexpression_do_not_store_it():
    @aw.fuse
    def count_steps(a, b):
        gap = abs(a - b)
        return sum(bool((gap > limit).any()) for limit in range(5))

    a, b = floats(2, SQUARE)
    assert peak_bytes(lambda: count_steps(a, b)) < a.nbytes / 5


ITERATIONS = {
    "geometric median": "w = 1 / np.linalg.norm(p - c, axis=1); c = (p * w[:, None]).sum(0) / w.sum()",
    "scaling": "p = p / p.sum(0); p = p / p.sum()",
    "descent": "g = p - p.mean(); p = p - g / np.sqrt((g * g).sum())",
    "stencil": "p = (p[1:] + p[:-1]) / 2",
}


@pytest.mark.parametrize("name", ITERATIONS)
def test_an_iteration_repeats_a_few_small_kernels(name):
    func = define(
        f"def f(p, n):\n    c = p.mean(0)\n    for _ in range(n): {ITERATIONS[name]}\n    return c, p + 0"
    )
    p = np.random.default_rng(0).random((100, 3))
    first = kernels_of(lambda: assert_same(aw.fuse(func)(p, 20), func(p, 20), rtol=1e-9))
    assert sum(kernel.cache != "memory" for kernel in first) <= 10
    assert {kernel.cache for kernel in kernels_of(lambda: aw.fuse(func)(p, 33))} == {"memory"}


def test_a_loop_that_reads_a_number_in_mid_round_repeats_no_earlier_round():
    def median(points):
        centre = points.mean(0)
        for _ in range(20):
            weights = 1 / np.sqrt(((points - centre) ** 2).sum(1))
            centre = (points * weights[:, None]).sum(0) / float(weights.sum())
        return centre

    points = np.random.default_rng(0).random((1000, 3))
    with aw.explain() as kernels:
        np.testing.assert_allclose(aw.fuse(median)(points), median(points))
    assert len(kernels) <= 20 * 7
