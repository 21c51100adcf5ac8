"""What a function's text says, before any value is known. Read `source.py` first."""
