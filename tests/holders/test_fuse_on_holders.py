"""`fuse(f)(x)` is `f(x)` on each library's arrays, and what is common stays fused."""

import dataclasses
import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from oracle import assert_same, define
from test_random_methods import assert_alike, in_dask, in_jax, in_torch, in_xarray, in_xarray_on_dask, values

import axiswise as aw

pytestmark = pytest.mark.usefixtures("strict")


def in_frames(rng):
    pd = pytest.importorskip("pandas")
    a, b = (pd.DataFrame(values(rng, 5, 5), list("edcba"), list("abcde")) for _ in range(2))
    return a, b, {"captured": pd.Series(values(rng, 5), list("abcde"))}


def in_ndarrays(rng):
    return values(rng, 5, 5), values(rng, 5, 5), {"captured": values(rng, 5)}


def with_dataset(rng):
    a, b, names = aligned_xarray(rng)
    return a.to_dataset(name="u").assign(v=b), b, names


def aligned_xarray(rng):
    a, b, names = in_xarray(rng)
    return a, b.sortby("x"), names


def check(text, make, most_kernels=None):
    found = []
    for decorate in (aw.fuse, lambda func: func):
        a, b, names = make(np.random.default_rng(1))
        func = decorate(define(f"def f(a, b):\n    {text}", aw=aw, **names))
        with aw.explain() as kernels:
            found.append((func(a, b), a, b))
        assert not most_kernels or decorate is not aw.fuse or 1 <= len(kernels) <= most_kernels
    for got, expected in zip(*found):
        assert_alike(got, expected)


FUSED = [
    (aligned_xarray, "a * b + 2 * a", 1),
    (aligned_xarray, "(a - a.mean('x')) / a.std('x')", 1),
    (aligned_xarray, "a.where(b > 0).fillna(1) * captured * np.cos(a.y)", 1),
    (aligned_xarray, "xr.where(a > 0, a, b).clip(0, 2).sum('y')", 1),
    (aligned_xarray, "(a.isel(x=slice(1, 3)).astype('f4') * 2).max('x')", 1),
    (aligned_xarray, "a.cumsum('x')", 1),
    (aligned_xarray, "a.median('x')", 1),
    (aligned_xarray, "aw.apply_along_axis(np.max, 'x', a * b)", 1),
    (aligned_xarray, "aw.flip(a * 2, 'x').eval()", 1),
    (with_dataset, "(a - a.mean('x')) * b", 2),
    (in_frames, "(a - a.mean()) / a.std()", 1),
    (in_frames, "np.exp(a * captured).where(b > 0).fillna(0).clip(0, 9).sum(axis=1)", 1),
    (in_frames, "a['a'] * b['b'] / a['c'].std()", 2),
    (in_frames, "a.sub(a.mean(axis=1), axis=0).abs()", 1),
    (in_frames, "aw.less(a, b)", 1),
    (in_torch, "(a - a.mean(1, keepdim=True)) / a.std(dim=1, keepdim=True)", 1),
    (in_torch, "torch.where(a > 0, torch.sigmoid(a), b.transpose(0, 1)).clamp(max=1) * captured", 1),
    (in_torch, "(captured - a).softmax(-1) * a.size(0)", 1),
    (in_torch, "aw.apply_along_axis(np.cumsum, 0, a * b).std(0)", 2),
    (in_jax, "(a - a.mean(0)) * b + captured", 1),
]


@pytest.mark.parametrize(("make", "text", "kernels"), FUSED, ids=[it[1] for it in FUSED])
def test_common_code_stays_fused(make, text, kernels):
    check(f"return {text}", make, kernels)


