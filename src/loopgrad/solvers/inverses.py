"""What applies the inverse of a constant Jacobian, and gives NaN if that is singular."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..api.autodiff.derivatives import jacfwd
from ..library.compile_time import is_settled
from ..library.quiet_calls import as_constant
from ..linalg.kernels.elimination import substitute
from ..linalg.systems import lu, row_order
from .sparse.operands import scipys

# A dense Jacobian by more unknowns takes seconds to factor, and hundreds of megabytes.
_MOST_DENSE = 5000


def largest(x: Any) -> Any:
    return np.max(np.abs(x), initial=0)


def solver_at(residual: Any, x: Any) -> Any:
    if is_settled(len(x) > _MOST_DENSE):
        return _sparse_solver(as_constant(jacfwd(residual, sparse=True), x.copy()))
    factors = as_constant(lambda: factored(jacfwd(residual)(x.copy())))
    return lambda b: solved(factors, b)


def _sparse_solver(matrix: Any) -> Any:
    _require_square(matrix)
    return scipys("splu")(matrix.tocsc()).solve


def _require_square(matrix: Any) -> None:
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError("The residual must have as many numbers as the solution.")


def factored(matrix: Any) -> Any:
    _require_square(matrix)
    rows, columns, matrix = _balanced(matrix)
    packed, pivots = lu(matrix, None)
    is_regular = np.all(np.abs(np.diagonal(packed)) > 8 * len(rows) * np.finfo(packed.dtype).eps)
    return np.where(is_regular, columns, np.nan), packed, row_order(pivots, len(rows)), rows


def solved(factors: Any, b: Any) -> Any:
    columns, packed, order, rows = factors
    halfway = substitute(packed, (rows * b)[order, None], True, True)
    return columns * substitute(packed, halfway, False, False)[:, 0]


def regular_inverse(matrix: np.ndarray) -> np.ndarray:
    """The same for the host, as a matrix."""
    with np.errstate(all="ignore"):
        rows, columns, matrix = _balanced(matrix)
    if not np.linalg.cond(np.nan_to_num(matrix), 1) * len(matrix) * np.finfo(float).eps < 1:
        return np.full_like(matrix, np.nan)
    return columns[:, None] * np.linalg.inv(matrix) * rows


def _balanced(matrix: Any) -> Any:
    """Scaled by rows and by columns, so that units do not decide whether it is singular."""
    rows = 1 / np.max(np.abs(matrix), 1, initial=0)
    columns = 1 / np.max(np.abs(matrix * rows[:, None]), 0, initial=0)
    return rows, columns, matrix * rows[:, None] * columns
