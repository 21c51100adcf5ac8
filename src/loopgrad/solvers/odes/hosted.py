"""What SciPy itself solves, calling compiled functions: `odeint`, LSODA and sparse systems."""

from __future__ import annotations

import math
import warnings
from typing import Any

import numpy as np

from ...frontend.registry import written_in_numpy
from ...library.compile_time import derivative_order, flag, held, refuse
from ...library.quiet_calls import unseen
from ..calling import compiled, run_solver, some
from . import bdf, newton
from .functions import traced
from .marching import FINISHED, Run
from .pieces import Piece
from .slopes import differentiable, lent
from .system import STRIDE, System

_DEGREE, _DEFAULT_TOLERANCE = 12, 1.49012e-8


# These are compiled.


@written_in_numpy("scipy.integrate.odeint")
def odeint(
    func: Any,
    y0: Any,
    t: Any,
    args: Any = (),
    Dfun: Any = None,
    col_deriv: Any = 0,
    full_output: Any = 0,
    ml: Any = None,
    mu: Any = None,
    rtol: Any = None,
    atol: Any = None,
    tcrit: Any = None,
    h0: Any = 0.0,
    hmax: Any = 0.0,
    hmin: Any = 0.0,
    ixpr: Any = 0,
    mxstep: Any = 0,
    mxhnil: Any = 0,
    mxordn: Any = 12,
    mxords: Any = 5,
    printmessg: Any = 0,
    tfirst: Any = False,
) -> Any:
    if np.iscomplexobj(y0):
        raise TypeError("Cannot cast array data from complex to float64")
    y0, t, is_time_first = np.array(y0, float, ndmin=1), np.array(t, float), flag(tfirst)
    if y0.ndim > 1 or t.ndim != 1:
        raise ValueError("`y0` and `t` must be one-dimensional.")
    if not isinstance(args, tuple):
        refuse("The `args` of `odeint` must be a tuple.", "Write `args=(a,)`.")

    def by_time(f: Any, t: Any, y: Any) -> Any:
        return np.asarray(f(t, y, *args) if is_time_first else f(y, t, *args), float)

    def rate(t: Any, y: Any) -> Any:
        slope = by_time(func, t, y)
        if slope.ndim > 1 or slope.size != len(y):
            raise RuntimeError("The array returned by func must be like y0.")
        return slope.reshape(len(y)).copy()

    jacobian = None if Dfun is None else compiled(lambda t, y: by_time(Dfun, t, y), 0.0, y0)
    limits = h0, hmax, hmin, ixpr, mxstep, mxhnil, mxordn, mxords
    options = (col_deriv, True, ml, mu, rtol, atol, tcrit, *limits, printmessg, True)
    like = np.empty((len(t), len(y0))), _info_like(len(t) - 1), some(np.ndarray, 1), 0
    given = compiled(rate, 0.0, y0), held(y0), held(t), jacobian, options
    if not (derivative_order() or flag(full_output)):
        return run_solver(_states, like[0], *given, name="scipy.integrate.odeint")
    y, info, guide, reached = run_solver(_odeint, like, *given, name="scipy.integrate.odeint")
    if derivative_order():
        tolerances = [_DEFAULT_TOLERANCE if x is None else np.asarray(x) for x in (rtol, atol)]
        y = _with_slopes(traced(rate, 0.0, y0, True), y0, t, y, guide, reached, hmax, *tolerances)
    return (y, info) if flag(full_output) else y


def _info_like(count: Any) -> Any:
    floats, ints = np.empty(max(count, 0)), np.empty(max(count, 0), np.int32)
    info = dict.fromkeys(("hu", "tcur", "tolsf", "tsw"), floats)
    info |= dict.fromkeys(("nst", "nfe", "nje", "nqu"), ints)
    return info | {"imxer": 0, "lenrw": 0, "leniw": 0, "mused": ints, "message": some(str)}


