"""Polynomials: NumPy's own, and the orthogonal series of `numpy.polynomial`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy
from ...arguments import inexact
from ...compile_time import refuse


def _register_series(name: str, rising: Callable[..., Any], falling: Callable[..., Any]) -> None:
    """For polynomials with `P[k + 1] = rising(k, x, P[k]) - falling(k) * P[k - 1]`."""

    @written_in_numpy(f"numpy.polynomial.{name}")
    def by_clenshaws_recurrence(x: Any, c: Any, tensor: Any = True) -> Any:
        c, x = inexact(np.atleast_1d(c)), np.asarray(x) if isinstance(x, tuple | list) else x
        if tensor:
            c = c[(..., *[None] * np.ndim(x))]
        # An infinite `x` makes NaN of a constant alone, as in NumPy, and else an infinite sum.
        total = c[-1] + 0 * np.where(len(c) == 1, x, np.zeros((), c.dtype))
        previous = np.zeros_like(total)[()]
        for k in range(len(c) - 2, -1, -1):
            total, previous = c[k] + rising(k, x, total) - falling(k + 1) * previous, total
        return total


def _times(n: Any, x: Any, p: Any) -> Any:
    """NumPy doubles an integer `x` in its own dtype, where it may wrap."""
    return n * x * p if np.asarray(x).dtype.kind in "iu" else n * (x * p)


_register_series("chebyshev.chebval", lambda k, x, p: _times(2 if k else 1, x, p), lambda k: 1.0)
_register_series("hermite.hermval", lambda k, x, p: _times(2, x, p), lambda k: 2.0 * k)
_register_series("hermite_e.hermeval", lambda k, x, p: x * p, lambda k: 1.0 * k)
_register_series(
    "legendre.legval", lambda k, x, p: (2 * k + 1) / (k + 1) * (x * p), lambda k: k / (k + 1)
)


def _orders(m: Any) -> Any:
    if m < 0:
        raise ValueError("The order must not be negative")
    return tuple(range(int(m)))


def _coefficients(p: Any) -> Any:
    if isinstance(p, np.poly1d):  # The result is then one too, which only a host call can make.
        refuse("An `np.poly1d` is not supported here.", "Pass its `coeffs`.")
    return np.asarray(p)


@written_in_numpy(np.polyder)
def polyder(p: Any, m: Any = 1) -> Any:
    p = _coefficients(p)
    for _ in _orders(m):
        p = p[:-1] * np.arange(len(p) - 1, 0, -1)
    return p


@written_in_numpy(np.polyint)
def polyint(p: Any, m: Any = 1, k: Any = None) -> Any:
    p, k = _coefficients(p), np.atleast_1d(0.0 if k is None else k)
    if 1 != len(k) < m:
        raise ValueError("k must be a scalar or a rank-1 array of length 1 or >m.")
    for i in _orders(m):
        p = np.append(p / np.arange(len(p), 0, -1), k[min(i, len(k) - 1)])
    return p
