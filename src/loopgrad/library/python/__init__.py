"""Python's standard library, with a file for each module. Read `bisect.py` first."""
