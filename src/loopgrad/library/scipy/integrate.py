"""`scipy.integrate.solve_ivp` by embedded Runge-Kutta pairs, choosing the steps that SciPy does.

Steps that suit the state need not suit its derivative: at a steady state they outgrow the limit of
stability. So under a derivative the problem is solved twice. SciPy's steps give the values, and
steps that control the derivative's error too give the slopes.
"""

from __future__ import annotations

import math
import pkgutil
from dataclasses import replace
from typing import Any

import numpy as np

from ... import ops
from ...frontend.registry import helper, written_in_numpy
from ...frontend.state import Trace
from ...frontend.state.trace import NEXT_IDENTITY
from ...frontend.values import Array, Value
from ...ir import Block
from ..compile_time import derivative_order, held, marked, refuse, with_slope_of
from ..stand_ins import stand_in, with_methods

_FINISHED = "The solver successfully reached the end of the integration interval."
_STALLED = "Required step size is less than spacing between numbers."
_TIGHTEST = 100 * 2.0**-52


class _Result:
    STANDS_FOR = "result of solve_ivp"


@written_in_numpy((_Result, "__getitem__"))
def _field(self: Any, name: Any) -> Any:
    return getattr(self, name)


@with_methods
class _DenseOutput:
    """A polynomial for each step."""

    STANDS_FOR = "dense output"
    # The steps' times, first states and polynomials. Under a derivative, `finer` has the slopes.
    steps: Any
    finer: Any

    def __call__(self, t: Any) -> Any:
        values = _between(self.steps, np.asarray(t))
        if self.finer is None:
            return values
        return with_slope_of(_between(self.finer, np.asarray(t)), values)


def _between(steps: Any, t: Any) -> Any:
    ts, starts, polynomials = steps
    if t.ndim:
        values = np.empty((starts.shape[1], len(t)), starts.dtype)
        for i in range(len(t)):
            values[:, i] = _between(steps, t[i])
        return values
    way = 1.0 if ts[-1] >= ts[0] else -1.0
    k = min(max(int(np.searchsorted(way * ts, way * t)) - 1, 0), len(ts) - 2)
    return _within(starts[k], polynomials[k], ts[k], ts[k + 1] - ts[k], t)


def _within(start: Any, polynomial: Any, origin: Any, h: Any, t: Any) -> Any:
    if h == 0:
        return start.copy()
    x, total = (t - origin) / h, np.zeros_like(start)
    for power in range(len(polynomial) - 1, -1, -1):
        total = (total + polynomial[power]) * x
    return start + h * total


@helper
def _tableau(cx: Trace, method: str) -> tuple[Value, ...]:
    """The order of the error estimate, then the coefficients."""
    pair = pkgutil.resolve_name(f"scipy.integrate:{method}")
    parts = (cx.call(np.array, _as_tuples(getattr(pair, name))) for name in "ABCEP")
    return (pair.error_estimator_order, *parts)


def _as_tuples(table: Any) -> Any:
    return tuple(map(_as_tuples, table)) if np.ndim(table) else float(table)


@helper
def _call_for_slope(cx: Trace, fun: Value, t: Value, y: Array, args: tuple) -> Value:
    """SciPy keeps a slope with no copy, so a reused buffer changes the steps that it takes."""
    before = dict(cx.heap)
    slope = cx.call(fun, t, y, *args)
    if isinstance(slope, Array) and slope.cell.dtype == y.cell.dtype:
        for cell in {slope.cell, *slope.cell.aliases} - {y.cell, *y.cell.aliases}:
            is_older = cell in before or cell in cx.inputs.initial
            if is_older and cx.load(cell) is not cx.load(cell, before):
                cx.refuse(
                    "The function given to `solve_ivp` returns an array that each call overwrites,"
                    " which spoils a slope that SciPy keeps.",
                    "Return its `.copy()`.",
                )
    return slope


@helper
def _unseen(cx: Trace, function: Value) -> Value:
    """A call that prints nothing, and changes nothing that was there before it."""
    before = dict(cx.heap)
    with cx.b.inside() as scope:
        result = cx.call(function)
    scope.ops = list(_silenced(scope.finish(())).ops)
    cx.b.scope.absorb(scope)
    made = {place: x for place, x in cx.heap.items() if place not in cx.inputs.initial}
    cx.heap = made | before | {NEXT_IDENTITY: cx.heap[NEXT_IDENTITY]}
    return result


