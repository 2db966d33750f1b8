"""`sparse.apply_along_axis`"""

import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from oracle import assert_same, error_note
from sparse_checks import ANY_RANK, KINDS, check_fibers, entries_of, make, random_entries, random_tensor

import axiswise as aw

pytestmark = pytest.mark.usefixtures("strict")


def running(values, positions):
    return np.cumsum(values) + positions


def summary(values, positions):
    return len(values), positions[np.argmax(values)] if len(values) else -1


def softmax(values):
    if not len(values):
        return values
    e = np.exp(values - values.max())
    return e / e.sum()


def keep_largest(values, k):
    values[np.argsort(values, kind="stable")[:-k]] = 0
    return values


def smoothed(values, *, alpha):
    level, levels = np.float32(0), []
    for value in values:
        level += alpha * (value - level)
        levels.append(level)
    return np.array(levels, np.float32)


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("kind", KINDS)
def test_every_format(rng, kind, axis):
    for messy in (False, True):
        a = random_tensor(rng, kind, count=25, messy=messy)
        check_fibers(running, axis, a, indices=True)
        check_fibers(summary, axis, a, indices=True)


@pytest.mark.parametrize("shape", [(40,), (4, 5, 6)])
@pytest.mark.parametrize("kind", ANY_RANK)
def test_every_axis_of_other_ranks(rng, kind, shape):
    a = random_tensor(rng, kind, shape, messy=True, index_type=np.int64)
    for axis in range(len(shape)):
        check_fibers(running, axis, a, indices=True)
        check_fibers(summary, axis, a, indices=True)


@pytest.mark.parametrize("axis", [0, 1])
def test_the_vocabulary_on_huge_short_and_empty_rows(rng, axis):
    coords, values = random_entries(rng, (1500, 9000), 12_000)
    coords[0] = np.where(coords[0] % 2, 7, coords[0])
    a = make("csr_array", (1500, 9000), coords, rng.random(len(values), np.float32))
    check_fibers(softmax, axis, a, rtol=2e-6)
    check_fibers(keep_largest, axis, a, 3)
    check_fibers(np.median, axis, a)
    check_fibers(smoothed, axis, a, kwargs={"alpha": 0.25})


def test_the_thread_count_changes_no_bit(rng):
    a = sp.random_array((300, 3000), density=0.2, format="csr", dtype=np.float32, random_state=rng)
    with aw.options(threads=1):
        alone = aw.sparse.apply_along_axis(softmax, 1, a)
    with aw.options(threads=4):
        assert_same(aw.sparse.apply_along_axis(softmax, 1, a).data, alone.data)


def test_kinds_of_result(rng):
    a = random_tensor(rng, "csr_array", count=25)
    check_fibers(lambda v: v / v.sum() if len(v) > 2 else -1, 1, a)
    check_fibers(lambda v: v.max() if len(v) else np.nan, 1, a)
    check_fibers(lambda v: (v[::-1], v.sum(), v > 2), 1, a)
    check_fibers(lambda v: (len(v),), 1, a)
    for k in (0, 1):
        check_fibers(lambda v, k: v * k if k else v.sum(), 1, a, k)
    check_fibers(lambda v, i, w: w[i] @ v, 1, a, np.arange(15.0), indices=True)
    ranks = aw.sparse.apply_along_axis(lambda v: [i for i in range(len(v))], 1, a)
    assert_same(ranks.data, np.concatenate([np.arange(n) for n in np.diff(a.indptr)]))


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.complex64])
def test_an_empty_result_has_no_say_in_the_dtype(dtype):
    a = sp.csr_array([[1, 2, 0], [0, 0, 0], [0, 3, 0]], dtype=dtype)
    with aw.options(strict=True), warnings.catch_warnings(action="ignore"):
        doubled, flags = aw.sparse.apply_along_axis(
            lambda v: (v * 2, v == 2) if len(v) else ([], np.array([])), 1, a
        )
    assert_same((doubled.data, flags.data), (a.data * 2, a.data == 2))


def test_writes_stay_in_a_private_copy(rng):
    def vandal(values, positions):
        values.sort()
        positions[:] = -1
        return values + positions

    check_fibers(vandal, 1, random_tensor(rng, "csr_array"), indices=True)


