"""`scipy.sparse.linalg`. Read `api/autodiff/linear.py` for derivatives, then `direct.py`."""
