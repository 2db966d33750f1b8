"""Every public call on torch's and JAX's arrays in host memory."""

import pickle

import numpy as np
import pytest
from holder_functions import assert_same, cap, centre, ewma, gap, in_python, spread, weighted

import axiswise as aw
from axiswise.graph import launch
from axiswise.graph.elementwise import constant
from axiswise.graph.nodes import leaf
from axiswise.graph.planning import plan
from axiswise.interop.tensors.jax_arrays import Jax
from axiswise.interop.tensors.torch_tensors import Torch

pytestmark = pytest.mark.usefixtures("strict")

CALLS = {
    "apply_along_axis": lambda a, b: aw.apply_along_axis(ewma, 0, a),
    "whole argument": lambda a, b: aw.apply_along_axis(weighted, 1, a, b[0]),
    "0-d argument": lambda a, b: aw.apply_along_axis(ewma, 0, a, alpha=b[0, 0]),
    "0-d result": lambda a, b: aw.apply_along_axis(spread, 0, a[0]),
    "dim_apply": lambda a, b: aw.dim_apply(weighted, b, a, axis=1),
    "two results": lambda a, b: aw.dim_apply(cap, a, axis=0, limit=0.5)[1],
    "vectorize": lambda a, b: aw.vectorize(gap)(b, a),
    "signature": lambda a, b: aw.vectorize(cap, signature="(n),()->(n),()")(a, b[0], axis=0)[0],
    "lazy": lambda a, b: (aw.lazy(a) * b + 1).max(axis=0).eval(),
    "lazy from the right": lambda a, b: (b - aw.lazy(a)).eval(),
    "fuse": lambda a, b: aw.fuse(lambda u, v: np.where(u > v, u, v * 2).T)(a, b),
    "fused view": lambda a, b: aw.fuse(lambda u: u[::-1, 1:])(a),
    "flip": lambda a, b: aw.flip(a, 0).eval(),
    "cross": lambda a, b: aw.cross(b, a),
    "less": lambda a, b: aw.less(b, a),
    "flat": lambda a, b: aw.equal(a, b.T, flat=True, dtype=np.float32),
    "empty": lambda a, b: aw.apply_along_axis(ewma, 1, a[:0]),
}


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def jax():
    return pytest.importorskip("jax")


@pytest.fixture(params=["torch", "jax"])
def wrap(request):
    library = pytest.importorskip(request.param)
    return library.tensor if request.param == "torch" else library.numpy.array


@pytest.fixture
def x(rng):
    return rng.random((5, 3), np.float32)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_the_same_kind_comes_back_also_beside_an_ndarray(call, wrap, x):
    y = x[::-1].copy()
    for other in (wrap(y), y):
        found = call(wrap(x), other)
        assert type(found) is type(wrap(x))
        assert_same(found, np.asarray(call(x, y)))


def test_the_fallback_sees_ndarrays_and_gives_the_same_kind(wrap, x):
    def typed(v):
        return in_python(v) * (type(v) is np.ndarray)

    calls = [
        lambda a: aw.apply_along_axis(typed, 0, a),
        lambda a: aw.dim_apply(typed, a, axis=0),
        lambda a: aw.vectorize(typed, signature="(n)->()")(a, axis=0),
        lambda a: aw.fuse(lambda u: np.take(u, [0, -1], axis=0).sum(axis=0))(a),
    ]
    for call in calls:
        with aw.options(strict=False), pytest.warns(aw.FallbackWarning):
            found = call(wrap(x))
        assert type(found) is type(wrap(x))
        assert_same(found, x[0] + x[-1])


def test_beside_labels_and_dask(wrap, x):
    xr, da = pytest.importorskip("xarray"), pytest.importorskip("dask.array")
    frame = pytest.importorskip("pandas").DataFrame(x, columns=list("abc"))
    for holder in (xr.DataArray(x), frame, da.from_array(x, 2)):
        for call in (aw.less, aw.vectorize(gap), lambda a, b: aw.dim_apply(np.add, a, b, axis=0)):
            found = call(holder, wrap(x * 2))
            assert type(found) is type(holder)
            assert not isinstance(holder, xr.DataArray) or type(found.data) is np.ndarray
            assert_same(found, call(x, x * 2))


def test_strided_and_lazily_negated_tensors(torch, x):
    t = torch.tensor(x)
    negated = torch.complex(t, t).conj().imag
    assert negated.is_neg()
    for view, array in ((t.T, x.T), (t[::2, 1:], x[::2, 1:]), (t[0].expand(4, 3), x[[0] * 4]), (negated, -x)):
        assert_same(aw.apply_along_axis(ewma, 0, view), np.apply_along_axis(ewma, 0, array))
        assert_same(aw.less(view, 0), array < 0)


