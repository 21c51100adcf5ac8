"""`numpy.polynomial`: sums of orthogonal polynomials, by Clenshaw's recurrence."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...frontend.registry import written_in_numpy
from ..kernels import inexact


def _series(x: Any, c: Any, tensor: Any, recurrence: Any) -> Any:
    """`recurrence(k)` gives the `a` and `b` of `P[k + 1] = a * x * P[k] - b * P[k - 1]`."""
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
