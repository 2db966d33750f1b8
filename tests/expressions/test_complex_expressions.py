"""Complex numbers in whole-array expressions, `cross` and the comparisons."""

import warnings

import numpy as np
import pytest
from oracle import assert_same, define, quietly, sample

import axiswise as aw
from axiswise.graph.functions import COMPUTED, TAKE_LISTS


def waves(shape, dtype=np.complex128, seed=0):
    return (sample(shape, seed=seed) + 1j * sample(shape, seed=seed + 100)).astype(dtype)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize(
    "source",
    [
        "a * b.conj() + 2j * w, np.abs(a) ** 2, a**2, np.angle(a), np.exp(1j * w), np.where(w > 0, a, 1j)",
        "a.sum(0), a.mean(1), a.std(), np.vecdot(a, b), a @ b[0], np.linalg.norm(a, axis=1), np.cumsum(a, 1)",
        "a.real * a.imag, (a * b).real, np.imag(a[::-1]), np.flip(a, 1).T + 1, a == b, np.isclose(a, 1j)",
    ],
)
def test_fused(source, dtype):
    f = define(f"f = lambda a, b, w: ({source})")
    args = waves((70, 45), dtype), waves((70, 45), dtype, 1), sample((70, 45), np.float32)
    with aw.options(strict=True):
        assert_same(aw.fuse(f)(*args), f(*args), rtol=1e-5, atol=1e-5)


def test_writes_through_the_parts_reach_the_whole():
    def f(a):
        z = a * 2
        real = z.real
        z += 1
        real[0] = 7
        a.imag = real
        z.imag *= 3
        return z, real * 1, complex(z[1, 1])

    a, b = waves((5, 4)), waves((5, 4))
    with aw.options(strict=True):
        got = aw.fuse(f)(a)
    assert_same((*got[:2], a), (*f(b)[:2], b))
    assert got[2] == got[0][1, 1]


def test_the_parts_of_a_lazy_expression_stay_lazy():
    z = waves((6, 5))
    part = (aw.lazy(z) + 1j).imag
    z[0] = 3j
    aw.flip(z, 0).real[0] = 9
    assert_same(part.eval(), z.imag + 1)
    assert (z[-1].real == 9).all()


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_cross_and_comparisons(dtype):
    a, b = waves((2000, 3), dtype), np.round(waves((2000, 3), dtype, 1))
    with aw.options(strict=True):
        assert_same(aw.cross(a, b), np.cross(a, b), atol=1e-5)
        assert not aw.cross(a, a).any()
        assert_same(aw.less(np.round(a), b[::-1]), np.round(a) < b[::-1])
        assert_same(aw.equal(b, 1j), b == 1j)


@pytest.mark.cpu_only
def test_no_function_takes_a_complex_number_for_a_real_one():
    z = waves((4, 3))
    z[1, 1] = complex(1, np.nan)
    compared = 0
    for function in COMPUTED:
        for args in ([[z, z]] if function in TAKE_LISTS else [z], [z, 1], [z, z[0]], [z.real > 0, z, 0]):
            try:
                with quietly():
                    expected = function(*args)
            except Exception:
                continue
            with aw.options(strict=False), warnings.catch_warnings(action="ignore"):
                got = aw.fuse(lambda *given: function(*given))(*args)
            assert_same(got, expected, rtol=1e-12, atol=1e-12, what=function.__name__)
            compared += 1
            break
    assert compared > 50
