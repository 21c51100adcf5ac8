"""Polynomials: NumPy's own, and the orthogonal series of `numpy.polynomial`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy
from ...kernels import inexact


def _series(x: Any, c: Any, tensor: Any, recurrence: Any) -> Any:
    """By Clenshaw's recurrence.

    `recurrence(k)` gives the `a` and `b` of `P[k + 1] = a * x * P[k] - b * P[k - 1]`.
    """
    c, x = inexact(np.atleast_1d(c)), np.asarray(x) if isinstance(x, tuple | list) else x
    if tensor:
        c = c[(..., *[None] * np.ndim(x))]
    # An infinite `x` makes NaN of a constant alone, as in NumPy, and else an infinite sum.
    total = c[-1] + 0 * np.where(len(c) == 1, x, np.zeros((), c.dtype))
    previous = np.zeros_like(total)[()]
    for k in range(len(c) - 2, -1, -1):
        rising, falling = recurrence(k)[0], recurrence(k + 1)[1]
        total, previous = c[k] + rising * (x * total) - falling * previous, total
    return total


@written_in_numpy("numpy.polynomial.legendre.legval")
def legval(x: Any, c: Any, tensor: Any = True) -> Any:
    return _series(x, c, tensor, lambda k: ((2 * k + 1) / (k + 1), k / (k + 1)))


@written_in_numpy("numpy.polynomial.chebyshev.chebval")
def chebval(x: Any, c: Any, tensor: Any = True) -> Any:
    return _series(x, c, tensor, lambda k: (2.0 if k else 1.0, 1.0))


@written_in_numpy("numpy.polynomial.hermite.hermval")
def hermval(x: Any, c: Any, tensor: Any = True) -> Any:
    return _series(x, c, tensor, lambda k: (2.0, 2.0 * k))


@written_in_numpy("numpy.polynomial.hermite_e.hermeval")
def hermeval(x: Any, c: Any, tensor: Any = True) -> Any:
    return _series(x, c, tensor, lambda k: (1.0, 1.0 * k))


def _orders(m: Any) -> Any:
    if m < 0:
        raise ValueError("The order must not be negative")
    return tuple(range(int(m)))


@written_in_numpy(np.polyder)
def polyder(p: Any, m: Any = 1) -> Any:
    p = np.asarray(p)
    for _ in _orders(m):
        p = p[:-1] * np.arange(len(p) - 1, 0, -1)
    return p


@written_in_numpy(np.polyint)
def polyint(p: Any, m: Any = 1, k: Any = None) -> Any:
    p, k = np.asarray(p), np.atleast_1d(0.0 if k is None else k)
    if 1 != len(k) < m:
        raise ValueError("k must be a scalar or a rank-1 array of length 1 or >m.")
    for i in _orders(m):
        p = np.append(p / np.arange(len(p), 0, -1), k[min(i, len(k) - 1)])
    return p
