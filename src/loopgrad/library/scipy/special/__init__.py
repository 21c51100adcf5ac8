"""`scipy.special`. Read `logistic.py` first."""
