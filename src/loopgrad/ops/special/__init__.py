"""SciPy's ufuncs as one elementwise primitive, with derivatives. Read `primitive.py` first."""
