"""The factorisations of stacks of floating or complex matrices, for compiled code to call.

They never write to their arguments, never raise on values, and always end. No matrix with a
non-finite entry reaches LAPACK: elimination lets such entries spread, and the other routines fill
that matrix's results with NaN. A `method` of None leaves it to `choice.py`.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from . import elimination, householder, jacobi, lapack, qdwh, spectra
from .basics import adjoint
from .choice import choose
from .stacks import each_finite, each_matrix


def qr(a: Any, complete: Any, method: Any = None) -> Any:
    """`q` and `r`, with LAPACK's signs."""
    rank = min(a.shape[-2], a.shape[-1])
    width = a.shape[-2] if complete else rank
    if choose("qr", a, method) == "lapack":
        return lapack.qr(a, rank, width)
    return each_finite(lambda x: householder.qr(x, rank, width), a)


def lu(a: Any, method: Any = None) -> Any:
    """Both factors in one matrix, and the row that each was swapped with in turn."""
    rank = min(a.shape[-2], a.shape[-1])
    if choose("lu", a, method) == "lapack":
        return lapack.lu(a, rank)
    return each_matrix(lambda x: elimination.lu(x, rank), a)


def solve(a: Any, b: Any, method: Any = None) -> Any:
    """The solutions, and which matrices are singular. Those have NaN for theirs."""
    if choose("solve", a, method) == "lapack":
        return lapack.solve(a, b)
    return each_matrix(elimination.solve, a, b)


def cholesky(a: Any, method: Any = None) -> Any:
    """The lower factors, and which matrices are not positive definite. Those get NaN."""
    if choose("cholesky", a, method) == "lapack":
        return lapack.cholesky(a)
    return each_matrix(elimination.cholesky, a)


def solve_triangular(a: Any, b: Any, lower: Any, unit_diagonal: Any, method: Any = None) -> Any:
    """A zero on the diagonal is divided by."""
    if choose("solve_triangular", a, method) == "lapack":
        return lapack.solve_triangular(a, b, lower, unit_diagonal)
    return each_matrix(lambda x, y: (elimination.substitute(x, y, lower, unit_diagonal),), a, b)[0]


def eigh(a: Any, with_vectors: Any, method: Any = None) -> Any:
    """Ascending eigenvalues, and the eigenvectors or None, from the lower triangles."""
    method = choose("eigh", a, method)
    if method == "lapack":
        found = lapack.eigh(a, with_vectors)
    else:
        diagonalise = jacobi.eigh if method == "jacobi" else qdwh.eigh
        found = each_finite(lambda x: spectra.eigh(x, with_vectors, diagonalise), a, True)
    return found if with_vectors else (found[0], None)


def svd(a: Any, full_matrices: Any, with_vectors: Any, method: Any = None) -> Any:
    """`u` or None, descending singular values, and `vh` or None."""
    (m, n), method = a.shape[-2:], choose("svd", a, method)
    rank = min(m, n)
    u_shape = (*a.shape[:-1], m if full_matrices else rank)
    vh_shape = (*a.shape[:-2], n if full_matrices else rank, n)
    if method == "lapack":
        found = lapack.svd(a, rank, (u_shape, vh_shape) if with_vectors else (), full_matrices)
    else:
        orthogonalise = jacobi.orthogonalise if method == "jacobi" else qdwh.orthogonalise
        tall = _as_tall(a)
        width = tall.shape[-2] if full_matrices else rank
        found = each_finite(lambda x: spectra.svd(x, width, with_vectors, orthogonalise), tall)
        if with_vectors:
            s, u, vh = found
            if m < n:
                found = s, adjoint(vh).copy().reshape(u_shape), adjoint(u).copy().reshape(vh_shape)
            else:
                found = s, u.reshape(u_shape).copy(), vh.reshape(vh_shape).copy()
    return (found[1], found[0], found[2]) if with_vectors else (None, found[0], None)


def polar(a: Any, method: Any = None) -> Any:
    """`u` with orthonormal columns or rows, and positive semidefinite `h`, with `a = u @ h`."""
    if choose("polar", a, method) == "svd":
        left, _, right = svd(a, False, True)
        u = left @ right
    else:
        (u,) = each_finite(spectra.unitary_factor, _as_tall(a))
        is_wide = a.shape[-2] < a.shape[-1]
        u = adjoint(u).copy().reshape(a.shape) if is_wide else u.reshape(a.shape).copy()
    half = adjoint(u) @ a / 2
    return u, half + adjoint(half)


def eig(a: Any, with_vectors: Any) -> Any:
    """Complex eigenvalues, and complex eigenvectors or None."""
    found = lapack.eig(a, with_vectors)
    return found if with_vectors else (found[0], None)


def _as_tall(a: Any) -> Any:
    m, n = a.shape[-2:]
    shape = (*a.shape[:-2], max(m, n), min(m, n))
    return np.reshape(adjoint(a).copy() if m < n else a.copy(), shape)
