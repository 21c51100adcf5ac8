"""`scipy.linalg`'s Riccati equations and matrix square root.

SciPy finds the solution. Newton's steps from there change nothing but give it its derivatives,
and each step doubles the number of those that are right.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...ir import CompileError
from ...library.compile_time import derivative_order, held, refuse, vendor, with_slope_of
from ...library.signatures import with_signature_of
from .matrix_functions import solve_continuous_lyapunov, solve_discrete_lyapunov
from .systems import in_scipy


def _real_matrices(*given: Any) -> Any:
    matrices = tuple([np.atleast_2d(x) for x in given])
    if any([x.ndim > 2 or np.result_type(x, 1.0) != np.float64 for x in matrices]):
        refuse("Only single matrices of float64 are supported.", "Use `lg.vmap`.")
    return tuple([x.astype(float) for x in matrices])


def _with_slopes(solution: Any, step: Any) -> Any:
    x = solution
    for _ in tuple(range(derivative_order().bit_length())):
        x = step(x)
    return with_slope_of(x, solution) if derivative_order() else solution


@with_signature_of("scipy.linalg.solve_discrete_are")
def solve_discrete_are(a: Any, b: Any, q: Any, r: Any) -> Any:
    a, b, q, r = given = _real_matrices(a, b, q, r)

    def step(x: Any) -> Any:
        gain = np.linalg.solve(r + b.T @ x @ b, b.T @ x @ a)
        return solve_discrete_lyapunov((a - b @ gain).T, q + gain.T @ r @ gain)

    return _with_slopes(vendor(in_scipy, q, "solve_discrete_are", *[held(x) for x in given]), step)


@with_signature_of("scipy.linalg.solve_continuous_are")
def solve_continuous_are(a: Any, b: Any, q: Any, r: Any) -> Any:
    a, b, q, r = given = _real_matrices(a, b, q, r)

    def step(x: Any) -> Any:
        gain = np.linalg.solve(r, b.T @ x)
        return solve_continuous_lyapunov((a - b @ gain).T, -q - gain.T @ r @ gain)

    solution = vendor(in_scipy, q, "solve_continuous_are", *[held(x) for x in given])
    return _with_slopes(solution, step)


def _real_root(a: Any) -> Any:
    root = in_scipy("sqrtm", a)
    if root.dtype.kind == "c":
        raise CompileError("A derivative needs `sqrtm` to be real.", "Use `np.linalg.eig`.")
    return root


@with_signature_of("scipy.linalg.sqrtm")
def sqrtm(A: Any) -> Any:
    if not derivative_order():
        refuse("Whether `sqrtm` is real depends on data.", "Use `np.linalg.eigh`.")
    (a,) = _real_matrices(A)

    def step(x: Any) -> Any:
        ones = np.eye(len(x))
        both_sides = np.kron(x, ones) + np.kron(ones, x.T)
        return np.linalg.solve(both_sides, (a + x @ x).flatten()).reshape(a.shape)

    return _with_slopes(vendor(_real_root, a, held(a)), step)
