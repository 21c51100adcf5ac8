"""Arrays of the dtypes that the IR lacks: times, float16 and records.

Read Note [Encoded arrays] in `inputs/codes.py` first, then `parts.py`. NumPy's functions of them
are in `library/numpy/encoded/`.
"""
