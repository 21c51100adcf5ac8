"""`scipy.linalg`'s functions of whole matrices: Lyapunov's solutions, `expm` and `norm`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...api.autodiff.custom import custom_vjp
from ...frontend.registry import written_in_numpy
from ...library.arguments import inexact
from ...library.compile_time import derivative_order, fixed, is_settled, refuse, vendor
from ...library.signatures import with_signature_of
from .. import exponential
from ..kernels.basics import length
from ..matrices import inexact_dtype, square
from ..numpy.norms import norm as numpy_norm
from .systems import checked, in_scipy

# Up to this size, a Lyapunov equation is solved as one system in all the elements.
_KRONECKER_LIMIT = 12


def _by_schur_form(is_discrete: Any, a: Any, q: Any) -> Any:
    name = "solve_discrete_lyapunov" if is_discrete else "solve_continuous_lyapunov"
    return vendor(in_scipy, q, name, a, q)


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


@written_in_numpy("scipy.linalg.expm")
def expm(A: Any) -> Any:
    return exponential.expm(square(inexact(np.atleast_2d(A))))


@with_signature_of("scipy.linalg.norm")
def norm(a: Any, ord: Any, axis: Any, keepdims: Any, check_finite: Any) -> Any:
    a, ord = np.asarray(a), fixed(ord)
    checked(a, check_finite)
    found = numpy_norm(a, ord, axis, keepdims)
    if a.dtype.kind in "fc" and axis is None and not keepdims:
        # These are BLAS's and LAPACK's, which return a Python float and square nothing.
        if a.ndim == 1 and ord in (None, 2):
            is_safe = np.finfo(a.dtype).tiny ** 0.25 < found < np.inf
            return float(found if is_safe or not np.all(np.isfinite(a)) else length(a))
        if a.ndim == 2 and ord in (1, np.inf):
            return float(found)
    return found
