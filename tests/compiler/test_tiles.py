"""Every routine that copies fibers into a tile and back, at sizes around its vectors."""

import numpy as np
import pytest

import axiswise as aw
from axiswise.backends.cpu import jit
from axiswise.plan import schedule

pytestmark = [pytest.mark.usefixtures("strict"), pytest.mark.cpu_only]

# Each makes a view of (fibers, rows) out of a larger array.
PATTERNS = {
    "adjacent": lambda base, fibers, rows: base[: fibers * rows].reshape(rows, fibers).T,
    "reversed": lambda base, fibers, rows: base[: fibers * rows].reshape(rows, fibers).T[::-1],
    "packed or transposed": lambda base, fibers, rows: base[: fibers * rows].reshape(fibers, rows),
    "apart": lambda base, fibers, rows: base[: fibers * (rows + 3)].reshape(fibers, -1)[:, :rows],
    "scattered": lambda base, fibers, rows: base[: 2 * fibers * rows : 2].reshape(fibers, rows),
    "spaced": lambda base, fibers, rows: base[: 2 * fibers * rows : 2].reshape(rows, fibers).T,
}


def add_in_place(x, y):
    for i in range(len(x)):
        x[i] += y[i]


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, np.float64])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_only_the_fibers_change(pattern, dtype):
    rng = np.random.default_rng(0)
    for fibers in (2, 5, 16, 17, 63, 130, 5003):
        for rows in (1, 2, 3, 4, 5, 16, 17, 35):
            base = rng.integers(0, 100, 2 * fibers * (rows + 3)).astype(dtype)
            expected = base.copy()
            y = np.broadcast_to(rng.integers(0, 100, rows).astype(dtype), (fibers, rows))
            PATTERNS[pattern](expected, fibers, rows)[...] += y
            aw.dim_apply(add_in_place, PATTERNS[pattern](base, fibers, rows), y, axis=1)
            np.testing.assert_array_equal(base, expected, err_msg=f"{fibers} fibers of {rows}")


@pytest.mark.parametrize("offset", range(0, 17, 5))
def test_any_alignment(offset):
    x = np.arange(80 * 4096 + 16, dtype=np.float32)[offset:][: 80 * 4096].reshape(80, 4096)
    np.testing.assert_array_equal(aw.apply_along_axis(lambda v: v * 2, 0, x), x * 2)


def test_long_fibers_stay_side_by_side_where_they_need_no_tile():
    def last_rise(v):
        found = 0
        for i in range(1, len(v)):
            found = i if v[i] > v[i - 1] else found
        return found

    x = np.random.default_rng(0).integers(0, 9, (2_000_000, 16), np.int8)
    with aw.explain() as runs:
        result = aw.apply_along_axis(last_rise, 0, x)
    np.testing.assert_array_equal(result, len(x) - 1 - np.argmax((x[1:] > x[:-1])[::-1], axis=0))
    assert runs[0].lanes > 1


def test_a_while_loop_with_continue_keeps_its_counter_uniform():
    def count_positive(v):
        i = count = 0
        while i < len(v):
            i += 1
            if v[i - 1] < 0:
                continue
            count += 1
        return count

    x = np.random.default_rng(0).normal(size=(20, 100))
    with aw.explain() as runs:
        np.testing.assert_array_equal(aw.apply_along_axis(count_positive, 0, x), (x >= 0).sum(axis=0))
    assert "gather" not in str(runs)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, ">f4", np.float64])
@pytest.mark.parametrize("rows", [2, 3, 4])
def test_short_fibers_that_lie_back_to_back_need_no_tile(dtype, rows):
    def unrolled(v):
        return v - v.max(axis=-1, keepdims=True) * (v > 50)

    base = np.random.default_rng(0).integers(0, 100, (7, 1003, rows)).astype(dtype)
    for x in (base, base[:, 1:], base[:, :200], base[::-1, 3:500]):
        with aw.explain() as runs:
            np.testing.assert_array_equal(aw.fuse(unrolled)(x), unrolled(x))
        assert "tiles" not in str(runs)


