"""The polar decomposition by the QR-based dynamically weighted Halley iteration, and from it,
eigenvectors by spectral divide and conquer (Nakatsukasa and Higham, 2013).

Nearly all the work is QR and matrix products. The matrices come `normalised`.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from . import householder
from .basics import adjoint, hermitian_part, length, squared

# Six steps take any singular value above float64's epsilon to 1.
_MOST_STEPS = 8
_MOST_ATTEMPTS = 4


def _weights(low: float) -> Any:
    """The `x (a + b x^2) / (1 + c x^2)` that takes the interval from `low` to 1 closest to 1."""
    square = low * low
    d = math.cbrt(4 * (1 - square) / (square * square))
    root = math.sqrt(1 + d)
    a = root + math.sqrt(2 - d + 2 * (2 - square) / (square * root))
    b = (a - 1) * (a - 1) / 4
    return a, b, a + b - 1


def _irregular(x: Any) -> Any:
    """A matrix like `x`, of norm at most 1, with no pattern."""
    m, n = x.shape
    products = (np.arange(m)[:, None] + 1.0) * (np.arange(n) + 1.0)
    return (np.sin(products * products) / math.sqrt(m * n)).astype(x.dtype)


def unitary_factor(a: Any) -> Any:
    """`u` of `a = u @ h`, for `a` that is not wide."""
    (m, n), eps = a.shape, float(np.finfo(a.dtype).eps)
    x, identity = a.copy(), np.eye(n, dtype=a.dtype)
    for _ in range(_MOST_ATTEMPTS):
        x /= np.maximum(length(x), np.finfo(a.dtype).tiny)
        low = eps
        for _ in range(_MOST_STEPS):
            first, third, c = _weights(low)
            stacked = np.concatenate((math.sqrt(c) * x, identity))
            q = householder.qr(stacked, n, n, pivoting=True)[0]
            x[:] = third / c * x + (first - third / c) / math.sqrt(c) * (q[:m] @ adjoint(q[m:]))
            low *= (first + third * low * low) / (1 + c * low * low)
            if low > 1 - 4 * eps:
                break
        defect = identity - adjoint(x) @ x
        if np.sum(squared(defect)) < eps:
            x += x @ defect / 2  # a Newton-Schulz step squares what is left of it
            break
        # Singular values that are lost in rounding stay near 0. Any unitary part will do for them.
        filler = _irregular(x) @ defect
        x += filler - x @ (adjoint(x) @ filler)
    return x


def _sign(block: Any, nudge: float) -> Any:
    """-1 for the eigenvalues below a shift near their mean, and 1 for those above.

    With a nudge between -1 and 1, there are some of each.
    """
    n = len(block)
    shifted, identity = block.copy(), np.eye(n, dtype=block.dtype)
    for _ in range(2):  # in a tight cluster, the first mean's rounding can miss all of them
        shifted -= np.trace(shifted).real / n * identity
    return unitary_factor(shifted - nudge * length(shifted) / n * identity)


def _split(sign: Any) -> Any:
    """A unitary basis, and the number of its first columns, on which the sign is -1."""
    n = len(sign)
    projector = (np.eye(n, dtype=sign.dtype) - hermitian_part(sign)) / 2
    count = round(float(np.trace(projector).real))
    return householder.qr(projector, n, n, pivoting=True)[0], min(max(count, 1), n - 1)


def eigh(a: Any) -> Any:
    """`w` and `vh` such that `vh @ a @ adjoint(vh)` is `diag(w)`, in no particular order."""
    n, eps = len(a), np.finfo(a.dtype).eps
    work, vh, negligible = a.copy(), np.eye(n, dtype=a.dtype), eps * length(a) / 2
    # The agenda: diagonal blocks from `start` on. The one that starts at `i` ends at `ends[i]`.
    ends, start = np.full(n, n), 0
    for trip in range(2 * n + _MOST_ATTEMPTS * n):
        if start == n:
            break
        size = len(vh[start : ends[start]])
        rows = slice(start, start + size)
        block = work[rows, rows]
        if length(np.tril(block, -1)) <= negligible:
            start += size
            continue
        sign = _sign(block, math.cos(trip) / 2)
        if np.sum(squared(sign - adjoint(sign))) > 4 * eps:  # the shift has hit an eigenvalue
            continue
        basis, count = _split(sign)
        block[:] = hermitian_part(adjoint(basis) @ block @ basis)
        vh[rows] = adjoint(basis) @ vh[rows]
        ends[start], ends[start + count] = start + count, start + size
    is_done = start == n
    return np.where(is_done, np.diagonal(work).real, np.nan), np.where(is_done, vh, np.nan)


def orthogonalise(a: Any) -> Any:
    """`vh @ a`, whose rows are orthogonal, and the unitary `vh`, for `a` that is not tall."""
    vh = eigh(hermitian_part(a @ unitary_factor(adjoint(a))))[1]
    return vh @ a, vh
