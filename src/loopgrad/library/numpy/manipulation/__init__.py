"""Viewing, joining, splitting and padding arrays. Read `shapes.py` first."""
