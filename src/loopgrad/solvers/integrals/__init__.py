"""Integrals of functions. Read `quad.py` for their values and `slopes.py` for their derivatives."""
