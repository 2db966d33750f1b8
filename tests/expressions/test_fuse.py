"""`fuse`: the function sees what eager NumPy would show it."""

import json
import pickle

import numpy as np
import pytest
from expressions.expression_checks import check_fused, floats, kernels_of
from oracle import assert_same, define, sample
from targets import on_target

import axiswise as aw

pytestmark = pytest.mark.usefixtures("strict")


@aw.fuse
def blend(a, b, weight=0.5):
    """Mix two arrays."""
    return weight * a + (1 - weight) * b


def test_arrays_in_and_arrays_out():
    a, b = floats(2, (5, 21))
    assert type(blend(a, b)) is np.ndarray
    assert_same(blend(a, b=b, weight=0.25), 0.25 * a + 0.75 * b)
    assert (blend.__name__, blend.__doc__) == ("blend", "Mix two arrays.")


def test_results_keep_their_containers():
    a = sample(21)
    result = aw.fuse(lambda a: {"pair": (a + 1, [a.max()]), "length": len(a), "nothing": None})(a)
    assert_same(result["pair"][0], a + 1)
    assert_same(result["pair"][1][0], a.max())
    assert (result["length"], result["nothing"]) == (21, None)


def test_it_pickles():
    a, b = floats(2, (5, 21))
    assert_same(pickle.loads(pickle.dumps(blend))(a, b), blend(a, b))
    assert_same(pickle.loads(pickle.dumps(aw.fuse(np.square)))(a), a * a)


def test_a_fused_function_fuses_into_its_caller():
    a, b = floats(2, (5, 21))
    outer = aw.fuse(lambda a, b: blend(a, b) * 3)
    assert len(kernels_of(lambda: outer(a, b))) == 1
    assert_same(outer(a, b), blend(a, b) * 3)


def test_new_scalars_and_lengths_do_not_recompile():
    blend(*floats(2, (50, 210)), 0.3)
    a, b = floats(2, (61, 333))
    assert [kernel.cache for kernel in kernels_of(lambda: blend(a, b, 0.6))] == ["memory"]
    assert_same(blend(a, b, 0.6), 0.6 * a + (1 - 0.6) * b)


def test_nothing_goes_stale():
    func = define("def f(a): return step(a, offset)", step=np.add, offset=0.0)
    fused, a = aw.fuse(func), np.array([-0.0, 1.0, 2.0], np.float32)
    changes = [{"offset": offset} for offset in (0.0, -0.0, 1, np.float64(1), np.ones(3, np.float32))]
    for change in [*changes, {"step": np.subtract}, {"step": lambda a, b: b - a}]:
        func.__globals__.update(change)
        assert_same(fused(a), func(a))


def test_one_array_twice_and_then_two():
    a, b = floats(2, (21, 21))
    fused = aw.fuse(lambda a, b: a * 2 - b)
    for left, right in [(a, a), (a, b), (a, a.T), (a, a[0]), (a, a[:, :1]), (b, b)]:
        assert_same(fused(left, right), left * 2 - right)


BODIES = {
    "read before a write": "t = a * 2; a += 1; return t + a",
    "view sees a write": "v = a[::-1]; a *= 2; return v + b",
    "write through a view": "t = a + b; a.T[0] = 5; return t, a + 1",
    "no result": "a[1:] = a[:-1] + b[1:]",
    "swap": "t = a.copy(); a[...] = b; b[...] = t",
    "astype copies": "t = a.astype(a.dtype); a += 1; t += 2; return t",
    "flatten copies": "t = a.flatten(); a += 1; return t",
    "reshape is a view": "t = a.reshape(-1); t[::2] = 0; return a + 1",
    "reshape of a transpose copies": "t = a.T.reshape(-1); a += 1; t[0] = 9; return t",
    "an element is a copy": "first = a[0, 0]; a += 1; return a - first",
    "a scalar is not updated in place": "s = a.max(); t = s; s += 1; return s, t",
    "reduction before a write": "m = a.max(0); a[...] = 0; return m + a",
    "alias of a temporary": "t = a + b; u = t; t += 1; return u",
    "view of a temporary": "t = a + b; v = t[1:]; t *= 2; v -= 1; return t, v",
    "use of a temporary": "t = a + b; u = t * 2; t[0] = 0; return u + t",
    "equal temporaries are distinct": "t = a + b; u = a + b; t += 1; return t, u",
    "update keeps the dtype": "t = a + b; t += b.astype(float) / 3; return t",
    "ufunc out": "t = a - b; np.multiply(a, b, out=a); np.add(t, a, out=t); return t",
    "masked write": "t = a * 1; a[a < 0] = 0; t[b > 0] = 1; return t",
    "new array": "t = np.zeros_like(a); t[1:] = a[:-1]; t[0] += b[0]; return t",
    "plain array written later": "t = np.ones(a.shape, a.dtype); u = a + t; t[0] = 5; return u + t",
    "plain array updated": "t = np.zeros(a.shape, a.dtype); u = a + t; t += b; t += a; return u + t",
    "branch on a value": "return a + 1 if (a > b).any() and float(a.max()) > 0 else b",
    "copy is in C order": "t = a.T.copy(); v = t.ravel(); t.reshape(-1)[::2] = 0; return t, v",
    "cross is in C order": "t = np.cross(a[:3].T, b[:3].T); t.reshape(-1)[0] = 9; return t",
    "zeros_like keeps the order": "t = np.zeros_like(a.T); t.T.reshape(-1)[0] = 4; return t",
    "ravel of a column copies": "t = a[:, 0].ravel(); a += 1; t *= 2; return t",
    "write into a reshape that copied": "v = a.T.reshape(-1); v[1:] = 0; return v",
    "view of a reshape that copied": "v = a.T.reshape(-1); w = v[:3]; a += 1; v += 1; return v, w",
    "a computed scalar is still a scalar": "s = a.max(); t = s; a += 1; s += 1; return s, t",
    "a computed scalar changes dtype": "s = (a > 0).sum(); a += 1; s /= 2; return s",
    "a view of a scalar is a copy": "s = a.max(); t = s[None]; t += 1; return t, s",
    "a computed index gives a view": "row = a[a[:, 0].argmax()]; row += 1",
    "copy.copy copies": "import copy; t = copy.copy(a); t += 1; return t",
    "source of a write into a plain array": (
        "p = np.asarray(b); t = a * 2; b[...] = t; p[...] = 0; return t"
    ),
    "astype takes an order": "return a.T.astype(float, order='C')",
    "str shows the value": "return np.array(len(str(a.max())))",
    "loop": "for row in range(1, len(a)): a[row] += a[row - 1]",
}


