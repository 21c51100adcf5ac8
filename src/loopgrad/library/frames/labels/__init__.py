"""Finds positions by labels, and picks or aligns rows and columns by them."""
