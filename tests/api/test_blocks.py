"""Functions of blocks: a tuple for `dim_apply`'s `axis`, and signatures with cores of any rank."""

import os

import numpy as np
import pytest
from oracle import assert_same, sample
from targets import on_target

import axiswise as aw

LAYOUTS = {
    "last": (lambda x: x, (1, 2)),
    "swapped": (lambda x: x, (-1, 1)),
    "first": (lambda x: x, (0, 1)),
    "apart": (lambda x: x, (0, 2)),
    "cut and flipped": (lambda x: x[::-1, 1:, ::-1], (1, 2)),
    "all": (lambda x: x, (2, 0, 1)),
}


def corners(m):
    return m[0].sum() - m[-1].max(), m[::-1] * 2


def each_block(x, axis):
    """A view whose first axis goes over the blocks."""
    return np.moveaxis(x, axis, range(-len(axis), 0))[(None,) * (x.ndim == len(axis))]


@pytest.mark.usefixtures("strict")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_blocks_in_any_layout(layout):
    view, axis = LAYOUTS[layout]
    x = view(sample((9, 10, 8), np.int32))
    scalars, arrays = aw.dim_apply(corners, on_target(x), axis=axis)
    expected = [corners(block) for block in each_block(x, axis)]
    assert_same(scalars.reshape(-1), np.array([it[0] for it in expected]))
    assert_same(each_block(arrays, axis), np.array([it[1] for it in expected]))


@pytest.mark.parametrize("layout", ["swapped", "apart"])
def test_writes_reach_the_caller_also_from_an_exit(layout):
    def shear(m):
        m[1:, 0] += m[0, 1]
        if m[0, 0] == 1000:
            os.getpid()
        m[0] *= 2

    x, axis = sample((20, 20, 7), np.int32), LAYOUTS[layout][1]
    each_block(x, axis)[3, 0, 0] = 1000
    expected = x.copy()
    for block in each_block(expected, axis):
        shear(block)
    with aw.explain() as runs:
        assert aw.dim_apply(shear, on_target(x), axis=axis) is None
    assert_same(x, expected)
    assert sum(run.exits for run in runs) == 1


@pytest.mark.cpu_only
@pytest.mark.filterwarnings("ignore::axiswise.FallbackWarning")
def test_a_block_that_numpy_must_copy_to_flatten_is_not_written_through_that():
    def smallest(m):
        flat = m.reshape(-1)
        flat.sort()
        return flat[0]

    x = sample((3, 5, 4))
    assert_same(aw.dim_apply(smallest, copy := x.copy(), axis=(0, 2)), x.min((0, 2)))
    assert_same(copy, x)


@pytest.mark.usefixtures("strict")
def test_a_shared_block_other_ranks_of_result_and_out():
    def three(m, w):
        return m * w, (m * w).sum(1), m[None, :2]

    x, w = sample((2, 9, 3), np.int32), sample((2, 3), np.int32)
    outs = np.empty((2, 9, 3)), np.empty((3, 9)), np.empty((1, 2, 2, 9))
    aw.dim_apply(three, x, w, axis=(2, 0), out=outs)
    assert_same(outs[0], x * w[:, None] * 1.0)
    assert_same(outs[1], outs[0].sum(0).T)
    assert_same(outs[2], x[:, :, :2].transpose(2, 0, 1)[None] * 1.0)


def kalman(z, F, H, P):
    x, P = np.zeros(len(F)), P.copy()
    for value in z:
        x, P = F @ x, F @ P @ F.T + 0.01 * np.eye(len(F))
        if not np.isnan(value):
            gain = P @ H / (H @ P @ H + 0.5)
            x, P = x + gain * (value - H @ x), P - np.outer(gain, H @ P)
    return x, P


@pytest.mark.usefixtures("strict")
@pytest.mark.parametrize("size", [2, 7])
def test_a_kalman_filter_for_each_series(size, rng):
    z = np.where(rng.random((19, 12)) < 0.3, np.nan, rng.random((19, 12)))
    arrays = z, rng.random((size, size)) / size, rng.random(size), np.eye(size) * rng.random((19, 1, 1))
    signature = "(t),(n,n),(n),(n,n)->(n),(n,n)"
    results = aw.vectorize(kalman, signature=signature)(*map(on_target, arrays))
    for result, expected in zip(results, np.vectorize(kalman, signature=signature)(*arrays), strict=True):
        assert_same(result, expected, rtol=1e-11, atol=1e-13)


@pytest.mark.usefixtures("strict")
def test_branches_and_broadcasting_between_stacks():
    def solved(a, b):
        if a[0, 0] < 0:
            return np.nan
        return np.linalg.solve(a + 9 * np.eye(len(a)), b) if a[0, 1] > 0 else a @ b

    a, b = sample((5, 1, 3, 3)), sample((4, 3, 2))
    expected = np.array([[solved(m, v) + np.zeros((3, 2)) for v in b] for m in a[:, 0]])
    assert_same(aw.vectorize(solved, signature="(n,n),(n,k)->(n,k)")(a, b), expected, rtol=1e-12)


@pytest.mark.cpu_only
@pytest.mark.usefixtures("strict")
def test_large_blocks_of_a_new_shape_compile_nothing():
    outer = aw.vectorize(lambda a, b: a[:, None] * b, signature="(n),(m)->(n,m)")
    for n, m in ((8, 9), (11, 7), (0, 7)):
        a, b = sample((5, n)), sample(m)
        with aw.explain() as runs:
            assert_same(outer(a, b), a[..., None] * b)
        assert n == 8 or runs[0].cache == "memory"


@pytest.mark.cpu_only
def test_masked_blocks_and_expressions():
    x = np.ma.masked_array(sample((3, 20, 2), np.int32), False)
    x[1, 5, 0] = np.ma.masked
    assert aw.dim_apply(np.sum, x, axis=(0, 2)).tolist() == x.sum((0, 2)).tolist()
    assert_same(aw.dim_apply(np.sum, aw.lazy(x.data) + 0, axis=(0, 2)).eval(), x.data.sum((0, 2)))


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: aw.dim_apply(np.sum, x, axis=(0, -3)), "the same axis twice"),
        (lambda x: aw.dim_apply(np.sum, x, axis=(0, 3)), "out of bounds"),
        (lambda x: aw.dim_apply(np.sum, x, axis=()), "`axis` is empty"),
        (lambda x: aw.dim_apply(np.dot, x, x[0, 0], axis=(1, 2)), "must be 2-D or have the rank"),
        (lambda x: aw.vectorize(np.trace, signature="(n,n)->()")(x), "inconsistent size"),
        (lambda x: aw.vectorize(np.transpose, signature="(n,m)->(n,m)")(x), "inconsistent size"),
        (lambda x: aw.vectorize(np.ravel, signature="(n,m)->(k,l)")(x), "inconsistent size"),
        (lambda x: aw.vectorize(np.trace, signature="(n,m)->()")(x, axis=0), "at most one dimension"),
    ],
)
def test_bad_blocks(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(sample((4, 2, 3)))
