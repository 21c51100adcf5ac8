"""Sums, extrema and statistics along axes. Read `reductions.py` first."""
