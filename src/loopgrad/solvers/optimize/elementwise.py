"""`scipy.optimize.elementwise`: Chandrupatla's searches for roots and minima, in SciPy's steps.

A search's state has a column for each element: three points, the function's values there, and one
more number. The function is given only the elements that are still being sought.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...api.autodiff.derivatives import jvp, stop_gradient
from ...frontend.registry import written_in_numpy
from ...library.compile_time import derivative_order, refuse, with_slope_of
from ..implicit import at_each_root
from ..results import result

_TINY, _EPSILON = 2.0**-1022, 2.0**-52
_GOLDEN = 2 - (0.5 + 0.5 * 5**0.5)
_FOUND, _NO_BRACKET, _UNFINISHED, _NOT_FINITE = 0, -1, -2, -3


def _start(f: Any, init: Any, args: Any) -> Any:
    """The points, their values, and the arguments, broadcast together."""
    given = np.broadcast_arrays(*init, *(args if isinstance(args, (tuple, list)) else (args,)))
    points = np.array([stop_gradient(x) for x in given[: len(init)]]) * 1.0
    rest = given[len(init) :]
    values = np.empty_like(points)
    for i in range(len(init)):  # A comprehension would compile `f` for each point.
        found = np.asarray(stop_gradient(f(points[i].copy(), *rest)))
        if found.shape != points.shape[1:]:
            raise ValueError("`f` must return the broadcast shape of `init` and `args`.")
        if points.dtype != np.float64 or np.result_type(found, points) != np.float64:
            refuse("This search is supported only in float64.", "Convert `init` with `.astype`.")
        values[i] = found
    return points.reshape(len(init), -1), values.reshape(len(init), -1), rest, points.shape[1:]


def _tolerances(given: Any, **defaults: Any) -> Any:
    for name, value in ({} if given is None else given).items():
        defaults[name] = defaults[name] if value is None else value
    if not all([value >= 0 for value in defaults.values()]):
        raise ValueError("Tolerances must be non-negative scalars.")
    return tuple(defaults.values())


def _search(f: Any, args: Any, state: Any, judge: Any, step: Any, maxiter: Any) -> Any:
    """Brings `state` to its end. `judge` and `step` take one column, which they may change."""
    if maxiter < 0 or maxiter != int(maxiter):
        raise ValueError("`maxiter` must be a non-negative integer.")
    flat, count = [stop_gradient(x).ravel() for x in args], state.shape[1]
    status, trips = np.full(count, _UNFINISHED, np.int32), np.zeros(count, np.int32)
    active, (propose, take) = np.arange(count), step
    for trip in range(int(maxiter) + 1):
        for i in active:
            status[i], trips[i] = judge(state[:, i]), trip
        active = active[status[active] == _UNFINISHED]
        if trip == maxiter or not len(active):
            break
        x = np.array([propose(state[:, i], trip) for i in active])
        values = stop_gradient(f(x.copy(), *[own[active] for own in flat]))
        for j in range(len(active)):
            take(state[:, active[j]], x[j], values[j])
    return status, trips


def _result(f: Any, equation: Any, shape: Any, status: Any, trips: Any, xs: Any, fs: Any) -> Any:
    """`xs` and `fs` have the answer, and then the bracket. That has the answer's derivatives."""
    status, trips, x = status.reshape(shape), trips.reshape(shape), xs[0].reshape(shape)
    x = at_each_root(equation, x, np.where(status == _FOUND, np.inf, -1.0))
    value = f(x) if derivative_order() else x
    xs = tuple([with_slope_of(x, y.reshape(shape))[()] for y in xs])
    fs = tuple([with_slope_of(value, y.reshape(shape))[()] for y in fs])
    counts = {"status": status[()], "nit": trips[()], "nfev": trips + np.int32(len(xs) - 1)}
    found = {"x": xs[0], "f_x": fs[0], "bracket": xs[1:], "f_bracket": fs[1:]}
    return result(kind="scipy._lib._util:_RichResult", success=status == _FOUND, **counts, **found)


def _put(column: Any, place: int, x: Any, value: Any) -> None:
    column[place], column[place + 3] = x, value


