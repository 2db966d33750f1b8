"""The sparse kernels check no bounds. Here a stray load from the caller's arrays ends the process."""

import numpy as np
import pytest
from sparse_checks import check_apply, check_fibers, make, random_entries

from tests.api.test_guard_pages import guarded

pytestmark = [pytest.mark.usefixtures("strict"), pytest.mark.cpu_only]


def guarded_tensor(rng, kind, shape, count, side, messy):
    a = make(kind, shape, *random_entries(rng, shape, count, messy=messy))
    a.data = guarded(a.data, side)
    if a.format == "coo":
        a.coords = tuple(guarded(index, side) for index in a.coords)
    else:
        a.indices, a.indptr = guarded(a.indices, side), guarded(a.indptr, side)
    return a


def blend(a, b):
    return 10 * a + b


def running(values, positions):
    return np.cumsum(values) + positions


@pytest.mark.parametrize("side", ["start", "end"])
@pytest.mark.parametrize("messy", [False, True])
@pytest.mark.parametrize("kind", ["csr_array", "coo_array"])
def test_no_load_strays(rng, kind, messy, side):
    for shape, count in [((2, 2), 1), ((9, 40), 3), ((3, 40), 17), ((33, 40), 65), ((70, 900), 4500)]:
        a, b = (guarded_tensor(rng, kind, shape, count, side, messy) for _ in range(2))
        for pattern in ("first", "union", "intersection"):
            check_apply(blend, a, b, pattern=pattern)
        for dense in (shape, (shape[0], 1), shape[1:]):
            check_apply(blend, a, guarded(rng.random(dense, np.float32), side))
        for axis in (0, 1):
            check_fibers(running, axis, a, indices=True)
