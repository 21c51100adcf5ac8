"""`expm_multiply`. The value is SciPy's, and the slopes are those of a Taylor series in steps."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...api.autodiff.checkpoints import checkpoint
from ...frontend.registry import helper, written_in_numpy
from ...frontend.state import Trace
from ...library.compile_time import derivative_order, held, refuse, with_slope_of
from ...library.quiet_calls import unseen
from ..calling import run_solver
from .operands import as_operand, for_host, is_sparse, made_real, times

# With a step's norm at most this, the terms past this degree are below the rounding error. The
# series never ends early, since a term that is zero may still have a slope.
_REACH, _DEGREE = 4, 32
_NAME = "scipy.sparse.linalg.expm_multiply"


def _in_scipy(A: Any, *args: Any) -> np.ndarray:
    from scipy.sparse.linalg import expm_multiply

    return np.asarray(expm_multiply(made_real(A), *args))


def _norm(A: Any) -> float:
    from scipy.sparse.linalg import onenormest

    if isinstance(A, tuple):  # An estimate is never too large.
        return 2 * float(onenormest(made_real(A), t=1))
    return float(abs(A).sum(0).max()) if A.shape[0] else 0.0


def _advanced(A: Any, X: Any, time: Any, norm: Any) -> Any:
    reach = abs(held(time)) * norm / _REACH
    count = max(math.ceil(reach), 1) if np.isfinite(reach) else 1

    def step(X: Any) -> Any:
        total = X.copy()
        for degree in range(_DEGREE, 0, -1):
            total = (X + time / (count * degree) * unseen(times, A, total)).astype(X.dtype)
        return total

    for _ in range(count):
        X = checkpoint(step)(X)
    return X


@written_in_numpy(_NAME)
def expm_multiply(
    A: Any,
    B: Any,
    start: Any = None,
    stop: Any = None,
    num: Any = None,
    endpoint: Any = None,
    traceA: Any = None,
) -> Any:
    if is_sparse(B):
        refuse("`expm_multiply` needs a dense `B` here.", "Convert it with `.toarray()`.")
    A, B = as_operand(A), np.asarray(B)
    is_single = start is None and stop is None and num is None and endpoint is None
    dtype, instants = _dtype_of(A.dtype, B.dtype, is_single), np.ones(1)
    if not is_single:
        instants = np.linspace(
            start, stop, 50 if num is None else num, endpoint is None or endpoint
        )
    found = np.zeros((len(instants), *B.shape), dtype)
    real = for_host(A, dtype, needs_adjoint=True)
    options = [None if x is None else held(x) for x in (start, stop, num, endpoint, traceA)]
    value = run_solver(
        _in_scipy, found[0] if is_single else found, real, held(B), *options, name=_NAME
    )
    if not derivative_order():
        return value
    norm, X = held(run_solver(_norm, 0.0, real, name=_NAME)), B.astype(dtype)
    for i, instant in enumerate(instants):
        X = _advanced(A, X, instant - instants[i - 1] if i else instant, norm)
        found[i] = X
    return with_slope_of(found[0] if is_single else found, held(value))


def _trial(own: np.dtype, other: np.dtype, is_single: bool) -> np.dtype:
    from scipy.sparse import eye_array

    return _in_scipy(
        eye_array(2, dtype=own), np.ones(2, other), *(() if is_single else (0, 1, 2))
    ).dtype


@helper
def _dtype_of(cx: Trace, own: np.dtype, other: np.dtype, is_single: bool) -> Any:
    return cx.run_now(_trial, own, other, is_single)
