"""NumPy's functions of times, float16 and records, each by way of its version for plain numbers.

Read Note [Encoded arrays] in `frontend/inputs/codes.py` first, then `overriding.py`.
"""
