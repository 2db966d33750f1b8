"""Lazy expressions: a graph of whole-array operations, cut into kernels that the ordinary engine runs.

expr, functions, handle        what users touch: NumPy's protocols, views and writes
elementwise, reductions, views build the nodes of `graph`, checking shapes and dtypes
planning, lowering, paths      from a graph's structure to kernels, each a `program` for the front end
evaluation, launch             from kernels and arrays to calls of the engine
"""
