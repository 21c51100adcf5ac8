"""Least squares: `least_squares`, `leastsq`, `curve_fit`, `nnls` and `lsq_linear`."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np

from ...api.autodiff.derivatives import jacfwd
from ...frontend.registry import helper, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import Closure, External, Value
from ...library.compile_time import derivative_order, with_slope_of
from ...linalg.systems import inverse
from ..calling import is_pure, run_solver, some
from ..results import result
from .constraints import within_ends
from .native.attempts import give_up, has_only, in_double, natively
from .native.marquardt import OPTIONS, fitted
from .optima import at_minimum
from .running import (
    as_args,
    bound,
    by_name,
    called,
    fields_of,
    is_loud,
    needs_python,
    outcome,
    real_start,
    really,
    sloped,
    without_slope,
)


def _cost(residuals: Any, loss: Any = "linear", scale: Any = 1.0) -> Any:
    z = (residuals / scale) ** 2
    if callable(loss):
        z = loss(z)[0]
    elif loss == "soft_l1":
        z = 2 * (np.sqrt(1 + z) - 1)
    elif loss == "huber":
        z = np.where(z <= 1, z, 2 * np.sqrt(np.maximum(z, 1)) - 1)
    elif loss == "cauchy":
        z = np.log1p(z)
    elif loss == "arctan":
        z = np.arctan(z)
    return 0.5 * scale**2 * np.sum(z)


def _fitted(residuals: Any, x: Any, cost: Any, has_succeeded: Any, bounds: Any, rest: Any) -> Any:
    """`rest` has the solver's other arguments."""
    loss, scale = rest.get("loss", "linear"), rest.get("f_scale", 1.0)
    limits = None if bounds is None else lambda x: within_ends(bounds, x)
    return at_minimum(lambda x: _cost(residuals(x), loss, scale), x, cost, has_succeeded, limits)


@written_in_numpy("scipy.optimize.least_squares")
def least_squares(
    fun: Any,
    x0: Any,
    jac: Any = "2-point",
    bounds: Any = None,
    method: Any = "trf",
    *others: Any,
    args: Any = (),
    kwargs: Any = None,
    **rest: Any,
) -> Any:
    rest |= by_name(others, "ftol xtol gtol x_scale loss f_scale diff_step tr_solver tr_options")
    x0, named = np.atleast_1d(real_start(x0)), {} if kwargs is None else kwargs

    def residuals(x: Any) -> Any:
        return np.atleast_1d(fun(x, *args, **named))

    given = {"fun": bound(residuals, (), x0, in_python=needs_python(jac, rest)), "x0": x0}
    given["jac"] = bound(lambda x: jac(x, *args, **named), (), x0) if callable(jac) else jac
    given |= {"method": method} if bounds is None else {"method": method, "bounds": bounds}
    like = {"x": x0, "cost": np.float64(0), "fun": some(np.ndarray, 1), "status": 0} | outcome()
    loss = rest.get("loss", "linear")
    # Otherwise it is scaled by the loss, or may be sparse.
    has_jacobian = loss == "linear" and not callable(jac) and rest.get("jac_sparsity") is None
    if has_jacobian:
        like["jac"] = some(np.ndarray, 2)
    real, found = fields_of("least_squares", like, is_loud(rest), **given, **rest)
    x, found["cost"] = _fitted(residuals, found["x"], found["cost"], found["success"], bounds, rest)
    if has_jacobian:
        found["jac"] = sloped(jacfwd(residuals), x, found["jac"])
    return result(real, **(found | {"x": x, "fun": sloped(residuals, x, found["fun"])}))


@written_in_numpy("scipy.optimize.leastsq")
def leastsq(
    func: Any,
    x0: Any,
    args: Any = (),
    Dfun: Any = None,
    full_output: Any = False,
    *others: Any,
    **rest: Any,
) -> Any:
    rest |= by_name(others, "col_deriv ftol xtol gtol maxfev epsfcn factor diag")
    args, x0 = as_args(args), real_start(x0).ravel()
    given = {"func": bound(func, args, x0), "x0": x0, "Dfun": bound(Dfun, args, x0)}

    def residuals(x: Any) -> Any:
        return np.ravel(func(x, *args))

    def in_scipy() -> Any:
        return called("leastsq", (x0, 0), **given, **rest)

    def attempt() -> Any:
        slopes = None if Dfun is None else lambda x: Dfun(x, *args)
        return fitted(lambda x: in_double(residuals(x)), slopes, x0, **rest)[::3]

    if full_output:
        like = x0, np.zeros((len(x0), len(x0))), True, _information(), some(str), 0
        found = run_solver(_leastsq, like, given | rest, name="scipy.optimize.leastsq")
        x, spread, has_spread, info, message, status = found
    elif has_only(rest, OPTIONS) and is_pure(given):
        x, status = natively(attempt, in_scipy)
    else:
        x, status = in_scipy()
    x = _fitted(residuals, x, 0.0, 0 < status <= 4, None, rest)[0]
    if not full_output:
        return x, status
    spread = sloped(lambda x: _spread(residuals, x)[0], x, spread)
    return x, spread if has_spread else None, _with_residuals(info, residuals, x), message, status


