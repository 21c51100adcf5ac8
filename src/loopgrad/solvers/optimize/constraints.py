"""Bounds and constraints in each of SciPy's forms: for its solvers, and as `limits` for a rule."""

from __future__ import annotations

import pkgutil
from typing import Any

import numpy as np

from ...frontend.inputs import reads
from ...frontend.registry import intrinsic, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import Partial, Value
from ...library.stand_ins import stand_in
from .running import bound


class _Constraint:
    """Its attributes are its class's arguments."""

    STANDS_FOR = "constraint"

    @staticmethod
    def LEAVES_AS(_class: str, **given: Any) -> Any:
        return pkgutil.resolve_name(f"scipy.optimize:{_class}")(**given)


@intrinsic((_Constraint, "__getattr__"))
def _other_attribute(cx: Trace, of: Value, name: str) -> Value:
    return Partial(_residual, (of,)) if name == "residual" else reads.Missing


def _residual(constraint: Any, x: Any) -> Any:
    values = constraint.A @ x if hasattr(constraint, "A") else x
    return values - constraint.lb, constraint.ub - values


@written_in_numpy("scipy.optimize.Bounds")
def _bounds(lb: Any = -np.inf, ub: Any = np.inf, keep_feasible: Any = False) -> Any:
    lb, ub, keep = np.broadcast_arrays(np.atleast_1d(lb), np.atleast_1d(ub), keep_feasible)
    return stand_in(_Constraint, _class="Bounds", lb=lb, ub=ub, keep_feasible=keep.astype(bool))


@written_in_numpy("scipy.optimize.LinearConstraint")
def _linear(A: Any, lb: Any = -np.inf, ub: Any = np.inf, keep_feasible: Any = False) -> Any:
    A = A if hasattr(A, "toarray") else np.atleast_2d(A).astype(float)
    lb, ub = [np.broadcast_to(np.array(x, float), A.shape[:1]) for x in (lb, ub)]
    keep = np.broadcast_to(np.array(keep_feasible, bool), A.shape[:1])
    return stand_in(_Constraint, _class="LinearConstraint", A=A, lb=lb, ub=ub, keep_feasible=keep)


@written_in_numpy("scipy.optimize.NonlinearConstraint")
def _nonlinear(
    fun: Any, lb: Any, ub: Any, jac: Any = "2-point", hess: Any = None, **options: Any
) -> Any:
    given = {"fun": fun, "lb": lb, "ub": ub, "jac": jac, "hess": hess, "keep_feasible": False}
    given |= {"finite_diff_rel_step": None, "finite_diff_jac_sparsity": None}
    return stand_in(_Constraint, _class="NonlinearConstraint", **(given | options))


def listed(constraints: Any) -> Any:
    if constraints is None:
        return ()
    return tuple(constraints) if isinstance(constraints, list | tuple) else (constraints,)


def for_scipy(constraint: Any, x: Any) -> Any:
    """With its functions compiled."""
    if isinstance(constraint, dict):
        args = constraint.get("args", ())
        return {key: bound(own, args, x) for key, own in constraint.items() if key != "args"}
    if not hasattr(constraint, "fun"):
        return constraint
    c, is_complex = constraint, isinstance(constraint.jac, str) and constraint.jac == "cs"
    return _nonlinear(
        bound(c.fun, (), x, in_python=is_complex),
        c.lb,
        c.ub,
        bound(c.jac, (), x),
        c.hess,
        keep_feasible=c.keep_feasible,
        finite_diff_rel_step=c.finite_diff_rel_step,
        finite_diff_jac_sparsity=c.finite_diff_jac_sparsity,
    )


def between(values: Any, least: Any, most: Any) -> Any:
    values = np.ravel(values) * 1.0
    return values, np.full(len(values), least, float), np.full(len(values), most, float)


def limits_of(constraint: Any, x: Any) -> Any:
    if isinstance(constraint, dict):
        values = constraint["fun"](x, *constraint.get("args", ()))
        return between(values, 0.0, 0.0 if constraint["type"].lower() == "eq" else np.inf)
    values = constraint.fun(x) if hasattr(constraint, "fun") else constraint.A @ x
    return between(values, constraint.lb, constraint.ub)


def within_pairs(bounds: Any, x: Any) -> Any:
    """`bounds` has a pair for each variable, in which None is no bound, or one pair for all."""
    if hasattr(bounds, "lb"):
        return between(x, bounds.lb, bounds.ub)
    if isinstance(bounds, np.ndarray):
        pairs = bounds.reshape(-1, 2) * 1.0
    else:
        rows = bounds if isinstance(bounds[0], tuple | list | np.ndarray) else (bounds,)
        pairs = np.array([[_or_nan(low), _or_nan(high)] for low, high in rows])
    least, most = pairs[:, 0], pairs[:, 1]
    return between(
        x, np.where(least == least, least, -np.inf), np.where(most == most, most, np.inf)
    )


def _or_nan(x: Any) -> Any:
    return np.nan if x is None else float(np.ravel(x)[0])


def within_ends(bounds: Any, x: Any) -> Any:
    """`bounds` has the least of all the variables, and then the most."""
    least, most = (bounds.lb, bounds.ub) if hasattr(bounds, "lb") else bounds
    return between(x, least, most)


def joined(parts: Any) -> Any:
    return tuple([np.concatenate([part[i] for part in parts]) for i in (0, 1, 2)])
