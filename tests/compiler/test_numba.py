"""Numba's functions give Numba's answers, whether they compile or exit."""

import math
import warnings

import numpy as np
import pytest
from oracle import assert_same, check_along, define, sample

import axiswise as aw

numba = pytest.importorskip("numba")
pytestmark = pytest.mark.cpu_only
X = sample((20, 6))
GAIN = 0.5


@numba.njit("f8(f8[:], i4)")
def lagged(x, lag):
    total = 0
    for i in numba.prange(lag, len(x)):
        total += abs(x[i] - x[i - lag]) + (x[i] > 0) + (x[i] > 1)
    return total


@numba.njit
def summary(x, floor=0):
    if x[0] > 1:
        return 0, np.zeros(2)
    kept = np.array([math.sqrt(abs(v)) for v in x])
    return max(floor, lagged(kept, 2) * GAIN - 2), kept[:2]


def test_jitted_functions_compile():
    def f(x):
        value, kept = summary(x)
        return value + kept[1] + isinstance(value, float) + isinstance(lagged(x, 9), float)

    check_along(f, 1, X, one_fiber=False)


def test_vectorized_functions_compile():
    relu = numba.vectorize(lambda v, least: v if v > least else 0)
    with aw.options(strict=True):  # Before Numba has compiled it.
        result = aw.apply_along_axis(lambda x: relu(x, 0.25) + relu(x[0], 0.0), 1, X)
    assert_same(result, relu(X, 0.25) + relu(X[:, :1], 0.0))


@pytest.mark.parametrize(
    ("body", "x"),
    [
        ("max(x[0], x[1]) + min(x[1], x[0])", np.where(X > 1, np.nan, X)),
        ("math.sqrt(x[0])", X),
        ("int(x[0] * 1e18) * 9", X),
        ("2 ** int(x[0] * 2)", X),
        ("x[0] * 0.1", X.astype(np.float32)),
        ("x[0] + x[1]", (X * 40).astype(np.int8)),
        ("(x[0] > 0) + (x[1] > 0) + 2 * ~(x[2] > 0)", X),
        ("np.array([1, x[0]])[0] if x[1] > 0 else 2", X),
    ],
)
def test_where_python_would_differ(body, x):
    jitted = numba.njit(define(f"def f(x):\n    return {body}", math=math))
    expected = np.array([jitted(row) for row in x])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", aw.FallbackWarning)
        assert_same(aw.apply_along_axis(jitted, 1, x), expected)


def test_division_by_zero_raises():
    with pytest.raises(ZeroDivisionError):
        aw.apply_along_axis(numba.njit(lambda x: x[0] / x[1]), 1, np.array([[1.0, 2.0], [np.inf, 0.0]]))


def test_a_global_is_the_one_that_numba_froze():
    function = define("def f(x):\n    return x[0] * gain", gain=2.0)
    jitted = numba.njit(function)
    check_along(jitted, 1, X, one_fiber=False)
    function.__globals__["gain"] = 3.0
    with pytest.warns(aw.FallbackWarning, match="`gain`"):
        assert_same(aw.apply_along_axis(jitted, 1, X), 2 * X[:, 0])
