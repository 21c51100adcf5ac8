"""QR by Householder reflections."""

from __future__ import annotations

from typing import Any

import numpy as np

from .basics import largest, squared, steps


def _reflector(x: Any) -> Any:
    """Find `I - tau v v*`, whose adjoint takes `x` to a real multiple of the first axis.

    Returns `tau`. The multiple replaces `x[0]`, and `v`, whose first entry is 1, the rest of `x`.
    """
    shrink = 1 / largest(x)
    head = x[0] * shrink
    is_there = np.all(x[1:] == 0) & (head == head.real)
    image = -np.copysign(np.sqrt(np.sum(squared(x * shrink))), head.real)
    x[1:] = x[1:] * shrink / np.where(is_there, 1, head - image)
    x[0] = np.where(is_there, x[0], image / shrink)
    return np.where(is_there, 0, (image - head) / image)


def _reflect(rows: Any, tail: Any, tau: Any) -> None:
    """Multiply the rows by `I - tau v v*`, where `v` is 1 and then the tail."""
    overlaps = tau * (rows[0] + np.conj(tail) @ rows[1:])
    rows[0] -= overlaps
    rows[1:] -= tail[:, None] * overlaps


def qr(a: Any, rank: Any, width: Any, pivoting: bool = False) -> Any:
    """The first `width` columns of Q and rows of R. `rank` is the lesser of the two lengths.

    With `pivoting`, they factor `a` with its columns in the order that reveals its rank.
    """
    m = len(a)
    work, taus = a.copy(), np.empty(rank, a.dtype)
    for k in steps(0, rank, m):
        if pivoting:
            longest = k + np.argmax(np.sum(squared(work[k:, k:]), 0))
            work[:, k], work[:, longest] = work[:, longest].copy(), work[:, k].copy()
        taus[k] = _reflector(work[k:, k])
        _reflect(work[k:, k + 1 :], work[k + 1 :, k].copy(), np.conj(taus[k]))
    q = np.eye(m, width, dtype=a.dtype)
    for k in reversed(steps(0, rank, m)):
        _reflect(q[k:, k:], work[k + 1 :, k], taus[k])
    return q, np.triu(work[:width])
