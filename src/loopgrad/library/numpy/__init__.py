"""NumPy, in the families of its own reference. Read `creation/windows.py` first."""
