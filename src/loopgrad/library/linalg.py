"""`np.linalg`: norms, and Gaussian elimination with partial pivoting."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..frontend.registry import helper, written_in_numpy
from ..frontend.trace import Trace
from ..frontend.values import Value
from .arguments import refuse, some_axes

# Elimination on a matrix this small is unrolled, so that it stays in registers.
_UNROLLED = 4


@helper
def _steps(cx: Trace, start: Value, stop: Value, order: Value) -> Value:
    """`range(start, stop)`, for a matrix of this order."""
    is_small = isinstance(order, int) and order <= _UNROLLED
    return tuple(range(start, stop)) if is_small else cx.call(range, start, stop)


def _floating(a: Any) -> Any:
    a = np.asarray(a)
    return a if a.dtype.kind == "f" else a.astype(float)


def _square(a: Any) -> Any:
    a = _floating(a)
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    return a


def _pivot(U: Any, k: Any) -> Any:
    """Bring the largest entry on or below the diagonal of column `k` to it. Returns the sign."""
    sign = 1.0
    for i in _steps(k + 1, len(U), len(U)):
        if abs(U[i, k]) > abs(U[k, k]):
            U[k], U[i] = U[i].copy(), U[k].copy()
            sign = -sign
    return sign


def _eliminate(U: Any, k: Any) -> None:
    for i in _steps(k + 1, len(U), len(U)):
        U[i, k + 1 :] -= U[i, k] / U[k, k] * U[k, k + 1 :]


@written_in_numpy(np.linalg.det)
def det(a: Any) -> Any:
    a = _square(a)
    if a.ndim > 2:
        dets = np.empty(a.shape[:-2], a.dtype)
        for i in range(len(a)):
            dets[i] = det(a[i])
        return dets
    U, n, product = a.copy(), len(a), a.dtype.type(1)
    for k in _steps(0, n, n):
        product *= _pivot(U, k)
        # The result is zero now, but its derivative is right only if the zero pivots come last.
        for j in _steps(k + 1, n, n):
            if U[k, k] == 0:
                U[:, k], U[:, j] = U[:, j].copy(), U[:, k].copy()
                product *= -_pivot(U, k)
        if U[k, k] != 0:
            _eliminate(U, k)
        elif k == n - 2:
            return product * (U[k, k] * U[-1, -1] - U[k, -1] * U[-1, k])
        product *= U[k, k]
    return product


@written_in_numpy(np.linalg.solve)
def solve(a: Any, b: Any) -> Any:
    a, b = _square(a), _floating(b)
    if b.ndim == 1:
        return solve(a, b[:, None])[..., 0].copy()
    if b.ndim == 0 or b.shape[-2] != a.shape[-1]:
        raise ValueError(
            "solve: the right-hand side does not have one row for each of the matrix's"
        )
    n = a.shape[-1]
    if a.ndim > 2 or b.ndim > 2:
        batch = (a[..., :1, :1].sum((-2, -1)) + b[..., :1, :1].sum((-2, -1))).shape
        a, b = np.broadcast_to(a, (*batch, n, n)), np.broadcast_to(b, (*batch, *b.shape[-2:]))
        solutions = np.empty(b.shape, np.result_type(a, b))
        for i in range(len(a)):
            solutions[i] = solve(a[i], b[i])
        return solutions
    U = np.concatenate((a, b), 1)
    for k in _steps(0, n, n):
        _pivot(U, k)
        if U[k, k] == 0:
            raise np.linalg.LinAlgError("Singular matrix")
        _eliminate(U, k)
    x = U[:, n:].copy()
    for k in reversed(_steps(0, n, n)):
        x[k] = (x[k] - U[k, k + 1 : n] @ x[k + 1 :]) / U[k, k]
    return x


@written_in_numpy(np.linalg.inv)
def inv(a: Any) -> Any:
    a = _square(a)
    return solve(a, np.eye(a.shape[-1], dtype=a.dtype))


@written_in_numpy(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    x = _floating(x)
    axes = some_axes(axis, x.ndim)
    if ord is None or (len(axes) == 2 and ord == "fro") or (len(axes) == 1 and ord == 2):
        return np.sqrt(np.sum(x * x, axes, keepdims=keepdims))
    if len(axes) != 1:
        refuse(
            "Of the matrix norms, only Frobenius' is supported yet.",
            "Write it with `np.sum` and `np.max`.",
        )
    if ord == 0 or (ord == np.inf and x.shape[axes[0]] == 0):
        return np.sum(x != 0, axes, x.dtype, keepdims=keepdims)
    if ord == np.inf:
        return np.max(np.abs(x), axes, keepdims=keepdims)
    if ord == -np.inf:
        return np.min(np.abs(x), axes, keepdims=keepdims)
    return np.sum(np.abs(x) ** ord, axes, keepdims=keepdims) ** (1 / ord)