LEFT_TO_THE_LIBRARY = [
    (in_frames, "k = 1; return (a * 2).query('a > @k')"),
    (in_frames, "g = a.groupby(a.b > 0).sum(); g -= a.c.mean(); return g"),
    (in_frames, "return divmod(a, 2)[0].assign(z=a.a * b.b)"),
    (in_torch, "return torch.nn.functional.softplus(a * 2) @ torch.as_tensor(b + 1)"),
    (in_torch, "return (a * torch.nn.Parameter(captured)).requires_grad"),
    (in_torch, "return a == None"),
    (in_torch, "z = torch.complex(a, a * 2); return z.sum(0) + z.mean() + z.std()"),
    (in_ndarrays, "return np.round(a, (b > 9).sum()) + b.std(ddof=(b > 9).sum())"),
    (in_torch, "s = a.untyped_storage(); before = a * 2; s.fill_(0); return before"),
    (in_torch, "z = torch.view_as_complex(a.view(-1)[:24].view(12, 2)); t = a * 2; z.zero_(); return t"),
    (aligned_xarray, "import pickle; return pickle.loads(pickle.dumps(a * 2))"),
    (in_xarray_on_dask, "return (a * 2).compute().data"),
    (in_dask, "return (a * 2).map_blocks(abs).compute()"),
]


@pytest.mark.parametrize(("make", "text"), LEFT_TO_THE_LIBRARY, ids=[it[1] for it in LEFT_TO_THE_LIBRARY])
@pytest.mark.filterwarnings("ignore::axiswise.FallbackWarning")
def test_the_rest_is_left_to_the_library(make, text):
    with aw.options(strict=False):
        check(text, make)


EVERY = [in_ndarrays, aligned_xarray, in_frames, in_torch, in_jax, in_dask]


@pytest.mark.parametrize("make", EVERY)
def test_updates_reach_the_caller_where_they_would(make):
    check("before = a * 2; a -= a.max(); c = b + 1; d = c; c *= 2; return before + d", make)


@pytest.mark.parametrize("make", EVERY)
@pytest.mark.filterwarnings("ignore::axiswise.FallbackWarning")
def test_type_tests_give_their_usual_answers(make):
    a, b, _ = make(np.random.default_rng(0))
    kind = pytest.importorskip("jax").Array if make is in_jax else type(a)

    def ask(x, y):
        total = (x * y).sum()
        return [
            (isinstance(it, kind), isinstance(it, (np.ndarray, float)), np.isscalar(it))
            for it in (x, x + 1, total)
        ]

    with aw.options(strict=False):
        assert aw.fuse(ask)(a, b) == ask(a, b)


def test_type_tests_leave_an_ndarray_fused():
    @functools.singledispatch
    def double(x):
        return x

    double.register(np.ndarray, lambda x: x * 2)

    def matched(x):
        match x:
            case np.ndarray():
                return x * 2
        return x

    for func in (double, matched, lambda x: x * 2 if isinstance(x, np.ndarray) else x):
        with aw.explain() as kernels:
            assert_same(aw.fuse(func)(np.ones(2)), np.full(2, 2.0))
        assert len(kernels) == 1


@dataclasses.dataclass(frozen=True, slots=True)
class Slotted:
    value: object


@pytest.mark.parametrize("make", EVERY)
def test_what_leaves_in_any_object_is_the_librarys_own(make):
    class Model:
        @aw.fuse
        def step(self, x):
            nonlocal last
            self.u, last = x + 1, x + 2
            log.append((x + 3,))
            return Slotted(x + 4)

    (a, _, _), model, log, last = make(np.random.default_rng(0)), Model(), [], None
    result = model.step(a)
    for k, found in enumerate((model.u, last, log[0][0], result.value), 1):
        assert_alike(found, a + k)


def test_what_leaves_out_of_sight_is_eager():
    x = np.ones(2)
    hidden = aw.fuse(lambda a: functools.partial(np.add, a * 2))(x)
    x += 1
    assert_same(hidden(x), np.full(2, 4.0))


def test_views_of_one_temporary_stay_views():
    whole, part = aw.fuse(lambda a: ((t := a + 1), t[1:]))(np.zeros(3))
    part += 1
    assert whole.tolist() == [1, 2, 2]


