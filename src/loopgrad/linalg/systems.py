"""Linear systems, inverses and the LU factorisation, with their derivatives."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..api.autodiff import linear
from ..api.autodiff.custom import custom_jvp
from ..api.autodiff.derivatives import stop_gradient
from ..library.compile_time import derivative_order, fixed, flag
from .kernels import lapack, routines
from .kernels.basics import adjoint
from .kernels.choice import takes_lapack
from .kernels.stacks import each_matrix
from .matrices import diagonal, identities, is_diagonal, triangle
from .slopes import may_be_transposed, with_slope

_solve = custom_jvp(routines.solve, (2,))
_solve_triangular = custom_jvp(routines.solve_triangular, (2, 3, 4))


def solve(a: Any, b: Any, method: Any) -> Any:
    """The solutions, and which matrices are singular. Those have NaN for theirs."""
    if not may_be_transposed():
        return _solve(a, b, method)
    packed, pivots = lu(a, method)
    return _solve_with(packed, row_order(pivots, a.shape[-2]), b)


def solve_triangular(a: Any, b: Any, lower: Any, unit_diagonal: Any, method: Any) -> Any:
    if may_be_transposed():
        if blas_takes_tangents(a, b):
            return tangents_by_triangle("trsm", a, b, lower, unit_diagonal)
        return routines.solve_triangular(a, b, lower, unit_diagonal, "substitution")
    return _solve_triangular(a, b, lower, unit_diagonal, method)


def blas_takes_tangents(a: Any, b: Any) -> Any:
    """In the last derivative's rule the matrix is a constant, and BLAS can apply its transpose."""
    return not derivative_order() and a.ndim == 2 and takes_lapack("solve_triangular", None, a, b)


def tangents_by_triangle(name: str, a: Any, b: Any, lower: Any, unit_diagonal: Any = False) -> Any:
    def apply(x: Any, is_transposed: Any) -> Any:
        if is_transposed:
            return lapack.by_triangle(name, a, x, lower, unit_diagonal, True)
        return lapack.by_triangle(name, a, x, lower, unit_diagonal)

    return linear.inverse(apply, False, b)


def inverse(a: Any) -> Any:
    """The inverses, and which matrices are singular. Those have NaN for theirs."""
    x, is_singular = routines.solve(stop_gradient(a), identities(a), None)
    return with_slope(lambda a, da, x: -(x @ da @ x), a, x), is_singular


def triangular_inverse(a: Any, lower: Any, unit_diagonal: Any = False) -> Any:
    """A zero on the diagonal spoils only the rows of L's inverse, or columns of U's, from it on."""
    if lower:
        return _solve_triangular(a, identities(a), True, unit_diagonal, None)
    return triangular_inverse(a.mT, True, unit_diagonal).mT


def _inverse_pays(a: Any, b: Any) -> Any:
    """Whether there are enough right-hand sides for an inverse to beat substitution."""
    return not blas_takes_tangents(a, b) and 8 * b.shape[-1] >= b.shape[-2]


@_solve_triangular.defjvp
def _solve_triangular_jvp(
    lower: Any, unit_diagonal: Any, method: Any, primals: Any, tangents: Any
) -> Any:
    (a, b), (da, db) = primals, tangents
    x = _solve_triangular(a, b, lower, unit_diagonal, method)
    change = db - triangle(da, lower, unit_diagonal) @ x
    if _inverse_pays(a, b):
        return x, triangular_inverse(a, lower, unit_diagonal) @ change
    return x, solve_triangular(a, change, lower, unit_diagonal, None)


@_solve.defjvp
def _solve_jvp(method: Any, primals: Any, tangents: Any) -> Any:
    (a, b), (da, db) = primals, tangents
    count = b.shape[-1]
    if _inverse_pays(a, b):
        both, is_singular = _solve(a, np.concatenate((b, identities(a)), -1), method)
        x = both[..., :count].copy()
        return (x, is_singular), (both[..., count:] @ (db - da @ x), None)
    # The two solves share one factorisation.
    packed, pivots = lu(a, method)
    order = row_order(pivots, a.shape[-2])
    x, is_singular = _solve_with(packed, order, b)
    return (x, is_singular), (solve_factored(packed, order, db - da @ x), None)


