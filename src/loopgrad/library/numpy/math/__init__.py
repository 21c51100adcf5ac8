"""Elementwise functions, products and transforms. Read `elementwise.py` first."""
