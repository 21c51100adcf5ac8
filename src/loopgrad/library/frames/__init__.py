"""pandas, Polars and xarray. Their source is never compiled, and nothing here imports them.

Note [Data frames]
A series or a frame is taken apart into labels and numbers. The numbers are compiled arrays, so they
fuse and have derivatives. All that concerns labels is left to the real package: to align, select,
shift or group, it is asked to do so to a series of positions, and the program gathers by its
answer. It also runs whatever `methods/` lacks, so the rest of it works without a derivative.

Such a call is made before the compiled part if it depends only on the inputs, and its result is
kept while they stay the same. Otherwise it is a host call. A compiled result remembers its
*origin*, the real calls that would give it, so `np.log(df.x).rolling(5).median()` is early too.

`data/` has the records and the early calls, `labels/` finds positions, `methods/` computes, and
`routing.py` chooses between those and the real package. Read `data/records.py` first.
"""
