"""Lists of things other than numbers, and sizes that cannot be allocated."""

import numpy as np
import pytest
from oracle import check_along, sample

import axiswise as aw

pytestmark = pytest.mark.usefixtures("strict")


def test_a_short_loop_may_collect_arrays():
    def powers(x, degree):
        return np.concatenate([x[:3] ** k for k in range(degree + 1)])

    for degree in (1, 3):
        check_along(powers, 0, sample((6, 20), np.int64), degree)


def test_a_broadcast_whose_size_would_wrap_is_a_memory_error():
    def corner(x, n):
        line = np.zeros(n)
        square = line[:, None] + line
        square[0, 0] = x[0]
        return square[5, 5]

    with pytest.raises(MemoryError):
        aw.apply_along_axis(corner, 0, np.ones(3), 2**32)
