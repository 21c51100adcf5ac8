"""Covariance and correlation."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy
from ..manipulation.shapes import squeezed


def _variables(m: Any, rowvar: Any) -> Any:
    if np.ndim(m) > 2:
        raise ValueError("an array of observations has more than 2 dimensions")
    return np.atleast_2d(m) if rowvar or np.ndim(m) < 2 else np.asarray(m).T


def _weights(given: Any, count: Any) -> Any:
    weights = np.asarray(given, float)
    if weights.shape != (count,):
        raise RuntimeError("there must be one weight for each sample")
    if np.any(weights < 0):
        raise ValueError("weights cannot be negative")
    return weights


def _covariances(
    m: Any, y: Any, rowvar: Any, ddof: Any, fweights: Any, aweights: Any, dtype: Any
) -> Any:
    x = _variables(m, rowvar)
    if y is not None:
        is_row = np.ndim(y) == 2 and len(y) == 1
        x = np.concatenate((x, _variables(y, rowvar or is_row)))
    x, count = np.asarray(x, np.result_type(x, np.float64) if dtype is None else dtype), x.shape[1]
    if fweights is None and aweights is None:
        x = x - x.mean(1, keepdims=True)
        return x @ x.T.conj() / max(count - ddof, 0)
    counts = np.ones(count) if fweights is None else _weights(fweights, count)
    if np.any(counts != np.rint(counts)):
        raise TypeError("fweights must be integer")
    trust = 1.0 if aweights is None else _weights(aweights, count)
    weights = counts * trust
    total = weights.sum()
    if total == 0:
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    x = (x - (x @ weights / total)[:, None]).astype(x.dtype)
    return x @ (x * weights).T.conj() / max(total - ddof * np.sum(weights * trust) / total, 0)


@written_in_numpy(np.cov)
def cov(
    m: Any,
    y: Any = None,
    rowvar: Any = True,
    bias: Any = False,
    ddof: Any = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: Any = None,
) -> Any:
    if ddof is not None and ddof != int(ddof):
        raise ValueError("ddof must be integer")
    ddof = int(not bias if ddof is None else ddof)
    return squeezed(_covariances(m, y, rowvar, ddof, fweights, aweights, dtype), "np.cov")


def _within_one(x: Any) -> Any:
    return np.where(np.abs(x) > 1, np.sign(x), x)


@written_in_numpy(np.corrcoef)
def corrcoef(x: Any, y: Any = None, rowvar: Any = True, *, dtype: Any = None) -> Any:
    c = np.cov(x, y, rowvar, dtype=dtype)
    if c.ndim == 0:
        return c / c
    spread = np.sqrt(np.diagonal(c).real)
    c = c / spread[:, None] / spread
    c.real[...] = _within_one(c.real)
    if c.dtype.kind == "c":
        c.imag[...] = _within_one(c.imag)
    return c