def _leastsq(given: dict[str, Any]) -> Any:
    x, spread, info, *outcome = really("leastsq")(**given, full_output=True)
    square = np.zeros((len(x), len(x))) if spread is None else spread
    return x, square, spread is not None, (info, info["fvec"]), *outcome


def _information() -> Any:
    """The form of the dict that `full_output` adds, and of the residuals in it."""
    return some(dict), some(np.ndarray, 1)


def _with_residuals(info: Any, residuals: Any, x: Any) -> Any:
    return result(info[0], fvec=sloped(residuals, x, info[1]))


def _spread(residuals: Any, x: Any) -> Any:
    """The covariance if each residual has variance 1, and the residuals."""
    slopes, misfit = jacfwd(lambda x: (residuals(x), residuals(x)), has_aux=True)(x)
    return inverse(slopes.T @ slopes)[0], misfit


@helper
def _parameter_count(cx: Trace, f: Value) -> int:
    """Those that can be given by position."""
    if isinstance(f, Closure):
        return len(f.definition.node.args.posonlyargs + f.definition.node.args.args)
    if not (isinstance(f, External) and inspect.isfunction(f.sample)):
        cx.refuse("`curve_fit` cannot count this function's parameters.", "Give `p0`.")
    return len(inspect.getfullargspec(f.sample).args)


@written_in_numpy("scipy.optimize.curve_fit")
def curve_fit(
    f: Any,
    xdata: Any,
    ydata: Any,
    p0: Any = None,
    sigma: Any = None,
    absolute_sigma: Any = False,
    check_finite: Any = None,
    bounds: Any = None,
    method: Any = None,
    jac: Any = None,
    *,
    full_output: Any = False,
    nan_policy: Any = None,
    **rest: Any,
) -> Any:
    if p0 is None and _parameter_count(f) < 2:
        raise ValueError("Unable to determine number of fit parameters.")
    p0 = None if p0 is None else np.atleast_1d(real_start(p0)).ravel()
    like = np.zeros(_parameter_count(f) - 1) if p0 is None else p0
    is_array = isinstance(xdata, list | tuple | np.ndarray)
    xdata, ydata = np.asarray(xdata, float) if is_array else xdata, np.asarray(ydata, float)
    sigma = None if sigma is None else np.asarray(sigma)
    if check_finite or (check_finite is None and nan_policy is None):
        np.asarray_chkfinite(xdata if is_array else ydata)
    elif nan_policy is not None:
        xdata, ydata, sigma = _without_nans(np.asarray(xdata), ydata, sigma, nan_policy)

    def model(p: Any) -> Any:
        return np.asarray(f(xdata, *p))

    given = {"ydata": ydata, "p0": p0, "sigma": sigma, "absolute_sigma": absolute_sigma}
    given |= {"check_finite": check_finite if nan_policy is None else bool(check_finite)}
    given |= {"method": method} if bounds is None else {"method": method, "bounds": bounds}
    functions = (
        bound(model, (), like, in_python=needs_python(jac, rest)),
        bound(lambda p: np.asarray(jac(xdata, *p)), (), like) if callable(jac) else jac,
    )

    def weighed(misfit: Any) -> Any:
        """A vector, or a column for each parameter."""
        if sigma is None or sigma.ndim < 2 or sigma.size == 1:
            return misfit if sigma is None else (misfit.T * (1.0 / np.ravel(sigma))).T
        return np.linalg.solve(np.linalg.cholesky(sigma), misfit)

    def residuals(p: Any) -> Any:
        return weighed(np.ravel(model(p) - ydata))

    def in_scipy() -> Any:
        form, name = (like, np.zeros((len(like), len(like)))), "scipy.optimize.curve_fit"
        form += (_information(), some(str), 0) if full_output else ()
        arguments = *functions, len(like), given | rest | {"full_output": full_output}
        return run_solver(_curve_fit, form, *arguments, name=name, prints=is_loud(rest))

    def attempt() -> Any:
        if ydata.ndim != 1 or (sigma is not None and sigma.shape not in ((), ydata.shape)):
            give_up()
        slopes = None if jac is None else lambda p: weighed(np.asarray(jac(xdata, *p)))
        start = np.ones(len(like)) if p0 is None else p0
        best, misfit, spread, _ = fitted(lambda p: in_double(residuals(p)), slopes, start, **rest)
        return best, spread * (
            1.0 if absolute_sigma else misfit @ misfit / (len(misfit) - len(best))
        )

    is_plain = bounds is None and method in (None, "lm") and not isinstance(jac, str)
    is_covered = is_plain and not full_output and has_only(rest, OPTIONS) and is_pure(functions)
    best, covariance, *more = natively(attempt, in_scipy) if is_covered else in_scipy()

    def spread(p: Any) -> Any:
        unit, misfit = _spread(residuals, p)
        return unit * (
            1.0 if absolute_sigma else misfit @ misfit / np.float64(len(misfit) - len(p))
        )

    best = _fitted(residuals, best, 0.0, True, bounds, rest)[0]
    is_robust = rest.get("loss", "linear") != "linear"
    covariance = without_slope(covariance, best) if is_robust else sloped(spread, best, covariance)
    if not full_output:
        return best, covariance
    return best, covariance, _with_residuals(more[0], residuals, best), more[1], more[2]


