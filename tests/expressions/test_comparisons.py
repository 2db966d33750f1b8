"""The six comparisons."""

import operator

import numpy as np
import pytest
from expressions.expression_checks import floats, peak_bytes
from oracle import DTYPES, LAYOUTS, assert_same, edge_values, quietly, sample

import axiswise as aw

pytestmark = pytest.mark.usefixtures("strict")

NAMES = ["less", "less_equal", "greater", "greater_equal", "equal", "not_equal"]


def numpys(name, a, b):
    with quietly():
        return getattr(np, name)(a, b)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("kinds", ["ff", "qQ"])
def test_each_comparison_at_the_edges(name, kinds):
    a, b = edge_values(kinds[0])[:, None], edge_values(kinds[1])
    assert_same(getattr(aw, name)(a, b), numpys(name, a, b))


@pytest.mark.parametrize("left", DTYPES, ids=str)
def test_every_pair_of_dtypes(left):
    # One bit for each right-hand type, so that a row of the table costs one compile.
    a = edge_values(left)[:, None]
    actual, expected = 0, 0
    for bit, right in enumerate(DTYPES):
        name, b = NAMES[(bit + DTYPES.index(left)) % 6], np.resize(edge_values(right), 20)
        actual = actual + getattr(aw, name)(aw.lazy(a), b, dtype=np.int32) * 2**bit
        expected = expected + numpys(name, a, b).astype(np.int32) * 2**bit
    assert_same(actual.eval(), expected)


@pytest.mark.parametrize("dtype", ["u1", "i8", "u8"])
def test_python_ints_of_any_size(dtype):
    a = edge_values(dtype)
    for number in (-1, 300, 2**63 - 1, 2**63, 2**64 - 1, 2**64, -(2**63) - 1, 10**30):
        assert aw.less(a, number).tolist() == [int(value) < number for value in a], number
        assert operator.eq(number, aw.lazy(a)).eval().tolist() == [int(value) == number for value in a]


def test_a_python_float_takes_the_arrays_type():
    a = np.array([0.1, 0.2], np.float32)
    assert_same(aw.equal(a, 0.1), a == 0.1)
    assert_same(aw.equal(a, np.float64(0.1)), a == np.float64(0.1))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_ones_and_zeros_in_any_type(dtype):
    a, b = floats(2, 70)
    out = np.full(70, 5).astype(dtype)
    assert aw.less(a, b, out=out) is out
    assert_same(out, (a < b).astype(dtype))
    assert_same(aw.less(a, b, dtype=dtype), out)


def test_out_may_be_an_input():
    a, b = floats(2, 5000)
    expected = (a[::-1] >= b).astype(a.dtype)
    assert_same(aw.greater_equal(a[::-1], b, out=a), expected)


def test_shapes_that_do_not_fit():
    with pytest.raises(ValueError, match=r"\(2, ?3\).*\(3, ?2\)"):
        aw.less(np.ones((2, 3)), np.ones((3, 2)))
    with pytest.raises(ValueError, match=r"\(2, ?3\).*\(3,\)"):
        aw.less(np.ones((2, 3)), np.ones(3), flat=True)
    with pytest.raises(ValueError):
        aw.less(np.ones(3), np.ones(3), out=np.ones((2, 3), bool))


@pytest.mark.parametrize(("left", "right"), [("c", "c"), ("fortran", "stepped"), ("reversed", "rotated")])
def test_flat_pairs_elements_in_c_order(left, right):
    a, b = LAYOUTS[left](sample((6, 35))), LAYOUTS[right](sample((7, 3, 10), seed=1))
    assert_same(aw.greater(a, b, flat=True), a > b.reshape(a.shape))
    e = aw.greater(a, aw.lazy(b) * 2, flat=True)
    assert isinstance(e, aw.Expr)
    assert_same(e.eval(), a > b.reshape(a.shape) * 2)


def test_flat_makes_no_copy():
    a, b = sample((1001, 1500)).T, sample((1100, 1365), seed=1).T
    out = np.empty(a.shape, bool)
    assert peak_bytes(lambda: aw.less(a, b, flat=True, out=out)) < a.nbytes / 8
    assert_same(out, a < b.reshape(a.shape))


def test_a_wrong_call_names_the_function():
    with pytest.raises(TypeError, match=r"^less\(\) takes 2"):
        aw.less(1, 2, 3)
