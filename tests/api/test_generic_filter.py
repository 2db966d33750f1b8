"""`generic_filter` on bare arrays, against SciPy's; and SciPy's own tests of it, run on ours."""

import inspect
import os

import numpy as np
import pytest
from oracle import assert_same, run_python
from targets import on_target
from test_guard_pages import PLACES

import axiswise as aw

ndimage = pytest.importorskip("scipy.ndimage")
pytestmark = pytest.mark.usefixtures("strict")

MODES = ["reflect", "constant", "nearest", "mirror", "wrap", "grid-mirror", "grid-constant", "grid-wrap"]
IMAGE = np.random.default_rng(0).normal(size=(9, 75)) * 50


def signature(x):
    total = 0.0
    for value in x:
        total = total * 0.5 + value
    return total


def check(x, function=signature, **how):
    expected = ndimage.generic_filter(x, function, **how)
    assert_same(aw.generic_filter(on_target(x), function, **how), expected, what=str(how))


@pytest.mark.cpu_only
def test_the_places_along_a_long_axis_are_counted():
    x = np.arange(140_002.0).reshape(2, -1)
    for image in x, x.T.copy():
        expected = ndimage.correlate(image, [[1, 0], [0, 3]])
        assert_same(aw.generic_filter(image, lambda v: v[0] + 3 * v[3], 2), expected)


@pytest.mark.parametrize("mode", MODES)
def test_every_mode(mode):
    check(IMAGE, size=(3, 4), mode=mode, cval=7.5)
    check(IMAGE, footprint=[[0, 0, 1], [0, 0, 1]], origin=(-1, 1), mode=mode)
    check(IMAGE[:1, :3], size=(4, 9), origin=(1, -2), mode=mode)  # It spans the array several times.
    with aw.options(compile=False):
        assert_same(
            *(it.generic_filter(IMAGE[:2, :3], signature, 5, mode=mode, cval=2) for it in (aw, ndimage))
        )


@pytest.mark.parametrize("place", PLACES)
def test_no_neighbourhood_reads_beyond_its_array(place):
    for side in "start", "end":
        check(PLACES[place](IMAGE, side), size=3)


@pytest.mark.parametrize("shape", [(), (0, 3), (40,), (4, 5, 6)])
def test_any_rank(shape):
    check(IMAGE.ravel()[: int(np.prod(shape))].reshape(shape), size=2)


@pytest.mark.skipif("axes" not in inspect.signature(ndimage.generic_filter).parameters, reason="an old SciPy")
@pytest.mark.parametrize("axes", [1, (2, 0), (2, 0, 1), ()])
def test_axes(axes):
    count = np.size(axes)
    check(IMAGE.reshape(9, 5, 15), size=[4, 5, 3][:count], origin=[0, 1, -1][:count], axes=axes)


@pytest.mark.parametrize(
    ("given", "made"), [("u1", None), (">i2", "f4"), ("?", "i4"), ("f8", "?"), ("f8", "u2")]
)
def test_results_are_cast_as_in_scipy(given, made):
    x, how = IMAGE.astype(int).astype(given), {"size": 2, "output": made and np.dtype(made)}
    expected = ndimage.generic_filter(x, signature, **how)
    expected = expected.view("u1") != 0 if made == "?" else expected
    assert_same(aw.generic_filter(on_target(x), signature, **how), expected)
    with aw.options(compile=False):
        assert_same(aw.generic_filter(x, signature, **how), expected)


def test_the_output_may_be_the_input():
    x = IMAGE.copy()
    assert aw.generic_filter(x, signature, 3, output=x) is x
    assert_same(x, ndimage.generic_filter(IMAGE, signature, 3))


def test_extra_arguments_and_a_private_copy():
    def f(x, weights, *, rank):
        x *= weights
        x.sort()
        return x[rank]

    check(IMAGE, f, size=2, extra_arguments=(np.arange(4.0),), extra_keywords={"rank": 1})


def test_exits_and_exceptions():
    def f(x):
        return 1 // int(x[0]) if x[4] < 110 else os.getpid() and x.sum()

    x = np.abs(IMAGE) + 1
    with aw.options(strict=False), aw.explain() as runs:
        check(x, f, size=3, mode="constant", cval=1)
    assert runs[0].exits == np.sum(x >= 110)
    x[3, 7] = 0
    with aw.options(strict=False), pytest.raises(ZeroDivisionError) as caught:
        aw.generic_filter(x, f, 3)
    assert "in window (4, 8)" in caught.value.__notes__[0]


@pytest.mark.cpu_only
def test_a_neighbourhood_with_a_masked_value_keeps_its_mask():
    x = np.ma.masked_array(IMAGE, IMAGE > 125)
    with aw.options(strict=False):
        highest, centres = (aw.generic_filter(x, it, 3) for it in (np.max, lambda x: x[4]))
    assert_same(highest.filled(0), ndimage.maximum_filter(x.filled(-np.inf), 3))
    assert_same((centres.mask, centres.filled(0)), (x.mask, x.filled(0)))


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("how", "kind", "words"),
    [
        ({}, RuntimeError, "no footprint"),
        ({"size": 0}, RuntimeError, "footprint is empty"),
        ({"footprint": np.zeros((2, 2))}, ValueError, "footprint is empty"),
        ({"footprint": [1, 1]}, RuntimeError, "footprint.ndim"),
        ({"size": (1, 2, 3)}, RuntimeError, "`size` needs 2"),
        ({"size": 3, "origin": 2}, ValueError, "invalid origin"),
        ({"size": 3, "mode": "edge"}, RuntimeError, "must be one of"),
        ({"size": 3, "axes": (0, 2)}, ValueError, "out of range"),
        ({"size": 3, "output": np.empty(3)}, RuntimeError, "output shape"),
        ({"size": 3, "output": "U3"}, RuntimeError, "numeric"),
    ],
)
def test_bad_input(how, kind, words):
    with pytest.raises(kind, match=words):
        aw.generic_filter(IMAGE, signature, **how)


SCIPYS_TESTS = """
import inspect, os, re, sys, types
import pytest
from scipy import ndimage
import axiswise as aw

with_ours = types.SimpleNamespace(**vars(ndimage) | {"generic_filter": aw.generic_filter})

class SwapInOurs:
    def pytest_collection_modifyitems(self, items):
        sources = {function: inspect.getsource(function) for function in {it.function for it in items}}
        items[:] = [it for it in items if re.search(r"generic_filter[(,]", sources[it.function])]
        for item in items:
            item.module.ndimage = with_ours

folder = os.path.join(os.path.dirname(ndimage.__file__), "tests")
files = [os.path.join(folder, name) for name in ("test_filters.py", "test_c_api.py")]
options = ["-q", "-p", "no:cacheprovider", "--rootdir", folder, "-c", os.devnull]
sys.exit(pytest.main([*files, *options], [SwapInOurs()]))
"""


@pytest.mark.cpu_only
@pytest.mark.heavy
def test_scipys_own_tests_pass_on_ours():
    """In a process of their own, since they need SciPy's fixtures and markers."""
    pytest.importorskip("hypothesis")
    assert " passed" in run_python(SCIPYS_TESTS)
