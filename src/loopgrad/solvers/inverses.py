"""What applies the inverse of a constant Jacobian, and gives NaN if that is singular."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..api.autodiff.derivatives import jacfwd
from ..library.compile_time import is_settled
from ..library.quiet_calls import as_constant
from ..linalg.kernels.elimination import substitute
from ..linalg.systems import inverse, lu, row_order
from .sparse.operands import scipys

# A dense Jacobian by more unknowns takes seconds to factor, and hundreds of megabytes.
_MOST_DENSE = 5000
# Up to here an inverse takes little longer than factors do, and compiles much sooner.
_MOST_INVERTED = 64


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
    if is_settled(len(rows) <= _MOST_INVERTED):
        undoing, pivots = _exchanged(matrix)
        factors: Any = (undoing,)
    else:
        packed, swaps = lu(matrix, None)
        factors, pivots = (packed, row_order(swaps, len(rows))), np.diagonal(packed)
    is_regular = np.all(np.abs(pivots) > 8 * len(rows) * np.finfo(matrix.dtype).eps)
    return np.where(is_regular, columns, np.nan), rows, factors


def solved(factored: Any, b: Any) -> Any:
    columns, rows, (matrix, *order) = factored
    if not order:
        return columns * (matrix @ (rows * b))
    halfway = substitute(matrix, (rows * b)[order[0], None], True, True)
    return columns * substitute(matrix, halfway, False, False)[:, 0]


def inverted(matrix: Any) -> Any:
    """It is not finite, or else is huge, if there is none."""
    return (_exchanged if is_settled(len(matrix) <= _MOST_INVERTED) else inverse)(matrix)[0]


def _exchanged(matrix: Any) -> Any:
    """The inverse and the pivots, by Gauss and Jordan's method. Every step has the same shape."""
    work, count = matrix.copy(), len(matrix)
    pivots, places, is_free = np.empty(count, work.dtype), np.arange(count), np.ones(count, bool)
    for k in range(count):
        place = places[k] = np.argmax(np.where(is_free, np.abs(work[k]), -1))
        factors, row = work[:, place].copy(), work[k].copy()
        pivots[k], is_free[place], row[place], work[:, place] = factors[k], False, 1, 0
        row *= 1 / pivots[k]
        work -= np.outer(factors, row)
        work[k] = row
    found = np.empty_like(work)
    found[places] = work[:, places]
    return found, pivots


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
