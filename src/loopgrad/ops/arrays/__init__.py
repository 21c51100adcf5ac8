"""Primitives on whole arrays. `ordering.py` is the shortest: read it first."""
