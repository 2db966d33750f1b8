"""A call that is like an earlier one skips nearly all checks. Whatever differs must still take effect."""

import gc
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import axiswise as aw
from axiswise.expressions.fused import FusedCall
from axiswise.runtime import engine

pytestmark = pytest.mark.usefixtures("strict")

SCALE = 2.0
WEIGHTS = np.arange(6.0)


def scaled(x, shift=0.0):
    return x * SCALE + shift


def weighted(x):
    return x[0] * WEIGHTS[-1] + len(WEIGHTS)


def head(x, n):
    return x[:n]


def pair(x, y):
    return x[0] - y[-1], y + 1


def larger(a, b):
    return a if a > b else 2 * b


def along(*args, **kwargs):
    got, wanted = aw.apply_along_axis(*args, **kwargs), np.apply_along_axis(*args, **kwargs)
    assert_array_equal(got, wanted, strict=True)


blend = aw.fuse(lambda a, b: 0.25 * np.flip(a, 0) + b)
CALLS = {
    "apply_along_axis": (
        lambda a, b: aw.apply_along_axis(scaled, 0, a, b[0, 0]),
        lambda a, b: a * SCALE + b[0, 0],
    ),
    "whole array": (
        lambda a, b: aw.apply_along_axis(scaled, 1, a, shift=b[1]),
        lambda a, b: a * SCALE + b[1],
    ),
    "dim_apply": (lambda a, b: aw.dim_apply(pair, a, b, axis=0)[0], lambda a, b: a[0] - b[-1]),
    "out": (lambda a, b: aw.dim_apply(scaled, a, axis=1, out=np.empty_like(a)), lambda a, b: a * SCALE),
    "vectorize": (aw.vectorize(larger), np.vectorize(larger)),
    "vectorize, a number": (
        lambda a, b: aw.vectorize(larger)(a, b[0, 0]),
        lambda a, b: np.vectorize(larger)(a, b[0, 0]),
    ),
    "cross": (aw.cross, np.cross),
    "less": (aw.less, np.less),
    "greater, a number": (lambda a, b: aw.greater(b[0, 0], a), lambda a, b: b[0, 0] > a),
    "flat": (lambda a, b: aw.less(a, b.T, flat=True), lambda a, b: a < b.T.reshape(a.shape)),
    "fuse": (blend, blend.func),
}
LAYOUTS = {
    "C": lambda x: x[:5, :3].copy(),
    "Fortran": lambda x: np.asfortranarray(x[:5, :3]),
    "backward": lambda x: x[::-2, ::-2],
}


@pytest.mark.parametrize("name", CALLS)
def test_later_calls_are_not_planned_and_get_their_own_answers(name, rng, monkeypatch):
    ours, theirs = CALLS[name]
    arguments = [[layout(rng.random((10, 6))) for _ in "ab"] for layout in [*LAYOUTS.values()] * 3]
    results = [ours(*these) for these in arguments[:3]]
    monkeypatch.delattr(engine, "Binding")
    if name not in (
        "fuse",
        "flat",
        "vectorize, a number",
        "greater, a number",
    ):  # These have work of their own at each call.
        monkeypatch.delattr(engine, "run_once")
    results += [ours(*these) for these in arguments[3:]]
    for these, result, first in zip(arguments, results, results[:3] * 3):
        assert_array_equal(result, theirs(*these), strict=True)
        assert result.strides == first.strides and result.flags.writeable


@pytest.mark.parametrize("name", CALLS)
def test_one_array_twice_and_then_two(name, rng):
    ours, theirs = CALLS[name]
    a, b = rng.random((2, 7, 3))
    for these in ((a, a), (a, a), (a, b), (b, a), (b, b)):
        assert_array_equal(ours(*these), theirs(*these))


def test_captured_values_take_effect(rng, monkeypatch):
    x = rng.random((4, 6))
    for scale in (2.0, 3.0, 3, np.float32(0.1), np.arange(4.0), np.arange(8.0)[::-2], 2.0):
        monkeypatch.setitem(globals(), "SCALE", scale)
        along(scaled, 0, x)
    for weights in (np.arange(6.0), np.arange(9.0), np.arange(18.0)[::2], [1.5, 2.5], [3.5, 4.5], [1.0]):
        monkeypatch.setitem(globals(), "WEIGHTS", weights)
        along(weighted, 0, x)


