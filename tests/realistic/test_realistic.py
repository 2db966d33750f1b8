"""Every realistic function gives NumPy's answer, and compiles unless it is listed as falling back."""

import numpy as np
import pytest
from oracle import assert_same, check, check_along, check_elements, quietly

import axiswise as aw

pytest.importorskip("scipy")

from . import (
    biology,
    climate,
    earth,
    finance,
    imaging,
    microscopy,
    physics,
    risk,
    signals,
    statistics,
    vibration,
    weather,
)

FIELDS = (climate, finance, signals, imaging, statistics, earth, biology, physics)
FIELDS += (vibration, weather, risk, microscopy)
CASES = [case for field in FIELDS for case in field.CASES]

# Each name, with a word from the message that says what keeps it in Python.
FALLS_BACK = {
    "bootstrap_interval": "random",
    "average_ranks": "set",
    "despiked": "masked_invalid",
}
CATCHES = {"first_frost", "irr", "safe_logit"}  # These compile, and their handlers run for some fibers.


def tolerance(case):
    """Sums may add in another order, and these functions go on to subtract and divide them."""
    if case.name == "t2_map":  # An iterative solver agrees to its own tolerance.
        return {"rtol": 1e-7}
    single = any(array.dtype == np.float32 for array in case.arrays) or case.name == "frame_levels"
    return {"rtol": 1e-5, "atol": 1e-6} if single else {"rtol": 1e-10, "atol": 1e-12}


def call(library, case):
    """The same call through NumPy or through axiswise."""
    if case.call == "along":
        return library.apply_along_axis(case.func, 0, *case.arrays, *case.args, **case.kwargs)
    if case.call == "elements":
        return library.vectorize(case.func)(*case.arrays)
    if library is aw:
        return aw.dim_apply(case.func, *case.arrays, axis=0, **case.kwargs)
    columns = zip(*(array.T for array in case.arrays))
    results = [case.func(*fibers, **case.kwargs) for fibers in columns]
    if isinstance(results[0], tuple):
        return tuple(np.array(column).T for column in zip(*results))
    return np.array(results).T


def cases(falling_back):
    chosen = [it for it in CASES if (it.name in FALLS_BACK) == falling_back and it.name not in CATCHES]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case.name)


@cases(falling_back=False)
def test_compiles_to_numpys_answer(case):
    # The one-fiber schedule is a second compile, so only a quarter of the functions pay for it.
    how = {"one_fiber": [c.name for c in CASES].index(case.name) % 4 == 0, **tolerance(case)}
    if case.call == "along":
        check_along(case.func, 0, *case.arrays, *case.args, kwargs=case.kwargs, **how)
    elif case.call == "paired":
        check(case.func, *case.arrays, axis=0, params=case.kwargs, **how)
    else:
        check_elements(case.func, *case.arrays, **tolerance(case))


@cases(falling_back=True)
def test_falls_back_to_numpys_answer(case):
    with aw.options(strict=True), pytest.raises(aw.UnsupportedError, match=FALLS_BACK[case.name]):
        call(aw, case)
    with quietly():
        with pytest.warns(aw.FallbackWarning) as warned:
            actual = call(aw, case)
        assert_same(actual, call(np, case))
    assert [warning.category for warning in warned].count(aw.FallbackWarning) == 1


@pytest.mark.filterwarnings("ignore::axiswise.FallbackWarning")
@pytest.mark.parametrize("case", [it for it in CASES if it.name in CATCHES], ids=lambda case: case.name)
def test_only_the_fibers_that_raise_run_in_python(case):
    with quietly(), aw.explain() as runs:
        assert_same(result := call(aw, case), call(np, case), **tolerance(case))
    assert 0 < runs[-1].exits < result.size


def test_names_are_unique_and_the_list_is_current():
    names = {case.name for case in CASES}
    assert len(names) == len(CASES)
    assert names >= FALLS_BACK.keys() | CATCHES
