"""Which method each factorisation takes, by back end, size and stack."""

from __future__ import annotations

from typing import Any

from ...frontend.registry import helper
from ...frontend.state import Trace
from ...frontend.values import Value
from ...library.compile_time import bound

METHODS = {
    "qr": ("householder", "lapack"),
    "lu": ("elimination", "lapack"),
    "solve": ("elimination", "lapack"),
    "cholesky": ("elimination", "lapack"),
    "solve_triangular": ("substitution", "lapack"),
    "eigh": ("jacobi", "qdwh", "lapack"),
    "svd": ("jacobi", "qdwh", "lapack"),
    "polar": ("qdwh", "svd"),
}

# The order up to which our own routine beats a call to LAPACK, for a matrix alone and in a stack.
_INLINED = {
    "qr": (64, 96),
    "lu": (80, 96),
    "solve": (80, 96),
    "cholesky": (96, 128),
    "solve_triangular": (64, 64),
    "eigh": (12, 16),
    "svd": (12, 16),
}
# Where there is no LAPACK, the order up to which Jacobi rotations are used.
_ROTATED = 32


def takes_lapack(name: str, method: Any, *stacks: Any) -> Any:
    """Known at compile time, unless small matrices may come in a stack of run-time shape.

    The stacks are the matrices, and then the right-hand sides if there are any.
    """
    if _checked(name, method) is not None or not _has_lapack():
        return method == "lapack"
    (m, n), columns = stacks[0].shape[-2:], stacks[-1].shape[-1]
    is_stack = stacks[0].ndim > 2
    most = _largest_inlined(name, is_stack) ** 3
    if _steps(name, bound(m), bound(n), bound(columns)) <= most:
        return False
    return not is_stack or _steps(name, m, n, columns) > most


def iteration(method: Any, a: Any) -> str:
    """How to find eigenvectors or singular vectors without LAPACK."""
    is_small = min(bound(a.shape[-2]), bound(a.shape[-1])) <= _ROTATED
    return method or ("jacobi" if is_small or _has_lapack() else "qdwh")


def polar_method(method: Any) -> str:
    return _checked("polar", method) or ("svd" if _has_lapack() else "qdwh")


def _steps(name: str, m: Any, n: Any, columns: Any) -> Any:
    """The work, on the scale on which that for one square matrix is its order cubed."""
    m, n, columns = float(m), float(n), float(columns)
    if name == "solve_triangular":  # one column is as fast as memory either way
        return n * n * (columns - 1)
    return n * n * (n + 3 * columns - 3) if name == "solve" else m * n * min(m, n)


@helper
def _checked(cx: Trace, name: str, method: Value) -> Value:
    choices, method = METHODS[name], cx.constant(method, "`method`")
    if method is not None and method not in choices:
        listed = ", ".join(map(repr, choices))
        cx.fail(ValueError, f"{name} has no method {method!r}. The choices are {listed}.")
    return method


@helper
def _has_lapack(cx: Trace) -> bool:
    return cx.backend.calls_python


@helper
def _largest_inlined(cx: Trace, name: str, is_stack: bool) -> int:
    return _INLINED[name][is_stack]
