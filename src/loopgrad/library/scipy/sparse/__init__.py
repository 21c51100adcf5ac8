"""`scipy.sparse`: matrices that compiled code builds, combines and returns.

Note [Sparse matrices]
A matrix is a *pattern*, which says where its entries are, and the entries, which are one compiled
array and so have derivatives. All that concerns patterns is left to SciPy. It is asked to do the
operation to matrices whose entries are their own positions, and the program moves the real entries
by its answer, a *plan*. Each place in the program remembers the plans for its last few patterns.

SciPy leaves out of most results the entries that come to zero. Those may still have a slope, so
under a derivative they stay, marked as *ghosts*, until something asks what SciPy would have stored.

Read `storage.py` first, then `plans.py` and `moving.py`. The solvers are in `solvers/sparse/`.
"""