@pytest.mark.parametrize("make", [in_ndarrays, aligned_xarray, in_torch])
def test_a_write_from_another_thread_comes_after_earlier_reads(make):
    def func(x):
        def clear(i):
            x[i] = 0

        doubled = x * 2
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(clear, range(len(x))))
        return doubled

    ours, theirs = (make(np.random.default_rng(0))[0] for _ in range(2))
    assert_alike(aw.fuse(func)(ours), func(theirs))
    assert_alike(ours, theirs)


@pytest.mark.filterwarnings("ignore::axiswise.FallbackWarning")
class TestDuckArrays:
    @pytest.fixture(autouse=True)
    def _falling_back(self, strict):
        with aw.options(strict=False):
            yield

    def test_a_sparse_matrix_multiplies_as_one(self):
        m, x = (
            pytest.importorskip("scipy.sparse").csr_matrix([[0.0, 1], [1, 0]]),
            np.array([[1.0, 2], [3, 4]]),
        )
        assert_same(aw.fuse(lambda x: (x * m, m * x))(x), (x * m, m * x))

    def test_units_are_kept(self):
        units = pytest.importorskip("pint").UnitRegistry()
        total = aw.fuse(lambda k, p, q: k * p + q)(np.ones(2), 2 * units.km, 5 * units.m)
        assert total.to("m").magnitude.tolist() == pytest.approx([2005, 2005])
        far, near = np.array([1.0, 0, 0]) * units.km, np.array([0.0, 5, 0]) * units.m
        assert aw.less(far, near + 2 * units.m).tolist() == [False, True, True]
        assert aw.cross(far, near).to("m**2").magnitude.tolist() == [0, 0, 5000]
        assert aw.flip(far)[2] == 1 * units.km
        with pytest.raises(TypeError, match="Quantity"):
            aw.lazy(far)

    @pytest.mark.parametrize("is_chunked", [False, True])
    def test_masked_in_masked_out(self, is_chunked):
        masked = np.ma.masked_equal([[1.0, 0, 4], [2, 3, -1]], -1)
        x = pytest.importorskip("dask.array").from_array(masked, 2) if is_chunked else masked
        for found, expected in [
            (aw.fuse(lambda a: np.log(a * 2).mean(1))(x), np.log(masked * 2).mean(1)),
            (aw.less(x, 2), masked < 2),
            (aw.flip(x, 1), masked[:, ::-1]),
            (aw.cross(x, [0, 0, 1]), np.ma.masked_equal([[0, -1, 0], [-9, -9, 0]], -9)),
        ]:
            assert (found.compute() if is_chunked else found).tolist() == expected.tolist()

    def test_integers_and_missing_values_are_kept(self):
        pd = pytest.importorskip("pandas")
        frame = pd.DataFrame({"id": [2**53 + 1, 2**53], "n": pd.array([1, None]), "v": [1.5, 2]})
        assert_alike(aw.fuse(lambda d: d + 0)(frame), frame)
        assert_alike(aw.greater(frame, 2**53), frame > 2**53)
        assert_alike(aw.greater(frame[["id", "v"]], 2**53), frame[["id", "v"]] > 2**53)
        assert aw.flip(frame[["id", "v"]], 0).eval()["id"].tolist() == [2**53, 2**53 + 1]
        with pytest.raises(TypeError, match="missing values"):
            aw.lazy(frame)


def test_a_change_through_another_name_is_kept(rng):
    dataset = with_dataset(rng)[0]

    @aw.fuse
    def extend(x):
        x["w"], x.attrs["own"] = x.u * 2, 1
        dataset["z"], dataset.attrs["other"] = dataset.u + 1, 2

    extend(dataset)
    assert (sorted(dataset), dataset.attrs) == (list("uvwz"), {"own": 1, "other": 2})


def test_an_anomaly_computes_its_mean_once():
    cube = pytest.importorskip("xarray").DataArray(
        np.random.default_rng(0).random((365, 9000)), dims=("t", "x")
    )

    def anomaly(x):
        return (x - x.mean("t")) / x.std("t")

    with aw.explain() as kernels:
        assert_alike(aw.fuse(anomaly)(cube), anomaly(cube))
    assert len(kernels) <= 8


