"""`sparse.apply`"""

import math

import numpy as np
import pytest
import scipy.sparse as sp
from oracle import assert_same, run_python
from sparse_checks import ANY_RANK, KINDS, check_apply, make, random_entries, random_tensor

import axiswise as aw

pytestmark = pytest.mark.usefixtures("strict")
PATTERNS = ["first", "union", "intersection"]


def shifted(v):
    return 2 * v - 4


def blend(a, b):
    return 10 * a + b


def weigh(v, row, column):
    return v * row + column


@pytest.mark.parametrize("messy", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_every_format(rng, kind, messy):
    a, b = (random_tensor(rng, kind, messy=messy) for _ in range(2))
    check_apply(shifted, a)
    check_apply(weigh, a, rng.random((12, 1), np.float32), rng.random(15, np.float32))
    for pattern in PATTERNS:
        check_apply(blend, a, b, pattern=pattern)


@pytest.mark.parametrize("other", KINDS)
def test_operands_in_different_formats(rng, other):
    for kind in ("csr_array", "coo_array", "csc_matrix"):
        check_apply(blend, random_tensor(rng, kind), random_tensor(rng, other, messy=True), pattern="union")


@pytest.mark.parametrize("shape", [(40,), (4, 5, 6)])
@pytest.mark.parametrize("kind", ANY_RANK)
def test_other_ranks(rng, kind, shape):
    a, b = (
        random_tensor(rng, it, shape, messy=True, index_type=np.int64) for it in (kind, "GCXS by columns")
    )
    check_apply(blend, a, b, pattern="union")
    check_apply(blend, a, rng.random(shape))


def test_a_compressed_vector(rng):
    check_apply(blend, random_tensor(rng, "csr_array", (40,), messy=True), rng.random(40))


@pytest.mark.parametrize("kind", ["csr_array", "coo_array"])
@pytest.mark.parametrize("threads", [1, 3])
def test_many_pieces_with_huge_and_empty_rows(rng, kind, threads):
    shape = (6000, 20_000)

    def skewed(messy):
        coords, values = random_entries(rng, shape, 14_000, messy=messy)
        coords[0] = np.where(coords[0] % 2, 7, coords[0] ** 2 // 6000)
        return make(
            kind, shape, *((coords, values) if messy else (coords[:, np.lexsort(coords[::-1])], values))
        )

    a, b = skewed(False), skewed(True)
    with aw.options(threads=threads):
        check_apply(weigh, b, rng.random((6000, 1), np.float32), rng.random(20_000, np.float32))
        for pattern in PATTERNS:
            check_apply(blend, a, b, pattern=pattern)


@pytest.mark.parametrize("position", [1, 4095, 4096, 4097, 8191, 8192, 8999])
def test_one_duplicate_is_found_wherever_it_is(position):
    columns = np.arange(9000)
    columns[position] -= 1
    check_apply(
        shifted, make("csr_array", (2, 9000), np.array([0 * columns, columns]), np.ones(9000, np.float32))
    )


@pytest.mark.parametrize("pattern", PATTERNS)
def test_three_sparse_operands_of_three_dtypes_around_a_dense_one(rng, pattern):
    a, b, c = (random_tensor(rng, "csr_array", (90, 100), 7000, it) for it in (np.int8, np.float64, bool))
    check_apply(lambda a, w, b, c: a * w if c else a - b, a, rng.random(100), b, c, pattern=pattern)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_equal_disjoint_and_empty_patterns(rng, pattern):
    a, empty = random_tensor(rng, "csr_array"), sp.csr_array((12, 15), dtype=np.float32)
    for x, y in [
        (a, a),
        (a, a * 3),
        (a, empty),
        (empty, a),
        (empty, empty),
        (sp.triu(a, 1, "csr"), sp.tril(a, 0, "csr")),
    ]:
        check_apply(blend, x, y, pattern=pattern)


@pytest.mark.parametrize("shape", [(0, 0), (0, 4), (4, 0), (1, 1)])
@pytest.mark.parametrize("kind", ["csr_array", "csc_array", "coo_array"])
def test_nothing_stored(kind, shape):
    a = getattr(sp, kind)(shape, dtype=np.float32)
    assert check_apply(shifted, a).dtype == np.float32
    assert check_apply(blend, a, np.ones(shape)).dtype == np.float64
    check_apply(blend, a, a.T.T.tocoo(), pattern="union")


def test_dense_operands_of_any_layout_and_kind(rng):
    a, full = random_tensor(rng, "csc_array"), rng.random((12, 15))
    swapped, totals = full.astype(">f8"), sp.csr_matrix(a).sum(axis=1)
    for dense in (
        full,
        np.asfortranarray(full),
        full[::-1, ::-1],
        swapped,
        full[3],
        full[:, :1].tolist(),
        totals,
    ):
        check_apply(blend, a, dense)
    for number in (2, 2.5, np.float32(2), np.ones((1, 1), np.int8)):
        check_apply(blend, a, number)
    check_apply(weigh, a, np.float32(2), np.broadcast_to(full[0], (12, 15)))


@pytest.mark.parametrize("kind", ["csr_array", "coo_array", "COO"])
def test_2_to_the_40_columns(rng, kind):
    shape = (5, 2**40) if kind == "csr_array" else (2**40, 2**40) if kind == "coo_array" else (2**20, 2**40)
    coords, values = random_entries(rng, shape, 60, messy=True)
    a, b = (make(kind, shape, coords[:, part], values[part], np.int64) for part in (np.s_[:], np.s_[40:]))
    other = random_tensor(rng, kind, shape, index_type=np.int64)
    check_apply(blend, a, np.broadcast_to(np.float32(3), 2**40))
    check_apply(blend, b, a, pattern="intersection")
    check_apply(blend, a, other, pattern="union")


def test_the_last_place_of_the_longest_vector():
    length = 2**63 - 1
    a, b = (sp.coo_array(([1.0, 2.0], (places,)), (length,)) for places in ([3, length - 1], [1, 3]))
    for pattern in PATTERNS:
        check_apply(blend, a, b, pattern=pattern)
        check_apply(blend, b, a, pattern=pattern)


def test_blocks_come_back_sorted_with_every_bit_and_at_any_width():
    a = sp.bsr_array(([[[1.0, 2.0], [3.0, 0.0]]], [2**38], [0, 1]), (2, 2**40))
    assert a.has_canonical_format  # SciPy now remembers that.
    assert_same(aw.sparse.apply(np.negative, a).data, -a.data)
    wider = aw.sparse.apply(blend, a, sp.coo_array(([5.0], ([1], [0])), a.shape), pattern="union")
    assert (wider.indptr.tolist(), wider.indices.tolist()) == ([0, 2], [0, 2**38])
    assert wider.data.tolist() == [[[0, 0], [5, 0]], [[10, 20], [30, 0]]]
    assert aw.sparse.apply(shifted, sp.bsr_array((4, 6), blocksize=(2, 3))).data.shape == (0, 2, 3)


def test_uint64_indices_that_number_several_axes(rng):
    a, b = (random_tensor(rng, it, (4, 5, 6), index_type=np.uint64) for it in ("COO", "GCXS"))
    check_apply(blend, a, b, pattern="union")
    check_apply(blend, b, a, pattern="union")


def test_narrow_unsigned_indices_widen_for_a_larger_result(rng):
    a, b = (random_tensor(rng, "GCXS", (30, 30), 200, index_type=np.uint8) for _ in range(2))
    assert check_apply(blend, a, b, pattern="union").nnz > 255


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint64, np.float64])
def test_duplicates_are_summed_in_their_own_dtype(dtype):
    values = np.array([100, 100, 1, 0, 0]).astype(dtype)
    check_apply(lambda v: v, make("coo_array", (2, 2), np.array([[1, 1, 0, 0, 0], [0, 0, 1, 0, 0]]), values))


