"""`numpy.ma`. Read `parts.py` first."""
