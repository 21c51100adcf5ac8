"""Selecting, searching and sorting. Read `selecting.py` first."""
