"""Elementwise functions, products and calculus. Read `elementwise.py` first."""