@pytest.mark.parametrize("shape", [(0, 4), (4, 0), (3, 4)])
@pytest.mark.parametrize("kind", ["csr_array", "coo_array"])
def test_nothing_stored(kind, shape):
    a = getattr(sp, kind)(shape, dtype=np.float32)
    for axis in (0, 1):
        assert_same(aw.sparse.apply_along_axis(np.sum, axis, a), np.zeros(shape[1 - axis], np.float32))
        result = aw.sparse.apply_along_axis(softmax, axis, a)
        assert (result.shape, result.nnz, result.dtype) == (shape, 0, np.float32)


@pytest.mark.parametrize("kind", ["csr_array", "coo_array"])
def test_2_to_the_40_columns(rng, kind):
    coords, values = random_entries(rng, (5, 8), 25)
    narrow, wide = (make(kind, (5, 8 * n), coords * [[1], [n]], values, np.int64) for n in (1, 2**37))
    check_fibers(running, 1, wide, indices=True)
    expected = entries_of(aw.sparse.apply_along_axis(running, 0, narrow, indices=True))
    result = aw.sparse.apply_along_axis(running, 0, wide, indices=True)
    assert entries_of(result) == {(i, j << 37): value for (i, j), value in expected.items()}


def test_one_empty_fiber_stands_for_very_many(rng):
    coords, values = random_entries(rng, (300, 3, 300), 50)
    coords[:, :4] = [[0, 0, 0, 0], [0, 1, 2, 0], [0, 0, 1, 2]]
    a = make("coo_array", (300, 3, 300), coords, values)
    check_fibers(summary, 1, a, indices=True)
    with pytest.raises(ValueError, match="zero-size") as caught:
        aw.sparse.apply_along_axis(np.max, 1, a)
    assert error_note(caught.value)[:2] == ("fiber", (0, 3))


@pytest.mark.parametrize("dtype", [float, complex])
def test_an_array_of_another_length(dtype):
    a = sp.csr_array([[1, 0, 0], [1, 2, 3], [1, 2, 0]], dtype=dtype)
    with aw.options(strict=False), pytest.raises(ValueError) as caught:
        aw.sparse.apply_along_axis(lambda v: v[:1], 1, a)
    assert str(caught.value) == "`func1d` returned 1 values for a fiber that stores 3"
    assert error_note(caught.value)[:2] == ("fiber", (1,))


@pytest.mark.parametrize("axis", [0, 1])
def test_an_error_names_the_first_failing_fiber(rng, axis):
    def third(values):
        return values[2]

    dense = np.ones((9000, 4))
    dense[[7000, 8000], 1:3] = 0
    a = sp.csr_array(dense if axis else dense.T)
    with (
        aw.options(threads=4),
        pytest.raises(IndexError, match="index 2 is out of bounds .* size 2") as caught,
    ):
        aw.sparse.apply_along_axis(third, axis, a)
    assert error_note(caught.value) == (
        "fiber",
        (7000,),
        "test_sparse_fibers.py",
        third.__code__.co_firstlineno + 1,
    )


@pytest.mark.parametrize("axis", [0, 1])
def test_complex_values(rng, axis):
    a = random_tensor(rng, "csr_array", count=25, dtype=np.complex128, messy=True) * (1 - 2j)
    check_fibers(lambda v, i: (v.sum(), v[::-1].conj()), axis, a, indices=True)


@pytest.mark.skipif(np.dtype(np.longdouble).itemsize == 8, reason="a long double is a double here")
@pytest.mark.parametrize("axis", [0, 1])
def test_what_does_not_compile_runs_in_python(rng, axis):
    a = random_tensor(rng, "csr_array", count=25, dtype=np.longdouble, messy=True)
    with pytest.raises(aw.UnsupportedError, match=a.dtype.name):
        aw.sparse.apply_along_axis(np.sum, axis, a)
    with aw.options(strict=False):
        for func in (running, lambda v, i: (v.sum(), v[::-1])):
            with pytest.warns(aw.FallbackWarning):
                check_fibers(func, axis, a, indices=True)
        with pytest.warns(aw.FallbackWarning):
            check_fibers(lambda v: len(str(v)), axis, random_tensor(rng, "torch csr"))
