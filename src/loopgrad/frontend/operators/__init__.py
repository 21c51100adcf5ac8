"""Operators, which depend on the kinds of two values at once, and NumPy's ufuncs.

Read `operators.py` first.
"""
