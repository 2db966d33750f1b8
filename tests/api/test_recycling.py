"""A large result takes the memory of a dead one, and is an ordinary array all the same."""

import ctypes
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numpy._core.multiarray import get_handler_name

import axiswise as aw
from axiswise.backends.cpu import recycling
from axiswise.plan.streaming import HUGE_PAGE

pytestmark = [pytest.mark.usefixtures("strict"), pytest.mark.cpu_only]
COUNT = 1_000_005
plus = aw.vectorize(lambda a, b: a + b)


def test_only_dead_memory_is_reused():
    x = np.arange(COUNT, dtype=float)
    first = plus(x, 1.0)
    address, view = first.ctypes.data, first[::2]
    del first
    second = plus(x, 2.0)
    np.testing.assert_array_equal(view, x[::2] + 1)
    del view
    bystander = np.ones(COUNT)
    third = plus(x, 3.0)
    assert third.ctypes.data == address
    np.testing.assert_array_equal([second, third, bystander], [x + 2, x + 3, x * 0 + 1])
    assert get_handler_name() == "default_allocator"


@pytest.mark.parametrize("count", [0, 3, 2 * COUNT])
def test_it_owns_its_memory_and_can_be_resized(count):
    array = recycling.empty((COUNT,), np.dtype(float))
    assert array.flags.owndata and get_handler_name(array) == "axiswise"
    array[:] = 7
    array.resize(count, refcheck=False)
    assert array.sum() == 7 * min(count, COUNT)
    del array
    np.testing.assert_array_equal(plus(np.ones(2 * COUNT), 1.0), 2)


def test_tracemalloc_sees_it_come_and_go():
    tracemalloc.start()
    try:
        for _ in range(2):
            array = recycling.empty((COUNT,), np.dtype(float))
            held = tracemalloc.get_traced_memory()[0]
            del array
            assert held - tracemalloc.get_traced_memory()[0] >= 8 * COUNT
    finally:
        tracemalloc.stop()


def test_a_result_may_outlive_the_package():
    script = f"""
import builtins, numpy as np, axiswise as aw
builtins.kept = [aw.less(np.ones({COUNT}), 2, dtype=float) for _ in range(3)]
builtins.kept.append(builtins.kept)
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


@pytest.mark.skipif(sys.platform != "linux", reason="it relies on how glibc maps large blocks")
def test_a_block_is_dropped_once_the_system_has_taken_a_page():
    shape, dtype = (5 * COUNT,), np.dtype(float)
    array = recycling.empty(shape, dtype)
    array[:] = 7
    page = (array.ctypes.data + 2 * HUGE_PAGE) & -HUGE_PAGE
    del array
    ctypes.memset(page, 0, HUGE_PAGE)  # As the system would leave it.
    assert recycling.empty(shape, dtype)[-1] != 7


def test_it_can_be_switched_off(monkeypatch):
    x = np.arange(COUNT, dtype=float)
    assert get_handler_name(plus(x, 1.0).base) == "axiswise"
    with aw.options(recycle=False):
        assert get_handler_name(plus(x, 1.0).base) == "default_allocator"
    monkeypatch.setenv("AXISWISE_RECYCLE", "0")
    assert get_handler_name(plus(x, 1.0).base) == "default_allocator"