def test_from_one_dtype_to_another(rng):
    a, weights = random_tensor(rng, "csr_array", dtype=np.int8), rng.random(15)
    check_apply(lambda v: v > 3, a)
    check_apply(lambda v: v * 100, a)
    check_apply(lambda v: v / 2, a, dtype=np.int16)
    check_apply(lambda v, w: v * w, a, weights, dtype=np.float32)
    check_apply(lambda v, w: v if w > 0.5 else -1000, a, weights)


def test_a_python_number_that_does_not_fit_widens_the_result(rng):
    a = random_tensor(rng, "csr_array", dtype=np.uint8)
    for fill in (7, -7):
        check_apply(lambda v, w, fill: v if w > 0.5 else fill, a, rng.random(15), params={"fill": fill})


def test_16_bit_floats(rng):
    a = random_tensor(rng, "csr_array", dtype=np.int8)
    assert_same(aw.sparse.apply(np.sqrt, a).data, np.sqrt(a.data).astype(np.float32))
    with pytest.raises(TypeError, match="csr_array cannot hold a result of dtype float16"):
        aw.sparse.apply(np.sqrt, a, dtype=np.float16)
    check_apply(blend, random_tensor(rng, "COO", dtype=np.float16, messy=True), np.ones(15, np.float16))
    b = random_tensor(rng, "torch csr").bfloat16()
    result = aw.sparse.apply(lambda v: v * v + v, b)
    assert result.dtype == b.dtype and result.values().equal(b.values() * b.values() + b.values())


