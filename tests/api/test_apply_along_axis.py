import numpy as np
import pytest
from oracle import assert_same, check_along, sample

import axiswise as aw

pytestmark = pytest.mark.usefixtures("strict")


def span(x):
    return x[-1] - x[0]


def steps(x):
    out = np.empty(len(x) - 1, x.dtype)
    for i in range(len(out)):
        out[i] = x[i + 1] - x[i]
    return out


@pytest.mark.parametrize("func", [span, steps])
@pytest.mark.parametrize("shape", [(5,), (3, 5), (1, 5, 1), (4, 3, 5), (2, 3, 1, 2, 4)])
def test_every_axis_as_numpy(func, shape):
    x = sample(shape)
    for axis in range(-x.ndim, x.ndim):
        assert_same(aw.apply_along_axis(func, axis, x), np.apply_along_axis(func, axis, x))


def test_a_1d_input_gives_a_0d_array():
    result = aw.apply_along_axis(span, 0, np.arange(4.0))
    assert type(result) is np.ndarray
    assert result.shape == ()


@pytest.mark.parametrize(
    "func",
    [
        lambda x: (x[0], x[-1]),
        lambda x: [x[0], x[1], x[2]],
        lambda x: (x[0],),
        lambda x: (x[0], len(x), x[1] > 0),
        lambda x: (x[0], 0.1),
        lambda x: x[:1],
        lambda x: x[:0],
    ],
)
def test_tuples_lists_and_short_arrays_replace_the_axis(func):
    x = sample((3, 4, 7), np.float32)
    assert_same(aw.apply_along_axis(func, 1, x), np.apply_along_axis(func, 1, x))


def test_arguments_go_whole_to_every_call():
    def f(x, table, gain, *, offset, pair):
        total = offset
        for i in range(len(table)):
            total += table[i] * x[i % len(x)] * gain
        return total + pair[0] - pair[1]

    check_along(f, 0, sample((4, 21)), sample(9, seed=1), 2, kwargs={"offset": 0.5, "pair": (1, 2.5)})


@pytest.mark.parametrize("k", [2, 2.5, True, np.float64(2.5), np.int8(2), np.array(2.5)], ids=repr)
def test_an_argument_keeps_its_kind(k):
    check_along(scale, 1, sample((9, 2), np.float32), k, one_fiber=False)


def scale(x, k):
    return x[0] * k


def test_keywords_that_other_calls_reserve_reach_the_function():
    def f(x, out, threads, func):
        return x[0] * out + threads - func

    check_along(f, 0, sample((2, 9)), kwargs={"out": 3, "threads": 4, "func": 1})


def test_arguments_by_name():
    x = sample((3, 4))
    assert_same(aw.apply_along_axis(func1d=span, axis=np.int64(1), arr=x), x[:, -1] - x[:, 0])


def test_the_result_never_shares_memory_with_the_input():
    x = sample((3, 4))
    result = aw.apply_along_axis(lambda x: x, 1, x)
    assert_same(result, x)
    assert result.flags.writeable
    assert not np.shares_memory(result, x)


@pytest.mark.parametrize("shape, axis", [((3, 4), 2), ((3, 4), -3), ((), 0)])
def test_an_axis_out_of_range(shape, axis):
    with pytest.raises(np.exceptions.AxisError, match="axis"):
        aw.apply_along_axis(span, axis, np.zeros(shape))


@pytest.mark.parametrize("axis", [None, 1.0, (0, 1)])
def test_an_axis_that_is_no_integer(axis):
    with pytest.raises(TypeError):
        aw.apply_along_axis(span, axis, np.zeros((3, 4)))


@pytest.mark.parametrize("args, kwargs", [((), {}), ((1, 2), {}), ((1,), {"k": 1}), ((1,), {"other": 1})])
def test_arguments_that_the_function_does_not_take(args, kwargs):
    with pytest.raises(TypeError):
        aw.apply_along_axis(scale, 0, np.zeros((3, 4)), *args, **kwargs)


def test_a_function_that_is_not_callable():
    with pytest.raises(TypeError):
        aw.apply_along_axis(3, 0, np.zeros((3, 4)))