def _silenced(block: Block) -> Block:
    kept = (op for op in block.ops if op.results or op.primitive is not ops.HOST)
    quiet = [replace(x, regions=tuple(map(_silenced, x.regions))) if x.regions else x for x in kept]
    return replace(block, ops=quiet)


def _rms(x: Any) -> Any:
    return math.sqrt(float(np.mean(held((x * x.conj()).real))))


def _error(estimate: Any, y: Any, later: Any, atol: Any, rtol: Any, levels: Any) -> Any:
    """Of a step, as a part of the tolerance: the state's, or its worst derivative's."""

    def size(estimate: Any, y: Any, later: Any) -> Any:
        return _rms(estimate / (atol + np.maximum(np.abs(y), np.abs(later)) * rtol))

    worst = size(estimate, y, later)
    for is_relative in (False, True):
        found: Any = ((estimate, y, later),)
        for level in tuple(range(levels, 0, -1)):
            param = (level, is_relative)
            found += tuple(
                [tuple([marked(ops.PROBE, x, param=param) for x in row]) for row in found]
            )
        for row in found[1:]:
            # No step would mend a tangent that is not finite.
            worst = own if worst < (own := size(*row)) < math.inf else worst
    return worst


def _first_step(
    slope_at: Any, t: Any, y: Any, slope: Any, span: Any, scale: Any, order: Any
) -> Any:
    """Hairer, Nørsett and Wanner, Solving Ordinary Differential Equations I, section II.4."""
    if span == 0:
        return 0.0
    size, speed = _rms(y / scale), _rms(slope / scale)
    trial = held(min(1e-6 if size < 1e-5 or speed < 1e-5 else 0.01 * size / speed, abs(span)))
    h = np.float64(trial if span > 0 else -trial)
    bend = _rms((slope_at(t + h, y + h * slope) - slope) / scale) / abs(h)
    if speed <= 1e-15 and bend <= 1e-15:
        return min(100 * trial, max(1e-6, trial * 1e-3), abs(span))
    return min(100 * trial, float(0.01 / max(speed, bend)) ** (1 / (order + 1)), abs(span))


def _check(
    y: Any, start: Any, end: Any, times: Any, atol: Any, first_step: Any, max_step: Any
) -> None:
    if y.ndim != 1 or times.ndim != 1:
        raise ValueError("`y0` and `t_eval` must be 1-dimensional.")
    if not np.all(np.isfinite(y)):
        raise ValueError("All components of the initial state `y0` must be finite.")
    if np.any((times < min(start, end)) | (times > max(start, end))):
        raise ValueError("Values in `t_eval` are not within `t_span`.")
    if end != start and np.any(np.diff(times) * np.sign(end - start) <= 0):
        raise ValueError("Values in `t_eval` are not properly sorted.")
    if max_step <= 0 or np.any(atol < 0) or (atol.ndim > 0 and atol.shape != y.shape):
        raise ValueError("`max_step` and `atol` must be positive, and `atol` fit `y0`.")
    if first_step is not None and not 0 < first_step <= abs(end - start):
        raise ValueError("`first_step` must be positive and within the bounds.")


