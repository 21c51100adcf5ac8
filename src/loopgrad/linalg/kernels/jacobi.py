"""Eigenvectors and singular vectors by Jacobi rotations, for small matrices.

The matrices come `normalised`. Vectors are returned as rows, in no particular order.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .basics import adjoint, squared, steps

# Convergence is quadratic, and takes about five sweeps.
_MOST_SWEEPS = 60


def _is_negligible(app: Any, aqq: Any, apq: Any, tolerance: Any) -> Any:
    """Measured against its own diagonal, which keeps small eigenvalues accurate."""
    return squared(apq) <= tolerance**2 * np.abs(app * aqq) + np.finfo(apq.dtype).tiny


def _is_diagonal(diagonal: Any, a: Any, tolerance: Any) -> Any:
    n, is_so = len(a), np.True_
    for p in steps(0, n - 1, n):
        for q in steps(p + 1, n, n):
            is_so &= _is_negligible(diagonal[p], diagonal[q], a[p, q], tolerance)
    return is_so


def _rotation(app: Any, aqq: Any, apq: Any) -> Any:
    """The smaller angle that clears `apq`: its sine, its half's tangent, and what `aqq` gains."""
    precision = np.finfo(apq.dtype)
    apq = np.where(_is_negligible(app, aqq, apq, precision.eps / 2), 0, apq)
    gap, weight = (aqq - app) / 2, squared(apq)
    run = np.abs(gap) + np.sqrt(gap * gap + weight) + precision.tiny
    slant = np.maximum(np.sqrt(run * run + weight), run)
    rise = apq * np.copysign(1, gap)
    return rise / slant, rise / (slant + run), np.copysign(weight / run, gap)


def _rotate(rows: Any, p: Any, q: Any, sine: Any, half_tangent: Any) -> None:
    """As corrections to the old rows, so that a small angle adds little rounding."""
    x, y = rows[p], rows[q]
    rows[p], rows[q] = (
        x - sine * (y + np.conj(half_tangent) * x),
        y + np.conj(sine) * (x - half_tangent * y),
    )


def eigh(a: Any) -> Any:
    """`w` and `vh` such that `vh @ a @ adjoint(vh)` is `diag(w)`."""
    n = len(a)
    w, vh = np.diagonal(a).real.copy(), np.eye(n, dtype=a.dtype)
    off = np.where(np.eye(n, dtype=bool), 0, a)
    for _ in range(_MOST_SWEEPS):
        for p in steps(0, n - 1, n):
            for q in steps(p + 1, n, n):
                sine, half_tangent, gain = _rotation(w[p], w[q], off[p, q])
                w[p] -= gain
                w[q] += gain
                off[p, q] = off[q, p] = 0
                _rotate(off, p, q, sine, half_tangent)
                _rotate(off.T, p, q, np.conj(sine), np.conj(half_tangent))
                _rotate(vh, p, q, sine, half_tangent)
        if _is_diagonal(w, off, np.finfo(a.dtype).eps):
            break
    return w, vh


def orthogonalise(a: Any) -> Any:
    """`vh @ a`, whose rows are orthogonal, and the unitary `vh`."""
    n, m = a.shape
    work, vh = a.copy(), np.eye(n, dtype=a.dtype)
    for _ in range(_MOST_SWEEPS):
        for p in steps(0, n - 1, n):
            for q in steps(p + 1, n, n):
                x, y = work[p], work[q]
                sine, half_tangent, _ = _rotation(
                    np.sum(squared(x)), np.sum(squared(y)), x @ np.conj(y)
                )
                _rotate(vh, p, q, sine, half_tangent)
                _rotate(work, p, q, sine, half_tangent)
        gram = work @ adjoint(work)
        if _is_diagonal(np.diagonal(gram).real, gram, np.finfo(a.dtype).eps * (m + 4) ** 0.5):
            break
    return work, vh
