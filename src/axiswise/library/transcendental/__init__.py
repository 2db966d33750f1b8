"""Exponentials, logarithms, powers, trigonometry and special functions, in the compiled subset.

Every routine is straight-line code on its common path, with no table look-up, so it runs with one element
per SIMD lane and needs no math library on any target. Rare arguments sit under an `if`.

"Error" in a docstring is the largest seen on a million or so arguments from the whole range, in units in the
last place (ULP) of the true value, for float32 and then float64. Importing this package registers them all.
"""

from axiswise.library.transcendental import (
    error_function,
    exponential,
    gamma,
    hyperbolic,
    inverse_trigonometric,
    log_sum,
    logarithm,
    math_module,
    power,
    roots,
    trigonometric,
)

__all__ = [
    "error_function",
    "exponential",
    "gamma",
    "hyperbolic",
    "inverse_trigonometric",
    "log_sum",
    "logarithm",
    "math_module",
    "power",
    "roots",
    "trigonometric",
]
