"""`lg.linalg`: factorisations with a choice of method, which never raise on values.

A matrix that is not finite, or that has no such factorisation, gets NaN for all of its results.
The rest of its stack is not affected.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.linalg._linalg import EighResult, QRResult, SVDResult

from ..api.control import compiled
from ..library.arguments import inexact
from . import factors, spectral, systems
from .kernels.basics import adjoint
from .kernels.stacks import is_finite
from .matrices import (
    as_lower,
    diagonal,
    inexact_dtype,
    is_lower,
    like_right_side,
    matrices,
    named,
    square,
    system,
)


def _only_if(is_good: Any, x: Any) -> Any:
    """A product, where choosing NaN would give a bad matrix the harmless derivative 0."""
    if np.all(is_good):
        return x
    return x * np.where(is_good, 1, np.nan).astype(x.real.dtype)[..., None, None]


@compiled
def qr(a: Any, mode: str = "reduced", *, method: str | None = None) -> Any:
    """`(Q, R)`, "reduced" or "complete", or `R` for the mode "r". By "householder" or "lapack"."""
    if mode not in ("reduced", "complete", "r"):
        raise ValueError("the modes are 'reduced', 'complete' and 'r'")
    q, r = factors.qr(inexact(matrices(a)), mode == "complete", method)
    return r if mode == "r" else named(QRResult, q, r)


@compiled
def lu(
    a: Any, permute_l: bool = False, *, p_indices: bool = False, method: str | None = None
) -> Any:
    """`(P, L, U)` with `a = P @ L @ U`, or `(P @ L, U)`. By "elimination" or "lapack".

    With `p_indices`, `P` is a vector, and `a = L[P] @ U`.
    """
    a = inexact(matrices(a))
    found, is_good = systems.lu_factors(a, permute_l, p_indices, method), is_finite(a)
    return tuple([x if x.dtype.kind == "i" else _only_if(is_good, x) for x in found])


@compiled
def cholesky(a: Any, *, upper: bool = False, method: str | None = None) -> Any:
    """The lower or upper factor, from that triangle of `a`. By "elimination" or "lapack"."""
    factor = factors.cholesky(as_lower(inexact(square(a)), not upper), method)[0]
    factor = _only_if(np.all(np.isfinite(diagonal(factor)), -1), factor)
    return adjoint(factor).copy() if upper else factor


@compiled
def eigh(a: Any, UPLO: str = "L", *, eigvals_only: bool = False, method: str | None = None) -> Any:
    """Ascending eigenvalues and vectors, from one triangle. By "jacobi", "qdwh" or "lapack"."""
    w, v = spectral.eigh(as_lower(inexact(square(a)), is_lower(UPLO)), not eigvals_only, method)
    return w if eigvals_only else named(EighResult, w, v)


@compiled
def svd(
    a: Any, full_matrices: bool = True, compute_uv: bool = True, *, method: str | None = None
) -> Any:
    """`(U, S, Vh)` with `S` descending, or `S` alone. By "jacobi", "qdwh" or "lapack"."""
    u, s, vh = spectral.svd(inexact(matrices(a)), full_matrices, compute_uv, method)
    return named(SVDResult, u, s, vh) if compute_uv else s


@compiled
def polar(a: Any, side: str = "right", *, method: str | None = None) -> Any:
    """`(u, p)` with `a = u @ p`, or `a = p @ u` for the side "left". By "qdwh" or "svd".

    `u` has orthonormal columns or rows, and `p` is positive semidefinite.
    """
    a = inexact(matrices(a))
    if side == "right":
        return spectral.polar(a, method)
    if side != "left":
        raise ValueError("the sides are 'right' and 'left'")
    u, p = spectral.polar(adjoint(a), method)
    return adjoint(u).copy(), p


@compiled
def solve(a: Any, b: Any, *, method: str | None = None) -> Any:
    """`x` with `a @ x = b`, where `b` is a vector or matrices. By "elimination" or "lapack"."""
    a, b = square(a), np.asarray(b)
    left, right = system(a, b, inexact_dtype(a, b))
    return like_right_side(_only_if(is_finite(left), systems.solve(left, right, method)[0]), b)


@compiled
def solve_triangular(
    a: Any,
    b: Any,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    *,
    method: str | None = None,
) -> Any:
    """As `solve`, for one triangle of `a`. By "substitution" or "lapack".

    `trans` is 0 or "N" for `a` itself, 1 or "T" for its transpose, and 2 or "C" for its adjoint.
    """
    a, b = square(a), np.asarray(b)
    left, right = system(a, b, inexact_dtype(a, b))
    x = systems.solve_either_way(left, right, trans, lower, unit_diagonal, method)
    # A bad entry off the diagonal always reaches `x`, so `a` need not be read again.
    is_good = is_finite(x)
    if not unit_diagonal:
        is_good = is_good & np.all(np.isfinite(diagonal(left)), -1)
    return like_right_side(_only_if(is_good, x), b)
