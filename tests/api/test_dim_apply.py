import numpy as np
import pytest
from oracle import LAYOUTS, assert_same, check, sample

import axiswise as aw

pytestmark = pytest.mark.usefixtures("strict")


def dot(x, y):
    total = 0.0
    for a, b in zip(x, y):
        total += a * b
    return total


def blend(out, x, y, weight=0.5):
    for i in range(len(out)):
        out[i] = weight * x[i] + (1 - weight) * y[i]


@pytest.mark.parametrize("axis", [0, 1, 2, -1, -3])
def test_one_two_and_three_arrays(axis):
    x, y, z = (sample((4, 5, 6), seed=seed) for seed in range(3))
    check(lambda x: x[1:], x, axis=axis)
    check(dot, x, y, axis=axis)
    check(blend, z, x, y, axis=axis, params={"weight": 0.25})


def test_many_arrays_of_many_types_and_layouts():
    def f(a, b, c, d, e, mask):
        for i in range(len(a)):
            if mask[i]:
                a[i] = b[i] * c[i] + d[i] - e[i]
        return b[0] + d[0]

    dtypes = ["float64", "int8", "float32", "uint16", "float16", "bool"]
    layouts = ["c", "fortran", "reversed", "stepped", "rotated", "c"]
    arrays = [LAYOUTS[how](sample((5, 6, 7), d, seed)) for seed, (d, how) in enumerate(zip(dtypes, layouts))]
    for axis in range(3):
        check(f, *arrays, axis=axis)


@pytest.mark.parametrize(
    "left, right, axis",
    [
        ((3, 5, 7), (1, 5, 7), 1),
        ((3, 5, 1), (1, 5, 7), 1),
        ((5, 19), (5, 1), 0),
        ((1, 5), (19, 5), 1),
        ((3, 5, 7), (5,), 1),
        ((5,), (3, 7, 5), -1),
        ((5,), (5, 3, 7), 0),
        ((3, 5, 7), (3, 2, 7), 1),
        ((3, 5, 7), (3, 1, 7), 1),
        ((3, 5, 7), (9,), 1),
    ],
)
def test_other_axes_broadcast_and_the_axis_does_not(left, right, axis):
    check(dot, sample(left), sample(right, seed=1), axis=axis)


def test_a_tuple_gives_a_tuple_of_arrays():
    def f(x, y):
        return x[0] > y[0], y, len(x), x[1:]

    result = check(f, sample((3, 4, 7), np.float32), sample((3, 2, 1), np.int8), axis=1)
    assert [r.shape for r in result] == [(3, 7), (3, 2, 7), (3, 7), (3, 3, 7)]


def test_a_tuple_of_one():
    check(lambda x: (x[0],), sample((9, 2)))


def test_the_same_array_may_be_returned_twice():
    def f(x):
        a = x.copy()
        a[0] = 1
        return a, a

    first, second = aw.dim_apply(f, sample((9, 2)), axis=1)
    assert_same(first, second)
    assert_same(first[:, 0], np.ones(9))


def test_params_go_whole_to_every_call():
    def f(x, *, table, shift):
        return table[int(x[0]) % len(table)] + shift

    check(f, sample((21, 2), int), params={"table": sample(21), "shift": 3})


def test_the_axis_is_required():
    with pytest.raises(TypeError, match="axis"):
        aw.dim_apply(dot, np.zeros(3), np.zeros(3))


def test_an_array_is_required():
    with pytest.raises((TypeError, ValueError)):
        aw.dim_apply(dot, axis=0)


def test_an_axis_out_of_range():
    with pytest.raises(np.exceptions.AxisError, match="axis"):
        aw.dim_apply(dot, np.zeros((2, 3)), np.zeros(3), axis=2)


@pytest.mark.parametrize("other", [(4, 3, 6), (3, 5), (1, 4, 3, 5)])
def test_shapes_that_do_not_fit_are_named_and_nothing_is_written(other):
    out = np.zeros((4, 3, 5))
    with pytest.raises(ValueError) as caught:
        aw.dim_apply(blend, out, np.ones((4, 3, 5)), np.ones(other), axis=1)
    assert str(other) in str(caught.value)
    assert "(4, 3, 5)" in str(caught.value)
    assert not out.any()


def test_common_slips_are_named():
    x = np.ones((6, 5))
    with pytest.raises(TypeError, match=r"`axis` must be an integer, not an array of shape \(6, 5\)"):
        aw.apply_along_axis(np.sum, x, 0)
    with pytest.raises(ValueError, match="pass a number as a keyword"):
        aw.dim_apply(dot, x, 0.5, axis=0)
    matrix = pytest.importorskip("scipy.sparse").csr_array(x)
    with pytest.raises(TypeError, match="`arr` is sparse"):
        aw.apply_along_axis(np.sum, 0, matrix)
    with pytest.raises(TypeError, match=r"`arrays\[0\]` is sparse"):
        aw.dim_apply(dot, matrix, x, axis=0)
