"""`scipy.interpolate`, for values of one variable."""
