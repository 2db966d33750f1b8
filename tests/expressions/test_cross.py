"""`cross` along any axis."""

import numpy as np
import pytest
from expressions.expression_checks import check_lazy, floats
from oracle import DTYPES, assert_same, sample

import axiswise as aw

pytestmark = pytest.mark.usefixtures("strict")


@pytest.mark.parametrize("dtype", DTYPES[1:], ids=str)
def test_every_dtype(dtype):
    a, b = floats(2, (70, 3), dtype)
    assert_same(aw.cross(a, b), np.cross(a, b))


def test_mixed_dtypes_promote_first():
    a, b = sample((70, 3), np.int8) * 14, sample((70, 3), np.uint8, seed=1) * 28
    assert_same(aw.cross(a, b), np.cross(a, b))


def test_booleans_are_refused_as_in_numpy():
    with pytest.raises(TypeError):
        aw.cross(np.ones(3, bool), np.ones(3, bool))


@pytest.mark.parametrize(("shape", "axis"), [((3, 5, 20), 0), ((5, 3, 20), 1), ((3, 3, 3), -1), ((3,), 0)])
def test_any_axis(shape, axis):
    a, b = floats(2, shape)
    assert_same(aw.cross(a, b, axis), np.cross(a, b, axis=axis))


def test_every_count_of_vectors():
    for n in (0, 1, 2, 5, 15, 16, 17, 63, 64, 65, 1000, 200_003):
        a, b = floats(2, (n, 3))
        assert_same(aw.cross(a, b, -1), np.cross(a, b))


def test_other_axes_broadcast():
    a, b = sample((4, 3, 1)), sample((1, 3, 20), seed=1)
    assert_same(aw.cross(a, b), np.cross(a, b, axis=1))
    assert_same(aw.cross(b[0].T, [0.0, 0.5, 1.0]), np.cross(b[0].T, [0.0, 0.5, 1.0]))


@pytest.mark.parametrize(
    ("left", "right"), [((5, 3), (5, 1)), ((5, 2), (5, 2)), ((5, 3), (4, 3)), ((3,), ())]
)
@pytest.mark.parametrize("axis", [None, -1])
def test_the_vector_axis_has_length_three_and_never_broadcasts(left, right, axis):
    with pytest.raises(ValueError):
        aw.cross(np.ones(left), np.ones(right), axis)


def test_the_default_is_the_first_axis_of_three_and_numpys_is_the_last():
    a, b = floats(2, (3, 5, 3))
    with pytest.warns(UserWarning, match="axis"):
        assert_same(aw.cross(a, b), np.cross(a, b, axis=0))
    check_lazy(np.cross, a, b)
    check_lazy(lambda a, b: np.cross(a, b, axisa=0, axisc=1), a[..., :1], b[0, :, None])


def test_a_vector_with_itself_is_exactly_zero():
    a = sample((1000, 3), np.float32)
    assert not aw.cross(a, a).any()


@pytest.mark.parametrize("axis", [0, 1])
def test_out_may_be_an_input(axis):
    for pick in (lambda a, b: a, lambda a, b: b[::-1, ::-1], lambda a, b: np.empty_like(a)):
        a, b = floats(2, (3, 5000) if axis == 0 else (5000, 3))
        expected, out = np.cross(a, b, axis=axis), pick(a, b)
        assert aw.cross(a, b, out=out) is out
        assert_same(out, expected)


def test_an_expression_in_gives_an_expression():
    a, b = floats(2, (70, 3))
    e = aw.cross(a, aw.lazy(b) - a)
    assert isinstance(e, aw.Expr)
    assert_same((e[::-1, 1:] * 2).eval(), np.cross(a, b - a)[::-1, 1:] * 2)
    assert_same(aw.cross(e, b).eval(), np.cross(np.cross(a, b - a), b))
