"""Algebraic Riccati equations, by the structure-preserving doubling of Chu, Fan and Lin."""

from __future__ import annotations

from typing import Any

import numpy as np

from .kernels.basics import adjoint, hermitian_part, largest
from .sylvester import LYAPUNOV, STEIN, solution
from .systems import inverse, solve

# A closed loop that needs more is within about 1e-6 of being unstable, and is left to SciPy.
_MOST_DOUBLINGS = 24


def _as_discrete(a: Any, g: Any, q: Any) -> Any:
    """Cayley's transform of a continuous equation."""
    ones = np.eye(len(a))
    # Past every eigenvalue of `a`, and on the scale of the closed loop's.
    shift = 1.5 * np.max(np.sum(np.abs(a), 1)) + np.sqrt(largest(g) * largest(q))
    shifted = inverse(a - shift * ones)[0]
    w = 2 * shift * inverse(a.T - shift * ones + q @ shifted @ g)[0]
    return ones + w.T, shifted @ g @ w, w @ q @ shifted


def by_doubling(is_discrete: Any, a: Any, b: Any, q: Any, r: Any) -> Any:
    """For real matrices: the solution, and whether it is stabilising and right to rounding."""
    ones, g = np.eye(len(a)), b @ solve(r, b.T, None)[0]
    loop, dual, x = (a.copy(), g.copy(), q.copy()) if is_discrete else _as_discrete(a, g, q)
    for _ in range(_MOST_DOUBLINGS):
        w = inverse(ones + dual @ x)[0]
        turned = w @ loop
        loop, dual, x = loop @ turned, dual + loop @ w @ dual @ loop.T, x + loop.T @ x @ turned
        if not largest(loop) > 1e-12:
            break
    x = hermitian_part(x)
    if is_discrete:
        gap = q - x + a.T @ x @ solve(ones + g @ x, a, None)[0]
        sizes = np.abs(q) + np.abs(x)
    else:
        pull, push = x @ a, x @ g @ x
        gap, sizes = q + pull + pull.T - push, np.abs(q) + np.abs(x) @ np.abs(a) + np.abs(push)
    # Each state may have its own units.
    units = np.sqrt(np.diagonal(sizes))
    return x, largest(loop) <= 1e-12 and np.all(np.abs(gap) <= 1e-12 * np.outer(units, units))


def newton_step(is_discrete: Any, x: Any, a: Any, b: Any, q: Any, r: Any, s: Any) -> Any:
    """The cost of the feedback that is best for `x`."""
    seen = adjoint(b) @ x
    if is_discrete:
        gain = solve(r + seen @ b, seen @ a + adjoint(s), None)[0]
    else:
        gain = solve(r, seen + adjoint(s), None)[0]
    loop, cost = a - b @ gain, hermitian_part(q + adjoint(gain) @ r @ gain - 2 * s @ gain)
    if is_discrete:
        return solution(STEIN, adjoint(loop), loop, cost)
    return solution(LYAPUNOV, adjoint(loop), loop, -cost)
