"""`scipy.linalg`'s orthogonal factorisations, matrix functions and special matrices."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ...frontend.registry import written_in_numpy
from ...ir import CompileError
from ...library.arguments import refuse
from ...library.compile_time import fixed, flag, has_release
from ...library.kernels import inexact
from ...library.results import in_any_order
from .. import exponential, factors, public, spectral, systems
from ..kernels.basics import adjoint, hermitian, length
from ..matrices import as_lower, like_right_side, matrices, square, system
from ..numpy.norms import norm as numpy_norm
from ..pseudoinverse import largest, least_squares, pseudoinverse
from .systems import checked, checked_system, lower_factor


@written_in_numpy("scipy.linalg.qr")
def qr(
    a: Any,
    overwrite_a: Any = False,
    lwork: Any = None,
    mode: Any = "full",
    pivoting: Any = False,
    check_finite: Any = True,
) -> Any:
    if mode == "raw" or flag(pivoting):
        refuse("`pivoting` and the mode 'raw' are not supported.", "Use `svd` to find a rank.")
    if mode not in ("full", "qr", "r", "economic"):
        raise ValueError("the modes are 'full', 'r', 'economic' and 'raw'")
    q, r = factors.qr(matrices(checked(a, check_finite), ValueError), mode != "economic", None)
    if mode == "r":
        return (r,) if r.ndim == 2 else r
    return in_any_order(q), r


@written_in_numpy("scipy.linalg.eigh")
def eigh(
    a: Any,
    b: Any = None,
    *,
    lower: Any = True,
    eigvals_only: Any = False,
    overwrite_a: Any = False,
    overwrite_b: Any = False,
    check_finite: Any = True,
    subset_by_index: Any = None,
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


@written_in_numpy("scipy.linalg.eigvalsh")
def eigvalsh(a: Any, b: Any = None, **options: Any) -> Any:
    return eigh(a, b, eigvals_only=True, **options)


@written_in_numpy("scipy.linalg.svd")
def svd(
    a: Any,
    full_matrices: Any = True,
    compute_uv: Any = True,
    overwrite_a: Any = False,
    check_finite: Any = True,
    lapack_driver: Any = "gesdd",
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


@written_in_numpy("scipy.linalg.svdvals")
def svdvals(a: Any, overwrite_a: Any = False, check_finite: Any = True) -> Any:
    return svd(a, False, False, False, check_finite)


@written_in_numpy("scipy.linalg.pinv")
def pinv(
    a: Any,
    *,
    atol: Any = None,
    rtol: Any = None,
    return_rank: Any = False,
    check_finite: Any = True,
) -> Any:
    a = checked(a, check_finite)
    u, s, vh = svd(a, False, check_finite=False)
    atol = 0.0 if atol is None else atol
    rtol = max(a.shape[-2:]) * np.finfo(s.dtype).eps if rtol is None else rtol
    if atol < 0 or rtol < 0:
        raise ValueError("atol and rtol values must be positive.")
    is_kept = s > atol + rtol * largest(s)
    p = in_any_order(pseudoinverse(a, u, s, vh, is_kept))
    return (p, np.sum(is_kept, -1)) if flag(return_rank) else p


@written_in_numpy("scipy.linalg.lstsq")
def lstsq(
    a: Any,
    b: Any,
    cond: Any = None,
    overwrite_a: Any = False,
    overwrite_b: Any = False,
    check_finite: Any = True,
) -> Any:
    a, b = matrices(checked(a, check_finite), ValueError), checked(b, check_finite)
    if a.ndim > 2 or b.ndim > 2:
        refuse("`scipy.linalg.lstsq` of a stack is not supported.", "Use `pinv(a) @ b`.")
    left, right = system(a, b, np.result_type(a, b))
    u, s, vh = svd(left, False, check_finite=False)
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


@written_in_numpy("scipy.linalg.expm")
def expm(A: Any) -> Any:
    return exponential.expm(square(inexact(np.atleast_2d(A))))


@written_in_numpy("scipy.linalg.norm")
def norm(
    a: Any, ord: Any = None, axis: Any = None, keepdims: Any = False, check_finite: Any = True
) -> Any:
    a, ord = np.asarray(a), fixed(ord)
    checked(a, check_finite)
    found = numpy_norm(a, ord, axis, keepdims)
    if a.dtype.kind in "fc" and axis is None and not keepdims:
        # These are BLAS's and LAPACK's, which return a Python float and square nothing.
        if a.ndim == 1 and ord in (None, 2):
            is_safe = np.finfo(a.dtype).tiny ** 0.25 < found < np.inf
            return float(found if is_safe or not np.all(np.isfinite(a)) else length(a))
        if a.ndim == 2 and ord in (1, np.inf):
            return float(found)
    return found


@written_in_numpy("scipy.linalg.block_diag")
def block_diag(*arrs: Any) -> Any:
    blocks = [np.atleast_2d(a) for a in arrs] if arrs else [np.zeros((1, 0))]
    leading = np.broadcast_shapes(*[a.shape[:-2] for a in blocks])
    height, width = sum([a.shape[-2] for a in blocks]), sum([a.shape[-1] for a in blocks])
    whole, i, j = np.zeros((*leading, height, width), np.result_type(*blocks)), 0, 0
    for a in blocks:
        whole[..., i : i + a.shape[-2], j : j + a.shape[-1]] = a
        i, j = i + a.shape[-2], j + a.shape[-1]
    return whole


@written_in_numpy("scipy.linalg.toeplitz")
def toeplitz(c: Any, r: Any = None) -> Any:
    c = np.atleast_1d(c)
    r = c.conj() if r is None else np.atleast_1d(r)
    if c.ndim > 1 or r.ndim > 1:
        refuse("`scipy.linalg.toeplitz` of a stack is not supported.", "Use `lg.vmap`.")
    diagonals = np.concatenate((c[::-1], r[1:]))
    return diagonals[len(c) - 1 - np.arange(len(c))[:, None] + np.arange(len(r))]
