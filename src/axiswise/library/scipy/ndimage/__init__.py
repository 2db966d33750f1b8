"""`scipy.ndimage` along one axis at a time."""
