"""The numeric modules of the standard library."""
