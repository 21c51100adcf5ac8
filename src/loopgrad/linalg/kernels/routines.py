"""The factorisations of stacks of floating or complex matrices, for compiled code to call.

They never write to their arguments, never raise on values, and always end. No matrix with a
non-finite entry reaches LAPACK: elimination lets such entries spread, and the other routines fill
that matrix's results with NaN. A `method` of None leaves it to `choice.py`.
"""

from __future__ import annotations

from typing import Any

from ...frontend.arrays import memory
from ...frontend.arrays.broadcasting import conform
from ...frontend.arrays.conversion import as_atom
from ...frontend.registry import helper
from ...frontend.state import Trace
from ...frontend.values import Value
from ...library.arguments import indices_argument
from . import elimination, householder, jacobi, lapack, qdwh, spectra
from .basics import adjoint, hermitian_part, normalised
from .choice import iteration, polar_method, takes_lapack
from .stacks import each_finite, each_matrix


def qr(a: Any, complete: Any, method: Any = None) -> Any:
    """`q` and `r`, with LAPACK's signs."""
    rank = min(a.shape[-2], a.shape[-1])
    width = a.shape[-2] if complete else rank
    if takes_lapack("qr", method, a):
        return lapack.qr(a, rank, width)
    return each_finite(lambda x: householder.qr(x, rank, width), a)


def lu(a: Any, method: Any = None) -> Any:
    """Both factors in one matrix, and the row that each was swapped with in turn."""
    rank = min(a.shape[-2], a.shape[-1])
    if takes_lapack("lu", method, a):
        return lapack.lu(a, rank)
    return each_matrix(lambda x: elimination.lu(x, rank), a)


def solve(a: Any, b: Any, method: Any = None) -> Any:
    """The solutions, and which matrices are singular. Those have NaN for theirs."""
    if takes_lapack("solve", method, a, b):
        return lapack.solve(a, b)
    return each_matrix(elimination.solve, a, b)


def cholesky(a: Any, method: Any = None) -> Any:
    """The lower factors, and which matrices are not positive definite. Those get NaN."""
    if takes_lapack("cholesky", method, a):
        return lapack.cholesky(a)
    return each_matrix(elimination.cholesky, a)


def solve_triangular(a: Any, b: Any, lower: Any, unit_diagonal: Any, method: Any = None) -> Any:
    """A zero on the diagonal is divided by."""
    if takes_lapack("solve_triangular", method, a, b):
        return lapack.solve_triangular(a, b, lower, unit_diagonal)
    return each_matrix(lambda x, y: (elimination.substitute(x, y, lower, unit_diagonal),), a, b)[0]


def eigh(a: Any, with_vectors: Any, method: Any = None) -> Any:
    """Ascending eigenvalues, and the eigenvectors or None, from the lower triangles."""
    if takes_lapack("eigh", method, a):
        found = lapack.eigh(a, with_vectors)
    else:
        diagonalise = jacobi.eigh if iteration(method, a) == "jacobi" else qdwh.eigh
        found = each_finite(lambda x: spectra.eigh(x, with_vectors, diagonalise), a, True)
    return found if with_vectors else (found[0], None)


def svd(a: Any, full_matrices: Any, with_vectors: Any, method: Any = None) -> Any:
    """`u` or None, descending singular values, and `vh` or None."""
    if takes_lapack("svd", method, a):
        found = lapack.svd(a, full_matrices, with_vectors)
    else:
        is_jacobi = iteration(method, a) == "jacobi"
        orthogonalise = jacobi.orthogonalise if is_jacobi else qdwh.orthogonalise
        found = _portable_svd(a, full_matrices, with_vectors, orthogonalise)
    return (found[1], found[0], found[2]) if with_vectors else (None, found[0], None)


def _portable_svd(a: Any, full_matrices: Any, with_vectors: Any, orthogonalise: Any) -> Any:
    (m, n), tall = a.shape[-2:], _as_tall(a)
    rank = min(m, n)
    width = tall.shape[-2] if full_matrices else rank
    found = each_finite(lambda x: spectra.svd(x, width, with_vectors, orthogonalise), tall)
    if not with_vectors:
        return found
    s, u, vh = found
    u_shape = (*a.shape[:-1], m if full_matrices else rank)
    vh_shape = (*a.shape[:-2], n if full_matrices else rank, n)
    if m < n:
        return s, _shaped(adjoint(vh), u_shape), _shaped(adjoint(u), vh_shape)
    return s, _shaped(u, u_shape), _shaped(vh, vh_shape)


def polar(a: Any, method: Any = None) -> Any:
    """`u` with orthonormal columns or rows, and positive semidefinite `h`, with `a = u @ h`."""
    if polar_method(method) == "svd":
        left, _, right = svd(a, False, True)
        u = left @ right
    else:
        (u,) = each_finite(lambda x: (qdwh.unitary_factor(normalised(x)[0]),), _as_tall(a))
        is_wide = a.shape[-2] < a.shape[-1]
        u = _shaped(adjoint(u), a.shape) if is_wide else _shaped(u, a.shape)
    return u, hermitian_part(adjoint(u) @ a)


def eig(a: Any, with_vectors: Any) -> Any:
    """Complex eigenvalues, and complex eigenvectors or None."""
    found = lapack.eig(a, with_vectors)
    return found if with_vectors else (found[0], None)


def _as_tall(a: Any) -> Any:
    m, n = a.shape[-2:]
    shape = (*a.shape[:-2], max(m, n), min(m, n))
    return _shaped(adjoint(a), shape) if m < n else _shaped(a, shape)


@helper
def _shaped(cx: Trace, a: Value, shape: Value) -> Value:
    """A copy whose lengths the compiler knows to be these, whichever branch it comes from."""
    lengths = tuple(indices_argument(cx, shape))
    return memory.new_array(cx, conform(cx, as_atom(cx, a), lengths, "a factor has another shape"))
