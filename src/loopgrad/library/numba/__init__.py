"""Code written for Numba, compiled from its Python source. Read `dialect.py` first.

Numba is no dependency: it is imported only inside functions, which run once its objects are met.
"""
