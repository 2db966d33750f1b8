"""How much published code compiles, and that none of it gives a wrong answer. `make published` runs this.

A case compiles if the call does not fall back, and at most a tenth of its fibers exit.
"""

from importlib.util import find_spec

import numpy as np
import pytest
from oracle import check, sample

import axiswise as aw

if not find_spec("tsfresh"):
    pytest.skip("`make published` installs the packages", allow_module_level=True)

import bottleneck
from published_cases import SCIPY, SERIES

CASES = SERIES | SCIPY
ITERATIVE = {"scipy.curve_fit", "scipy.quad"}  # They agree to the solver's own tolerance.
# Each of these must still give the right answer. Every other case must compile.
IN_PYTHON = {
    "tsfresh.benford_correlation",  # It reads digits from strings.
    "tsfresh.number_cwt_peaks",  # `find_peaks_cwt`
    "tsfresh.change_quantiles",  # These four make pandas' objects.
    "tsfresh.max_langevin_fixed_point",
    "empyrical.beta_fragility_heuristic",
    "empyrical.beta_fragility_heuristic_aligned",
    "empyrical.roll_alpha_beta",  # Its result is a matrix, or else an empty vector.
    "scipy.curve_fit",  # These series do not decay, so a quarter of the fits are ill-conditioned.
}


def test_the_counts():
    assert IN_PYTHON <= CASES.keys()
    assert (len(SERIES), len(SCIPY)) == (130, 61)
    assert len(SERIES.keys() - IN_PYTHON) >= 111
    assert len(SCIPY.keys() - IN_PYTHON) >= 55


def mapped(library, case):
    if case.data.ndim == 1:
        return library.vectorize(case.function)(case.data.copy())
    return library.apply_along_axis(case.function, 1, case.data.copy())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", CASES)
def test_a_published_function(name):
    expected = mapped(np, case := CASES[name])
    with aw.explain() as runs:
        result = mapped(aw, case)
    assert result.shape == expected.shape and np.can_cast(expected.dtype, result.dtype)
    rtol = 1e-4 if name in ITERATIVE else 1e-7
    np.testing.assert_allclose(result, expected, rtol=rtol, atol=rtol * 1e-6)
    if name not in IN_PYTHON:
        assert "python" not in {run.target for run in runs}, str(runs)
        assert sum(run.exits for run in runs) <= len(case.data) / 10, str(runs)


@pytest.mark.parametrize(("dtype", "rtol"), [("f8", 1e-13), ("f4", 1e-5), ("i8", 1e-13)])
def test_bottlenecks_reductions(dtype, rtol):
    def f(x):
        spreads = bottleneck.nanstd(x, ddof=1), bottleneck.nanvar(x, 0), bottleneck.nanmedian(x)
        extremes = (
            bottleneck.nanmin(x),
            bottleneck.nanmax(x),
            bottleneck.nanargmin(x),
            bottleneck.nanargmax(x),
        )
        return (
            *spreads,
            *extremes,
            bottleneck.nansum(x),
            bottleneck.nanmean(x),
            bottleneck.nanmax(x[:, None], 0),
        )

    x = abs(sample((20, 6), dtype))
    if dtype != "i8":
        x[::2, 1], x[4, 1:] = np.nan, np.nan
    check(f, x, rtol=rtol, one_fiber=False)
