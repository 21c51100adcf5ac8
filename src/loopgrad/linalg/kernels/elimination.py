"""Gaussian elimination and its kin: LU, Cholesky, and solving by substitution."""

from __future__ import annotations

from typing import Any

import numpy as np

from .basics import magnitude, squared, steps, swap


def _pivot(work: Any, k: Any, first: Any) -> Any:
    """Swap row `k` with the one below whose entry in column `k` is largest, and say which that is.

    The columns before `first` are left alone.
    """
    pivot = k + np.argmax(magnitude(work[k:, k]))
    swap(work[:, first:], k, pivot)
    return pivot


def _eliminate(work: Any, k: Any) -> None:
    """Clear column `k` below the diagonal, and keep the multipliers there."""
    work[k + 1 :, k] /= np.where(work[k, k] == 0, 1, work[k, k])
    # Adding 0 rounds the products before they are subtracted. Fused, they would miss the exact
    # zeros by which LAPACK finds a matrix like [[3, 3], [1, 1]] singular.
    work[k + 1 :, k + 1 :] -= work[k + 1 :, k, None] * work[k, k + 1 :] + 0


def lu(a: Any, rank: Any) -> Any:
    """`rank` is the lesser of the two lengths."""
    work, pivots = a.copy(), np.empty(rank, np.int64)
    for k in steps(0, rank, len(a)):
        pivots[k] = _pivot(work, k, 0)
        _eliminate(work, k)
    return work, pivots


def solve(a: Any, b: Any) -> Any:
    n = len(a)
    work, is_singular = np.concatenate((a, b), 1), np.False_
    for k in steps(0, n, n):
        _pivot(work, k, k)
        is_singular |= work[k, k] == 0
        _eliminate(work, k)
    x = substitute(work[:, :n], work[:, n:], False, False)
    return np.where(is_singular, np.nan, x), is_singular


def substitute(a: Any, b: Any, lower: Any, unit_diagonal: Any) -> Any:
    """Solve a triangular system."""
    n, x = len(a), b.copy()
    for step in steps(0, n, n):
        k = step if lower else n - 1 - step
        found = slice(0, k) if lower else slice(k + 1, n)
        x[k] -= a[k, found] @ x[found]
        if not unit_diagonal:
            x[k] /= a[k, k]
    return x


def cholesky(a: Any) -> Any:
    n = len(a)
    factor, has_failed = np.tril(a), np.False_
    for j in steps(0, n, n):
        square = factor[j, j].real - np.sum(squared(factor[j, :j]))
        has_failed |= square <= 0
        factor[j, j] = root = np.sqrt(square)
        factor[j + 1 :, j] -= factor[j + 1 :, :j] @ np.conj(factor[j, :j])
        factor[j + 1 :, j] /= root
    return np.where(has_failed, np.nan, factor), has_failed
