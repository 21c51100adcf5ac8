"""Primitives on single numbers, applied to every element. Read `table.py` first."""
