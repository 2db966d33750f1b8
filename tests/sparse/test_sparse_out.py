"""`sparse.apply` into `out`, and in place."""

import numpy as np
import pytest
import scipy.sparse as sp
from oracle import assert_same
from sparse_checks import (
    KINDS,
    OTHERS,
    SCIPY,
    arrays_of,
    assert_holds,
    entries_of,
    expected_values,
    format_of,
    make,
    random_entries,
    random_tensor,
)

import axiswise as aw

pytestmark = pytest.mark.usefixtures("strict")


def shifted(v):
    return 2 * v - 4


def blend(a, b):
    return 10 * a + b


def check_out(func, a, *others, out, dtype=np.float32, **keywords):
    expected, format = expected_values(func, a, *others, **keywords), format_of(out)
    assert aw.sparse.apply(func, a, *others, out=out, **keywords) is out
    assert format_of(out) == format
    assert_holds(out, expected, dtype)


@pytest.mark.parametrize("messy", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_in_place(rng, kind, messy):
    a = random_tensor(rng, kind, messy=messy)
    check_out(shifted, a, out=a)
    check_out(blend, a, rng.random(15, np.float32), out=a)
    check_out(blend, a, random_tensor(rng, "csr_array"), out=a)


@pytest.mark.parametrize("kind", SCIPY + OTHERS)
def test_in_place_keeps_every_array(rng, kind):
    a = aw.sparse.apply(shifted, random_tensor(rng, kind))
    before = arrays_of(a)
    check_out(blend, a, rng.random(15, np.float32), out=a)
    assert all(np.shares_memory(old, new) for old, new in zip(before, arrays_of(a), strict=True))


@pytest.mark.parametrize("kind", [*SCIPY, *OTHERS, "lil_array", "dok_array"])
def test_out_takes_the_pattern_in_its_own_format_and_dtype(rng, kind):
    coords, values = random_entries(rng, (12, 15), 60)
    a = make("csr_array", (12, 15), coords, values)
    for others in [(), (rng.random(15, np.float32),)]:
        out = make(kind, (12, 15), np.array([11 - coords[0], coords[1]]), values.astype(np.float64))
        memory = arrays_of(out)[:1] if kind in SCIPY + OTHERS else []
        check_out(blend if others else shifted, a, *others, out=out, dtype=np.float64)
        assert all(np.shares_memory(it, arrays_of(out)[0]) for it in memory)
        assert not any(np.shares_memory(x, y) for x in arrays_of(out) for y in arrays_of(a))


def test_matrices_that_share_arrays_with_out_stay_whole(rng):
    a = random_tensor(rng, "csr_array", messy=True)
    twin, before = sp.csr_array((a.data, a.indices, a.indptr), a.shape), entries_of(a)
    check_out(shifted, a, out=a)
    assert entries_of(twin) == before
    b = random_tensor(rng, "csr_array")
    out, before = sp.csr_array((b.data.copy(), b.indices, b.indptr), b.shape), entries_of(b)
    check_out(shifted, b[::-1], out=out)
    assert entries_of(b) == before


@pytest.mark.parametrize("messy", [False, True])
@pytest.mark.parametrize("kind", ["torch coo", "torch csr", "torch csc"])
def test_tensors_that_share_indices_with_a_torch_out_stay_whole(rng, kind, messy):
    coords, values = random_entries(rng, (12, 15), 60, messy=messy)
    out = make(kind, (12, 15), coords, values)
    a = out if messy else make(kind, (12, 15), np.array([11 - coords[0], coords[1]]), values)
    out.tag, shared = "mine", arrays_of(out)[1:]
    before, version = [it.copy() for it in shared], out._version
    check_out(shifted, a, out=out)
    assert_same(tuple(shared), tuple(before))
    assert out._version > version and out.tag == "mine"


def test_a_torch_parameter_stays_one_with_a_new_pattern(rng):
    torch = pytest.importorskip("torch")
    out = torch.nn.Parameter(random_tensor(rng, "torch csr", messy=True))
    out.grad = grad = out.detach().clone()
    with torch.no_grad():
        expected = expected_values(shifted, out.detach())
        aw.sparse.apply(shifted, out, out=out)
    assert_holds(out.detach(), expected, np.float32)
    assert isinstance(out, torch.nn.Parameter) and out.requires_grad and out.grad is grad


@pytest.mark.parametrize("kind", ["torch coo", "torch csr"])
def test_inference_mode_leaves_a_torch_out_of_its_own_sort(rng, kind):
    torch = pytest.importorskip("torch")
    ordinary = random_tensor(rng, kind, messy=True)
    with torch.inference_mode():
        special = random_tensor(rng, kind, messy=True)
        for out in (ordinary, special):
            check_out(shifted, out, out=out)
    assert special.is_inference() and not ordinary.is_inference()


def test_out_over_what_is_still_to_be_read(rng):
    a = random_tensor(rng, "csr_array", (2, 9000), 15_000)
    check_out(blend, a, a.data[::-1][:9000], out=a)
    table = a.data
    check_out(lambda v, w: v + w + table[0], a, np.ones(9000, np.float32), out=a)
    b = a[:, ::-1]
    check_out(blend, a, b, out=b)
    wide = (a + b).tocsr()
    check_out(blend, wide.multiply(wide > 300).tocsr(), wide, out=wide, pattern="union")


def test_a_second_attempt_does_not_see_the_first_ones_results(rng):
    a = random_tensor(rng, "csr_array", (2, 9000), 15_000)
    weights = np.ones(9000, np.float32)
    weights[a.indices[-1]] = 0
    check_out(lambda v, w, tiny: v + 1 if w else tiny, a, weights, out=a, tiny=1e-300)


@pytest.mark.parametrize("kind", ["torch coo", "torch csr"])
def test_a_write_bumps_torchs_version(rng, kind):
    a = aw.sparse.apply(shifted, random_tensor(rng, kind))
    version = a._version
    aw.sparse.apply(shifted, a, out=a)
    assert a._version > version


@pytest.mark.parametrize("messy", [False, True])
def test_a_torch_out_is_marked_as_coalesced(rng, messy):
    a = random_tensor(rng, "torch coo", messy=messy)
    assert not a.is_coalesced()
    assert aw.sparse.apply(shifted, a, out=a).is_coalesced()


def test_cached_conversions_are_dropped(rng):
    a = random_tensor(rng, "COO")
    a.enable_caching()
    old = a.tocsr().toarray(), a.T.todense()
    aw.sparse.apply(np.negative, a, out=a)
    assert_same((a.tocsr().toarray() + 0, a.T.todense() + 0), (0 - old[0], 0 - old[1]))


@pytest.mark.parametrize("others", [(), (np.ones(15),)], ids=["alone", "dense"])
def test_a_bad_out_is_left_as_it_was(rng, others):
    def first(v, *_):
        return v

    a = random_tensor(rng, "csr_array")
    frozen = a.copy()
    frozen.data.flags.writeable = False
    for out, error, message in [
        (a.T, ValueError, r"`out` has shape \(15, 12\), but the result has shape \(12, 15\)"),
        (
            sp.eye_array(12, 15, format="csr"),
            ValueError,
            f"`out` has 12 stored values, but the result has {a.nnz}",
        ),
        (a[::-1].astype(np.int32), TypeError, "same_kind"),
        (frozen, ValueError, "read-only"),
        (sp.csr_array((a.indices, a.indices, a.indptr), a.shape), ValueError, "overlap its own index arrays"),
    ]:
        before = entries_of(out)
        with pytest.raises(error, match=message):
            aw.sparse.apply(first, a, *others, out=out)
        assert entries_of(out) == before
    with pytest.raises(TypeError, match="`out` must be a sparse tensor"):
        aw.sparse.apply(first, a, *others, out=a.toarray())
    out = a[::-1]
    before = entries_of(out)
    with pytest.raises(aw.UnsupportedError):
        aw.sparse.apply(lambda v, *_: len(str(v)), a, *others, out=out)
    assert entries_of(out) == before


def test_a_fallback_fills_out(rng):
    a = random_tensor(rng, "csr_array", dtype=np.complex128, messy=True)
    with aw.options(strict=False), pytest.warns(aw.FallbackWarning):
        check_out(lambda v: len(str(v)) * 1j, a, out=a, dtype=np.complex128)
