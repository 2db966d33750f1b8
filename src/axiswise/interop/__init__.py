"""From the objects that hold users' data to NumPy arrays, and back."""
