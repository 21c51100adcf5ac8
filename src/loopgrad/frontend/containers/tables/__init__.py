"""Dicts and sets whose keys only the running program knows. Read `index.py` first.

Note [Hash tables]
A table's entries are a packed list of (key, value) pairs, so they hold whatever a list can, and
derivatives pass through them as they do through a list. A set's values are None. An entry never
moves: links between entries keep the order in which they came, and a deleted one is used again.

The index finds an entry by its key's hash. It is the table of CPython's sets, with the same hashes,
probes and growth, so going through its slots gives a set's members in Python's order. Equal keys
have equal hashes, so an index stays right when a join promotes its keys from ints to floats.

The index is written as IR, since a lookup is traced at each use and on each pass over a loop, and
a loop of Python source takes several joins of the whole heap.
"""
