"""Compile a plain Python/NumPy function and run it along any axis, with SIMD and threads."""

from axiswise.api.apply_along_axis import apply_along_axis
from axiswise.api.dim_apply import dim_apply
from axiswise.api.explain import explain
from axiswise.api.options import options
from axiswise.api.vectorize import vectorize
from axiswise.errors import FallbackWarning, UnsupportedError

__all__ = [
    "FallbackWarning",
    "UnsupportedError",
    "apply_along_axis",
    "dim_apply",
    "explain",
    "options",
    "vectorize",
]