def test_new_code_and_defaults_take_effect(rng):
    def f(x, k=1.0):
        return x[0] + k

    x = rng.random((4, 6))
    along(f, 0, x)
    f.__defaults__ = (5.0,)
    along(f, 0, x)
    along(f, 0, x, 7.0)
    along(f, 0, x, k=8.0)
    f.__code__ = (lambda x, k: x[1] - k).__code__
    along(f, 0, x)


def test_a_number_may_decide_the_shape(rng):
    x = rng.random((4, 6))
    for n in (2, 2, 3, 0, 0, -1, 2):
        along(head, 1, x, n)


def test_a_length_that_depends_on_the_data_is_found_each_time():
    for count in (2, 2, 3):
        along(lambda x: x[x > 0], 1, np.tile(np.arange(6.0) - 5 + count, (4, 1)))


def test_an_error_and_then_a_good_call():
    def f(x):
        return x[int(x[0])]

    x = np.ones((4, 6))
    for _ in range(2):
        along(f, 1, x)
        along(f, 1, x)
        with pytest.raises(IndexError) as raised:
            aw.apply_along_axis(f, 1, x * np.array([[1], [1], [9], [9]]))
        assert "fiber (2,)" in raised.value.__notes__[0]


def test_a_widened_result_does_not_stay_wide():
    def f(x, default):
        return x[0] if x[0] else default

    for first, dtype in ((1, np.uint8), (1, np.uint8), (0, np.int64), (0, np.int64), (1, np.uint8)):
        result = aw.apply_along_axis(f, 1, np.full((4, 6), first, np.uint8), -1)
        assert (result.tolist(), result.dtype) == ([first or -1] * 4, dtype)


def test_out_may_come_to_overlap(rng):
    for start in (20, 20, 1, 0, 20, 3):
        memory = rng.random((40, 3))
        x, out = memory[:10], memory[start : start + 10]
        wanted = x[::-1] * 1
        assert aw.dim_apply(lambda v: v[::-1], x, axis=0, out=out) is out
        assert_array_equal(out, wanted)


def test_out_is_checked_and_converted_each_time(rng):
    a, b = rng.random((2, 4, 6))
    for dtype in ("f4", "f4", ">f4", ">f4", "c8", "c8"):
        assert_array_equal(aw.less(a, b, out=np.empty((4, 6), dtype)), a < b)
    out = np.empty((4, 6), "f4")
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        aw.less(a, b, out=out)


def test_writes_reach_the_array_each_time():
    def bump(x):
        x[0] += 1
        return x[0]

    x = np.zeros((4, 6))
    assert [aw.dim_apply(bump, x, axis=1)[0] for _ in range(3)] == [1, 2, 3]


def test_bad_arguments_are_refused_after_good_ones(rng, monkeypatch):
    x = rng.random((4, 6))
    along(scaled, 1, x)
    for axis in (1.0, [1]):
        with pytest.raises(TypeError, match="`axis` must be an integer"):
            aw.apply_along_axis(scaled, axis, x)
    with pytest.raises(TypeError, match=r"apply_along_axis\(\) missing"):
        aw.apply_along_axis(scaled, 1)
    with pytest.raises(TypeError, match="positional"):
        aw.apply_along_axis(scaled, 1, x, 1.0, 2.0)
    monkeypatch.setenv("AXISWISE_THREADS", "many")
    with pytest.raises(ValueError, match="AXISWISE_THREADS"):
        aw.apply_along_axis(scaled, 1, x)


def test_a_number_is_compared_by_its_value_and_type():
    x = np.array([0, 44, 255], np.uint8)
    for number in (44, 44, 300, 300, -1, 44.5, np.int8(45), 2**70, 44):
        assert_array_equal(aw.less(x, number), x < number)
    y = np.float32([0.1, 0.2])
    for number in (0.1, np.float64(0.1), 0.1):
        assert_array_equal(aw.equal(y, number), y == number)


def test_vectorize_sees_its_own_changes():
    f, x = aw.vectorize(lambda a, axis=3: a if axis is None else a + axis), np.arange(4.0)
    assert [f(x)[0], f(x)[0], f(x, axis=None)[0], f(x, axis=np.ones(4))[0]] == [3, 3, 0, 1]
    f.otypes = "f"
    assert f(x).dtype == np.float32


def test_vectorize_sees_what_only_decides_its_dtype(monkeypatch):
    def f(a):
        return a * SCALE if isinstance(a, np.generic) else a

    x = np.arange(4)
    for scale in (2, 2, 2.0):
        monkeypatch.setitem(globals(), "SCALE", scale)
        assert_array_equal(aw.vectorize(f)(x), np.vectorize(f)(x), strict=True)


