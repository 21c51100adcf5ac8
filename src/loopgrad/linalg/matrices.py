"""Checks and small operations on stacks of matrices."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..frontend.registry import helper
from ..frontend.state import Trace
from ..frontend.values import Value
from .kernels.basics import adjoint


@helper
def named(cx: Trace, kind: type[tuple], *values: Value) -> Value:
    """One of NumPy's named tuples."""
    return tuple.__new__(kind, values)


def matrices(a: Any, error: Any = np.linalg.LinAlgError) -> Any:
    a = np.asarray(a)
    if a.ndim < 2:
        raise error("a matrix, or a stack of them, must have at least two axes")
    return a


def square(a: Any, error: Any = np.linalg.LinAlgError) -> Any:
    a = matrices(a, error)
    if a.shape[-2] != a.shape[-1]:
        raise error("Last 2 dimensions of the array must be square")
    return a


def inexact_dtype(*arrays: Any) -> Any:
    """Their common dtype, where integers and bools count as float64."""
    return np.result_type(*[x.dtype if x.dtype.kind in "fc" else np.float64 for x in arrays])


def system(a: Any, b: Any, dtype: Any) -> Any:
    """The two sides as stacks of matrices with the same leading axes. A vector becomes a column."""
    a, b = np.asarray(a, dtype), np.asarray(b[:, None] if b.ndim == 1 else b, dtype)
    if b.ndim == 0 or b.shape[-2] != a.shape[-2]:
        raise ValueError("the right-hand side does not have one row for each of the matrix's")
    if a.ndim == b.ndim == 2:
        return a, b.reshape(a.shape[-2], b.shape[-1])
    leading = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return (
        np.broadcast_to(a, (*leading, *a.shape[-2:])),
        np.broadcast_to(b, (*leading, a.shape[-2], b.shape[-1])),
    )


def like_right_side(x: Any, b: Any) -> Any:
    """Undoes what `system` does to a vector."""
    return x[..., 0].copy() if b.ndim == 1 else x


def diagonal(a: Any) -> Any:
    return np.diagonal(a, 0, -2, -1)


def is_diagonal(a: Any) -> Any:
    """A mask for one matrix of the stack."""
    return np.eye(a.shape[-2], a.shape[-1], dtype=bool)


def identities(a: Any) -> Any:
    """One for each matrix, as wide as it is."""
    n = a.shape[-1]
    return np.broadcast_to(np.eye(n, dtype=a.dtype), (*a.shape[:-2], n, n))


def triangle(a: Any, lower: Any, is_strict: Any = False) -> Any:
    return np.tril(a, -int(is_strict)) if lower else np.triu(a, int(is_strict))


def as_lower(a: Any, lower: Any) -> Any:
    """A Hermitian matrix that is given by either triangle, as given by the lower one."""
    return a if lower else adjoint(a)


def is_lower(UPLO: Any) -> Any:
    if UPLO not in ("L", "U", "l", "u"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    return UPLO in ("L", "l")
