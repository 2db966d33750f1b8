"""Compile a plain Python/NumPy function and run it along any axis, with SIMD and threads."""

import importlib as _importlib
import typing as _typing

import numpy as _numpy

from axiswise.api.apply_along_axis import apply_along_axis
from axiswise.api.dim_apply import dim_apply
from axiswise.api.implements import implements
from axiswise.api.vectorize import vectorize
from axiswise.errors import FallbackWarning, UnsupportedError
from axiswise.runtime.explain import explain
from axiswise.runtime.options import options
from axiswise.system import LOCK as _LOCK

__version__ = "0.2.0"

__all__ = [
    "Expr",
    "FallbackWarning",
    "UnsupportedError",
    "apply_along_axis",
    "cross",
    "dim_apply",
    "equal",
    "explain",
    "flip",
    "fuse",
    "generic_filter",
    "greater",
    "greater_equal",
    "group_apply",
    "implements",
    "lazy",
    "less",
    "less_equal",
    "not_equal",
    "options",
    "rolling_apply",
    "sparse",
    "vectorize",
]

if _typing.TYPE_CHECKING:
    from axiswise import sparse
    from axiswise.api.comparisons import equal, greater, greater_equal, less, less_equal, not_equal
    from axiswise.api.cross import cross
    from axiswise.api.flip import flip
    from axiswise.api.fuse import fuse
    from axiswise.api.generic_filter import generic_filter
    from axiswise.api.group_apply import group_apply
    from axiswise.api.lazy import lazy
    from axiswise.api.rolling_apply import rolling_apply
    from axiswise.expressions.expr import Expr
else:
    _COMPARISONS = ("equal", "greater", "greater_equal", "less", "less_equal", "not_equal")
    _HOMES = {
        **{name: f"api.{name}" for name in ("cross", "flip", "fuse", "lazy")},
        **{name: f"api.{name}" for name in ("generic_filter", "group_apply", "rolling_apply")},
        **dict.fromkeys(_COMPARISONS, "api.comparisons"),
        "Expr": "expressions.expr",
        "sparse": "sparse",
        "__pandas_udf__": "tabular.engine",
    }

    def __getattr__(name: str) -> object:
        """These names need the whole compiler. A program that finds its kernels on disk does without."""
        if name not in _HOMES:
            raise AttributeError(f"module 'axiswise' has no attribute {name!r}{_advice(name)}")
        with _LOCK:
            home = _importlib.import_module(f"axiswise.{_HOMES[name]}")
        return globals().setdefault(name, home if name == "sparse" else getattr(home, name))

    def _advice(name: str) -> str:
        """For one of NumPy's functions, which a user may look for here."""
        if name.startswith("_") or not callable(function := vars(_numpy).get(name)):
            return ""
        if isinstance(function, type):
            return f"; write `np.{name}`"
        fused = f"write `np.{name}` inside a function that `aw.fuse` wraps, or on `aw.lazy(x)`"
        along = f", or for each fiber `aw.apply_along_axis(np.{name}, axis, x)`"
        return f"; {fused}{'' if isinstance(function, _numpy.ufunc) else along}"

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
