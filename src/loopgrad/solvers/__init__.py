"""SciPy's solvers: roots, optima, differential equations and integrals."""
