"""The Cholesky and QR factorisations, with their derivatives."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from ..api.autodiff.derivatives import stop_gradient
from .kernels import routines
from .kernels.basics import adjoint, hermitian
from .matrices import is_diagonal
from .slopes import with_slope
from .systems import blas_takes_tangents, inverse, tangents_by_triangle, triangular_inverse


def cholesky(a: Any, method: Any) -> Any:
    """The lower factors, and which matrices are not positive definite."""
    factor, has_failed = routines.cholesky(stop_gradient(a), method)
    return with_slope(_cholesky_slope, a, factor), has_failed


def _cholesky_slope(a: Any, da: Any, factor: Any) -> Any:
    if blas_takes_tangents(factor, da):
        half = tangents_by_triangle("trsm", factor, hermitian(da), True)
        seen = tangents_by_triangle("trsm", factor, adjoint(half), True)
        return tangents_by_triangle("trmm", factor, _lower_half(seen), True)
    undo = triangular_inverse(factor, True)
    return factor @ _lower_half(undo @ hermitian(da) @ adjoint(undo))


def _lower_half(a: Any) -> Any:
    """The lower triangle, with half of the diagonal."""
    return np.where(is_diagonal(a), a / 2, np.tril(a))


def qr(a: Any, complete: Any, method: Any) -> Any:
    found = routines.qr(stop_gradient(a), complete, method)
    return with_slope(partial(_qr_slope, complete), a, found)


def _qr_slope(complete: Any, a: Any, da: Any, found: Any) -> Any:
    (m, n), (whole_q, whole_r) = a.shape[-2:], found
    k = min(m, n)
    q, r = whole_q[..., :k], whole_r[..., :k, :]
    undo, seen = triangular_inverse(r[..., :k], False), adjoint(q) @ da
    # R's diagonal stays real, so all that is imaginary on this one turns Q.
    half = seen[..., :k] @ undo
    half = _lower_half(half) if a.dtype.kind == "c" else np.tril(half, -1)
    turn = half - adjoint(half)
    dq, dr = np.zeros_like(whole_q), np.zeros_like(whole_r)
    dq[..., :k], dr[..., :k, :] = q @ turn, np.triu(seen - turn @ r)
    if m > n:
        dq[..., :k] += (da - q @ seen)[..., :k] @ undo
        if complete:
            dq[..., k:] = completion_slope(q, dq[..., :k])
    return dq, dr


def completion_slope(q: Any, dq: Any) -> Any:
    """The tangent of the columns that Householder's method adds to these.

    A product of `k` reflections differs from the identity by a matrix of rank `k`. So with
    `z = q - I`, the other columns differ from the identity's by `z @ inv(z[:k])* @ q[k:]*`.
    """
    k = q.shape[-1]
    z = q - is_diagonal(q)
    undo = adjoint(inverse(z[..., :k, :])[0])
    weights = undo @ adjoint(q[..., k:, :])
    return dq @ weights + z @ undo @ (adjoint(dq[..., k:, :]) - adjoint(dq[..., :k, :]) @ weights)
