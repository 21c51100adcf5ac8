"""Scalar functions as formulas that any back end can emit. Read `arithmetic.py` first."""
