"""The Cholesky and QR factorisations, with their derivatives. See Note [Rules] in `systems.py`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..custom import custom_jvp
from .kernels import routines
from .kernels.basics import adjoint, hermitian
from .matrices import is_diagonal
from .systems import inverse, triangular_inverse

cholesky = custom_jvp(routines.cholesky, (1,))
qr = custom_jvp(routines.qr, (1, 2))


@cholesky.defjvp
def _cholesky_jvp(method: Any, primals: Any, tangents: Any) -> Any:
    factor, has_failed = cholesky(*primals, method)
    undo = triangular_inverse(factor, True)
    seen = undo @ hermitian(tangents[0]) @ adjoint(undo)
    return (factor, has_failed), (factor @ _lower_half(seen), None)


def _lower_half(a: Any) -> Any:
    """The lower triangle, with half of the diagonal."""
    return np.where(is_diagonal(a), a / 2, np.tril(a))


@qr.defjvp
def _qr_jvp(complete: Any, method: Any, primals: Any, tangents: Any) -> Any:
    (a,), (da,) = primals, tangents
    whole_q, whole_r = qr(a, complete, method)
    m, n = a.shape[-2:]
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
            dq[..., k:] = _completion_slope(q, dq[..., :k])
    return (whole_q, whole_r), (dq, dr)


def _completion_slope(q: Any, dq: Any) -> Any:
    """The tangent of the columns that Householder's method adds to these.

    A product of `k` reflections differs from the identity by a matrix of rank `k`. So with
    `z = q - I`, the other columns differ from the identity's by `z @ inv(z[:k])* @ q[k:]*`.
    """
    k = q.shape[-1]
    z = q - is_diagonal(q)
    undo = adjoint(inverse(z[..., :k, :])[0])
    weights = undo @ adjoint(q[..., k:, :])
    return dq @ weights + z @ undo @ (adjoint(dq[..., k:, :]) - adjoint(dq[..., :k, :]) @ weights)
