"""Reading and writing elements by their positions. Read `selecting.py` first."""
