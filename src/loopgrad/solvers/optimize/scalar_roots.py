"""Roots of functions and of polynomials. Their derivatives are the root's, not the search's."""

from __future__ import annotations

import functools
import math
import pkgutil
from types import FunctionType
from typing import Any

import numpy as np

from ...api.autodiff.derivatives import stop_gradient
from ...frontend.registry import helper, written_in_numpy
from ...frontend.state import Trace
from ..implicit import at_each_root

_TIGHTEST = 4 * 2.0**-52


@written_in_numpy("scipy.optimize.brentq")
def brentq(
    f: Any,
    a: Any,
    b: Any,
    args: Any = (),
    xtol: Any = 2e-12,
    rtol: Any = _TIGHTEST,
    maxiter: Any = 100,
) -> Any:
    if xtol <= 0 or rtol < _TIGHTEST:
        raise ValueError("xtol or rtol is too small")
    rest = args if isinstance(args, tuple) else (args,)

    def value(x: Any) -> Any:
        y = float(stop_gradient(f(x, *rest)))
        if math.isnan(y):
            raise ValueError(f"The function value at x={x} is NaN; solver cannot continue.")
        return y

    root = _search(value, float(stop_gradient(a)), float(stop_gradient(b)), xtol, rtol, maxiter)
    return at_each_root(lambda x: float(f(x, *rest)), root, math.inf)


@written_in_numpy("scipy.optimize.newton")
def newton(
    func: Any,
    x0: Any,
    fprime: Any = None,
    args: Any = (),
    tol: Any = 1.48e-8,
    maxiter: Any = 50,
    fprime2: Any = None,
    x1: Any = None,
    rtol: Any = 0.0,
    *,
    disp: Any = True,
) -> Any:
    root = _scipys_newton()(func, x0, fprime, args, tol, maxiter, fprime2, x1, rtol, False, disp)
    reach = math.inf if disp else 10 * (tol + rtol * abs(root))
    return at_each_root(lambda x: func(x, *args), stop_gradient(root), reach)


@helper
def _scipys_newton(cx: Trace) -> Any:
    """A copy, which is inlined from its source where the function itself would lead back here."""
    return _copy_of("scipy.optimize:newton")


@functools.cache
def _copy_of(name: str) -> Any:
    real = pkgutil.resolve_name(name)
    return FunctionType(real.__code__, real.__globals__, None, real.__defaults__, real.__closure__)


def _search(f: Any, old: Any, best: Any, xtol: Any, rtol: Any, maxiter: Any) -> Any:
    """Brent's method. The root lies between `best` and `far`, and `old` is the previous best."""
    f_old, f_best, far, f_far, earlier, step = f(old), math.nan, 0.0, 0.0, 0.0, 0.0
    for trip in range(maxiter + 1):
        f_best = f(best)
        if trip == 0 and (f_old == 0 or f_best == 0):
            return old if f_old == 0 else best
        if trip == 0 and (f_old < 0) == (f_best < 0):
            raise ValueError("f(a) and f(b) must have different signs")
        if trip == maxiter:
            break
        if f_best != 0 and (f_old < 0) != (f_best < 0):
            far, f_far, earlier, step = old, f_old, best - old, best - old
        if abs(f_far) < abs(f_best):
            old, best, far, f_old, f_best, f_far = best, far, best, f_best, f_far, f_best
        least, half = (xtol + rtol * abs(best)) / 2, (far - best) / 2
        if f_best == 0 or abs(half) < least:
            return best
        guess = math.inf
        if abs(earlier) > least and abs(f_best) < abs(f_old):
            guess = _interpolated(old, best, far, f_old, f_best, f_far)
        is_safe = 2 * abs(guess) < min(abs(earlier), 3 * abs(half) - least)
        earlier, step = (step, guess) if is_safe else (half, half)
        old, f_old = best, f_best
        best += step if abs(step) > least else math.copysign(least, half)
    raise RuntimeError(f"Failed to converge after {maxiter} iterations.")


def _interpolated(old: Any, best: Any, far: Any, f_old: Any, f_best: Any, f_far: Any) -> Any:
    """The step from `best`: along the secant, or by an inverse quadratic if there are 3 points."""
    if old == far:
        return -f_best * (best - old) / (f_best - f_old)
    to_old, to_far = (f_old - f_best) / (old - best), (f_far - f_best) / (far - best)
    below = to_far * to_old * (f_far - f_old)
    return -f_best * (f_far * to_far - f_old * to_old) / below if below else math.inf


@written_in_numpy(np.roots)
def polynomial_roots(p: Any) -> Any:
    """Always complex, as the eigenvalues that they are."""
    p = np.atleast_1d(p)
    if p.ndim != 1:
        raise ValueError("Input must be a rank-1 array.")
    p, present = p * 1.0, np.flatnonzero(p)
    first, last = (int(present[0]), int(present[-1])) if len(present) else (len(p) - 1, len(p) - 1)
    roots = np.zeros(max(len(p) - 1 - first, 0), np.result_type(p, np.complex64))
    if last > first:
        companion = np.eye(last - first, k=-1, dtype=p.dtype)
        companion[0] = -p[first + 1 : last + 1] / p[first]
        roots[: last - first] = np.linalg.eigvals(companion)
    return roots