def _with_slopes(
    rate: Any, y0: Any, t: Any, y: Any, guide: Any, reached: Any, hmax: Any, rtol: Any, atol: Any
) -> Any:
    start, end, jacobian = float(t[0]), held(float(t[reached])), newton.own_jacobian(rate, atol)
    longest = float(abs(hmax)) or math.inf
    system = System(rate.call, rate.call, jacobian, start, end, y0, rtol, atol, None, longest, None)
    slopes = unseen(differentiable, system, "Radau", guide, held(t), reached < len(t) - 1)
    return lent(slopes, t, y.T).T


def solve(system: Any, method: Any, samples: Any, events: Any, is_dense: Any, options: Any) -> Any:
    """What `march` would give. A `jac` among the options takes only a time and a state."""
    y0, jac = held(system.y0), options.get("jac")
    names = ("min_step", "lband", "uband") if method == "LSODA" else ("jac_sparsity",)
    own = {name: options[name] for name in names if name in options}
    own |= {"rtol": system.rtol[()], "atol": system.atol, "max_step": system.max_step}
    own["first_step"] = system.first_step
    own["jac"] = compiled(jac, 0.0, y0) if callable(jac) else jac
    heights = [(compiled(x.height, 0.0, y0), x.limit, x.direction) for x in events]
    vector = some(np.ndarray, 1)
    like = 0, vector, vector, (vector,) * 3, (vector,) * 3, np.empty(3, np.int64)
    given = compiled(system.rate, 0.0, y0), (system.start, system.end), y0, samples, is_dense
    found = run_solver(_solve, like, method, *given, heights, own, name="scipy.integrate.solve_ivp")
    status, times, states, (origins, widths, coefficients), (which, roots, at_roots), counts = found
    count, n = len(which), len(y0)
    return Run(
        status,
        times,
        states.reshape(-1, n),
        Piece(origins, widths, coefficients.reshape(-1, _DEGREE + 1, n)) if is_dense else None,
        (which.astype(int), roots.reshape(count), at_roots.reshape(count, n)) if events else None,
        counts,
    )


# These run on the host.


def _states(rate: Any, y0: Any, t: Any, jacobian: Any, options: Any) -> Any:
    """Bringing back the rest would take half as long as a small solve."""
    from scipy.integrate import odeint

    return odeint(rate, y0, t, (), jacobian, *options)[0]


def _odeint(rate: Any, y0: Any, t: Any, jacobian: Any, options: Any) -> Any:
    """Its results, the times of its steps roughly, and the last of `t` that it reached."""
    from scipy.integrate import odeint

    y, info = odeint(rate, y0, t, (), jacobian, *options)
    way, reached = 1 if t[-1] >= t[0] else -1, len(t) - 1
    # Nothing is written for a time that repeats the first, nor after a failure.
    first = int(np.count_nonzero(t[1:] == t[0]))
    if first < reached and info["message"] != "Integration successful.":
        reached = first + int(np.argmin(way * info["tcur"][first:] >= way * t[first + 1 :]))
    counts, times = (
        np.append(x, info[name][first:reached]) for x, name in ((0, "nst"), (t[0], "tcur"))
    )
    guide, tcrit = np.interp(np.arange(counts[-1] + 1), counts, times), options[6]
    if tcrit is not None:
        guide = way * np.sort(way * np.append(guide, np.repeat(tcrit, STRIDE)))
    return y, info, guide, reached