@written_in_numpy("scipy.optimize.elementwise.find_root")
def find_root(
    f: Any, init: Any, /, *, args: Any = (), tolerances: Any = None, maxiter: Any = None
) -> Any:
    xatol, xrtol, fatol, frtol = _tolerances(
        tolerances, xatol=4 * _TINY, xrtol=4 * _EPSILON, fatol=_TINY, frtol=0.0
    )
    (a, b), (f_a, f_b), rest, shape = _start(f, (init[0], init[1]), args)
    state = np.array([a, b, b, f_a, f_b, f_b, fatol + frtol * np.minimum(abs(f_a), abs(f_b))])

    def width(c: Any) -> Any:
        return abs(c[0] if abs(c[3]) < abs(c[4]) else c[1]) * xrtol + xatol

    def judge(c: Any) -> Any:
        x1, x2, _, f1, f2, _, small = c
        if abs(f1 if abs(f1) < abs(f2) else f2) <= small:
            return _FOUND
        if np.sign(f1) == np.sign(f2):
            return _NO_BRACKET
        if not (np.isfinite(x1) and np.isfinite(x2)) or (np.isnan(f1) and np.isnan(f2)):
            return _NOT_FINITE
        return _FOUND if abs(x2 - x1) < width(c) else _UNFINISHED

    def propose(c: Any, trip: Any) -> Any:
        x1, x2, x3, f1, f2, f3, _ = c
        t, along, up = np.float64(0.5), (x1 - x2) / (x3 - x2), (f1 - f2) / (f3 - f2)
        if trip and 1 - np.sqrt(1 - along) < up < np.sqrt(along):
            reach = (x3 - x1) / (x2 - x1)
            t = f1 / (f1 - f2) * f3 / (f3 - f2) - reach * f1 / (f3 - f1) * f2 / (f2 - f3)
        margin = 0.5 * width(c) / abs(x2 - x1)
        return x1 + (np.clip(t, margin, 1 - margin) if trip else t) * (x2 - x1)

    def take(c: Any, x: Any, value: Any) -> None:
        if np.sign(value) == np.sign(c[3]):
            _put(c, 2, c[0], c[3])
        else:
            _put(c, 2, c[1], c[4])
            _put(c, 1, c[0], c[3])
        _put(c, 0, x, value)

    def height(x: Any) -> Any:
        return f(x, *rest)

    most = 2046 if maxiter is None else maxiter  # Bisection can take no more.
    status, trips = _search(f, rest, state, judge, (propose, take), most)
    x, y = state[:2], state[3:5]
    is_lost, is_first = (status == _NO_BRACKET) | (status == _NOT_FINITE), abs(y[0]) < abs(y[1])
    xs, fs = [
        (np.where(is_lost, np.nan, np.where(is_first, *own)), *_in_order(x[0] < x[1], *own))
        for own in (x, y)
    ]
    return _result(height, height, shape, status, trips, xs, fs)


def _in_order(is_kept: Any, first: Any, last: Any) -> Any:
    return np.where(is_kept, first, last), np.where(is_kept, last, first)


@written_in_numpy("scipy.optimize.elementwise.find_minimum")
def find_minimum(
    f: Any, init: Any, /, *, args: Any = (), tolerances: Any = None, maxiter: Any = 100
) -> Any:
    xatol, xrtol, fatol, frtol = _tolerances(
        tolerances, xatol=_TINY, xrtol=_EPSILON**0.5, fatol=_TINY, frtol=_TINY
    )
    points, values, rest, shape = _start(f, (init[0], init[1], init[2]), args)
    state = np.concatenate([points, values, points[:1]])
    for c in state.T:
        for i in (0, 1, 0):
            if c[i] > c[i + 1]:
                c[i], c[i + 1], c[i + 3], c[i + 4] = c[i + 1], c[i], c[i + 4], c[i + 3]
        c[6] = c[2]

    def judge(c: Any) -> Any:
        x1, x2, x3, f1, f2, f3, _ = c
        if f2 > f1 or f2 > f3 or not np.isfinite(x1 + x2 + x3 + f1 + f2 + f3):
            _put(c, 1, np.nan, np.nan)
            return _NO_BRACKET if f2 > f1 or f2 > f3 else _NOT_FINITE
        if abs(x3 - x2) < abs(x2 - x1):
            _put(c, 0, x3, f3)
            _put(c, 2, x1, f1)
        is_narrow = abs(c[2] - x2) <= 2 * (abs(x2) * xrtol + xatol)
        is_flat = c[3] - 2 * f2 + c[5] <= 2 * (abs(f2) * frtol + fatol)
        return _FOUND if is_narrow or is_flat else _UNFINISHED

    def propose(c: Any, _: Any) -> Any:
        x1, x2, x3, f1, f2, f3, last = c
        near, far, least = (x2 - x1) * (f3 - f2), (x3 - x2) * (f1 - f2), abs(x2) * xrtol + xatol
        c[6] = vertex = 0.5 * (near / (near + far) * (x1 - x3) + x2 + x3)
        if not abs(vertex - last) < 0.5 * abs(x2 - x1):
            return x2 + _GOLDEN * (x3 - x2)
        return x2 + np.sign(x3 - x2) * least if abs(vertex - x2) <= least else vertex

    def take(c: Any, x: Any, value: Any) -> None:
        side = 2 if np.sign(x - c[1]) == np.sign(c[2] - c[1]) else 0
        if value > c[4]:
            _put(c, side, x, value)
        else:
            _put(c, 2 - side, c[1], c[4])
            _put(c, 1, x, value)

    def height(x: Any) -> Any:
        return f(x, *rest)

    status, trips = _search(f, rest, state, judge, (propose, take), maxiter)
    ends = [_in_order(~(state[0] >= state[2]), state[i], state[i + 2]) for i in (0, 3)]
    xs, fs = [(mid, low, mid, high) for mid, (low, high) in zip(state[1:5:3], ends, strict=True)]
    return _result(
        height, lambda x: jvp(height, (x,), (np.ones_like(x),))[1], shape, status, trips, xs, fs
    )
