"""`scipy.signal`. Read `filters.py` first."""
