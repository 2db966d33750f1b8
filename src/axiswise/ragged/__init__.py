"""Functions of rows that differ in length: a sparse tensor's fibers, and groups.

- `pieces` cuts work into fibers for the engine, and `calling` calls the user's function from inside one;
- `rows` has the kernels, and `traversal` runs them and leaves to Python the rows that exit;
- `labels` sorts positions into groups, and `groups` applies a function to those.
"""