def test_pandas_does_not_take_an_expression_by_position():
    pd = pytest.importorskip("pandas")
    frame, s = pd.DataFrame(index=list("xyz")), pd.Series([30.0, 20, 10], list("zyx"))
    with pytest.raises(TypeError, match=r"\.eval\(\)"):
        frame["b"] = aw.lazy(s) * 2


def test_pandas_objects_can_be_made_inside():
    pd = pytest.importorskip("pandas")
    x = np.arange(4.0)
    assert_alike(aw.fuse(lambda a: pd.Series(a * 2).rolling(2).sum())(x), pd.Series(x * 2).rolling(2).sum())


def test_a_proxy_hides_no_name_of_its_library():
    from axiswise.expressions.pandas_proxy import FrameProxy
    from axiswise.expressions.torch_proxy import TensorProxy

    pd, torch = pytest.importorskip("pandas"), pytest.importorskip("torch")
    for proxy, real in (
        (FrameProxy, pd.Series([1])),
        (FrameProxy, pd.DataFrame()),
        (TensorProxy, torch.ones(1)),
    ):
        assert [name for name in dir(proxy) if name[0] == "_" != name[1] and hasattr(real, name)] == []


def test_a_fallback_inside_xarray_names_the_users_line(rng):
    cube = in_xarray(rng)[0]
    with aw.options(strict=False), pytest.warns(aw.FallbackWarning) as caught:
        aw.fuse(lambda x: x.sel(x=[3, 1]))(cube)
    assert [warning.filename for warning in caught] == [__file__]


def beside_pandas(rng):
    frame, _, _ = in_frames(rng)
    return rng.normal(size=5), rng.normal(size=5) > 0, {"pd": pytest.importorskip("pandas"), "frame": frame}


@pytest.mark.parametrize(
    "text",
    [
        "return pd.Series({'mean': a.mean(), 'first': a[0]})",
        "return pd.DataFrame({'twice': a * 2, 'sum': a.sum()})",
        "c = frame.copy(); c['a'] = a.sum(); c.loc[a > 0, 'b'] = 1; return c",
        "return frame[b].a.sum() + frame.a[(a > 0) & ~b] + frame.iloc[a.argmax()]",
        "return frame.a.clip(a.min(), a.max())",
        "m = a > 0; t = np.where(m | b, a, 0); m[:] = b[:] = False; return t, m",
    ],
)
def test_pandas_gets_real_numbers_and_masks(text):
    check(text, beside_pandas)


def test_a_method_that_calls_back_gets_real_numbers(rng):
    frame, a = in_frames(rng)[0], rng.normal(size=5)

    def func(d, a):
        return d.apply(lambda column: a.mean()) + d.pipe(lambda it: it[a > 0]).sum()

    with aw.options(strict=False), pytest.warns(aw.FallbackWarning):
        assert_alike(aw.fuse(func)(frame, a), func(frame, a))


@pytest.mark.parametrize("key", ["a", "a + 1", "b", "a[:2, None]"])
def test_an_array_indexes_a_captured_tensor_as_one_array(key):
    table = pytest.importorskip("torch").rand(3, 3)
    arrays = np.array([0, 1, 1]), np.array([True, False, True])
    with aw.options(strict=False), pytest.warns(aw.FallbackWarning, match="torch"):
        check(f"return table[{key}]", lambda _: (*arrays, {"table": table}))


def test_a_computed_index_selects_from_xarray():
    check("i = b.argmax(); return a.isel(x=i)", lambda rng: (in_xarray(rng)[0], rng.random(3), {}))


def test_what_pandas_refuses_names_the_way_round():
    with pytest.raises(AttributeError, match=r"give it `np\.asarray"):
        check("c = frame.a.copy(); c += a", beside_pandas)
    check("c = frame.a.copy(); c += np.asarray(a); return c", beside_pandas)


