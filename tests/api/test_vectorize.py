import copy
import pickle

import numpy as np
import pytest
from oracle import DTYPES, LAYOUTS, assert_same, check_elements, define, error_note, sample

import axiswise as aw

pytestmark = pytest.mark.usefixtures("strict")


def distance(a, b=1):
    """How far apart two values are."""
    return a - b if a > b else b - a


@aw.vectorize
def decorated(v):
    return v * v


@aw.vectorize(otypes=[np.float32])
def decorated_with_options(v):
    return v / 3


def assert_as_numpy(func, *args, kwargs=None, **options):
    kwargs = kwargs or {}
    assert_same(
        aw.vectorize(func, **options)(*args, **kwargs), np.vectorize(func, **options)(*args, **kwargs)
    )


@pytest.mark.parametrize("dtype", [d for d in DTYPES if d.kind != "b"], ids=str)
def test_the_dtype_follows_the_arrays(dtype):
    result = check_elements(distance, sample(70, dtype), sample(70, dtype, seed=1))
    assert result.dtype == dtype


def test_bools():
    check_elements(lambda a, b: (a and not b, a * 2 + b), sample(21, bool), sample(21, bool, seed=1))


def test_integers_do_not_wrap():
    x = np.arange(256).astype(np.uint8)
    assert_same(check_elements(lambda a, b: (a + b) // 2, x, x), x)


def test_floats_are_doubles():
    x = sample(70, np.float32)
    assert_same(
        check_elements(lambda v: (v + 1e6) - 1e6, x), ((x.astype(float) + 1e6) - 1e6).astype(np.float32)
    )


def test_elements_divide_as_python_does():
    check_elements(lambda v: 1 / v, np.array([[1.0, 2.0], [0.0, 0.0]], np.float32), raises=ZeroDivisionError)


def test_a_result_that_does_not_fit_its_dtype_raises_as_in_numpy():
    for vectorize in (np.vectorize, aw.vectorize):
        with pytest.raises(OverflowError):
            vectorize(lambda v: v * 2)(np.array([1, 200], np.uint8))


def test_the_largest_unsigned_values_are_never_read_as_negative():
    x = np.array([1, 2**63, 2**64 - 1], np.uint64)
    try:
        result = aw.vectorize(lambda v: v > 5)(x)
    except OverflowError:  # Python's ints have 64 bits.
        return
    assert_same(result, x > 5)


def test_the_dtype_joins_all_returns():
    result = check_elements(lambda v: 0 if v < 0 else v / 4, np.array([-1.0, 1.0]))
    assert_same(result, np.array([0, 0.25]))


def test_loops_and_tuples():
    def euclid(a, b):
        rounds = 0
        while b:
            a, b = b, a % b
            rounds += 1
        return a, rounds, rounds > 2

    check_elements(euclid, np.arange(-20, 40)[:, None], np.arange(-5, 30))


@pytest.mark.parametrize(
    "left, right", [((3, 1, 5), (4, 1)), ((), (19,)), ((19,), ()), ((), ()), ((1, 1), (1,)), ((70, 3), (3,))]
)
def test_broadcasting(left, right):
    assert_as_numpy(distance, sample(left), sample(right, seed=1))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    assert_as_numpy(distance, LAYOUTS[layout](sample((5, 7, 9))), sample((5, 7, 9), seed=1))


def test_lists_scalars_defaults_and_keywords():
    assert_as_numpy(distance, [[1, 5], [7, 2]], 3)
    assert_as_numpy(distance, 2.5, 4)
    assert_as_numpy(distance, sample(9, np.float32))
    assert_as_numpy(distance, sample(9, np.float32), 0.5)
    assert_as_numpy(distance, sample(9), kwargs={"b": sample((2, 1))})
    assert_as_numpy(distance, kwargs={"b": 2, "a": [1.0, 5.0]})


def test_shapes_that_do_not_broadcast():
    with pytest.raises(ValueError) as caught:
        aw.vectorize(distance)(np.zeros((2, 3)), np.zeros((4, 5)))
    assert "(2,3)" in str(caught.value).replace(" ", "") and "(4,5)" in str(caught.value).replace(" ", "")


@pytest.mark.parametrize("otypes", ["f", [float], [np.int16], [bool], ["float16"]], ids=str)
def test_otypes(otypes):
    assert_as_numpy(distance, sample(21) * 9, otypes=otypes)


def test_otypes_of_a_tuple():
    assert_as_numpy(lambda v: (v / 2, v * 100), sample(21, np.int8), otypes="fl")


@pytest.mark.parametrize(
    "options", [{"otypes": "z"}, {"otypes": 3}, {"signature": "(n)->"}, {"signature": "n"}]
)
def test_bad_options(options):
    with pytest.raises(ValueError):
        aw.vectorize(distance, **options)


def polynomial(coefficients, v):
    total = 0.0
    for c in coefficients:
        total = total * v + c
    return total


def test_excluded_arguments_go_whole():
    c, x = sample(4), sample((3, 7))
    assert_as_numpy(polynomial, c, x, excluded={0})
    assert_as_numpy(polynomial, kwargs={"coefficients": c, "v": x}, excluded=["coefficients"])
    assert_as_numpy(polynomial, (1.0, 2.0, 3.0), x, excluded=[0], cache=True)


def test_excluded_can_be_added_to():
    func, c, x = aw.vectorize(polynomial), sample(4), sample(7)
    func.excluded.add(0)
    assert_same(func(c, x), polynomial(c, x))


def test_decorators():
    x = sample(9)
    assert_same(decorated(x), x * x)
    assert_same(decorated_with_options(x), (x / 3).astype(np.float32))
    assert decorated_with_options.__name__ == "decorated_with_options"


def test_attributes():
    func = aw.vectorize(distance)
    assert (func.pyfunc, func.__name__, func.__doc__) == (distance, "distance", distance.__doc__)
    assert aw.vectorize(distance, doc="Another.").__doc__ == "Another."


def test_pickle_and_copy():
    x = sample(9)
    for func in (aw.vectorize(distance, otypes="f"), decorated, decorated_with_options):
        expected = func(x)
        assert_same(pickle.loads(pickle.dumps(func))(x), expected)
        assert_same(copy.deepcopy(func)(x), expected)


def test_out():
    x, out = sample((3, 7)), np.zeros((3, 7), np.float32)
    assert aw.vectorize(distance)(x, out=out) is out
    assert_same(out, abs(x - 1).astype(np.float32))
    outs = (np.zeros((3, 7)), np.zeros((3, 7), bool))
    aw.vectorize(lambda v: (-v, v > 0))(x, out=outs)
    assert_same(outs, (-x, x > 0))


@pytest.mark.parametrize("shape, dtype, error", [((7, 3), float, ValueError), ((3, 7), int, TypeError)])
def test_a_bad_out(shape, dtype, error):
    out = np.zeros(shape, dtype)
    with pytest.raises(error, match="out"):
        aw.vectorize(distance)(sample((3, 7)), out=out)
    assert not out.any()


def test_parameters_named_out_and_axis_belong_to_the_function():
    assert_as_numpy(lambda v, out: v + out, sample(9), kwargs={"out": sample(9, seed=1)})
    assert_as_numpy(lambda x, axis: x[0] + axis, sample((9, 2)), kwargs={"axis": 5}, signature="(n),()->()")


# Signatures


def filtered(x, gain, taps):
    out = np.empty_like(taps)
    for i in range(len(taps)):
        out[i] = taps[i] * x[i % len(x)] * gain
    return out, x[-1] + gain


FILTER = "(n),(),(m)->(m),()"


@pytest.mark.parametrize(
    "shapes", [((19, 5), (19,), (19, 3)), ((4, 1, 5), (6,), (3,)), ((5,), (), (3,)), ((5,), (2, 9), (9, 7))]
)
def test_a_signature(shapes):
    assert_as_numpy(filtered, *(sample(shape) for shape in shapes), signature=FILTER)


def test_a_signature_hands_over_numpy_scalars():
    x = np.array([0, 100, 200], np.uint8)
    assert_same(
        aw.vectorize(lambda v: (v + v, 7 // v), signature="()->(),()")(x), (x + x, np.uint8([0, 0, 0]))
    )


def test_a_signature_with_a_new_length_and_otypes():
    assert_as_numpy(lambda x: x[1:], sample((9, 4)), signature="(n)->(k)", otypes="f")


def test_a_signature_with_an_excluded_argument():
    assert_as_numpy(
        lambda x, c: polynomial(c, x[0]), sample((9, 4)), sample(3), signature="(n)->()", excluded={1}
    )


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_a_signature_takes_an_axis_and_out(axis):
    x, taps = sample((4, 5, 6)), sample((4, 5, 6), seed=1)
    moved, last = np.vectorize(filtered, signature=FILTER)(
        np.moveaxis(x, axis, -1), 2.0, np.moveaxis(taps, axis, -1)
    )
    expected = (np.moveaxis(moved, -1, axis), last)
    func = aw.vectorize(filtered, signature=FILTER)
    assert_same(func(x, 2.0, taps, axis=axis), expected)
    outs = tuple(np.zeros_like(e) for e in expected)
    func(x, 2.0, taps, axis=axis, out=outs)
    assert_same(outs, expected)


@pytest.mark.parametrize(
    "func, signature, shapes, error",
    [
        (lambda x, y: x[0] + y[0], "(n),(n)->()", [(3, 4), (3, 5)], ValueError),
        (lambda x, y: x[0] + y[0], "(n),(n)->()", [(3, 4), (2, 4)], ValueError),
        (lambda x, y: x[0] + y[0], "(n),(n)->()", [(3, 4), ()], ValueError),
        (lambda x, y: x[0] + y[0], "(n),(n)->()", [(3, 4)], TypeError),
        (lambda x: x[1:], "(n)->(n)", [(3, 4)], ValueError),
        (lambda x: x, "(n)->()", [(3, 4)], ValueError),
        (lambda x: (x[0], x[1]), "(n)->(),(),()", [(3, 4)], ValueError),
    ],
)
def test_calls_that_break_the_signature(func, signature, shapes, error):
    for vectorize in (np.vectorize, aw.vectorize):
        with pytest.raises(error):
            vectorize(func, signature=signature)(*map(sample, shapes))


def test_the_note_of_a_signature_names_the_fiber():
    k = np.zeros((3, 4), int)
    k[1, 2] = 9
    with pytest.raises(IndexError) as caught:
        aw.vectorize(lambda x, k: x[k], signature="(n),()->()")(sample(5), k)
    assert error_note(caught.value)[:2] == ("fiber", (1, 2))


def test_a_2d_core_gives_numpys_answer():
    assert_as_numpy(np.trace, sample((4, 3, 3)), signature="(n,n)->()")


@pytest.mark.parametrize(
    ("source", "traces"),
    [
        ("math.sin(v) if v > 0 else 1", 1),
        ("int(v) if not v < 0 else round(v * 9)", 1),
        ("v > 0", 1),
        ("(v > 0) + (v > 1)", 3),
        ("v * np.float32(2)", 3),
        ("sum([v > 0, v > 1], v > 2)", 3),
        ("2.0 if type(v) is float else 1.0", 3),
    ],
)
@pytest.mark.cpu_only
def test_doubles_are_traced_once_unless_numpys_would_differ(source, traces, monkeypatch):
    from axiswise.frontend import tracing
    from axiswise.runtime import stored_traces

    f, x, started = define(f"f = lambda v: {source}"), np.linspace(1.5, 3, 7), []
    monkeypatch.setattr(stored_traces, "load", lambda *_: None)
    monkeypatch.setattr(tracing, "Results", lambda *a, made=tracing.Results: started.append(a) or made(*a))
    otypes = [int] if type(f(2.0)) is int and type(f(np.float64(2))) is np.bool_ else None  # NumPy cuts it.
    with aw.options(strict=True):
        assert_same(aw.vectorize(f)(x), np.vectorize(f, otypes)(x), ulps=2)
    assert len(started) == traces


@pytest.mark.parametrize("compiles", [True, False])
@pytest.mark.parametrize(
    ("function", "given", "expected"),
    [
        (lambda v: (v > 0) + (v > 1), "f8", np.array([0, 1, 2], np.int64)),
        (lambda v: (v > 0) * (v < 2), "f8", np.array([False, True, False])),
        (lambda v: v * np.float32(2), "f8", np.array([0.0, 2, 8])),
        (lambda v: np.sqrt(v), "f4", np.array([0, 1, 2], np.float32)),
        (lambda v: np.float32(v) if v < 1 else v / 3, "f8", np.array([0, 1 / 3, 4 / 3])),
        (lambda v: np.float32(1) if v >= 0 else v, "f8", np.ones(3, np.float32)),
    ],
)
def test_the_dtype_is_the_same_compiled_or_not(function, given, expected, compiles):
    with aw.options(compile=compiles, strict=compiles):
        assert_same(aw.vectorize(function)(np.array([0, 1, 4], given)), expected)
