"""Every public call on arrays that live on a GPU."""

import numpy as np
import pytest
from oracle import LAYOUTS, assert_same, error_note, sample
from stand_in import InterfaceArray

import axiswise as aw
from axiswise.interop.ndarrays import as_array
from benchmarks import workloads

F = np.float32


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_fibers(gpu, axis):
    x = sample((40, 35, 33), F)
    with aw.explain() as runs:
        result = aw.apply_along_axis(workloads.ewma, axis, gpu.put(x), 0.25)
    assert_same(gpu.get(result), np.apply_along_axis(workloads.ewma, axis, x, 0.25))
    assert runs[0].target == "cuda" and ".entry kernel" in runs[0].assembly


def test_several_results_and_temporaries(gpu):
    def summary(x, y):
        return np.median(x[x > y]), np.sort(x)[:3]

    x, y = sample((50, 30), F), sample((1, 30), F, seed=1) - 1
    results = aw.dim_apply(summary, gpu.put(x), gpu.put(y), axis=1)
    assert_same(tuple(map(gpu.get, results)), aw.dim_apply(summary, x, y, axis=1))


def test_whole_arguments_may_be_on_either_side(gpu):
    def weigh(x, weights, scale):
        return x[0] * weights[0] + x[1] * weights[1] * scale

    x, weights = sample((20, 2), F), np.array([2, 3], F)
    for given in (weights, weights[::-1].copy()[::-1], gpu.put(weights), [2.0, 3.0]):
        result = aw.apply_along_axis(weigh, 1, gpu.put(x), given, gpu.put(np.array(0.5, F)))
        assert_same(gpu.get(result), np.apply_along_axis(weigh, 1, x, weights, F(0.5)))


def test_elements_broadcast_with_numbers(gpu):
    x, y = sample((7, 1), F), sample(9, F, seed=1)
    function = lambda a, b, c: a * b if a > c else c - b
    result = aw.vectorize(function, otypes=[F])(gpu.put(x), gpu.put(y), 0.5)
    assert_same(gpu.get(result), np.vectorize(function, otypes=[F])(x, y, 0.5))


EXPRESSIONS = [
    lambda a, b: np.where(np.flip(a, 1) > b, np.flip(a, 0), b * 2),
    lambda a, b: a < b.T,
    lambda a, b: np.flip(a),
    lambda a, b: a[1:, ::2],
    lambda a, b: (a - b).max(axis=0),
    lambda a, b: (a > b).sum(),
    lambda a, b: np.argmax(a + b),
    lambda a, b: a.T.reshape(-1)[3:] + b.ravel()[3:],
    lambda a, b: a + np.ones_like(b) if a.max() > 0 else b,
    lambda a, b: a[:0] + 1,
    lambda a, b: a[:0].sum(axis=0),
    lambda a, b: a.astype(np.uint8) < 300,
    lambda a, b: aw.apply_along_axis(np.cumsum, 0, a * b),
]


@pytest.mark.parametrize("function", EXPRESSIONS)
def test_fused_functions(gpu, function):
    a, b = abs(sample((260, 260), F)), sample((260, 260), F, seed=1)
    assert_same(gpu.get(aw.fuse(function)(gpu.put(a), gpu.put(b))), function(a, b))


WEIGHTS = sample(9, F, seed=2)


def with_writes(a):
    weights = np.ones(9, F)
    first = a * weights
    weights[:] = 3
    bits = (first + weights).view(np.int32)
    bits &= 0x7FFF0000
    return bits.view(F)


WITH_HOST_OPERANDS = [
    lambda a: a * WEIGHTS,
    lambda a: WEIGHTS[::-1] - a,
    lambda a: a + [1, 2, 3, 4, 5, 6, 7, 8, 9],  # noqa: RUF005
    lambda a: (a * np.arange(a.shape[1])).max(axis=1),
    lambda a: np.where(WEIGHTS > 0, a, np.array(2, F)),
    lambda a: np.clip(a, WEIGHTS - 1, WEIGHTS),
    lambda a: np.concatenate([WEIGHTS[None], a]),
    lambda a: np.stack([WEIGHTS, a[0]], -1),
    lambda a: a * aw.flip(WEIGHTS),
    lambda a: aw.less(a, WEIGHTS),
    lambda a: aw.dim_apply(lambda x, y: (x * y).max() + WEIGHTS[0], a, WEIGHTS[None], axis=1),
    lambda a: a.view(np.int32),
    lambda a: a.view(dtype=np.uint8) + 1,
    lambda a: (a * 2).T.view(np.int32) >> 23,
    with_writes,
]


@pytest.mark.parametrize("function", WITH_HOST_OPERANDS)
def test_a_fused_function_takes_what_it_captures_or_makes_to_the_gpu(gpu, function):
    a = sample((5, 9), F)
    assert_same(gpu.get(aw.fuse(function)(gpu.put(a))), np.asarray(function(a)))


