"""Exponentials, logarithms, powers, trigonometry and special functions, in the compiled subset.

Every routine is straight-line code on its common path, with no table look-up, so it runs with one element
per SIMD lane and needs no math library on any target. Rare arguments sit under an `if`.

"Error" in a docstring is the largest seen on a million or so arguments from the whole range, in units in the
last place (ULP) of the true value, for float32 and then float64.
"""
