"""Making arrays. Read `filling.py` first."""