def test_a_warning_is_given_each_time(rng):
    a, b = rng.random((2, 3, 3))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(3):
            aw.cross(a, b)
    assert [warning.filename for warning in caught] == [__file__] * 3


def test_inside_fuse_a_write_still_waits_for_its_readers(rng):
    a, b = rng.random((2, 4, 6))
    mask = np.zeros((4, 6), bool)
    aw.less(a, b, out=mask)
    mask[...] = False

    def f(seen):
        before = ~seen
        aw.less(a, b, out=mask)
        return before

    assert aw.fuse(f)(mask).all()


def test_nothing_of_the_callers_is_kept_alive(rng):
    x, shift, out = rng.random((4, 6)), rng.random(6), np.empty((4, 6))
    for _ in range(2):
        result = aw.apply_along_axis(scaled, 1, x, shift)
        aw.less(x, shift, out=out)
    references = [weakref.ref(array) for array in (x, shift, out, result)]
    del x, shift, out, result
    gc.collect()
    assert [reference() for reference in references] == [None] * 4


def test_threads_share_a_prepared_call(rng):
    x = rng.random((40, 30))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda k: aw.apply_along_axis(scaled, 0, x + k, float(k)), range(400)))
    for k, result in enumerate(results):
        assert_array_equal(result, scaled(x + k, k))


def test_large_arrays_at_any_alignment(rng):
    memory = rng.random(300 * 4000 + 8)
    for start in range(4):
        x = memory[start:][: 300 * 4000].reshape(300, 4000)
        assert_array_equal(aw.apply_along_axis(scaled, 0, x, 1.0), scaled(x, 1.0))


def test_an_axis_that_changes_in_place(rng):
    class Axis:
        def __index__(self):
            return self.number

    x, axis = rng.random((4, 4)), Axis()
    for axis.number in (0, 0, 1):
        assert_array_equal(aw.apply_along_axis(np.cumsum, axis, x), np.cumsum(x, axis.number))


def test_a_call_that_writes_is_repeated_only_on_arrays_that_overlap_alike():
    def shift(x, y, step):
        x[:] = y + x[step]

    memory = np.arange(48.0).reshape(8, 6)
    for first, second, step in [(0, 4, 1)] * 4 + [(4, 0, 1), (0, 4, 2), (0, 1, 1), (2, 2, 1), (0, 4, 1)]:
        wanted = memory.copy()
        wanted[first : first + 4] = memory[second : second + 4] + memory[first : first + 4, [step]]
        if 0 < abs(first - second) < 4 or first == second:
            with pytest.raises(aw.UnsupportedError, match="overlaps"):
                aw.dim_apply(shift, memory[first : first + 4], memory[second : second + 4], axis=1, step=step)
            continue
        assert aw.dim_apply(shift, memory[first:][:4], memory[second:][:4], axis=1, step=step) is None
        assert_array_equal(memory, wanted)
    with pytest.raises(IndexError):
        aw.dim_apply(shift, memory[:4], memory[4:], axis=1, step=6)


def test_an_out_over_its_input_is_updated_once_each_time():
    a, b = np.zeros((5, 6)), np.zeros((5, 6))
    for out in (a, a, a, a, b, a):
        aw.dim_apply(lambda x: x[::-1] + 1, a, axis=1, out=out)
    assert (a == 5).all() and (b == 5).all()


@pytest.mark.parametrize("join", [np.concatenate, np.stack])
def test_what_a_fused_function_has_joined_is_not_replayed(join):
    def f(a, b):
        return join([a, b]) * 2

    fused = aw.fuse(f)
    for a, b in np.random.default_rng(0).random((4, 2, 6, 5)):
        assert_array_equal(fused(a, b), f(a, b), strict=True)


def test_a_pure_fused_function_is_replayed_only_while_nothing_changes(monkeypatch):
    spread = lambda a: np.sqrt(((a - a.mean(axis=0)) ** 2).sum())

    def f(a, b, gain=1.0):
        return gain * SCALE * a[1:] / b[:-1], spread(a)

    fused, rng = aw.fuse(f), np.random.default_rng(0)

    def compare(*args):
        for _ in range(3):
            got, wanted = fused(*args), f(*args)
            assert_array_equal(got[0], wanted[0], strict=True)
            assert type(got[1]) is type(wanted[1]) and got[1] == pytest.approx(wanted[1])
            assert_array_equal(np.signbit(got[0]), np.signbit(wanted[0]))

    a, b = rng.random((2, 6, 5))
    for args in [
        (a, b),
        (b, a),
        (a, a),
        (a, b),
        (a, b, 0.0),
        (a, b, -0.0),
        (a, b, np.float32(2)),
        (a.T, b.T),
    ]:
        compare(*args)
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    compare(a, b)
    spread = np.max
    compare(a, b)
    monkeypatch.setattr(FusedCall, "finish", None)  # A replay never gets that far.
    compare(*rng.random((2, 6, 5)))
    survivor = weakref.ref(a)
    del a, b, args
    assert survivor() is None


