"""`solve_ivp`: its options, the choice of a method, and its result."""

from __future__ import annotations

import math
import pkgutil
import warnings
from typing import Any

import numpy as np

from ...frontend.arrays.conversion import as_atom
from ...frontend.inputs.parameters import SHORT_SOLVE
from ...frontend.registry import helper, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import Value, sample_of
from ...library.compile_time import derivative_order, flag, held
from ...library.quiet_calls import as_constant, unseen
from . import bdf, explicit, hosted, newton, radau
from . import events as crossings
from .functions import as_rate, traced
from .marching import FAILED, STOPPED, march
from .results import dense_output_of, result_of
from .slopes import differentiable, lent
from .system import EPS, System, way_of

_COMMON = ("rtol", "atol", "first_step", "max_step")
_OPTIONS = {
    "RK23": _COMMON,
    "RK45": _COMMON,
    "DOP853": _COMMON,
    "Radau": (*_COMMON, "jac", "jac_sparsity"),
    "BDF": (*_COMMON, "jac", "jac_sparsity"),
    "LSODA": (*_COMMON, "jac", "min_step", "lband", "uband"),
}


@helper
def _method(cx: Trace, method: Value) -> Value:
    """Its name, and the options that it takes."""
    given = cx.constant(method, "`method`") if cx.call(callable, method) is False else method
    for name, options in _OPTIONS.items():
        if given == name or sample_of(given) is pkgutil.resolve_name(f"scipy.integrate:{name}"):
            return name, options
    if isinstance(sample_of(given), type):
        cx.refuse("Only SciPy's own methods of `solve_ivp` compile.", "Use one of those.")
    cx.fail(ValueError, f"`method` must be one of {list(_OPTIONS)} or OdeSolver class.")


@helper
def _may_fall_short(cx: Trace, is_whole: Value) -> bool:
    """Until a solve fails, `t_eval` gives the result's shape, which the lanes of `vmap` share."""
    return cx.provides_for(SHORT_SOLVE, as_atom(cx, is_whole))


def _check(system: Any, samples: Any, method: Any) -> None:
    start, end, y0, atol = system.start, system.end, system.y0, system.atol
    if samples is not None:
        if samples.ndim != 1:
            raise ValueError("`t_eval` must be 1-dimensional.")
        if np.any((samples < min(start, end)) | (samples > max(start, end))):
            raise ValueError("Values in `t_eval` are not within `t_span`.")
        if end != start and np.any(np.diff(samples) * way_of(system) <= 0):
            raise ValueError("Values in `t_eval` are not properly sorted.")
    if y0.dtype.kind == "c" and method in ("Radau", "LSODA"):
        raise ValueError("`y0` is complex, but the chosen solver does not support that.")
    if y0.ndim != 1:
        raise ValueError("`y0` must be 1-dimensional.")
    if not np.all(np.isfinite(y0)):
        raise ValueError("All components of the initial state `y0` must be finite.")
    if system.max_step <= 0 or np.any(atol < 0) or (atol.ndim > 0 and atol.shape != y0.shape):
        raise ValueError("`max_step` and `atol` must be positive, and `atol` fit `y0`.")
    if system.first_step is not None and not 0 < system.first_step <= abs(end - start):
        raise ValueError("`first_step` must be positive and within the bounds.")


def _matrix(given: Any, y: Any) -> Any:
    matrix = np.asarray(given.toarray() if hasattr(given, "toarray") else given, y.dtype)
    if matrix.shape != (len(y), len(y)):
        raise ValueError("`jac` must have a row and a column for each component of `y0`.")
    return matrix.reshape(len(y), len(y))


def _is_sparse(system: Any, jac: Any, options: Any) -> Any:
    """Whether SciPy's sparse factors would beat our dense ones."""
    if system.y0.dtype.kind == "c" or newton.is_small(len(system.y0)):
        return False
    if jac is None:
        return options.get("jac_sparsity") is not None
    return hasattr(unseen(jac, system.start, system.y0.copy()) if callable(jac) else jac, "toarray")


