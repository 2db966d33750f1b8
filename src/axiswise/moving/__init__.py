"""Moving windows and neighbourhoods, on bare arrays.

- `rolling` and `neighbourhoods` make each window a fiber of the engine's, through `calling`;
- `spans` says which positions each window of `rolling` covers;
- `stretches` runs NumPy's reductions in time that does not grow with the width (`totals`), and its medians
  and quantiles in time that grows with its logarithm (`ranks`).
"""
