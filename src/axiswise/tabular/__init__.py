"""pandas' engine: `df.apply(f, engine=aw)` and `series.map(f, engine=aw)`. Only pandas ever loads it.

- `engine` takes pandas' calls, and `running` runs one on the usual kernels.
- `dialect` tells the front end what rows, Series and strings do, and `returning` stores what is returned.
- `sheet` gives the kernel the columns that it asks for, as `columns`. `encoding` numbers their strings.
- `outcomes` turns what the kernel has stored into pandas' answer.
"""
