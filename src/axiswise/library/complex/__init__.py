"""Complex numbers: NumPy's, and Python's own."""
