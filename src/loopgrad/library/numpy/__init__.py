"""NumPy, in the families of its own reference.

Read `own_source.py` first, which names the functions that need no version here.
"""
