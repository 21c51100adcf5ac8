"""The solvers that run as compiled code, in the steps that SciPy's own take.

They cover the usual options, and only for as long as all goes well. Read `attempts.py` first.
"""
