"""Quantiles and histograms. Read `quantiles.py` first."""