@pytest.mark.parametrize("name", BODIES)
def test_values_are_eager_numpys(name):
    place = (
        np.asarray if name in ("plain array updated", "source of a write into a plain array") else on_target
    )
    check_fused(define(f"def f(a, b):\n    {BODIES[name]}"), *floats(2, (5, 21)), place=place)


def test_a_scalar_comes_back_as_a_scalar_after_a_write():
    def func(a):
        top = a.max()
        a += 1
        return top

    assert type(aw.fuse(func)(np.arange(5.0))) is np.float64


def test_a_broadcast_is_read_only():
    def func(a):
        np.broadcast_to(a, (1, 5))[...] = 0

    with pytest.raises(ValueError, match="read-only"):
        aw.fuse(func)(np.arange(5.0))


def test_arguments_that_overlap():
    def func(a, b):
        before = b * 2
        a += 1
        return before + b

    ours, theirs = np.arange(50.0), np.arange(50.0)
    assert_same(aw.fuse(func)(ours[1:], ours[:-1]), func(theirs[1:], theirs[:-1]))
    assert_same(ours, theirs)


def test_an_argument_that_is_also_written_under_another_name():
    state = np.zeros(4)

    def through_a_closure(a):
        before = a + 1
        state[...] = 7
        return before

    def through_a_list(a, others):
        before = a + 1
        others[0] += 1
        return before

    assert_same(aw.fuse(through_a_closure)(state), np.full(4, 1.0))
    assert_same(aw.fuse(through_a_list)(state, [state]), np.full(4, 8.0))


def test_a_generator_runs_after_the_call_so_it_falls_back():
    def func(a):
        before = a + 1
        a += 1
        yield before

    with aw.options(strict=False), pytest.warns(aw.FallbackWarning):
        assert_same(next(aw.fuse(func)(np.zeros(4))), np.ones(4))


def test_results_do_not_share_memory_unless_numpys_do():
    a = sample(21)
    first, second, copy = aw.fuse(lambda a: (a + 1, a + 1, a.copy()))(a)
    assert not np.shares_memory(first, second)
    assert not np.shares_memory(copy, a)


def test_writes_before_an_exception_have_happened():
    def func(a):
        a += 1
        raise KeyError

    a = np.zeros(5)
    with pytest.raises(KeyError):
        aw.fuse(func)(a)
    assert_same(a, np.ones(5))


def test_what_does_not_compile_falls_back():
    fused, a = aw.fuse(lambda a: np.fft.fft(a * 2).real + a), sample(16)
    with pytest.raises(aw.UnsupportedError):
        fused(a)
    with aw.options(strict=False), pytest.warns(aw.FallbackWarning) as caught:
        assert_same(fused(a), np.fft.fft(a * 2).real + a)
    assert len(caught) == 1


def test_other_dtypes_fall_back():
    a = sample(16).astype(object)
    with aw.options(strict=False), pytest.warns(aw.FallbackWarning):
        assert blend(a, a[::-1]).tolist() == (0.5 * a + 0.5 * a[::-1]).tolist()


def test_code_that_refuses_a_stand_in_gets_a_way_round():
    with pytest.raises(TypeError, match=r"pass `float\(a\)`"):
        aw.fuse(lambda a: json.dumps(a.mean()))(np.arange(4.0))
    assert aw.fuse(lambda a: json.dumps(float(a.mean())))(np.arange(4.0)) == "1.5"


@pytest.mark.parametrize(
    "made",
    [
        *("np.zeros_like({})", "np.full_like({}, 3)", "np.copy({})", "{}.copy()", "{}.astype(np.float32)"),
        *("np.where({} > 0, 1.0, 2.0)", "np.select([{} > 0], [1.0])", "{} + 1", "np.clip({}, 0, 1)"),
    ],
)
@pytest.mark.parametrize("source", ["a", "a.sum()"])
def test_a_result_with_no_axes_is_an_array_where_numpys_is(made, source):
    f = define(
        f"def f(a):\n    first = second = {made.format(source)}\n    first += a\n    return first, second"
    )
    for value in (2.0, 3.0, 4.0):
        with aw.options(strict=True):
            got = aw.fuse(f)(np.array(value))
        assert repr(got) == repr(f(np.array(value)))