@written_in_numpy("scipy.integrate.solve_ivp")
def solve_ivp(
    fun: Any,
    t_span: Any,
    y0: Any,
    method: Any = "RK45",
    t_eval: Any = None,
    dense_output: Any = False,
    *,
    args: Any = None,
    rtol: Any = 1e-3,
    atol: Any = 1e-6,
    first_step: Any = None,
    max_step: Any = math.inf,
) -> Any:
    if method not in ("RK45", "RK23"):
        refuse("Only the methods RK45 and RK23 of `solve_ivp` compile.", "Use one of those.")
    times = np.asarray(np.empty(0) if t_eval is None else t_eval)

    start, end = map(float, t_span)
    y0, atol = np.asarray(y0, complex if np.iscomplexobj(y0) else float), np.asarray(atol)
    _check(y0, start, end, times, atol, first_step, max_step)
    options = (method, np.maximum(rtol, _TIGHTEST), atol, first_step, max_step)
    args, dtype, finer = () if args is None else tuple(args), y0.dtype, None

    def slope_at(time: Any, state: Any) -> Any:
        return np.array(_call_for_slope(fun, time, state, args), dtype)

    def solved(levels: Any, is_dense: Any) -> Any:
        return _solved(slope_at, (start, end, y0), options, times, t_eval is None, is_dense, levels)

    if derivative_order():
        finer = _unseen(lambda: solved(derivative_order(), dense_output or t_eval is None))
    t, y, steps, calls, has_stalled = solved(0, dense_output)
    if finer is not None:
        _, sampled, finer, _, fell_short = finer
        if t_eval is None:
            t = held(t)
            t[0], t[-1] = t_span[0], t[-1] if has_stalled else t_span[1]
            slopes = _between(finer, t) * (np.nan if fell_short and not has_stalled else 1.0)
        else:
            slopes = np.full(y.shape, np.nan * np.sum(sampled))
            count = min(len(t), sampled.shape[1])
            slopes[:, :count] = sampled[:, :count]
        y = with_slope_of(slopes, y)
    return stand_in(
        _Result,
        t=t,
        y=y,
        sol=stand_in(_DenseOutput, steps=steps, finer=finer) if dense_output else None,
        t_events=None,
        y_events=None,
        nfev=calls,
        njev=0,
        nlu=0,
        status=-1 if has_stalled else 0,
        message=_STALLED if has_stalled else _FINISHED,
        success=not has_stalled,
    )


def _solved(
    slope_at: Any,
    problem: Any,
    options: Any,
    times: Any,
    keeps_steps: Any,
    is_dense: Any,
    levels: Any,
) -> Any:
    """The times, the states, the dense output's steps, the count of calls, and whether it stalled.

    The errors of as many nested derivatives as there are `levels` are controlled with the state's.
    """
    (t, end, y), (method, rtol, atol, first_step, max_step) = problem, options
    (order, a, b, c, e, p), dtype = _tableau(method), y.dtype
    slopes, way = np.empty((len(e), len(y)), dtype), 1.0 if end >= t else -1.0
    # As in SciPy, the first call gets the caller's own array, and only it a Python float.
    slope = slopes[-1] = slope_at(t, y)
    y = y.copy()
    size, calls = first_step, 1
    if first_step is None:
        size = _first_step(slope_at, t, y, slope, end - t, atol + np.abs(y) * rtol, order)
        calls += int(end != t)
    ts, ys, polynomials = [t], [y.copy()], []
    sampled, done, is_running, has_stalled = np.empty((len(y), len(times)), dtype), 0, True, False
    while is_running:
        least = 10 * abs(float(np.nextafter(t, way * math.inf)) - t)
        size = held(float(max_step) if size > max_step else float(max(size, least)))
        slopes[0], most_growth, later, state = slopes[-1], 10.0, end, y.copy()
        while t != end and len(y) and not (has_stalled := size < least):
            later = end if way * (t + way * size - end) > 0 else t + way * size
            h = later - t
            for stage in range(1, len(e)):
                is_last = stage == len(b)
                weights = b.copy() if is_last else a[stage, :stage].copy()
                state = y + h * (weights @ slopes[:stage])
                slopes[stage] = slope_at(t + (np.float64(1) if is_last else c[stage]) * h, state)
            calls += len(b)
            error = _error(h * (e @ slopes), y, state, atol, rtol, levels)
            growth = most_growth if error == 0 else 0.9 * error ** (-1 / (order + 1))
            if error < 1:
                size = abs(h) * min(most_growth, growth)
                break
            size, most_growth = held(abs(h)) * max(0.2, growth), 1.0
        if has_stalled:
            break
        while done < len(times) and way * times[done] <= way * later:
            sampled[:, done] = _within(y, p.T @ slopes, t, later - t, times[done])
            done += 1
        if is_dense:
            polynomials.append(p.T @ slopes)
        t, y, is_running = later, state, later != end
        if is_dense or keeps_steps:
            ts.append(t)
            ys.append(y.copy())
    steps = (np.array(ts), np.array(ys), np.array(polynomials)) if is_dense else None
    if keeps_steps:
        return np.array(ts), np.array(ys).T, steps, calls, has_stalled
    return times[:done].copy(), sampled[:, :done], steps, calls, has_stalled
