"""Random expressions on Dask arrays of random chunks, and on labelled arrays, against NumPy."""

import numpy as np
import pytest
from expressions.random_expressions import NAMES, make_inputs, native, program
from oracle import assert_same, define, quietly

import axiswise as aw

da = pytest.importorskip("dask.array")
xr = pytest.importorskip("xarray")


def in_dask(array, rng):
    return da.from_array(array, [rng.integers(n // 3, n + 1) or 1 for n in array.shape])


def in_xarray(array, rng):
    sizes = {f"axis{i}": length for i, length in enumerate(array.shape, -array.ndim)}
    return xr.DataArray(array, {dim: np.arange(n) for dim, n in sizes.items() if n > 1}, list(sizes))


def separate_inputs(seed):
    """Dask's arrays share no memory, and have no layout that would make a reshape a copy."""
    return [array.copy() for array in make_inputs(seed)]


def check_seed(seed, wrap):
    made, rng = program(seed), np.random.default_rng(seed)
    func = define(made.source, **NAMES)
    with quietly():
        expected = native(func(*separate_inputs(seed)))
    with aw.options(strict=True):
        found = aw.fuse(func)(*(wrap(array, rng) for array in separate_inputs(seed)))
    values = tuple(map(np.asarray, found)) if isinstance(found, tuple) else np.asarray(found)
    assert_same(native(values), expected, rtol=made.rtol)


@pytest.mark.parametrize("wrap", [in_dask, in_xarray])
@pytest.mark.parametrize("seed", range(12))
def test_a_random_program(seed, wrap):
    check_seed(seed, wrap)
