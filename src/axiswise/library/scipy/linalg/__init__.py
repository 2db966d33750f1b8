"""`scipy.linalg`, for small matrices. It computes in float64, on `library.linalg`."""
