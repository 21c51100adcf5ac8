"""What the implicit methods share: the matrices of Newton's iteration, and its verdict.

They only steer an iteration, so no derivative passes through them.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from ...api.autodiff.derivatives import jvp
from ...library.compile_time import held, is_fixed
from ...library.quiet_calls import as_constant
from ...linalg.kernels.basics import magnitude
from ...linalg.systems import lu, row_order, solve_factored
from .functions import traced_once
from .system import EPS

# Up to this order a matrix is inverted. That takes longer than factoring, but it is all in vectors,
# and each solve is then one product.
_INVERTED = 64


def _exact_jacobian(rate: Any, t: Any, y: Any) -> Any:
    def columns() -> Any:
        found = np.empty((len(y), len(y)), y.dtype)
        for j in range(len(y)):
            unit = (np.arange(len(y)) == j).astype(y.dtype)
            found[j] = jvp(lambda y: rate(t, y), (y,), (unit,))[1]
        # As for a square root at 0. The first short step leaves that point.
        return np.where(np.isfinite(found), found, 0).T.copy()

    return as_constant(columns)


def _differenced_jacobian(rate: Any, atol: Any, t: Any, y: Any) -> Any:
    """For a function that Python runs a part of."""

    def columns() -> Any:
        found, slope = np.empty((len(y), len(y)), y.dtype), rate(t, y.copy())
        lengths = math.sqrt(EPS) * np.maximum(np.maximum(np.abs(y), atol), 1e-100)
        for j in range(len(y)):
            moved = y.copy()
            moved[j] += lengths[j] if slope[j].real >= 0 else -lengths[j]
            found[j] = (rate(t, moved.copy()) - slope) / (moved[j] - y[j])
        return found.T.copy()

    return as_constant(columns)


def jacobian_at(system: Any, t: Any, y: Any) -> Any:
    if not callable(system.jacobian):
        return system.jacobian
    return held(system.jacobian(np.float64(t), y.reshape(system.rows, -1)[0].copy()))


def is_small(n: Any) -> Any:
    return is_fixed(n) and n <= _INVERTED


def unfactored(n: Any, dtypes: Any) -> Any:
    """Room for `refactor`, with a dtype for each shift. The widest comes last."""
    if is_small(n):
        return np.empty((len(dtypes), n, n), dtypes[-1])
    return tuple([(np.empty((n, n), dtype), np.empty(n, np.int64)) for dtype in dtypes])


def refactor(factors: Any, shifts: Any, jacobian: Any) -> None:
    """Readies them to solve with `shift * I - jacobian`, for each of the shifts."""
    if is_small(len(jacobian)):
        factors[:] = traced_once(_invert, factors, held(np.array(shifts)), jacobian)
        return
    for (packed, order), shift in zip(factors, shifts):  # noqa: B905
        packed[:], pivots = as_constant(lu, _shifted(held(shift), jacobian), None)
        order[:] = row_order(pivots, len(order))


def _shifted(shift: Any, jacobian: Any) -> Any:
    index = np.arange(len(jacobian))
    return np.where(index[:, None] == index, shift, 0) - jacobian


def solved(factors: Any, which: Any, b: Any) -> Any:
    """For each of the vectors that `b` is made of."""
    if isinstance(factors, tuple):
        packed, order = factors[which]
        return solve_factored(packed, order, b.reshape(-1, len(order)).T).T.reshape(b.shape)
    inverse = factors[which] if b.dtype.kind == "c" else factors[which].real
    return (b.reshape(-1, len(inverse)) @ inverse).reshape(b.shape)


def _invert(transposed: Any, shifts: Any, jacobian: Any) -> Any:
    """Fills in the transposed inverses, by Gauss and Jordan with partial pivoting."""
    n = len(jacobian)
    for which in range(len(shifts)):
        a, order = _shifted(shifts[which], jacobian), np.arange(n)
        for k in range(n):
            best, most, is_pivot = k, -1.0, np.arange(n) == k
            for i in range(k, n):
                size = magnitude(a[i, k])
                best, most = (i, size) if size > most else (best, most)
            row = np.where(is_pivot, 1, a[best]) * (1 / a[best, k])
            a[best], order[k], order[best] = a[k], order[best], order[k]
            for i in range(n):
                a[i] = np.where(is_pivot, 0, a[i]) - a[i, k] * row
            a[k] = row
        transposed[which, order] = a.T
    return transposed


def tolerance_of(system: Any) -> Any:
    rtol = float(np.min(system.rtol))
    return max(10 * EPS / rtol, min(0.03, math.sqrt(rtol)))


def verdict(size: Any, earlier: Any, left: Any, tolerance: Any) -> Any:
    """On a correction: its ratio to the `earlier` one or NaN, whether it ends the iteration, and
    whether the iterations that are `left` could not.
    """
    ratio = float(np.float64(size) / earlier)
    error = float(np.float64(size) / (1 - ratio))
    reached = error
    for _ in range(left):
        reached *= ratio
    is_hopeless = not size < math.inf or ratio >= 1 or reached > tolerance
    return ratio, not is_hopeless and (size == 0 or ratio * error < tolerance), is_hopeless


def safety(iterations: Any, most: Any) -> Any:
    return 0.9 * (2 * most + 1) / (2 * most + iterations)


def own_jacobian(rate: Any, atol: Any) -> Any:
    """For a `Traced` rate."""
    if rate.is_transparent:
        return partial(_exact_jacobian, rate.call)
    return partial(_differenced_jacobian, rate.call, atol)
