"""Sylvester's equation, `a @ x + x @ b = q`, and Stein's, `x - a @ x @ b = q`.

No eigenvector is found, so repeated and defective eigenvalues are nothing special.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..library.compile_time import (
    derivative_order,
    held,
    is_on_device,
    is_settled,
    vendor,
    with_slope_of,
)
from .kernels.basics import adjoint, largest
from .systems import solve

# Up to this many unknowns, one system in all of them is faster than SciPy's Schur forms.
_MOST_UNKNOWNS = 64
SYLVESTER, LYAPUNOV, STEIN = "sylvester", "continuous_lyapunov", "discrete_lyapunov"


# These two run on the host.


def _in_scipy(kind: str, a: Any, b: Any, q: Any) -> Any:
    import scipy.linalg

    if not all(np.isfinite(x).all() for x in (a, b, q)):
        return np.full_like(q, np.nan)
    return getattr(scipy.linalg, f"solve_{kind}")(*((a, b, q) if kind == SYLVESTER else (a, q)))


def _schur_forms(kind: str, a: Any, b: Any) -> Any:
    """An upper triangle and its basis, for each."""
    from scipy.linalg import schur

    if not (np.isfinite(a).all() and np.isfinite(b).all()):
        return [np.full(x.shape, np.nan, complex) for x in (a, a, b, b)]
    t, u = schur(a, "complex")
    if kind != SYLVESTER:
        return t, u, t.conj().T[::-1, ::-1], u[:, ::-1]
    return t, u, *((t, u) if np.array_equal(a, b) else schur(b, "complex"))


def _between_triangles(kind: Any, t: Any, s: Any, q: Any) -> Any:
    x, columns = q.copy(), s.T.copy()
    for i in range(len(t) - 1, -1, -1):
        below = t[i, i + 1 :] @ x[i + 1 :]
        row = x[i] + below @ s if kind == STEIN else x[i] - below
        own, across = (1.0, -t[i, i]) if kind == STEIN else (t[i, i], 1.0)
        for j in range(len(s)):
            row[j] = (row[j] - across * (row[:j] @ columns[j, :j])) / (own + across * s[j, j])
        x[i] = row
    return x


def _by_schur_forms(kind: Any, a: Any, b: Any, q: Any) -> Any:
    """The forms are constants. Each step of refinement makes one more derivative right."""
    like = tuple([np.empty(x.shape, complex) for x in (a, a, b, b)])
    t, u, s, v = vendor(_schur_forms, like, kind, held(a), held(b))

    def solved(right: Any) -> Any:
        x = u @ _between_triangles(kind, t, s, adjoint(u) @ right @ v) @ adjoint(v)
        return x if q.dtype.kind == "c" else x.real.copy()

    x = held(solved(held(q)))
    for _ in tuple(range(derivative_order())):
        x = x + solved(q - (x - a @ x @ b if kind == STEIN else a @ x + x @ b))
    return x


def _is_sound(a: Any, b: Any, q: Any, x: Any) -> Any:
    """Whether the equation is not singular to working precision, as far as `x` shows."""
    return largest(held(x)) * (largest(held(a)) + largest(held(b))) <= 1e14 * largest(held(q))


def solution(kind: Any, a: Any, b: Any, q: Any) -> Any:
    """For one dtype. Except in `SYLVESTER`, `b` must be the adjoint of `a`.

    A singular equation has SciPy's value or its exception, and NaN for derivatives.
    """
    n, m = q.shape
    if is_settled(n * m <= _MOST_UNKNOWNS) or is_on_device():
        if kind == STEIN:
            whole = np.eye(n * m) - np.kron(a, b.T)
        else:
            whole = np.kron(a, np.eye(m)) + np.kron(np.eye(n), b.T)
        x = solve(whole, q.reshape(n * m, 1), None)[0].reshape(n, m).copy()
    elif derivative_order():
        x = _by_schur_forms(kind, a, b, q)
    else:
        return vendor(_in_scipy, q, kind, a, b, q)
    if is_on_device() or _is_sound(a, b, q, x):
        return x
    return with_slope_of(x * np.nan, vendor(_in_scipy, q, kind, held(a), held(b), held(q)))
