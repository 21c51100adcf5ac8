"""Linear algebra: `lg.linalg` itself, and `np.linalg` and `scipy.linalg` for compiled code.

`kernels/` finds the values. The modules beside it add derivatives, and then each interface's
arguments, dtypes and exceptions.
"""

from . import norms, numpy_linalg, products, scipy_others, scipy_systems, sparse_systems, structured
from .public import cholesky, eigh, lu, polar, qr, solve, solve_triangular, svd

__all__ = ["cholesky", "eigh", "lu", "polar", "qr", "solve", "solve_triangular", "svd"]
