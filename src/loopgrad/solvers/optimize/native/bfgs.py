"""BFGS with Moré and Thuente's line search.

SciPy's source updates the inverse Hessian by two matrix products, and takes seconds to compile.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .attempts import EPSILON, Stuck, differences, norm
from .sources import from_source

OPTIONS = "gtol eps maxiter"
_DECREASE, _CURVATURE, _LONGEST = 1e-4, 0.9, 1e100


def bfgs(
    f: Any, with_slope: Any, x: Any, gtol: Any = 1e-5, eps: Any = EPSILON**0.5, maxiter: Any = None
) -> Any:
    """The fields of the result. Without `with_slope`, the gradient is by differences."""

    def evaluate(x: Any) -> Any:
        if with_slope is not None:
            return with_slope(x)
        steps = np.where(x + eps == x, EPSILON**0.5 * np.copysign(np.maximum(abs(x), 1), x), eps)
        value, changes = differences(f, x, steps)
        return value, changes / ((x + steps) - x)

    count, undoing, most = len(x), np.eye(len(x)), 200 * len(x) if maxiter is None else maxiter
    (value, slope), trips, calls = evaluate(x.copy()), 0, 1
    x, fall, is_stuck = x.copy(), norm(slope) / 2, np.False_
    while not (is_stuck | (np.max(np.abs(slope)) <= gtol)):
        direction = -(undoing @ slope)
        length, lower, new, tries = _search(evaluate, x, direction, value, slope @ direction, fall)
        step, change = length * direction, new - slope
        x, slope, value, fall = x + step, new, lower, value - lower
        trips, calls, bend = trips + 1, calls + tries, change @ step
        is_stuck = (tries == 0) | (trips >= most) | (bend == 0) | ~np.isfinite(value)
        if not np.max(np.abs(slope)) <= gtol:
            pushed = undoing @ change / bend
            mixed = (1 + change @ pushed) / (2 * bend) * step - pushed
            undoing += np.outer(step, mixed) + np.outer(mixed, step)
    if is_stuck | (trips >= most) | np.isnan(value):
        raise Stuck
    counts = {"nfev": calls * (count + 1 if with_slope is None else 1), "njev": calls, "status": 0}
    outcome = {"success": True, "message": "Optimization terminated successfully."}
    return {
        "fun": value,
        "jac": slope,
        "hess_inv": undoing,
        **counts,
        **outcome,
        "x": x,
        "nit": trips,
    }


def _search(evaluate: Any, x: Any, direction: Any, start: Any, descent: Any, fall: Any) -> Any:
    """A length that meets Wolfe's conditions, the value and gradient there, and the count of tries.

    That is 0 if none is found. `fall` is what the last step gained. Each end of the interval is a
    length, a value and a slope.
    """
    length = min(np.float64(1), -2.02 * fall / descent) if fall >= 0 else np.float64(1)
    best = other = (np.float64(0), start, descent)
    low, high, width, earlier = best[0], 5 * length, np.float64(_LONGEST), np.float64(2 * _LONGEST)
    value, gradient, tries = start, np.empty_like(x), 0
    is_bracketed, is_early, is_found = False, np.True_, np.False_
    may_go_on = (descent < 0) & (length > 1 / _LONGEST)
    while may_go_on:
        value, gradient[:] = evaluate(x + length * direction)
        slope, ceiling = gradient @ direction, start + length * (_DECREASE * descent)
        is_found, tries = (value <= ceiling) & (abs(slope) <= -_CURVATURE * descent), tries + 1
        if is_found:
            break
        is_early &= ~((value <= ceiling) & (slope >= 0))
        tilt = _DECREASE * descent * (is_early & (ceiling < value) & (value <= best[1]))
        ends = *_tilted(best, tilt), *_tilted(other, tilt), *_tilted((length, value, slope), tilt)
        found = from_source("dcstep", *ends, is_bracketed, low, high)
        best, other = _tilted(found[:3], -tilt), _tilted(found[3:6], -tilt)
        length, is_bracketed = found[6:]
        may_go_on = (tries < 99) & (length > 1 / _LONGEST) & (length < _LONGEST)
        if is_bracketed:
            low, high = min(best[0], other[0]), max(best[0], other[0])
            if high - low >= 0.66 * earlier:
                length = best[0] + 0.5 * (other[0] - best[0])
            earlier, width = width, high - low
            may_go_on &= (low < length) & (length < high) & (width > 1e-14 * high)
        else:
            low, high = length + 1.1 * (length - best[0]), length + 4 * (length - best[0])
    return length, value, gradient, tries if is_found else 0


def _tilted(end: Any, tilt: Any) -> Any:
    return end[0], end[1] - end[0] * tilt, end[2] - tilt
