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
    fall = norm(slope) / 2
    while not np.max(np.abs(slope)) <= gtol:
        direction = -(undoing @ slope)
        length, lower, new, tries = _search(evaluate, x, direction, value, slope @ direction, fall)
        step, change = length * direction, new - slope
        x, slope, value, fall = x + step, new, lower, value - lower
        trips, calls, bend = trips + 1, calls + tries, change @ step
        if trips >= most or bend == 0 or not np.isfinite(value):
            raise Stuck
        if np.max(np.abs(slope)) <= gtol:
            break
        pushed = undoing @ change / bend
        mixed = (1 + change @ pushed) / (2 * bend) * step - pushed
        undoing += np.outer(step, mixed) + np.outer(mixed, step)
    if trips >= most or np.isnan(value):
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

    `fall` is what the last step gained. Each end of the interval is a length, a value and a slope.
    """
    length = min(np.float64(1), -2.02 * fall / descent) if fall >= 0 else np.float64(1)
    best = other = (np.float64(0), start, descent)
    low, high, width, earlier = best[0], 5 * length, _LONGEST, 2 * _LONGEST
    is_bracketed, is_early = False, True
    for tries in range(1, 100):
        if not (descent < 0 and 1 / _LONGEST < length < _LONGEST):
            break
        value, gradient = evaluate(x + length * direction)
        slope, ceiling = gradient @ direction, start + length * (_DECREASE * descent)
        if value <= ceiling and abs(slope) <= -_CURVATURE * descent:
            return length, value, gradient, tries
        is_early = is_early and not (value <= ceiling and slope >= 0)
        tilt = _DECREASE * descent if is_early and ceiling < value <= best[1] else 0.0
        ends = *_tilted(best, tilt), *_tilted(other, tilt), *_tilted((length, value, slope), tilt)
        found = from_source("dcstep", *ends, is_bracketed, low, high)
        best, other = _tilted(found[:3], -tilt), _tilted(found[3:6], -tilt)
        length, is_bracketed = found[6:]
        if is_bracketed:
            low, high = min(best[0], other[0]), max(best[0], other[0])
            if high - low >= 0.66 * earlier:
                length = best[0] + 0.5 * (other[0] - best[0])
            earlier, width = width, high - low
            if not low < length < high or width <= 1e-14 * high:
                break
        else:
            low, high = length + 1.1 * (length - best[0]), length + 4 * (length - best[0])
    raise Stuck


def _tilted(end: Any, tilt: Any) -> Any:
    return end[0], end[1] - end[0] * tilt, end[2] - tilt
