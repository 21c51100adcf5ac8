"""NumPy's arrays and numbers as IR: memory and views, dtypes, broadcasting and subscripts.

Read `memory.py` first, then `conversion.py`.
"""
