"""`scipy.optimize`. Its own binaries find the values, and `implicit.py` gives the slopes."""
