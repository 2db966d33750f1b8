"""`np.linalg` and least-squares fits, for the small matrices that one fiber makes."""
