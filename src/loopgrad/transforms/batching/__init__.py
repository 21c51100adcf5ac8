"""Runs all the lanes of a `map` at once. Read `inward.py` first."""
