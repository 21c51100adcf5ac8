"""The factorisations' values, with no derivatives. `routines.py` is the way in.

The portable algorithms work on one matrix, and run as plain NumPy too. They choose by `np.where`
rather than by `if` where they can, so that a stack runs with one matrix on each SIMD lane.
"""