def test_a_number_in_a_host_tensor_goes_with_any_device(gpu):
    a, half = sample((5, 9), F), pytest.importorskip("torch").tensor(0.5)
    for call in (
        lambda x, s: aw.fuse(lambda x: x > s)(x),
        lambda x, s: aw.fuse(lambda s, x: s * 2 < x * 2)(s, x),
        lambda x, s: aw.less(s, x),
        lambda x, s: aw.vectorize(lambda s, v: v > s)(s, x),
    ):
        assert_same(gpu.get(call(gpu.put(a), half)), a > 0.5)


def test_a_write_through_another_dtype_reaches_the_callers_array(gpu):
    @aw.fuse
    def clear_signs(a):
        before = a + 0
        a.view(np.uint32)[...] &= 0x7FFFFFFF
        return before

    x = gpu.put(a := sample((5, 9), F))
    if gpu.is_writable:
        assert_same((gpu.get(clear_signs(x)), gpu.get(x)), (a, abs(a)))


def test_cross_and_comparisons(gpu):
    a, b = sample((101, 3), F), sample((101, 3), F, seed=1)
    assert_same(gpu.get(aw.cross(gpu.put(a), gpu.put(b))), np.cross(a, b))
    assert_same(gpu.get(aw.less(gpu.put(a), 0, dtype=np.int8)), (a < 0).astype(np.int8))
    assert_same(gpu.get(aw.equal(gpu.put(a), gpu.put(a.T.copy()), flat=True)), a == a.T.reshape(a.shape))
    assert float(aw.lazy(gpu.put(a)).min()) == a.min()


def test_writes_reach_the_callers_array(gpu):
    def accumulate(x):
        for i in range(1, len(x)):
            x[i] += x[i - 1]

    x = sample((45, 70), F)
    on_gpu, out = gpu.put(x), gpu.put(np.zeros_like(x))
    if not gpu.is_writable:
        with pytest.raises(ValueError, match="read-only"):
            aw.less(on_gpu, 0, out=out)
        return
    aw.flip(on_gpu, 1)[...] += aw.lazy(on_gpu)
    aw.flip(on_gpu, 0)[0, :2] = [1, 2]
    aw.dim_apply(accumulate, on_gpu, axis=1)
    assert aw.greater(on_gpu, 0, out=out) is out
    x = x + x[:, ::-1]
    x[-1, :2] = 1, 2
    assert_same(gpu.get(on_gpu), x := np.cumsum(x, axis=1))
    assert_same(gpu.get(out), (x > 0).astype(F))


def test_the_first_failure_is_raised(gpu):
    x = np.zeros((300, 4), np.int32)
    x[[77, 78, 250], 0] = 9, 10, 11
    with pytest.raises(IndexError, match="index 9 is out of bounds") as caught:
        aw.apply_along_axis(lambda x: x[x[0]], 1, gpu.put(x))
    assert error_note(caught.value)[:2] == ("fiber", (77,))


def test_nothing_is_moved_to_the_host_to_fall_back(gpu):
    x = gpu.put(sample((4, 8), F))
    for call in (
        lambda: aw.apply_along_axis(np.fft.fftn, 1, x),
        lambda: aw.vectorize(lambda v: len(repr(v)))(x),
        lambda: aw.fuse(lambda a: np.linalg.svd(a))(x),
        lambda: aw.fuse(lambda a: a[np.arange(2)])(x),
        lambda: np.asarray(aw.lazy(x) + 1),
    ):
        with pytest.raises(aw.UnsupportedError, match="cuda:0"):
            call()


def test_mixed_devices_are_named(gpu):
    host = sample((4, 3), F)
    x = gpu.put(host)
    for call in (
        lambda: aw.less(x, host),
        lambda: aw.cross(host, x),
        lambda: aw.less(x, 0, out=host),
        lambda: aw.lazy(x).sum().eval(out=np.zeros((), F)),
        lambda: aw.fuse(np.add)(x, host),
        lambda: aw.fuse(lambda a: np.add(a, 1, out=host))(x),
        lambda: aw.dim_apply(np.dot, x, host, axis=1),
        lambda: aw.apply_along_axis(np.dot, 1, host, gpu.put(host[0])),
    ):
        with pytest.raises(ValueError, match="(cpu and cuda:0|cuda:0 and cpu)"):
            call()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_reshape_is_numpys_view_or_is_refused(driver, layout):
    host = LAYOUTS[layout](sample((2, 6, 4), F))
    array = as_array(InterfaceArray(driver, host), "x")
    for shape in [(-1,), (12, 4), (2, 24), (2, 2, 3, 4), (2, 6, 1, 2, 2), (1, 2, 6, 4, 1), (4, 12)]:
        if np.shares_memory(expected := host.reshape(shape), host):
            assert_same(array.reshape(shape).download(), expected)
        else:
            with pytest.raises(aw.UnsupportedError, match="a reshape that copies"):
                array.reshape(shape)
