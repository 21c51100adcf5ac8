"""The small steps that the factorisations share."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...library.compile_time import is_fixed

# Loops over a matrix of this order or less are unrolled, so that it stays in registers.
_UNROLLED = 4


def _is_unrolled(order: Any) -> bool:
    return is_fixed(order) and order <= _UNROLLED


def steps(start: Any, stop: Any, order: Any) -> Any:
    """`range(start, stop)`, in a matrix of this order."""
    return tuple(range(start, stop)) if _is_unrolled(order) else range(start, stop)


def adjoint(a: Any) -> Any:
    return np.conj(a.mT) if a.dtype.kind == "c" else a.mT


def hermitian(a: Any) -> Any:
    """The Hermitian matrix that has this lower triangle."""
    index = np.arange(a.shape[-1])
    mirrored = np.where(index[:, None] > index, a, adjoint(a))
    return np.where(index[:, None] == index, a.real, mirrored) if a.dtype.kind == "c" else mirrored


def hermitian_part(a: Any) -> Any:
    return a / 2 + adjoint(a) / 2


def squared(x: Any) -> Any:
    """`abs(x) ** 2`."""
    return x.real * x.real + x.imag * x.imag if x.dtype.kind == "c" else x * x


def magnitude(x: Any) -> Any:
    """Within a factor of two of `abs(x)`, with no square root."""
    return np.abs(x.real) + np.abs(x.imag) if x.dtype.kind == "c" else np.abs(x)


def largest(x: Any) -> Any:
    """About the largest magnitude in `x`, and never too small to divide by."""
    floor = np.finfo(x.dtype).tiny
    if x.size == 0:
        return floor
    parts = np.maximum(np.abs(x.real), np.abs(x.imag)) if x.dtype.kind == "c" else np.abs(x)
    return np.maximum(np.max(parts), floor)


def length(x: Any) -> Any:
    """The Euclidean norm, even where the squares would overflow or underflow."""
    shrink = 1 / largest(x)
    return np.sqrt(np.sum(squared(x * shrink))) / shrink


def normalised(a: Any) -> Any:
    """The matrix with its largest entry near 1, and the power of two that it was multiplied by."""
    factor = np.exp2(-np.floor(np.log2(largest(a))))
    return a * factor, factor


def swap_if(condition: Any, a: Any, i: Any, j: Any) -> None:
    """Swap `a[i]` and `a[j]`."""
    a[i], a[j] = np.where(condition, a[j], a[i]), np.where(condition, a[i], a[j])


def swap(a: Any, i: Any, j: Any) -> None:
    """Swap `a[i]` with a row that is not before it, where `j` depends on data."""
    if _is_unrolled(len(a)):  # registers cannot be indexed
        for row in steps(i + 1, len(a), len(a)):
            swap_if(j == row, a, i, row)
    else:
        a[j], a[i] = a[i].copy(), a[j].copy()


def sort_by(keys: Any, *companions: Any) -> None:
    """Sort the keys upward in place, and the rows of each companion with them."""
    n = len(keys)
    for i in steps(0, n - 1, n):
        for j in steps(i + 1, n, n):
            is_lower = keys[j] < keys[i]
            for rows in (keys, *companions):
                swap_if(is_lower, rows, i, j)
