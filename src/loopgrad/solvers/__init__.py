"""SciPy's solvers: roots, optima, differential equations and integrals.

Read `implicit.py` for their derivatives, and `calling.py` for how SciPy's binaries get the user's
function.
"""
