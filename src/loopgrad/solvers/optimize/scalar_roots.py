"""Roots of functions and of polynomials. Their derivatives are the root's, not the search's."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...api.autodiff.derivatives import stop_gradient
from ...frontend.registry import written_in_numpy
from ...library.compile_time import refuse
from ..calling import some
from ..implicit import at_each_root, reach_of
from ..results import result
from .native.sources import from_source
from .running import as_args, bound, fields_of

_TIGHTEST = 4 * 2.0**-52


def _bracketed(
    method: Any,
    f: Any,
    a: Any,
    b: Any,
    args: Any = (),
    xtol: Any = 2e-12,
    rtol: Any = _TIGHTEST,
    maxiter: Any = 100,
    full_output: Any = False,
    disp: Any = True,
) -> Any:
    if xtol <= 0 or rtol < _TIGHTEST:
        raise ValueError("xtol or rtol is too small")
    rest = as_args(args)

    def value(x: Any) -> Any:
        y = float(stop_gradient(f(x, *rest)))
        if math.isnan(y):
            raise ValueError(f"The function value at x={x} is NaN; solver cannot continue.")
        return y

    search = _bisection if method == "bisect" else _brents_search
    ends = float(stop_gradient(a)), float(stop_gradient(b))
    root, calls, trips, has_converged = search(value, *ends, xtol, rtol, maxiter)
    if disp and not has_converged:
        raise RuntimeError(f"Failed to converge after {maxiter} iterations.")
    root = _sloped(lambda x: float(f(x, *rest)), root, has_converged)
    if not full_output:
        return root
    return root, _root_results(root, trips, calls, 0 if has_converged else -2, method)


@written_in_numpy("scipy.optimize.brentq")
def brentq(*args: Any, **kwargs: Any) -> Any:
    return _bracketed("brentq", *args, **kwargs)


@written_in_numpy("scipy.optimize.bisect")
def bisect(*args: Any, **kwargs: Any) -> Any:
    return _bracketed("bisect", *args, **kwargs)


@written_in_numpy("scipy.optimize.RootResults")
def _root_results(root: Any, iterations: Any, function_calls: Any, flag: Any, method: Any) -> Any:
    counts = {"iterations": iterations, "function_calls": function_calls, "converged": flag == 0}
    flag = "converged" if flag == 0 else "convergence error"
    return result(kind="scipy.optimize:RootResults", root=root, **counts, flag=flag, method=method)


def _sloped(f: Any, root: Any, has_converged: Any) -> Any:
    return at_each_root(f, root, reach_of(root, has_converged))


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
    full_output: Any = False,
    disp: Any = True,
) -> Any:
    options = fprime, args, tol, maxiter, fprime2, x1, rtol, full_output, disp
    found = from_source("newton", func, x0, *options)
    root = found[0] if full_output else found
    is_sure = disp and not np.ndim(root)
    reach = math.inf if is_sure else 10 * (tol + rtol * abs(root))
    root = at_each_root(lambda x: func(x, *args), root, reach)
    if not full_output:
        return root
    if np.ndim(root):
        refuse("`newton` on arrays is compiled only without `full_output`.", "Leave that out.")
    found[1].root = root
    return root, found[1]


@written_in_numpy("scipy.optimize.root_scalar")
def root_scalar(
    f: Any,
    args: Any = (),
    method: Any = None,
    bracket: Any = None,
    fprime: Any = None,
    fprime2: Any = None,
    x0: Any = None,
    x1: Any = None,
    xtol: Any = None,
    rtol: Any = None,
    maxiter: Any = None,
    options: Any = None,
) -> Any:
    args, given = as_args(args), {"xtol": xtol, "rtol": rtol, "maxiter": maxiter}
    given = {name: x for name, x in given.items() if x is not None} | (options or {})
    name = method.lower() if method else "brentq" if bracket is not None else ""
    has_slopes = any([x is not None and not callable(x) and bool(x) for x in (fprime, fprime2)])
    if name in ("brentq", "bisect") and bracket is not None and not has_slopes:
        ends = bracket[0], bracket[1]
        return _bracketed(name, f, *ends, args, **given, full_output=True, disp=False)[1]
    zero = np.float64(0)
    if np.iscomplexobj(zero if x0 is None else x0):
        refuse("`root_scalar` is compiled only for real numbers.", "Use `newton`.")
    real, found = fields_of(
        "root_scalar",
        {"root": zero, "converged": True, "flag": some(str)},
        f=bound(f, args, zero),
        method=method,
        bracket=bracket,
        fprime=bound(fprime, args, zero),
        fprime2=bound(fprime2, args, zero),
        x0=x0,
        x1=x1,
        options=given,
    )

    def height(x: Any) -> Any:
        return f(x, *args)[0] if has_slopes else f(x, *args)

    return result(real, **(found | {"root": _sloped(height, found["root"], found["converged"])}))


def _bisection(f: Any, low: Any, high: Any, xtol: Any, rtol: Any, maxiter: Any) -> Any:
    """The root, the counts of calls and of iterations, and whether it converged."""
    f_low, f_high, width = f(low), f(high), high - low
    if f_low == 0 or f_high == 0:
        return low if f_low == 0 else high, 2, 0, True
    if (f_low < 0) == (f_high < 0):
        raise ValueError("f(a) and f(b) must have different signs")
    for trip in range(1, maxiter + 1):
        width /= 2
        middle = low + width
        height = f(middle)
        if height == 0 or abs(width) < xtol + rtol * abs(middle):
            return middle, trip + 2, trip, True
        low = middle if (height < 0) == (f_low < 0) else low
    return low, maxiter + 2, maxiter, False


def _brents_search(f: Any, old: Any, best: Any, xtol: Any, rtol: Any, maxiter: Any) -> Any:
    """The root lies between `best` and `far`, and `old` is the previous best."""
    f_old, f_best, far, f_far, earlier, step = f(old), math.nan, 0.0, 0.0, 0.0, 0.0
    for trip in range(maxiter + 1):
        f_best = f(best)
        if trip == 0 and (f_old == 0 or f_best == 0):
            return old if f_old == 0 else best, 2, 0, True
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
            return best, trip + 2, trip + 1, True
        guess = math.inf
        if abs(earlier) > least and abs(f_best) < abs(f_old):
            guess = _interpolated(old, best, far, f_old, f_best, f_far)
        is_safe = 2 * abs(guess) < min(abs(earlier), 3 * abs(half) - least)
        earlier, step = (step, guess) if is_safe else (half, half)
        old, f_old = best, f_best
        best += step if abs(step) > least else math.copysign(least, half)
    return best, maxiter + 2, maxiter, False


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
