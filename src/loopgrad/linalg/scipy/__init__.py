"""`scipy.linalg` and `scipy.sparse.linalg`. Read `systems.py` first."""
