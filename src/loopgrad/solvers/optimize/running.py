"""Calls a function of `scipy.optimize` on the host, and takes the fields that it is asked for."""

from __future__ import annotations

import functools
import pkgutil
from typing import Any

import numpy as np

from ...frontend.registry import helper
from ...frontend.state import Trace
from ...library.compile_time import derivative_order, held, refuse, with_slope_of
from ...library.quiet_calls import unseen
from ..calling import compiled, run_solver, some


@functools.cache
def really(name: str) -> Any:
    """For the host."""
    return pkgutil.resolve_name(f"scipy.optimize:{name}")


@helper
def in_scipy(cx: Trace, name: str) -> Any:
    return really(name)


def called(name: str, like: Any, prints: Any = False, /, **given: Any) -> Any:
    """`like` has the form of what it returns."""
    return run_solver(_call, like, name, given, name=f"scipy.optimize.{name}", prints=prints)


def _call(name: str, given: dict[str, Any]) -> Any:
    return really(name)(**given)


def fields_of(name: str, like: Any, prints: Any = False, /, **given: Any) -> Any:
    """For a function that gives an `OptimizeResult`: that, and a dict like `like` of its fields."""
    form = (some(in_scipy("OptimizeResult")), like)
    label = f"scipy.optimize.{name}"
    return run_solver(_fields, form, name, tuple(like), given, name=label, prints=prints)


def _fields(name: str, keys: tuple[str, ...], given: dict[str, Any]) -> Any:
    real = _call(name, given)
    return real, {key: real[key] for key in keys}


def outcome() -> Any:
    return {"success": True, "message": some(str)}


def as_args(args: Any) -> Any:
    return args if isinstance(args, tuple) else (args,)


def real_start(x0: Any) -> Any:
    x0 = held(np.asarray(x0))
    if x0.dtype != np.float64 and x0.dtype.kind not in "iub":
        refuse("This solver is compiled only for float64.", "Convert `x0` with `.astype(float)`.")
    return x0.astype(float)


def bound(f: Any, args: Any, *like: Any, in_python: Any = False) -> Any:
    """For SciPy to call on arguments `like` these. What is no function, such as a name, is kept."""
    if not callable(f):
        return f

    def call(*own: Any) -> Any:
        return as_array(f(*own, *args))

    return call if in_python else compiled(call, *like)


def needs_python(jac: Any, options: Any) -> Any:
    """Complex steps need another dtype, and workers need a function that can be pickled."""
    has_workers = options is not None and options.get("workers") is not None
    return has_workers or (isinstance(jac, str) and jac == "cs")


def sloped(f: Any, x: Any, value: Any) -> Any:
    """A field of a result, with the slopes of `f(x)`."""
    if not derivative_order():
        return value
    return with_slope_of(np.reshape(unseen(f, x.copy()), value.shape), value)


def as_array(x: Any) -> Any:
    """A list may also be of a value and its derivative."""
    return np.asarray(x) if isinstance(x, list) and np.ndim(x[0]) == np.ndim(x[-1]) else x


def is_loud(options: Any) -> Any:
    """Whether the solver may print."""
    return options is not None and any([x in options for x in ("disp", "verbose", "iprint")])


def by_name(given: Any, names: Any) -> Any:
    """Options that were given by position."""
    if len(given) > len(names.split()):
        raise TypeError("The solver was given too many positional arguments.")
    return {names.split()[i]: given[i] for i in range(len(given))}


def with_tolerance(options: Any, tol: Any, names: Any) -> Any:
    """`tol` is the default for the options with these names."""
    defaults = {} if tol is None else {name: tol for name in names.split()}
    return defaults if options is None else defaults | options


def without_slope(field: Any, x: Any) -> Any:
    """A field that depends on the path to the solution `x`. Its derivatives are NaN."""
    if not derivative_order():
        return field
    return with_slope_of(np.full(field.shape, np.sum(x) * np.nan), field)
