"""The public calls on xarray, pandas and Dask.

`dispatch` takes one layer at a time off the arguments of a `Call`, and puts it back on the results:

- `datasets` maps over a Dataset's variables;
- `labelled` lines operands up by name (`alignment`), checks their labels, and labels the results;
- `chunked` makes a Dask task of each block (`blocks`);
- `naming` gives new axes, and dicts of results, the names that the call has for them.

`dask_graph` turns the graph of an expression into a Dask array.
"""