def test_short_fibers_are_shuffled_around_branches_and_failures():
    def ordered(v):
        if v[0] < 0:
            raise ValueError("negative")
        if v[1] > v[2]:
            return v[2], v[1]
        return v[1], v[2] + v[0]

    x = np.random.default_rng(0).random((3001, 3))
    np.testing.assert_array_equal(aw.apply_along_axis(ordered, 1, x), np.apply_along_axis(ordered, 1, x))
    x[[1777, 2000], 0] = -1
    with pytest.raises(ValueError, match="negative") as caught:
        aw.apply_along_axis(ordered, 1, x)
    assert "1777" in "".join(caught.value.__notes__)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, np.float64])
def test_elements_a_few_items_apart(dtype):
    base = np.random.default_rng(0).integers(0, 100, 4000).astype(dtype)
    for step in (2, 3, 4, 5):
        for count in (2, 3, 8, 15, 16, 17, 100, 777):
            x = base[-1 - step * (count - 1) :: step]
            np.testing.assert_array_equal(aw.less(x, 50), x < 50, err_msg=f"{count} at steps of {step}")


@pytest.mark.parametrize("inner", [2, 5, 16, 64, 100, 700])
def test_batches_cross_short_runs(inner):
    rng = np.random.default_rng(0)
    blend = aw.vectorize(lambda a, b, c: a * b - c)
    for middle in (3, 41):
        x, canvas = rng.random((2, 9, middle + 1, inner + 1))
        dense, row, column = rng.random((9, middle, inner)), rng.random(inner), rng.random((middle, 1))
        for args in ((dense, row, column), (x[:, 1:, 1:], dense, row[::-1]), (dense, x[:, :1, 1:], dense[0])):
            expected = canvas.copy()
            expected[:, 1:, :-1] = args[0] * args[1] - args[2]
            np.testing.assert_array_equal(blend(*args), expected[:, 1:, :-1])
            blend(*args, out=canvas[:, 1:, :-1])
            np.testing.assert_array_equal(canvas, expected)


def test_a_large_array_runs_in_wide_gangs():
    def total_rise(v):
        if v[0] > 1:
            raise ValueError("too high")
        total = 0.0
        for i in range(1, len(v)):
            total += max(v[i] - v[i - 1], 0.0)
        return total

    x = np.random.default_rng(0).random((40, 110_001))
    np.testing.assert_allclose(aw.apply_along_axis(total_rise, 0, x), np.diff(x, axis=0).clip(0).sum(axis=0))
    x[0, 70_001] = 2
    with pytest.raises(ValueError, match="too high") as caught:
        aw.apply_along_axis(total_rise, 0, x)
    assert "70001" in "".join(caught.value.__notes__)


def test_lanes_may_leave_a_loop_in_a_gang_that_reads_in_bursts():
    def first_above(v, level):
        for i in range(len(v)):
            if v[i] > level:
                return i
        return -1

    x = np.random.default_rng(0).random((100, 90_001), np.float32)
    with aw.options(threads=2):  # Few enough to have wide gangs to spare.
        result = aw.apply_along_axis(first_above, 0, x, 0.99)
    np.testing.assert_array_equal(result, np.where((x > 0.99).any(0), np.argmax(x > 0.99, 0), -1))


def test_a_gang_is_as_wide_as_the_rows_of_a_block(monkeypatch):
    monkeypatch.setattr(schedule, "_WORTH_BURSTS", 0)
    lanes = 2 * jit.processor().vector_size
    x = np.random.default_rng(0).integers(0, 99, (5, 40, lanes)).astype(np.float32)
    with aw.explain() as runs:
        result = aw.apply_along_axis(running_peak, 1, x)
    np.testing.assert_array_equal(result, np.maximum.accumulate(x, 1))
    assert runs[0].lanes == lanes


def running_peak(x):
    out, peak = np.empty_like(x), x[0]
    for i in range(len(x)):
        out[i] = peak = max(peak, x[i])
    return out
