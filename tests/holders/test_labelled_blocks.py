"""Blocks by the names of their dimensions, also on Dask."""

import numpy as np
import pytest
from oracle import sample

import axiswise as aw

xr = pytest.importorskip("xarray")
pytestmark = pytest.mark.usefixtures("strict")
CUBE = xr.DataArray(
    sample((4, 6, 4), np.int32), {"y": list("abcd"), "time": range(6), "x": range(4)}, name="v"
)


@pytest.mark.parametrize("dims", [("y", "x"), ["x", "y"]])
@pytest.mark.parametrize("is_lazy", [False, True])
def test_blocks_by_name(dims, is_lazy):
    def weighted(m, w, scale):
        return {"total": (m * w).sum() * scale, "lifted": m - m.min()}

    cube = CUBE.chunk(2) if is_lazy and pytest.importorskip("dask") else CUBE
    weights, scale = CUBE.isel(time=0, drop=True).T, CUBE.time + 1
    result = aw.dim_apply(weighted, cube, weights, scale, dim=dims)
    assert bool(result.chunks) == is_lazy
    expected = {"total": (CUBE * weights).sum(dims) * scale, "lifted": CUBE - CUBE.min(dims)}
    xr.testing.assert_equal(result.compute(), xr.Dataset(expected))


def test_an_axis_keeps_its_labels_only_if_it_is_the_blocks_own():
    assert list(aw.dim_apply(lambda m: m @ m.T, CUBE, dim=("y", "x")).coords) == ["y", "time"]
    named = aw.dim_apply(lambda m: m.T, CUBE, dim=("y", "x"), new_dim={"a": range(4), "b": None})
    assert (named.dims, set(named.coords)) == (("a", "time", "b"), {"a", "time"})


def test_a_dataset_and_a_write_in_place():
    def clear_corner(m):
        m[0, -1] = 0

    dataset = xr.Dataset({"v": CUBE.copy(), "line": CUBE.x * 2, "clock": CUBE.time * 2})
    xr.testing.assert_equal(
        aw.dim_apply(np.max, dataset, dim=("x", "y")), dataset[["v", "clock"]].max(("x", "y"))
    )
    aw.dim_apply(clear_corner, dataset.v, dim=("x", "y"))
    xr.testing.assert_equal(dataset.v, CUBE.where((CUBE.x > 0) | (CUBE.y != "d"), 0))


def test_a_signature_of_matrices_on_dask():
    pytest.importorskip("dask")
    stack = CUBE.transpose("time", "y", "x")
    result = aw.vectorize(lambda m: m.T * 2, signature="(n,m)->(m,n)")(stack.chunk(2))
    xr.testing.assert_identical(result.compute(), stack.transpose("time", "x", "y") * 2)
