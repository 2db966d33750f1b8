"""Frames of many dtypes, and a comparison of `engine=aw` with pandas itself."""

import warnings
from importlib.util import find_spec

import numpy as np
import pytest

import axiswise as aw

pd = pytest.importorskip("pandas", "3.0")
HAS_ARROW = bool(find_spec("pyarrow"))
WORDS = ["call", "put", "Straddle", "", "iron condor, wide", "é-1"]


def column(kind, rng, length, *, gaps=False):
    """`kind` is a dtype's name, or one of a few words."""
    if kind.endswith("[pyarrow]") and not HAS_ARROW:
        pytest.skip("needs pyarrow")
    base = kind.lower().removesuffix("[pyarrow]")
    if base in ("str", "string", "python", "object", "category"):
        dtype = pd.StringDtype("python", np.nan) if kind == "python" else kind
        values = pd.Series(rng.choice(WORDS, length).tolist(), dtype=dtype)
    elif base in ("date", "zoned", "duration"):
        values = pd.Series(pd.to_timedelta(rng.integers(0, 10**8, length), "s"))
        values = values if kind == "duration" else pd.Timestamp("2019-12-25", tz="UTC") + values
        if kind != "duration":
            values = values.dt.tz_convert("Asia/Kolkata" if kind == "zoned" else None)
    elif base.startswith("bool"):
        values = pd.Series(rng.random(length) < 0.5, dtype=kind)
    elif base.startswith(("float", "double")):
        values = pd.Series(rng.normal(1, 3, length).round(2)).astype(kind)
    else:
        values = pd.Series(rng.integers(0 if base.startswith("u") else -5, 9, length)).astype(kind)
    can_have_gaps = not (isinstance(values.dtype, np.dtype) and values.dtype.kind in "biu")
    return values.mask(rng.random(length) < 0.2) if gaps and can_have_gaps else values


def frame(length=40, seed=0, **kinds):
    """A kind that ends in `?` has missing values."""
    rng = np.random.default_rng(seed)
    columns = {k: column(it.rstrip("?"), rng, length, gaps=it.endswith("?")) for k, it in kinds.items()}
    return pd.DataFrame(columns)


def _assert_same_object(actual, expected, rtol):
    assert type(actual) is type(expected)
    if isinstance(expected, dict):
        actual, expected = [*actual.items()], [*expected.items()]
    if isinstance(expected, tuple | list):
        for pair in zip(actual, expected, strict=True):
            _assert_same_object(*pair, rtol)
    elif rtol and isinstance(expected, float | np.floating):
        np.testing.assert_allclose(actual, expected, rtol)
    else:
        assert repr(actual) == repr(expected)


def assert_same(actual, expected, rtol=0):
    """pandas' own comparison takes 1 for 1.0 among objects."""
    assert type(actual) is type(expected)
    for axes in zip(actual.axes, expected.axes):
        pd.testing.assert_index_equal(*axes, exact="equiv")
        assert getattr(axes[0], "freq", None) == getattr(axes[1], "freq", None)
    if expected.ndim == 2:
        for (_, ours), (_, theirs) in zip(actual.items(), expected.items()):
            assert_same(ours, theirs, rtol)
    elif expected.dtype == object:
        assert (actual.dtype, actual.name) == (expected.dtype, expected.name)
        _assert_same_object(actual.tolist(), expected.tolist(), rtol)
    else:
        pd.testing.assert_series_equal(
            actual, expected, **({"rtol": rtol} if rtol else {"check_exact": True})
        )


def check(method, function, *, compiles=True, rtol=0, **arguments):
    """`method` is a frame's `apply` or a Series' `map`. If the function `compiles`, no fiber may exit."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        warnings.simplefilter("error" if compiles else "ignore", aw.FallbackWarning)
        try:
            expected = method(function, **arguments)
        except Exception as error:
            with pytest.raises(type(error)) as caught, warnings.catch_warnings():
                warnings.simplefilter("ignore", aw.FallbackWarning)
                method(function, engine=aw, **arguments)
            assert str(caught.value) == str(error)
            return None
        with aw.options(strict=compiles):
            actual = method(function, engine=aw, **arguments)
    assert_same(actual, expected, rtol)
    return actual
