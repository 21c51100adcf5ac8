"""`np.linalg`: its arguments, dtypes and exceptions. Read `functions.py` first."""
