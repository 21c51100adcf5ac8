"""The interfaces that came before `minimize` and `root`, run by SciPy on compiled functions."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from ...frontend import containers
from ...frontend.registry import intrinsic
from ...frontend.state import Trace
from ...frontend.values import Value
from ...library.compile_time import refuse
from ...library.signatures import arguments_of
from ..calling import some
from ..implicit import at_each_root, at_root, reach_of
from .constraints import between, within_pairs
from .optima import at_minimum
from .running import as_args, bound, called, real_start


def _scalar_root(name: Any, given: Any) -> Any:
    if given.get("full_output"):
        refuse("This search is compiled only without `full_output`.", "Use `root_scalar`.")
    f, args = given["f"], as_args(given.pop("args"))
    root = called(name, 0.0, **(given | {"f": bound(f, args, np.float64(0))}))
    return at_each_root(lambda x: f(x, *args), root, reach_of(root, given["disp"]))


def _root(name: Any, given: Any) -> Any:
    f, x0 = given["F"], real_start(given["xin"])
    if not x0.ndim:
        refuse("This search is compiled only for arrays.", "Put the start in a list.")
    x = called(name, x0, bool(given["verbose"]), **(given | {"F": bound(f, (), x0), "xin": x0}))
    reach = reach_of(x, given["iter"] is None)  # Else it stops there, and does not raise.
    return at_root(lambda x: np.ravel(f(x.reshape(x0.shape))), x.ravel(), reach).reshape(x0.shape)


def _scalar_minimum(name: Any, given: Any) -> Any:
    f, args, zero = given["func"], as_args(given.pop("args")), np.float64(0)
    if np.ndim(given.get("x1", 0)) or np.ndim(given.get("x2", 0)):
        refuse("`fminbound` is compiled only for bounds that are numbers.", "Pass their items.")

    def height(x: Any) -> Any:
        if np.ndim(value := f(x, *args)):
            refuse("This search is compiled only for a number.", "Return the array's item.")
        return value * 1.0

    own = {"func": bound(height, (), zero), "full_output": True}
    x, value, *rest = called(name, (zero, zero, 0, 0), "disp" in given, **(given | own))
    box = None if name == "brent" else lambda x: between(x, given["x1"], given["x2"])
    has_succeeded = rest[0] < given["maxiter"] if name == "brent" else rest[0] == 0
    x, value = at_minimum(lambda x: height(x[0]), np.array([x]), value, has_succeeded, box)
    return (x[0], value, *rest) if given.get("full_output") else x[0]


def _minimum(name: Any, given: Any) -> Any:
    if given.get("retall") or given.get("workers") is not None:
        refuse("This search is compiled only without `retall` and `workers`.", "Use `minimize`.")
    key, args = "func" if "func" in given else "f", given.pop("args")
    f, x0, is_limited = given[key], real_start(given["x0"]).ravel(), name == "fmin_l_bfgs_b"
    gives_slope = is_limited and given.get("fprime") is None and not given.get("approx_grad")
    own = {x: bound(given[x], args, x0) for x in (key, "fprime", "fhess") if x in given}
    own |= {x: bound(given[x], args, x0, x0) for x in ("fhess_p",) if x in given}
    own |= {"x0": x0} if is_limited else {"x0": x0, "full_output": True}
    square = np.zeros((len(x0), len(x0))) if name in ("fmin_bfgs", "fmin_powell") else None
    tails = {"fmin_bfgs": (x0, square), "fmin_powell": (square,), "fmin_ncg": (0,)}
    tail = (some(dict),) if is_limited else (*tails.get(name, ()), 0, 0, 0)
    x, value, *rest = called(name, (x0, np.float64(0), *tail), True, **(given | own))

    def height(x: Any) -> Any:
        return np.reshape(f(x, *args)[0] if gives_slope else f(x, *args), ())[()] * 1.0

    box = None if given.get("bounds") is None else lambda x: within_pairs(given["bounds"], x)
    flag = int(rest[0]["warnflag"]) if is_limited else rest[-1]
    x, value = at_minimum(height, x, value, flag == 0, box)
    return (x, value, *rest) if is_limited or given.get("full_output") else x


def _call(rule: Any, name: str, cx: Trace, /, *args: Value, **kwargs: Value) -> Value:
    given = arguments_of(cx, f"scipy.optimize.{name}", args, kwargs)
    return cx.call(rule, name, containers.new(cx, dict, given.pop("kw", {}) | given))


for _rule, _names in {
    _scalar_root: "brenth ridder toms748",
    _root: "anderson broyden1 broyden2 newton_krylov",
    _scalar_minimum: "brent fminbound",
    _minimum: "fmin fmin_bfgs fmin_cg fmin_l_bfgs_b fmin_ncg fmin_powell",
}.items():
    for _name in _names.split():
        intrinsic(f"scipy.optimize.{_name}")(partial(_call, _rule, _name))