@pytest.mark.parametrize(
    ("library", "call"),
    [("torch", "torch.tensor(a * 2)"), ("torch", "torch.from_numpy(a * 2)"), ("jax", "jax.lax.exp(a * 2)")],
)
def test_a_function_that_needs_real_arrays_runs_as_it_is(library, call):
    func = define(f"def f(a):\n    return {call}", **{library: pytest.importorskip(library)})
    with aw.options(strict=False), pytest.warns(aw.FallbackWarning, match=library):
        assert aw.fuse(func)(np.arange(3.0)).tolist() == func(np.arange(3.0)).tolist()


@pytest.mark.parametrize("mask", [np.ma.nomask, False])
def test_an_array_with_nothing_masked_is_an_expression(mask):
    x = np.ma.masked_array([1.0, 2, 4], mask)
    assert_same((aw.lazy(x) * aw.flip(x)).eval(), np.array([4.0, 4, 4]))
    aw.flip(x)[0] = 9
    assert x.tolist() == [1, 2, 9]


def test_a_flip_keeps_units_inside_xarray():
    metres = np.arange(4.0).reshape(2, 2) * pytest.importorskip("pint").UnitRegistry().m
    x = pytest.importorskip("xarray").DataArray(metres, {"t": [5, 6]}, ("t", "y"))
    assert aw.flip(x, "t").identical(x[::-1])
    assert aw.flip(x, -1).identical(x[:, ::-1])


def test_a_tuple_takes_no_labels_in_a_dataset():
    dataset = pytest.importorskip("xarray").Dataset(
        {"u": ("t", [1.0, 3]), "n": ("t", ["a", "b"])}, {"t": [5, 6]}
    )
    assert list(aw.apply_along_axis(lambda v: (v.min(), v.max()), "t", dataset).variables) == ["u"]
    assert aw.apply_along_axis(lambda v: v * 1, "t", dataset).identical(dataset)


@pytest.mark.parametrize("items", [[2**60 + 1, None, 3], [None, -(2**60) - 1, 3]])
def test_large_integers_beside_missing_values_stay_exact(items):
    column = pytest.importorskip("pandas").Series(items, dtype="Int64")
    with aw.options(strict=False), pytest.warns(aw.FallbackWarning):
        found = (
            aw.vectorize(lambda v: v + 2)(column),
            aw.apply_along_axis(lambda v: v[0] + 2, 1, column.to_frame()),
        )
    assert all(it.equals(column + 2) for it in found)


@pytest.mark.filterwarnings("ignore")
def test_pandas_floor_division_by_zero_widens_float32():
    pd = pytest.importorskip("pandas")
    values, f = pd.Series(np.float32([1, 0, 3])), lambda x: 5 // x
    with aw.options(strict=False):
        pd.testing.assert_series_equal(aw.fuse(f)(values), f(values))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("source", ["x.cummax() - x.cummin()", "x.pct_change(-2)", "x[0].pct_change()"])
def test_running_extremes_and_changes_of_a_frame(source, dtype):
    pd = pytest.importorskip("pandas", "3" if "pct" in source else None)
    frame = pd.DataFrame([[np.nan, 1], [2, np.nan], [0, -np.inf], [np.nan, 0], [5, 3], [1, 4]], dtype=dtype)
    f = define(f"def f(x): return pd.DataFrame({source})", pd=pd)
    with aw.options(strict=True):
        got = aw.fuse(define(f"def f(x): return {source}"))(frame)
    pd.testing.assert_frame_equal(pd.DataFrame(got), f(frame), check_exact=True)


@pytest.mark.parametrize(
    "source",
    ["x.squeeze()", "x.squeeze(1)", "x.squeeze(-1).mul_(2)", "(x * 3).long()", "x.bool()", "(x > 0).long()"],
)
def test_a_tensor_is_squeezed_and_converted(source):
    torch, f = pytest.importorskip("torch"), define(f"def f(x): return {source}")
    ours, theirs = (torch.tensor([[[0.5, -1.9]], [[0.0, 2.0]]]) for _ in range(2))
    with aw.options(strict=True):
        torch.testing.assert_close((aw.fuse(f)(ours), ours), (f(theirs), theirs), rtol=0, atol=0)
