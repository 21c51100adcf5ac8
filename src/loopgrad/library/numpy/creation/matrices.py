"""Diagonals, triangles and special matrices."""

from __future__ import annotations

from typing import Any

import numpy as np

from .... import ops
from ....frontend.arrays import views
from ....frontend.registry import helper, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Array, Value
from ...arguments import integer, method
from ...signatures import with_signature_of
from .grids import counting


@with_signature_of("numpy.eye")
def eye(N: Any, M: Any, k: Any, dtype: Any, order: Any) -> Any:
    rows, columns = counting(N), counting(N if M is None else M)
    return (rows[:, None] + integer(k) == columns).astype(dtype, order)


@written_in_numpy(np.identity)
def identity(n: Any, dtype: Any = None, *, like: Any = None) -> Any:
    return np.eye(n, dtype=dtype)


@written_in_numpy(np.vander)
def vander(x: Any, N: Any = None, increasing: Any = False) -> Any:
    x = np.asarray(x)
    if x.ndim != 1:
        raise ValueError("x must be a one-dimensional array or sequence.")
    matrix = np.ones((len(x), len(x) if N is None else N), np.promote_types(x.dtype, int))
    powers = matrix.T if increasing else matrix.T[::-1]
    for degree in range(1, len(powers)):
        powers[degree] = powers[degree - 1] * x
    return matrix


@helper
def _main_diagonal(cx: Trace, a: Array) -> Value:
    length = ops.size(cx.b, "minimum", *a.shape[:2])
    return views.extend(cx.b, a, views.Diagonal((length, *a.shape[2:])))


@written_in_numpy(np.diagonal, method("diagonal"))
def diagonal(a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1) -> Any:
    a, offset = np.moveaxis(a, (axis1, axis2), (0, 1)), integer(offset)
    return np.moveaxis(_main_diagonal(a[max(-offset, 0) :, max(offset, 0) :]), 0, -1)


@written_in_numpy(np.diag)
def diag(v: Any, k: Any = 0) -> Any:
    v = np.asarray(v)
    if v.ndim not in (1, 2):
        raise ValueError("Input must be 1- or 2-d.")
    return np.diagonal(v, k) if v.ndim == 2 else np.diagflat(v, k)


@written_in_numpy(np.diagflat)
def diagflat(v: Any, k: Any = 0) -> Any:
    v, k = np.asarray(v).flatten(), integer(k)
    matrix = np.zeros((len(v) + abs(k), len(v) + abs(k)), v.dtype)
    for i in range(len(v)):
        matrix[i + max(-k, 0), i + max(k, 0)] = v[i]
    return matrix


def _require_square(a: Any) -> None:
    if a.ndim < 2 or a.shape[1:] != a.shape[:-1]:
        raise ValueError("array must be at least 2-d, with all dimensions of equal length")


@written_in_numpy(np.fill_diagonal)
def fill_diagonal(a: Any, val: Any, wrap: Any = False) -> None:
    if a.ndim != 2:
        _require_square(a)
    values = np.asarray(val).flatten()
    if wrap and a.ndim == 2:
        np.put(a, np.arange(0, a.size, a.shape[1] + 1), values)
        return
    for i in range(min(a.shape) if len(values) else 0):
        a[(i,) * a.ndim] = values[i % len(values)]


@written_in_numpy(np.diag_indices_from)
def diag_indices_from(arr: Any) -> Any:
    _require_square(arr)
    return np.diag_indices(len(arr), arr.ndim)


@written_in_numpy(np.tri)
def tri(N: Any, M: Any = None, k: Any = 0, dtype: Any = float, *, like: Any = None) -> Any:
    rows, columns = np.arange(N), np.arange(N if M is None else M)
    return (rows[:, None] + k >= columns).astype(dtype)


def _below(k: Any) -> Any:
    """The next diagonal down, which an unsigned 0 would wrap round to miss."""
    return (int(k) if isinstance(k, np.integer) else k) - 1


@written_in_numpy(np.triu)
def triu(m: Any, k: Any = 0) -> Any:
    m = np.asarray(m)
    return np.where(tri(m.shape[-2:][0], m.shape[-1], _below(k), bool), m.dtype.type(0), m)


def _triangular(n: Any) -> Any:
    return max(n, 0) * (max(n, 0) + 1) // 2


def _triangle(n: Any, m: Any, k: Any, is_lower: Any) -> Any:
    """The places on and below diagonal `k`, or the others. Their count needs no search."""
    n, m = max(integer(n), 0), max(integer(n if m is None else m), 0)
    k = min(max(integer(k), -n), m)
    below = _triangular(n + k) - _triangular(k) - _triangular(n + k - m)
    count = below if is_lower else n * m - below
    rows, columns, found = np.empty(count, np.int64), np.empty(count, np.int64), 0
    for i in range(n):
        edge = min(max(i + k + 1, 0), m)
        for j in range(edge) if is_lower else range(edge, m):
            rows[found], columns[found] = i, j
            found += 1
    return rows, columns


@written_in_numpy(np.tril_indices)
def tril_indices(n: Any, k: Any = 0, m: Any = None) -> Any:
    return _triangle(n, m, k, True)


@written_in_numpy(np.triu_indices)
def triu_indices(n: Any, k: Any = 0, m: Any = None) -> Any:
    return _triangle(n, m, _below(k), False)
