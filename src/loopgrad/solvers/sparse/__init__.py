"""`scipy.sparse.linalg`. Read `linear.py` for the derivatives, and then `direct.py`."""
