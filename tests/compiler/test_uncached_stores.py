"""Results that are written past the cache, here at any size and on any processor."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import axiswise as aw
from axiswise.backends.cpu import executor, jit
from axiswise.plan import schedule
from axiswise.runtime import prepared

pytestmark = [pytest.mark.usefixtures("strict"), pytest.mark.cpu_only]


@pytest.fixture
def schedules(monkeypatch):
    used, program = [], executor.Executor.program
    monkeypatch.setattr(schedule, "_BEYOND_CACHES", 0)
    monkeypatch.setattr(schedule, "_BURST", 2 * jit.processor().vector_size)
    monkeypatch.setattr(jit.Processor, "writes_past_the_cache", True)
    monkeypatch.setattr(executor.Executor, "program", lambda *args: used.append(args[1]) or program(*args))
    prepared.cell.cache_clear()
    return used


def outs_at_each_offset(like):
    """Each with the memory around it, which has to stay as it is."""
    for offset in (0, 1, 2, 4):
        memory = np.full(like.size + 8, 7, like.dtype)
        yield memory[offset:][: like.size].reshape(like.shape), memory[:offset], memory[offset + like.size :]


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
@pytest.mark.parametrize("shape", [(20_011,), (37, 1001), (37, 1000)])
def test_elements(schedules, dtype, shape):
    a, b = np.random.default_rng(0).integers(0, 99, (2, *shape)).astype(dtype)
    for out, *around in outs_at_each_offset(a):
        (aw.lazy(a) * 3 - aw.flip(b)).eval(out=out)
        assert_array_equal(out, a * 3 - np.flip(b), strict=True)
        assert all((it == 7).all() for it in around)
    assert any(it.uncached for it in schedules)


def test_packed_vectors(schedules):
    a, b = np.random.default_rng(0).random((2, 5003, 3), np.float32)
    for out, *around in outs_at_each_offset(a):
        aw.cross(a, b, out=out)
        assert_array_equal(out, np.cross(a, b), strict=True)
        assert all((it == 7).all() for it in around)
    assert any(it.uncached and it.packed for it in schedules)


def running_total(x):
    out, total = np.empty_like(x), x[0] * 0
    for i in range(len(x)):
        total += x[i]
        out[i] = total
    return out


def with_exits(x):
    return x * len(str(x[0])) if x[0] == 98 else running_total(x)


def with_a_branch(x):
    out = np.empty_like(x)
    for i in range(len(x)):
        if x[i] > 50:
            out[i] = np.sqrt(x[i]) / x[i]
        else:
            out[i] = -x[i]
    return out


@pytest.mark.parametrize("func", [running_total, with_exits, with_a_branch])
def test_fibers_side_by_side(schedules, func):
    x = np.random.default_rng(0).integers(0, 99, (23, 1004)).astype(np.float32)
    with aw.options(strict=func is not with_exits):
        assert_array_equal(aw.apply_along_axis(func, 0, x), np.apply_along_axis(func, 0, x), strict=True)
    assert any(it.uncached for it in schedules)


def test_a_result_that_is_read_back_stays_in_the_cache(schedules):
    def recurrence(x):
        out = np.empty_like(x)
        out[0] = x[0]
        for i in range(1, len(x)):
            out[i] = out[i - 1] / 2 + x[i]
        return out

    x = np.random.default_rng(0).random((7, 1024), np.float32)
    assert_array_equal(aw.apply_along_axis(recurrence, 0, x), np.apply_along_axis(recurrence, 0, x))
    assert schedules and not any(it.uncached for it in schedules)
