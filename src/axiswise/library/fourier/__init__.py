"""Fourier and cosine transforms in one dimension, of any length.

Inside this package, `pairs` are complex numbers as floats: each real part, and then its imaginary part.
"""
