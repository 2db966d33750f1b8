"""`itertools.groupby`"""

from itertools import groupby

import numpy as np
import pytest
from cases import Case, table
from oracle import check, sample

import axiswise as aw

NAMES = {"groupby": groupby}


@table(
    Case("np.array([len(list(g)) for k, g in groupby(x > 0) if k], int)", names=NAMES),
    Case("np.array([k for k, _ in groupby(x)], x.dtype)", "f8 i1", names=NAMES),
    Case("np.array([sum(1 for _ in g) for _, g in groupby(x)], int)", names=NAMES),
    Case("np.array([max(g) for _, g in groupby(list(x), key=lambda v: v < 0)], float)", names=NAMES),
)
def test_runs(case):
    case.check()


def test_items_are_read_no_sooner_than_in_python():
    def first_two_of_each(x):
        total = 0
        for count, (_, group) in enumerate(groupby(x, lambda v: 12 // int(v) > 0)):
            for taken, value in enumerate(group):
                total += int(value)
                x[-1] = -x[-1]
                if taken == 1:
                    break
            if count == 2:
                break
        return total

    check(first_two_of_each, sample((40, 9), int), raises=ZeroDivisionError)


def test_a_repeated_nan_object_is_left_to_python():
    def runs(x):
        return sum(1 for _ in groupby(x, lambda v: np.nan if v < 0 else 1.0))

    x = sample((4, 9))
    with pytest.warns(aw.FallbackWarning, match="NaN"):
        np.testing.assert_array_equal(aw.apply_along_axis(runs, 1, x), np.apply_along_axis(runs, 1, x))
