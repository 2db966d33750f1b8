"""The kinds of result that holders get from the functions that run at once outside `fuse`."""

import numpy as np
import pytest
from oracle import define, sample

import axiswise as aw

pytestmark = pytest.mark.usefixtures("strict")

SQUARE = sample((4, 4), np.float64, 0)
HOLDERS = {
    "xarray": lambda a: pytest.importorskip("xarray").DataArray(a, {"x": list("abcd")}, ("x", "y")),
    "pandas": lambda a: pytest.importorskip("pandas").DataFrame(a, list("abcd")),
    "dask": lambda a: pytest.importorskip("dask.array").from_array(a, 2),
    "torch": lambda a: pytest.importorskip("torch").from_numpy(a.copy()),
}


def formula(text):
    return define(f"def f(a): return {text}")


@pytest.mark.parametrize("holder", HOLDERS)
def test_questions_pair_elements_by_position(holder):
    a = aw.lazy(HOLDERS[holder](SQUARE))
    for ask in (np.allclose, np.array_equal):
        assert ask(a, a) is True
        assert ask(a, a.T) is False


@pytest.mark.parametrize(
    ("holder", "text"),
    [
        *((holder, "np.sum(a, where=a > 0)") for holder in HOLDERS),
        *((holder, "np.select([a > 0], [a])") for holder in ("xarray", "pandas", "dask")),
        *(("xarray", "np.nansum(a)"), ("xarray", "np.polyval([1, 2], a)"), ("dask", "np.triu(a)")),
    ],
)
def test_these_give_numpys_own_types(holder, text):
    expected, found = formula(text)(SQUARE), formula(text)(aw.lazy(HOLDERS[holder](SQUARE)))
    assert type(found) is type(expected)
    np.testing.assert_allclose(found, expected, rtol=1e-12)


def test_what_dask_can_do_lazily_stays_an_expression():
    found = np.nanmax(aw.lazy(HOLDERS["dask"](SQUARE)), axis=0)
    np.testing.assert_array_equal(found.eval().compute(), np.nanmax(SQUARE, axis=0))


def test_a_mask_gives_no_labels_to_a_reduction():
    f, table = formula("np.sum(a, 0, where=a.T > 0)"), HOLDERS["xarray"](SQUARE)
    for found in (f(aw.lazy(table)), aw.fuse(f)(table)):
        assert (found.dims, list(found.coords)) == (("y",), [])
        np.testing.assert_allclose(found, f(SQUARE), rtol=1e-12)


def test_a_fused_total_that_skips_nan_is_a_scalar():
    found = aw.fuse(formula("np.nanmax(a)"))(HOLDERS["xarray"](SQUARE))
    assert (type(found), found) == (np.float64, np.nanmax(SQUARE))


@pytest.mark.parametrize("text", ["a.cumsum(0)", "a.dot(np.arange(4.0))"])
def test_methods_give_arrays_on_dask(text):
    with aw.options(strict=False), pytest.warns(aw.FallbackWarning):
        found = formula(text)(aw.lazy(HOLDERS["dask"](SQUARE)))
    np.testing.assert_array_equal(found, formula(text)(SQUARE))
    assert type(found) is np.ndarray
