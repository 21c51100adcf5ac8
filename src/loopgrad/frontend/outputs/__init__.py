"""What leaves a call: its result, and its changes to the caller's objects.

Read `results.py` first.
"""
