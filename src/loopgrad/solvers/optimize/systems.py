"""Roots of systems of equations, and fixed points."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from ...frontend.registry import written_in_numpy
from ...library.compile_time import held, refuse
from ..calling import is_pure, some
from ..implicit import at_root, reach_of, with_implicit_slopes
from ..results import result
from .native.attempts import has_only, in_double, natively
from .native.dogleg import OPTIONS, hybrid_root
from .optima import at_minimum
from .running import (
    as_args,
    bound,
    by_name,
    called,
    fields_of,
    is_loud,
    outcome,
    real_start,
    sloped,
    with_tolerance,
)

_CONVERGED = "The solution converged."


def _hybrid(residual: Any, jac: Any, args: Any, x0: Any, options: Any) -> Any:
    slopes = None if jac is None else lambda x: jac(x, *args)
    return hybrid_root(lambda x: in_double(residual(x)), slopes, x0, **options)


@written_in_numpy("scipy.optimize.fsolve")
def fsolve(
    func: Any,
    x0: Any,
    args: Any = (),
    fprime: Any = None,
    full_output: Any = 0,
    *others: Any,
    **options: Any,
) -> Any:
    options |= by_name(others, "col_deriv xtol maxfev band epsfcn factor diag")
    args, x0 = as_args(args), real_start(x0).ravel()
    given = {"func": bound(func, args, x0), "x0": x0, "fprime": bound(fprime, args, x0)}
    info: Any = {"nfev": 0} if fprime is None else {"nfev": 0, "njev": 0}
    info |= {"fjac": np.zeros((len(x0), len(x0))), "r": np.zeros(len(x0) * (len(x0) + 1) // 2)}
    like = (x0, info | {"qtf": x0, "fvec": x0}, 0, some(str))

    def residual(x: Any) -> Any:
        return np.ravel(func(x, *args))

    def in_scipy() -> Any:
        x, info, status, message = called("fsolve", like, **given, full_output=True, **options)
        if status != 1 and not full_output:
            if status == 0:
                raise TypeError(message)
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return (x, info["fvec"], status, message), info

    is_covered = is_pure(given) and has_only(options, OPTIONS)
    if is_covered:
        x, fvec, status, message = natively(
            lambda: (*_hybrid(residual, fprime, args, x0, options), 1, _CONVERGED),
            lambda: in_scipy()[0],
        )
        # Only MINPACK has its factors, and so it runs only if the program reads those.
        info = in_scipy()[1] if full_output else None
    else:
        (x, fvec, status, message), info = in_scipy()
    x = at_root(residual, x, reach_of(x, status == 1))
    return (x, info | {"fvec": sloped(residual, x, fvec)}, status, message) if full_output else x


@written_in_numpy("scipy.optimize.root")
def root(
    fun: Any,
    x0: Any,
    args: Any = (),
    method: Any = "hybr",
    jac: Any = None,
    tol: Any = None,
    callback: Any = None,
    options: Any = None,
) -> Any:
    args, x0, name = as_args(args), real_start(x0), method.lower()
    is_minpack = name in ("hybr", "lm")
    x0 = x0.ravel() if is_minpack else x0
    if not x0.ndim:
        refuse("This method of `root` is compiled only for arrays.", "Put `x0` in a list.")

    def residual(x: Any) -> Any:
        found = fun(x.reshape(x0.shape), *args)
        return np.ravel(found[0] if is_minpack and not callable(jac) and jac else found)

    like = {"x": x0, "fun": some(np.ndarray, 1 if name == "df-sane" else x0.ndim)} | outcome()
    like |= {"fun": x0, "status": 0} if name == "hybr" else {}
    given = {"fun": bound(fun, args, x0), "x0": x0, "jac": bound(jac, args, x0), "method": method}
    given |= {"tol": tol, "callback": callback, "options": options}
    real, found = fields_of("root", like, is_loud(options), **given)
    own = with_tolerance(options, tol, "xtol")

    def attempt() -> Any:
        x, fx = _hybrid(residual, jac, args, x0, own)
        return {"x": x, "fun": fx, "success": True, "message": _CONVERGED, "status": 1}

    is_plain = name == "hybr" and (jac is None or callable(jac)) and callback is None
    if is_plain and is_pure(given) and has_only(own, OPTIONS):
        found = natively(attempt, lambda: fields_of("root", like, **given)[1])
    x, success = found["x"].ravel(), found["success"]
    if name == "lm":  # It takes more equations than unknowns, too.
        x = at_minimum(lambda x: np.sum(residual(x) ** 2), x, 0.0, success)[0]
    else:
        x = at_root(residual, x, reach_of(x, success))
    fields = {"x": x.reshape(x0.shape), "fun": sloped(residual, x, found["fun"])}
    return result(real, **(found | fields))


@written_in_numpy("scipy.optimize.fixed_point")
def fixed_point(
    func: Any, x0: Any, args: Any = (), xtol: Any = 1e-8, maxiter: Any = 500, method: Any = "del2"
) -> Any:
    is_accelerated = {"del2": True, "iteration": False}[method]
    x = np.asarray_chkfinite(held(np.asarray(x0)) * 1.0)
    for _ in range(maxiter):
        new = held(np.asarray(func(x, *args)))
        if is_accelerated:
            after = held(np.asarray(func(new, *args)))
            bend = after - 2.0 * new + x
            new = np.where(bend != 0, x - np.square(new - x) / bend, after)
        change, x = np.where(x != 0, (new - x) / x, new), new
        if np.all(np.abs(change) < xtol):
            x = with_implicit_slopes(lambda x: np.asarray(func(x, *args)) - x, x, reach_of(x, True))
            return x if is_accelerated else x[()]
    raise RuntimeError(f"Failed to converge after {maxiter} iterations, value is {x}")
