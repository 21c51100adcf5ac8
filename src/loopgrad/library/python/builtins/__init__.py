"""Python's built-in functions and types. Read `numbers.py` first."""
