"""Linear algebra: `lg.linalg` itself, and `np.linalg` and `scipy.linalg` for compiled code.

`kernels/` finds the values. The modules beside it add derivatives, and then each interface's
arguments, dtypes and exceptions. Read `factors.py` first.
"""

from .numpy import functions, norms, products
from .public import cholesky, eigh, lu, polar, qr, solve, solve_triangular, svd
from .scipy import decompositions, matrix_functions, riccati, special_matrices, systems

__all__ = ["cholesky", "eigh", "lu", "polar", "qr", "solve", "solve_triangular", "svd"]
