"""`np.random`. Read `streams.py` first."""
