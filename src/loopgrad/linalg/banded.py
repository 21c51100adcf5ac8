"""Banded systems, by elimination or by Cholesky. They and their derivatives take linear time."""

from __future__ import annotations

from typing import Any

import numpy as np

from .kernels.basics import magnitude, steps, swap_if


def solve_banded(below: Any, above: Any, bands: Any, b: Any) -> Any:
    """The solution, and whether `a` is singular. `bands[above + i - j, j]` is `a[i, j]`.

    Only `below + 1` rows are in play at a time. They are held in a window that slides down the
    diagonal, with their right-hand sides in its last columns.
    """
    n, width = len(b), below + above + 1
    rows = np.zeros((n + below + 1, width + b.shape[1]), b.dtype)
    rows[:n, width:] = b
    for place in range(width):
        shift = place - below
        first, last = min(max(-shift, 0), n), max(min(n - shift, n), 0)
        rows[first:last, place] = bands[above - shift, first + shift : last + shift]

    window = np.zeros((below + 1, rows.shape[1]), b.dtype)
    for i in range(below + 1):
        window[i, : above + i + 1], window[i, width:] = rows[i, below - i : width], rows[i, width:]
    upper = np.empty((n, rows.shape[1]), b.dtype)
    for k in range(n):
        for i in steps(1, below + 1, below):
            swap_if(magnitude(window[i, 0]) > magnitude(window[0, 0]), window, 0, i)
        upper[k] = pivot = window[0].copy()
        for i in steps(1, below + 1, below):
            reduced = window[i] - window[i, 0] / pivot[0] * pivot
            window[i - 1, : width - 1], window[i - 1, width - 1] = reduced[1:width], 0
            window[i - 1, width:] = reduced[width:]
        window[below] = rows[k + below + 1]

    x = np.zeros((n + width, b.shape[1]), b.dtype)
    for k in range(n - 1, -1, -1):
        x[k] = (upper[k, width:] - upper[k, 1:width] @ x[k + 1 : k + width]) / upper[k, 0]
    return x[:n].copy(), np.any(upper[:, 0] == 0)


def cholesky(bands: Any) -> Any:
    """In the lower form, where `bands[i - j, j]` is `a[i, j]`. A failed pivot is not positive."""
    width, n = bands.shape
    columns = np.zeros((n + width, width), bands.dtype)
    for i in range(min(width, n)):
        columns[: n - i, i] = bands[i, : n - i]
    for j in range(n):
        columns[j, 0] = np.sqrt(columns[j, 0])
        for i in range(1, width):
            columns[j, i] /= columns[j, 0]
        for k in range(1, width):
            for i in range(k, width):
                columns[j + k, i - k] -= columns[j, i] * columns[j, k]
    return columns[:n].T


def solve_factored(factor: Any, b: Any) -> Any:
    """With what `cholesky` gives."""
    width, n = factor.shape
    x = b.copy()
    for j in range(n):
        x[j] /= factor[0, j]
        for i in range(1, min(width, n - j)):
            x[j + i] -= factor[i, j] * x[j]
    for j in range(n - 1, -1, -1):
        for i in range(1, min(width, n - j)):
            x[j] -= factor[i, j] * x[j + i]
        x[j] /= factor[0, j]
    return x