def _solve(
    method: str,
    rate: Any,
    span: Any,
    y0: Any,
    samples: Any,
    is_dense: bool,
    heights: Any,
    options: Any,
) -> Any:
    """The parts of a `Run`, with each array flat."""
    from scipy import integrate

    nothing: tuple = (np.empty(0),) * 3
    is_plain = samples is not None and not (is_dense or heights) and span[0] != span[1]
    if method == "LSODA" and is_plain and (found := _at_once(rate, span, y0, samples, **options)):
        return FINISHED, found[0], found[1].ravel(), nothing, nothing, found[2]
    times = [span[0]]

    class Recorded(getattr(integrate, method)):  # type: ignore[misc]
        def step(self) -> Any:
            message = super().step()
            times.extend([self.t] * (self.status != "failed"))
            return message

    events = [_event(*x) for x in heights] or None
    run = integrate.solve_ivp(rate, span, y0, Recorded, samples, is_dense, events, **options)
    pieces = occurrences = nothing
    if events:
        which = np.repeat(np.arange(len(events), dtype=float), [len(x) for x in run.t_events])
        roots, states = (
            np.hstack(run.t_events),
            np.vstack([x.reshape(-1, len(y0)) for x in run.y_events]),
        )
        order = np.argsort(abs(roots - span[0]), stable=True)
        occurrences = which[order], roots[order], states[order].ravel()
        times[-1] = roots[order[-1]] if run.status == 1 else times[-1]
    if is_dense:
        times, parts = run.sol.ts, zip(*(_piece(x, y0) for x in run.sol.interpolants), strict=True)
        pieces = tuple(map(np.ravel, parts)) or tuple(map(np.ravel, _piece(None, y0)))
    counts = np.array([run.nfev, run.njev, run.nlu], np.int64)
    return run.status, np.array(times), np.ravel(np.transpose(run.y)), pieces, occurrences, counts


def _event(height: Any, limit: float, direction: float) -> Any:
    def event(t: Any, y: Any) -> Any:
        return height(t, y)

    vars(event).update(terminal=limit < math.inf and int(limit), direction=direction)
    return event


def _piece(interpolant: Any, y0: Any) -> Piece:
    origin, width, table = 0.0, 1.0, y0[None]
    if hasattr(interpolant, "yh"):
        origin, width, table = interpolant.t, interpolant.h, interpolant.yh.T
    elif interpolant and interpolant.t != interpolant.t_old:
        origin, width = interpolant.t, interpolant.t - interpolant.t_old
        x = np.linspace(-1, 0, bdf.DEGREE + 1)
        table = np.linalg.solve(np.vander(x, increasing=True), interpolant(origin + width * x).T)
    return Piece(origin, width, np.pad(table, ((0, _DEGREE + 1 - len(table)), (0, 0))))


def _at_once(
    rate: Any,
    span: Any,
    y0: Any,
    samples: Any,
    rtol: Any,
    atol: Any,
    first_step: Any,
    max_step: Any,
    jac: Any,
    min_step: Any = 0.0,
    lband: Any = None,
    uband: Any = None,
) -> Any:
    """The same steps in one call, not one call each: their times, the states and the counts.

    It gives None for a failure, which `solve_ivp` reports in its own way.
    """
    from scipy.integrate import ODEintWarning

    start, end = span
    if min_step < 0:
        return None
    if first_step is None:
        # LSODA's own choice, if the first time that it is asked for is the end.
        tolerance = min(np.max(rtol), 1e-3)
        speed = np.max(np.abs(rate(start, y0.copy())) / (rtol * np.abs(y0) + atol))
        size = 1 / (tolerance * max(map(abs, span)) ** 2) + tolerance * speed**2
        first_step = min(1 / math.sqrt(size), abs(end - start))
    steps = math.copysign(first_step, end - start), max_step if max_step < math.inf else 0, min_step
    options = (0, True, lband, uband, rtol, atol, [end], *steps, 0, 2**31 - 1, 0, 12, 5, 0, True)
    t = np.concatenate(([start], samples, [end]))
    with warnings.catch_warnings(action="ignore", category=ODEintWarning):
        y, info, times, reached = _odeint(rate, y0, t, jac, options)
    if reached < len(t) - 1:
        return None
    times[-1] = end
    return times, y[1:-1], np.array([info[x][-1] for x in ("nfe", "nje", "nje")], np.int64)