def test_params_loops_and_changed_closures(rng):
    def digits(v, w, base=10, *, t, piece):
        count, rest = 0, int(v * w * scale)
        while rest:
            count, rest = count + 1, rest // base
        return count + t[piece]

    a = random_tensor(rng, "csr_array")
    for scale in (1, 1000):
        check_apply(digits, a, np.arange(15), params={"base": 3, "t": np.arange(3), "piece": 2})


@pytest.mark.parametrize("kind", ["csr_array", "csc_array", "coo_array", "GCXS by columns"])
@pytest.mark.parametrize("others", [(), (np.ones(3),), (sp.eye_array(3),)], ids=["alone", "dense", "sparse"])
def test_an_error_names_the_first_failing_value(kind, others):
    def logarithm(v, *_):
        return math.log(v)

    a = make(kind, (3, 3), np.array([[0, 1, 2], [0, 2, 2]]), np.array([1.0, 0.0, -1.0]))
    with pytest.raises(ValueError, match="domain|positive") as caught:
        aw.sparse.apply(logarithm, a, *others)
    line = logarithm.__code__.co_firstlineno + 1
    assert caught.value.__notes__ == [f"axiswise: in the value stored at (1, 2), at {__file__}:{line}"]


def test_a_built_in_keeps_its_checks():
    with pytest.raises(ValueError, match="NaN to integer"):
        aw.sparse.apply(lambda v, w: int(v * w), sp.eye_array(2, format="csr"), np.array([1, np.nan]))
    with pytest.raises(ValueError, match="with a sequence"):
        aw.sparse.apply(lambda v, w: np.array([v, w]), sp.eye_array(2, format="csr"), np.ones(2))


@pytest.mark.parametrize("kind", ["csr_array", "coo_array", "COO"])
def test_complex_values(rng, kind):
    a, b = (random_tensor(rng, it, messy=True, dtype=np.complex64) for it in (kind, "csc_array"))
    for pattern in PATTERNS:
        check_apply(lambda a, b, w, k: a * 1j + b * w + k, a, b, rng.random((12, 1)), 2, pattern=pattern)
    check_apply(shifted, random_tensor(rng, kind), dtype=np.complex128)


@pytest.mark.parametrize("kind", ["csr_array", "coo_array", "COO"])
def test_what_does_not_compile_runs_in_python(rng, kind):
    a, b = (random_tensor(rng, it, messy=True) for it in (kind, "csc_array"))
    with pytest.raises(aw.UnsupportedError, match="str"):
        aw.sparse.apply(lambda v: len(str(v)), a)
    for pattern in PATTERNS:
        with aw.options(strict=False), pytest.warns(aw.FallbackWarning) as warned:
            check_apply(
                lambda a, b, w, k: len(str(a)) + b * w + k, a, b, rng.random((12, 1)), 2, pattern=pattern
            )
        assert [it.filename.rpartition("/")[2] for it in warned] == ["sparse_checks.py"]


def test_a_fallback_that_writes_a_tensor_bumps_its_version(rng):
    def tallied(v, total):
        total[0] += v
        return v

    a, total = random_tensor(rng, "csr_array"), pytest.importorskip("torch").zeros(1)
    with aw.options(strict=False), pytest.warns(aw.FallbackWarning):
        aw.sparse.apply(tallied, a, total=total)
    assert total.item() == a.sum() and total._version > 0


def test_it_loads_only_when_it_is_used():
    run_python(
        """
        import sys
        import axiswise as aw
        assert "axiswise.sparse" not in sys.modules
        assert aw.sparse.__all__ == ["apply", "apply_along_axis"]
        assert not {"scipy", "sparse", "torch"} & set(sys.modules)
        """
    )
