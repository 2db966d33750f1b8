"""Other libraries' ufuncs, run through their own loops, and calls that are made once before the kernel."""

import numpy as np
import pytest
from oracle import assert_same, check, check_elements, run_python, sample

import axiswise as aw
from axiswise.frontend.precomputing import precomputed
from axiswise.frontend.registry import unchecked

special = pytest.importorskip("scipy.special")
signal = pytest.importorskip("scipy.signal")


@pytest.mark.cpu_only
@pytest.mark.essential
def test_a_ufunc_gives_its_own_bits_in_every_lane_that_reaches_it():
    def f(x):
        bessel = special.jv(2.5, x[0]) if x[1] > 0 else special.struve(1, 0.5)
        sine, cosine = special.sici(x)
        return bessel, sine + cosine, special.eval_legendre(np.arange(3), x[2])

    for dtype in (np.float64, np.float32):
        check(f, sample((150, 5), dtype))


@pytest.mark.cpu_only
def test_a_ufunc_as_the_function_and_in_an_expression():
    x = sample((40, 9))
    check_elements(special.dawsn, x)
    with aw.explain() as runs:
        assert_same(aw.fuse(lambda a: special.i0e(a * 2) + 1)(x), special.i0e(x * 2) + 1)
    assert [run.target for run in runs] == ["cpu"]


def test_a_call_that_nothing_reads_is_dropped():
    check(lambda x: (special.jv(1, x[0]), x[1])[1], sample((20, 3)))


def test_a_gpu_leaves_the_fibers_that_reach_a_loop_to_python():
    def f(x):
        return special.jv(1, x).sum() if x[0] > 2 else x[1]

    x = sample((200, 4))
    with aw.options(strict=False, simulate_cuda=True), aw.explain() as runs:
        assert_same(aw.apply_along_axis(f, 1, x), np.apply_along_axis(f, 1, x))
    assert runs[0].exits == (x[:, 0] > 2).sum() > 0


@pytest.mark.cpu_only
def test_scipys_error_state_is_honoured():
    x = np.zeros((8, 1))
    f = lambda x: special.yv(1, x[0] - 1)
    check(f, x)
    with special.errstate(all="raise"), aw.options(strict=False), pytest.raises(special.SpecialFunctionError):
        with pytest.warns(aw.FallbackWarning):
            aw.apply_along_axis(f, 1, x)


@pytest.mark.cpu_only
@pytest.mark.parametrize("count", [4, 2_000_000])
def test_an_exception_from_a_loop_reaches_the_caller(count):
    always_error = pytest.importorskip("numpy._core._umath_tests").always_error
    x = np.zeros(count)
    x[-1] = 1
    with pytest.raises(RuntimeError, match="unexpected"), aw.options(threads=2):
        aw.vectorize(lambda v: always_error(v, v) if v else 0.0, otypes=[float])(x)


@unchecked
def design(*args, **keywords):
    return precomputed(signal.butter, *args, **keywords)


def test_a_precomputed_call_follows_its_arguments_without_recompiling():
    def f(x, low, rate, band):
        b, a = design(2, [low / (rate / 2), band[0]], btype="band")
        return x * b + a

    x = sample((20, 5))
    for low in (1.0, 2.0, 3.0):
        with aw.explain() as runs:
            got = aw.apply_along_axis(f, 1, x, low, 50, (0.7, 0.9))
        b, a = signal.butter(2, [low / 25, 0.7], btype="band")
        assert_same(got, x * b + a)
        assert_same(aw.apply_along_axis(f, 1, x, low, 50, (0.7, 0.9)), got)
        assert low == 1 or runs[0].cache == "memory"


@pytest.mark.cpu_only
@pytest.mark.heavy
def test_a_second_process_finds_the_loop_again_and_scipy_is_never_imported_unasked(tmp_path):
    source = """
        import sys, numpy as np, axiswise as aw
        aw.apply_along_axis(lambda x: x[0] if len(x) else print(x), 1, np.ones((4, 2)))
        assert "scipy" not in sys.modules
        from scipy.special import jv
        x = np.arange(9.0)
        assert (aw.vectorize(lambda v: jv(1, v))(x) == jv(1, x)).all()
        print("axiswise.frontend.tracing" in sys.modules)
        """
    outputs = [run_python(source, AXISWISE_CACHE_DIR=str(tmp_path)).split() for _ in range(2)]
    assert outputs == [["True"], ["False"]]
