"""Differences, convolution, interpolation and windows."""

import numpy as np
import pytest
from cases import Case, Direct, table
from oracle import check, check_along, sample

import axiswise as aw

MATRIX = "m = x[: len(x) // 3 * 3].reshape(len(x) // 3, 3)"
CLOSE = {"rtol": 1e-12, "atol": 1e-13}


@table(
    Case("np.diff(x), np.diff(x, 2), np.diff(x, 0), np.diff(x, n=5)", "u1 ?"),
    Case("np.diff(x, prepend=0), np.diff(x, 2, prepend=x[:1], append=[1.5, 2])", "f4"),
    Case(f"{MATRIX}; np.diff(m), np.diff(m, axis=0), np.diff(m, axis=0, append=1)"),
    Case("np.diff(x, -1)", raises=ValueError),
    Case("np.diff(x, axis=1)", raises=np.exceptions.AxisError),
    Case("np.ediff1d(x), np.ediff1d(x, to_begin=0, to_end=[1, 2])", "i2"),
    Case("np.ediff1d(x, 0.5)", "i8", raises=TypeError),
    Case("np.gradient(x), np.gradient(x, 0.3)", "f4 i1", raises=ValueError),
    Case("np.gradient(x, 0.3, edge_order=2)", "f2", raises=ValueError),
    Case("np.gradient(x, y)", "f4", raises=(ValueError, IndexError)),
    Case("np.gradient(x, y, edge_order=2), np.gradient(x, np.arange(len(x)) * 3)", lengths=(3, 4, 9)),
    Case(f"{MATRIX}; *np.gradient(m, 2.0, [0, 1, 3]), np.gradient(m, axis=0)", lengths=(6, 9, 16)),
    Case("np.trapezoid(x), np.trapezoid(x, y), np.trapezoid(x, dx=0.1)", "f8 i1", **CLOSE),
    Case(f"{MATRIX}; np.trapezoid(m, [0, 1, 3]), np.trapezoid(m, axis=0)", "f4", rtol=1e-5, atol=1e-6),
    Case("np.unwrap(x * 4), np.unwrap(x * 300, period=360), np.unwrap(x * 4, 5)", "f4"),
    Case("np.unwrap(x, period=4), np.unwrap(x, period=5), np.unwrap(x)", "i8", special=False),
    Case(f"{MATRIX}; np.unwrap(m * 4, axis=0)"),
    Direct(np.diff, 2),
    Direct(np.ediff1d),
    Direct(np.gradient),
    Direct(np.trapezoid, **CLOSE),
    Direct(np.unwrap),
)
def test_differences(case):
    case.check()


@table(
    Case("np.convolve(x, [1, 2, -3], 'same')", "i1", raises=ValueError, **CLOSE),
    Case("np.convolve(x, y[:4])", raises=ValueError, **CLOSE),
    Case("np.convolve(x, y[:4], 'same')", "?", raises=ValueError),
    Case("np.convolve(x, y[:2], 'same')", "f2", raises=ValueError),
    Case("np.correlate(x, y[:3])", raises=ValueError, **CLOSE),
    Case("np.correlate(y[:4], x, 'same')", "i4", raises=ValueError),
    Direct(np.convolve, np.ones(3) / 3, kwargs={"mode": "valid"}, **CLOSE),
    Direct(np.correlate, [1, -1], **CLOSE),
)
def test_convolution(case):
    case.check()


@pytest.mark.parametrize(
    ("function", "mode"), [(np.convolve, "same"), (np.convolve, "valid"), (np.correlate, "full")]
)
def test_convolution_across_blocks_and_strips(function, mode):
    def slide(x, y):
        return function(x, y, mode)

    for n, m in [(70, 131), (6, 200), (1100, 7), (600, 64), (200, 65), (130, 130), (1, 1)]:
        check(slide, sample((3, n), np.int32), sample((3, m), np.int32, seed=1))


def test_convolution_has_the_same_bits_in_both_schedules():
    x, taps = sample((40, 700), np.float32), sample(150, np.float32, seed=1)
    with aw.options(strict=True):
        together = aw.apply_along_axis(np.convolve, 0, x.T.copy(), taps)
        assert np.array_equal(aw.apply_along_axis(np.convolve, 0, x[5], taps), together[:, 5])


@table(
    Case("np.interp(x, np.sort(y), x)", "f4 i1", raises=Exception),
    Case("np.interp([-1, 0, 0.5, 1, np.nan, 9], x, y, -5, right=np.inf)", raises=ValueError),
    Case("np.interp(0.25, x, y), np.interp(x, [0], [3], 1, 2)", raises=ValueError),
    Case("np.interp(x, [-1, 0, 1], (3, 5, np.inf)), np.interp(x[:, None], range(-2, 3), [1, 4, 2, 8, 5])"),
    Case("np.interp(x * 200, [190, -190, 350, 20], [5, 10, 3, 4], period=-360)", "f4"),
    Case("np.interp(1, x, y[1:])", raises=ValueError),
    Direct(np.interp, np.linspace(-2, 2, 30), np.arange(30) ** 2),
)
def test_interpolation(case):
    case.check()


@pytest.mark.parametrize("disorder", [0, 3, 1000])
def test_interpolation_searches_as_numpy_does(disorder):
    points = np.arange(60) + disorder * sample((40, 60))
    queries = np.hstack([sample((40, 50), seed=1) * 20 + 30, np.sort(points[:, ::2]), points[:, ::-1]])
    check(np.interp, queries, points, sample((40, 60), seed=2))


def test_filling_gaps():
    def fill_gaps(x):
        gaps, t, out = np.isnan(x), np.arange(len(x)), x.copy()
        out[gaps] = np.interp(t[gaps], t[~gaps], x[~gaps])
        return out

    x = sample((50, 70), np.float32)
    check_along(fill_gaps, 0, np.where(x > np.linspace(0, 3, 70), np.nan, x))


@table(
    Case("n = len(x) - 1; np.hanning(n), np.hamming(n), np.blackman(n), np.bartlett(n)", atol=4e-16),
    Case("np.kaiser(len(x), 8.6), np.kaiser(len(x), 0)", rtol=1e-13, one_fiber=False),
)
def test_windows(case):
    case.check()
