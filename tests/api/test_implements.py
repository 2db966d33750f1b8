"""`aw.implements`"""

import pickle
import statistics
import zlib

import numpy as np
import pytest
from oracle import assert_same, check_along, run_python, sample

import axiswise as aw
from axiswise.frontend.stand_ins import STAND_INS
from axiswise.runtime.freezing import frozen

pytestmark = pytest.mark.cpu_only
X = sample((20, 6))


@pytest.fixture(autouse=True)
def _forget_stand_ins():
    yield
    STAND_INS.clear()


def low_median(data):
    return np.sort(data)[(len(data) - 1) // 2]


def noisy(v):
    print(end="")
    return 2 * v


class Gauge:
    def __init__(self, gain):
        self.gain = gain

    def read(self, v):
        print(end="")
        return v * self.gain

    __call__ = read


GAUGE, OTHER = Gauge(2), Gauge(3)


@pytest.mark.parametrize("real", [noisy, GAUGE, GAUGE.read], ids=["function", "object", "method"])
def test_registering_ends_a_fallback(real):
    def f(x):
        return real(x[0]) + max(map(real, x))

    with pytest.warns(aw.FallbackWarning):
        aw.apply_along_axis(f, 1, X)
    assert aw.implements(real)(double := lambda v: v + v) is double
    check_along(f, 1, X, one_fiber=False)
    check_along(real, 1, X, one_fiber=False)


def test_it_is_for_that_very_object():
    aw.implements(GAUGE.read)(lambda v: v * 2)
    aw.implements(GAUGE)(lambda v: v * 2)
    for mine, other in [(GAUGE.read, OTHER.read), (GAUGE, OTHER)]:
        check_along(lambda x, read: read(x[0]), 1, X, mine, one_fiber=False)
        with pytest.warns(aw.FallbackWarning):
            assert_same(aw.apply_along_axis(lambda x, read: read(x[0]), 1, X, other), 3 * X[:, 0])


@pytest.mark.usefixtures("strict")
def test_no_kernel_goes_stale():
    """These stand-ins disagree with the real function, to show which ran."""
    offset = 1.0

    def run():
        return [aw.apply_along_axis(lambda x: np.max(x), 1, X) for _ in range(3)][-1]

    assert_same(run(), X.max(axis=1))
    aw.implements(np.max)(lambda x: x[0] + offset)
    assert_same(run(), X[:, 0] + 1)
    offset = 2.0
    assert_same(run(), X[:, 0] + 2)
    aw.implements(np.max)(lambda x: np.max(x[1:3]))
    assert_same(run(), X[:, 1:3].max(axis=1))


def test_nor_does_one_on_disk(tmp_path):
    program = """
        import numpy as np, axiswise as aw
        {}
        print(aw.apply_along_axis(lambda x: np.max(x), 1, np.array([[1, 2, 3]])))
    """
    for line, answer in [("", 3), *[(f"aw.implements(np.max)(lambda x: x[{i}])", i + 1) for i in (0, 1)]]:
        assert run_python(program.format(line or "pass"), AXISWISE_CACHE_DIR=str(tmp_path)) == f"[{answer}]"


def test_a_stand_in_leaves_other_cases_to_the_real_function():
    real = statistics.median_low
    aw.implements(real)(lambda data: low_median(data) if data[0] < 1.5 else real(data))
    with aw.explain() as runs:
        assert_same(aw.apply_along_axis(real, 1, X), np.apply_along_axis(real, 1, X))
    assert runs[0].exits == np.sum(X[:, 0] >= 1.5) > 0


@pytest.mark.usefixtures("strict")
def test_a_lazy_result_keeps_the_stand_in_of_its_call():
    aw.implements(noisy)(lambda v: v + v)
    result = aw.apply_along_axis(lambda x: noisy(x[0]), 1, aw.lazy(X))
    aw.implements(noisy)(lambda v: v)
    assert_same(result.eval(), 2 * X[:, 0])
    aw.implements(zlib.crc32)(abs)
    assert pickle.loads(pickle.dumps(frozen(zlib.crc32))).stand_in is abs


def test_what_is_no_function_is_refused():
    with pytest.raises(TypeError, match="function to stand in for"):
        aw.implements("scipy.stats.norm")
    with pytest.raises(TypeError, match="must be a function"):
        aw.implements(noisy)(3)