@written_in_numpy("scipy.integrate.solve_ivp")
def solve_ivp(
    fun: Any,
    t_span: Any,
    y0: Any,
    method: Any = "RK45",
    t_eval: Any = None,
    dense_output: Any = False,
    events: Any = None,
    vectorized: Any = False,
    args: Any = None,
    **options: Any,
) -> Any:
    (method, known), is_dense = _method(method), flag(dense_output)
    if idle := [f"`{name}`" for name in options if name not in known]:
        warnings.warn(  # noqa: B028
            f"The following arguments have no effect for a chosen solver: {', '.join(idle)}."
        )
    start, end = map(float, t_span)
    args, samples = (
        () if args is None else tuple(args),
        None if t_eval is None else np.asarray(t_eval),
    )
    y0, rate = (
        np.asarray(y0, complex if np.iscomplexobj(y0) else float),
        as_rate(fun, args, flag(vectorized)),
    )
    system = System(
        rate,
        rate,
        None,
        start,
        end,
        y0,
        np.maximum(options.get("rtol", 1e-3), 100 * EPS),
        np.asarray(options.get("atol", 1e-6)),
        options.get("first_step"),
        options.get("max_step", math.inf),
        np.zeros(3, np.int64),
    )
    _check(system, samples, method)
    is_stiff = "jac" in known
    rate = traced(rate, start, y0, is_stiff)
    system = system._replace(
        rate=rate.call, jacobian=newton.own_jacobian(rate, system.atol) if is_stiff else None
    )
    watched = () if events is None else crossings.prepared(events, args, start, y0)
    given = options.get("jac") if is_stiff else None
    jac = (lambda t, y: given(t, y, *args)) if callable(given) else given

    def solve() -> Any:
        own = system._replace(counts=np.array([1, 0, 0]))
        if method == "LSODA" or (is_stiff and _is_sparse(system, jac, options)):
            return hosted.solve(own, method, samples, watched, is_dense, options | {"jac": jac})
        if callable(jac):
            own = own._replace(jacobian=lambda t, y: _matrix(jac(t, y), y0))
        elif jac is not None:
            own = own._replace(jacobian=_matrix(jac, y0))
        moving = own._replace(end=end if len(y0) else start)
        if not is_stiff:
            steps, degree = explicit.steps(moving, method), explicit.degree(method)
        elif method == "BDF":
            steps, degree = bdf.steps(moving), bdf.DEGREE
        else:
            steps, degree = radau.steps(moving), radau.DEGREE
        return march(own, steps, degree, samples, watched, is_dense)

    is_pure = rate.is_pure and all([event.is_pure for event in watched]) and not callable(jac)
    initial = system._replace(y0=y0.copy())
    run = as_constant(solve) if is_pure else solve()
    states = run.states
    if samples is not None and not watched and not _may_fall_short(len(states) == len(samples)):
        states = states.reshape(len(samples), len(y0))
    t = run.times if samples is None else samples[: len(states)].copy()
    y, found, slopes = states.T, run.occurrences, None
    if derivative_order():
        scheme = "Radau" if is_stiff else "RK45" if method == "RK23" else method
        t = held(t) if samples is None else t
        slopes = unseen(_slopes, initial, scheme, run, None if is_dense else t)
        if watched:
            found = crossings.with_slopes(watched, found, slopes, abs(end - start))
        if samples is None:
            t[0], t[-1] = start, t[-1] if run.status == FAILED else end
            if watched and run.status == STOPPED:
                t[-1] = found[1][-1]
        y = lent(slopes, t, y)
    sol = dense_output_of(run, way_of(system), method, slopes) if is_dense else None
    return result_of(run, method, t, y, sol, None if events is None else found, len(watched))


def _slopes(system: Any, scheme: Any, run: Any, samples: Any) -> Any:
    way, reach, has_failed = way_of(system), held(run.times[-1]), run.status == FAILED
    if has_failed:
        reach = held(run.times[max(len(run.times) - 2, 0)])
    if samples is not None:
        samples = held(
            samples if run.occurrences is None else np.append(samples, run.occurrences[1])
        )
        reach = way * min(np.max(way * samples, initial=way * system.start), way * reach)
    return differentiable(
        system._replace(end=held(float(reach))), scheme, run.times, samples, has_failed
    )