def _solve_with(packed: Any, order: Any, b: Any) -> Any:
    is_singular = np.any(diagonal(packed) == 0, -1)
    spoiler = np.where(is_singular, np.nan, b.real.dtype.type(1))[..., None, None]
    return solve_factored(packed, order, b) * spoiler, is_singular


def solve_factored(packed: Any, order: Any, b: Any) -> Any:
    halfway = solve_triangular(packed, permuted(b, order), True, True, None)
    return solve_triangular(packed, halfway, False, False, None)


def is_transposed(trans: Any) -> Any:
    """SciPy's `trans` is 0 or "N" for a matrix, 1 or "T" for its transpose, and 2 or "C" for both
    that and the conjugate.
    """
    if trans not in (0, 1, 2, "N", "T", "C"):
        raise ValueError("trans must be 0, 1, 2, 'N', 'T' or 'C'")
    return trans not in (0, "N")


def solve_either_way(
    a: Any, b: Any, trans: Any, lower: Any, unit_diagonal: Any, method: Any = None
) -> Any:
    """A triangular solve with SciPy's `trans`."""
    trans, lower, unit_diagonal = fixed(trans), flag(lower), flag(unit_diagonal)
    if is_transposed(trans):
        a, lower = adjoint(a) if trans in (2, "C") else a.mT, not lower
    return solve_triangular(a, b, lower, unit_diagonal, method)


def row_order(pivots: Any, count: Any) -> Any:
    """The rows of the matrix, in the order that the swaps leave them in."""

    def follow(swaps: Any) -> Any:
        order = np.arange(count)
        for i, j in enumerate(swaps[0]):
            order[i], order[j] = order[j], order[i]
        return (order,)

    return each_matrix(follow, pivots[..., None, :])[0]


def permuted(a: Any, order: Any) -> Any:
    """`a[order]`, for each matrix."""
    return each_matrix(lambda x, rows: (x[rows[0]],), a, order[..., None, :])[0]


def unpacked(packed: Any, rank: Any) -> Any:
    """L and U."""
    left = packed[..., :rank]
    return np.tril(left, -1) + is_diagonal(left), np.triu(packed[..., :rank, :])


def lu_factors(a: Any, permute_l: Any, p_indices: Any, method: Any = None) -> Any:
    """What SciPy's `lu` returns: P, L and U with `a = P @ L @ U`, or `P @ L` and U."""
    (packed, pivots), count = lu(a, method), a.shape[-2]
    lower, upper = unpacked(packed, pivots.shape[-1])
    places = np.argsort(row_order(pivots, count), -1)
    if permute_l:
        return permuted(lower, places), upper
    if p_indices:
        return places.astype(np.int32), lower, upper
    return (places[..., None] == np.arange(count)).astype(packed.real.dtype), lower, upper


def lu(a: Any, method: Any) -> Any:
    return with_slope(_lu_slope, a, routines.lu(stop_gradient(a), method))


def _lu_slope(a: Any, da: Any, found: Any) -> Any:
    packed, pivots = found
    k = pivots.shape[-1]
    lower, upper = unpacked(packed, k)
    da = permuted(da, row_order(pivots, packed.shape[-2]))
    upper_inverse = triangular_inverse(upper[..., :k], False)
    seen = triangular_inverse(lower[..., :k, :], True, True) @ da[..., :k, :]
    d_upper = np.triu(seen - np.tril(seen[..., :k] @ upper_inverse, -1) @ upper)
    slope = np.zeros_like(packed)
    slope[..., :k] = np.tril((da[..., :k] - lower @ d_upper[..., :k]) @ upper_inverse, -1)
    slope[..., :k, :] += d_upper
    return slope, None
