"""Compile a plain Python/NumPy function and run it along any axis, with SIMD and threads."""

from axiswise.api.apply_along_axis import apply_along_axis
from axiswise.api.comparisons import equal, greater, greater_equal, less, less_equal, not_equal
from axiswise.api.cross import cross
from axiswise.api.dim_apply import dim_apply
from axiswise.api.explain import explain
from axiswise.api.flip import flip
from axiswise.api.fuse import fuse
from axiswise.api.lazy import lazy
from axiswise.api.options import options
from axiswise.api.vectorize import vectorize
from axiswise.errors import FallbackWarning, UnsupportedError
from axiswise.lazy.expr import Expr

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
    "greater",
    "greater_equal",
    "lazy",
    "less",
    "less_equal",
    "not_equal",
    "options",
    "vectorize",
]
