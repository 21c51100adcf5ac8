"""Which method each factorisation takes, by back end, size and stack."""

from __future__ import annotations

from ...frontend.registry import helper
from ...frontend.trace import Trace
from ...frontend.values import Value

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


@helper
def choose(cx: Trace, name: str, a: Value, method: Value) -> Value:
    choices, method = METHODS[name], cx.constant(method, "`method`")
    if method is not None and method not in choices:
        listed = ", ".join(map(repr, choices))
        cx.fail(ValueError, f"{name} has no method {method!r}. The choices are {listed}.")
    return method or choices[0]
