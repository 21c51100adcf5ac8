"""`scipy.linalg`'s Lyapunov equations, and its tridiagonal, circulant and Hankel matrices."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...api.autodiff.custom import custom_vjp
from ...frontend.registry import written_in_numpy
from ...library.arguments import refuse, vendor
from ...library.compile_time import derivative_order, flag, is_settled
from ..matrices import inexact_dtype, square
from .others import eigh
from .systems import checked

# Up to this size, a Lyapunov equation is solved as one system in all the elements.
_KRONECKER_LIMIT = 12


def _in_scipy(name: str, *args: Any) -> Any:
    import scipy.linalg

    return getattr(scipy.linalg, name)(*args)


def _by_schur_form(is_discrete: Any, a: Any, q: Any) -> Any:
    name = "solve_discrete_lyapunov" if is_discrete else "solve_continuous_lyapunov"
    return vendor(_in_scipy, q, name, a, q)


def _forward(is_discrete: Any, a: Any, q: Any) -> Any:
    x = _large_lyapunov(is_discrete, a, q)
    return x, (a, x)


def _backward(is_discrete: Any, saved: Any, cotangent: Any) -> Any:
    a, x = saved
    dq = _large_lyapunov(is_discrete, a.T, cotangent)
    return dq @ a @ x.T + dq.T @ a @ x if is_discrete else -(dq @ x.T + dq.T @ x), dq


_large_lyapunov = custom_vjp(_by_schur_form, (0,))
_large_lyapunov.defvjp(_forward, _backward)


def _lyapunov(is_discrete: Any, a: Any, q: Any) -> Any:
    a, q = square(checked(a, True), ValueError), checked(q, True)
    if a.ndim > 2 or q.ndim != 2 or inexact_dtype(a, q) != np.float64:
        refuse("Only one Lyapunov equation, in float64, is supported.", "Use `lg.vmap`.")
    if a.shape != q.shape:
        raise ValueError("Matrix a and q should have the same shape.")
    a, q, n = np.asarray(a, float), np.asarray(q, float), len(a)
    # SciPy perturbs a continuous equation that is singular, so it gets those that may be.
    if not is_settled(n <= _KRONECKER_LIMIT) or not (is_discrete or derivative_order()):
        return _large_lyapunov(is_discrete, a, q)
    if is_discrete:
        whole = np.eye(n * n) - np.kron(a, a)
    else:
        whole = np.kron(a, np.eye(n)) + np.kron(np.eye(n), a)
    return np.linalg.solve(whole, q.flatten()).reshape(n, n)


@written_in_numpy("scipy.linalg.solve_discrete_lyapunov")
def solve_discrete_lyapunov(a: Any, q: Any) -> Any:
    return _lyapunov(True, np.atleast_2d(a), np.atleast_2d(q))


@written_in_numpy("scipy.linalg.solve_continuous_lyapunov")
def solve_continuous_lyapunov(a: Any, q: Any) -> Any:
    return _lyapunov(False, np.atleast_2d(a), np.atleast_2d(q))


@written_in_numpy("scipy.linalg.eigh_tridiagonal")
def eigh_tridiagonal(
    d: Any, e: Any, eigvals_only: Any = False, select: Any = "a", select_range: Any = None
) -> Any:
    """A derivative needs every eigenvector, and gets them from the dense matrix."""
    d, e, eigvals_only = np.asarray(d), np.asarray(e), flag(eigvals_only)
    if select not in ("a", "i") or np.result_type(d, e, np.float32) != np.float64:
        refuse("This `select`, or this dtype, is not supported.", "Select by index, in float64.")
    if d.ndim != 1 or e.ndim != 1 or len(d) != len(e) + 1:
        raise ValueError("d must be 1-D, with one more element than e")
    d, e = np.asarray(d, float), np.asarray(e, float)
    chosen = select_range if select == "i" else None
    if derivative_order():
        dense = np.diag(d) + np.diag(e, -1)
        return eigh(dense, eigvals_only=eigvals_only, subset_by_index=chosen)
    w = np.empty(len(d) if chosen is None else chosen[1] - chosen[0] + 1)
    like = w if eigvals_only else (w, np.empty((len(d), len(w))))
    return vendor(_in_scipy, like, "eigh_tridiagonal", d, e, eigvals_only, select, chosen)


@written_in_numpy("scipy.linalg.eigvalsh_tridiagonal")
def eigvalsh_tridiagonal(d: Any, e: Any, select: Any = "a", select_range: Any = None) -> Any:
    return eigh_tridiagonal(d, e, True, select, select_range)


@written_in_numpy("scipy.linalg.circulant")
def circulant(c: Any) -> Any:
    c = np.atleast_1d(c)
    places = np.arange(c.shape[-1])
    return c[..., places[:, None] - places]


@written_in_numpy("scipy.linalg.hankel")
def hankel(c: Any, r: Any = None) -> Any:
    c = np.atleast_1d(c)
    r = np.zeros_like(c) if r is None else np.atleast_1d(r)
    if c.ndim > 1 or r.ndim > 1:
        refuse("`scipy.linalg.hankel` of a stack is not supported.", "Use `lg.vmap`.")
    return np.concatenate((c, r[1:]))[np.arange(len(c))[:, None] + np.arange(len(r))]
