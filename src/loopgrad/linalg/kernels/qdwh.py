"""The polar decomposition by the QR-based dynamically weighted Halley iteration, and from it,
eigenvectors by spectral divide and conquer (Nakatsukasa and Higham, 2013).

Nearly all the work is QR and matrix products. The matrices come `normalised`.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from . import householder
from .basics import adjoint, length, squared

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
    """A matrix like `x`, of norm at most 1, with no pattern but symmetry."""
    m, n = x.shape
    products = np.arange(1.0, m + 1)[:, None] * np.arange(1.0, n + 1)
    return (np.sin(products * products) / math.sqrt(m * n)).astype(x.dtype)


def unitary_factor(a: Any) -> Any:
    """`u` of `a = u @ h`, for `a` that is not wide. It is Hermitian if `a` is."""
    (m, n), eps = a.shape, float(np.finfo(a.dtype).eps)
    x, identity = a.copy(), np.eye(n, dtype=a.dtype)
    for _ in range(_MOST_ATTEMPTS):
        x /= np.maximum(length(x), np.finfo(a.dtype).tiny)
        low = eps
        for _ in range(_MOST_STEPS):
            first, third, c = _weights(low)
            q = householder.qr(np.concatenate((math.sqrt(c) * x, identity)), n, n, True)[0]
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


def _split(block: Any) -> Any:
    """A unitary basis whose first `count` columns span the eigenvalues below their mean."""
    n = len(block)
    shifted, identity = block.copy(), np.eye(n, dtype=block.dtype)
    for _ in range(2):  # in a tight cluster, the first mean's rounding can miss all of them
        shifted -= np.trace(shifted).real / n * identity
    sign = unitary_factor(shifted)
    projector = (identity - (sign + adjoint(sign)) / 2) / 2
    count = round(float(np.trace(projector).real))
    return householder.qr(projector, n, n, True)[0], min(max(count, 1), n - 1)


def eigh(a: Any) -> Any:
    """`w` and `vh` such that `vh @ a @ adjoint(vh)` is `diag(w)`, in no particular order."""
    n, negligible = len(a), np.finfo(a.dtype).eps * length(a) / 2
    work, vh = a.copy(), np.eye(n, dtype=a.dtype)
    # The diagonal blocks still to do. The one that starts at `i` ends at `ends[i]`.
    ends, start = np.full(n, n), 0
    for _ in range(2 * n):
        if start == n:
            break
        end = int(ends[start])
        size = len(vh[start:end])
        block = work[start : start + size, start : start + size]
        if length(np.tril(block, -1)) <= negligible:
            start = end
            continue
        basis, count = _split(block)
        rotated = adjoint(basis) @ block @ basis
        block[:] = (rotated + adjoint(rotated)) / 2
        vh[start:end] = adjoint(basis) @ vh[start:end]
        ends[start], ends[start + count] = start + count, end
    return np.diagonal(work).real.copy(), vh


def orthogonalise(a: Any) -> Any:
    """`vh @ a`, whose rows are orthogonal, and the unitary `vh`, for `a` that is not tall."""
    stretch = a @ unitary_factor(adjoint(a))
    vh = eigh((stretch + adjoint(stretch)) / 2)[1]
    return vh @ a, vh
