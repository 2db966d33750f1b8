"""`scipy.signal`, on real numbers."""
