"""Lazy expressions: a graph of whole-array operations, cut into kernels that the ordinary engine runs.

- `expr`, `concrete`, `dispatch` and `applied` are what users touch. `functions` lists what they fuse.
- `handle`, `writing`, `eager`, `layouts` and `aliases` keep views and writes as eager NumPy would have them.
- `elementwise`, `views` and `reductions` build the nodes of `graph`. From those, `formulas`, `statistics`,
  `vectors`, `products`, `scans` and `joins` compose the rest of NumPy's functions.
- `planning` cuts a graph into stages, with `sharing`. `lowering` turns each into a `program` of `operations`,
  with `fiber_axis`, `recipes` and `paths`.
- `evaluation`, `launch` and `flattened` bind arrays to those kernels and call the engine.
"""
