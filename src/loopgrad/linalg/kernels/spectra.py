"""From the iterations of `jacobi.py` or `qdwh.py` to the decompositions as NumPy gives them."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import householder
from .basics import adjoint, length, normalised, sort_by, steps


def eigh(a: Any, with_vectors: bool, diagonalise: Any) -> Any:
    unit, factor = normalised(a)
    w, vh = diagonalise(unit)
    if not with_vectors:
        sort_by(w)
        return (w / factor,)
    sort_by(w, vh)
    return w / factor, adjoint(vh)


def svd(a: Any, width: Any, with_vectors: bool, orthogonalise: Any) -> Any:
    """`s`, then `width` columns of `u`, and `vh`, for `a` that is not wide."""
    n = a.shape[1]
    unit, factor = normalised(a)
    rows, vh = orthogonalise(adjoint(unit))
    keys = np.empty(n, factor.dtype)
    for i in steps(0, n, n):
        keys[i] = -length(rows[i])
    if not with_vectors:
        sort_by(keys)
        return (-keys / factor,)
    sort_by(keys, rows, vh)
    # Dividing by the lengths would leave no direction for a singular value that is 0 or noise.
    u, r = householder.qr(adjoint(rows), n, width)
    u[:, :n] *= np.copysign(1, np.diagonal(r[:n]).real)
    return -keys / factor, u, vh
