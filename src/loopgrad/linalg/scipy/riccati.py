"""`scipy.linalg`'s equations of Sylvester, Lyapunov and Riccati."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...frontend.registry import written_in_numpy
from ...library.compile_time import (
    derivative_order,
    held,
    is_on_device,
    refuse,
    vendor,
    with_newton_slopes,
)
from .. import riccati
from ..kernels.basics import adjoint
from ..kernels.stacks import each_matrix
from ..matrices import inexact_dtype, square
from ..sylvester import LYAPUNOV, STEIN, SYLVESTER, solution
from .systems import checked, in_scipy


def _each(routine: Any, dtype: Any, *given: Any) -> Any:
    """It gets one matrix from each stack, all in double precision."""
    leading = np.broadcast_shapes(*[x.shape[:-2] for x in given])
    wide = [np.asarray(x, np.result_type(dtype, float)) for x in given]
    stacks = [np.broadcast_to(x, (*leading, *x.shape[-2:])) if leading else x for x in wide]
    return each_matrix(lambda *x: (routine(*x),), *stacks)[0].astype(dtype)


def _linear(kind: Any, a: Any, b: Any, q: Any) -> Any:
    dtype = inexact_dtype(a, b, q)
    a, b = [square(checked(x, True), ValueError) for x in (a, b)]
    if checked(q, True).shape[-2:] != (a.shape[-1], b.shape[-1]):
        raise ValueError("The shape of q does not fit those of the other matrices.")
    if kind != STEIN and dtype.kind == "c" and not (a.dtype.kind == b.dtype.kind == "c"):
        refuse("SciPy misreads the real matrices of a complex equation.", "Make them all complex.")
    dtype = np.result_type(dtype, float) if kind == STEIN else dtype
    return _each(lambda a, b, q: solution(kind, a, b, q), dtype, a, b, q)


@written_in_numpy("scipy.linalg.solve_sylvester")
def solve_sylvester(a: Any, b: Any, q: Any) -> Any:
    return _linear(SYLVESTER, np.asarray(a), np.asarray(b), np.asarray(q))


@written_in_numpy("scipy.linalg.solve_continuous_lyapunov")
def solve_continuous_lyapunov(a: Any, q: Any) -> Any:
    a, q = np.atleast_2d(a, q)
    return _linear(LYAPUNOV, a, adjoint(a), q)


@written_in_numpy("scipy.linalg.solve_discrete_lyapunov")
def solve_discrete_lyapunov(a: Any, q: Any, method: Any = None) -> Any:
    if method is not None and method.lower() not in ("direct", "bilinear"):
        raise ValueError("Unknown solver")
    a, q = np.atleast_2d(a, q)
    return _linear(STEIN, a, adjoint(a), q)


def _is_ordinary(q: Any, r: Any) -> Any:
    """Whether SciPy would surely accept these."""
    gaps = [np.sum(np.abs(x - x.T)) <= 1e-14 * np.max(np.abs(x)) for x in (q, r)]
    return all(gaps) and np.linalg.cond(r, 1) < 1e12


def _one_riccati(is_discrete: Any, balanced: Any, names: Any, *given: Any) -> Any:
    """`names` has those of `e` and `s` that follow the four matrices."""
    (a, b, q, r), others = given[:4], dict(zip(names, given[4:], strict=True))
    fixed = tuple([held(x) for x in given[:4]])
    x, is_found = np.zeros_like(q), False
    if not others and q.dtype.kind == "f":
        x, is_found = riccati.by_doubling(is_discrete, *fixed)
        is_found = is_found and _is_ordinary(*fixed[2:])
    if is_on_device() and not others and q.dtype.kind == "f":
        x = np.where(is_found, x, np.nan)
    elif not is_found:
        name = "solve_discrete_are" if is_discrete else "solve_continuous_are"
        rest = [held(others[key]) if key in others else None for key in ("e", "s")]
        x = vendor(in_scipy, q, name, *fixed, *rest, balanced)
    s = others["s"] if "s" in others else np.zeros_like(b)
    if "e" not in others or not derivative_order():
        return with_newton_slopes(x, lambda x: riccati.newton_step(is_discrete, x, a, b, q, r, s))
    e, back = others["e"], np.linalg.inv(others["e"])

    def step(x: Any) -> Any:
        plain = riccati.newton_step(is_discrete, adjoint(e) @ x @ e, back @ a, back @ b, q, r, s)
        return adjoint(back) @ plain @ back

    return with_newton_slopes(x, step)


def _riccati(is_discrete: Any, given: Any, e: Any, s: Any, balanced: Any) -> Any:
    names = ("e",) * (e is not None) + ("s",) * (s is not None)
    given = tuple([np.atleast_2d(x) for x in (*given, e, s) if x is not None])
    n, m = given[1].shape[-2:]
    if (given[0].shape[-2:], given[2].shape[-2:], given[3].shape[-2:]) != ((n, n), (n, n), (m, m)):
        raise ValueError("a and q must be square and as tall as b, and r as wide as b.")
    dtype = np.result_type(inexact_dtype(*given), float)
    return _each(lambda *x: _one_riccati(is_discrete, balanced, names, *x), dtype, *given)


@written_in_numpy("scipy.linalg.solve_continuous_are")
def solve_continuous_are(
    a: Any, b: Any, q: Any, r: Any, e: Any = None, s: Any = None, balanced: Any = True
) -> Any:
    return _riccati(False, (a, b, q, r), e, s, balanced)


@written_in_numpy("scipy.linalg.solve_discrete_are")
def solve_discrete_are(
    a: Any, b: Any, q: Any, r: Any, e: Any = None, s: Any = None, balanced: Any = True
) -> Any:
    return _riccati(True, (a, b, q, r), e, s, balanced)
