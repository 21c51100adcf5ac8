"""The small steps that the factorisations share."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...frontend.registry import intrinsic
from ...frontend.trace import Trace
from ...frontend.values import Value

# Loops over a matrix of this order or less are unrolled, so that it stays in registers.
_UNROLLED = 4


def is_fixed(length: Any) -> bool:
    """Whether the length is known at compile time."""
    return isinstance(length, int)


@intrinsic(is_fixed)
def _is_fixed(cx: Trace, length: Value) -> bool:
    return isinstance(length, int)


def steps(start: Any, stop: Any, order: Any) -> Any:
    """`range(start, stop)`, in a matrix of this order."""
    if is_fixed(order) and order <= _UNROLLED:
        return tuple(range(start, stop))
    return range(start, stop)


def adjoint(a: Any) -> Any:
    flipped = np.swapaxes(a, -1, -2)
    return np.conj(flipped) if a.dtype.kind == "c" else flipped


def hermitian(a: Any) -> Any:
    """The Hermitian matrix that has this lower triangle."""
    return np.tril(a, -1) + adjoint(np.tril(a, -1)) + real_diagonal(a)


def real_diagonal(a: Any) -> Any:
    return np.where(np.eye(a.shape[-1], dtype=bool), a.real, 0)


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


def sort_by(keys: Any, *companions: Any) -> None:
    """Sort the keys upward in place, and the rows of each companion with them."""
    n = len(keys)
    for i in steps(0, n - 1, n):
        for j in steps(i + 1, n, n):
            is_lower = keys[j] < keys[i]
            for rows in (keys, *companions):
                swap_if(is_lower, rows, i, j)
