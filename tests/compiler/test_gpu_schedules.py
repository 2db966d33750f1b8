"""Shapes and access patterns that take a GPU kernel down each of its paths. The CPU must agree too."""

import numpy as np
import pytest
from oracle import assert_same, check, define, sample

import axiswise as aw
from axiswise.backends.cuda import scratch
from benchmarks import workloads

pytestmark = pytest.mark.usefixtures("strict")


def backward_in_place(x):
    for i in range(len(x) - 2, -1, -1):
        x[i] += x[i + 1]


def stencil_and_mirror(x):
    out, total = np.zeros_like(x), x[0]
    for i in range(2, len(x) - 2):
        total = max(total, x[i + 2] - x[i - 2] + x[len(x) - 1 - i] - x[i // 2])
        out[i] = total
    return out


def written_out_of_order(x):
    out, last = np.empty_like(x), x[0]
    for i in range(1, len(x), 2):
        out[i] = last = max(last, x[i])
    for i in range((len(x) - 1) & -2, -1, -2):
        out[i] = last = min(last, x[i])
    return out


def scattered_in_place(x):
    for i in range(len(x)):
        j = int(abs(x[i])) * 7 % len(x)
        x[i], x[j] = x[j], x[i]


def starts_and_stops_apart(x):
    i, total = int(abs(x[0]) * 20) % len(x), x[0]
    while i < len(x) and (i < 40 or x[i] != x[1]):
        total, i = total + x[i], i + 1
    return total


def either_loop(x):
    total = x[0]
    if x[0] > 0:
        for value in x:
            total = max(total, value) - value
    else:
        for value in x[::-1]:
            total = min(total, value) + value
    return total


SLIDING = [
    backward_in_place,
    stencil_and_mirror,
    written_out_of_order,
    scattered_in_place,
    starts_and_stops_apart,
    either_loop,
]


@pytest.mark.parametrize("dtype", [np.int16, np.float64])
@pytest.mark.parametrize("func", SLIDING)
def test_windows(func, dtype):
    x = sample((3, 50, 301), dtype)
    for view, axis in ((x, 2), (x[:, :45, ::-1], 2), (x[..., :33], 2), (x[..., :7], 2), (x.T.copy(), 0)):
        check(func, view, axis=axis, one_fiber=False)


def shifted_after_sum(x):
    doubled = np.exp2(np.rint(x))
    doubled[0] = doubled.sum()
    return doubled[::-1] / doubled[1:].sum() + doubled


def totals(x):
    whole = (x * 100).astype(np.int32)
    return (
        whole.sum(),
        np.bitwise_xor.reduce(whole),
        (whole | 1).prod(),
        whole.argmax(),
        x.min(),
        (x > 1).any(),
    )


def sum_of_some(x):
    return x[: 1 + int(abs(x[0]) * 1000) % len(x)].max() + x[3:].sum()


@pytest.mark.parametrize("func", [workloads.zscore, shifted_after_sum, totals, sum_of_some])
def test_teams_give_the_bits_of_one_thread(func, target):
    for length in (32, 39, 128, 129, 1001):
        check(func, sample((21, length), np.float32), one_fiber=False)
    with aw.explain() as runs:
        aw.dim_apply(func, sample((21, 64), np.float32), axis=1)
    assert target == "cpu" or "shfl.sync" in runs[0].assembly


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
def test_groups_at_every_alignment_and_tail(dtype):
    x = sample((6, 64), dtype)
    add = aw.fuse(lambda a, b: a + b)
    for start in (0, 1, 4, 16):
        for stop in (17, 32, 47):
            a, b = x[:, start:stop], x[:, ::-1][:, start:stop]
            assert_same(add(a, b), a + b)
            assert_same(add(a[0], b[1]), a[0] + b[1])
            expected, out = np.zeros_like(x), np.zeros_like(x)
            np.add(a, b, out=expected[:, start:stop])
            (aw.lazy(a) + b).eval(out=out[:, start:stop])
            assert_same(out, expected)
    for count in (1, 15, 16, 67):
        u, v = sample((2, count, 3), dtype)
        assert_same(aw.cross(u, v, 1), np.cross(u, v))
        assert_same(aw.cross(u.T.copy(), v.T, 0), np.cross(u, v).T)


def test_the_first_failure_wins_in_a_group_and_in_fortran_order():
    x = np.ones((37, 50), order="F")
    x[[30, 9, 9], [1, 48, 47]] = 0
    with pytest.raises(ZeroDivisionError) as caught:
        aw.vectorize(lambda v: 1 / v)(x)
    assert "(9, 47)" in caught.value.__notes__[0]


def test_a_fiber_after_a_failure_may_be_endless():
    def spin(x):
        while x[0] > 0:
            x = x[::-1][::-1]
        raise ValueError("first")

    with pytest.raises(ValueError, match="first"):
        aw.apply_along_axis(spin, 1, np.arange(200.0).reshape(100, 2))


def grows_and_writes(x):
    items = [float(v) for v in range(int(abs(x[0]) * 300))]
    x[1] += sum(items)


@pytest.mark.parametrize("budget", [1, 1 << 18, scratch.BUDGET])
def test_scratch_grows_within_any_budget_and_writes_once(monkeypatch, budget):
    monkeypatch.setattr(scratch, "BUDGET", budget)
    check(grows_and_writes, sample((150, 6 + budget % 7)), one_fiber=False)


def test_a_team_abandons_its_fiber_as_one():
    def spin(x):
        if x[0] < 0:
            raise ValueError("first")
        while x.sum() > 0:
            pass
        return 0

    x = np.ones((9, 45))
    x[0, 0] = -1
    with pytest.raises(ValueError, match="first"):
        aw.apply_along_axis(spin, 1, x)


def test_windows_of_lanes_that_are_a_step_apart():
    """A lane that never reads `x` writes its window back while the others fetch theirs."""

    def padded(x, count):
        out, items = np.zeros(100), [float(value) for value in x[: count[0]]] + [0.5, 1.5]
        out[: len(items)] = items
        return out

    check(padded, sample((160, 6)), np.arange(160)[:, None] % 3, one_fiber=False)


@pytest.mark.parametrize("index", ["i - 9", "min(i, 5)", "max(i, 20)", "i if i < 7 else i - 7"])
def test_an_index_that_wraps_or_stalls_in_mid_walk(index):
    source = f"""
        def f(x):
            out, total = np.zeros_like(x), x[0]
            for i in range(len(x)):
                out[i] = total = total / 2 + x[{index}]
            return out
        """
    check(define(source), sample((5, 90)))
