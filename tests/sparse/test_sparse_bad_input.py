"""Bad input gets a clear error, with nothing written."""

import numpy as np
import pytest
from oracle import assert_same
from sparse_checks import arrays_of, check_apply, random_tensor

import axiswise as aw

pytestmark = pytest.mark.usefixtures("strict")


def assert_refused(bad, good, message):
    before = tuple(array.copy() for array in (*arrays_of(bad), *arrays_of(good)))
    for call, name in [
        (lambda: aw.sparse.apply(np.negative, bad, out=bad), "a"),
        (lambda: aw.sparse.apply(np.add, bad, np.ones(bad.shape[-1])), "a"),
        (lambda: aw.sparse.apply(np.add, good, bad, out=good), r"others\[0\]"),
        (lambda: aw.sparse.apply_along_axis(np.sum, 0, bad), "a"),
        (lambda: aw.sparse.apply_along_axis(np.cumsum, 1, bad), "a"),
    ]:
        with pytest.raises(ValueError, match=f"`{name}` is malformed: .*{message}"):
            call()
    assert_same((*arrays_of(bad), *arrays_of(good)), before)


@pytest.mark.parametrize("index", [-1, 150, 2**31 - 1, -(2**31)])
@pytest.mark.parametrize(
    "kind", ["csr_array", "csc_matrix", "coo_array", "COO", "GCXS", "torch coo", "torch csr"]
)
def test_an_index_outside_the_matrix(rng, kind, index):
    for position in (0, 4096, -1):
        bad, good = (random_tensor(rng, kind, (150, 150), 6000) for _ in range(2))
        arrays_of(bad)[1][position] = index
        assert_refused(bad, good, f"has index {index}, which is out of bounds for size 150")


@pytest.mark.parametrize("kind", ["csr_array", "GCXS", "torch csr"])
@pytest.mark.parametrize(
    ("row", "pointer", "message"),
    [
        (0, 1, "from 1 to"),
        (0, -5, "from -5 to"),
        (-1, 10**9, "to 1000000000"),
        (5000, 10**9, "fall"),
        (9, -3, "fall"),
    ],
)
def test_bad_row_pointers(rng, kind, row, pointer, message):
    bad, good = (random_tensor(rng, kind, (6000, 9), 9000) for _ in range(2))
    arrays_of(bad)[2][row] = pointer
    assert_refused(bad, good, message)


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("data", lambda array: array[:-1], "values of shape"),
        ("data", lambda array: array[None], "values of shape"),
        ("indices", lambda array: array[:5], "values of shape"),
        ("indices", lambda array: array.astype(float), "dtype float64"),
        ("indptr", lambda array: np.r_[array, array[-1]], r"shape \(14,\), not \(13,\)"),
        ("indptr", lambda array: array[:0], r"shape \(0,\), not \(13,\)"),
    ],
)
def test_arrays_that_do_not_fit_together(rng, name, spoil, message):
    bad, good = (random_tensor(rng, "csr_array") for _ in range(2))
    setattr(bad, name, spoil(getattr(bad, name)))
    assert_refused(bad, good, message)


@pytest.mark.parametrize(
    ("kind", "name", "spoil"),
    [
        ("bsr_array", "indptr", lambda array: np.r_[0, 10**9, array[2:]]),
        ("bsr_array", "indptr", lambda array: np.r_[0, 10**9, 0 * array[2:]]),
        ("bsr_array", "indptr", lambda array: np.r_[array[:-1], -1]),
        ("bsr_array", "indices", lambda array: array + 1),
        ("bsr_array", "data", lambda array: array[:-1]),
        ("bsr_array", "data", lambda array: array[:, :, :2]),
        ("bsr_array", "data", lambda array: array[:, 0]),
        ("dia_array", "offsets", lambda array: array[:-1]),
        ("lil_array", "data", lambda lists: lists * 1000),
        ("lil_array", "rows", np.frompyfunc(lambda row: [i + 99 for i in row], 1, 1)),
        ("lil_array", "rows", np.frompyfunc(lambda row: [i + 2**40 for i in row], 1, 1)),
        ("lil_array", "rows data", lambda lists: np.tile(lists, 1000)),
    ],
)
def test_formats_that_scipy_would_convert_blindly(rng, kind, name, spoil):
    bad = random_tensor(rng, kind)
    vars(bad).update({it: spoil(getattr(bad, it)) for it in name.split()})
    with pytest.raises(ValueError, match="`a` is malformed"):
        aw.sparse.apply(np.negative, bad)


def test_spare_room_after_the_last_row_is_ordinary(rng):
    a = random_tensor(rng, "csr_array")
    expected = -a.data
    a.data, a.indices = np.r_[a.data, np.float32(1)], np.r_[a.indices, np.int32(-1)]
    assert_same(aw.sparse.apply(np.negative, a).data, expected)


def test_read_only_and_strided_arrays_are_ordinary(rng):
    a = random_tensor(rng, "csr_array", messy=True)
    for name in ("data", "indices", "indptr"):
        setattr(a, name, np.repeat(getattr(a, name), 2)[::2])
        getattr(a, name).flags.writeable = False
    check_apply(np.add, a, np.ones(15))


def test_bad_arguments(rng):
    a = random_tensor(rng, "csr_array")
    apply, along = aw.sparse.apply, aw.sparse.apply_along_axis
    for call, error, message in [
        (lambda: apply(abs, a.toarray()), TypeError, "`a` must be a sparse .* not ndarray"),
        (lambda: along(sum, 0, a.toarray()), TypeError, "`axiswise.apply_along_axis` takes"),
        (lambda: apply(a, abs), TypeError, "`func` must be callable"),
        (
            lambda: apply(max, a, a.T),
            ValueError,
            r"`others\[0\]` has shape \(15, 12\), but `a` has shape \(12, 15\)",
        ),
        (lambda: apply(max, a, a[:1]), ValueError, r"has shape \(1, 15\)"),
        (
            lambda: apply(max, a, np.ones(12)),
            ValueError,
            r"shape \(12,\) does not broadcast to .* \(12, 15\)",
        ),
        (lambda: apply(max, a, np.ones((1, 12, 15))), ValueError, "does not broadcast"),
        (lambda: apply(max, a, np.ma.masked_less(np.arange(15), 3)), TypeError, "filled"),
        (lambda: apply(max, a, a, pattern="all"), ValueError, "`pattern` must be one of"),
        (lambda: along(sum, 2, a), np.exceptions.AxisError, r"shape is \(12, 15\)"),
        (lambda: along(sum, 0.5, a), TypeError, "`axis` must be an integer"),
    ]:
        with pytest.raises(error, match=message):
            call()


@pytest.mark.parametrize("fill", [1, np.nan])
def test_a_nonzero_fill_value(rng, fill):
    a = random_tensor(rng, "COO")
    a.fill_value = np.float32(fill)
    with pytest.raises(ValueError, match="fill_value"):
        aw.sparse.apply(abs, a)


def test_torch_tensors_that_are_refused():
    torch = pytest.importorskip("torch")
    with pytest.raises(TypeError, match="not Tensor; .* takes dense arrays"):
        aw.sparse.apply(abs, torch.eye(2))
    with pytest.raises(TypeError, match="no batch or dense dimensions"):
        aw.sparse.apply(abs, torch.ones(2, 2).to_sparse(1))
    tracked = torch.eye(2).to_sparse().requires_grad_()
    with pytest.raises(RuntimeError, match=r"\.detach\(\)"):
        aw.sparse.apply(abs, tracked)
    with torch.no_grad():
        assert aw.sparse.apply(np.negative, tracked).to_dense().equal(-torch.eye(2))
