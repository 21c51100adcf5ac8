"""The public derivatives. Read `derivatives.py` first, then `modes.py`, which does their work."""
