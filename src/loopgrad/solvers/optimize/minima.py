"""`minimize`, `minimize_scalar` and `linprog`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...frontend.registry import written_in_numpy
from ...library.compile_time import derivative_order, held, refuse, with_slope_of
from ..calling import is_pure, run_solver, some
from ..results import result
from .constraints import between, for_scipy, joined, limits_of, listed, within_pairs
from .native import bfgs
from .native.attempts import fields_like, give_up, has_only, in_double, natively
from .native.sources import from_source
from .optima import at_constrained_minimum, at_minimum
from .running import (
    as_args,
    bound,
    fields_of,
    in_scipy,
    is_loud,
    needs_python,
    outcome,
    real_start,
    really,
    with_tolerance,
    without_slope,
)

# The other methods warn that they cannot handle these, and go on without.
_WITH_CONSTRAINTS = ("cobyla", "cobyqa", "slsqp", "trust-constr")
_WITH_BOUNDS = ("nelder-mead", "powell", "l-bfgs-b", "tnc", *_WITH_CONSTRAINTS)


def _refuse_own_method(method: Any) -> None:
    if callable(method):
        refuse("A method of your own is not compiled here.", "Call it, and then `lg.implicit`.")


@written_in_numpy("scipy.optimize.minimize")
def minimize(
    fun: Any,
    x0: Any,
    args: Any = (),
    method: Any = None,
    jac: Any = None,
    hess: Any = None,
    hessp: Any = None,
    bounds: Any = None,
    constraints: Any = (),
    tol: Any = None,
    callback: Any = None,
    options: Any = None,
) -> Any:
    _refuse_own_method(method)
    args, x0, constraints = as_args(args), np.atleast_1d(real_start(x0)), listed(constraints)
    if x0.ndim != 1:
        raise ValueError("'x0' must only have one dimension.")
    if method is None:
        method = "SLSQP" if len(constraints) else "BFGS" if bounds is None else "L-BFGS-B"
    if not (
        bounds is None or isinstance(bounds, list | tuple | np.ndarray) or hasattr(bounds, "lb")
    ):
        bounds = list(bounds)

    def f(x: Any) -> Any:
        found = fun(x, *args)
        return np.reshape(found[0] if jac is True else found, ())[()] * 1.0

    def with_slope(x: Any) -> Any:
        value, slope = fun(x, *args) if jac is True else (f(x.copy()), jac(x, *args))
        if np.shape(np.atleast_1d(slope)) != x.shape:
            give_up()
        return in_double(value).reshape(())[()], in_double(slope).reshape(x.shape).copy()

    given = {"fun": bound(fun, args, x0, in_python=needs_python(jac, options)), "x0": x0}
    given |= {"method": method, "jac": bound(jac, args, x0), "hess": bound(hess, args, x0)}
    given |= {"hessp": bound(hessp, args, x0, x0), "bounds": bounds, "tol": tol}
    given |= {"constraints": [for_scipy(x, x0) for x in constraints]}
    given |= {"callback": callback, "options": options}
    name, has_slope = method.lower(), jac is True or callable(jac)
    like, names, tolerances = _native_form(name, x0)
    own = with_tolerance(options, tol, tolerances)
    is_plain = all([x is None for x in (hess, hessp, bounds, callback)]) and not len(constraints)
    is_plain = is_plain and (jac is None or (has_slope and name == "bfgs"))

    def attempt() -> Any:
        if name == "bfgs":
            slope = with_slope if has_slope else None
            return fields_like(like, bfgs.bfgs(lambda x: in_double(f(x)), slope, x0, **own))
        return fields_like(like, from_source(f"_minimize_{name.replace('-', '')}", f, x0, **own))

    if like and is_plain and has_only(own, names) and is_pure(given):
        real, found = None, natively(attempt, lambda: fields_of("minimize", like, **given)[1])
    else:
        like = {"x": x0, "fun": np.float64(0)} | outcome()
        real, found = fields_of("minimize", like, is_loud(options), **given)
    bounds = bounds if name in _WITH_BOUNDS else None
    constraints = constraints if name in _WITH_CONSTRAINTS else ()

    def limits(x: Any) -> Any:
        own = [limits_of(constraint, x.copy()) for constraint in constraints]
        return joined(own if bounds is None else [within_pairs(bounds, x), *own])

    best = f, found["x"], found["fun"], found["success"]
    if len(constraints):
        x, value = at_constrained_minimum(*best, limits)
    else:
        x, value = at_minimum(*best, None if bounds is None else limits)
    for field in ("jac", "hess_inv", "direc"):
        if field in found:
            found[field] = without_slope(found[field], x)
    if "final_simplex" in found:
        points, values = found["final_simplex"]
        found["final_simplex"] = without_slope(points, x), without_slope(values, x)
    return result(real, **(found | {"x": x, "fun": value}))


def _native_form(method: Any, x: Any) -> Any:
    """For a method that is compiled: its fields, its options, and those that `tol` sets."""
    square, value = np.zeros((len(x), len(x))), np.float64(0)
    end = {"nfev": 0, "status": 0} | outcome() | {"x": x, "nit": 0}
    if method == "bfgs":
        return {"fun": value, "jac": x, "hess_inv": square, "njev": 0} | end, bfgs.OPTIONS, "gtol"
    if method == "powell":
        return {"fun": value, "direc": square} | end, "xtol ftol maxiter maxfev", "xtol ftol"
    if method == "nelder-mead":
        simplex = np.zeros((len(x) + 1, len(x))), np.zeros(len(x) + 1)
        options = "xatol fatol maxiter maxfev adaptive"
        return {"fun": value, "final_simplex": simplex} | end, options, "xatol fatol"
    return None, "", ""


@written_in_numpy("scipy.optimize.minimize_scalar")
def minimize_scalar(
    fun: Any,
    bracket: Any = None,
    bounds: Any = None,
    args: Any = (),
    method: Any = None,
    tol: Any = None,
    options: Any = None,
) -> Any:
    _refuse_own_method(method)
    args, zero = as_args(args), np.float64(0)

    def f(x: Any) -> Any:
        value = fun(x, *args)
        if np.ndim(value):
            refuse("`minimize_scalar` is compiled only for a number.", "Return the array's item.")
        return value

    given = {"bracket": bracket, "bounds": bounds, "method": method, "tol": tol, "options": options}
    like, own = {"fun": zero, "x": zero, "nit": 0, "nfev": 0} | outcome(), bound(f, (), zero)
    like |= {} if bounds is None else {"status": 0}

    def in_scipy() -> Any:
        return fields_of("minimize_scalar", like, is_loud(options), fun=own, **given)[1]

    def attempt() -> Any:
        found = from_source("minimize_scalar", lambda x: in_double(f(x))[()], **given)
        return fields_like(like, found)

    is_covered = is_pure(own) and has_only(options or (), "xtol xatol maxiter")
    found = natively(attempt, in_scipy) if is_covered else in_scipy()
    limits = None if bounds is None else lambda x: between(x, bounds[0], bounds[1])
    point = np.array([found["x"]])
    x, value = at_minimum(lambda x: f(x[0]) * 1.0, point, found["fun"], found["success"], limits)
    return result(**(found | {"x": x[0], "fun": value}))


@written_in_numpy("scipy.optimize.linprog")
def linprog(
    c: Any,
    A_ub: Any = None,
    b_ub: Any = None,
    A_eq: Any = None,
    b_eq: Any = None,
    bounds: Any = (0, None),
    method: Any = "highs",
    **rest: Any,
) -> Any:
    if not method.lower().startswith("highs") or rest.get("integrality") is not None:
        refuse("Only HiGHS, on real variables, has derivatives here.", "Use that, or a constant.")
    c, bounds = np.ravel(c) * 1.0, (0, None) if bounds is None else bounds
    (A_ub, b_ub), (A_eq, b_eq) = _system(A_ub, b_ub, len(c)), _system(A_eq, b_eq, len(c))
    like = {"x": c, "fun": 0.0, "slack": b_ub, "con": b_eq, "status": 0} | outcome()
    count = len(c) + len(b_ub) + len(b_eq)
    real, found, has_point, weights = run_solver(
        _linprog,
        (some(in_scipy("OptimizeResult")), like, True, np.zeros(2 * count)),
        (c, A_ub, b_ub, A_eq, b_eq, bounds, method),
        rest,
        name="scipy.optimize.linprog",
        prints=is_loud(rest.get("options")),
    )

    def limits(x: Any) -> Any:
        rows = between(A_ub @ x, -np.inf, b_ub), between(A_eq @ x, b_eq, b_eq)
        return joined((within_pairs(bounds, x), *rows))

    known = held(weights)
    x, value = at_constrained_minimum(
        lambda x: c @ x, found["x"], found["fun"], found["success"], limits, known
    )
    slack, con = found["slack"], found["con"]
    if derivative_order():
        slack, con = with_slope_of(b_ub - A_ub @ x, slack), with_slope_of(b_eq - A_eq @ x, con)
    for name, field in {"x": x, "fun": value, "slack": slack, "con": con}.items():
        found[name] = field if has_point else None
    return result(real, **found)


def _system(matrix: Any, side: Any, count: Any) -> Any:
    if matrix is None:
        matrix = np.zeros((0, count))
    side = np.zeros(0) if side is None else np.ravel(side) * 1.0
    return matrix if hasattr(matrix, "toarray") else np.asarray(matrix, float), side


def _linprog(args: tuple, rest: dict[str, Any]) -> Any:
    """With zeros for what is None, and the multipliers of the least and the most of each value."""
    real = really("linprog")(*args, **rest)
    (c, _, b_ub, _, b_eq), has_point = args[:5], real.x is not None
    found = {key: real[key] for key in ("x", "fun", "slack", "con", "status", "success", "message")}
    if not has_point:
        found |= {"x": 0 * c, "fun": 0.0, "slack": 0 * b_ub, "con": 0 * b_eq}
        return real, found, False, np.zeros(2 * (len(c) + len(b_ub) + len(b_eq)))
    least = real.lower.marginals, 0 * b_ub, real.eqlin.marginals
    most = -real.upper.marginals, -real.ineqlin.marginals, 0 * b_eq
    return real, found, True, np.concatenate((*least, *most))
