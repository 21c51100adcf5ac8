"""Making arrays, and asking them about themselves. Read `basic.py` first."""