@pytest.mark.parametrize(
    "f",
    [
        lambda a: a + 1 if a.sum() > 3 else a - 1,
        lambda a: a * float(a[1]),
        lambda a: np.round(a / 7, int(a[0])),
        lambda a: a * WEIGHTS[:3],
        lambda a: np.add(a, 1, made := np.add((0.0, 0.0, 0.0), 0)) * made,
        lambda a: np.add(a, 1, WEIGHTS[3:]) * a,
    ],
)
def test_a_fused_function_that_reads_values_or_uses_other_arrays_runs_every_time(f, monkeypatch):
    fused = aw.fuse(f)
    monkeypatch.setitem(globals(), "WEIGHTS", WEIGHTS.copy())
    for start in (0.0, 0.0, 0.0, 1.0, 2.0):
        a, b = np.arange(3) + start, np.arange(3) + start
        WEIGHTS[0] += 1
        assert_array_equal((fused(a), a), (f(b), b))


def clips(a, b):
    a[a > 0.5] = 0.5
    return a


def updates_parts(a, b):
    a[1:] += b[:-1]
    a.T[0] *= 2


def swaps(a, b):
    saved = a.copy()
    a[...] = b
    np.copyto(b, saved)


def reads_before_it_writes(a, b):
    before = b * 2
    a -= b[::-1]
    return before, (a + b).max(), a


def writes_what_it_has_made(a, b):
    made = np.zeros_like(a.T)
    made[1:] = b.T[:-1]
    made[0, 0] = a[1, 1]
    return made


WRITERS = [clips, updates_parts, swaps, reads_before_it_writes, writes_what_it_has_made]


def compare_effects(fused, f, views_of, seed):
    ours, theirs = (np.random.default_rng(seed).random((12, 5)) for _ in range(2))
    given, expected = views_of(ours), views_of(theirs)
    got, wanted = fused(*given), f(*expected)
    assert_array_equal(ours, theirs)
    for a, b in zip(*[it if type(it) is tuple else (it,) for it in (got, wanted)], strict=True):
        assert_array_equal(a, b, strict=True)
        assert (type(a), a is given[0]) == (type(b), b is expected[0])


@pytest.mark.parametrize("f", WRITERS)
def test_a_fused_functions_writes_are_replayed(f, monkeypatch):
    fused = aw.fuse(f)
    for seed in range(5):
        compare_effects(fused, f, lambda x: (x[:6], x[6:]), seed)
        if seed == 1:
            monkeypatch.setattr(FusedCall, "finish", None)


@pytest.mark.parametrize("f", WRITERS)
@pytest.mark.parametrize("starts", [(6, 6, 6, 1, 0, 6), (1, 1, 1, 6, 0, 0, 0, 6)])
def test_writes_are_not_replayed_on_arrays_that_overlap(f, starts):
    fused = aw.fuse(f)
    for seed, start in enumerate(starts):
        compare_effects(fused, f, lambda x, start=start: (x[:6], x[start : start + 6]), seed)


def test_a_replayed_write_still_refuses_and_raises():
    @aw.fuse
    def divide(a, b):
        a /= b

    a, b = np.ones(3), np.ones(3)
    with np.errstate(divide="raise"):
        for _ in range(3):
            divide(a, b)
        with pytest.raises(FloatingPointError):
            divide(a, b * 0)
    for _ in range(3):
        divide(a, b)
    a.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        divide(a, b)


def test_an_assignment_that_once_had_nothing_to_do_is_not_skipped():
    @aw.fuse
    def put(target, source):
        target[:] = source

    for row in (0, 0, 0, 1, 2, 1):
        x = np.arange(6.0).reshape(3, 2)
        put(x[0], x[row])
        assert x[0].tolist() == [2 * row, 2 * row + 1]


def test_a_helpers_attributes_are_read_and_written_at_every_call():
    def helper():
        pass

    @aw.fuse
    def f(a):
        helper.sum[0] += 1
        return a - helper.mean

    helper.sum = np.zeros(1)
    for call in range(5):
        helper.mean = float(call)
        assert (f(np.zeros(2))[0], helper.sum[0]) == (-call, call + 1)
