"""Sorting, and the searches and sets that rest on it. Read `sorting.py` first."""
