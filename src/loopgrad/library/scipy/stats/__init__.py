"""`scipy.stats`. Read `densities.py` first."""