def test_bfloat16(wrap, x, request):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    t = wrap(x)
    t = t.bfloat16() if hasattr(t, "bfloat16") else t.astype(bfloat16)
    small = x.astype(bfloat16)
    for found, expected in (
        (aw.dim_apply(np.cumsum, t, axis=0), small.cumsum(0)),
        (aw.fuse(np.add)(t, t), small + small),
    ):
        assert found.dtype == t.dtype
        assert found.tolist() == expected.astype(float).tolist()


WRITES = {
    "fiber": lambda t, x: aw.dim_apply(centre, t, axis=0),
    "dim_apply": lambda t, x: aw.dim_apply(ewma, x, axis=0, out=t),
    "vectorize": lambda t, x: aw.vectorize(gap)(x, 1, out=t),
    "less": lambda t, x: aw.less(t, 0.5, out=t),
    "cross": lambda t, x: aw.cross(t, x[::-1], out=t),
    "eval": lambda t, x: (aw.lazy(x) * 2).eval(out=t),
    "flip": lambda t, x: aw.flip(t, 0).__setitem__(..., t),
    "fuse": lambda t, x: aw.fuse(lambda u: u.__iadd__(1))(t),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_write_reaches_the_tensor_and_bumps_its_version(torch, x, write):
    expected, t = x.copy(), torch.tensor(x)
    for _ in range(3):  # A repeated call takes a shorter way.
        before = t._version
        write(expected, x)
        write(t, x)
        assert t._version > before
        assert_same(t, expected)


def test_a_write_in_the_fallback_bumps_the_version(torch, x):
    def blank(v):
        v[0] = len(pickle.dumps(0)) > 0
        return 0

    calls = [
        lambda t: aw.dim_apply(blank, t, axis=0),
        lambda t: aw.apply_along_axis(blank, 0, t),
        lambda t: aw.fuse(lambda u: np.put(u, range(3), 1))(t),
    ]
    for call in calls:
        t = torch.tensor(x)
        with aw.options(strict=False), pytest.warns(aw.FallbackWarning):
            call(t)
        assert t._version > 0 and t[0].tolist() == [1, 1, 1]


def test_a_read_leaves_the_version_alone(torch, x):
    t = torch.tensor(x)
    for call in CALLS.values():
        call(t, t)
    with aw.options(strict=False), pytest.warns(aw.FallbackWarning):
        aw.dim_apply(in_python, t[::2], axis=0)
    assert t._version == 0


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_tensor_that_requires_grad_is_refused_while_grad_mode_is_on(torch, x, call):
    t = torch.nn.Parameter(torch.tensor(x))
    with pytest.raises(RuntimeError, match=r"\.detach\(\)` would stop training"):
        call(t, t)
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            assert_same(call(t, t), np.asarray(call(x, x)))


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_call_is_not_frozen_into_a_trace(torch, x, call):
    with pytest.raises(RuntimeError, match=r"torch\.jit\.trace"):
        torch.jit.trace(lambda t: call(t, t) + t.sum(), torch.tensor(x))


def test_only_an_empty_out_is_resized(torch, x):
    t = torch.tensor(x)
    for name in ("dim_apply", "vectorize", "eval"):
        out, expected = torch.empty(0), np.empty_like(x)
        assert WRITES[name](out, t) is out
        assert_same(out, WRITES[name](expected, x))
        with pytest.raises(ValueError, match="`out` has shape"):
            WRITES[name](torch.empty(1), t)
    assert_same(aw.less(t, 0.5, out=torch.empty(0, dtype=torch.bool)), x < 0.5)


def test_an_unsigned_sum_comes_back_as_int64(torch):
    t = torch.full((300, 2), 255, dtype=torch.uint8)
    for found in (
        aw.apply_along_axis(np.sum, 0, t),
        aw.lazy(t).sum(axis=0).eval(),
        aw.fuse(lambda u: u.sum(0))(t),
    ):
        assert found.dtype == torch.int64 and found.tolist() == [76500] * 2


def test_a_function_gives_uint64_only_if_otypes_says_so(torch):
    t = torch.tensor([[1, 2], [3, 4]])
    found = aw.apply_along_axis(lambda x: (x > 1).astype(np.uint8).sum(), 0, t)
    assert found.dtype == torch.int64 and found.tolist() == [1, 2]
    for source in (t, t.to(torch.uint8)):
        found = aw.vectorize(lambda v: v + 1, otypes=[np.uint64])(source)
        assert found.dtype == torch.uint64 and found.tolist() == [[2, 3], [4, 5]]


def test_uint64_stays_where_it_was_asked_for(torch):
    t = torch.tensor([[1, 2]], dtype=torch.uint8)
    for _ in range(3):  # A repeated call takes a shorter way.
        for found, expected in (
            (aw.less(t, 2, dtype=np.uint64), [[1, 0]]),
            (aw.lazy(t).astype(np.uint64).eval(), [[1, 2]]),
            (np.add(aw.lazy(t), 1, dtype=np.uint64).eval(), [[2, 3]]),
            (aw.lazy(t).sum(axis=1, dtype=np.uint64).eval(), [3]),
            (aw.vectorize(lambda v: v + 1, otypes=[np.uint64])(aw.lazy(t)).eval(), [[2, 3]]),
        ):
            assert found.dtype == torch.uint64 and found.tolist() == expected
        assert (aw.lazy(t.float()) > 1).astype(np.uint8).sum().eval().dtype == torch.int64


def test_jax_cannot_trace_a_call(jax, x):
    with pytest.raises(TypeError, match="`arr` is being traced"):
        jax.jit(lambda a: aw.apply_along_axis(spread, 0, a))(x)


@pytest.mark.filterwarnings("ignore::axiswise.FallbackWarning")
def test_a_jax_array_is_never_written(jax, x):
    array = jax.numpy.array(x)
    for name in WRITES.keys() - {"fuse"}:  # There `+=` makes a new array, as JAX's own does.
        with aw.options(strict=False), pytest.raises(ValueError, match="read-only"):
            WRITES[name](array, x)
    assert_same(array, x)


def test_jax_gets_64_bit_results_whole_and_large_ones_with_no_copy(jax, monkeypatch):
    assert aw.apply_along_axis(np.sum, 0, jax.numpy.full((4, 2), 2**30)).tolist() == [2**32] * 2
    given, wrap = [], Jax.wrap
    monkeypatch.setattr(Jax, "wrap", lambda self, array: given.append(array) or wrap(self, array))
    for _ in range(3):
        found = aw.apply_along_axis(ewma, 0, jax.numpy.ones((50, 1000)))
        assert found.unsafe_buffer_pointer() == given[-1].ctypes.data


def test_a_jax_result_does_not_share_the_memory_of_an_ndarray(jax):
    block = np.zeros(1024, np.float32)
    aligned = block[-block.ctypes.data % 64 // 4 :][:512]

    found = aw.fuse(lambda a, b: a * 0 + b)(jax.numpy.ones(512), aligned)
    aligned += 1
    assert not found.any()


def test_a_repeated_call_gives_its_own_operands_kind_and_values(wrap, x):
    found = [
        aw.dim_apply(cap, hold(x * k), axis=0, limit=0.5) for k in (1, 2, 3) for hold in (wrap, np.array)
    ]
    for k, held, bare in zip((1, 2, 3), found[::2], found[1::2]):
        assert [type(it) for it in (*held, *bare)] == [type(wrap(x))] * 2 + [np.ndarray] * 2
        for got in (held, bare):
            assert_same(got[0], np.minimum(x * k, 0.5))
            assert_same(got[1], np.sum(x * k > 0.5, axis=0))


@pytest.mark.parametrize("name", CALLS)
def test_each_call_repeats_on_new_values(wrap, x, name):
    for scale in (1, 2, 3):
        a, b = x * scale, (x[::-1] + scale).copy()
        expected = np.asarray(CALLS[name](a, b))
        found = CALLS[name](wrap(a), wrap(b))
        assert_same(found, expected)
        assert type(found) is type(wrap(a))


def test_a_repeated_call_still_refuses_grad_and_notes_writes(torch, x):
    tensor = torch.tensor(x)
    for _ in range(3):
        aw.apply_along_axis(spread, 0, tensor)
        version = tensor._version
        aw.apply_along_axis(centre, 0, tensor)
        assert tensor._version > version
    with pytest.raises(RuntimeError, match="`arr` requires grad"):
        aw.apply_along_axis(spread, 0, tensor.requires_grad_())


def test_a_kernel_on_constants_takes_no_shortcut_of_another_device(monkeypatch):
    """Its operands are on the host, wherever its result belongs."""
    keys = set()
    monkeypatch.setattr(launch, "shortcuts_for", lambda values, *_: keys.add(values) or 1 / 0)
    for gpu in (None, 0, 1):
        model = leaf(np.zeros(3))
        model.library = Torch(gpu)
        node = constant(0.0, model.shape, model)
        (stage,), _, _ = plan([node])
        with pytest.raises(ZeroDivisionError):
            launch.launch(stage.kernel, [np.zeros(1)], [node], [None])
    assert len(keys) == 3
