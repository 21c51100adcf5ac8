"""Distances between points, from `scipy.spatial.distance`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy
from ...compile_time import refuse


def _points(X: Any) -> Any:
    if np.ndim(X) != 2:
        raise ValueError("A 2-dimensional array must be passed.")
    if np.iscomplexobj(X):
        refuse("Distances between complex points are not supported.", "Stack their two parts.")
    return np.asarray(X, float)


def _distances(point: Any, columns: Any, metric: Any, p: Any) -> Any:
    """From one point to each column."""
    if metric == "cosine":
        lengths = np.sqrt(point @ point) * np.sqrt(np.sum(columns * columns, 0))
        return 1 - np.clip(point @ columns / lengths, -1, 1)
    gaps = columns - point[:, None]
    if metric in ("euclidean", "sqeuclidean"):
        squares = np.sum(gaps * gaps, 0)
        return np.sqrt(squares) if metric == "euclidean" else squares
    if metric == "cityblock":
        return np.sum(np.abs(gaps), 0)
    if metric == "chebyshev" or (metric == "minkowski" and p == np.inf):
        return np.max(np.abs(gaps), 0, initial=0, where=gaps == gaps)  # SciPy skips NaN
    if metric != "minkowski":
        refuse("This metric is not supported.", "Write it with NumPy's functions.")
    if p <= 0:
        raise ValueError("p must be greater than 0")
    return np.sum(np.abs(gaps) ** p, 0) ** (1 / p)


@written_in_numpy("scipy.spatial.distance.cdist")
def cdist(XA: Any, XB: Any, metric: Any = "euclidean", *, p: Any = 2.0) -> Any:
    rows, columns = _points(XA), _points(XB).T.copy()
    if rows.shape[1] != len(columns):
        raise ValueError("XA and XB must have the same number of columns")
    found = np.empty((len(rows), columns.shape[1]))
    for i, point in enumerate(rows):
        found[i] = _distances(point, columns, metric, p)
    return found


@written_in_numpy("scipy.spatial.distance.pdist")
def pdist(X: Any, metric: Any = "euclidean", *, p: Any = 2.0) -> Any:
    rows = _points(X)
    n, columns = len(rows), rows.T.copy()
    found, start = np.empty(n * (n - 1) // 2), 0
    for i in range(n - 1):
        found[start : start + n - 1 - i] = _distances(rows[i], columns[:, i + 1 :], metric, p)
        start += n - 1 - i
    return found


@written_in_numpy("scipy.spatial.distance.squareform")
def squareform(X: Any, force: Any = "no", checks: Any = True) -> Any:
    X = np.asarray(X)
    if X.ndim not in (1, 2) or force.lower() == ("tovector" if X.ndim == 1 else "tomatrix"):
        raise ValueError("The first argument has the wrong number of dimensions")
    if X.ndim == 2:
        if len(X) != X.shape[1] or (checks and (np.any(X != X.T) or np.any(np.diagonal(X)))):
            raise ValueError("A distance matrix must be symmetric, with a diagonal of zeros")
        return X[np.triu_indices(len(X), 1)]
    n = int(np.sqrt(2 * len(X))) + 1
    if n * (n - 1) != 2 * len(X):
        raise ValueError("The vector's length must be n choose 2 for some integer n")
    square, (i, j) = np.zeros((n, n), X.dtype), np.triu_indices(n, 1)
    square[i, j] = square[j, i] = X
    return square
