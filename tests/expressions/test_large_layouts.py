"""The paths that only large arrays take."""

import numpy as np
import pytest
from expressions.expression_checks import check_fused
from oracle import define, sample

import axiswise as aw

pytestmark = pytest.mark.usefixtures("strict")


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
@pytest.mark.parametrize("shape", [(5003,), (37, 201), (700, 5)])
def test_flipped_lanes(shape, dtype):
    a, b = np.random.default_rng(0).integers(0, 100, (2, *shape)).astype(dtype)
    np.testing.assert_array_equal((aw.flip(a, -1) + b).eval(), np.flip(a, -1) + b)


@pytest.mark.parametrize("name", ["sum", "max"])
def test_a_reduction_down_many_rows_is_folded(name):
    a = np.random.default_rng(0).integers(0, 250, (4099, 4101), np.uint16)
    with aw.explain() as runs:
        result = getattr(aw.lazy(a) + 1, name)(axis=0).eval()
    np.testing.assert_array_equal(result, getattr(a + 1, name)(axis=0), strict=True)
    assert len(runs) > 1


@pytest.mark.parametrize("columns", [1, 3, 7])
def test_the_first_extreme_of_a_long_fiber(columns):
    rng = np.random.default_rng(0)
    for high in (3, 20_000, 10**9):
        x = rng.integers(0, high, (200_003, columns)).astype(np.float32)
        np.testing.assert_array_equal(aw.lazy(x).argmax(axis=0).eval(), x.argmax(axis=0), strict=True)
        x[rng.integers(200_003 - min(high, 200_003), 200_003, 3), 0] = np.nan
        np.testing.assert_array_equal(aw.lazy(x).argmin(axis=0).eval(), x.argmin(axis=0), strict=True)


@pytest.mark.parametrize("text", ["p * p[0]", "p - p[:, :1]", "p[:, ::-1] + 1", "p[:, :2] * 2, p[:, 2] + 1"])
@pytest.mark.parametrize("order", "CF")
def test_a_short_last_axis_is_unrolled(text, order):
    check_fused(define(f"def f(p): return {text}"), np.array(sample((140_001, 3)), order=order))


@pytest.mark.parametrize("dtype", [np.int32, np.float64])
@pytest.mark.parametrize("columns", [1, 3, 7, 64, 100])
def test_a_long_reduction_of_few_fibers_counts_each_element_once(columns, dtype):
    a = np.random.default_rng(0).integers(-999, 999, (66_001, columns)).astype(dtype)
    for x in (a, a[::-2], np.asfortranarray(a), a[:, : columns // 2 + 1]):
        np.testing.assert_array_equal((aw.lazy(x) - x[0]).sum(axis=0).eval(), (x - x[0]).sum(axis=0))
