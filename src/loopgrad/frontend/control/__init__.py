"""Branches and loops whose course only the running program knows.

Read `branches.py` first. `joins/` merges the heaps of paths that meet, and `loops.py` repeats that
until it reaches a fixed point.
"""
