"""`scipy.optimize`. Each solver takes the steps of the method that SciPy uses, to find the same answer."""
