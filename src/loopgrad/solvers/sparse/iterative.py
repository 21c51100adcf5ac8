"""Krylov solvers, compiled from SciPy's source. A derivative solves again by the same method."""

from __future__ import annotations

import functools
import math
from types import FunctionType
from typing import Any

import numpy as np

from ...api.autodiff.linear import with_implicit_slopes
from ...frontend.registry import from_source, helper, intrinsic
from ...frontend.state import Trace, setting
from ...frontend.values import Value
from ...library.compile_time import derivative_order, held
from ...library.quiet_calls import as_constant, unseen
from ...library.signatures import arguments_of
from .operands import as_operand, scipys, times, transposed_times

_SYMMETRIC, _GENERAL = ("cg", "minres"), ("gmres", "bicgstab", "cgs")
_LOOSEST = 1e-5


def _rotation(f: Any, g: Any) -> Any:
    """As LAPACK's `lartg`: a real cosine, a sine, and what they leave of `f`."""
    size, phase = np.hypot(abs(f), abs(g)), f / abs(f) if f != 0 else f + 1
    if size == 0:
        return size + 1, f, f
    return abs(f) / size, phase * np.conj(g) / size, phase * size


def _lapack(name: Any, dtype: Any) -> Any:
    return _rotation


@functools.cache
def _source(name: str) -> FunctionType:
    """A copy of SciPy's, which is inlined where the function itself would lead back here."""
    from scipy.sparse import linalg

    real = getattr(linalg, name)
    names = real.__globals__ | {"get_lapack_funcs": _lapack}
    copy = FunctionType(real.__code__, names, None, real.__defaults__)
    copy.__kwdefaults__, system = real.__kwdefaults__, names["make_system"]
    helpers = (
        system,
        system.__globals__["coerce"],
        system.__globals__["id"],
        names.get("_get_atol_rtol"),
    )
    from_source(copy, *filter(None, helpers))
    return copy


@helper
def _iterate(cx: Trace, name: str, /, *args: Value, **options: Value) -> Value:
    """Nothing in it is prepared for a derivative, but a callback's effects are seen."""
    with setting(cx.enclosing, derivative_depth=0, in_linear_rule=False):
        return cx.call(_source(name), *args, **options)


def _operator(A: Any, multiply: Any) -> Any:
    if A is None:
        return None
    return scipys("LinearOperator")(A.shape, lambda x: multiply(A, x), dtype=A.dtype)


def _has_converged(info: Any, residual: Any, rtol: Any, b: Any, atol: Any) -> Any:
    """`minres` also reports success for a least-squares solution."""
    least = np.finfo(residual.dtype).eps
    bound = max(math.sqrt(max(rtol, least)) * np.linalg.norm(b), 10 * atol)
    return info == 0 and np.linalg.norm(residual) <= bound


def _solve(name: Any, /, A: Any, b: Any, x0: Any, M: Any, rtol: Any, **options: Any) -> Any:
    A, M = as_operand(A), None if M is None else as_operand(M)
    x, info = _iterate(
        name, _operator(A, times), b, x0, M=_operator(M, times), rtol=rtol, **options
    )
    if not derivative_order():
        return x, info
    x, b, atol = held(x), np.ravel(np.asarray(b)), held(options.get("atol", 0.0))
    shift, rtol = options.get("shift", 0.0), held(rtol)
    own = {key: options[key] for key in ("restart", "shift") if key in options}

    def residual(x: Any) -> Any:
        return b - unseen(times, A, x.copy()) + shift * x

    is_solved = as_constant(lambda: _has_converged(info, residual(x), rtol, b, atol))
    wanted = rtol if rtol > 0 else min(atol / max(np.linalg.norm(held(b)), atol), _LOOSEST)

    is_symmetric = name in _SYMMETRIC and A.dtype.kind != "c"

    def again(side: Any, is_transposed: Any) -> Any:
        size = np.linalg.norm(side)
        if size == 0 or not (is_solved and np.isfinite(size)):
            return side * (0 if size == 0 else np.nan)

        def multiply(A: Any, x: Any) -> Any:
            if is_symmetric:
                return times(A, x)
            return transposed_times(A, x) if is_transposed else times(A, x).astype(x.dtype)

        side = side / size
        near = _operator(M, times if name in _SYMMETRIC else multiply)
        y, info = _iterate(name, _operator(A, multiply), side, M=near, rtol=wanted, **own)
        is_found = _has_converged(info, side - multiply(A, y) + shift * y, wanted, side, 0.0)
        return y * (size if is_found else size * np.nan)

    return with_implicit_slopes(x, residual, again), info


def _run(name: str, cx: Trace, /, *args: Value, **kwargs: Value) -> Value:
    return cx.call(_solve, name, **arguments_of(cx, f"scipy.sparse.linalg.{name}", args, kwargs))


for _name in (*_SYMMETRIC, *_GENERAL):
    intrinsic(f"scipy.sparse.linalg.{_name}")(functools.partial(_run, _name))
