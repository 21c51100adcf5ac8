"""`scipy.linalg`'s orthogonal decompositions, and least squares."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ...frontend.registry import written_in_numpy
from ...ir import CompileError
from ...library.compile_time import derivative_order, flag, has_release, refuse, vendor
from ...library.results import in_any_order
from ...library.signatures import with_signature_of
from .. import factors, public, spectral, systems
from ..kernels.basics import adjoint, hermitian
from ..matrices import as_lower, like_right_side, matrices, square, system
from ..pseudoinverse import least_squares, pseudoinverse, spectral_norm
from .systems import checked, checked_system, in_scipy, lower_factor


@with_signature_of("scipy.linalg.qr")
def qr(a: Any, lwork: Any, mode: Any, check_finite: Any) -> Any:
    if mode == "raw":
        refuse("The mode 'raw' is not supported.", "Use 'economic'.")
    if mode not in ("full", "qr", "r", "economic"):
        raise ValueError("the modes are 'full', 'r', 'economic' and 'raw'")
    q, r = factors.qr(matrices(checked(a, check_finite), ValueError), mode != "economic", None)
    if mode == "r":
        return (r,) if r.ndim == 2 else r
    return in_any_order(q), r


@with_signature_of("scipy.linalg.eigh")
def eigh(
    a: Any, b: Any, lower: Any, eigvals_only: Any, check_finite: Any, subset_by_index: Any
) -> Any:
    a, lower = square(checked(a, check_finite), ValueError), flag(lower)
    with_vectors = not flag(eigvals_only)
    if b is None:
        w, v = spectral.eigh(as_lower(a, lower), with_vectors, None)
    else:
        b, a = checked_system(b, a, check_finite)
        undo = systems.triangular_inverse(lower_factor(b, lower), True)
        reduced = undo @ hermitian(as_lower(a, lower)) @ adjoint(undo)
        w, v = spectral.eigh(reduced, with_vectors, None)
        v = adjoint(undo) @ v if with_vectors else None
    if subset_by_index is not None:
        first, last = subset_by_index
        if not 0 <= first <= last < a.shape[-1]:
            raise ValueError("Requested eigenvalue indices are not valid.")
        w = w[..., first : last + 1].copy()
        v = v[..., first : last + 1].copy() if with_vectors else None
    return (w, in_any_order(v)) if with_vectors else w


@with_signature_of("scipy.linalg.eigvalsh")
def eigvalsh(a: Any, b: Any, lower: Any, check_finite: Any, subset_by_index: Any) -> Any:
    return eigh(a, b, lower, True, check_finite, subset_by_index)


@with_signature_of("scipy.linalg.eigvals")
def eigvals(a: Any, check_finite: Any) -> Any:
    return np.linalg.eigvals(square(checked(a, check_finite), ValueError))


@with_signature_of("scipy.linalg.eig")
def eig(a: Any, check_finite: Any) -> Any:
    w, v = np.linalg.eig(square(checked(a, check_finite), ValueError))
    return w, in_any_order(v)


@with_signature_of("scipy.linalg.svd")
def svd(
    a: Any, full_matrices: Any, compute_uv: Any, check_finite: Any, lapack_driver: Any = "gesdd"
) -> Any:
    if lapack_driver not in ("gesdd", "gesvd"):
        raise ValueError("lapack_driver must be 'gesdd' or 'gesvd'")
    a = matrices(checked(a, check_finite), ValueError)
    u, s, vh = spectral.svd(a, flag(full_matrices), flag(compute_uv), None)
    if np.any(np.isnan(s[..., :1])):
        if np.any(np.isnan(a)):
            raise ValueError("A has a NaN entry")
        if u is not None:
            raise LinAlgError("SVD did not converge")
    return s if u is None else (in_any_order(u), s, in_any_order(vh))


@with_signature_of("scipy.linalg.svdvals")
def svdvals(a: Any, check_finite: Any) -> Any:
    return svd(a, False, False, check_finite)


@with_signature_of("scipy.linalg.pinv")
def pinv(a: Any, atol: Any, rtol: Any, return_rank: Any, check_finite: Any) -> Any:
    a = checked(a, check_finite)
    u, s, vh = svd(a, False, True, False)
    atol = 0.0 if atol is None else atol
    rtol = max(a.shape[-2:]) * np.finfo(s.dtype).eps if rtol is None else rtol
    if atol < 0 or rtol < 0:
        raise ValueError("atol and rtol values must be positive.")
    is_kept = s > atol + rtol * spectral_norm(s)
    p = in_any_order(pseudoinverse(a, u, s, vh, is_kept))
    return (p, np.sum(is_kept, -1)) if flag(return_rank) else p


@with_signature_of("scipy.linalg.lstsq")
def lstsq(a: Any, b: Any, cond: Any, check_finite: Any) -> Any:
    a, b = matrices(checked(a, check_finite), ValueError), checked(b, check_finite)
    if a.ndim > 2 or b.ndim > 2:
        refuse("`scipy.linalg.lstsq` of a stack is not supported.", "Use `pinv(a) @ b`.")
    left, right = system(a, b, np.result_type(a, b))
    u, s, vh = svd(left, False, True, False)
    cond = np.finfo(s.dtype).eps if cond is None else cond
    x, residuals, rank = least_squares(left, right, u, s, vh, cond)
    if has_release("scipy", "1.18.0") and flag(a.size > 0):
        every = np.full(b.shape[1:] if flag(len(a) > len(x)) else 0, np.nan, x.dtype)
        every.reshape(-1)[: len(residuals)] = residuals
        return in_any_order(like_right_side(x, b)), every, rank, s
    if b.ndim == 1 and flag(len(a) > len(x)):
        if rank < len(x):
            raise CompileError(
                "The residual of `scipy.linalg.lstsq` was compiled as a number, but for a matrix"
                " of less than full rank it is an array. Use `np.linalg.lstsq`."
            )
        residuals = residuals[0]
    return in_any_order(like_right_side(x, b)), residuals, int(rank), s


@written_in_numpy("scipy.linalg.polar")
def polar(a: Any, side: Any = "right") -> Any:
    return public.polar(matrices(checked(a, True), ValueError), side)


@with_signature_of("scipy.linalg.eigh_tridiagonal")
def eigh_tridiagonal(d: Any, e: Any, eigvals_only: Any, select: Any, select_range: Any) -> Any:
    """A derivative needs every eigenvector, and gets them from the dense matrix."""
    d, e, eigvals_only = np.asarray(d), np.asarray(e), flag(eigvals_only)
    if select not in ("a", "i") or np.result_type(d, e, np.float32) != np.float64:
        refuse("This `select`, or this dtype, is not supported.", "Select by index, in float64.")
    if d.ndim != 1 or e.ndim != 1 or len(d) != len(e) + 1:
        raise ValueError("d must be 1-D, with one more element than e")
    d, e = np.asarray(d, float), np.asarray(e, float)
    chosen = select_range if select == "i" else None
    if derivative_order():
        dense = np.diag(d) + np.diag(e, -1)
        return eigh(dense, None, True, eigvals_only, True, chosen)
    w = np.empty(len(d) if chosen is None else chosen[1] - chosen[0] + 1)
    like = w if eigvals_only else (w, np.empty((len(d), len(w))))
    return vendor(in_scipy, like, "eigh_tridiagonal", d, e, eigvals_only, select, chosen)


@with_signature_of("scipy.linalg.eigvalsh_tridiagonal")
def eigvalsh_tridiagonal(d: Any, e: Any, select: Any, select_range: Any) -> Any:
    return eigh_tridiagonal(d, e, True, select, select_range)
