"""Moving windows and neighbourhoods of arrays that stay on their GPU."""

import os

import numpy as np
import pytest
from oracle import assert_same, sample

import axiswise as aw

X = sample((40, 12), np.float32)
MARK = X[7, 7]


def first_unless_marked(x):
    return os.getpid() and x[1] if x[-1] == MARK else x[0]


@pytest.mark.parametrize("func", [first_unless_marked, np.nanmax, np.median])
def test_rolling_apply(gpu, func):
    how = {"axis": 0, "window": 5, "min_periods": 2}
    assert_same(gpu.get(aw.rolling_apply(func, gpu.put(X), **how)), aw.rolling_apply(func, X, **how))


def test_generic_filter(gpu):
    result = aw.generic_filter(gpu.put(X), first_unless_marked, 3)
    assert_same(gpu.get(result), aw.generic_filter(X, first_unless_marked, 3))