def _without_nans(xdata: Any, ydata: Any, sigma: Any, policy: Any) -> Any:
    if policy not in ("raise", "omit"):
        raise ValueError("nan_policy must be one of {None, 'raise', 'omit'}")
    is_kept = ~(np.isnan(xdata).reshape(-1, len(ydata)).any(0) | np.isnan(ydata))
    if policy == "raise" and not is_kept.all():
        raise ValueError("The input contains nan values")
    if sigma is not None and sigma.ndim:
        sigma = sigma[is_kept] if sigma.ndim == 1 else sigma[is_kept][:, is_kept]
    return xdata[..., is_kept], ydata[is_kept], sigma


def _curve_fit(model: Any, jac: Any, count: int, given: dict[str, Any]) -> Any:
    def spread_out(function: Any) -> Any:
        def call(_: Any, *p: Any) -> Any:
            return function(np.array(p))

        if given["p0"] is None:
            names = (f"p{i}" for i in range(count + 1))
            own = [inspect.Parameter(x, inspect.Parameter.POSITIONAL_OR_KEYWORD) for x in names]
            vars(call)["__signature__"] = inspect.Signature(own)
        return call

    jac = spread_out(jac) if callable(jac) else jac
    found = really("curve_fit")(spread_out(model), None, jac=jac, **given)
    return tuple((x, x["fvec"]) if isinstance(x, dict) else x for x in found)


@written_in_numpy("scipy.optimize.nnls")
def nnls(A: Any, b: Any, *, maxiter: Any = None) -> Any:
    A, b = np.asarray(A, float), np.asarray(b, float)
    x, norm = called("nnls", (np.zeros(A.shape[-1]), 0.0), A=A, b=b, maxiter=maxiter)
    x = _fitted(lambda x: A @ x - b.ravel(), x, 0.0, True, (0.0, np.inf), {})[0]
    return x, with_slope_of(np.linalg.norm(A @ x - b.ravel()), norm) if derivative_order() else norm


@written_in_numpy("scipy.optimize.lsq_linear")
def lsq_linear(
    A: Any, b: Any, bounds: Any = (-np.inf, np.inf), method: Any = "trf", **rest: Any
) -> Any:
    A, b = (
        A if hasattr(A, "toarray") or hasattr(A, "matvec") else np.atleast_2d(A),
        np.atleast_1d(b),
    )
    like = {"x": np.zeros(A.shape[1]), "cost": np.float64(0), "fun": b * 1.0} | outcome()
    given = {"A": A, "b": b, "bounds": bounds, "method": method}
    real, found = fields_of("lsq_linear", like, is_loud(rest), **given, **rest)
    x, cost = _fitted(lambda x: A @ x - b, found["x"], found["cost"], found["success"], bounds, {})
    misfit = sloped(lambda x: A @ x - b, x, found["fun"])
    return result(real, **(found | {"x": x, "cost": cost, "fun": misfit}))
